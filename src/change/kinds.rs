//! What each component and archetype of the main world is to a picture.

use std::sync::Arc;

use bevy::{
    camera::visibility::VisibilityClass,
    ecs::{
        archetype::Archetype,
        component::{ComponentId, ComponentInfo},
        resource::IsResource,
    },
    prelude::*,
};

use super::{
    StillNames,
    names::{is_drawing_type, paths},
};

/// Written in every frame, and either derived from what is watched or compared by value elsewhere.
const NOISY: &[&str] = &[
    "Camera",
    "Cascades",
    "CascadesFrusta",
    "CascadesVisibleEntities",
    "Clusters",
    "CubemapFrusta",
    "CubemapVisibleEntities",
    "Frustum",
    "PreviousGlobalTransform",
    "PreviousViewData",
    "Projection",
    "RelativeCursorPosition",
    "RenderTarget",
    "Sphere",
    "TemporalAntiAliasing",
    "VisibleEntities",
    "VisibleMeshEntities",
];

/// The resources of Bevy's that its extraction reads and that are not written in every frame.
const SCENE_RESOURCES: &[&str] = &[
    "DefaultOpaqueRendererMethod",
    "DirectionalLightShadowMap",
    "GizmoConfigStore",
    "GlobalAmbientLight",
    "GlobalClusterSettings",
    "PointLightShadowMap",
    "TonemappingLuts",
    "Wireframe2dConfig",
    "WireframeConfig",
];
const UI_RESOURCES: &[&str] = &["GlobalUiDebugOptions", "InputFocus"];

/// Assets whose changes are traced to the entities that use them.
const TRACED_ASSETS: &[&str] = &["Font", "GizmoAsset", "Image", "Mesh"];

/// What these are on affects a scene without being in its visible lists.
const SCENERY: &[&str] = &[
    "ClusteredDecal",
    "DirectionalLight",
    "FogVolume",
    "Gizmo",
    "LightProbe",
    "RectLight",
];

const MATERIAL_HOLDERS: &[&str] = &["MaterialNode", "MeshMaterial2d", "MeshMaterial3d"];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Role {
    #[default]
    Ignored,
    /// Only its removal counts.
    Noisy,
    Watched,
    Request,
    SceneResource,
    UiResource,
    /// A resource, or the events of an asset type, that anything may depend on.
    Global,
}

#[derive(Default)]
pub(super) struct Described {
    /// Without its module, and for asset events the asset's.
    pub name: Arc<str>,
    pub role: Role,
    is_bevys: bool,
    pub unproved_material: Option<Arc<str>>,
    pub may_hide_images: bool,
}

fn last_segment(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}

impl Described {
    pub fn new(info: &ComponentInfo, still: &StillNames) -> Self {
        let full = info.name().to_string();
        let mut name = paths(&full).next().map_or(&*full, last_segment);
        let is_bevys = is_drawing_type(&full);
        let argument = |of: &str| full.split_once(of)?.1.strip_suffix('>');
        let material = argument("<").filter(|_| is_bevys && MATERIAL_HOLDERS.contains(&name));
        let role = if let Some(asset) = argument("bevy_asset::event::AssetEvent<") {
            name = paths(asset).next().map_or(asset, last_segment);
            let is_traced = TRACED_ASSETS.contains(&name)
                || (name.ends_with("Material") && !name.starts_with("Wireframe"));
            let counts =
                (is_drawing_type(asset) && !is_traced) || still.is_in_declared_module(asset);
            if counts { Role::Global } else { Role::Ignored }
        } else if info.type_id() == Some(std::any::TypeId::of::<crate::layer::Invalidate>()) {
            Role::Request
        } else if is_bevys && NOISY.contains(&name) {
            Role::Noisy
        } else if is_bevys && SCENE_RESOURCES.contains(&name) {
            Role::SceneResource
        } else if full.starts_with("bevy_") && UI_RESOURCES.contains(&name) {
            Role::UiResource
        } else if still.is_in_declared_module(&full) {
            Role::Global
        } else if is_bevys
            || (full.starts_with("bevy_") && ["GlobalTransform", "Disabled"].contains(&name))
        {
            Role::Watched
        } else {
            Role::Ignored
        };
        Self {
            name: name.into(),
            role,
            is_bevys,
            unproved_material: material
                .filter(|material| !still.is_still_material(material))
                .map(Into::into),
            may_hide_images: material.is_some_and(|material| {
                material.contains('<')
                    || !["StandardMaterial", "ColorMaterial"].contains(&last_segment(material))
            }),
        }
    }
}

/// What the entities of one archetype are to a picture.
#[derive(Default)]
pub(super) struct Kind {
    pub camera: bool,
    pub drawable: bool,
    pub scenery: bool,
    pub ui: bool,
    /// Part of the text of an ancestor.
    pub span: bool,
    /// Whether it fades with the camera's distance, in shadow maps too.
    pub fades: bool,
    pub unproved_material: Option<Arc<str>>,
    pub may_hide_images: bool,
    pub scanned: Vec<ComponentId>,
}

impl Kind {
    pub fn new(archetype: &Archetype, components: &[Described], main: &World) -> Self {
        let described = || {
            archetype
                .components()
                .iter()
                .map(|id| &components[id.index()])
        };
        let has = |name: &str| {
            described().any(|component| component.is_bevys && &*component.name == name)
        };
        let has_id = |id: Option<ComponentId>| id.is_some_and(|id| archetype.contains(id));
        let is_resource = has_id(main.component_id::<IsResource>());
        let (camera, ui, span) = (has("Camera"), has("Node"), has("TextSpan"));
        let drawable = has_id(main.component_id::<VisibilityClass>());
        let of_scenes = |id: &ComponentId| {
            let name = main
                .components()
                .get_name(*id)
                .map(|name| name.to_string())
                .unwrap_or_default();
            ["bevy_light::", "bevy_pbr::"]
                .iter()
                .any(|owner| name.starts_with(owner))
        };
        let scenery = SCENERY.iter().any(|name| has(name))
            || (!camera
                && !drawable
                && !is_resource
                && archetype.components().iter().any(of_scenes));
        let is_scanned = |id: &ComponentId| {
            let component = &components[id.index()];
            match (component.role, &*component.name) {
                (Role::Ignored | Role::Noisy, _) => false,
                // A camera's place is compared by value, and a skin's bounds follow its joints.
                (Role::Watched, "GlobalTransform") if camera && !drawable && !scenery => false,
                (Role::Watched, "Aabb") if has("SkinnedMesh") => false,
                (Role::Watched, _) => camera || drawable || scenery || ui || span,
                _ => true,
            }
        };
        Self {
            camera,
            drawable,
            scenery,
            ui,
            span,
            fades: has("VisibilityRange"),
            unproved_material: described()
                .find_map(|component| component.unproved_material.clone()),
            may_hide_images: described().any(|component| component.may_hide_images),
            scanned: archetype
                .components()
                .iter()
                .copied()
                .filter(is_scanned)
                .collect(),
        }
    }
}
