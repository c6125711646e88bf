//! Shapes among Bevy's meshes, lights and passes.

use std::{f32::consts::PI, sync::Arc};

use bevy::{
    anti_alias::taa::TemporalAntiAliasing,
    camera::{
        Hdr,
        visibility::{NoCpuCulling, RenderLayers},
    },
    core_pipeline::prepass::*,
    image::ToExtents,
    light::{CascadeShadowConfigBuilder, NotShadowCaster, NotShadowReceiver},
    pbr::{DefaultOpaqueRendererMethod, ScreenSpaceAmbientOcclusion},
    prelude::*,
};
use bevy_strata::{
    prelude::*,
    sdf::{SdfCounts, SdfStats},
};

use crate::{rig::*, saved};

/// Shows as pure red under any light.
pub const RED_BALL: &str =
    "render sphere(1) |> material(color: 0, reflectance: 0, roughness: 1, emissive: (1, 0, 0))";

impl Rig {
    pub fn shape(&mut self, source: &str, bundle: impl Bundle) -> Entity {
        let shape = SdfShape(self.add(Sdf::from_source(source).unwrap()));
        self.spawn((shape, bundle))
    }

    fn unlit() -> Self {
        Self::with(|app| _ = app.insert_resource(GlobalAmbientLight::NONE))
    }
}

/// How many pixels' worth of linear red a picture has.
fn red_area(picture: &Picture) -> f32 {
    let red = |pixel: &[u8; 4]| LinearRgba::from(Srgba::from_u8_array(*pixel)).red;
    picture.pixels().iter().map(red).sum()
}

#[track_caller]
pub fn expect_disc(picture: &Picture, radius: f32, what: &str) {
    let (area, expected) = (red_area(picture), PI * radius * radius);
    assert!(
        (area - expected).abs() <= 0.01 * expected + 0.5,
        "{what}: {area} red pixels, not {expected}; see {:?}",
        picture.save("disc")
    );
}

#[test]
fn shapes_and_meshes_share_one_depth_buffer() {
    let mut rig = Rig::unlit();
    rig.shape(RED_BALL, ());
    rig.quad(GREEN, 8.0, Transform::from_xyz(0.0, 0.0, 0.6));
    for (msaa, hdr) in [
        (Msaa::Off, false),
        (Msaa::Sample4, false),
        (Msaa::Off, true),
        (Msaa::Sample4, true),
    ] {
        let camera = rig.camera(msaa);
        if hdr {
            rig.entity(camera).insert(Hdr);
        }
        let picture = rig.picture();
        expect_disc(&picture, 0.8 * 64.0, &format!("{msaa:?}, HDR {hdr}"));
        picture
            .expect(128, 128, [255, 0, 0])
            .expect(128, 70, [0, 255, 0]);
        rig.entity(camera).despawn();
    }

    // A second ball, behind the camera, puts the camera inside the shape's bounds.
    rig.clear();
    let camera = rig.camera(());
    rig.quad(GREEN, 8.0, Transform::from_xyz(0.0, 0.0, 0.6));
    let pair = RED_BALL.replace(
        "sphere(1)",
        "union(sphere(1), sphere(1) |> translate((0, 0, 8)))",
    );
    rig.shape(&pair, ());
    expect_disc(&rig.picture(), 0.8 * 64.0, "inside the bounds");
    rig.entity(camera)
        .insert(Transform::from_xyz(0.0, 0.0, 8.0));
    expect_disc(&rig.picture(), 0.8 * 64.0, "inside the other ball");

    rig.clear();

    rig.camera(());
    rig.shape(RED_BALL, ());
    rig.quad(
        GREEN.with_alpha(0.5),
        8.0,
        Transform::from_xyz(0.0, 0.0, 2.0),
    );
    rig.picture()
        .expect(128, 128, [188, 188, 0])
        .expect(10, 10, [0, 188, 0]);
}

#[test]
fn materials_follow_blends_cuts_and_copies() {
    let mut rig = Rig::unlit();
    rig.camera(());
    let glow = "fn glow(shape, light) = shape |> material(color: 0, reflectance: 0, roughness: 1, emissive: light)
        left = box(1.9) |> translate((-1, 0, 0)) |> glow((1, 0, 0))
        right = box(1.9) |> translate((1, 0, 0)) |> glow((0, 1, 0))
        dent = sphere(0.4) |> translate((0, 0, 0.95))\n";
    let mut picture = |render: &str| {
        let shape = rig.shape(&format!("{glow}{render}"), ());
        let picture = rig.picture();
        rig.entity(shape).despawn();
        picture
    };
    // Half way between two shapes, each has half a share. A pixel's centre is a little off that.
    let blended = picture("render union(left, right, smooth: 0.4)");
    blended
        .expect(64, 128, [255, 0, 0])
        .expect(192, 128, [0, 255, 0]);
    assert!(
        blended.at(128, 128)[..2]
            .iter()
            .all(|value| value.abs_diff(188) < 6)
    );

    let cuts = "dent |> translate((-1, 0, 0)), dent |> translate((1, 0.5, 0)), dent |> translate((1, -0.5, 0)) |> glow((0, 0, 1))";
    (picture(&format!("render subtract(union(left, right), {cuts})")))
        .expect(64, 128, [255, 0, 0])
        .expect(192, 96, [0, 255, 0])
        .expect(192, 160, [0, 0, 255]);

    // A quarter of the way to a blue ball, and then each choice of three.
    let ball = "union(sphere(1.9), dent) |> glow((0, 0, 1))";
    (picture(&format!("render morph(union(left, right), {ball}, 0.25)")))
        .expect(96, 128, [225, 0, 137])
        .expect(160, 128, [0, 225, 137]);
    for (index, colours) in [[[255, 0, 0], [0, 255, 0]], [[0, 0, 255]; 2]]
        .into_iter()
        .enumerate()
    {
        let choice = format!("switch(union(left, right), {ball}, dent, index: which)");
        (picture(&format!("param which = {index}\nrender {choice}")))
            .expect(96, 128, colours[0])
            .expect(160, 128, colours[1]);
    }

    // A material outside the copies reads the copy that was hit, unblended.
    let row = "row = instance(sphere(0.6) |> translate((row.index - 1, 0, 0)), 3, smooth: 0.5)";
    (picture(&format!("{row}\nrender row |> glow((row.normindex, 1, 0))")))
        .expect(94, 128, [0, 255, 0])
        .expect(98, 128, [188, 255, 0])
        .expect(192, 128, [255, 255, 0]);
}

#[test]
fn a_material_shows_its_image_as_it_changes() {
    let mut rig = Rig::unlit();
    rig.camera(());
    let filled = |pixel: [u8; 4]| Image {
        data: Some(pixel.into()),
        ..default()
    };
    let image = rig.add(filled([0, 255, 0, 255]));
    let mut sdf =
        Sdf::from_source(&RED_BALL.replace("(1, 0, 0)", "texture(\"a.png\", p.xy)")).unwrap();
    sdf.textures = vec![image.clone()];
    let shape = SdfShape(rig.add(sdf));
    rig.spawn(shape);
    rig.picture().expect(128, 128, [0, 255, 0]);
    let mut images = rig.world_mut().resource_mut::<Assets<Image>>();
    images.insert(&image, filled([188, 0, 255, 255])).unwrap();
    rig.next_picture().expect(128, 128, [188, 0, 255]);
}

#[test]
fn an_image_is_read_at_the_mip_level_that_its_size_in_the_picture_calls_for() {
    let mut rig = Rig::unlit();
    rig.camera(Msaa::Off);
    let colours = [[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 0]];
    let mut image = Image::default();
    image.resize(UVec2::splat(8).to_extents());
    image.texture_descriptor.mip_level_count = 4;
    let level = |(level, [r, g, b]): (usize, [u8; 3])| [r, g, b, 255].repeat(64 >> (2 * level));
    image.data = Some(colours.into_iter().enumerate().flat_map(level).collect());
    let source = RED_BALL
        .replace("sphere(1)", "box(2)")
        .replace("(1, 0, 0)", "texture(\"a.png\", p.xy * 8)");
    let mut sdf = Sdf::from_source(&source).unwrap();
    sdf.textures = vec![rig.add(image)];
    let shape = SdfShape(rig.add(sdf));
    let shape = rig.spawn(shape);
    // At full size a texel covers a pixel. Turned by 60 degrees, it covers half of one.
    let turned = Transform::from_rotation(Quat::from_rotation_y(PI / 3.0));
    let sized = |scale| Transform::from_scale(Vec3::splat(scale));
    for (transform, level) in [
        (sized(1.0), 0),
        (sized(0.25), 2),
        (sized(0.125), 3),
        (turned, 1),
    ] {
        rig.entity(shape).insert(transform);
        // Sampling may blend in a little of the next level.
        let found = rig.picture().at(if level == 1 { 180 } else { 130 }, 126);
        let is_near = |(found, wanted): (u8, u8)| found.abs_diff(wanted) < 64;
        assert!(
            found.into_iter().zip(colours[level]).all(is_near),
            "level {level} is {found:?}"
        );
    }
}

#[test]
fn the_last_shape_stays_while_its_successor_compiles() {
    let in_background =
        |plugins: bevy::app::PluginGroupBuilder| plugins.set(bevy::render::RenderPlugin::default());
    let mut rig = Rig::custom(in_background, |app| {
        _ = app.add_plugins(StrataPlugin::default())
    });
    rig.camera(Msaa::Off);
    let ball = rig.shape(RED_BALL, ());
    rig.picture()
        .expect(128, 128, [255, 0, 0])
        .expect(185, 185, [0, 0, 0]);
    let cube = Sdf::from_source(&RED_BALL.replace("sphere(1)", "box(2)")).unwrap();
    rig.get_mut::<SdfShape>(ball).0 = rig.add(cube);
    rig.run_until(|rig| {
        rig.last_picture()
            .expect(128, 128, [255, 0, 0])
            .is(185, 185, [255, 0, 0])
    });
}

#[test]
fn edges_are_as_smooth_as_a_meshs() {
    let mut rig = Rig::unlit();
    rig.camera(Msaa::Sample4);
    let turned = Transform::from_rotation(Quat::from_rotation_z(0.3));
    let mesh = rig.quad(RED, 2.0, turned);
    let expected = rig.picture();
    assert!(
        expected
            .pixels()
            .iter()
            .filter(|pixel| (20..235).contains(&pixel[0]))
            .count()
            > 200
    );
    rig.entity(mesh).despawn();
    for shape in ["box(2)", "rectangle(2)"] {
        let shape = rig.shape(&RED_BALL.replace("sphere(1)", shape), turned);
        // Rasterisers snap corners to a 256th of a pixel, which flips a sample here and there.
        let picture = rig.picture();
        assert!(
            picture.differences(&expected) < 16,
            "see {:?}",
            picture.save("edges")
        );
        rig.entity(shape).despawn();
    }
}

#[test]
fn entities_follow_transforms_visibility_layers_parameters_and_the_cull_node() {
    #[derive(Component)]
    struct Secret;

    let mut rig = Rig::unlit();
    let camera = rig.camera(());
    let live = format!(
        "param size = 1\n{}",
        RED_BALL.replace("sphere(1)", "sphere(size + time)")
    );
    let parent = rig.spawn((Transform::from_xyz(1.0, 0.0, 0.0), Visibility::default()));
    let ball = rig.shape(
        &live,
        (
            ChildOf(parent),
            Transform::from_scale(Vec3::new(0.25, 1.0, 0.1)),
        ),
    );
    let picture = rig.picture();
    expect_disc(&picture, 32.0, "an ellipse");
    picture
        .expect(192, 70, [255, 0, 0])
        .expect(128, 128, [0, 0, 0]);

    // Each change shows in the very next frame.
    let mut expect = |what: &str, radius: f32, change: &dyn Fn(&mut Rig)| {
        change(&mut rig);
        expect_disc(&rig.next_picture(), radius, what);
    };
    expect("a parameter", 16.0, &|rig| {
        _ = rig
            .entity(ball)
            .insert(SdfParameters::default().with("size", 0.5))
    });
    expect("a clock", 48.0, &|rig| {
        _ = rig.entity(ball).insert(SdfClock { seconds: 1.0 })
    });
    expect("a NaN clock", 16.0, &|rig| {
        _ = rig.entity(ball).insert(SdfClock { seconds: f32::NAN })
    });
    expect("no overrides", 32.0, &|rig| {
        _ = rig.entity(ball).remove::<(SdfClock, SdfParameters)>()
    });
    expect("a hidden parent", 0.0, &|rig| {
        _ = rig.entity(parent).insert(Visibility::Hidden)
    });
    expect("a shown parent", 32.0, &|rig| {
        _ = rig.entity(parent).insert(Visibility::Visible)
    });
    expect("a NaN transform", 0.0, &|rig| {
        rig.get_mut::<Transform>(parent).translation = Vec3::NAN
    });
    expect("a scale of 0", 0.0, &|rig| {
        *rig.get_mut(parent) = Transform::from_scale(Vec3::ZERO)
    });
    expect("a mirror", 32.0, &|rig| {
        *rig.get_mut(parent) = Transform::from_scale(Vec3::NEG_ONE)
    });
    expect("another layer", 0.0, &|rig| {
        _ = rig.entity(ball).insert(RenderLayers::layer(1))
    });
    expect("both layers", 32.0, &|rig| {
        _ = rig
            .entity(camera)
            .insert(RenderLayers::from_layers(&[0, 1]))
    });
    let cull = Cull::all(Filter::default().without::<Secret>());
    expect("a filter that passes", 32.0, &|rig| {
        _ = rig.entity(camera).insert(cull.clone())
    });
    expect("a filter that rejects", 0.0, &|rig| {
        _ = rig.entity(parent).insert(Secret)
    });
    expect("no filter", 32.0, &|rig| {
        _ = rig.entity(camera).remove::<Cull>()
    });
    expect("a new asset", 8.0, &|rig| {
        let shape = Sdf::from_source(&RED_BALL.replace("sphere(1)", "sphere(0.25)")).unwrap();
        let handle = rig.get_mut::<SdfShape>(ball).0.clone();
        rig.world_mut()
            .resource_mut::<Assets<Sdf>>()
            .insert(&handle, shape)
            .unwrap();
    });
    expect("no shape", 0.0, &|rig| {
        _ = rig.entity(ball).remove::<SdfShape>()
    });

    // A hundred entities of two shapes, with ten sizes among them.
    let shapes = [
        live.as_str(),
        &live.replace("sphere(size + time)", "circle(size)"),
    ];
    let shapes = shapes.map(|source| SdfShape(rig.add(Sdf::from_source(source).unwrap())));
    let mut squares = 0.0;
    for index in 0..100_u8 {
        let size = 0.1 + 0.008 * f32::from(index % 10);
        let place = Vec2::new(f32::from(index % 10), f32::from(index / 10)) * 0.39 - 1.75;
        let parameters = SdfParameters::default().with("size", size);
        rig.spawn((
            shapes[usize::from(index % 3 == 0)].clone(),
            parameters,
            Transform::from_translation(place.extend(0.0)),
        ));
        squares += size * size;
    }
    expect_disc(&rig.picture(), squares.sqrt() * 64.0, "a hundred entities");
}

/// A ball over a floor, under a bar that shades it, as a mesh and as a shape.
struct Studio {
    rig: Rig,
    camera: Entity,
    balls: [Entity; 2],
}

impl Studio {
    fn new(setup: impl FnOnce(&mut App)) -> Self {
        let mut rig = Rig::with(setup);
        let lens = (
            Projection::default(),
            Transform::from_xyz(0.0, 3.0, 5.0).looking_at(Vec3::ZERO, Vec3::Y),
        );
        let camera = rig.camera(lens);
        let grey = MeshMaterial3d::<StandardMaterial>(rig.add(Color::WHITE));
        let floor = Mesh3d(rig.add(Plane3d::new(Vec3::Y, Vec2::splat(6.0))));
        rig.spawn((floor, grey.clone(), Transform::from_xyz(0.0, -1.0, 0.0)));
        let bar = Mesh3d(rig.add(Cuboid::new(0.2, 0.1, 3.0)));
        rig.spawn((bar, grey, Transform::from_xyz(1.0, 1.8, 1.0)));

        let material = MeshMaterial3d::<StandardMaterial>(rig.add(StandardMaterial {
            base_color: Color::linear_rgb(0.8, 0.3, 0.1),
            metallic: 0.25,
            perceptual_roughness: 0.4,
            emissive: LinearRgba::rgb(0.0, 0.02, 0.05),
            ..default()
        }));
        let mesh = Mesh3d(rig.add(Sphere::new(1.0).mesh().uv(192, 96)));
        let source = "render sphere(1) |> material(color: (0.8, 0.3, 0.1), metallic: 0.25, roughness: 0.4, emissive: (0, 0.02, 0.05))";
        let balls = [rig.spawn((mesh, material)), rig.shape(source, ())];
        Self { rig, camera, balls }
    }

    fn light(&mut self, light: impl Bundle) -> Entity {
        self.rig.spawn((
            light,
            Transform::from_xyz(2.5, 4.0, 2.0).looking_at(Vec3::ZERO, Vec3::Y),
        ))
    }

    fn sun(&mut self) -> Entity {
        let cascades = CascadeShadowConfigBuilder {
            num_cascades: 2,
            first_cascade_far_bound: 5.5,
            maximum_distance: 12.0,
            ..default()
        };
        let sun = DirectionalLight {
            shadow_maps_enabled: true,
            illuminance: 2000.0,
            ..default()
        };
        self.light((sun, cascades.build()))
    }

    /// Checks that the shape looks as the mesh does when `shoot` takes its picture, and returns that.
    #[track_caller]
    fn compare_by(&mut self, what: &str, shoot: impl Fn(&mut Rig, Entity) -> Picture) -> Picture {
        let [mesh, shape] = [0, 1].map(|shown| {
            self.rig
                .entity(self.balls[shown])
                .insert(Visibility::Visible);
            self.rig
                .entity(self.balls[1 - shown])
                .insert(Visibility::Hidden);
            shoot(&mut self.rig, self.balls[shown])
        });
        let is_far =
            |(a, b): &(&[u8; 4], &[u8; 4])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 8);
        let far = mesh
            .pixels()
            .iter()
            .zip(shape.pixels())
            .filter(is_far)
            .count();
        // The ball covers 9,000 pixels, and its outline and its shadow's about 700.
        assert!(
            far < 120,
            "{what}: {far} pixels differ; see {:?} and {:?}",
            mesh.save("mesh"),
            shape.save("shape")
        );
        shape
    }

    #[track_caller]
    fn compare(&mut self, what: &str) -> Picture {
        self.compare_by(what, |rig, _| rig.picture())
    }

    fn on_balls(&mut self, change: impl Fn(EntityWorldMut)) {
        self.balls
            .into_iter()
            .for_each(|ball| change(self.rig.entity(ball)));
    }
}

#[test]
fn a_shape_is_lit_and_shadowed_as_a_mesh_is() {
    let mut studio = Studio::new(|_| {});
    let point = PointLight {
        shadow_maps_enabled: true,
        ..default()
    };
    let spot = SpotLight {
        shadow_maps_enabled: true,
        ..default()
    };
    for name in ["point", "spot", "sun"] {
        let light = match name {
            "point" => studio.light(point),
            "spot" => studio.light(spot),
            _ => studio.sun(),
        };
        let shadowed = studio.compare(name);
        studio.on_balls(|mut ball| _ = ball.insert(NotShadowCaster));
        let not_casting = studio.rig.picture();
        assert!(
            not_casting.differences(&shadowed) > 1000,
            "{name} makes no shadow"
        );
        studio.on_balls(|mut ball| _ = ball.insert(NotShadowReceiver));
        assert!(
            studio.rig.picture().differences(&not_casting) > 200,
            "{name} does not shade the shape"
        );
        studio.on_balls(|mut ball| _ = ball.remove::<(NotShadowCaster, NotShadowReceiver)>());
        studio.rig.entity(light).despawn();
    }

    studio.sun();
    let plain = studio.rig.picture();
    let fog = DistanceFog {
        color: BLUE,
        falloff: FogFalloff::Exponential { density: 0.1 },
        ..default()
    };
    let images = &mut studio.rig.world_mut().resource_mut::<Assets<Image>>();
    let sky = EnvironmentMapLight {
        intensity: 400.0,
        ..EnvironmentMapLight::hemispherical_gradient(images, GREEN, RED, BLUE)
    };
    studio.rig.entity(studio.camera).insert((fog, sky));
    assert!(
        studio
            .compare("fog and an environment map")
            .differences(&plain)
            > 30_000
    );
}

#[test]
fn only_what_has_changed_is_traced_again() {
    let mut studio = Studio::new(|_| {});
    let (sun, [mesh, ball]) = (studio.sun(), studio.balls);
    let rig = &mut studio.rig;
    rig.get_mut::<Transform>(mesh).translation.x = -2.0;
    let twin = rig.get_mut::<SdfShape>(ball).clone();
    rig.spawn((twin, Transform::from_xyz(2.0, 0.0, -2.0)));
    let mut picture = rig.picture();
    let stats = rig.world().resource::<SdfStats>().clone();
    assert_eq!(
        stats.get().grids,
        1,
        "two entities and three views share a grid"
    );

    let mut work_to_move = |entity: Entity| {
        let before = stats.get();
        let mut transform = rig.get_mut::<Transform>(entity);
        transform.rotate_around(Vec3::Z, Quat::from_rotation_y(0.2));
        let earlier = std::mem::replace(&mut picture, rig.next_picture());
        assert!(picture.differences(&earlier) > 500);
        let SdfCounts {
            grids,
            pictures,
            shadows,
            ..
        } = stats.get();
        (
            grids - before.grids,
            pictures - before.pictures,
            shadows > before.shadows,
        )
    };
    assert_eq!(work_to_move(mesh), (0, 0, false));
    assert_eq!(work_to_move(sun), (0, 0, true));
    assert_eq!(work_to_move(ball), (0, 1, true));
    assert_eq!(work_to_move(studio.camera), (0, 1, true));

    rig.clear();
    rig.camera(());
    rig.picture();
    assert_eq!(stats.get().bytes, 0);
}

#[test]
fn a_shape_is_in_the_prepasses() {
    let mut studio = Studio::new(|_| {});
    studio.sun();
    let camera = studio.camera;
    studio
        .rig
        .entity(camera)
        .insert((DepthPrepass, NormalPrepass, MotionVectorPrepass));
    studio.compare("prepasses under MSAA");

    studio
        .rig
        .world_mut()
        .resource_mut::<GlobalAmbientLight>()
        .brightness = 800.0;
    studio.rig.entity(camera).insert(Msaa::Off);
    let open = studio.rig.picture();
    studio
        .rig
        .entity(camera)
        .insert(ScreenSpaceAmbientOcclusion::default());
    assert!(studio.compare("SSAO").differences(&open) > 500);

    // With wrong motion vectors, a moving ball would smear differently. Both runs take the same
    // eight jitters.
    studio
        .rig
        .entity(camera)
        .remove::<ScreenSpaceAmbientOcclusion>()
        .insert((Hdr, TemporalAntiAliasing::default()));
    studio.rig.picture();
    studio.compare_by("TAA", |rig, ball| {
        rig.get_mut::<TemporalAntiAliasing>(camera).reset = true;
        for frame in 0..8_u8 {
            rig.get_mut::<Transform>(ball).translation.x = f32::from(frame) * 0.1 - 0.7;
            rig.update();
        }
        rig.last_picture()
    });
}

#[test]
fn a_shape_that_the_prepass_leaves_out_shows_what_is_behind_it_there() {
    #[derive(Component)]
    struct Ghost;

    #[derive(Component, bevy::render::render_resource::ShaderType)]
    struct ShowNormals {
        unused: f32,
    }

    impl Effect for ShowNormals {
        const READS: Reads = Reads::SURFACE;

        fn shader() -> bevy::shader::ShaderRef {
            "normals.wgsl".into()
        }
    }

    // Blue where the prepass has a surface that faces the camera.
    let shader = saved::fragment("normal_at", "vec4f(c.rg, step(0.9, normal_at(uv).z), 1.0)");
    let mut rig = saved::Saved::new(&[("normals.wgsl", &shader)], |app| {
        app.insert_resource(GlobalAmbientLight::NONE)
            .add_effect::<ShowNormals>();
    });
    let camera = rig.camera((NormalPrepass, ShowNormals { unused: 0.0 }));
    let cube = RED_BALL.replace("sphere(1)", "box(1)");
    let ghost = rig.shape(&cube, (Ghost, Transform::from_xyz(0.0, 0.0, 2.0)));
    rig.shape(
        &cube.replace("(1, 0, 0)", "(0, 1, 0)"),
        Transform::from_xyz(0.5, 0.0, 0.0),
    );
    rig.wait_for([255, 0, 255]);

    let no_ghosts = Filter::default().without::<Ghost>();
    let mut expect = |cull: Cull, colours: [[u8; 3]; 3]| {
        rig.entity(camera).insert(cull);
        let picture = rig.next_picture();
        for (x, colour) in [112, 144, 176].into_iter().zip(colours) {
            picture.expect(x, 128, colour);
        }
        // Bevy keeps no list of these, so the second round takes another path.
        rig.entity(ghost).insert(NoCpuCulling);
    };
    for _ in 0..2 {
        let prepass = no_ghosts.clone();
        expect(
            Cull {
                prepass,
                ..default()
            },
            [[255, 0, 0], [255, 0, 255], [0, 255, 255]],
        );
        expect(default(), [[255, 0, 255], [255, 0, 255], [0, 255, 255]]);
        expect(
            Cull::all(no_ghosts.clone()),
            [[0; 3], [0, 255, 255], [0, 255, 255]],
        );
    }
}

/// Draws the first camera with no modules.
struct BareGraph;

impl FrameGraph for BareGraph {
    fn on_cameras_change(
        &mut self,
        graph: &mut NodeGraph,
        cameras: &[Arc<CameraInfo>],
    ) -> Result<(), GraphError> {
        graph.rebuild(|graph| {
            let camera = graph.ensure("camera", CameraNode(cameras[0].clone()));
            let target = graph.ensure("target", TargetNode(cameras[0].clone()));
            let clear = graph.ensure("clear", ClearNode::default());
            let mesh = graph.ensure("mesh", MeshNode::default());
            let capture = graph.ensure("capture", CaptureNode);
            let compositor = graph.ensure("compositor", CompositorNode);
            graph.connect(camera.output(CameraNode::CAMERA), clear, ClearNode::CAMERA)?;
            graph.connect(clear.output(ClearNode::CANVAS), mesh, MeshNode::CANVAS)?;
            graph.connect(mesh.output(MeshNode::DRAWN), capture, CaptureNode::CANVAS)?;
            graph.connect(
                capture.output(CaptureNode::LAYER),
                compositor,
                CompositorNode::LAYERS,
            )?;
            graph.connect(
                target.output(TargetNode::TARGET),
                compositor,
                CompositorNode::TARGET,
            )
        })
    }
}

#[test]
fn cameras_without_the_module_draw_shapes_as_the_default_graph_does() {
    let mut studio = Studio::new(|_| {});
    studio.sun();
    studio.light(PointLight {
        shadow_maps_enabled: true,
        ..default()
    });
    let (rig, camera, [mesh, ball]) = (&mut studio.rig, studio.camera, studio.balls);
    rig.entity(mesh).despawn();
    rig.entity(camera).insert((
        Msaa::Off,
        DepthPrepass,
        NormalPrepass,
        ScreenSpaceAmbientOcclusion::default(),
    ));
    let sdf = Sdf::from_source("param size = 1\nrender sphere(size)").unwrap();
    rig.get_mut::<SdfShape>(ball).0 = rig.add(sdf);
    let shoot = |rig: &mut Rig| {
        rig.entity(ball).remove::<SdfParameters>();
        let large = rig.rest();
        rig.entity(ball)
            .insert(SdfParameters::default().with("size", 0.5));
        [large, rig.next_picture()]
    };
    let expected = shoot(rig);
    assert!(expected[0].differences(&expected[1]) > 5000);
    let expect = |rig: &mut Rig, what| {
        for (picture, expected) in shoot(rig).iter().zip(&expected) {
            picture.expect_same(expected, what);
        }
    };
    rig.entity(camera).insert(StockCamera);
    expect(rig, "a stock camera");
    rig.entity(camera).remove::<StockCamera>();
    rig.world_mut().resource_mut::<ActiveGraph>().set(BareGraph);
    expect(rig, "a graph with no modules");
}

#[test]
fn a_deferred_camera_lights_a_shape_as_it_does_a_mesh() {
    let mut studio =
        Studio::new(|app| _ = app.insert_resource(DefaultOpaqueRendererMethod::deferred()));
    studio.sun();
    (studio.rig.entity(studio.camera)).insert((
        Msaa::Off,
        DepthPrepass,
        MotionVectorPrepass,
        DeferredPrepass,
    ));
    assert!(studio.compare("deferred").at(128, 110)[0] > 100);
}

#[test]
fn flat_shapes_make_a_layer_of_their_own() {
    let mut rig = Rig::new();
    let camera = rig.camera_2d((clearing(0, BLUE), SdfLayer::default()));
    let disc = rig.shape(
        "render circle(40) |> material(color: (1, 0, 0))",
        Transform::from_xyz(64.0, 0.0, 0.0),
    );
    let picture = rig.picture();
    expect_disc(&picture, 40.0, "a layer");
    picture
        .expect(192, 128, [255, 0, 0])
        .expect(128, 128, [0, 0, 255]);
    assert!(picture.count([188, 0, 188]) > 10, "the edge is not smooth");

    rig.shape(
        "render rectangle(20) |> material(color: (0, 1, 0))",
        Transform::from_xyz(100.0, 0.0, 1.0),
    );
    rig.get_mut::<SdfLayer>(camera).layer.opacity = 0.5;
    rig.picture()
        .expect(192, 128, [188, 0, 188])
        .expect(225, 128, [0, 188, 188]);
    rig.entity(disc).despawn();
    rig.next_picture().expect(192, 128, [0, 0, 255]);
}

#[test]
fn the_materials_of_a_flat_shape_meet_in_smooth_true_lines() {
    let mut rig = Rig::new();
    rig.camera_2d(SdfLayer::default());
    let paint = "fn red(shape) = shape |> material(color: (1, 0, 0))
        fn green(shape) = shape |> material(color: (0, 1, 0))\n";
    // Each is green but for a ring about the origin, and the distances decide how far that reaches.
    for (render, [inner, outer]) in [
        (
            "subtract(circle(100) |> green(), circle(20) |> red())",
            [20.0_f32, 60.0],
        ),
        (
            "circle(100) |> material(color: mix((1, 0, 0), (0, 1, 0), floor(length(p) / 50.1)))",
            [0.0, 50.1],
        ),
    ] {
        // As for a sprite, the scale along z does not matter.
        let flattened = Transform::from_scale(Vec3::new(1.0, 1.0, 0.0));
        let shape = rig.shape(&format!("{paint}render {render}"), flattened);
        let picture = rig.picture();
        expect_disc(&picture, (outer * outer - inner * inner).sqrt(), render);
        for (index, pixel) in (0..).zip(picture.pixels()) {
            let radius = (UVec2::new(index % SIZE, index / SIZE).as_vec2() - 127.5).length();
            let is_right = match pixel {
                _ if radius < inner + 1.0 || radius > 99.0 => true,
                [255, 0, 0, _] => radius < outer + 0.3,
                [0, 255, 0, _] => radius > outer - 0.3,
                _ => (radius - outer).abs() < 0.5,
            };
            assert!(
                is_right,
                "{pixel:?} at {radius}; see {:?}",
                picture.save("flat")
            );
        }
        assert!(picture.count([188, 188, 0]) > 20, "{render} is not smooth");
        rig.entity(shape).despawn();
    }
}
