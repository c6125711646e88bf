//! What the examples look at: three solids on a floor, under a sun.

use bevy::{light::CascadeShadowConfigBuilder, prelude::*};

pub const RED_BALL: Vec3 = Vec3::new(-1.6, 0.6, 0.0);
pub const GREEN_CUBE: Vec3 = Vec3::new(0.0, 0.5, -1.0);
pub const BLUE_POST: Vec3 = Vec3::new(1.6, 0.8, 0.0);

pub fn plugin(app: &mut App) {
    app.insert_resource(ClearColor(Color::srgb(0.45, 0.6, 0.8)))
        .add_systems(Startup, spawn);
}

fn spawn(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let floor = Plane3d::default().mesh().size(12.0, 12.0);
    let things: [(Mesh, _, _); 4] = [
        (floor.into(), [0.6, 0.6, 0.6], Vec3::ZERO),
        (Sphere::new(0.6).into(), [0.9, 0.1, 0.1], RED_BALL),
        (Cuboid::default().into(), [0.1, 0.7, 0.1], GREEN_CUBE),
        (Cylinder::new(0.4, 1.6).into(), [0.1, 0.2, 0.9], BLUE_POST),
    ];
    for (mesh, color, place) in things {
        commands.spawn((
            Mesh3d(meshes.add(mesh)),
            MeshMaterial3d(materials.add(Color::srgb_from_array(color))),
            Transform::from_translation(place),
        ));
    }
    let cascades = CascadeShadowConfigBuilder {
        num_cascades: 1,
        maximum_distance: 16.0,
        ..default()
    };
    commands.spawn((
        DirectionalLight {
            illuminance: 4000.0,
            shadow_maps_enabled: true,
            ..default()
        },
        cascades.build(),
        Transform::from_xyz(-2.0, 5.0, 3.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
}
