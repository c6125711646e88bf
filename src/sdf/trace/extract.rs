//! Copies the scene's shapes to the render world.

use bevy::{
    camera::visibility::{NoCpuCulling, RenderLayers},
    light::{NotShadowCaster, NotShadowReceiver},
    math::Affine3A,
    platform::collections::HashSet,
    prelude::*,
    render::{
        Extract, MainWorld,
        sync_world::{MainEntity, MainEntityHashMap},
    },
};

use crate::{
    layer::{Cull, StockCamera},
    sdf::{Sdf, SdfShape, prune::Field, shape::CurrentField},
};

pub(super) struct ExtractedShape {
    pub field: Field,
    pub images: Vec<AssetId<Image>>,
    pub world_from_object: Affine3A,
    /// Where it was a frame ago.
    pub previous: Affine3A,
    pub layers: RenderLayers,
    /// Bevy leaves it out of the views' lists.
    pub unlisted: bool,
    pub receives_shadows: bool,
    pub casts_shadows: bool,
    /// The cameras whose cull filter keeps it from casting, and whether that is all of them.
    pub no_shadow_for: (Vec<MainEntity>, bool),
}

#[derive(Resource, Default)]
pub(super) struct ExtractedShapes {
    pub shapes: MainEntityHashMap<ExtractedShape>,
    pub modified_images: HashSet<AssetId<Image>>,
}

type Shape = (
    Entity,
    &'static SdfShape,
    &'static CurrentField,
    &'static GlobalTransform,
    &'static InheritedVisibility,
    Option<&'static RenderLayers>,
    (
        Has<NoCpuCulling>,
        Has<NotShadowCaster>,
        Has<NotShadowReceiver>,
    ),
);

type Viewer = (
    Entity,
    &'static Camera,
    Option<&'static Cull>,
    Has<StockCamera>,
);

pub(super) fn extract(
    mut extracted: ResMut<ExtractedShapes>,
    shapes: Extract<Query<Shape>>,
    cameras: Extract<Query<Viewer, With<Camera3d>>>,
    assets: Extract<Res<Assets<Sdf>>>,
    mut image_events: Extract<MessageReader<AssetEvent<Image>>>,
    main: Res<MainWorld>,
) {
    let modified = image_events.read().filter_map(|event| match event {
        AssetEvent::Modified { id } => Some(*id),
        _ => None,
    });
    extracted.modified_images = modified.collect();
    let earlier = std::mem::take(&mut extracted.shapes);
    if shapes.is_empty() {
        return;
    }

    let cameras = Vec::from_iter(cameras.iter().filter(|(_, camera, ..)| camera.is_active));
    for (entity, shape, field, transform, visibility, layers, (unlisted, no_cast, no_receive)) in
        &shapes
    {
        let Some((field, world_from_object)) = field.placed(transform).filter(|_| visibility.get())
        else {
            continue;
        };
        let rejects = |cull: &Cull| !cull.shadow_casters.keeps(main.entity(entity), &main);
        let rejecting = cameras
            .iter()
            .filter(|&&(.., cull, is_stock)| !is_stock && cull.is_some_and(rejects));
        let rejecting = Vec::from_iter(rejecting.map(|&(camera, ..)| MainEntity::from(camera)));
        let all_reject = rejecting.len() == cameras.len();
        let images = assets
            .get(&shape.0)
            .iter()
            .flat_map(|sdf| &sdf.textures)
            .map(Handle::id)
            .collect();
        let previous = earlier
            .get(&MainEntity::from(entity))
            .map(|earlier| earlier.world_from_object);
        let shape = ExtractedShape {
            field: field.clone(),
            images,
            world_from_object,
            previous: previous.unwrap_or(world_from_object),
            layers: layers.cloned().unwrap_or_default(),
            unlisted,
            receives_shadows: !no_receive,
            casts_shadows: !no_cast,
            no_shadow_for: (rejecting, all_reject),
        };
        extracted.shapes.insert(entity.into(), shape);
    }
}
