//! A see-through map in the corner. Its camera looks through the roof, which the player's sees.

use bevy::{
    camera::{ScalingMode, Viewport},
    prelude::*,
};
use bevy_strata::prelude::*;

#[cfg(not(test))]
mod common;

#[cfg(not(test))]
fn main() -> AppExit {
    common::run(plugin)
}

#[derive(Component)]
pub struct Roof;

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn);
}

fn spawn(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    commands.spawn((
        Roof,
        Mesh3d(meshes.add(Cuboid::new(5.0, 0.1, 3.0))),
        MeshMaterial3d(materials.add(Color::srgb(0.9, 0.8, 0.1))),
        Transform::from_xyz(0.0, 1.7, -0.5),
    ));
    let eye = Transform::from_xyz(0.0, 3.0, 7.0).looking_at(Vec3::Y, Vec3::Y);
    commands.spawn((Camera3d::default(), eye));

    let corner = Viewport {
        physical_position: UVec2::splat(16),
        physical_size: UVec2::splat(160),
        ..default()
    };
    let lens = OrthographicProjection {
        scaling_mode: ScalingMode::FixedVertical {
            viewport_height: 6.0,
        },
        ..OrthographicProjection::default_3d()
    };
    commands.spawn((
        Camera3d::default(),
        Camera {
            order: 1,
            viewport: Some(corner),
            ..default()
        },
        Projection::from(lens),
        Transform::from_xyz(0.0, 10.0, 0.0).looking_at(Vec3::ZERO, Vec3::NEG_Z),
        Cull::all(Filter::default().without::<Roof>()),
        Layer {
            opacity: 0.85,
            ..default()
        },
    ));
}
