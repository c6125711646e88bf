//! Traces changed assets, and images that the GPU writes, to whatever shows them.

use std::collections::{HashMap, HashSet};

use bevy::{
    asset::AsAssetId,
    camera::RenderTarget,
    light::{
        ClusteredDecal, DirectionalLightTexture, FogVolume, IrradianceVolume, PointLightTexture,
        Skybox, SpotLightTexture,
    },
    pbr::Lightmap,
    post_process::effect_stack::ChromaticAberration,
    prelude::*,
    render::{
        Extract, render_asset::RenderAssets, render_resource::TextureUsages, texture::GpuImage,
    },
};

use super::{Changes, Reason, Track, Viewer};
use crate::graph::DataType;

pub(super) fn build(render_app: &mut SubApp) {
    render_app.add_systems(
        super::TrackChanges,
        (
            (list_images, find_sprites, find_lighting)
                .chain()
                .in_set(Track::Images),
            mark_image_viewers.after(Track::Assets),
        ),
    );
    track_assets_of::<Mesh3d>(render_app);
    track_assets_of::<Mesh2d>(render_app);
    track_assets_of::<MeshMaterial3d<StandardMaterial>>(render_app);
    track_assets_of::<MeshMaterial2d<ColorMaterial>>(render_app);
}

/// The assets that have changed. Also notes whether any is new.
fn changed_assets<A: Asset>(
    events: &mut MessageReader<AssetEvent<A>>,
    changes: &mut Changes,
) -> HashSet<AssetId<A>> {
    let changed = |event: &AssetEvent<A>| match *event {
        AssetEvent::Added { id } => {
            changes.assets_arrived = true;
            Some(id)
        }
        AssetEvent::Modified { id } | AssetEvent::Removed { id } | AssetEvent::Unused { id } => {
            Some(id)
        }
        AssetEvent::LoadedWithDependencies { .. } => None,
    };
    events.read().filter_map(changed).collect()
}

fn list_images(
    mut changes: ResMut<Changes>,
    mut events: Extract<MessageReader<AssetEvent<Image>>>,
    targets: Extract<Query<&RenderTarget>>,
    on_gpu: Res<RenderAssets<GpuImage>>,
) {
    changes.images = changed_assets(&mut events, &mut changes);
    let targets = targets
        .iter()
        .filter_map(RenderTarget::as_image)
        .map(Handle::id);
    let watched = changes
        .images
        .iter()
        .copied()
        .chain(targets)
        .chain(storage_images(&on_gpu));
    changes.image_viewers = watched.map(|image| (image, Vec::new())).collect();
}

/// No event says when a shader writes to one of these.
fn storage_images(images: &RenderAssets<GpuImage>) -> impl Iterator<Item = AssetId<Image>> {
    let is_storage = |image: &GpuImage| {
        image
            .texture_descriptor
            .usage
            .contains(TextureUsages::STORAGE_BINDING)
    };
    images
        .iter()
        .filter(move |(_, image)| is_storage(image))
        .map(|(id, _)| id)
}

impl Changes {
    fn shows<'a>(&mut self, viewer: Viewer, images: impl IntoIterator<Item = &'a Handle<Image>>) {
        for image in images {
            if let Some(viewers) = self.image_viewers.get_mut(&image.id()) {
                viewers.push(viewer);
            }
        }
    }
}

fn find_sprites(
    mut changes: ResMut<Changes>,
    sprites: Extract<Query<(Entity, &Sprite)>>,
    lightmaps: Extract<Query<(Entity, &Lightmap)>>,
) {
    if !changes.image_viewers.is_empty() {
        let images = sprites
            .iter()
            .map(|(entity, sprite)| (entity, &sprite.image));
        for (entity, image) in images.chain(
            lightmaps
                .iter()
                .map(|(entity, lightmap)| (entity, &lightmap.image)),
        ) {
            changes.shows(Viewer::Drawable(entity), [image]);
        }
    }
}

type Lighting<'a> = AnyOf<(
    &'a Skybox,
    &'a EnvironmentMapLight,
    &'a IrradianceVolume,
    &'a ChromaticAberration,
    &'a FogVolume,
    &'a ClusteredDecal,
    &'a PointLightTexture,
    &'a SpotLightTexture,
    &'a DirectionalLightTexture,
)>;

fn find_lighting(
    mut changes: ResMut<Changes>,
    holders: Extract<Query<(Entity, Has<Camera>, Lighting)>>,
) {
    for (entity, is_camera, (sky, environment, volume, lens, fog, decal, point, spot, sun)) in
        &holders
    {
        let viewer = if is_camera {
            Viewer::Camera(entity)
        } else {
            Viewer::Scenery
        };
        changes.shows(viewer, sky.and_then(|sky| sky.image.as_ref()));
        changes.shows(
            viewer,
            environment
                .iter()
                .flat_map(|map| [&map.diffuse_map, &map.specular_map]),
        );
        changes.shows(viewer, volume.map(|volume| &volume.voxels));
        changes.shows(viewer, lens.and_then(|lens| lens.color_lut.as_ref()));
        changes.shows(
            Viewer::Scenery,
            fog.and_then(|fog| fog.density_texture.as_ref()),
        );
        changes.shows(
            Viewer::Scenery,
            point
                .map(|light| &light.image)
                .into_iter()
                .chain(spot.map(|light| &light.image))
                .chain(sun.map(|light| &light.image)),
        );
        let decal_images = decal.iter().flat_map(|decal| {
            [
                &decal.base_color_texture,
                &decal.normal_map_texture,
                &decal.metallic_roughness_texture,
                &decal.emissive_texture,
            ]
        });
        changes.shows(Viewer::Scenery, decal_images.flatten());
    }
}

/// Has changes of the asset that `C` holds, and of the images that it depends on, traced to entities.
pub(crate) fn track_assets_of<C: AsAssetId>(render_app: &mut SubApp) {
    render_app.add_systems(super::TrackChanges, trace::<C>.in_set(Track::Assets));
}

fn trace<C: AsAssetId>(
    mut changes: ResMut<Changes>,
    assets: Extract<Option<Res<Assets<C::Asset>>>>,
    mut events: Extract<Option<MessageReader<AssetEvent<C::Asset>>>>,
    holders: Extract<Query<(Entity, &C)>>,
) {
    let (Some(assets), Some(events)) = (&*assets, &mut *events) else {
        return;
    };
    let changed = changed_assets(events, &mut changes);
    let mut watched_images: HashMap<AssetId<C::Asset>, Vec<AssetId<Image>>> = HashMap::new();
    if !changes.image_viewers.is_empty() {
        for (id, asset) in assets.iter() {
            bevy::asset::VisitAssetDependencies::visit_dependencies(asset, &mut |dependency| {
                if let Some(image) = dependency
                    .try_typed()
                    .ok()
                    .filter(|image| changes.image_viewers.contains_key(image))
                {
                    watched_images.entry(id).or_default().push(image);
                }
            });
        }
    }
    if changed.is_empty() && watched_images.is_empty() {
        return;
    }
    let reason = Reason::Asset(DataType::of::<C::Asset>().to_string().into());
    for (entity, holder) in &holders {
        let (viewer, id) = (Viewer::Drawable(entity), holder.as_asset_id());
        if changed.contains(&id) {
            changes.mark(viewer, reason.clone());
        }
        for image in watched_images.get(&id).into_iter().flatten() {
            changes
                .image_viewers
                .entry(*image)
                .or_default()
                .push(viewer);
        }
    }
}

fn mark_image_viewers(mut changes: ResMut<Changes>, on_gpu: Res<RenderAssets<GpuImage>>) {
    changes.images.extend(storage_images(&on_gpu));
    for image in changes
        .images
        .iter()
        .chain(&changes.written[1])
        .copied()
        .collect::<Vec<_>>()
    {
        changes.mark_viewers(image);
    }
}
