//! Lost devices, small adapters and restless cameras end in a right picture.

use bevy::{
    camera::Hdr,
    prelude::*,
    render::{
        RenderPlugin,
        error_handler::{ErrorType, RenderErrorHandler, RenderErrorPolicy},
        render_resource::PipelineCache,
        renderer::RenderDevice,
        settings::{WgpuSettings, WgpuSettingsPriority},
    },
};
use bevy_strata::prelude::*;
use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};

use crate::{parity, rig::*};

/// Half-transparent red and a green panel in an HDR overlay, on blue.
fn stack(rig: &mut Rig) {
    rig.camera(clearing(0, BLUE));
    let upper = rig.camera((overlay(1), Hdr));
    rig.quad(RED.with_alpha(0.5), 1.0, overlay(1).1);
    rig.panel(upper, GREEN, [0, 0, 20, 20]);
}

fn expect_stack(rig: &mut Rig) {
    rig.rest()
        .expect(128, 128, [188, 0, 188])
        .expect(5, 5, [0, 255, 0])
        .expect(250, 250, [0, 0, 255]);
}

#[test]
fn an_adapter_with_only_webgpus_limits_draws_the_same() {
    let settings = WgpuSettings {
        priority: WgpuSettingsPriority::WebGPU,
        features: wgpu::Features::empty(),
        ..default()
    };
    let small = RenderPlugin {
        render_creation: settings.into(),
        synchronous_pipeline_compilation: true,
        ..default()
    };
    let mut rig = Rig::custom(
        |plugins| plugins.set(small),
        |app| _ = app.add_plugins(StrataPlugin::default()),
    );
    stack(&mut rig);
    expect_stack(&mut rig);
}

#[test]
fn the_picture_returns_on_a_new_device() {
    let mut rig = Rig::new();
    stack(&mut rig);
    expect_stack(&mut rig);
    rig.insert_resource(RenderErrorHandler(|error, _, _| match error.ty {
        ErrorType::DeviceLost => RenderErrorPolicy::Recover(default()),
        _ => panic!("GPU error: {}", error.description),
    }));
    let lost = rig.world().resource::<RenderDevice>().wgpu_device().clone();
    lost.destroy();
    _ = lost.poll(wgpu::PollType::wait_indefinitely());
    rig.run_until(|rig| {
        *rig.world().resource::<RenderDevice>().wgpu_device() != lost
            || rig
                .render_world()
                .resource::<PipelineCache>()
                .pipelines()
                .next()
                .is_none()
    });
    expect_stack(&mut rig);
}

#[test]
fn restless_cameras_leave_nothing_behind() {
    let mut rig = Rig::new();
    parity::lit_scene(&mut rig, (Msaa::Off, RenderScale::linear(0.25)));
    let before = rig.rest();
    let textures = |rig: &Rig| {
        let report = rig
            .world()
            .resource::<RenderDevice>()
            .wgpu_device()
            .generate_allocator_report();
        report.map(|report| {
            report
                .allocations
                .iter()
                .filter(|allocation| allocation.name.starts_with("strata"))
                .count()
        })
    };
    let textures_before = textures(&rig);

    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[3; 32]);
    let mut below = |bound: u32| random.next_u32() % bound;
    let mut cameras: Vec<Entity> = Vec::new();
    for frame in 0..150 {
        if cameras.len() < 2 + below(3) as usize {
            let lens = (
                Camera {
                    order: frame + 1,
                    ..overlay(1).0
                },
                overlay(1).1,
            );
            cameras.push(if below(2) == 0 {
                rig.camera(lens)
            } else {
                rig.camera_2d(lens)
            });
        }
        let index = below(cameras.len() as u32) as usize;
        let camera = cameras[index];
        match below(10) {
            0 => rig.entity(cameras.swap_remove(index)).despawn(),
            1 => {
                rig.get_mut::<Camera>(camera).viewport =
                    viewport([below(300), below(300), below(300), below(300)])
            }
            2 => {
                _ = rig
                    .entity(camera)
                    .insert([Msaa::Off, Msaa::Sample4][below(2) as usize])
            }
            3 => _ = rig.entity(camera).insert(Hdr),
            4 => {
                _ = rig
                    .entity(camera)
                    .insert(RenderScale::nearest(below(8) as f32 / 4.0))
            }
            5 => _ = rig.entity(camera).insert(Layer::at(below(9) as isize - 4)),
            6 => rig.get_mut::<Camera>(camera).is_active ^= true,
            7 => {
                rig.get_mut::<Camera>(camera).clear_color =
                    RED.with_alpha(below(3) as f32 / 2.0).into()
            }
            8 => _ = rig.entity(camera).insert(ShareLayer),
            _ => rig
                .world_mut()
                .resource_mut::<ActiveGraph>()
                .set(DefaultGraph::default()),
        }
        rig.update();
    }
    cameras
        .into_iter()
        .for_each(|camera| rig.entity(camera).despawn());
    rig.rest()
        .expect_same(&before, "with the first camera alone again");
    assert_eq!(textures(&rig), textures_before);
}
