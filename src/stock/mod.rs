//! Reaches into Bevy's own schedules, views and passes.

mod gate;
mod idle;
mod leaks;
mod scratch;
pub(crate) mod shadows;
mod stage;
pub(crate) mod view;
mod visibility;

use bevy::prelude::*;

pub(crate) use gate::{OnBuild, Passes, StockPasses};
pub(crate) use scratch::{ScratchKey, ScratchTargets};
pub use stage::Stage;
pub(crate) use stage::{Stages, name_of};
pub use visibility::MeshList;
pub(crate) use visibility::{FilterLists, ViewLists};

/// The part of `Render` in which nodes configure views: after extraction, before Bevy reads them.
#[derive(SystemSet, Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct ConfigureViews;

pub(crate) fn build(render_app: &mut SubApp) {
    use bevy::render::{Render, RenderSystems, view::collect_visible_cpu_culled_entities};
    render_app.configure_sets(
        Render,
        ConfigureViews
            .after(RenderSystems::ExtractCommands)
            .before(RenderSystems::PrepareAssets)
            .before(collect_visible_cpu_culled_entities),
    );
    gate::build(render_app);
    idle::build(render_app);
    leaks::build(render_app);
    scratch::build(render_app);
    shadows::build(render_app);
    view::build(render_app);
    visibility::build(render_app);
}
