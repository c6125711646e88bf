//! A world drawn at an eighth of the window's size, under UI that stays sharp.

use bevy::prelude::*;
use bevy_strata::prelude::*;

#[cfg(not(test))]
mod common;

#[cfg(not(test))]
fn main() -> AppExit {
    common::run(plugin)
}

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn);
}

fn spawn(mut commands: Commands) {
    let eye = Transform::from_xyz(0.0, 2.5, 5.0).looking_at(Vec3::Y * 0.5, Vec3::Y);
    let coarse = (RenderScale::nearest(0.125), Msaa::Off);
    let camera = commands.spawn((Camera3d::default(), eye, coarse)).id();
    commands.spawn((
        Node {
            margin: px(20).all(),
            padding: px(10).all(),
            border: px(1).all(),
            ..default()
        },
        BorderColor::all(Color::WHITE),
        UiTargetCamera(camera),
        children![Text::new("Sharp text")],
    ));
}
