//! A second mesh list from one camera's point of view.

use bevy::{
    camera::{CameraUpdateSystems, RenderTarget, visibility::VisibilitySystems},
    prelude::*,
};

use super::PrivateLayer;

/// Makes a camera see exactly what another sees, into a [`PrivateLayer`]. Give it a
/// [`Cull`](super::Cull) of its own, and read the result as a mask or in an effect.
///
/// Bevy queues one list for each view, which is why a second list is a second camera. Its
/// transform, projection, viewport, target and activity are copied in every frame.
#[derive(Component, Clone, Copy, Debug, Reflect)]
#[reflect(Component)]
#[require(PrivateLayer)]
pub struct ViewpointOf(#[entities] pub Entity);

pub(super) fn build(app: &mut App) {
    app.register_type::<ViewpointOf>().add_systems(
        PostUpdate,
        (
            copy_lens.before(CameraUpdateSystems),
            copy_place
                .after(TransformSystems::Propagate)
                .before(VisibilitySystems::UpdateFrusta)
                .before(bevy::light::SimulationLightSystems::UpdateDirectionalLightCascades),
        ),
    );
}

fn copy_lens(
    mut followers: Query<(
        Entity,
        &ViewpointOf,
        &mut Camera,
        &mut Projection,
        &mut RenderTarget,
    )>,
    leaders: Query<(&Camera, &Projection, &RenderTarget), Without<ViewpointOf>>,
) {
    for (entity, leader, mut camera, mut projection, mut target) in &mut followers {
        let Ok((leader, leader_projection, leader_target)) = leaders.get(leader.0) else {
            camera.is_active = false;
            continue;
        };
        camera.is_active = leader.is_active;
        camera.viewport.clone_from(&leader.viewport);
        camera.sub_camera_view = leader.sub_camera_view;
        // Bevy warns of equal orders on a target, and gives the highest camera the UI.
        camera.order = isize::MIN / 2 + entity.index_u32() as isize;
        projection.clone_from(leader_projection);
        target.clone_from(leader_target);
    }
}

fn copy_place(
    mut followers: Query<(&ViewpointOf, &mut GlobalTransform)>,
    leaders: Query<&GlobalTransform, Without<ViewpointOf>>,
) {
    for (leader, mut transform) in &mut followers {
        if let Ok(leader) = leaders.get(leader.0) {
            transform.set_if_neq(*leader);
        }
    }
}
