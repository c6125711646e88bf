//! Cameras that come, go, move and resize, and what the graph makes of it.

use std::collections::HashSet;

use bevy::{
    camera::{RenderTarget, visibility::RenderLayers},
    ecs::schedule::ScheduleLabel,
    image::ToExtents,
    picking::{
        hover::HoverMap,
        pointer::{Location, PointerId, PointerLocation},
    },
    prelude::*,
    render::{
        RenderApp, RenderPlugin, camera::CameraRenderGraph,
        pipelined_rendering::PipelinedRenderingPlugin, settings::WgpuSettings,
        sync_world::RenderEntity, view::ViewTarget,
    },
};
use bevy_strata::prelude::*;

use crate::rig::*;

fn resize(rig: &mut Rig, width: u32, height: u32) {
    let target = rig.target.clone();
    let mut images = rig.world_mut().resource_mut::<Assets<Image>>();
    images
        .get_mut(&target)
        .unwrap()
        .resize(UVec2::new(width, height).to_extents());
}

fn canvas_id(rig: &Rig, camera: Entity) -> Option<bevy::render::render_resource::TextureId> {
    let view = rig.world().get::<RenderEntity>(camera)?.id();
    Some(
        rig.render_world()
            .get::<ViewTarget>(view)?
            .main_texture()
            .id(),
    )
}

#[test]
fn each_change_of_viewports_is_one_rebuild_and_a_move_is_none() {
    let mut rig = Rig::new();
    let shade = |index: u32| [30 * index as u8, 200, 255 - 30 * index as u8];
    let mut cameras = Vec::new();
    rig.picture();
    for count in [1, 2, 3, 4, 8, 2, 0, 1] {
        let compiles = rig.status().compiles();
        for camera in cameras.drain(cameras.len().min(count as usize)..) {
            rig.entity(camera).despawn();
        }
        cameras.resize_with(count as usize, || rig.camera(()));
        for (index, &camera) in (0..).zip(&cameras) {
            let ([red, green, blue], width) = (shade(index), 256 / count);
            let mut camera = rig.get_mut::<Camera>(camera);
            camera.order = index as isize;
            camera.clear_color = Color::srgb_u8(red, green, blue).into();
            camera.viewport = viewport([index * width, 0, width, 256]);
        }
        let picture = rig.picture();
        for index in 0..count {
            assert_eq!(picture.count(shade(index)) as u32, 256 / count * 256);
        }
        for &camera in &cameras {
            rig.get_mut::<Transform>(camera).translation.x += 1.0;
        }
        rig.picture();
        assert_eq!(
            rig.status().compiles(),
            compiles + 1,
            "with {count} cameras"
        );
    }
}

#[test]
fn tiny_targets_and_odd_viewports_do_no_harm() {
    let mut rig = Rig::new();
    let areas = [[0, 0, 128, 256], [128, 0, 128, 128], [128, 128, 128, 128]];
    let cameras =
        [0, 1, 2].map(|order| rig.camera(clearing(order, [RED, GREEN, BLUE][order as usize])));
    // Bevy clamps viewports to a target that shrinks, and leaves them so.
    let fix_viewports = |rig: &mut Rig| {
        for (camera, area) in cameras.into_iter().zip(areas) {
            rig.get_mut::<Camera>(camera).viewport = viewport(area);
        }
    };
    fix_viewports(&mut rig);
    rig.quad(Color::WHITE, 1.0, ());
    rig.panel(cameras[1], Color::WHITE, [5, 5, 20, 20]);
    let first = rig.picture();
    for (width, height) in [(1, 1), (255, 129), (256, 256)] {
        resize(&mut rig, width, height);
        for _ in 0..3 {
            fix_viewports(&mut rig);
            rig.update();
        }
    }
    for area in [
        [10, 10, 0, 100],
        [900, 900, 100, 128],
        [200, 200, 100, 128],
        [u32::MAX / 2, 0, 100, 128],
    ] {
        rig.get_mut::<Camera>(cameras[2]).viewport = viewport(area);
        (0..2).for_each(|_| rig.update());
    }
    for scale in [0.0, -1.0, f32::NAN, f32::INFINITY, 1.0] {
        rig.entity(cameras[0]).insert((
            RenderScale::linear(scale),
            Layer {
                opacity: scale,
                ..default()
            },
        ));
        rig.update();
    }
    fix_viewports(&mut rig);
    rig.picture().expect_same(&first, "after it all");
}

#[test]
fn a_viewport_that_slides_and_grows_keeps_its_textures() {
    let mut rig = Rig::new();
    rig.camera(clearing(0, BLUE));
    let camera = rig.camera(clearing(1, RED));
    rig.picture();
    let mut textures = HashSet::new();
    for step in 1..30 {
        rig.get_mut::<Camera>(camera).viewport =
            viewport([step * 2, step, 20 + step, 30 + step * 2]);
        let picture = rig.next_picture();
        picture.expect(step * 2, step, [255, 0, 0]);
        assert_eq!(
            picture.count([255, 0, 0]) as u32,
            (20 + step) * (30 + step * 2)
        );
        textures.extend(canvas_id(&rig, camera));
    }
    assert!(textures.len() <= 5, "{} canvases", textures.len());
}

#[test]
fn private_layers_that_nothing_reads_are_dropped_and_image_targets_never() {
    let mut rig = Rig::new();
    rig.camera(clearing(0, BLUE));
    let private: Vec<_> = (1..10)
        .map(|order| rig.camera((PrivateLayer, clearing(order, RED))))
        .collect();
    assert_eq!(rig.picture().count([0, 0, 255]), 65536);
    let plan = rig.status().plan();
    for camera in private {
        assert!(
            plan.steps
                .iter()
                .all(|step| !step.name.starts_with(&format!("{camera}/")))
        );
        assert!(
            plan.to_string()
                .contains(&format!("{camera}/capture: dropped, as nothing reads it"))
        );
        assert_eq!(canvas_id(&rig, camera), None);
    }
}

#[test]
fn some_cameras_stay_with_bevy() {
    #[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
    struct Own;
    #[derive(Resource, Default)]
    struct Runs(u32);
    let mut rig = Rig::with(|app| {
        app.sub_app_mut(RenderApp)
            .init_resource::<Runs>()
            .add_systems(Own, |mut runs: ResMut<Runs>| runs.0 += 1);
    });
    rig.camera((clearing(0, RED), StockCamera));
    rig.camera((overlay(1), CameraRenderGraph::new(Own)));
    rig.camera((
        overlay(2),
        RenderTarget::None {
            size: UVec2::splat(8),
        },
    ));
    rig.picture().expect(5, 5, [255, 0, 0]);
    assert!(rig.status().plan().steps.is_empty());
    let runs = rig.render_world().resource::<Runs>().0;
    rig.update();
    assert_eq!(rig.render_world().resource::<Runs>().0, runs + 1);
}

#[test]
fn a_target_that_cannot_be_drawn_to_is_one_message() {
    let mut rig = Rig::new().expect_errors();
    let plain_image = rig.add::<Image>(Image::default());
    rig.camera(RenderTarget::from(plain_image));
    rig.camera(clearing(1, RED));
    rig.picture().expect(5, 5, [255, 0, 0]);
    let errors = rig.status().errors();
    assert!(
        errors.len() == 1 && errors[0].contains("RENDER_ATTACHMENT"),
        "{errors:?}"
    );
}

#[test]
fn an_app_without_a_renderer_runs() {
    let no_backends = RenderPlugin {
        render_creation: WgpuSettings {
            backends: None,
            ..default()
        }
        .into(),
        ..default()
    };
    let mut rig = Rig::custom(
        |plugins| plugins.set(no_backends),
        |app| _ = app.add_plugins(StrataPlugin::default()),
    );
    rig.camera(Layer::at(3));
    (0..3).for_each(|_| rig.update());
    assert_eq!(rig.status().compiles(), 0);
}

#[test]
fn the_graph_runs_on_the_render_thread() {
    use bevy::render::gpu_readback::{Readback, ReadbackComplete};
    #[derive(Resource, Default)]
    struct Middle(Vec<u8>);
    let mut rig = Rig::custom(
        |plugins| plugins.enable::<PipelinedRenderingPlugin>(),
        |app| {
            app.add_plugins(StrataPlugin::default())
                .init_resource::<Middle>();
        },
    );
    rig.camera((clearing(0, BLUE), Msaa::Off));
    rig.camera(overlay(1));
    rig.quad(RED.with_alpha(0.5), 1.0, RenderLayers::layer(1));
    let readback = Readback::texture(rig.target.clone());
    let keep = |read: On<ReadbackComplete>, mut middle: ResMut<Middle>| {
        middle.0 = read.data[(128 * 256 + 128) * 4..][..3].to_vec()
    };
    rig.world_mut().spawn(readback).observe(keep);
    rig.run_until(|rig| {
        matches!(
            rig.world().resource::<Middle>().0[..],
            [186..=190, 0, 186..=190]
        )
    });
    assert_eq!(rig.status().errors(), [""; 0]);
}

fn hovered(rig: &mut Rig) -> Vec<Entity> {
    (0..2).for_each(|_| rig.update());
    rig.world()
        .resource::<HoverMap>()
        .get(&PointerId::Mouse)
        .into_iter()
        .flat_map(|hits| hits.keys().copied())
        .collect()
}

#[cfg(feature = "ui")]
#[test]
fn picking_follows_the_composite() {
    let mut rig = Rig::with(|app| _ = app.add_plugins(MeshPickingPlugin));
    // Bevy picks nothing in an app without a primary window.
    rig.spawn((Window::default(), bevy::window::PrimaryWindow));
    let world = rig.camera(RenderScale::nearest(0.25));
    let upper = rig.camera(overlay(1));
    let near_corner = Transform::from_xyz(1.0, 1.0, 0.0);
    let (low, high) = (
        rig.quad(RED, 0.5, near_corner),
        rig.quad(GREEN, 0.5, (near_corner, RenderLayers::layer(1))),
    );
    rig.picture();
    let target = RenderTarget::from(rig.target.clone())
        .normalize(None)
        .unwrap();
    let location = Location {
        target,
        position: Vec2::new(192.0, 64.0),
    };
    let world_mut = rig.world_mut();
    world_mut
        .query::<&mut PointerLocation>()
        .single_mut(world_mut)
        .unwrap()
        .location = Some(location);
    assert_eq!(hovered(&mut rig), [high]);

    rig.entity(upper).insert(Layer {
        opacity: 0.0,
        ..default()
    });
    assert_eq!(hovered(&mut rig), [low]);
    rig.last_picture().expect(192, 64, [255, 0, 0]);

    rig.entity(upper).insert(Layer::default());
    let panel = rig.panel(world, BLUE, [180, 50, 30, 30]);
    assert_eq!(hovered(&mut rig), [high]);
    rig.entity(world).insert(UiLayer(Layer::at(2)));
    assert_eq!(hovered(&mut rig), [panel]);
    rig.last_picture().expect(192, 64, [0, 0, 255]);

    let minimap = Camera {
        viewport: viewport([128, 0, 128, 128]),
        ..clearing(3, Color::WHITE)
    };
    rig.camera((minimap, RenderLayers::none()));
    assert_eq!(hovered(&mut rig), []);
}
