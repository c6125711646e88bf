//! With one camera, the picture is stock Bevy's.

use std::f32::consts::FRAC_PI_4;

use bevy::{
    anti_alias::{fxaa::Fxaa, smaa::Smaa, taa::TemporalAntiAliasing},
    asset::{RenderAssetUsages, uuid_handle},
    camera::{CompositingSpace, Hdr, visibility::NoCpuCulling},
    core_pipeline::{
        Core3dSystems,
        fullscreen_material::{FullscreenMaterial, FullscreenMaterialPlugin},
        oit::OrderIndependentTransparencySettings,
        prepass::*,
        tonemapping::{DebandDither, Tonemapping, tonemapping},
        upscaling::upscaling,
    },
    diagnostic::FrameCount,
    ecs::{schedule::ScheduleConfigs, system::BoxedSystem},
    light::{FogVolume, VolumetricFog, VolumetricLight},
    material::OpaqueRendererMethod,
    mesh::{
        VertexAttributeValues,
        morph::{MeshMorphWeights, MorphAttributes},
        skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
    },
    pbr::ScreenSpaceAmbientOcclusion,
    post_process::{bloom::Bloom, dof::DepthOfField, effect_stack::Vignette},
    prelude::*,
    render::{
        extract_component::ExtractComponent,
        occlusion_culling::OcclusionCulling,
        render_resource::{AsBindGroup, ShaderType},
    },
    shader::ShaderRef,
    ui_render::ui_pass,
};
use bevy_egui::{
    EguiContexts, EguiGlobalSettings, EguiPlugin, EguiPrimaryContextPass, PrimaryEguiContext, egui,
};

use crate::rig::*;

pub const STRIPES: Handle<Shader> = uuid_handle!("0a3f5c0e-51c5-4a3e-9d6f-6f1f0b1c2d01");
const SWAP: Handle<Shader> = uuid_handle!("0a3f5c0e-51c5-4a3e-9d6f-6f1f0b1c2d02");

#[derive(Asset, TypePath, AsBindGroup, Clone)]
pub struct Stripes {}

impl Material for Stripes {
    fn fragment_shader() -> ShaderRef {
        STRIPES.into()
    }
}

/// Another plugin's pass, which swaps colour channels: among the effects, or after the UI.
#[derive(Component, ExtractComponent, ShaderType, Clone, Copy, Default)]
pub struct Swap<const AFTER_UI: bool> {
    unused: Vec4,
}

impl<const AFTER_UI: bool> FullscreenMaterial for Swap<AFTER_UI> {
    fn fragment_shader() -> ShaderRef {
        SWAP.into()
    }

    fn schedule_configs(system: ScheduleConfigs<BoxedSystem>) -> ScheduleConfigs<BoxedSystem> {
        match AFTER_UI {
            true => system.after(ui_pass).before(upscaling),
            false => system
                .in_set(Core3dSystems::PostProcess)
                .before(tonemapping),
        }
    }
}

pub fn other_plugins(app: &mut App) {
    let stripes = "#import bevy_pbr::forward_io::VertexOutput
        @fragment fn fragment(in: VertexOutput) -> @location(0) vec4f {
            return vec4f(fract(in.world_position.xyz * 3.0), 1.0);
        }";
    let swap = "@group(0) @binding(0) var picture: texture_2d<f32>;
        @fragment fn fragment(@builtin(position) at: vec4f) -> @location(0) vec4f {
            return textureLoad(picture, vec2i(at.xy), 0).gbra;
        }";
    for (handle, source, path) in [
        (STRIPES, stripes, "stripes.wgsl"),
        (SWAP, swap, "swap.wgsl"),
    ] {
        app.world_mut()
            .resource_mut::<Assets<Shader>>()
            .insert(&handle, Shader::from_wgsl(source, path))
            .unwrap();
    }
    app.add_plugins((
        MaterialPlugin::<Stripes>::default(),
        FullscreenMaterialPlugin::<Swap<false>>::default(),
    ));
}

pub fn egui_window(app: &mut App) {
    app.add_plugins(EguiPlugin::default()).add_systems(
        EguiPrimaryContextPass,
        |mut contexts: EguiContexts| {
            if let Ok(context) = contexts.ctx_mut() {
                let area = egui::Area::new("area".into())
                    .fade_in(false)
                    .constrain(false)
                    .fixed_pos([100.0, 60.0]);
                area.show(context, |ui| {
                    egui::Frame::new()
                        .fill(egui::Color32::from_rgba_unmultiplied(255, 255, 0, 200))
                        .inner_margin(20)
                        .show(ui, |ui| ui.label("egui"));
                });
            }
        },
    );
    app.world_mut()
        .resource_mut::<EguiGlobalSettings>()
        .auto_create_primary_context = false;
}

/// A lit floor, ball and cube under a shadow-casting sun. Returns the camera.
pub fn lit_scene(rig: &mut Rig, camera: impl Bundle) -> Entity {
    solid(
        rig,
        Plane3d::default().mesh().size(8.0, 8.0),
        Color::srgb(0.5, 0.6, 0.4),
        Vec3::ZERO,
    );
    solid(
        rig,
        Sphere::new(0.6),
        Color::srgb(0.9, 0.3, 0.2),
        Vec3::new(-0.9, 0.6, 0.0),
    );
    solid(
        rig,
        Cuboid::from_length(0.9),
        Color::srgb(0.2, 0.4, 0.9),
        Vec3::new(0.9, 0.45, -0.4),
    );
    let sun = DirectionalLight {
        illuminance: 3000.0,
        shadow_maps_enabled: true,
        ..default()
    };
    rig.spawn((
        sun,
        VolumetricLight,
        Transform::from_xyz(2.0, 4.0, 1.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    let id = rig.camera((
        clearing(0, Color::srgb(0.2, 0.3, 0.5)),
        Projection::default(),
        Transform::from_xyz(0.0, 2.5, 4.5).looking_at(Vec3::Y * 0.4, Vec3::Y),
        Tonemapping::TonyMcMapface,
        DebandDither::Enabled,
    ));
    rig.entity(id).insert(camera).id()
}

pub fn solid(
    rig: &mut Rig,
    mesh: impl Into<Mesh>,
    material: impl Into<StandardMaterial>,
    at: Vec3,
) -> Entity {
    let parts = (
        Mesh3d(rig.add(mesh)),
        MeshMaterial3d::<StandardMaterial>(rig.add(material)),
    );
    rig.spawn((parts, Transform::from_translation(at)))
}

pub fn lamps(rig: &mut Rig) {
    let point = PointLight {
        intensity: 300_000.0,
        shadow_maps_enabled: true,
        ..default()
    };
    let spot = SpotLight {
        shadow_maps_enabled: true,
        color: GREEN,
        ..default()
    };
    rig.spawn((point, Transform::from_xyz(0.0, 1.6, 1.0)));
    rig.spawn((
        spot,
        Transform::from_xyz(-3.0, 3.0, 0.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
}

const FRONT: Vec3 = Vec3::new(0.0, 0.7, 1.3);

fn ball_in_front(rig: &mut Rig, material: impl Into<StandardMaterial>) -> Entity {
    solid(rig, Sphere::new(0.5), material, FRONT)
}

fn glowing(rig: &mut Rig) {
    let emissive = LinearRgba::rgb(20.0, 8.0, 2.0);
    ball_in_front(
        rig,
        StandardMaterial {
            emissive,
            ..default()
        },
    );
}

/// A bar whose upper half follows the joint that is returned.
pub fn skinned(rig: &mut Rig) -> Entity {
    let mesh = Mesh::from(Cuboid::new(0.3, 1.2, 0.3));
    let positions = mesh
        .attribute(Mesh::ATTRIBUTE_POSITION)
        .unwrap()
        .as_float3()
        .unwrap();
    let joints: Vec<_> = positions
        .iter()
        .map(|at| [u16::from(at[1] > 0.0), 0, 0, 0])
        .collect();
    let mesh = mesh
        .with_inserted_attribute(
            Mesh::ATTRIBUTE_JOINT_WEIGHT,
            vec![[1.0_f32, 0.0, 0.0, 0.0]; joints.len()],
        )
        .with_inserted_attribute(
            Mesh::ATTRIBUTE_JOINT_INDEX,
            VertexAttributeValues::Uint16x4(joints),
        );
    let base = Transform::from_translation(FRONT);
    let joints = vec![
        rig.spawn(base),
        rig.spawn(base.with_rotation(Quat::from_rotation_z(FRAC_PI_4))),
    ];
    let upper = joints[1];
    let inverse_bindposes = rig.add::<SkinnedMeshInverseBindposes>(vec![Mat4::IDENTITY; 2]);
    let bar = solid(rig, mesh, Color::WHITE, FRONT);
    rig.entity(bar).insert(SkinnedMesh {
        inverse_bindposes,
        joints,
    });
    upper
}

pub fn morphed(rig: &mut Rig) -> Entity {
    let mesh = Mesh::from(Cuboid::from_length(0.5));
    let positions = mesh
        .attribute(Mesh::ATTRIBUTE_POSITION)
        .unwrap()
        .as_float3()
        .unwrap();
    let shear = positions
        .iter()
        .map(|at| MorphAttributes::new(Vec3::X * at[1] * 2.0, Vec3::ZERO, Vec3::ZERO))
        .collect();
    let cube = solid(rig, mesh.with_morph_targets(shear), Color::WHITE, FRONT);
    rig.entity(cube)
        .insert(MeshMorphWeights::Value { weights: vec![0.8] })
        .id()
}

fn hud(rig: &mut Rig, camera: Entity) {
    let panel = rig.panel(camera, Color::srgba(0.0, 0.0, 0.0, 0.6), [10, 30, 150, 120]);
    let shadow = BoxShadow::new(Color::BLACK, px(4), px(4), px(0), px(6));
    rig.get_mut::<Node>(panel).border_radius = BorderRadius::all(px(18));
    rig.entity(panel)
        .insert(shadow)
        .with_child(Text::new("Light on dark"));
    let bar = rig.panel(camera, Color::NONE, [0, 170, 256, 60]);
    let gradient = LinearGradient::to_right(vec![Color::WHITE.into(), RED.with_alpha(0.0).into()]);
    rig.entity(bar)
        .insert(BackgroundGradient::from(gradient))
        .with_child((Text::new("Dark on light"), TextColor::BLACK));
}

fn sprites(rig: &mut Rig, camera: impl Bundle) -> Entity {
    let checks = (0..16).flat_map(|texel| {
        if (texel + texel / 4) % 2 == 0 {
            [255; 4]
        } else {
            [200, 0, 90, 128]
        }
    });
    let size = bevy::image::ToExtents::to_extents(UVec2::splat(4));
    let image = Image::new(
        size,
        wgpu::TextureDimension::D2,
        checks.collect(),
        wgpu::TextureFormat::Rgba8UnormSrgb,
        RenderAssetUsages::default(),
    );
    let sprite = Sprite {
        custom_size: Some(Vec2::splat(120.0)),
        ..Sprite::from_image(rig.add(image))
    };
    rig.spawn((
        sprite,
        Transform::from_xyz(-20.0, 10.0, 1.0).with_rotation(Quat::from_rotation_z(0.3)),
    ));
    let disc = (
        Mesh2d(rig.add(Circle::new(70.0))),
        MeshMaterial2d::<ColorMaterial>(rig.add(Color::linear_rgb(0.2, 1.5, 0.4))),
    );
    rig.spawn((disc, Transform::from_xyz(30.0, -30.0, 0.0)));
    rig.spawn((Text2d::new("sprites"), Transform::from_xyz(0.0, 100.0, 2.0)));
    let id = rig.camera_2d(clearing(0, Color::srgb(0.2, 0.3, 0.5)));
    rig.entity(id).insert(camera).id()
}

pub type Row = (&'static str, fn(&mut Rig));

/// Draws each row with the plugin and without. Rows must also differ from each other, so that none
/// passes because its feature drew nothing.
pub fn compare(setup: fn(&mut App), rows: &[Row]) {
    let mut rigs = [Rig::with(setup), Rig::stock(setup)];
    let mut earlier: Vec<(&str, Picture)> = Vec::new();
    for &(name, scene) in rows {
        let [ours, stock] = rigs.each_mut().map(|rig| {
            // Once to compile the pipelines, and again so that temporal effects see equal frames.
            scene(rig);
            rig.picture();
            rig.clear();
            rig.world_mut().resource_mut::<FrameCount>().0 = 0;
            scene(rig);
            (0..4).for_each(|_| rig.update());
            let picture = rig.last_picture();
            if let Some(status) = rig
                .world()
                .get_resource::<bevy_strata::prelude::GraphStatus>()
            {
                assert!(
                    status
                        .plan()
                        .steps
                        .iter()
                        .any(|step| step.name.ends_with("compositor"))
                );
            }
            rig.clear();
            picture
        });
        ours.expect_same(&stock, name);
        for (other, picture) in &earlier {
            assert!(
                picture.pixels() != stock.pixels(),
                "{name} looks like {other}"
            );
        }
        ours.save(name);
        earlier.push((name, stock));
    }
}

#[test]
fn meshes_match_stock() {
    compare(
        other_plugins,
        &[
            ("plain", |rig| _ = lit_scene(rig, ())),
            ("no msaa", |rig| _ = lit_scene(rig, Msaa::Off)),
            ("hdr", |rig| _ = lit_scene(rig, Hdr)),
            ("hdr without msaa", |rig| {
                _ = lit_scene(rig, (Hdr, Msaa::Off))
            }),
            ("point and spot shadows", |rig| {
                _ = (lit_scene(rig, ()), lamps(rig))
            }),
            ("skin", |rig| _ = (lit_scene(rig, ()), skinned(rig))),
            ("morph", |rig| _ = (lit_scene(rig, ()), morphed(rig))),
            ("transparency", |rig| {
                _ = (
                    lit_scene(rig, ()),
                    ball_in_front(rig, GREEN.with_alpha(0.5)),
                )
            }),
            ("custom material", |rig| {
                lit_scene(rig, ());
                let ball = (
                    Mesh3d(rig.add(Sphere::new(0.5))),
                    MeshMaterial3d::<Stripes>(rig.add(Stripes {})),
                );
                rig.spawn((ball, Transform::from_translation(FRONT)));
            }),
            ("gizmos", |rig| {
                lit_scene(rig, ());
                let mut lines = GizmoAsset::new();
                lines.sphere(FRONT, 0.7, GREEN);
                let handle = rig.add(lines);
                rig.spawn(Gizmo {
                    handle,
                    ..default()
                });
            }),
            ("gpu culling", |rig| {
                lit_scene(rig, ());
                let ball = ball_in_front(rig, RED);
                rig.entity(ball).insert(NoCpuCulling);
            }),
            ("viewport", |rig| {
                let viewport = viewport([40, 16, 200, 120]);
                _ = (
                    lit_scene(
                        rig,
                        (
                            Camera {
                                viewport,
                                ..default()
                            },
                            DebandDither::Disabled,
                        ),
                    ),
                    lamps(rig),
                );
            }),
        ],
    );
}

#[test]
fn prepasses_and_deferred_match_stock() {
    compare(
        |_| {},
        &[
            ("prepasses", |rig| {
                _ = lit_scene(rig, (DepthPrepass, NormalPrepass, MotionVectorPrepass))
            }),
            ("occlusion culling", |rig| {
                _ = (
                    lit_scene(rig, (DepthPrepass, OcclusionCulling)),
                    ball_in_front(rig, RED),
                )
            }),
            ("ssao", |rig| {
                _ = lit_scene(rig, (Msaa::Off, ScreenSpaceAmbientOcclusion::default()))
            }),
            ("deferred", |rig| {
                lit_scene(rig, (Msaa::Off, DepthPrepass, DeferredPrepass));
                ball_in_front(
                    rig,
                    StandardMaterial {
                        opaque_render_method: OpaqueRendererMethod::Deferred,
                        ..GREEN.into()
                    },
                );
            }),
            ("taa", |rig| {
                _ = lit_scene(rig, (Msaa::Off, TemporalAntiAliasing::default()))
            }),
        ],
    );
}

#[test]
fn effects_match_stock() {
    compare(
        other_plugins,
        &[
            ("no effect", |rig| _ = (lit_scene(rig, Hdr), glowing(rig))),
            ("bloom", |rig| {
                _ = (lit_scene(rig, Bloom::NATURAL), glowing(rig))
            }),
            ("fxaa", |rig| {
                _ = (lit_scene(rig, (Hdr, Fxaa::default())), glowing(rig))
            }),
            ("smaa", |rig| {
                _ = (lit_scene(rig, (Hdr, Smaa::default())), glowing(rig))
            }),
            ("lens", |rig| {
                _ = lit_scene(rig, (Hdr, DepthOfField::default(), Vignette::default()))
            }),
            ("another plugin", |rig| {
                _ = lit_scene(rig, (Hdr, Swap::<false>::default()))
            }),
            ("volumetric fog", |rig| {
                lit_scene(
                    rig,
                    (
                        Hdr,
                        VolumetricFog {
                            step_count: 8,
                            ..default()
                        },
                    ),
                );
                rig.spawn((
                    FogVolume::default(),
                    Transform::from_scale(Vec3::splat(4.0)),
                ));
            }),
            ("order-independent transparency", |rig| {
                lit_scene(
                    rig,
                    (Msaa::Off, OrderIndependentTransparencySettings::default()),
                );
                ball_in_front(rig, GREEN.with_alpha(0.5));
            }),
        ],
    );
}

#[test]
fn sprites_and_ui_match_stock() {
    fn with_hud(rig: &mut Rig, camera: impl Bundle) {
        let camera = sprites(rig, camera);
        hud(rig, camera);
    }
    compare(
        |_| {},
        &[
            ("2d", |rig| _ = sprites(rig, ())),
            ("2d without msaa", |rig| _ = sprites(rig, Msaa::Off)),
            ("2d bloom", |rig| {
                _ = sprites(rig, (Bloom::NATURAL, Tonemapping::AgX))
            }),
            ("blending in srgb", |rig| {
                _ = sprites(rig, CompositingSpace::Srgb)
            }),
            ("blending in oklab", |rig| {
                _ = sprites(rig, (Hdr, CompositingSpace::Oklab))
            }),
            ("ui", |rig| with_hud(rig, ())),
            ("ui over unclamped hdr", |rig| {
                with_hud(rig, (Hdr, Msaa::Off))
            }),
            ("ui in a viewport", |rig| {
                with_hud(
                    rig,
                    Camera {
                        viewport: viewport([30, 10, 200, 220]),
                        ..default()
                    },
                )
            }),
            ("ui on a transparent target", |rig| {
                with_hud(rig, clearing(0, Color::NONE))
            }),
            ("ui over 3d", |rig| {
                let camera = lit_scene(rig, ());
                hud(rig, camera);
            }),
        ],
    );
}

#[test]
fn egui_covers_the_ui_as_in_stock() {
    fn scene(rig: &mut Rig, camera: impl Bundle) {
        let camera = rig.camera((PrimaryEguiContext, camera));
        rig.quad(BLUE, 3.0, ());
        hud(rig, camera);
    }
    compare(
        egui_window,
        &[
            ("egui", |rig| scene(rig, ())),
            ("egui over hdr", |rig| {
                scene(rig, (Hdr, Tonemapping::Reinhard))
            }),
            ("egui in a viewport", |rig| {
                scene(
                    rig,
                    Camera {
                        viewport: viewport([60, 40, 180, 200]),
                        ..default()
                    },
                )
            }),
        ],
    );
}

#[test]
fn a_pass_after_the_ui_sees_it_as_in_stock() {
    fn scene(rig: &mut Rig, camera: impl Bundle) {
        let camera = rig.camera(camera);
        rig.quad(BLUE, 3.0, ());
        hud(rig, camera);
    }
    let setup = |app: &mut App| {
        other_plugins(app);
        app.add_plugins(FullscreenMaterialPlugin::<Swap<true>>::default());
    };
    compare(
        setup,
        &[
            ("not on this camera", |rig| scene(rig, ())),
            ("after the ui", |rig| scene(rig, Swap::<true>::default())),
            ("in a viewport", |rig| {
                scene(
                    rig,
                    (
                        Swap::<true>::default(),
                        Camera {
                            viewport: viewport([60, 40, 180, 200]),
                            ..default()
                        },
                    ),
                )
            }),
        ],
    );
}
