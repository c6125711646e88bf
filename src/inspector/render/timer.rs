//! Times each step, on the CPU and with timestamps between steps.

use std::time::Duration;

use bevy::{
    platform::time::Instant,
    prelude::*,
    render::renderer::{PendingCommandBuffers, RenderQueue},
};
use wgpu::{Features, QUERY_SET_MAX_QUERIES, QUERY_SIZE};

use crate::{
    gpu::request_buffer,
    graph::NodeId,
    inspector::{Clock, link::Link},
    runtime::{FramePlan, ObservedStep},
};

pub(super) struct Timer {
    device: wgpu::Device,
    started: Instant,
    /// By position in the plan, over all phases.
    cpu: Vec<Duration>,
    queries: Option<(wgpu::QuerySet, wgpu::Buffer)>,
    time_gpu: bool,
    /// The node that each timestamp so far ends, if any. It began at the timestamp before.
    stamps: Vec<Option<NodeId>>,
    /// The rank of the last step, if nothing of ours has been recorded since its timestamp.
    follows: Option<u32>,
}

impl Timer {
    pub fn new(device: &wgpu::Device) -> Self {
        let needed = Features::TIMESTAMP_QUERY | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS;
        let queries = device.features().contains(needed).then(|| {
            let label = Some("strata inspector timestamps");
            let set = device.create_query_set(&wgpu::QuerySetDescriptor {
                label,
                ty: wgpu::QueryType::Timestamp,
                count: QUERY_SET_MAX_QUERIES,
            });
            let resolved = device.create_buffer(&wgpu::BufferDescriptor {
                label,
                size: u64::from(QUERY_SET_MAX_QUERIES * QUERY_SIZE),
                usage: wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC,
                mapped_at_creation: false,
            });
            (set, resolved)
        });
        Self {
            device: device.clone(),
            started: Instant::now(),
            cpu: Vec::new(),
            queries,
            time_gpu: false,
            stamps: Vec::new(),
            follows: None,
        }
    }

    pub fn has_timestamps(&self) -> bool {
        self.queries.is_some()
    }

    pub fn begin_frame(&mut self, plan: &FramePlan, time_gpu: bool) {
        self.cpu.clear();
        self.cpu.resize(plan.steps.len(), Duration::ZERO);
        self.stamps.clear();
        (self.time_gpu, self.follows) = (time_gpu, None);
    }

    pub fn start(&mut self, step: &mut ObservedStep) {
        // Between ranks, Bevy may draw a camera of its own.
        if self.follows != Some(step.plan.steps[step.position].rank) {
            self.stamp(step, None);
        }
        self.started = Instant::now();
    }

    pub fn stop(&mut self, step: &mut ObservedStep) {
        self.cpu[step.position] += self.started.elapsed();
        let planned = &step.plan.steps[step.position];
        self.follows = step.executing.then_some(planned.rank);
        self.stamp(step, Some(planned.node));
    }

    /// Keeps what the inspector records now out of the next step's time.
    pub fn interrupt(&mut self) {
        self.follows = None;
    }

    fn stamp(&mut self, step: &mut ObservedStep, ends: Option<NodeId>) {
        let index = self.stamps.len() as u32;
        if let Some((set, _)) = &self.queries
            && self.time_gpu
            && step.executing
            && index < QUERY_SET_MAX_QUERIES
        {
            step.context().encoder().write_timestamp(set, index);
            self.stamps.push(ends);
        }
    }

    pub fn end_frame(&mut self, world: &mut World, plan: &FramePlan, link: &Link) {
        let cpu = plan.steps.iter().zip(&self.cpu);
        let cpu = cpu.map(|(step, time)| (step.node, time.as_secs_f64() * 1e3));
        link.lock().times.push((Clock::Cpu, cpu.collect()));

        let Some((set, resolved)) = self.queries.as_ref().filter(|_| !self.stamps.is_empty())
        else {
            return;
        };
        let (stamps, link) = (std::mem::take(&mut self.stamps), link.clone());
        let tick = f64::from(world.resource::<RenderQueue>().get_timestamp_period()) / 1e6;
        let size = stamps.len() as u64 * u64::from(QUERY_SIZE);
        let mut encoder = self.device.create_command_encoder(&default());
        encoder.resolve_query_set(set, 0..stamps.len() as u32, resolved, 0);
        request_buffer(
            &self.device,
            &mut encoder,
            size,
            |encoder, buffer| encoder.copy_buffer_to_buffer(resolved, 0, buffer, 0, size),
            move |bytes| {
                let Ok(bytes) = bytes else { return };
                let ticks: Vec<u64> = bytemuck::pod_collect_to_vec(bytes);
                let times =
                    (stamps[1..].iter().zip(ticks.windows(2))).filter_map(|(node, ends)| {
                        Some(((*node)?, ends[1].saturating_sub(ends[0]) as f64 * tick))
                    });
                link.lock().times.push((Clock::Gpu, times.collect()));
            },
        );
        let mut pending = world.resource_mut::<PendingCommandBuffers>();
        pending.push([encoder.finish()]);
    }
}
