//! Lets a tool watch the plan as it runs.

use bevy::prelude::*;

use super::{
    FramePlan, NodeContext, Outcome,
    context::{Frame, Scope},
    node::Phase,
};
use crate::graph::{Data, ValueId};

/// Watches each step of the plan, to time it or to copy its outputs. The inspector is one; put
/// yours in the render world's [`NextObserver`].
pub trait FrameObserver: Send + Sync + 'static {
    /// Called before any node, with both worlds. If it returns false, nothing else is called in
    /// this frame.
    fn begin_frame(&mut self, main: &World, world: &mut World, plan: &FramePlan) -> bool;

    /// Called before each step, in each phase, even if the node is then skipped.
    fn before(&mut self, step: &mut ObservedStep);

    /// Called after it, while its outputs hold what it drew.
    fn after(&mut self, step: &mut ObservedStep);

    /// Called after the last step. What it queues is submitted with the frame.
    fn end_frame(&mut self, world: &mut World, plan: &FramePlan, outcomes: &[Outcome]);
}

/// A render-world resource whose observer takes the place of the present one in the next frame.
#[derive(Resource, Default)]
pub struct NextObserver(Option<Box<dyn FrameObserver>>);

impl NextObserver {
    /// The resource that installs `observer`.
    pub fn new(observer: impl FrameObserver) -> Self {
        Self(Some(Box::new(observer)))
    }
}

/// A step, as a [`FrameObserver`] sees it.
pub struct ObservedStep<'a> {
    /// The running plan.
    pub plan: &'a FramePlan,
    /// The step's position in it.
    pub position: usize,
    /// Whether this is the last phase, the one that records GPU work.
    pub executing: bool,
    /// False if the node is skipped: it is cached, or could not do an earlier phase.
    pub runs: bool,
    world: &'a mut World,
    frame: &'a mut Frame,
}

impl ObservedStep<'_> {
    /// A value of the plan, if it has been set and is a `T`.
    pub fn value<T: Data>(&self, value: ValueId) -> Option<T> {
        let data = self.frame.values.get(value.0)?.data.as_ref()?;
        data.downcast_ref().cloned()
    }

    /// The render world, and the encoder that the nodes record into.
    pub fn context(&mut self) -> NodeContext<'_, ()> {
        NodeContext::new(Scope {
            world: self.world,
            frame: self.frame,
            plan: self.plan,
            step: &self.plan.steps[self.position],
        })
    }
}

/// The installed observer, if any.
#[derive(Default)]
pub(super) struct Observation {
    observer: Option<Box<dyn FrameObserver>>,
    is_watching: bool,
}

impl Observation {
    /// Whether this frame is watched.
    pub fn begin_frame(&mut self, main: &World, world: &mut World, plan: &FramePlan) -> bool {
        let next = world.get_resource_mut::<NextObserver>();
        if let Some(next) = next.and_then(|mut next| next.0.take()) {
            self.observer = Some(next);
        }
        let observer = self.observer.as_mut();
        self.is_watching = observer.is_some_and(|observer| observer.begin_frame(main, world, plan));
        self.is_watching
    }

    /// Runs the step at `position` by calling `run`.
    pub fn around<R>(
        &mut self,
        (phase, position, runs): (Phase, usize, bool),
        scope: Scope,
        run: impl FnOnce(Scope) -> R,
    ) -> R {
        let Some(observer) = self.watching() else {
            return run(scope);
        };
        let mut observed = ObservedStep {
            plan: scope.plan,
            position,
            executing: matches!(phase, Phase::Execute),
            runs,
            world: scope.world,
            frame: scope.frame,
        };
        observer.before(&mut observed);
        let result = run(Scope {
            world: observed.world,
            frame: observed.frame,
            ..scope
        });
        observer.after(&mut observed);
        result
    }

    pub fn end_frame(&mut self, world: &mut World, plan: &FramePlan, outcomes: &[Outcome]) {
        if let Some(observer) = self.watching() {
            observer.end_frame(world, plan, outcomes);
        }
    }

    fn watching(&mut self) -> Option<&mut Box<dyn FrameObserver>> {
        self.observer.as_mut().filter(|_| self.is_watching)
    }
}
