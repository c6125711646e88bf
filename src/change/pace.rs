//! Keeps a reactive app awake while there is work left to draw, and no longer.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use bevy::{prelude::*, render::RenderApp, window::RequestRedraw};

/// The render world is this many frames behind in saying that it needs another.
const LAG: u32 = 2;

#[derive(Resource, Clone, Default)]
pub(crate) struct Pace(Arc<AtomicBool>);

impl Pace {
    pub fn ask_for_frame(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub(super) fn build(app: &mut App) {
    let pace = Pace::default();
    app.sub_app_mut(RenderApp).insert_resource(pace.clone());
    app.insert_resource(pace).add_systems(
        Last,
        request_frames.run_if(resource_exists::<Messages<RequestRedraw>>),
    );
}

/// A frame that something else woke may start work, so it is followed until we would have heard.
fn request_frames(
    pace: Res<Pace>,
    mut frames_to_follow: Local<Option<u32>>,
    mut requests: MessageWriter<RequestRedraw>,
) {
    let has_work = pace.0.swap(false, Ordering::Relaxed);
    *frames_to_follow = frames_to_follow
        .filter(|_| !has_work)
        .unwrap_or(LAG)
        .checked_sub(1);
    if frames_to_follow.is_some() {
        requests.write(RequestRedraw);
    }
}
