//! Runs Bevy's camera schedules a few stages at a time.
//!
//! Several of Bevy's passes are private, so the schedules cannot be rebuilt from their parts.
//! Instead a build pass gives every system a run condition on its stage. It runs again whenever a
//! plugin adds systems.

use std::{
    collections::HashMap,
    fmt,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU16, AtomicU64, Ordering::Relaxed},
    },
};

use bevy::{
    core_pipeline::{Core2d, Core3d},
    ecs::{
        entity::EntityHashMap,
        error::ErrorContext,
        schedule::{
            ConditionWithAccess, FlattenedDependencies, InternedScheduleLabel, NodeId,
            ScheduleBuildError, ScheduleBuildPass, ScheduleGraph, ScheduleLabel,
            SingleThreadedExecutor, SystemKey, SystemSetKey, graph::DiGraph,
        },
        system::RunSystemError,
    },
    platform::hash::FixedHasher,
    prelude::*,
    render::renderer::{CurrentView, RenderGraph},
};
use indexmap::IndexSet;

use super::{
    Stage, Stages,
    stage::{self, EGUI},
};

/// What the systems of one camera schedule amount to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Passes {
    /// The stages that have systems.
    pub stages: Stages,
    /// Whether the overlay stage has systems besides egui's, which may use any of a view's textures.
    pub unknown_overlay: bool,
}

/// Shared with the run conditions, which then need no access to the world.
struct Gate {
    open: AtomicU16,
    /// Changes whenever another view's passes begin.
    visit: AtomicU64,
}

#[derive(Resource)]
pub(crate) struct StockPasses {
    gate: Arc<Gate>,
    passes: HashMap<InternedScheduleLabel, Arc<Mutex<Passes>>>,
    /// What each view has run or skipped in this frame.
    done: EntityHashMap<Stages>,
    last_view: Option<Entity>,
    /// The view whose draw commands and cascades are in the buffers that all views share.
    geometry_view: Option<Entity>,
    was_idle: bool,
}

/// Another camera's passes ran in the middle of this one's.
#[derive(Debug, thiserror::Error)]
#[error(
    "another camera was drawn between this camera's mesh passes, and overwrote the draw commands and shadow cascades that Bevy shares between cameras"
)]
pub(crate) struct Interleaved;

pub(super) fn build(render_app: &mut SubApp) {
    let gate = Arc::new(Gate {
        open: AtomicU16::new(Stages::ALL.0),
        visit: AtomicU64::new(0),
    });
    let mut passes = HashMap::new();
    for label in [Core3d.intern(), Core2d.intern()] {
        let found = passes.entry(label).or_insert_with(Arc::default);
        render_app.edit_schedule(label, |schedule| {
            // The passes are nearly all chained, so threads would only add their overhead to each run.
            schedule.set_executor(SingleThreadedExecutor::new());
            schedule.add_build_pass(OnBuild::new(gate_systems(gate.clone(), Arc::clone(found))));
        });
    }
    render_app.insert_resource(StockPasses {
        gate,
        passes,
        done: default(),
        last_view: None,
        geometry_view: None,
        was_idle: false,
    });
}

impl StockPasses {
    /// Forgets the last frame, and builds the schedules if they have changed.
    pub fn begin_frame(world: &mut World, has_stock_scenes: bool) {
        for label in [Core3d.intern(), Core2d.intern(), RenderGraph.intern()] {
            if world
                .resource::<Schedules>()
                .get(label)
                .is_some_and(Schedule::is_changed)
            {
                // A schedule that cannot be built is reported by Bevy when it runs.
                let _ = world.schedule_scope(label, |world, schedule| schedule.initialize(world));
            }
        }
        let mut this = world.resource_mut::<Self>();
        let drew_a_scene = this.done.values().any(|stages| stages.has(Stage::Opaque));
        this.was_idle = !drew_a_scene && !has_stock_scenes;
        this.done.clear();
        this.last_view = None;
        this.geometry_view = None;
    }

    pub fn passes(&self, schedule: InternedScheduleLabel) -> Passes {
        let found = self.passes.get(&schedule);
        found
            .map(|passes| *passes.lock().unwrap_or_else(PoisonError::into_inner))
            .unwrap_or_default()
    }

    /// Whether the last frame drew no scene.
    pub fn was_idle(&self) -> bool {
        self.was_idle
    }

    /// Whether `view` has run or skipped `stage` in this frame.
    pub fn has_run(&self, view: Entity, stage: Stage) -> bool {
        self.done.get(&view).is_some_and(|done| done.has(stage))
    }

    /// Runs those of `stages` that `view` has not run in this frame.
    pub fn run(
        world: &mut World,
        view: Entity,
        schedule: InternedScheduleLabel,
        stages: Stages,
    ) -> Result<(), Interleaved> {
        let mut this = world.resource_mut::<Self>();
        let present = this.passes(schedule).stages;
        let done = this.done.entry(view).or_default();
        let stages = stages.without(*done);
        *done = done.with(stages);
        if !stages.meets(present) {
            return Ok(());
        }
        if present.has(Stage::Shadows) {
            if stages.has(Stage::Geometry) {
                this.geometry_view = Some(view);
            } else if stages.meets(Stages::up_to(Stage::Transparent))
                && this.geometry_view != Some(view)
            {
                return Err(Interleaved);
            }
        }
        if this.last_view.replace(view) != Some(view) {
            this.gate.visit.fetch_add(1, Relaxed);
        }
        let gate = this.gate.clone();
        let outer_view = world.get_resource::<CurrentView>().copied();
        world.insert_resource(CurrentView(view));
        gate.open.store(stages.0, Relaxed);
        world.run_schedule(schedule);
        gate.open.store(Stages::ALL.0, Relaxed);
        match outer_view {
            Some(outer_view) => world.insert_resource(outer_view),
            None => drop(world.remove_resource::<CurrentView>()),
        }
        Ok(())
    }
}

/// The stages of a system or set, and how many of its conditions already heed them.
#[derive(Default)]
struct Gated {
    stages: Arc<AtomicU16>,
    conditions: usize,
}

fn gate_systems(gate: Arc<Gate>, found: Arc<Mutex<Passes>>) -> impl BuildStep {
    let mut gated: HashMap<NodeId, Gated> = HashMap::new();
    move |world: &mut World,
          graph: &mut ScheduleGraph,
          order: &[SystemKey],
          edges: &DiGraph<SystemKey>| {
        let stage_of = stage::classify(graph, order, edges);
        let stages_of = |systems: &[SystemKey]| {
            let stages = systems.iter().filter_map(|key| stage_of.get(key));
            stages.fold(Stages::default(), |all, &stage| {
                all.with(Stages::only(stage))
            })
        };
        *found.lock().unwrap_or_else(PoisonError::into_inner) = Passes {
            stages: stages_of(order),
            unknown_overlay: order.iter().any(|&key| {
                stage_of[&key] == Stage::Overlay && !stage::name_of(graph, key).starts_with(EGUI)
            }),
        };

        let sets: Vec<_> = graph
            .system_sets
            .iter()
            .map(|(key, ..)| NodeId::Set(key))
            .collect();
        for node in order.iter().map(|&key| NodeId::System(key)).chain(sets) {
            let gated = gated.entry(node).or_default();
            gated
                .stages
                .store(stages_of(&stage::members(graph, node)).0, Relaxed);
            let conditions = match node {
                NodeId::System(key) => graph.systems.get_conditions_mut(key),
                NodeId::Set(key) => graph.system_sets.get_conditions_mut(key),
            };
            let Some(conditions) = conditions else {
                continue;
            };
            let new = conditions.split_off(gated.conditions);
            let (gate, stages) = (gate.clone(), gated.stages.clone());
            if !new.is_empty() {
                conditions.push(initialized(world, once_per_view(gate, stages, new)));
            } else if conditions.is_empty() && matches!(node, NodeId::System(_)) {
                let is_open = move || gate.open.load(Relaxed) & stages.load(Relaxed) != 0;
                conditions.push(initialized(world, is_open));
            }
            gated.conditions = conditions.len();
        }
    }
}

/// Conditions may have state, such as `run_once`. Bevy evaluates them in every run of the
/// schedule, so they are wrapped to see one run for each view, as they would without stages.
fn once_per_view(
    gate: Arc<Gate>,
    stages: Arc<AtomicU16>,
    mut conditions: Vec<ConditionWithAccess>,
) -> impl FnMut(&World) -> bool {
    let mut last = None;
    move |world| {
        let (open, visit) = (gate.open.load(Relaxed), gate.visit.load(Relaxed));
        if open & stages.load(Relaxed) == 0 {
            return false;
        }
        if let Some((last_visit, result)) = last
            && last_visit == visit
            && Stages(open) != Stages::ALL
        {
            return result;
        }
        let mut result = true;
        for ConditionWithAccess { condition, .. } in &mut conditions {
            result &= condition.run_readonly((), world).unwrap_or_else(|error| {
                report(world, error, &**condition);
                false
            });
        }
        last = Some((visit, result));
        result
    }
}

/// Hands the error of a wrapped system to the app's handler, as an executor would.
pub(super) fn report<S: System + ?Sized>(world: &World, error: RunSystemError, system: &S) {
    if let RunSystemError::Failed(error) = error {
        let (name, last_run) = (system.name(), system.get_last_run());
        world.fallback_error_handler()(error, ErrorContext::System { name, last_run });
    }
}

fn initialized<M>(world: &mut World, condition: impl SystemCondition<M>) -> ConditionWithAccess {
    let mut condition = ConditionWithAccess::new(Box::new(IntoSystem::into_system(condition)));
    condition.access = condition.condition.initialize(world);
    condition
}

/// Edits a schedule as it is built, given its systems in order and the edges between them.
pub(crate) trait BuildStep:
    FnMut(&mut World, &mut ScheduleGraph, &[SystemKey], &DiGraph<SystemKey>) + Send + Sync + 'static
{
}

impl<F> BuildStep for F where
    F: FnMut(&mut World, &mut ScheduleGraph, &[SystemKey], &DiGraph<SystemKey>)
        + Send
        + Sync
        + 'static
{
}

/// A build pass that is only a [`BuildStep`].
pub(crate) struct OnBuild<F>(F);

impl<F: BuildStep> OnBuild<F> {
    pub fn new(step: F) -> Self {
        Self(step)
    }
}

impl<F> fmt::Debug for OnBuild<F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("OnBuild")
    }
}

impl<F: BuildStep> ScheduleBuildPass for OnBuild<F> {
    type EdgeOptions = Self;

    fn add_dependency(&mut self, _: NodeId, _: NodeId, _: Option<&Self>) {}

    fn collapse_set(
        &mut self,
        _: SystemSetKey,
        _: &IndexSet<SystemKey, FixedHasher>,
        _: &DiGraph<NodeId>,
    ) -> impl Iterator<Item = (NodeId, NodeId)> {
        std::iter::empty()
    }

    fn build(
        &mut self,
        world: &mut World,
        graph: &mut ScheduleGraph,
        mut dependencies: FlattenedDependencies,
    ) -> Result<(), ScheduleBuildError> {
        let (order, edges) = dependencies
            .toposort_and_graph()
            .map_err(ScheduleBuildError::FlatDependencySort)?;
        (self.0)(world, graph, order, edges);
        Ok(())
    }
}
