//! Counts what the tracer does.

use std::sync::{Arc, Mutex, PoisonError};

use bevy::prelude::*;

/// What the tracer has done so far, for finding out why a still scene is not free.
#[derive(Resource, Clone, Default)]
pub struct SdfStats(Arc<Mutex<SdfCounts>>);

/// One reading of [`SdfStats`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SdfCounts {
    /// How many times a shape has been pruned into a grid.
    pub grids: u64,
    /// How many times a camera's rays have been marched.
    pub pictures: u64,
    /// How many times a shadow map's have.
    pub shadows: u64,
    /// The GPU memory that the tracer holds now.
    pub bytes: u64,
}

impl SdfStats {
    /// The counts, as of the last frame that was rendered.
    pub fn get(&self) -> SdfCounts {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn update(&self, change: impl FnOnce(&mut SdfCounts)) {
        change(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner));
    }
}
