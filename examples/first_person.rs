//! A weapon in a layer above the world, so that it never sinks into a wall. Only the world has HDR
//! and bloom, and no blend state is set by hand.

use bevy::{camera::visibility::RenderLayers, post_process::bloom::Bloom, prelude::*};

#[cfg(not(test))]
mod common;

#[cfg(not(test))]
fn main() -> AppExit {
    common::run(plugin)
}

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn);
}

fn spawn(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let hands = RenderLayers::layer(1);
    let above = Camera {
        order: 1,
        clear_color: ClearColorConfig::None,
        ..default()
    };
    let gold = MeshMaterial3d(materials.add(Color::srgb(1.0, 0.8, 0.1)));
    let mut part = |size: Vec3, place: Vec3| {
        let mesh = Mesh3d(meshes.add(Cuboid::from_size(size)));
        let place = Transform::from_translation(place);
        (mesh, gold.clone(), place, hands.clone())
    };
    let light = DirectionalLight {
        illuminance: 2500.0,
        ..default()
    };
    commands.spawn((
        Camera3d::default(),
        Bloom::NATURAL,
        // So near the blue post that the barrel is inside it.
        Transform::from_xyz(1.25, 1.0, 1.2).looking_at(Vec3::new(0.5, 0.8, -1.0), Vec3::Y),
        children![
            (Camera3d::default(), above, hands.clone()),
            (
                light,
                Transform::default().looking_to(Vec3::new(1.0, -2.0, -1.0), Vec3::Y),
                hands.clone()
            ),
            part(Vec3::new(0.06, 0.06, 0.9), Vec3::new(0.4, -0.2, -1.0)),
            part(Vec3::new(0.05, 0.2, 0.1), Vec3::new(0.4, -0.3, -0.75)),
        ],
    ));
}
