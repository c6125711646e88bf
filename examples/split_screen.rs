//! Two players on one window. Each half has its own HDR, MSAA, clear colour and UI.

use bevy::{
    camera::{Hdr, Viewport},
    prelude::*,
};

#[cfg(not(test))]
mod common;

#[cfg(not(test))]
fn main() -> AppExit {
    common::run(plugin)
}

/// Which half of the window a camera covers.
#[derive(Component)]
pub struct Half(pub u32);

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn).add_systems(Update, split);
}

fn spawn(mut commands: Commands) {
    let player = |half: u32, sky: Color, eye: Vec3| {
        let camera = Camera {
            order: half as isize,
            clear_color: sky.into(),
            ..default()
        };
        let place = Transform::from_translation(eye).looking_at(Vec3::Y, Vec3::Y);
        (Half(half), Camera3d::default(), camera, place)
    };
    let one = player(0, Color::srgb(0.9, 0.5, 0.2), Vec3::new(-2.0, 2.5, 7.0));
    let two = player(1, Color::srgb(0.1, 0.2, 0.5), Vec3::new(3.0, 5.0, 5.0));
    let one = commands.spawn((one, Hdr)).id();
    let two = commands.spawn((two, Msaa::Off)).id();
    commands.spawn((Text::new("Player 1"), UiTargetCamera(one)));
    commands.spawn((Text::new("Player 2"), UiTargetCamera(two)));
}

fn split(mut cameras: Query<(&Half, &mut Camera)>) {
    for (Half(half), mut camera) in &mut cameras {
        let window = camera.physical_target_size().unwrap_or(UVec2::ONE);
        let [left, right] = [*half, half + 1].map(|edge| window.x * edge / 2);
        camera.viewport = Some(Viewport {
            physical_position: UVec2::new(left, 0),
            physical_size: UVec2::new(right - left, window.y).max(UVec2::ONE),
            ..default()
        });
    }
}
