//! Cuts `Core3d` and `Core2d` into stages, whatever plugins have added to them.

use std::collections::HashMap;

use bevy::{
    core_pipeline::{
        Core2dSystems, Core3dSystems,
        core_2d::{main_opaque_pass_2d, main_transparent_pass_2d},
        core_3d::{main_opaque_pass_3d, main_transparent_pass_3d},
        prepass::node::early_prepass,
        tonemapping::tonemapping,
        upscaling::upscaling,
    },
    ecs::schedule::{
        InternedSystemSet, NodeId, ScheduleGraph, SystemKey,
        graph::{DiGraph, Direction},
    },
    pbr::{EARLY_SHADOW_PASS, per_view_shadow_pass, shared_shadow_pass},
    prelude::*,
};

/// A run of Bevy's own passes for one camera. Each system in `Core3d` and `Core2d`, other
/// plugins' included, belongs to exactly one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
pub enum Stage {
    /// GPU culling and the building of draw commands.
    Geometry,
    /// The camera's sun shadow cascades.
    Shadows,
    /// Prepasses, light clustering, SSAO and deferred lighting.
    Prepass,
    /// Opaque and masked meshes, the sky, transmissive meshes.
    Opaque,
    /// Transparent meshes, sprites, gizmos, volumetric fog.
    Transparent,
    /// Effects before tonemapping: TAA, bloom, depth of field.
    PostProcess,
    /// Tonemapping and the effects after it: FXAA, SMAA, sharpening.
    Tonemapping,
    /// bevy_ui.
    Ui,
    /// Passes ordered after the UI, and egui.
    Overlay,
    /// Bevy's copy to the target. The compositor takes its place, so it never runs.
    Output,
    /// Passes ordered after that copy.
    Finish,
}

impl Stage {
    const ALL: [Self; 11] = [
        Self::Geometry,
        Self::Shadows,
        Self::Prepass,
        Self::Opaque,
        Self::Transparent,
        Self::PostProcess,
        Self::Tonemapping,
        Self::Ui,
        Self::Overlay,
        Self::Output,
        Self::Finish,
    ];

    /// Stages that a node may skip or replace hold their anchors and nothing else.
    fn is_closed(self) -> bool {
        matches!(self, Self::Shadows | Self::Ui | Self::Output)
    }

    /// The earliest stage for a system that follows one in this stage.
    fn open_from(self) -> Self {
        Self::ALL[self as usize + usize::from(self.is_closed())]
    }

    /// The latest stage for a system that precedes the anchor of this stage.
    fn open_before(self) -> Self {
        let earlier = Self::ALL[..self as usize].iter().rev();
        earlier
            .copied()
            .find(|stage| !stage.is_closed())
            .unwrap_or(Self::Geometry)
    }
}

/// A set of stages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stages(pub u16);

impl Stages {
    pub const ALL: Self = Self(u16::MAX);

    pub fn only(stage: Stage) -> Self {
        Self(1 << stage as u16)
    }

    pub fn up_to(stage: Stage) -> Self {
        Self((2 << stage as u16) - 1)
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn has(self, stage: Stage) -> bool {
        self.meets(Self::only(stage))
    }
}

// Named, not imported: an app can have these crates while our features for them are off.
const UI_PASS: &str = "bevy_ui_render::render_pass::ui_pass";
pub(super) const EGUI: &str = "bevy_egui::";

pub(crate) fn name_of(graph: &ScheduleGraph, key: SystemKey) -> String {
    graph
        .systems
        .get(key)
        .map(|system| system.name().to_string())
        .unwrap_or_default()
}

fn name<M>(system: impl IntoSystem<(), (), M>) -> String {
    IntoSystem::into_system(system).name().to_string()
}

/// The systems in a set, at any depth.
pub(super) fn members(graph: &ScheduleGraph, set: NodeId) -> Vec<SystemKey> {
    let mut systems = Vec::new();
    let mut open = vec![set];
    while let Some(node) = open.pop() {
        match node {
            NodeId::System(key) => systems.push(key),
            NodeId::Set(_) => open.extend(graph.hierarchy().graph().neighbors(node)),
        }
    }
    systems
}

/// The systems whose stage is fixed. All others are placed by their order against these.
fn anchors(graph: &ScheduleGraph, order: &[SystemKey]) -> HashMap<SystemKey, Stage> {
    let by_name = HashMap::from([
        (
            name(per_view_shadow_pass::<EARLY_SHADOW_PASS>),
            Stage::Shadows,
        ),
        (
            name(shared_shadow_pass::<EARLY_SHADOW_PASS>),
            Stage::Shadows,
        ),
        (name(early_prepass), Stage::Prepass),
        (name(main_opaque_pass_3d), Stage::Opaque),
        (name(main_opaque_pass_2d), Stage::Opaque),
        (name(main_transparent_pass_3d), Stage::Transparent),
        (name(main_transparent_pass_2d), Stage::Transparent),
        (name(tonemapping), Stage::Tonemapping),
        (UI_PASS.to_owned(), Stage::Ui),
        (name(upscaling), Stage::Output),
    ]);
    let anchor = |&key: &SystemKey| {
        let name = name_of(graph, key);
        let egui = name.starts_with(EGUI).then_some(Stage::Overlay);
        Some((key, by_name.get(&name).copied().or(egui)?))
    };
    order.iter().filter_map(anchor).collect()
}

/// The stage of each system. `order` is the order in which stock Bevy submits them, and decides
/// where the edges do not. No edge ever points to an earlier stage.
pub(super) fn classify(
    graph: &ScheduleGraph,
    order: &[SystemKey],
    edges: &DiGraph<SystemKey>,
) -> HashMap<SystemKey, Stage> {
    let anchors = anchors(graph, order);
    let post_process_sets: [InternedSystemSet; 4] = [
        Core3dSystems::EarlyPostProcess.intern(),
        Core3dSystems::PostProcess.intern(),
        Core2dSystems::EarlyPostProcess.intern(),
        Core2dSystems::PostProcess.intern(),
    ];
    let post_process: Vec<_> = post_process_sets
        .into_iter()
        .filter_map(|set| graph.system_sets.get_key(set))
        .flat_map(|set| members(graph, NodeId::Set(set)))
        .collect();

    let mut latest = HashMap::new();
    for &key in order.iter().rev() {
        let bounds = edges
            .neighbors_directed(key, Direction::Outgoing)
            .map(|next| {
                let own = anchors
                    .get(&next)
                    .map_or(Stage::Finish, |stage| stage.open_before());
                own.min(latest[&next])
            });
        let bound = bounds.min().unwrap_or(Stage::Tonemapping);
        latest.insert(key, bound);
    }

    let mut stages: HashMap<SystemKey, Stage> = HashMap::new();
    let mut reached = Stage::Geometry;
    for &key in order {
        let anchor = anchors.get(&key).copied();
        let earliest = edges
            .neighbors_directed(key, Direction::Incoming)
            .map(|before| stages[&before])
            .map(|stage| {
                if anchor == Some(stage) {
                    stage
                } else {
                    stage.open_from()
                }
            })
            .chain(post_process.contains(&key).then_some(Stage::PostProcess))
            .max()
            .unwrap_or(Stage::Geometry);
        let wanted = anchor.unwrap_or(reached.min(latest[&key]).min(Stage::Tonemapping));
        let stage = wanted.max(earliest);
        // egui's first system has no predecessors, so its place says nothing of the others'.
        if anchor.is_some_and(|anchor| anchor != Stage::Overlay) {
            reached = reached.max(stage.open_from());
        }
        stages.insert(key, stage);
    }
    stages
}
