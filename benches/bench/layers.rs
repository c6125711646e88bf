//! Many effects and many layers, over a light scene in which everything moves.

use bevy::{
    asset::uuid_handle,
    camera::{RenderTarget, visibility::RenderLayers},
    core_pipeline::{
        Core3dSystems,
        fullscreen_material::{FullscreenMaterial, FullscreenMaterialPlugin},
        tonemapping::tonemapping,
    },
    ecs::{schedule::ScheduleConfigs, system::BoxedSystem},
    prelude::*,
    render::{extract_component::ExtractComponent, render_resource::ShaderType},
    shader::ShaderRef,
};
use bevy_strata::prelude::*;

use crate::{
    Case, Options, Outcome,
    frames::{Stage, against_stock},
};

pub const CASES: &[Case] = &[
    Case::new("effects-8", effects),
    Case::new("layers-8", |options| layers(options, 8)),
    Case::new("layers-64", |options| layers(options, 64)),
];

const OURS: Handle<Shader> = uuid_handle!("b1c0a7de-6a54-4d0c-9c53-0e8f6f5d7a01");
const STOCK: Handle<Shader> = uuid_handle!("b1c0a7de-6a54-4d0c-9c53-0e8f6f5d7a02");

pub const OUR_TINT: &str = "#import bevy_strata::effect::{Pixel, color_at}
    @group(0) @binding(0) var<uniform> tint: vec4f;
    @fragment fn fragment(pixel: Pixel) -> @location(0) vec4f {
        return color_at(pixel.uv) * tint;
    }";

const STOCK_TINT: &str = "@group(0) @binding(0) var picture: texture_2d<f32>;
    @group(0) @binding(1) var nearest: sampler;
    @group(0) @binding(2) var<uniform> tint: vec4f;
    @fragment fn fragment(@location(0) uv: vec2f) -> @location(0) vec4f {
        return textureSample(picture, nearest, uv) * tint;
    }";

/// One pass, as an effect and as a material. A camera can have only one of each type.
#[derive(Component, ExtractComponent, ShaderType, Clone, Copy, Default)]
struct Tint<const N: usize> {
    color: Vec4,
}

impl<const N: usize> Effect for Tint<N> {
    const PLACE: EffectPlace = EffectPlace::BeforeTonemapping;

    fn shader() -> ShaderRef {
        OURS.into()
    }
}

impl<const N: usize> FullscreenMaterial for Tint<N> {
    fn fragment_shader() -> ShaderRef {
        STOCK.into()
    }

    /// Unordered passes would race for the view's two textures.
    fn schedule_configs(system: ScheduleConfigs<BoxedSystem>) -> ScheduleConfigs<BoxedSystem> {
        let placed = system
            .in_set(Core3dSystems::PostProcess)
            .before(tonemapping);
        (0..N).fold(placed.in_set(Turn(N)), |system, earlier| {
            system.after(Turn(earlier))
        })
    }
}

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct Turn(usize);

fn add_tint<const N: usize>(app: &mut App, is_ours: bool) {
    match is_ours {
        true => app.add_effect::<Tint<N>>(),
        false => app.add_plugins(FullscreenMaterialPlugin::<Tint<N>>::default()),
    };
    let pulse = |mut commands: Commands, camera: Single<Entity, With<Camera>>, time: Res<Time>| {
        let mut color = Vec4::ONE;
        color[N % 3] = 0.9 + 0.1 * (time.elapsed_secs() + N as f32).sin();
        commands.entity(*camera).insert(Tint::<N> { color });
    };
    app.add_systems(Update, pulse);
}

fn effects(options: &Options) -> Outcome {
    let setup = |is_ours: bool, handle: Handle<Shader>, source: &'static str| {
        move |app: &mut App| {
            let mut shaders = app.world_mut().resource_mut::<Assets<Shader>>();
            _ = shaders.insert(&handle, Shader::from_wgsl(source, "tint.wgsl"));
            let tints = [
                add_tint::<0>,
                add_tint::<1>,
                add_tint::<2>,
                add_tint::<3>,
                add_tint::<4>,
                add_tint::<5>,
                add_tint::<6>,
                add_tint::<7>,
            ];
            tints.iter().for_each(|add| add(app, is_ours));
            add_layers(app, 1);
        }
    };
    against_stock(
        options,
        "effects-8",
        setup(true, OURS, OUR_TINT),
        setup(false, STOCK, STOCK_TINT),
    )
}

fn layers(options: &Options, count: usize) -> Outcome {
    let setup = |app: &mut App| add_layers(app, count);
    against_stock(options, &format!("layers-{count}"), setup, setup)
}

#[derive(Component)]
struct Spin;

/// Cameras that cover the target, each with a ring of cubes of its own. The upper ones do not clear.
fn add_layers(app: &mut App, count: usize) {
    let spawn = move |mut commands: Commands,
                      stage: Res<Stage>,
                      mut meshes: ResMut<Assets<Mesh>>,
                      mut materials: ResMut<Assets<StandardMaterial>>| {
        let cube = Mesh3d(meshes.add(Cuboid::from_length(0.5)));
        commands.spawn((
            DirectionalLight::default(),
            RenderLayers::from_iter(0..count),
        ));
        for layer in 0..count {
            let camera = Camera {
                order: layer as isize,
                clear_color: match layer {
                    0 => ClearColorConfig::Default,
                    _ => ClearColorConfig::None,
                },
                ..default()
            };
            commands.spawn((
                Camera3d::default(),
                camera,
                RenderTarget::from(stage.target.clone()),
                RenderLayers::layer(layer),
                Transform::from_xyz(0.0, 0.0, 10.0),
            ));
            let paint = MeshMaterial3d(materials.add(Color::hsl(layer as f32 * 45.0, 0.7, 0.5)));
            for place in 0..24 {
                let direction = Vec2::from_angle((place as f32 * 15.0).to_radians());
                let place = Transform::from_translation(
                    (direction * (4.0 - 3.2 * layer as f32 / count as f32)).extend(0.0),
                );
                commands.spawn((
                    Spin,
                    cube.clone(),
                    paint.clone(),
                    place,
                    RenderLayers::layer(layer),
                ));
            }
        }
    };
    app.add_systems(Startup, spawn).add_systems(Update, spin);
}

fn spin(time: Res<Time>, mut cubes: Query<&mut Transform, With<Spin>>) {
    for mut cube in &mut cubes {
        cube.rotate_around(Vec3::ZERO, Quat::from_rotation_z(time.delta_secs()));
        cube.rotate_local_x(time.delta_secs());
    }
}
