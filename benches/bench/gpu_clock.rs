//! The time from a frame's first command to its last, by the GPU's own clock.

use bevy::{
    prelude::*,
    render::{
        RenderApp,
        renderer::{
            PendingCommandBuffers, RenderDevice, RenderGraph, RenderGraphSystems, RenderQueue,
        },
    },
};
use bevy_strata::prelude::*;
use wgpu::{BufferUsages, Features};

#[derive(Resource)]
struct Stamps(wgpu::QuerySet);

fn stamp<const INDEX: u32>(
    stamps: Res<Stamps>,
    device: Res<RenderDevice>,
    mut pending: ResMut<PendingCommandBuffers>,
) {
    let mut encoder = device.create_command_encoder(&default());
    encoder.write_timestamp(&stamps.0, INDEX);
    pending.push([encoder.finish()]);
}

/// Runs frames and returns each one's milliseconds. None without timestamp queries, or when the
/// render app is on another thread.
pub fn time_frames(app: &mut App, frames: usize) -> Option<Vec<f64>> {
    let device = app.world().resource::<RenderDevice>().wgpu_device().clone();
    let queue = app.world().resource::<RenderQueue>().clone();
    let needed = Features::TIMESTAMP_QUERY | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS;
    let set = device.features().contains(needed).then(|| {
        device.create_query_set(&wgpu::QuerySetDescriptor {
            label: None,
            ty: wgpu::QueryType::Timestamp,
            count: 2,
        })
    })?;
    app.declare_still_system(stamp::<0>)
        .declare_still_system(stamp::<1>)
        .get_sub_app_mut(RenderApp)?
        .insert_resource(Stamps(set.clone()))
        .add_systems(
            RenderGraph,
            (
                stamp::<0>.before(RenderGraphSystems::Begin),
                stamp::<1>
                    .after(RenderGraphSystems::Render)
                    .before(RenderGraphSystems::Submit),
            ),
        );
    let [resolved, readable] = [
        BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
        BufferUsages::MAP_READ | BufferUsages::COPY_DST,
    ]
    .map(|usage| {
        device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: size_of::<[u64; 2]>() as u64,
            usage,
            mapped_at_creation: false,
        })
    });
    let frame = |_| {
        app.update();
        let mut encoder = device.create_command_encoder(&default());
        encoder.resolve_query_set(&set, 0..2, &resolved, 0);
        encoder.copy_buffer_to_buffer(&resolved, 0, &readable, 0, None);
        encoder.map_buffer_on_submit(&readable, wgpu::MapMode::Read, .., |_| {});
        queue.submit([encoder.finish()]);
        device.poll(wgpu::PollType::wait_indefinitely()).ok()?;
        let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(&readable.get_mapped_range(..));
        readable.unmap();
        Some(end.saturating_sub(start) as f64 * f64::from(queue.get_timestamp_period()) / 1e6)
    };
    (0..frames).map(frame).collect()
}
