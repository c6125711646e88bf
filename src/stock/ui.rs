//! Draws bevy_ui's phase into a pass of our own.

use bevy::{
    prelude::*,
    render::{
        render_phase::{DrawError, SortedRenderPhase, TrackedRenderPass, ViewSortedRenderPhases},
        render_resource::TextureFormat,
        view::ExtractedView,
    },
    ui_render::{TransparentUi, UiCameraView},
};

/// Has the UI of `view` queued for an image of `format` that holds only its viewport.
pub(crate) fn retarget(world: &mut World, view: Entity, format: TextureFormat) {
    if let Some(&UiCameraView(ui_view)) = world.get(view)
        && let Some(mut ui_view) = world.get_mut::<ExtractedView>(ui_view)
    {
        ui_view.target_format = format;
        ui_view.viewport = ui_view.viewport.with_x(0).with_y(0);
    }
}

/// The UI that a camera has queued in this frame.
pub(crate) struct QueuedUi<'w> {
    world: &'w World,
    ui_view: Entity,
    phase: &'w SortedRenderPhase<TransparentUi>,
}

impl<'w> QueuedUi<'w> {
    /// None if the camera has no UI to draw.
    pub fn of(world: &'w World, view: Entity) -> Option<Self> {
        let &UiCameraView(ui_view) = world.get(view)?;
        let phases = world.get_resource::<ViewSortedRenderPhases<TransparentUi>>()?;
        let phase = phases.get(&world.get::<ExtractedView>(ui_view)?.retained_view_entity)?;
        (!phase.items.is_empty()).then_some(Self {
            world,
            ui_view,
            phase,
        })
    }

    pub fn draw(&self, pass: &mut TrackedRenderPass<'w>) -> Result<(), DrawError> {
        self.phase.render(pass, self.world, self.ui_view)
    }
}
