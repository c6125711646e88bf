//! Shapes with impossible numbers, on small adapters and on a device that is lost.

use bevy::{
    core_pipeline::prepass::{DepthPrepass, MotionVectorPrepass, NormalPrepass},
    prelude::*,
    render::settings::WgpuSettingsPriority,
};
use bevy_strata::prelude::*;

use crate::{
    faults::{lose_device, small_adapter},
    rig::*,
    trace_scene::{RED_BALL, expect_disc},
};

fn sun(rig: &mut Rig) {
    rig.spawn(DirectionalLight {
        shadow_maps_enabled: true,
        ..default()
    });
}

#[test]
fn impossible_numbers_harm_no_other_shape_and_are_forgotten() {
    let mut rig = Rig::new();
    let camera = rig.camera(());
    sun(&mut rig);
    let source = format!(
        "param size = 0.5\nparam turn = 0\n{}",
        RED_BALL.replace(
            "sphere(1)",
            "sphere(1) |> twist(turn) |> scale(size + time)"
        )
    );
    let wild = rig.shape(&source, ());
    let twin = rig.get_mut::<SdfShape>(wild).clone();
    rig.spawn((twin, Transform::from_xyz(1.5, 1.5, 0.0)));
    let sane = rig.picture();
    expect_disc(&sane, 32.0 * 2_f32.sqrt(), "two balls");

    for number in [
        f32::NAN,
        f32::INFINITY,
        -f32::INFINITY,
        f32::MAX,
        -1e20,
        1e12,
        1e-20,
        1e-42,
        0.0,
    ] {
        let transforms = [
            Transform::from_xyz(number, 0.0, 0.0),
            Transform::from_scale(Vec3::splat(number)),
            Transform::from_scale(Vec3::new(1.0, number, 1.0)),
            Transform::from_rotation(Quat::from_xyzw(number, 0.0, 0.0, number)),
        ];
        let mut after = |change: &dyn Fn(EntityWorldMut)| {
            change(rig.entity(wild));
            // Whatever the wild one shows as, it is red too.
            rig.next_picture().expect(224, 32, [255, 0, 0]);
            rig.entity(wild)
                .remove::<(SdfParameters, SdfClock)>()
                .insert(Transform::IDENTITY);
        };
        for transform in transforms {
            after(&|mut wild| _ = wild.insert(transform));
        }
        for name in ["size", "turn"] {
            after(&|mut wild| _ = wild.insert(SdfParameters::default().with(name, number)));
        }
        after(&|mut wild| _ = wild.insert(SdfClock { seconds: number }));
    }
    rig.next_picture()
        .expect_same(&sane, "with sane numbers again");

    let place = *rig.get_mut::<Transform>(camera);
    for transform in [
        place.with_translation(Vec3::NAN),
        place.with_scale(Vec3::ZERO),
        place,
    ] {
        rig.entity(camera).insert(transform);
        rig.update();
    }
    rig.next_picture()
        .expect_same(&sane, "with a sane camera again");
}

#[test]
fn webgpus_default_limits_are_enough() {
    let mut rig = small_adapter(WgpuSettingsPriority::WebGPU, default(), true);
    rig.camera((DepthPrepass, NormalPrepass, MotionVectorPrepass));
    sun(&mut rig);
    rig.shape(RED_BALL, ());
    expect_disc(&rig.picture(), 64.0, "a ball");
}

#[test]
fn without_compute_shapes_are_left_out_with_one_message() {
    if !is_in_a_process_of_its_own() {
        return;
    }
    let limits = wgpu::Limits::downlevel_webgl2_defaults();
    let mut rig = small_adapter(WgpuSettingsPriority::WebGL2, limits, true);
    rig.camera((Msaa::Off, SdfLayer::default()));
    rig.quad(GREEN, 1.0, ());
    // Until there is a shape there is nothing to say.
    let meshes = rig.picture();
    meshes.expect(128, 128, [0, 255, 0]);

    let mut rig = rig.expect_errors();
    rig.shape(RED_BALL, ());
    rig.picture().expect_same(&meshes, "with a shape");
    let errors = rig.status().errors();
    assert!(
        errors.len() == 1 && errors[0].contains("compute"),
        "{errors:?}"
    );
}

#[test]
fn shapes_return_on_a_new_device() {
    let mut rig = Rig::new();
    rig.camera(());
    rig.shape(RED_BALL, ());
    expect_disc(&rig.picture(), 64.0, "on the first device");
    lose_device(&mut rig);
    expect_disc(&rig.picture(), 64.0, "on the second device");
}
