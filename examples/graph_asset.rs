//! A camera whose passes come from a file. Edit `assets/examples/comic.graph.ron`, or its shaders,
//! while this runs.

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

fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
    commands.spawn((
        Camera3d::default(),
        Transform::from_xyz(0.0, 2.5, 5.0).looking_at(Vec3::Y * 0.5, Vec3::Y),
        CameraGraph(assets.load("examples/comic.graph.ron")),
    ));
}
