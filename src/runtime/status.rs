//! What the graph did, for the main world to read.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy::prelude::*;

use super::TextureShape;
use crate::{
    change::{Reason, ShadowWork},
    graph::Plan,
};

/// The plan of a [`NodeGraph`](super::NodeGraph).
pub type FramePlan = Plan<TextureShape>;

/// What became of a node in one frame.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    /// It ran.
    #[default]
    Ran,
    /// It was skipped, because nothing that it leads to has changed.
    Cached,
    /// It waits for something, such as a shader or a window.
    NotReady,
    /// It failed, with this message.
    Failed(String),
}

/// The running plan and what became of it. With pipelined rendering it lags a frame behind.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_strata::prelude::*;
/// fn print_plan(status: Res<GraphStatus>) {
///     println!("{}", status.plan());
/// }
/// ```
#[derive(Resource, Clone, Default)]
pub struct GraphStatus(Arc<Mutex<Status>>);

#[derive(Default)]
pub(super) struct Status {
    pub plan: Arc<FramePlan>,
    pub outcomes: Vec<Outcome>,
    pub reasons: Vec<Option<Reason>>,
    pub shadows: ShadowWork,
    pub compiles: u64,
    errors: Vec<String>,
}

/// An app that fails in a new way in every frame must not fill the memory with messages.
const ERRORS_KEPT: usize = 256;

impl GraphStatus {
    /// The plan of the last frame.
    pub fn plan(&self) -> Arc<FramePlan> {
        self.lock().plan.clone()
    }

    /// The plan of the last frame, and the outcome of each of its steps.
    pub fn outcomes(&self) -> (Arc<FramePlan>, Vec<Outcome>) {
        let status = self.lock();
        (status.plan.clone(), status.outcomes.clone())
    }

    /// The plan of the last frame, and for each of its steps why its result may have changed. A step
    /// can run without a reason of its own, when another needs it.
    pub fn reasons(&self) -> (Arc<FramePlan>, Vec<Option<Reason>>) {
        let status = self.lock();
        (status.plan.clone(), status.reasons.clone())
    }

    /// What the shadow maps took in the last frame.
    pub fn shadows(&self) -> ShadowWork {
        self.lock().shadows
    }

    /// How many plans have been compiled.
    pub fn compiles(&self) -> u64 {
        self.lock().compiles
    }

    /// The latest errors that the graph has logged, oldest first.
    pub fn errors(&self) -> Vec<String> {
        self.lock().errors.clone()
    }

    pub(crate) fn report(&self, message: String) {
        error!("{message}");
        self.record(message);
    }

    /// Keeps an error that has been logged already.
    pub(crate) fn record(&self, message: String) {
        let errors = &mut self.lock().errors;
        if errors.len() == ERRORS_KEPT {
            errors.remove(0);
        }
        errors.push(message);
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Status> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
