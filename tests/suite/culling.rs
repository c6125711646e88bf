//! A cull node's list decides what is drawn. Expected pictures are stock Bevy's way to the same.

use bevy::{
    camera::{
        CameraProjection,
        visibility::{NoCpuCulling, RenderLayers},
    },
    core_pipeline::prepass::NormalPrepass,
    light::NotShadowCaster,
    prelude::*,
};
use bevy_strata::prelude::*;

use crate::{parity, rig::*};

#[derive(Component)]
struct Ghost;

fn forward(filter: Filter) -> Cull {
    Cull {
        forward: filter,
        ..default()
    }
}

#[test]
fn every_kind_of_filter_works_on_meshes_and_sprites() {
    let mut rig = Rig::new();
    let makers: [fn(&mut Rig, Color, f32) -> Entity; 4] = [
        |rig, color, x| rig.quad(color, 0.5, Transform::from_xyz(x, 0.0, 0.0)),
        |rig, color, x| rig.quad(color, 0.5, (Transform::from_xyz(x, 0.0, 0.0), NoCpuCulling)),
        |rig, color, x| {
            rig.quad(
                color.with_alpha(0.999),
                0.5,
                Transform::from_xyz(x, 0.0, 0.0),
            )
        },
        |rig, color, x| {
            rig.spawn((
                Sprite::from_color(color, Vec2::splat(32.0)),
                Transform::from_xyz(x * 64.0, 0.0, 0.0),
            ))
        },
    ];
    for (index, make) in makers.into_iter().enumerate() {
        let (layers, unit) = (
            RenderLayers::from_layers(&[0, 1]),
            if index == 3 { 64.0 } else { 1.0 },
        );
        let camera = if index == 3 {
            rig.camera_2d(layers)
        } else {
            rig.camera(layers)
        };
        rig.update();
        let (left, right) = (make(&mut rig, RED, -1.0), make(&mut rig, GREEN, 1.0));
        let parent = rig.spawn((Ghost, Transform::default(), Visibility::default()));
        rig.entity(left).insert(ChildOf(parent));
        rig.entity(right).insert(RenderLayers::layer(1));
        rig.picture();
        let lens = OrthographicProjection {
            area: Rect::new(0.0, -unit, 2.0 * unit, unit),
            ..OrthographicProjection::default_2d()
        };
        let right_half = lens.compute_frustum(&GlobalTransform::IDENTITY);
        let all = Filter::default;
        for (filter, shown) in [
            (all().without::<Ghost>(), [0, 1]),
            (all().with::<Ghost>(), [1, 0]),
            (all().on_layers(RenderLayers::layer(1)), [0, 1]),
            (all().when(move |entity, _| entity.id() == left), [1, 0]),
            (all().within(right_half), [0, 1]),
            (all().with::<Ghost>().within(right_half), [0, 0]),
            (all(), [1, 1]),
        ] {
            rig.entity(camera).insert(forward(filter));
            let picture = rig.next_picture();
            let squares =
                [(64, 0), (192, 1)].map(|(x, channel)| u8::from(picture.at(x, 128)[channel] > 250));
            assert_eq!(squares, shown, "kind {index}");
        }
        rig.clear();
    }
}

#[test]
fn a_filter_belongs_to_its_camera() {
    let mut rig = Rig::new();
    let hidden = forward(Filter::default().without::<Ghost>());
    rig.camera((
        Camera {
            viewport: viewport([0, 0, 128, 256]),
            ..default()
        },
        hidden,
    ));
    rig.camera(Camera {
        viewport: viewport([128, 0, 128, 256]),
        order: 1,
        ..default()
    });
    rig.update();
    rig.quad(RED, 1.0, (Ghost, NoCpuCulling));
    rig.quad(GREEN, 1.0, (Ghost, Transform::from_xyz(0.0, 1.5, 0.0)));
    rig.picture()
        .expect(64, 128, [0; 3])
        .expect(64, 32, [0; 3])
        .expect(192, 128, [255, 0, 0])
        .expect(192, 32, [0, 255, 0]);
}

#[test]
fn the_caster_list_decides_the_shadows_of_every_kind_of_light() {
    let mut rig = Rig::new();
    for gpu_culled in [false, true] {
        let camera = parity::lit_scene(&mut rig, ());
        parity::lamps(&mut rig);
        rig.update();
        let ball = parity::solid(&mut rig, Sphere::new(0.3), RED, Vec3::new(0.2, 0.5, 0.9));
        rig.entity(ball).insert(Ghost);
        if gpu_culled {
            rig.entity(ball).insert(NoCpuCulling);
        }
        let casting = rig.picture();
        let filter = || Filter::default().without::<Ghost>();

        rig.entity(camera).insert(Cull {
            shadow_casters: filter(),
            ..default()
        });
        let not_casting = rig.next_picture();
        rig.entity(camera).insert(forward(filter()));
        let only_its_shadows = rig.next_picture();
        rig.entity(camera).insert(Cull::all(filter()));
        let gone = rig.next_picture();
        rig.entity(camera).remove::<Cull>();
        rig.next_picture().expect_same(&casting, "without a filter");

        assert!(
            not_casting.differences(&casting) > 200 && only_its_shadows.differences(&gone) > 200
        );
        rig.entity(ball).insert(NotShadowCaster);
        if !gpu_culled {
            not_casting.expect_same(&rig.picture(), "not casting");
        }
        rig.entity(ball).despawn();
        gone.expect_same(&rig.picture(), "gone");
        rig.clear();
    }
}

#[test]
fn the_prepass_list_decides_what_the_prepass_holds() {
    #[derive(Component, bevy::render::render_resource::ShaderType)]
    struct ShowNormals {
        unused: f32,
    }
    const SHADER: Handle<Shader> =
        bevy::asset::uuid_handle!("0a3f5c0e-51c5-4a3e-9d6f-6f1f0b1c2d11");
    impl Effect for ShowNormals {
        const READS: Reads = Reads::SURFACE;

        fn shader() -> bevy::shader::ShaderRef {
            SHADER.into()
        }
    }
    let mut rig = Rig::with(|app| {
        let source = "#import bevy_strata::effect::{Pixel, color_at, normal_at}
            @fragment fn fragment(pixel: Pixel) -> @location(0) vec4f {
                return vec4f(color_at(pixel.uv).rg, step(0.9, normal_at(pixel.uv).z), 1.0);
            }";
        app.world_mut()
            .resource_mut::<Assets<Shader>>()
            .insert(&SHADER, Shader::from_wgsl(source, "normals.wgsl"))
            .unwrap();
        app.add_effect::<ShowNormals>();
    });
    let camera = rig.camera((NormalPrepass, ShowNormals { unused: 0.0 }));
    rig.quad(RED, 1.0, Ghost);
    rig.picture().expect(128, 128, [255, 0, 255]);
    rig.entity(camera).insert(Cull {
        prepass: Filter::default().without::<Ghost>(),
        ..default()
    });
    rig.next_picture().expect(128, 128, [255, 0, 0]);
    rig.entity(camera).remove::<Cull>();
    rig.next_picture().expect(128, 128, [255, 0, 255]);
}
