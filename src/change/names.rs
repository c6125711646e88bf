//! Tells Bevy's own types and systems, and those declared still, from all others, by their paths.

use std::sync::Arc;

use bevy::{
    core_pipeline::{Core2d, Core3d},
    ecs::schedule::{
        InternedScheduleLabel, ScheduleGraph, ScheduleLabel, SystemKey, graph::DiGraph,
    },
    platform::collections::HashMap,
    prelude::*,
    render::{Render, renderer::RenderGraph},
};

use crate::stock::{OnBuild, name_of};

/// The crates whose components and assets decide what Bevy draws.
const DRAWING: &[&str] = &[
    "bevy_anti_alias",
    "bevy_camera",
    "bevy_core_pipeline",
    "bevy_gizmos",
    "bevy_gizmos_render",
    "bevy_image",
    "bevy_light",
    "bevy_material",
    "bevy_mesh",
    "bevy_pbr",
    "bevy_post_process",
    "bevy_render",
    "bevy_shader",
    "bevy_sprite",
    "bevy_sprite_render",
    "bevy_text",
    "bevy_ui",
    "bevy_ui_render",
];

/// Crates whose systems in the render app change no layer behind our back. egui is an overlay,
/// which is drawn in every frame.
const HARMLESS: &[&str] = &[
    "bevy_app",
    "bevy_asset",
    "bevy_diagnostic",
    "bevy_ecs",
    "bevy_egui",
    "bevy_gltf",
    "bevy_strata",
    "bevy_time",
    "bevy_winit",
    "core",
];

/// The paths in a name such as `a::B<c::D>`.
pub(super) fn paths(name: &str) -> impl Iterator<Item = &str> {
    name.split(|character: char| !character.is_alphanumeric() && !"_:{}".contains(character))
        .filter(|path| path.contains("::") && !path.starts_with(':'))
}

fn crate_of(path: &str) -> &str {
    path.split("::").next().unwrap_or(path)
}

pub(super) fn is_drawing_type(name: &str) -> bool {
    DRAWING.contains(&crate_of(name))
}

#[derive(Resource, Default)]
pub(crate) struct StillNames {
    /// Whole names of materials and systems.
    pub items: Vec<String>,
    /// Module paths, with their final `::`.
    pub modules: Vec<String>,
    /// The first system in each schedule that is not known to be still.
    unproved_systems: HashMap<InternedScheduleLabel, Arc<str>>,
}

impl StillNames {
    pub(super) fn is_in_declared_module(&self, name: &str) -> bool {
        self.modules.iter().any(|module| name.starts_with(module))
    }

    fn is_still_path(&self, path: &str) -> bool {
        is_drawing_type(path)
            || HARMLESS.contains(&crate_of(path))
            || self.is_in_declared_module(path)
    }

    pub(super) fn is_still_material(&self, material: &str) -> bool {
        self.items.iter().any(|item| item == material)
            || paths(material).all(|path| self.is_still_path(path))
    }

    /// Bevy's generic systems only move a plugin's data about, except those of `FullscreenMaterial`.
    fn is_still_system(&self, name: &str) -> bool {
        let runs_its_argument =
            name.contains("::fullscreen_material::") || !name.starts_with("bevy_");
        let mut paths = paths(name)
            .take(if runs_its_argument { usize::MAX } else { 1 })
            .peekable();
        self.items.iter().any(|item| item == name)
            || (paths.peek().is_some() && paths.all(|path| self.is_still_path(path)))
    }

    pub(super) fn unproved_system(&self) -> Option<&Arc<str>> {
        self.unproved_systems.values().min()
    }
}

pub(super) fn build(render_app: &mut SubApp) {
    render_app.init_resource::<StillNames>();
    for label in [
        ExtractSchedule.intern(),
        Render.intern(),
        RenderGraph.intern(),
        Core3d.intern(),
        Core2d.intern(),
    ] {
        let look = move |world: &mut World,
                         graph: &mut ScheduleGraph,
                         order: &[SystemKey],
                         _: &DiGraph<SystemKey>| {
            let mut names = world.resource_mut::<StillNames>();
            match order
                .iter()
                .map(|&key| name_of(graph, key))
                .find(|name| !names.is_still_system(name))
            {
                Some(name) => names.unproved_systems.insert(label, name.into()),
                None => names.unproved_systems.remove(&label),
            };
        };
        render_app.edit_schedule(label, |schedule| {
            _ = schedule.add_build_pass(OnBuild::new(look))
        });
    }
}
