//! When the panel is built. While nobody touches it, most frames show its last picture again.

use bevy::{
    prelude::*,
    render::renderer::ViewQuery,
    window::{RequestRedraw, WindowResized},
};
use bevy_egui::{
    EguiContext, EguiFullOutput, EguiInput, EguiOutput, EguiRenderOutput, render::EguiCameraView,
};
use egui::{Context, Event, FullOutput, LayerId, PlatformOutput, RawInput};

use super::{Inspector, panel};

/// A picture serves for this many frames or seconds, whichever end first.
const FRAMES: u32 = 6;
const SECONDS: f64 = 0.1;
/// How long egui's animations and scrolling go on after the input that began them.
const SECONDS_TO_SETTLE: f64 = 0.5;

#[derive(Component, Default)]
pub(super) struct Pace {
    screen: Option<egui::Rect>,
    built_at: f64,
    frames_since: u32,
    settled_at: f64,
}

impl Pace {
    fn is_due(&mut self, input: &RawInput, is_stirred: bool) -> bool {
        let now = input.time.unwrap_or_default();
        let is_resized = std::mem::replace(&mut self.screen, input.screen_rect) != self.screen;
        if is_stirred || is_resized {
            self.settled_at = now + SECONDS_TO_SETTLE;
        }
        self.frames_since += 1;
        let is_old = self.frames_since >= FRAMES || now - self.built_at >= SECONDS;
        let is_due = is_old || now < self.settled_at;
        if is_due {
            (self.built_at, self.frames_since) = (now, 0);
        }
        is_due
    }
}

/// Whether an event is for the panel. The game's wait in the queue until the next build.
fn is_for_panel(context: &Context, event: &Event) -> bool {
    let is_panel = |layer| layer != LayerId::background();
    match *event {
        // bevy_egui sends one in every frame.
        Event::ModifiersChanged(_) => false,
        Event::PointerMoved(at) if context.layer_id_at(at).is_some_and(is_panel) => true,
        Event::PointerButton { .. } | Event::Touch { .. } => true,
        _ => context.egui_wants_pointer_input() || context.egui_wants_keyboard_input(),
    }
}

/// Runs egui for the panel's camera, or hands bevy_egui nothing to draw.
pub(super) fn run(
    world: &mut World,
    cameras: &mut QueryState<(
        Entity,
        &mut Pace,
        &mut EguiContext,
        &mut EguiInput,
        &EguiOutput,
    )>,
) {
    if cameras.single(world).is_err() {
        return;
    }
    // A window's new size reaches the camera, and empties its texture, later in this frame.
    let resizes = world.get_resource::<Messages<WindowResized>>();
    let is_stirred = resizes.is_some_and(|resizes| !resizes.is_empty())
        || world.is_resource_changed::<Inspector>()
        || panel::needs_every_frame(world);
    let Ok((camera, mut pace, mut context, mut input, last)) = cameras.single_mut(world) else {
        return;
    };
    let context = context.get_mut().clone();
    let is_touched = (input.events.iter()).any(|event| is_for_panel(&context, event));
    // egui has no fonts before its first pass, and without them cannot paint even nothing.
    let is_new = context.cumulative_frame_nr() == 0;
    let output = if pace.is_due(&input, is_stirred || is_touched || is_new) {
        context.run_ui(input.take(), |ui| panel::window(ui.ctx(), world))
    } else {
        let (nothing, now) = (blank(last), input.time.unwrap_or_default());
        panel::watch(world, now);
        world.write_message(RequestRedraw);
        nothing
    };
    world
        .entity_mut(camera)
        .insert(EguiFullOutput(Some(output)));
}

fn blank(last: &EguiOutput) -> FullOutput {
    FullOutput {
        platform_output: PlatformOutput {
            cursor_icon: last.platform_output.cursor_icon,
            ime: last.platform_output.ime,
            ..default()
        },
        pixels_per_point: last.pixels_per_point,
        ..default()
    }
}

/// Whether egui's pass is needed. It is what clears the camera's texture.
pub(super) fn has_new_picture(
    view: ViewQuery<&EguiCameraView>,
    outputs: Query<&EguiRenderOutput>,
) -> bool {
    let output = outputs.get(view.into_inner().0);
    output.is_ok_and(|output| !output.paint_jobs.is_empty())
}
