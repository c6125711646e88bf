//! The arrays that hold the sun's cascades and the spot lights' maps.
//!
//! Bevy has one, which each camera overwrites in its turn and which cannot be copied to or from. So
//! it is made to create that one at a single texel, and is given ours.

use bevy::{
    ecs::entity::{EntityHashMap, EntityHashSet},
    light::DirectionalLightShadowMap,
    pbr::{
        ExtractedDirectionalLight, GlobalClusterableObjectMeta, LightEntity, ShadowView,
        ViewLightEntities, ViewShadowBindings, prepare_lights,
    },
    prelude::*,
    render::{
        Render, RenderStartup, RenderSystems,
        camera::SortedCameras,
        render_resource::*,
        renderer::{RenderAdapter, RenderDevice},
        texture::DepthAttachment,
        view::ExtractedView,
    },
};

use crate::{change::Changes, stock::view::AdoptedViews};

struct Array {
    texture: Texture,
    whole: TextureView,
    layers: Vec<TextureView>,
}

#[derive(Resource, Default)]
pub(super) struct Arrays {
    /// The maps' width in this frame, if the arrays are ours.
    width: Option<usize>,
    shared: Option<Array>,
    /// By camera.
    own: EntityHashMap<Array>,
    /// By cascade or spot light view.
    pub layer_of: EntityHashMap<u32>,
    /// The cameras whose cascades another camera overwrites.
    pub disturbed: EntityHashSet,
    /// Point faces and spot lights.
    pub lamp_views: Vec<Entity>,
    pub has_stock_reader: bool,
}

/// Decides whether the arrays are ours in this frame.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct ClaimArrays;

pub(super) fn build(render_app: &mut SubApp) {
    render_app
        .add_systems(RenderStartup, |world: &mut World| {
            world.insert_resource(Arrays::default())
        })
        .configure_sets(
            Render,
            ClaimArrays
                .after(RenderSystems::ExtractCommands)
                .before(prepare_lights),
        )
        .add_systems(
            Render,
            (
                shrink_bevys.in_set(ClaimArrays),
                give_arrays.in_set(RenderSystems::PrepareViews),
            ),
        );
}

fn shrink_bevys(
    mut arrays: ResMut<Arrays>,
    (changes, adapter): (Res<Changes>, Res<RenderAdapter>),
    suns: Query<&ExtractedDirectionalLight>,
    map: Option<ResMut<DirectionalLightShadowMap>>,
) {
    let flags = adapter.get_downlevel_capabilities().flags;
    // Occlusion culling holds views of Bevy's array.
    let can_replace = changes.settings.shadows
        && flags.contains(DownlevelFlags::DEPTH_TEXTURE_AND_BUFFER_COPIES)
        && !suns.iter().any(|sun| sun.occlusion_culling);
    arrays.width = map
        .filter(|_| can_replace)
        .map(|mut map| std::mem::replace(&mut map.size, 1));
}

/// All cameras but one get an array of their own, if those fit in half of the budget.
fn give_arrays(
    arrays: ResMut<Arrays>,
    (changes, device, sorted, adopted): (
        Res<Changes>,
        Res<RenderDevice>,
        Res<SortedCameras>,
        Res<AdoptedViews>,
    ),
    (mut map, lamps): (
        If<ResMut<DirectionalLightShadowMap>>,
        If<Res<GlobalClusterableObjectMeta>>,
    ),
    mut cameras: Query<(Entity, &ViewLightEntities, &mut ViewShadowBindings)>,
    mut maps: Query<(Entity, &LightEntity, &mut ShadowView, &mut ExtractedView)>,
) {
    let arrays = arrays.into_inner();
    map.size = arrays.width.unwrap_or(map.size);
    arrays.lamp_views = maps
        .iter()
        .filter(|map| !matches!(map.1, LightEntity::Directional { .. }))
        .map(|map| map.0)
        .collect();
    let mut spots: Vec<_> = maps
        .iter()
        .filter_map(|(view, light, ..)| match light {
            LightEntity::Spot { light_entity } => {
                Some((lamps.entity_to_index.get(light_entity)?, view))
            }
            _ => None,
        })
        .collect();
    spots.sort_unstable();
    let readers = sorted.0.iter().map(|camera| camera.entity);
    let readers: Vec<_> = cameras.iter_many(readers).collect();
    let users: Vec<_> = readers
        .iter()
        .filter(|(view, cascades, _)| !adopted.is_parked(*view) && !cascades.lights.is_empty())
        .map(|camera| camera.0)
        .collect();
    arrays.has_stock_reader = readers.iter().any(|camera| !adopted.contains(camera.0));
    arrays.layer_of.clear();
    let (mut earlier, earlier_shared) = (std::mem::take(&mut arrays.own), arrays.shared.take());
    let Some(bevys) = readers
        .first()
        .filter(|_| !users.is_empty() || !spots.is_empty())
        .map(|camera| camera.2.directional_light_depth_texture.clone())
    else {
        return arrays.disturbed.clear();
    };

    let width = (map.size as u32).min(device.limits().max_texture_dimension_2d);
    let size = Extent3d {
        width,
        height: width,
        ..bevys.size()
    };
    let ours = |earlier: Option<Array>| {
        let fits = |array: &Array| {
            array.texture.size() == size && array.texture.usage().contains(TextureUsages::COPY_DST)
        };
        earlier
            .filter(fits)
            .unwrap_or_else(|| Array::new(copyable(&device, "strata shadow maps", size, &bevys)))
    };
    let shared = match arrays.width {
        Some(_) => ours(earlier_shared),
        None => earlier_shared
            .filter(|array| array.texture.id() == bevys.id())
            .unwrap_or_else(|| Array::new(bevys.clone())),
    };
    let spare = users.len().saturating_sub(1);
    // Spot lights' maps are drawn once, into the shared array.
    if arrays.width.is_some()
        && spots.is_empty()
        && spare as u64 * bytes(size) <= changes.settings.shadow_budget / 2
    {
        let owners = users.iter().filter(|&&view| adopted.contains(view));
        let own = owners
            .take(spare)
            .map(|&view| (view, ours(earlier.remove(&view))));
        arrays.own = own.collect();
    }
    arrays.disturbed = users.into_iter().collect();
    arrays
        .disturbed
        .retain(|view| !arrays.own.contains_key(view));
    if arrays.disturbed.len() == 1 {
        arrays.disturbed.clear();
    }

    let mut draw_into = |view: Entity, array: &Array, layer: usize| {
        if let (Ok((.., mut map, mut extracted)), Some(target)) =
            (maps.get_mut(view), array.layers.get(layer))
        {
            map.depth_attachment = DepthAttachment::new(target.clone(), Some(0.0));
            extracted.viewport = UVec4::new(0, 0, width, width);
            arrays.layer_of.insert(view, layer as u32);
        }
    };
    for (view, cascades, mut bindings) in &mut cameras {
        let array = arrays.own.get(&view).unwrap_or(&shared);
        bindings.directional_light_depth_texture = array.texture.clone();
        bindings.directional_light_depth_texture_view = array.whole.clone();
        for (layer, &cascade) in cascades.lights.iter().enumerate() {
            draw_into(cascade, array, layer);
        }
    }
    let first_spot = shared.layers.len().saturating_sub(spots.len());
    for (layer, (_, spot)) in (first_spot..).zip(spots) {
        draw_into(spot, &shared, layer);
    }
    arrays.shared = Some(shared);
}

pub(super) fn bytes(size: Extent3d) -> u64 {
    4 * u64::from(size.width) * u64::from(size.height) * u64::from(size.depth_or_array_layers)
}

/// A texture like `model`, but of `size`, that can be copied.
pub(super) fn copyable(
    device: &RenderDevice,
    label: &str,
    size: Extent3d,
    model: &wgpu::Texture,
) -> Texture {
    device.create_texture(&TextureDescriptor {
        label: Some(label),
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension: TextureDimension::D2,
        format: model.format(),
        usage: model.usage() | TextureUsages::COPY_SRC | TextureUsages::COPY_DST,
        view_formats: &[],
    })
}

impl Arrays {
    pub fn are_ours(&self) -> bool {
        self.width.is_some()
    }

    /// What the arrays take beyond the one that Bevy would have.
    pub fn extra_bytes(&self) -> u64 {
        let sizes = self.own.values().map(|array| bytes(array.texture.size()));
        sizes.sum()
    }
}

impl Array {
    fn new(texture: Texture) -> Self {
        let view = |dimension, base_array_layer, array_layer_count| {
            texture.create_view(&TextureViewDescriptor {
                dimension: Some(dimension),
                base_array_layer,
                array_layer_count,
                ..default()
            })
        };
        Self {
            whole: view(TextureViewDimension::D2Array, 0, None),
            layers: (0..texture.depth_or_array_layers())
                .map(|layer| view(TextureViewDimension::D2, layer, Some(1)))
                .collect(),
            texture,
        }
    }
}
