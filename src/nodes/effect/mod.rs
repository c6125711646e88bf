//! Full-screen and compute passes from a shader and a component.

mod node;
mod program;

use bevy::{
    core_pipeline::prepass::NormalPrepass,
    prelude::*,
    render::{
        RenderApp,
        render_resource::{ShaderType, encase::internal::WriteInto},
    },
    shader::ShaderRef,
};
use serde::Deserialize;

pub use node::EffectNode;
pub(super) use program::build;

use crate::runtime::{CameraProbes, GlobalUniforms};

/// A pass over a picture. Register it with [`add_effect`](crate::StrataApp::add_effect), and put
/// the component on a camera, or on a child of one to use it several times.
///
/// ```
/// # use bevy::{prelude::*, render::render_resource::ShaderType, shader::ShaderRef};
/// # use bevy_strata::prelude::*;
/// #[derive(Component, ShaderType)]
/// struct Invert {
///     amount: f32,
/// }
///
/// impl Effect for Invert {
///     fn shader() -> ShaderRef {
///         "shaders/invert.wgsl".into()
///     }
/// }
/// ```
///
/// ```wgsl
/// #import bevy_strata::effect::{Pixel, color_at}
///
/// @group(0) @binding(0) var<uniform> amount: f32;
///
/// @fragment
/// fn fragment(pixel: Pixel) -> @location(0) vec4f {
///     let before = color_at(pixel.uv);
///     return vec4f(mix(before.rgb, before.a - before.rgb, amount), before.a);
/// }
/// ```
pub trait Effect: Component + ShaderType + WriteInto {
    /// Which picture it works on, and when.
    const PLACE: EffectPlace = EffectPlace::AfterTonemapping;
    /// Whether the shader is a fragment or a compute shader.
    const KIND: EffectKind = EffectKind::Fragment;
    /// What it reads besides colour.
    const READS: Reads = Reads::COLOR;
    /// Effects in one place run from the lowest order up. Among equals, the camera's own come
    /// first, in the order of their registration, and then its children's, in their order.
    const ORDER: i32 = 0;

    /// The shader. The component is its uniform at binding 0.
    fn shader() -> ShaderRef;
}

/// The camera whose layer the effects on this entity read with `layer_at(uv)`.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[reflect(Component, Clone, Debug, PartialEq)]
pub struct EffectLayer(#[entities] pub Entity);

/// Which picture an effect works on, and when.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectPlace {
    /// Its camera's layer, after bloom. Without `Hdr`, materials have tonemapped already.
    BeforeTonemapping,
    /// Its camera's layer, finished but for the UI.
    AfterTonemapping,
    /// All the layers of its camera's target, UI included. There is no depth here, and no normals.
    Composite,
}

/// The kind of an effect's shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum EffectKind {
    /// Takes a `Pixel` and returns its colour.
    #[default]
    Fragment,
    /// Has `@workgroup_size(8, 8)` and calls `store_at` for each pixel.
    Compute,
}

/// What an effect reads besides colour. Each brings its functions into `bevy_strata::effect`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reads {
    /// `depth_at` and `distance_at`, on a 3D camera.
    pub depth: bool,
    /// `normal_at`, on a 3D camera. It needs a `NormalPrepass`, which components and files add.
    pub normals: bool,
    /// `history_at`.
    pub history: bool,
}

impl Reads {
    /// Nothing else.
    pub const COLOR: Self = Self {
        depth: false,
        normals: false,
        history: false,
    };
    /// Depth.
    pub const DEPTH: Self = Self {
        depth: true,
        ..Self::COLOR
    };
    /// Depth and normals.
    pub const SURFACE: Self = Self {
        normals: true,
        ..Self::DEPTH
    };
    /// Its own last frame.
    pub const HISTORY: Self = Self {
        history: true,
        ..Self::COLOR
    };
}

/// An effect on a camera, as part of that camera's configuration.
#[derive(Clone, PartialEq)]
pub(super) struct EffectSlot {
    pub name: String,
    pub place: EffectPlace,
    /// [`Effect::ORDER`], then the position of the entity that has the component.
    pub order: (i32, usize),
    pub layer: Option<Entity>,
    pub node: EffectNode,
}

pub(crate) fn register<E: Effect>(app: &mut App) {
    let (Some(assets), Some(name)) = (
        (app.get_sub_app(RenderApp)).and(app.world().get_resource::<AssetServer>().cloned()),
        CameraProbes::name::<E>(app),
    ) else {
        return;
    };
    let shader = match E::shader() {
        ShaderRef::Handle(handle) => handle,
        ShaderRef::Path(path) => assets.load(path),
        ShaderRef::Default => return error!("Effect `{name}` has no shader"),
    };
    if E::READS.normals {
        app.add_systems(PostUpdate, add_normal_prepass::<E>);
    }
    CameraProbes::add(app, move |camera, main| {
        let children = camera.get::<Children>().into_iter().flatten().copied();
        let holders = std::iter::once(camera.id())
            .chain(children.filter(|&child| main.get::<Camera>(child).is_none()));
        let slot = |(position, holder): (usize, Entity)| {
            main.get::<E>(holder)?;
            let layer = main.get::<EffectLayer>(holder).map(|layer| layer.0);
            let read = |entity: EntityRef| entity.get::<E>().map(GlobalUniforms::encode);
            Some(EffectSlot {
                name: if position == 0 {
                    name.clone()
                } else {
                    format!("{name} on {holder}")
                },
                place: E::PLACE,
                order: (E::ORDER, position),
                layer,
                node: EffectNode::new(shader.clone(), E::KIND, E::READS).reading(holder, read),
            })
        };
        holders.enumerate().filter_map(slot).collect::<Vec<_>>()
    });
}

fn add_normal_prepass<E: Effect>(
    mut commands: Commands,
    effects: Query<(Entity, Option<&ChildOf>, Has<Camera>), With<E>>,
    lacking: Query<(), (With<Camera3d>, Without<NormalPrepass>)>,
) {
    for (holder, parent, is_camera) in &effects {
        let camera = parent
            .filter(|_| !is_camera)
            .map_or(holder, ChildOf::parent);
        if lacking.contains(camera) {
            commands.entity(camera).try_insert(NormalPrepass);
        }
    }
}
