//! Tells Bevy's pipelines that are on their way from those whose shader may never come.

use std::collections::HashMap;

use bevy::{
    platform::time::Instant,
    prelude::*,
    render::render_resource::{CachedPipelineState, PipelineCache},
};

use super::{Shaders, shaders::PATIENCE};

/// Bevy tries such a pipeline again for ever. It queues some itself, on adapters without compute.
#[derive(Default)]
pub(crate) struct WaitingPipelines {
    /// By pipeline: since when it has lacked a shader.
    lacking: HashMap<usize, Instant>,
    shaders_revision: u64,
}

/// What the pipelines mean for a frame.
pub(crate) struct Progress {
    /// Something may be missing from it that will be there soon.
    pub is_compiling: bool,
    /// A pipeline that was given up on may be ready after all, or soon.
    pub has_late_news: bool,
}

impl WaitingPipelines {
    /// Call it once a frame, with the render world, after the pipelines have been processed.
    pub fn look(&mut self, world: &World) -> Progress {
        let (cache, now) = (world.resource::<PipelineCache>(), Instant::now());
        let is_given_up = |since: &Instant| now - *since > PATIENCE;
        let revision = world.get_resource().map_or(0, |all: &Shaders| all.revision);
        let has_new_shaders = std::mem::replace(&mut self.shaders_revision, revision) != revision;
        let mut earlier = std::mem::take(&mut self.lacking);
        let mut is_compiling = false;
        for id in cache.waiting_pipelines() {
            let state = cache.pipelines().nth(id).map(|pipeline| &pipeline.state);
            let lacks_shader = matches!(state, Some(CachedPipelineState::Err(_)));
            let known = (!has_new_shaders).then(|| earlier.remove(&id)).flatten();
            let since = known.or(lacks_shader.then_some(now));
            is_compiling |= !since.as_ref().is_some_and(is_given_up);
            self.lacking.extend(since.map(|since| (id, since)));
        }
        Progress {
            is_compiling,
            has_late_news: earlier.values().any(is_given_up),
        }
    }
}
