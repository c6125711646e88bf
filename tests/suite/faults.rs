//! Lost devices, small adapters and impossible settings end in a right picture or one message.

use bevy::{
    camera::{Hdr, RenderTarget},
    image::ToExtents,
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

/// With no optional features, and the plugin if `is_ours`.
pub fn small_adapter(priority: WgpuSettingsPriority, limits: wgpu::Limits, is_ours: bool) -> Rig {
    let settings = WgpuSettings {
        priority,
        limits,
        features: wgpu::Features::empty(),
        ..default()
    };
    let small = RenderPlugin {
        render_creation: settings.into(),
        synchronous_pipeline_compilation: true,
        ..default()
    };
    Rig::custom(
        |plugins| plugins.set(small),
        |app| _ = is_ours.then(|| app.add_plugins(StrataPlugin::default())),
    )
}

/// Shadows with a caster that moves, against stock Bevy on the same adapter. Then a stack.
fn expect_same_on(priority: WgpuSettingsPriority, limits: wgpu::Limits) {
    let mut rigs =
        [true, false].map(|is_ours| small_adapter(priority.clone(), limits.clone(), is_ours));
    let [ours, stock] = rigs.each_mut().map(|rig| {
        parity::lit_scene(rig, Msaa::Off);
        let mover = parity::solid(rig, Cuboid::from_length(0.5), RED, Vec3::Y);
        rig.let_casters_rest();
        for _ in 0..4 {
            rig.get_mut::<Transform>(mover).translation.x += 0.2;
            rig.update();
        }
        rig.last_picture()
    });
    ours.expect_same(&stock, "a moving caster");
    let [rig, _] = &mut rigs;
    rig.clear();
    stack(rig);
    expect_stack(rig);
}

#[test]
fn an_adapter_with_only_webgpus_limits_draws_the_same() {
    expect_same_on(WgpuSettingsPriority::WebGPU, default());
}

#[test]
fn an_adapter_without_compute_draws_the_same() {
    // Bevy asks only a process's first device whether it has storage buffers.
    if !is_in_a_process_of_its_own() {
        return;
    }
    expect_same_on(
        WgpuSettingsPriority::WebGL2,
        wgpu::Limits::downlevel_webgl2_defaults(),
    );
}

#[test]
fn an_unsupported_sample_count_is_lowered_with_one_message() {
    // WebGPU has 1 and 4.
    let mut rig = small_adapter(WgpuSettingsPriority::WebGPU, default(), true).expect_errors();
    rig.quad(RED, 1.0, ());
    for (index, (wanted, given)) in [(Msaa::Sample8, Msaa::Sample4), (Msaa::Sample2, Msaa::Off)]
        .into_iter()
        .enumerate()
    {
        let camera = rig.camera((clearing(0, BLUE), wanted));
        rig.picture().expect(128, 128, [255, 0, 0]);
        assert_eq!(rig.world().get(camera), Some(&given));
        let errors = rig.status().errors();
        assert!(
            errors.len() == index + 1 && errors[index].contains("MSAA"),
            "{errors:?}"
        );
        rig.entity(camera).despawn();
    }
}

#[test]
fn an_empty_or_oversized_target_is_one_message() {
    let mut rig = Rig::new().expect_errors();
    stack(&mut rig);
    let image = bevy_strata::headless::target(rig.world_mut(), UVec2::ZERO);
    let target = RenderTarget::from(image.clone());
    let ours = rig.camera((clearing(2, GREEN), target.clone()));
    rig.panel(ours, RED, [0, 0, 2, 2]);
    rig.camera((overlay(3), StockCamera, target));
    let limit = rig
        .world()
        .resource::<RenderDevice>()
        .limits()
        .max_texture_dimension_2d;
    for (size, messages) in [
        ([0, 0], 1),
        ([8, 8], 1),
        ([limit + 1, 1], 2),
        ([9, 0], 3),
        ([9, 9], 3),
    ] {
        let mut images = rig.world_mut().resource_mut::<Assets<Image>>();
        images
            .get_mut(&image)
            .unwrap()
            .resize(UVec2::from(size).to_extents());
        expect_stack(&mut rig);
        let errors = rig.status().errors();
        assert_eq!(errors.len(), messages, "{errors:?}");
        assert!(
            errors
                .iter()
                .all(|error| error.contains("each side must be"))
        );
    }
    rig.picture_of(&image)
        .expect(8, 8, [0, 255, 0])
        .expect(0, 0, [255, 0, 0]);
}

#[test]
fn the_picture_returns_after_numbers_that_are_none() {
    let mut rig = Rig::new();
    parity::lit_scene(&mut rig, Msaa::Off);
    parity::lamps(&mut rig);
    let before = rig.rest();
    let world = rig.world_mut();
    let mut placed = world.query::<(Entity, &Transform)>();
    let placed: Vec<_> = placed
        .iter(world)
        .map(|(entity, &place)| (entity, place))
        .collect();
    for (entity, place) in placed {
        let nowhere = [
            place.with_translation(Vec3::NAN),
            place.with_translation(Vec3::INFINITY),
            place.with_scale(Vec3::ZERO),
            place.with_rotation(Quat::NAN),
        ];
        for place in nowhere.into_iter().chain([place]) {
            rig.entity(entity).insert(place);
            rig.update();
        }
    }
    rig.rest().expect_same(&before, "with every number back");
}

#[test]
fn the_picture_returns_on_a_new_device() {
    let mut rig = Rig::new();
    stack(&mut rig);
    expect_stack(&mut rig);
    lose_device(&mut rig);
    expect_stack(&mut rig);
}

/// Destroys the device, and runs until the app has made another.
pub fn lose_device(rig: &mut Rig) {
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
}
