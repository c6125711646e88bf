//! The layers of each target, read from and written to the cameras' real components.

use bevy::{
    camera::{NormalizedRenderTarget, RenderTarget},
    prelude::*,
    window::PrimaryWindow,
};

use super::{
    Inspector,
    frame::{Frame, Owner, entity_name},
    link::Tap,
};
use crate::layer::{Layer, PrivateLayer, UiLayer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Kind {
    Scene,
    /// A module's own layer, whose style the module decides.
    Module,
    Ui,
    /// A camera that Bevy draws.
    Stock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct LayerKey {
    pub camera: Entity,
    pub kind: Kind,
}

impl LayerKey {
    /// None if the layer has no component to style it.
    pub fn style(self, world: &World) -> Option<Layer> {
        let camera = world.get_entity(self.camera).ok()?;
        match self.kind {
            Kind::Scene => Some(camera.get::<Layer>().cloned().unwrap_or_default()),
            Kind::Ui => Some(camera.get::<UiLayer>().cloned().unwrap_or_default().0),
            Kind::Module | Kind::Stock => None,
        }
    }

    /// Leaves the component alone unless `change` changes it.
    pub fn restyle(self, world: &mut World, change: impl FnOnce(&mut Layer)) {
        let Some(before) = self.style(world) else {
            return;
        };
        let mut after = before.clone();
        change(&mut after);
        match self.kind {
            _ if after == before => {}
            Kind::Ui => _ = world.entity_mut(self.camera).insert(UiLayer(after)),
            _ => _ = world.entity_mut(self.camera).insert(after),
        }
    }
}

pub(super) struct StackLayer {
    pub key: LayerKey,
    pub name: String,
    pub target: NormalizedRenderTarget,
    pub viewport: URect,
    pub is_private: bool,
    /// The node that makes its image, which may be dropped.
    pub node: Option<usize>,
    pub tap: Option<Tap>,
    order: isize,
}

fn primary_window(world: &mut World) -> Option<Entity> {
    let mut windows = world.query_filtered::<Entity, With<PrimaryWindow>>();
    windows.iter(world).next()
}

/// The target that the panel is on.
pub(super) fn panel_target(world: &mut World) -> Option<NormalizedRenderTarget> {
    let primary = primary_window(world);
    world.resource::<Inspector>().target.normalize(primary)
}

/// The layers of all active cameras, by target, and highest first.
pub(super) fn layers(world: &mut World, frame: &Frame) -> Vec<StackLayer> {
    let primary = primary_window(world);
    let mut made_by = vec![Vec::new(); frame.groups.len()];
    for (index, node) in frame.nodes.iter().enumerate() {
        made_by[node.group].push((index, node.role.as_str()));
    }
    let mut all = Vec::new();
    for (group, nodes) in frame.groups.iter().zip(made_by) {
        if let Owner::Camera(camera) = group.owner {
            all.extend(of_camera(world, frame, camera, &nodes, primary).unwrap_or_default());
        }
    }
    all.sort_by(|a, b| (&b.target, a.order).cmp(&(&a.target, b.order)));
    all.reverse();
    all
}

/// Lowest first.
fn of_camera(
    world: &World,
    frame: &Frame,
    camera: Entity,
    nodes: &[(usize, &str)],
    primary: Option<Entity>,
) -> Option<Vec<StackLayer>> {
    let settings = world
        .get::<Camera>(camera)
        .filter(|camera| camera.is_active)?;
    let target = world.get::<RenderTarget>(camera)?.normalize(primary)?;
    let viewport = settings.physical_viewport_rect()?;
    let name = entity_name(world, camera, "Camera");
    let order_of = |kind| LayerKey { camera, kind }.style(world)?.order;
    let layer = |kind, name, node: Option<usize>| StackLayer {
        key: LayerKey { camera, kind },
        name,
        target: target.clone(),
        viewport,
        is_private: world.entity(camera).contains::<PrivateLayer>(),
        node,
        tap: node.and_then(|node| frame.nodes[node].taps.first().copied()),
        order: match kind {
            Kind::Stock => settings.order,
            _ => (order_of(kind).or(order_of(Kind::Scene))).unwrap_or(settings.order),
        },
    };
    if nodes.is_empty() {
        return Some(vec![layer(Kind::Stock, name, None)]);
    }
    let capture = crate::graph::DataType::of::<crate::nodes::CaptureNode>();
    let mut layers = Vec::from_iter(nodes.iter().filter_map(|&(node, role)| {
        let is_capture = role == "capture"
            || frame
                .plan
                .steps
                .get(node)
                .is_some_and(|step| step.kind == capture)
                && role != "capture composite";
        let (kind, name) = match role.strip_suffix(" Layer") {
            Some("UiModule") => (Kind::Ui, format!("{name} UI")),
            Some(module) => (Kind::Module, format!("{name} {module}")),
            None => is_capture.then(|| (Kind::Scene, name.clone()))?,
        };
        Some(layer(kind, name, Some(node)))
    }));
    layers.sort_by_key(|layer| layer.key.kind);
    Some(layers)
}

pub(super) fn target_name(world: &World, target: &NormalizedRenderTarget) -> String {
    match target {
        NormalizedRenderTarget::Window(window) => match world.get::<Window>(window.entity()) {
            Some(window) => format!("Window: {}", window.title),
            None => "Window".into(),
        },
        NormalizedRenderTarget::Image(image) => match image.handle.path() {
            Some(path) => format!("Image: {path}"),
            None => "Image".into(),
        },
        _ => "Another target".into(),
    }
}
