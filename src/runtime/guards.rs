//! Keeps cameras out of the states in which Bevy asks the GPU for the impossible.

use std::collections::HashMap;

use bevy::{
    camera::{CameraUpdateSystems, Hdr, RenderTarget},
    core_pipeline::{
        core_3d::CORE_3D_DEPTH_FORMAT,
        prepass::{MOTION_VECTOR_PREPASS_FORMAT, NORMAL_PREPASS_FORMAT},
    },
    light::{
        SimulationLightSystems,
        cluster::{Clusters, GlobalClusterSettings},
    },
    prelude::*,
    render::{
        Render, RenderApp, RenderSystems,
        render_asset::{ExtractedAssets, prepare_assets},
        render_resource::{
            DownlevelFlags, TextureFormat, TextureFormatFeatureFlags, TextureUsages, WgpuFeatures,
        },
        renderer::{RenderAdapter, RenderDevice},
        texture::GpuImage,
    },
};

use super::GraphStatus;

pub(crate) fn build(app: &mut App) {
    app.add_systems(
        PostUpdate,
        (
            measure_targets_again.before(CameraUpdateSystems),
            keep_one_cluster.after(SimulationLightSystems::AssignLightsToClusters),
        ),
    )
    .add_systems(Last, (lower_sample_counts, skip_oversized_targets));
    let status = app.world().resource::<GraphStatus>().clone();
    let refuse = move |images: ResMut<_>, device: Res<_>| refuse_targets(images, device, &status);
    app.sub_app_mut(RenderApp).add_systems(
        Render,
        refuse
            .in_set(RenderSystems::PrepareAssets)
            .before(prepare_assets::<GpuImage>),
    );
}

/// Bevy does not measure the target of a camera whose `Camera` was replaced or whose target was
/// swapped, but it does when the projection changes.
fn measure_targets_again(mut cameras: Query<(&Camera, Ref<RenderTarget>, &mut Projection)>) {
    for (camera, target, mut projection) in &mut cameras {
        if camera.computed.target_info.is_none() || target.is_changed() {
            projection.set_changed();
        }
    }
}

/// An empty viewport has no light clusters, and Bevy makes a texture of their size.
fn keep_one_cluster(mut views: Query<&mut Clusters>, settings: If<Res<GlobalClusterSettings>>) {
    for mut clusters in &mut views {
        if clusters.dimensions.min_element() == 0 && settings.gpu_clustering.is_some() {
            clusters.dimensions = UVec3::ONE;
        }
    }
}

fn lower_sample_counts(
    mut cameras: Query<(Entity, &mut Msaa, &RenderTarget, Has<Hdr>)>,
    (device, adapter): (If<Res<RenderDevice>>, If<Res<RenderAdapter>>),
    (images, status): (Res<Assets<Image>>, Res<GraphStatus>),
    mut known: Local<HashMap<TextureFormat, TextureFormatFeatureFlags>>,
) {
    if device.is_changed() {
        known.clear();
    }
    // As wgpu decides it.
    let asks_adapter = (device.features())
        .contains(WgpuFeatures::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
        || !(adapter.get_downlevel_capabilities().flags)
            .contains(DownlevelFlags::WEBGPU_TEXTURE_FORMAT_SUPPORT);
    let features = |format: TextureFormat| match asks_adapter {
        true => adapter.get_texture_format_features(format),
        false => format.guaranteed_format_features(device.features()),
    };
    for (camera, mut msaa, target, is_hdr) in &mut cameras {
        let color = match target.as_image().and_then(|image| images.get(image)) {
            _ if is_hdr => TextureFormat::Rgba16Float,
            Some(image) => image.texture_descriptor.format,
            None => TextureFormat::Rgba8UnormSrgb,
        };
        let formats = [
            color,
            CORE_3D_DEPTH_FORMAT,
            NORMAL_PREPASS_FORMAT,
            MOTION_VECTOR_PREPASS_FORMAT,
        ];
        let mut is_supported = |samples: u32| {
            formats.into_iter().all(|format| {
                let flags = known
                    .entry(format)
                    .or_insert_with(|| features(format).flags);
                flags.sample_count_supported(samples)
            })
        };
        let wanted = msaa.samples();
        let samples = [8, 4, 2]
            .into_iter()
            .find(|&samples| samples <= wanted && is_supported(samples))
            .unwrap_or(1);
        if samples != wanted {
            status.report(format!(
                "Camera {camera} now has {samples}x MSAA: the adapter cannot draw {color:?} with {wanted}x"
            ));
            *msaa = Msaa::from_samples(samples);
        }
    }
}

/// Bevy leaves out a camera whose target is empty. It measures the target again when that changes.
fn skip_oversized_targets(mut cameras: Query<&mut Camera>, device: If<Res<RenderDevice>>) {
    let limit = device.limits().max_texture_dimension_2d;
    for mut camera in &mut cameras {
        if let Some(target) = &mut camera.bypass_change_detection().computed.target_info
            && target.physical_size.max_element() > limit
        {
            target.physical_size = UVec2::ZERO;
        }
    }
}

/// The image keeps the texture that it had, if it had one.
fn refuse_targets(
    mut images: ResMut<ExtractedAssets<GpuImage>>,
    device: Res<RenderDevice>,
    status: &GraphStatus,
) {
    let limit = device.limits().max_texture_dimension_2d;
    images.extracted.retain(|(_, image)| {
        let UVec2 { x, y } = image.size();
        let is_target = (image.texture_descriptor.usage).contains(TextureUsages::RENDER_ATTACHMENT);
        let is_refused = is_target && (x.min(y) == 0 || x.max(y) > limit);
        if is_refused {
            status.report(format!(
                "Nothing is drawn to an image of {x}x{y} pixels: each side must be from 1 to {limit}"
            ));
        }
        !is_refused
    });
}
