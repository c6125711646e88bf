//! Passes made of a shader and a component.

use std::sync::Arc;

use bevy::{
    camera::Hdr,
    core_pipeline::tonemapping::Tonemapping,
    prelude::*,
    render::{render_resource::ShaderType, renderer::RenderDevice},
    shader::ShaderRef,
};
use bevy_strata::{graph::CompileOptions, prelude::*};

use crate::{rig::*, saved::*};

/// Effects with one number, each with the shader of its own name.
macro_rules! effects {
    ($($name:ident { $($constant:item)* })*) => {
        $(
            #[derive(Component, ShaderType)]
            struct $name {
                u: f32,
            }

            impl Effect for $name {
                $($constant)*

                fn shader() -> ShaderRef {
                    concat!(stringify!($name), ".wgsl").into()
                }
            }
        )*

        fn add_effects(app: &mut App) {
            $(app.add_effect::<$name>();)*
        }
    };
}

effects! {
    Invert {}
    Gain {}
    FirstGain { const ORDER: i32 = -1; }
    SceneGain { const PLACE: EffectPlace = EffectPlace::BeforeTonemapping; }
    ComputeInvert { const KIND: EffectKind = EffectKind::Compute; }
    InvertAll { const PLACE: EffectPlace = EffectPlace::Composite; }
    ComputeGainAll {
        const PLACE: EffectPlace = EffectPlace::Composite;
        const KIND: EffectKind = EffectKind::Compute;
    }
    Fog { const READS: Reads = Reads::DEPTH; }
    Normals {
        const READS: Reads = Reads::SURFACE;
        const KIND: EffectKind = EffectKind::Compute;
    }
    Trail { const READS: Reads = Reads::HISTORY; }
    Ruler {}
    OtherLayer {}
    Global {}
}

fn rig() -> Saved {
    let globals = "@group(0) @binding(1) var<uniform> globals: vec4f;";
    let files = [
        ("Invert.wgsl", fragment("", INVERT)),
        ("Gain.wgsl", fragment("", GAIN)),
        ("FirstGain.wgsl", fragment("", GAIN)),
        ("SceneGain.wgsl", fragment("", GAIN)),
        ("ComputeInvert.wgsl", compute("", INVERT)),
        ("InvertAll.wgsl", fragment("", INVERT)),
        ("ComputeGainAll.wgsl", compute("", GAIN)),
        (
            "Fog.wgsl",
            fragment(
                "distance_at",
                "mix(c, vec4f(1.0), saturate(distance_at(uv) / u))",
            ),
        ),
        (
            "Normals.wgsl",
            compute("normal_at", "vec4f(normal_at(uv) * 0.5 + 0.5, 1.0)"),
        ),
        ("Trail.wgsl", fragment("history_at", TRAIL)),
        (
            "Ruler.wgsl",
            fragment(
                "picture_size",
                "vec4f(step(vec2f(0.5), uv), picture_size().x / 256.0, 1.0)",
            ),
        ),
        (
            "OtherLayer.wgsl",
            fragment("layer_at", "vec4f(c.r, c.g, layer_at(uv).a, 1.0)"),
        ),
        ("Global.wgsl", fragment("", "globals") + globals),
    ];
    let files = files.each_ref().map(|(name, text)| (*name, text.as_str()));
    Saved::new(&files, add_effects)
}

fn at(x: f32, y: f32, z: f32) -> Transform {
    Transform::from_xyz(x, y, z)
}

/// Runs `check` on an empty scene with a camera of each HDR and MSAA setting.
fn with_each_format(rig: &mut Saved, check: impl Fn(&mut Saved, Entity)) {
    for hdr in [false, true] {
        for msaa in [Msaa::Off, Msaa::Sample4] {
            println!("hdr {hdr}, {msaa:?}");
            rig.clear();
            let camera = rig.camera(msaa);
            if hdr {
                rig.entity(camera).insert(Hdr);
            }
            check(rig, camera);
        }
    }
}

#[test]
fn effects_read_colour_depth_and_normals_in_any_format() {
    let rig = &mut rig();
    with_each_format(rig, |rig, camera| {
        let tilted = Transform::from_rotation(Quat::from_rotation_z(0.3));
        rig.quad(grey(0.25), 2.0, tilted);
        let plain = rig.picture();
        rig.entity(camera).insert(Invert { u: 1.0 });
        rig.picture()
            .expect(128, 128, THREE_QUARTERS)
            .expect(5, 5, [255; 3]);

        let compiles = rig.status().compiles();
        rig.get_mut::<Invert>(camera).u = 0.5;
        rig.next_picture().expect(128, 128, HALF);
        assert_eq!(rig.status().compiles(), compiles);

        rig.entity(camera)
            .insert((Invert { u: 1.0 }, ComputeInvert { u: 1.0 }));
        rig.picture().expect_same(&plain, "inverted twice");
        rig.entity(camera).remove::<Invert>();
        rig.next_picture().expect(128, 128, THREE_QUARTERS);
    });
    with_each_format(rig, |rig, camera| {
        rig.quad(Color::BLACK, 1.0, at(-0.5, 0.0, 0.0));
        rig.quad(Color::BLACK, 1.0, at(0.5, 0.0, 2.5));
        rig.entity(camera).insert(Fog { u: 10.0 });
        for _ in ["orthographic", "perspective"] {
            let picture = rig.picture();
            picture
                .expect(96, 128, HALF)
                .expect(160, 128, QUARTER)
                .expect(5, 5, [255; 3]);
            rig.entity(camera).insert(Projection::default());
        }
    });
    with_each_format(rig, |rig, camera| {
        // Its normal is (1/2, 0, √3/2), and 0.933 is 247.
        let turned = Transform::from_rotation(Quat::from_rotation_y(30_f32.to_radians()));
        rig.quad(RED, 2.0, turned);
        rig.entity(camera).insert(Normals { u: 0.0 });
        rig.picture().expect(128, 128, [225, 188, 247]);
    });
}

#[test]
fn effects_run_in_their_place_and_order() {
    let rig = &mut rig();
    rig.quad(Color::WHITE, 2.0, ());
    let camera = rig.camera((Hdr, Tonemapping::Reinhard, SceneGain { u: 3.0 }));
    // Reinhard is x / (1 + x).
    rig.picture().expect(128, 128, THREE_QUARTERS);
    rig.entity(camera)
        .remove::<SceneGain>()
        .insert(Gain { u: 0.5 });
    rig.picture().expect(128, 128, QUARTER);

    rig.clear();
    let camera = rig.camera((Gain { u: 0.5 }, Invert { u: 1.0 }));
    rig.picture().expect(128, 128, HALF);
    rig.entity(camera)
        .remove::<Gain>()
        .insert(FirstGain { u: 0.5 });
    rig.picture().expect(128, 128, [255; 3]);
    rig.entity(camera)
        .with_child(Gain { u: 0.25 })
        .with_child(Invert { u: 1.0 });
    rig.picture().expect(128, 128, THREE_QUARTERS);

    rig.clear();
    let world = rig.camera(clearing(0, BLUE));
    let upper = rig.camera_2d((overlay(1), Invert { u: 1.0 }));
    rig.spawn((Sprite::from_color(RED, Vec2::splat(64.0)), overlay(1).1));
    rig.panel(upper, GREEN, [0, 0, 16, 16]);
    let expect = |picture: Picture, [world, sprite, ui]: [[u8; 3]; 3]| {
        picture
            .expect(200, 200, world)
            .expect(128, 128, sprite)
            .expect(8, 8, ui);
    };
    expect(rig.picture(), [[0, 0, 255], [0, 255, 255], [0, 255, 0]]);
    rig.entity(world).insert(InvertAll { u: 1.0 });
    expect(rig.picture(), [[255, 255, 0], [255, 0, 0], [255, 0, 255]]);
    rig.entity(upper).insert(ComputeGainAll { u: 0.5 });
    expect(rig.picture(), [[188, 188, 0], [188, 0, 0], [188, 0, 188]]);
}

fn framed(order: isize, area: [u32; 4]) -> Camera {
    Camera {
        viewport: viewport(area),
        ..clearing(order, Color::BLACK)
    }
}

#[test]
fn effects_follow_the_viewport_and_the_render_scale() {
    let rig = &mut rig();
    let expect_ruler = |picture: Picture, blue: u8| {
        picture
            .expect(70, 40, [0, 0, blue])
            .expect(186, 40, [255, 0, blue]);
        picture
            .expect(70, 90, [0, 255, blue])
            .expect(186, 90, [255, 255, blue]);
        assert_eq!(picture.count([255, 0, 0]), 256 * 256 - 128 * 64);
    };
    rig.camera(clearing(0, RED));
    let inset = rig.camera((framed(1, [64, 32, 128, 64]), Ruler { u: 0.0 }));
    expect_ruler(rig.picture(), 188);
    rig.entity(inset).insert(RenderScale::nearest(0.5));
    expect_ruler(rig.picture(), 137);
    rig.entity(inset).remove::<RenderScale>().insert(ShareLayer);
    rig.get_mut::<Camera>(inset).clear_color = ClearColorConfig::None;
    expect_ruler(rig.picture(), 188);
    rig.entity(inset)
        .remove::<Ruler>()
        .insert(ComputeInvert { u: 1.0 });
    assert_eq!(rig.picture().count([0, 255, 255]), 128 * 64);

    rig.clear();
    rig.quad(Color::BLACK, 2.0, at(1.0, 1.0, 0.0));
    let inset = rig.camera((
        framed(0, [101, 0, 128, 128]),
        Fog { u: 10.0 },
        RenderScale::nearest(0.5),
    ));
    rig.picture()
        .expect(200, 30, HALF)
        .expect(130, 100, [255; 3])
        .expect(50, 30, [0; 3]);
    // A size that changes in every frame gets textures larger than the viewport.
    rig.entity(inset)
        .insert(ComputeInvert { u: 1.0 })
        .insert(Invert { u: 1.0 });
    for side in (60..128).step_by(8) {
        rig.get_mut::<Camera>(inset).viewport = viewport([0, 0, side, side]);
        let picture = rig.next_picture();
        picture
            .expect(side - 2, 1, HALF)
            .expect(side + 1, 1, [0; 3]);
        picture
            .expect(1, side - 2, [255; 3])
            .expect(1, side + 1, [0; 3]);
    }
}

struct WithGlobals(DefaultGraph);

impl FrameGraph for WithGlobals {
    fn on_cameras_change(
        &mut self,
        graph: &mut NodeGraph,
        cameras: &[Arc<CameraInfo>],
    ) -> Result<(), GraphError> {
        self.0.on_cameras_change(graph, cameras)
    }

    fn on_execute_begin(&mut self, frame: &mut FrameStart) -> Result<(), GraphError> {
        frame.set_globals(&frame.main.resource::<ClearColor>().to_linear());
        Ok(())
    }
}

#[derive(Component)]
struct Selected;

#[test]
fn effects_read_history_other_layers_and_global_uniforms() {
    let rig = &mut rig();
    rig.world_mut()
        .resource_mut::<GraphSettings>()
        .fill_with_junk = true;
    let quad = rig.quad(RED, 1.0, at(-1.0, 0.0, 0.0));
    let camera = rig.camera(Trail { u: 0.0 });
    assert_eq!(rig.picture().count([0; 3]), 256 * 256 - 64 * 64);
    rig.entity(quad).insert(at(1.0, 0.0, 0.0));
    assert_eq!(rig.next_picture().count([255, 0, 0]), 2 * 64 * 64);
    // Another camera makes a new plan, but this one's nodes stay.
    rig.camera(overlay(1));
    assert_eq!(rig.picture().count([255, 0, 0]), 2 * 64 * 64);
    rig.get_mut::<Camera>(camera).viewport = viewport([0, 0, 128, 128]);
    assert_eq!(rig.picture().count([255, 0, 0]), 32 * 32);

    rig.clear();
    rig.quad(RED, 1.0, Selected);
    rig.quad(GREEN, 2.0, at(1.0, 0.0, 1.0));
    let camera = rig.camera(OtherLayer { u: 0.0 });
    let selected = Cull::all(Filter::default().with::<Selected>());
    let mask = rig.camera((ViewpointOf(camera), selected, at(9.0, 9.0, 9.0)));
    rig.entity(camera).insert(EffectLayer(mask));
    let picture = rig.picture();
    picture
        .expect(110, 128, [255, 0, 255])
        .expect(140, 128, [0, 255, 255]);
    picture.expect(200, 128, [0, 255, 0]).expect(20, 20, [0; 3]);
    rig.entity(camera).insert(at(1.0, 0.0, 5.0));
    assert_eq!(
        rig.next_picture()
            .expect(40, 128, [255, 0, 255])
            .count([0, 255, 255]),
        32 * 64
    );
    rig.entity(mask).despawn();
    rig.next_picture().expect(40, 128, [255, 0, 0]);

    rig.clear();
    rig.camera((clearing(0, RED), Global { u: 0.0 }));
    rig.world_mut()
        .resource_mut::<ActiveGraph>()
        .set(WithGlobals(default()));
    rig.insert_resource(ClearColor(grey(0.25)));
    rig.picture().expect(9, 9, QUARTER);
    rig.insert_resource(ClearColor(grey(0.5)));
    rig.next_picture().expect(9, 9, HALF);
}

/// The GPU's allocations that could hold a picture.
fn large_allocations(rig: &Rig) -> usize {
    let device = rig.world().resource::<RenderDevice>().wgpu_device();
    let all = device.generate_allocator_report().unwrap().allocations;
    let sizes = all.iter().map(|allocation| allocation.size);
    sizes
        .filter(|&size| size >= u64::from(SIZE * SIZE * 4))
        .count()
}

#[test]
fn a_chain_of_sixteen_holds_three_textures_whatever_the_switches() {
    let rig = &mut rig();
    rig.quad(grey(0.25), 2.0, ());
    let camera = rig.camera((Hdr, Msaa::Off));
    rig.picture();
    rig.picture();
    // These include the canvas's two.
    let without = large_allocations(rig);
    for _ in 0..5 {
        let mut camera = rig.entity(camera);
        camera
            .with_child(Invert { u: 1.0 })
            .with_child(ComputeInvert { u: 1.0 });
        camera.with_child(ComputeInvert { u: 1.0 });
    }
    rig.entity(camera).with_child(Gain { u: 1.0 / 3.0 });
    let picture = rig.picture();
    picture.expect(128, 128, QUARTER).expect(5, 5, [156; 3]);
    assert!(large_allocations(rig) <= without + 1);

    for seed in 0..4 {
        let compile = CompileOptions {
            drop_unused: seed & 1 == 0,
            share_textures: seed < 3,
            shuffle: Some(seed),
        };
        let mut settings = rig.world_mut().resource_mut::<GraphSettings>();
        (settings.compile, settings.fill_with_junk) = (compile, true);
        rig.picture().expect_same(&picture, "with other switches");
    }
    // The count does see what sharing saves.
    assert!(large_allocations(rig) >= without + 10);
}

#[test]
fn a_saved_shader_reloads_and_a_broken_one_keeps_the_last_good() {
    let rig = &mut rig().expect_errors();
    let camera = rig.camera((clearing(0, Color::WHITE), Gain { u: 0.25 }));
    rig.picture().expect(128, 128, QUARTER);
    let good = fragment("", "vec4f(c.rgb * u * 2.0, c.a)");
    rig.save("Gain.wgsl", &good);
    rig.wait_for(HALF);

    let broken = [
        good.replace("return", "retur n"),
        good.replace("c.a)", "true)"),
        good.replace("-> @location(0) vec4f", "-> @location(0) vec4u"),
        good.replace("@binding(0)", "@binding(30)"),
        good.replace("@binding(0)", "@binding(3)"),
        good.replace("u: f32", "m: mat4x4f")
            .replace("* u", "* m[3].w"),
        good.replace("Pixel, ", "Pixel, depth_at, ")
            .replace("* u", "* depth_at(uv)"),
        compute("", GAIN),
        String::new(),
        format!(
            "#import \"absent.wgsl\"::half\n{}",
            good.replace("2.0", "half()")
        ),
    ];
    for text in broken {
        let error = rig.error_from(|rig| rig.save("Gain.wgsl", &text));
        assert!(
            error.contains("Gain.wgsl") && !error.contains("naga_oil"),
            "{error}"
        );
        rig.next_picture().expect(128, 128, HALF);
    }
    rig.save("absent.wgsl", "fn half() -> f32 { return 3.0; }");
    rig.wait_for(THREE_QUARTERS);
    rig.save("absent.wgsl", "fn half() -> f32 { return 1.0; }");
    rig.wait_for(QUARTER);

    rig.save(
        "windows.wgsl",
        "\u{feff}// Ünï\r\nfn two() -> f32 {\r\n\treturn 2.0;\r\n}",
    );
    let text = format!(
        "\u{feff}#import \"windows.wgsl\"::two\n{}",
        good.replace("2.0", "two()")
    );
    rig.save("Gain.wgsl", text.replace('\n', "\r\n"));
    rig.wait_for(HALF);

    // What cannot work is left out, with one message.
    rig.entity(camera).despawn();
    let error = rig.error_from(|rig| _ = rig.camera_2d((clearing(0, RED), Fog { u: 1.0 })));
    assert!(
        error.contains("Fog") && error.contains("3D camera"),
        "{error}"
    );
    rig.picture().expect(128, 128, [255, 0, 0]);
}

#[test]
fn an_effect_without_its_file_is_left_out_until_the_file_is_there() {
    let rig = &mut Saved::new(&[], |app| _ = app.add_effect::<Gain>()).expect_errors();
    let error = rig.error_from(|rig| _ = rig.camera((clearing(0, Color::WHITE), Gain { u: 0.5 })));
    assert!(error.contains("Gain.wgsl"), "{error}");
    rig.picture().expect(128, 128, [255; 3]);
    rig.save("Gain.wgsl", fragment("", GAIN));
    rig.wait_for(HALF);
}

#[test]
fn a_server_can_add_effects() {
    let mut app = App::new();
    app.add_plugins((
        MinimalPlugins,
        AssetPlugin::default(),
        StrataPlugin::default(),
    ));
    add_effects(&mut app);
    app.world_mut().spawn(Gain { u: 1.0 });
    app.update();
    assert_eq!(app.world().resource::<GraphStatus>().errors(), [""; 0]);
}
