//! Stacked cameras, with no blend settings by hand. Linear to bytes: 0.25 is 137, 0.5 is 188.

use bevy::{
    camera::{
        Camera3dDepthLoadOp, CameraOutputMode, CompositingSpace, Hdr, RenderTarget,
        visibility::RenderLayers,
    },
    core_pipeline::tonemapping::Tonemapping,
    post_process::{bloom::Bloom, effect_stack::Vignette},
    prelude::*,
    render::render_resource::{BlendComponent, BlendFactor, BlendOperation, BlendState},
};
use bevy_strata::{graph::CompileOptions, headless, prelude::*};

use crate::{parity, rig::*};

fn on(layer: usize) -> RenderLayers {
    RenderLayers::layer(layer)
}

fn at(x: f32, y: f32, z: f32) -> Transform {
    Transform::from_xyz(x, y, z)
}

fn with_hdr(rig: &mut Rig, camera: Entity, hdr: bool) {
    if hdr {
        rig.entity(camera).insert(Hdr);
    }
}

#[test]
fn hdr_and_plain_cameras_stack_in_any_pair() {
    let mut rig = Rig::new();
    for (lower_hdr, upper_hdr) in [(false, false), (false, true), (true, false), (true, true)] {
        let (lower, upper) = (rig.camera(()), rig.camera(overlay(1)));
        with_hdr(&mut rig, lower, lower_hdr);
        with_hdr(&mut rig, upper, upper_hdr);
        rig.quad(RED, 4.0, ());
        rig.quad(GREEN, 1.0, on(1));
        rig.picture()
            .expect(5, 5, [255, 0, 0])
            .expect(128, 128, [0, 255, 0]);
        rig.clear();
    }
}

#[test]
fn a_layer_is_tonemapped_once() {
    let mut rig = Rig::new();
    for msaa in [Msaa::Off, Msaa::Sample4] {
        rig.camera((Hdr, Tonemapping::Reinhard, msaa));
        rig.quad(Color::WHITE, 4.0, ());
        rig.picture().expect(128, 128, [188; 3]);
        rig.camera((overlay(1), Hdr, Tonemapping::Reinhard, msaa));
        rig.picture().expect(128, 128, [188; 3]);
        rig.clear();
    }
}

#[test]
fn each_layer_keeps_its_own_multisampling() {
    let mut rig = Rig::new();
    let tilted = |x: f32| at(x, 0.0, 0.0).with_rotation(Quat::from_rotation_z(0.3));
    let check = |rig: &mut Rig| {
        let picture = rig.picture();
        picture
            .expect(64, 128, [255, 0, 0])
            .expect(192, 128, [0, 255, 0]);
        let soft = |channel: usize| {
            picture
                .pixels()
                .iter()
                .filter(|pixel| (10..245).contains(&pixel[channel]))
                .count()
        };
        assert_eq!(soft(0), 0);
        assert!(soft(1) > 100);
        rig.clear();
    };
    rig.camera(Msaa::Off);
    rig.camera(overlay(1));
    rig.quad(RED, 1.0, tilted(-1.0));
    rig.quad(GREEN, 1.0, (tilted(1.0), on(1)));
    check(&mut rig);

    rig.camera_2d(Msaa::Off);
    rig.camera_2d(overlay(1));
    rig.spawn((Sprite::from_color(RED, Vec2::splat(64.0)), tilted(-64.0)));
    rig.spawn((
        Sprite::from_color(GREEN, Vec2::splat(64.0)),
        tilted(64.0),
        on(1),
    ));
    check(&mut rig);
}

/// The faults that the tests around this one rule out are real.
#[test]
fn stock_bevy_gets_these_stacks_wrong() {
    let mut rig = Rig::stock(|_| {});
    let mut is_wrong = |scene: fn(&mut Rig), [x, y]: [u32; 2], right: [u8; 3]| {
        scene(&mut rig);
        let picture = rig.picture();
        rig.clear();
        !picture.is(x, y, right)
    };
    assert!(is_wrong(
        |rig| _ = (rig.camera((clearing(0, RED), Hdr)), rig.camera(overlay(1))),
        [5, 5],
        [255, 0, 0]
    ));
    let tonemapped_twice = |rig: &mut Rig| {
        rig.camera((
            clearing(0, Color::WHITE),
            Hdr,
            Tonemapping::Reinhard,
            Msaa::Off,
        ));
        rig.camera((overlay(1), Hdr, Tonemapping::Reinhard, Msaa::Off));
    };
    assert!(is_wrong(tonemapped_twice, [5, 5], [188; 3]));
    let alpha_twice = |rig: &mut Rig| {
        rig.camera((clearing(0, BLUE), Msaa::Off));
        rig.camera((clearing(1, Color::NONE), on(1), Msaa::Off));
        rig.quad(RED.with_alpha(0.5), 1.0, on(1));
    };
    assert!(is_wrong(alpha_twice, [128, 128], [188, 0, 188]));
    let lost_clear = |rig: &mut Rig| {
        rig.camera(clearing(0, BLUE));
        rig.camera(Camera {
            viewport: viewport([192, 0, 64, 64]),
            ..clearing(1, RED)
        });
    };
    assert!(is_wrong(lost_clear, [200, 5], [255, 0, 0]));
}

#[test]
fn a_viewport_clears_itself_and_nothing_else() {
    let mut rig = Rig::new();
    rig.camera(clearing(0, BLUE));
    rig.camera(Camera {
        viewport: viewport([192, 0, 64, 64]),
        ..clearing(1, RED)
    });
    let picture = rig.picture();
    picture.expect(192, 63, [255, 0, 0]);
    assert_eq!(
        [picture.count([255, 0, 0]), picture.count([0, 0, 255])],
        [4096, 65536 - 4096]
    );
}

#[test]
fn alpha_is_applied_once() {
    let mut rig = Rig::new();
    rig.camera((clearing(0, BLUE), Msaa::Off));
    let upper = rig.camera(overlay(1));
    let quad = rig.quad(RED.with_alpha(0.5), 1.0, on(1));
    rig.picture()
        .expect(128, 128, [188, 0, 188])
        .expect(5, 5, [0, 0, 255]);
    rig.entity(upper).insert(clearing(1, Color::NONE));
    rig.picture().expect(128, 128, [188, 0, 188]);
    rig.entity(quad).despawn();
    rig.entity(upper).insert(clearing(1, RED.with_alpha(0.5)));
    rig.picture().expect(128, 128, [188, 0, 188]);
}

#[test]
fn a_transparent_target_gets_premultiplied_layers() {
    let mut rig = Rig::new();
    rig.camera(clearing(0, Color::NONE));
    rig.camera((overlay(1), Hdr));
    rig.quad(RED.with_alpha(0.5), 2.0, ());
    rig.quad(GREEN.with_alpha(0.5), 1.0, on(1));
    rig.picture()
        .expect(5, 5, [0; 4])
        .expect(70, 128, [188, 0, 0, 128])
        .expect(128, 128, [137, 188, 0, 191]);
}

#[cfg(feature = "ui")]
#[test]
fn effects_stay_in_their_layer() {
    let mut rig = Rig::new();
    rig.camera(Hdr);
    let upper = rig.camera((overlay(1), Bloom::OLD_SCHOOL));
    rig.quad(Color::linear_rgb(30.0, 0.0, 0.0), 0.5, at(-1.0, 0.0, 0.0));
    rig.quad(
        Color::linear_rgb(0.0, 30.0, 0.0),
        0.5,
        (at(1.0, 0.0, 0.0), on(1)),
    );
    rig.panel(upper, Color::srgb_u8(0x33, 0x66, 0x99), [180, 100, 30, 20]);
    let picture = rig.picture();
    assert_eq!(picture.at(64, 150)[0], 0, "a halo on the lower layer");
    assert!(picture.at(192, 150)[1] > 30, "no halo on the upper layer");
    assert_eq!(picture.at(192, 115), [51, 102, 153, 255]);
}

#[test]
fn bloom_in_a_viewport_is_as_on_a_target_of_that_size() {
    let mut rig = Rig::new();
    rig.quad(Color::linear_rgb(9.0, 5.0, 1.0), 0.5, at(0.7, 0.4, 0.0));
    let small = headless::target(rig.world_mut(), UVec2::splat(100));
    rig.camera((Bloom::NATURAL, RenderTarget::from(small.clone())));
    rig.camera((
        Bloom::NATURAL,
        Camera {
            viewport: viewport([130, 50, 100, 100]),
            ..default()
        },
    ));
    let (picture, alone) = (rig.picture(), rig.picture_of(&small));
    for (x, y) in (0..10_000).map(|pixel| (pixel % 100, pixel / 100)) {
        picture.expect(130 + x, 50 + y, alone.at(x, y));
    }
}

#[cfg(feature = "ui")]
#[test]
fn the_ui_can_be_ordered_apart_from_its_camera() {
    let mut rig = Rig::new();
    let world = rig.camera((clearing(0, BLUE), UiLayer(Layer::at(10))));
    rig.panel(world, RED, [64, 64, 128, 128]);
    let cursor = rig.camera((overlay(1), Layer::at(20)));
    rig.quad(GREEN, 1.0, (at(1.0, 0.0, 0.0), on(1)));
    rig.picture()
        .expect(180, 128, [0, 255, 0])
        .expect(200, 128, [0, 255, 0]);
    rig.entity(cursor).insert(Layer::at(5));
    rig.next_picture()
        .expect(180, 128, [255, 0, 0])
        .expect(200, 128, [0, 255, 0]);
}

#[test]
fn a_camera_can_be_layered_below_one_that_is_drawn_before_it() {
    let mut rig = Rig::new();
    rig.camera((
        Camera {
            clear_color: ClearColorConfig::None,
            ..default()
        },
        Layer::at(2),
    ));
    rig.camera((clearing(1, BLUE), on(1)));
    rig.quad(RED.with_alpha(0.5), 1.0, ());
    rig.picture()
        .expect(128, 128, [188, 0, 188])
        .expect(5, 5, [0, 0, 255]);
}

#[cfg(feature = "ui")]
#[test]
fn a_scaled_world_is_drawn_small_under_a_sharp_ui() {
    use bevy::render::{
        sync_world::RenderEntity,
        view::{ViewDepthTexture, ViewTarget},
    };
    let mut rig = Rig::new();
    let camera = rig.camera((RenderScale::nearest(0.25), Msaa::Off));
    rig.quad(
        GREEN,
        2.0,
        Transform::from_rotation(Quat::from_rotation_z(0.4)),
    );
    rig.panel(camera, RED, [0, 9, 256, 1]);
    let picture = rig.picture();
    let view = rig
        .render_world()
        .entity(rig.world().get::<RenderEntity>(camera).unwrap().id());
    assert_eq!(view.get::<ViewTarget>().unwrap().main_texture().width(), 64);
    assert_eq!(view.get::<ViewDepthTexture>().unwrap().texture.height(), 64);
    assert_eq!(picture.count([255, 0, 0]), 256);
    assert!(picture.count([0, 255, 0]).abs_diff(128 * 128) < 300);
    for (x, y) in (12 * 256..65536).map(|pixel| (pixel % 256, pixel / 256)) {
        assert_eq!(picture.at(x, y), picture.at(x & !3, y & !3));
    }

    // The edge of an upright square now lies between two texels, 4 pixels apart.
    rig.clear();
    rig.camera((RenderScale::linear(0.25), Msaa::Off));
    rig.quad(GREEN, 2.0, ());
    let picture = rig.picture();
    for (x, share) in [
        (61, 0.0),
        (62, 0.125),
        (63, 0.375),
        (64, 0.625),
        (65, 0.875),
        (66, 1.0),
    ] {
        picture.expect(x, 128, bytes(Vec4::new(0.0, share, 0.0, 1.0)));
    }
}

fn bytes(linear: Vec4) -> [u8; 4] {
    Srgba::from(LinearRgba::from_vec4(linear.min(Vec4::ONE))).to_u8_array()
}

/// The W3C's formula, on premultiplied colours.
fn blended(mode: BlendMode, source: Vec4, below: Vec4) -> Vec4 {
    let (straight_source, straight_below) = (source.xyz() / source.w, below.xyz() / below.w);
    let mixed = match mode {
        BlendMode::Normal => straight_source,
        BlendMode::Add => straight_source + straight_below,
        BlendMode::Multiply => straight_source * straight_below,
        BlendMode::Screen => 1.0 - (1.0 - straight_source) * (1.0 - straight_below),
    };
    let color = source.xyz() * (1.0 - below.w)
        + below.xyz() * (1.0 - source.w)
        + mixed * source.w * below.w;
    color.extend(source.w + below.w * (1.0 - source.w))
}

#[test]
fn blend_modes_match_their_formulas() {
    let mut rig = Rig::new();
    let premultiplied = |color: Vec4| (color.xyz() * color.w).extend(color.w);
    let (source, below) = (Vec4::new(0.8, 0.3, 0.1, 0.7), Vec4::new(0.2, 0.5, 0.9, 1.0));
    for below in [below, below.with_w(0.6)] {
        rig.camera(clearing(0, Color::NONE));
        rig.quad(LinearRgba::from_vec4(below).into(), 4.0, ());
        let upper = rig.camera(overlay(1));
        rig.quad(LinearRgba::from_vec4(source).into(), 1.0, on(1));
        for blend in [
            BlendMode::Normal,
            BlendMode::Add,
            BlendMode::Multiply,
            BlendMode::Screen,
        ] {
            for opacity in [1.0, 0.4] {
                rig.entity(upper).insert(Layer {
                    blend,
                    opacity,
                    ..default()
                });
                let expected =
                    blended(blend, premultiplied(source) * opacity, premultiplied(below));
                rig.picture().expect(128, 128, bytes(expected)).expect(
                    5,
                    5,
                    bytes(premultiplied(below)),
                );
            }
        }
        rig.clear();
    }
}

#[test]
fn masks_limit_where_a_layer_shows() {
    let mut rig = Rig::new();
    rig.camera(clearing(0, BLUE));
    let half = Image::new_fill(
        default(),
        wgpu::TextureDimension::D2,
        &[128],
        wgpu::TextureFormat::R8Unorm,
        default(),
    );
    let mask = Some(LayerMask::Image(rig.add(half)));
    let upper = rig.camera((clearing(1, RED), on(1), Layer { mask, ..default() }));
    rig.picture().expect(5, 5, [188, 0, 188]);

    let stencil = rig.camera((PrivateLayer, overlay(2)));
    rig.quad(GREEN, 1.0, on(2));
    rig.get_mut::<Layer>(upper).mask = Some(LayerMask::Camera(stencil));
    let picture = rig.picture();
    assert_eq!(
        [picture.count([255, 0, 0]), picture.count([0, 0, 255])],
        [4096, 65536 - 4096]
    );
}

#[test]
fn an_overlay_in_another_space_is_decoded_before_it_is_blended() {
    let mut rig = Rig::new();
    for space in [CompositingSpace::Srgb, CompositingSpace::Oklab] {
        rig.camera(clearing(0, BLUE));
        rig.camera_2d((overlay(1), space, Hdr));
        rig.spawn((
            Sprite::from_color(RED.with_alpha(0.5), Vec2::splat(64.0)),
            on(1),
        ));
        rig.picture()
            .expect(128, 128, [188, 0, 188])
            .expect(5, 5, [0, 0, 255]);
        rig.clear();
    }
}

#[test]
fn sixty_four_layers_stack_in_order_in_one_canvas() {
    let mut rig = Rig::new();
    rig.camera_2d(Msaa::Off);
    let shade = |layer: usize| [(layer * 4) as u8, 255 - layer as u8, 90];
    for layer in 1..64 {
        let ([red, green, blue], width) = (shade(layer), 256.0 - 4.0 * layer as f32);
        rig.camera_2d((overlay(layer), Msaa::Off));
        let sprite = Sprite::from_color(Color::srgb_u8(red, green, blue), Vec2::new(width, 8.0));
        rig.spawn((sprite, at(128.0 - width / 2.0, 0.0, 0.0), on(layer)));
    }
    let picture = rig.picture();
    for layer in 1..64 {
        picture.expect(layer as u32 * 4 + 2, 128, shade(layer));
    }
    assert_eq!(rig.status().plan().slots.len(), 1);
}

#[test]
fn a_camera_shows_the_image_that_another_has_just_drawn() {
    let mut rig = Rig::new();
    let screen = headless::target(rig.world_mut(), UVec2::splat(32));
    let feeder = rig.camera((clearing(-1, RED), RenderTarget::from(screen.clone()), on(1)));
    let shower = rig.camera_2d(());
    rig.spawn(Sprite::from_image(screen));
    rig.picture().expect(128, 128, [255, 0, 0]);
    rig.entity(feeder).insert(clearing(-1, GREEN));
    rig.next_picture().expect(128, 128, [0, 255, 0]);
    rig.entity(shower).insert(StockCamera);
    rig.entity(feeder).insert(clearing(-1, BLUE));
    rig.next_picture().expect(128, 128, [0, 0, 255]);
}

#[test]
fn a_hidden_layer_is_not_drawn() {
    let mut rig = Rig::new();
    let lower = parity::lit_scene(&mut rig, ());
    parity::lamps(&mut rig);
    let alone = rig.picture();
    let upper = rig.camera_2d(clearing(1, BLUE));
    let draws_lower = |rig: &Rig| {
        rig.status()
            .plan()
            .steps
            .iter()
            .any(|step| step.name.starts_with(&format!("{lower}/mesh")))
    };
    assert_eq!(rig.picture().count([0, 0, 255]), 65536);
    assert!(!draws_lower(&rig));
    rig.entity(upper).insert(Layer {
        opacity: 0.0,
        ..default()
    });
    rig.next_picture().expect_same(&alone, "uncovered");
    assert!(draws_lower(&rig));
}

#[test]
fn a_screenshot_holds_the_composite() {
    use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
    #[derive(Resource)]
    struct Taken(Picture);
    let mut rig = Rig::new();
    rig.camera((clearing(0, BLUE), Hdr));
    rig.camera(overlay(1));
    rig.quad(RED.with_alpha(0.5), 1.0, on(1));
    rig.picture();
    let screenshot = Screenshot::image(rig.target.clone());
    let keep = |taken: On<ScreenshotCaptured>, mut commands: Commands| {
        commands.insert_resource(Taken(Picture(taken.image.clone())))
    };
    rig.world_mut().spawn(screenshot).observe(keep);
    rig.run_until(|rig| rig.world().contains_resource::<Taken>());
    rig.world()
        .resource::<Taken>()
        .0
        .expect(128, 128, [188, 0, 188])
        .expect(5, 5, [0, 0, 255]);
    rig.next_picture().expect(128, 128, [188, 0, 188]);
}

fn writing(order: usize, output_mode: CameraOutputMode) -> (Camera, RenderLayers) {
    let (camera, layers) = overlay(order);
    (
        Camera {
            output_mode,
            ..camera
        },
        layers,
    )
}

fn blending(blend: BlendState) -> CameraOutputMode {
    CameraOutputMode::Write {
        blend_state: Some(blend),
        clear_color: ClearColorConfig::None,
    }
}

/// A red world with a half-transparent panel, and a green square on layer 1.
fn two_squares(rig: &mut Rig, lower: impl Bundle, upper: impl Bundle) {
    let camera = rig.camera(clearing(0, Color::linear_rgb(0.1, 0.1, 0.4)));
    rig.entity(camera).insert(lower);
    rig.panel(camera, Color::WHITE.with_alpha(0.5), [100, 100, 80, 80]);
    rig.quad(Color::linear_rgb(0.9, 0.3, 0.1), 2.0, ());
    let camera = rig.camera(overlay(1));
    rig.entity(camera).insert(upper);
    rig.quad(GREEN, 1.5, (at(1.0, 0.0, -1.0), on(1)));
}

#[test]
fn stacks_that_rely_on_a_shared_texture_match_stock() {
    fn material(rig: &mut Rig, material: StandardMaterial) {
        two_squares(rig, (), ());
        let ball = parity::solid(rig, Sphere::new(0.8), material, Vec3::NEG_X * 0.6);
        rig.entity(ball).insert(on(1));
    }
    parity::compare(
        |_| {},
        &[
            ("an ordinary overlay", |rig| two_squares(rig, (), ())),
            ("first person", |rig| {
                two_squares(
                    rig,
                    clearing(0, BLUE),
                    Camera {
                        order: 1,
                        ..default()
                    },
                )
            }),
            ("depth is loaded", |rig| {
                two_squares(
                    rig,
                    (),
                    Camera3d {
                        depth_load_op: Camera3dDepthLoadOp::Load,
                        ..default()
                    },
                )
            }),
            ("the lower one skips", |rig| {
                let skip = Camera {
                    output_mode: CameraOutputMode::Skip,
                    ..clearing(0, RED)
                };
                two_squares(rig, (skip, Hdr), Bloom::NATURAL);
            }),
            ("the last one tonemaps", |rig| {
                two_squares(rig, Hdr, (Hdr, Tonemapping::Reinhard))
            }),
            ("multiply", |rig| {
                material(
                    rig,
                    StandardMaterial {
                        alpha_mode: AlphaMode::Multiply,
                        unlit: true,
                        ..GREEN.into()
                    },
                )
            }),
            ("transmission", |rig| {
                material(
                    rig,
                    StandardMaterial {
                        specular_transmission: 1.0,
                        thickness: 0.5,
                        ..default()
                    },
                )
            }),
            ("an effect that fills alpha", |rig| {
                two_squares(rig, Hdr, (Hdr, Vignette::default()))
            }),
            ("sharing by request", |rig| {
                two_squares(rig, Hdr, (Bloom::OLD_SCHOOL, ShareLayer))
            }),
            ("an additive blend state", |rig| {
                let add = BlendComponent {
                    src_factor: BlendFactor::One,
                    dst_factor: BlendFactor::One,
                    operation: BlendOperation::Add,
                };
                two_squares(
                    rig,
                    (),
                    writing(
                        1,
                        blending(BlendState {
                            color: add,
                            alpha: BlendComponent::OVER,
                        }),
                    ),
                );
            }),
            ("alpha blending by hand", |rig| {
                two_squares(
                    rig,
                    clearing(0, RED),
                    writing(1, blending(BlendState::ALPHA_BLENDING)),
                )
            }),
            ("a stock camera on top", |rig| {
                two_squares(rig, clearing(0, GREEN), StockCamera)
            }),
            ("a stock camera below", |rig| {
                two_squares(rig, (clearing(0, Color::WHITE), StockCamera), ())
            }),
            ("a stock camera between", |rig| {
                two_squares(rig, (), StockCamera);
                rig.camera((overlay(2), Msaa::Sample4));
                rig.quad(BLUE.with_alpha(0.5), 1.0, (at(0.5, 0.5, 0.0), on(2)));
            }),
        ],
    );
}

#[test]
fn a_camera_that_never_clears_leaves_trails() {
    for msaa in [Msaa::Off, Msaa::Sample4] {
        let mut rig = Rig::new();
        rig.camera((
            Camera {
                clear_color: ClearColorConfig::None,
                ..default()
            },
            msaa,
        ));
        let quad = rig.quad(RED, 0.5, at(-1.5, 0.0, 0.0));
        rig.picture();
        for x in [-0.5, 0.5, 1.5] {
            rig.entity(quad).insert(at(x, 0.0, 0.0));
            rig.update();
        }
        assert_eq!(rig.last_picture().count([255, 0, 0]), 4 * 32 * 32);
    }
}

#[test]
fn no_switch_changes_the_picture() {
    let mut rig = Rig::new();
    parity::lit_scene(&mut rig, Hdr);
    parity::lamps(&mut rig);
    for order in 1..4 {
        let (camera, layers) = overlay(order);
        let camera = rig.camera((
            Camera {
                viewport: viewport([order as u32 * 40, 60, 100, 100]),
                ..camera
            },
            layers,
        ));
        rig.quad(
            Color::hsla(order as f32 * 90.0, 1.0, 0.5, 0.5),
            3.0,
            on(order),
        );
        rig.panel(camera, BLUE.with_alpha(0.5), [0, 0, 50, 50]);
    }
    rig.camera((PrivateLayer, overlay(9)));
    let expected = rig.picture();
    let plain = CompileOptions::default();
    let shuffles = (0..4).map(|seed| CompileOptions {
        shuffle: Some(seed),
        ..plain
    });
    for compile in shuffles.chain([
        CompileOptions {
            drop_unused: false,
            ..plain
        },
        CompileOptions {
            share_textures: false,
            ..plain
        },
    ]) {
        rig.insert_resource(GraphSettings {
            compile,
            fill_with_junk: true,
        });
        rig.picture()
            .expect_same(&expected, &format!("{compile:?}"));
    }
}
