//! Walks the plan through the four phases of a frame.
//!
//! Bevy's own camera driver stays in charge. For an adopted camera it runs [`GraphPass`], which
//! advances the plan to that camera's rank, so stock cameras are drawn in their proper turn.

use std::sync::Arc;

use bevy::{
    core_pipeline::schedule::camera_driver,
    ecs::schedule::{ScheduleLabel, SingleThreadedExecutor},
    prelude::*,
    render::{
        GpuResourceAppExt, MainWorld, Render, RenderStartup,
        renderer::{CurrentView, RenderGraph, RenderGraphSystems},
    },
};

use super::{
    ActiveGraph, CameraInfo, FramePlan, GlobalUniforms, GraphSettings, GraphStatus, Outcome,
    context::{Frame, Scope},
    frame_graph::Instance,
    node::Phase,
    observer::Observation,
    picking::ShownCameras,
    verdict::{self, Verdict},
    watch::CameraWatch,
};
use crate::{
    change::{
        Changes, Pace, Reason, ShadowCache, TrackChanges, UpdateGraph, begin_deciding, image_of,
    },
    gpu::NodeError,
    graph::KeepReason,
    stock::{ConfigureViews, StockPasses, view},
};

/// The schedule that Bevy's driver runs for the views that the graph has taken over.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct GraphPass;

/// How long a node that waits keeps a reactive app awake. It may be waiting for a minimised window.
const PATIENT_FRAMES: u32 = 600;

#[derive(Resource, Default)]
struct Runtime {
    running: Option<Instance>,
    /// A graph that will take over once it compiles.
    waiting: Option<Instance>,
    cameras: CameraWatch,
    frame: Frame,
    outcomes: Vec<Outcome>,
    next_step: usize,
    new_device: bool,
    /// Whether the cameras or the plan have changed in this frame.
    reconfigured: bool,
    observation: Observation,
    status: GraphStatus,
}

pub(crate) fn build(render_app: &mut SubApp, status: GraphStatus) {
    let mut pass = Schedule::new(GraphPass);
    pass.set_executor(SingleThreadedExecutor::new());
    pass.add_systems(with_runtime(Runtime::execute_current_view));
    render_app
        .insert_resource(Runtime {
            status,
            ..default()
        })
        .init_gpu_resource::<GlobalUniforms>()
        .add_schedule(pass)
        // Its few systems are chained, and most need the whole world.
        .edit_schedule(RenderGraph, |schedule| {
            _ = schedule.set_executor(SingleThreadedExecutor::new())
        })
        .add_systems(RenderStartup, |mut runtime: ResMut<Runtime>| {
            runtime.new_device = true
        })
        .add_systems(
            ExtractSchedule,
            with_runtime(Runtime::extract).in_set(UpdateGraph),
        )
        .add_systems(
            Render,
            with_runtime(Runtime::prepare).in_set(ConfigureViews),
        )
        .add_systems(
            RenderGraph,
            (
                with_runtime(Runtime::decide).in_set(RenderGraphSystems::Begin),
                with_runtime(Runtime::finish)
                    .after(camera_driver)
                    .in_set(RenderGraphSystems::Render),
            ),
        );
}

fn with_runtime(work: impl Fn(&mut Runtime, &mut World)) -> impl Fn(&mut World) {
    move |world| world.resource_scope(|world, mut runtime| work(&mut runtime, world))
}

impl Runtime {
    fn extract(&mut self, world: &mut World) {
        world.run_schedule(TrackChanges);
        let is_adopted = |camera: &Arc<CameraInfo>| {
            self.running
                .as_ref()
                .is_some_and(|running| running.adopts(camera))
        };
        let has_scene = |camera: &Arc<CameraInfo>| {
            let view = world.get_entity(camera.view);
            view.is_ok_and(|view| view.contains::<Camera3d>() || view.contains::<Camera2d>())
        };
        let mut cameras = self.frame.cameras.iter();
        let has_stock_scenes = cameras.any(|camera| !is_adopted(camera) && has_scene(camera));
        StockPasses::begin_frame(world, has_stock_scenes);
        world.resource_scope(|world, mut main: Mut<MainWorld>| {
            if let Some(hooks) = main
                .resource_mut::<ActiveGraph>()
                .bypass_change_detection()
                .0
                .take()
            {
                self.waiting = Some(Instance::new(hooks));
            }
            let before = (self.cameras.revision, self.plan());
            self.cameras.update(&mut main, world);
            self.frame.cameras.clone_from(&self.cameras.current);
            main.resource_mut::<ShownCameras>()
                .0
                .clone_from(&self.cameras.current);
            let settings = main
                .get_resource::<GraphSettings>()
                .cloned()
                .unwrap_or_default();
            if std::mem::replace(&mut self.frame.settings, settings) != self.frame.settings {
                world
                    .resource_mut::<Changes>()
                    .mark_everything(Reason::Configured);
            }
            self.update_graph(&main, world);

            let plan = self.plan();
            self.reconfigured = before.0 != self.cameras.revision || !Arc::ptr_eq(&before.1, &plan);
            if self.reconfigured {
                world.resource_mut::<Changes>().reconfigured();
            }
            self.frame.reasons = vec![None; plan.steps.len()];
            self.frame.values.clear();
            self.frame.values.resize(plan.value_count(), default());
            self.outcomes = vec![Outcome::Ran; plan.steps.len()];
            self.next_step = 0;
            self.frame.observed = self.observation.begin_frame(&main, world, &plan);
            self.run(world, Phase::Extract(&main), 0..plan.steps.len());
        });
    }

    fn update_graph(&mut self, main: &World, world: &mut World) {
        if std::mem::take(&mut self.new_device) {
            self.frame.textures = default();
            self.frame.textures.rearrange(&self.plan().slots);
            self.running
                .iter_mut()
                .for_each(|running| running.restart(world));
        }
        let options = self.frame.settings.compile;
        let update = |instance: &mut Option<Instance>| {
            instance
                .as_mut()?
                .update(main, &self.cameras, options, &self.status)
        };
        let mut plan = update(&mut self.waiting);
        if plan.is_some() {
            self.running = self.waiting.take();
        } else {
            plan = update(&mut self.running);
        }
        let Some(running) = &mut self.running else {
            return;
        };
        running.write_globals(world);
        if let Some(plan) = plan {
            self.frame.textures.rearrange(&plan.slots);
            self.status.lock().compiles += 1;
            running.commit(Arc::new(plan), world);
        }
    }

    fn prepare(&mut self, world: &mut World) {
        for camera in &self.frame.cameras {
            if self
                .running
                .as_ref()
                .is_some_and(|running| running.adopts(camera))
            {
                view::adopt(world, camera.view);
            }
        }
        self.run(world, Phase::Prepare, 0..self.outcomes.len());
    }

    fn decide(&mut self, world: &mut World) {
        view::hand_to(world, GraphPass.intern());
        for camera in &self.frame.cameras {
            if let Some(image) = image_of(Some(&camera.target))
                && !world.resource::<view::AdoptedViews>().contains(camera.view)
            {
                world.resource_mut::<Changes>().image_is_drawn(image);
            }
        }
        begin_deciding(world);
        self.run(world, Phase::Decide, 0..self.outcomes.len());
        world.resource_mut::<ShadowCache>().end_deciding();
        verdict::skip_unneeded(&self.plan(), &self.frame.reasons, &mut self.outcomes);
    }

    /// A light's shadow view has no rank, so it runs the steps that belong to no camera.
    fn execute_current_view(&mut self, world: &mut World) {
        let view = world.resource::<CurrentView>().0;
        let camera = self.frame.cameras.iter().find(|camera| camera.view == view);
        self.execute_through(world, camera.map_or(0, |camera| camera.rank));
    }

    fn execute_through(&mut self, world: &mut World, rank: u32) {
        let end = self
            .plan()
            .steps
            .partition_point(|step| step.rank <= rank)
            .max(self.next_step);
        let start = std::mem::replace(&mut self.next_step, end);
        self.run(world, Phase::Execute, start..end);
        if end < self.outcomes.len() {
            self.frame.submit(world);
        } else {
            self.frame.flush(world);
        }
    }

    fn finish(&mut self, world: &mut World) {
        self.execute_through(world, u32::MAX);
        let plan = self.plan();
        if let Some(running) = &mut self.running {
            for (step, outcome) in plan.steps.iter().zip(&self.outcomes) {
                let Some(node) = running.graph.body_mut(step.node) else {
                    continue;
                };
                node.unfinished_frames = match outcome {
                    Outcome::Ran | Outcome::Cached => 0,
                    Outcome::NotReady | Outcome::Failed(_) => {
                        node.unfinished_frames.saturating_add(1)
                    }
                };
                if *outcome == Outcome::NotReady && node.unfinished_frames < PATIENT_FRAMES {
                    world.resource::<Pace>().ask_for_frame();
                }
                match outcome {
                    Outcome::Failed(message) if node.reported.as_ref() != Some(message) => {
                        self.status
                            .report(format!("Node `{}` failed: {message}", step.name));
                        node.reported = Some(message.clone());
                    }
                    Outcome::Ran => node.reported = None,
                    _ => {}
                }
            }
            running.hooks.on_execute_done(world);
        }
        self.observation.end_frame(world, &plan, &self.outcomes);
        self.frame.values.fill(default());
        view::release(world);
        let mut status = self.status.lock();
        status.plan = plan;
        status.shadows = ShadowCache::work(world);
        status.outcomes.clone_from(&self.outcomes);
        status.reasons.clone_from(&self.frame.reasons);
    }

    fn plan(&self) -> Arc<FramePlan> {
        self.running
            .as_ref()
            .and_then(|running| running.plan.clone())
            .unwrap_or_default()
    }

    fn run(&mut self, world: &mut World, phase: Phase, steps: std::ops::Range<usize>) {
        let plan = &*self.plan();
        let (Some(running), frame) = (&mut self.running, &mut self.frame) else {
            return;
        };
        for position in steps {
            let (step, outcome) = (&plan.steps[position], &mut self.outcomes[position]);
            // Handed on first, so that a node which fails or sets nothing does not break the chain.
            for output in plan.outputs(step) {
                if let Some(earlier) = output.replaces
                    && !frame.values[output.value.0].set
                {
                    frame.values[output.value.0].data = frame.values[earlier.0].data.clone();
                }
            }
            let Some(node) = running.graph.body_mut(step.node) else {
                continue;
            };
            frame.rewired = matches!(phase, Phase::Decide) && std::mem::take(&mut node.rewired);
            let scope = Scope {
                world,
                frame,
                plan,
                step,
            };
            let result = self.observation.around(
                (phase, position, *outcome == Outcome::Ran),
                scope,
                |scope| match outcome {
                    Outcome::Ran => node.erased().run(phase, scope),
                    _ => Ok(None),
                },
            );
            let verdict = result.unwrap_or_else(|error| {
                *outcome = match error {
                    NodeError::NotReady => Outcome::NotReady,
                    NodeError::Failed(message) => Outcome::Failed(message),
                };
                None
            });
            if !matches!(phase, Phase::Decide) {
                continue;
            }
            let own = match verdict {
                Some(Verdict::Kept) => {
                    *outcome = Outcome::Cached;
                    continue;
                }
                Some(Verdict::Changed(reason)) => Some(reason),
                Some(Verdict::FollowsInputs) => None,
                None => Some(Reason::Incomplete),
            };
            // A kept picture may still have moved or been restyled, so outputs heed any new plan.
            let is_reconfigured = self.reconfigured && step.reason == KeepReason::Output;
            let reason = Reason::weightiest([
                own.as_ref(),
                frame.input_change(plan, step).as_ref(),
                is_reconfigured.then_some(&Reason::Configured),
                (node.unfinished_frames > 0).then_some(&Reason::Incomplete),
            ]);
            if reason
                .as_ref()
                .is_some_and(|reason| *reason != Reason::Verifying)
            {
                verdict::note_drawn_images(plan, step, world);
            }
            frame.reasons[position] = reason;
        }
    }
}
