//! Keeps a reactive app awake while there is work left to draw, and no longer.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use bevy::{
    prelude::*,
    render::RenderApp,
    window::{RequestRedraw, WindowEvent},
};

/// The render world is this many frames behind in saying that it needs another.
const LAG: u32 = 2;
/// Longer than a slow frame, and shorter than the timer of `WinitSettings::desktop_app`.
const PAUSE: std::time::Duration = std::time::Duration::from_secs(1);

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
/// Bevy runs a few frames more than it is asked for, so only input or a pause shows such a frame.
fn request_frames(
    pace: Res<Pace>,
    time: Res<Time<Real>>,
    input: Option<MessageReader<WindowEvent>>,
    mut frames_followed: Local<u32>,
    mut requests: MessageWriter<RequestRedraw>,
) {
    let was_woken = input.is_some_and(|mut input| input.read().count() > 0) || time.delta() > PAUSE;
    if pace.0.swap(false, Ordering::Relaxed) || was_woken {
        *frames_followed = 0;
    }
    if *frames_followed < LAG {
        *frames_followed += 1;
        requests.write(RequestRedraw);
    }
}
