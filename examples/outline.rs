//! An outline around what is selected, even behind other things. A second mesh list, from the same
//! viewpoint, draws a mask that an effect reads.

use bevy::{prelude::*, render::render_resource::ShaderType, shader::ShaderRef};
use bevy_strata::prelude::*;

#[cfg(not(test))]
mod common;

#[cfg(not(test))]
fn main() -> AppExit {
    common::run(plugin)
}

#[derive(Component)]
pub struct Selected;

#[derive(Component, ShaderType)]
struct Outline {
    color: LinearRgba,
    /// In pixels.
    width: f32,
}

impl Effect for Outline {
    fn shader() -> ShaderRef {
        "examples/outline.wgsl".into()
    }
}

pub fn plugin(app: &mut App) {
    app.add_effect::<Outline>().add_systems(Startup, spawn);
}

fn spawn(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    commands.spawn((
        Selected,
        Mesh3d(meshes.add(Sphere::new(0.7))),
        MeshMaterial3d(materials.add(Color::WHITE)),
        Transform::from_xyz(0.5, 0.7, -2.5),
    ));
    let eye = Transform::from_xyz(0.0, 1.8, 5.0).looking_at(Vec3::Y * 0.5, Vec3::Y);
    let camera = commands.spawn((Camera3d::default(), eye)).id();
    let selected = Cull::all(Filter::default().with::<Selected>());
    let mask = commands
        .spawn((Camera3d::default(), ViewpointOf(camera), selected))
        .id();
    let outline = Outline {
        color: LinearRgba::rgb(1.0, 0.5, 0.0),
        width: 4.0,
    };
    commands.entity(camera).insert((outline, EffectLayer(mask)));
}
