//! Keeps cameras out of the states in which Bevy asks the GPU for the impossible.

use bevy::{
    camera::{CameraUpdateSystems, RenderTarget},
    light::{
        SimulationLightSystems,
        cluster::{Clusters, GlobalClusterSettings},
    },
    prelude::*,
};

pub(crate) fn build(app: &mut App) {
    app.add_systems(
        PostUpdate,
        (
            measure_targets_again.before(CameraUpdateSystems),
            keep_one_cluster.after(SimulationLightSystems::AssignLightsToClusters),
        ),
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
