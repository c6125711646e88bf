//! A dais among pillars, under a low sun.

use std::f32::consts::TAU;

use bevy::{
    light::{CascadeShadowConfigBuilder, DirectionalLightShadowMap},
    post_process::bloom::Bloom,
    prelude::*,
    render::renderer::RenderAdapterInfo,
    window::PrimaryWindow,
};
use bevy_strata::{prelude::*, sdf::ParameterValue};

/// The height of the dais.
pub const DAIS: f32 = 0.36;
/// The greatest depth of the ring's ripples.
pub const RIPPLE: f32 = 0.12;
const HAZE: Color = Color::srgb(0.13, 0.16, 0.26);

/// The camera that sees the scene.
#[derive(Component)]
pub struct Eye;

pub fn plugin(app: &mut App) {
    app.insert_resource(ClearColor(HAZE))
        .insert_resource(GlobalAmbientLight::NONE)
        .add_systems(Startup, (meshes, ring, sun, eye))
        .add_systems(PostStartup, spare_a_software_renderer)
        .add_systems(Update, (sway, ripple));
}

fn meshes(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let mut place = |mesh: Mesh, material: StandardMaterial, at: Transform| {
        let material = MeshMaterial3d(materials.add(material));
        commands.spawn((Mesh3d(meshes.add(mesh)), material, at));
    };
    let matte = |color: Color| StandardMaterial {
        perceptual_roughness: 0.9,
        ..color.into()
    };
    let stone = matte(Color::srgb(0.66, 0.66, 0.68));
    let floor = Plane3d::default().mesh().size(200.0, 200.0).into();
    place(floor, matte(Color::srgb(0.24, 0.29, 0.4)), default());
    for (radius, height) in [(2.9, DAIS / 2.0), (2.4, DAIS)] {
        let step = Cylinder::new(radius, height).mesh().resolution(96).into();
        let at = Transform::from_xyz(0.0, height / 2.0, 0.0);
        place(step, stone.clone(), at);
    }
    // Two arcs, with a gap behind the ring.
    for step in [-4.0_f32, -3.0, -2.0, -1.0, 1.0, 2.0, 3.0, 4.0] {
        let angle = (step + 0.7 * step.signum()) * TAU / 20.0;
        let height = 2.9 - 0.5 * step.abs();
        let at = |y: f32| {
            let turn = Quat::from_rotation_y(angle);
            Transform::from_translation(turn * Vec3::new(0.0, y, -5.0)).with_rotation(turn)
        };
        let pillar = Cuboid::new(0.55, height, 0.55).into();
        place(pillar, stone.clone(), at(height / 2.0));
        let lamp = StandardMaterial {
            emissive: LinearRgba::rgb(30.0, 12.0, 2.5),
            ..Color::BLACK.into()
        };
        place(Sphere::new(0.13).into(), lamp, at(height + 0.13));
    }
    let glossy = |hue: f32| StandardMaterial {
        perceptual_roughness: 0.3,
        ..Color::hsl(hue, 0.7, 0.5).into()
    };
    let ball = Sphere::new(0.45).mesh().uv(48, 24);
    place(ball, glossy(355.0), Transform::from_xyz(-3.3, 0.45, 1.3));
    let askew = Transform::from_xyz(3.2, 0.35, 1.8).with_rotation(Quat::from_rotation_y(0.5));
    place(Cuboid::from_length(0.7).into(), glossy(185.0), askew);
}

fn ring(mut commands: Commands, mut shapes: ResMut<Assets<Sdf>>) -> Result {
    let shape = shapes.add(Sdf::from_source(include_str!("ring.sdf"))?);
    commands.spawn((
        (SdfShape(shape), Name::new("Ring")),
        SdfParameters::default(),
        Transform::from_xyz(0.0, DAIS + 1.55, 0.6).with_rotation(Quat::from_rotation_y(-0.3)),
    ));
    Ok(())
}

fn sun(mut commands: Commands) {
    let cascades = CascadeShadowConfigBuilder {
        num_cascades: 1,
        minimum_distance: 6.0,
        maximum_distance: 22.0,
        ..default()
    };
    commands.spawn((
        DirectionalLight {
            color: Color::srgb(1.0, 0.88, 0.74),
            illuminance: 6000.0,
            shadow_maps_enabled: true,
            ..default()
        },
        cascades.build(),
        Transform::from_xyz(-3.2, 5.0, 5.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
}

fn eye(mut commands: Commands, mut images: ResMut<Assets<Image>>) {
    let (sky, horizon) = (Color::srgb(0.6, 0.72, 1.0), Color::srgb(0.6, 0.6, 0.75));
    commands.spawn((
        (Eye, Name::new("World")),
        Camera3d::default(),
        Projection::from(PerspectiveProjection {
            fov: 0.56,
            ..default()
        }),
        Bloom::NATURAL,
        EnvironmentMapLight {
            intensity: 450.0,
            ..EnvironmentMapLight::hemispherical_gradient(&mut images, sky, horizon, HAZE)
        },
        DistanceFog {
            color: HAZE,
            falloff: FogFalloff::Linear {
                start: 12.0,
                end: 25.0,
            },
            ..default()
        },
    ));
}

/// Without a GPU, a window would show a frame every few seconds.
fn spare_a_software_renderer(
    mut commands: Commands,
    adapter: Res<RenderAdapterInfo>,
    _window: Single<(), With<PrimaryWindow>>,
    eye: Single<Entity, With<Eye>>,
) {
    if adapter.device_type == wgpu::DeviceType::Cpu {
        commands.insert_resource(DirectionalLightShadowMap { size: 512 });
        let cheaper = (RenderScale::linear(0.5), Msaa::Off);
        commands.entity(*eye).insert(cheaper);
    }
}

fn sway(time: Res<Time>, mut eye: Single<&mut Transform, With<Eye>>) {
    let turn = Quat::from_rotation_y(0.6 * (time.elapsed_secs() * 0.25).sin());
    **eye = Transform::from_translation(turn * Vec3::new(0.0, 4.3, 10.2))
        .looking_at(Vec3::Y * 1.25, Vec3::Y);
}

fn ripple(
    time: Res<Time>,
    mut parameters: Single<&mut SdfParameters>,
    mut last: Local<Option<ParameterValue>>,
) {
    // Once the inspector's slider has set it, it stays there until it is reset.
    if parameters
        .get("ripple")
        .is_none_or(|now| Some(now) == *last)
    {
        let depth = RIPPLE * (0.5 + 0.4 * (time.elapsed_secs() * 0.8).sin());
        parameters.set("ripple", *last.insert(depth.into()));
    }
}
