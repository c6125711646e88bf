//! The cases that run a whole app.

use bevy::{camera::RenderTarget, math::bounding::Aabb3d, prelude::*};
use bevy_strata::{
    prelude::*,
    sdf::{MeshOptions, SdfStats},
};

use super::{Rig, plain::Plain, scenes::Boxes};
use crate::{
    Options, Outcome,
    frames::{Stage, Timed, against_stock},
    report::{Measurement, median, time},
};

const TRINKET: &str = "
    stem = box((0.35, 1.2, 0.35)) |> twist(2) |> material(color: (0.8, 0.5, 0.1))
    head = sphere(0.35) |> translate((0, 0.7, 0)) |> material(color: (0.1, 0.3, 0.8))
    halo = torus(0.45, 0.07) |> material(color: 0.9, metallic: 1)
    render union(stem, head, halo, smooth: 0.1)";

#[derive(Component)]
struct Spins;

/// A camera that circles a floor under a sun.
fn stage(app: &mut App, radius: f32) {
    let world = app.world_mut();
    let target = RenderTarget::from(world.resource::<Stage>().target.clone());
    world.spawn((Camera3d::default(), target));
    let sun = DirectionalLight {
        shadow_maps_enabled: true,
        illuminance: 4000.0,
        ..default()
    };
    world.spawn((
        sun,
        Transform::from_xyz(3.0, 5.0, 2.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    let floor = Mesh3d(world.add_asset(Plane3d::new(Vec3::Y, Vec2::splat(40.0))));
    let grey = MeshMaterial3d::<StandardMaterial>(world.add_asset(Color::srgb(0.5, 0.5, 0.5)));
    world.spawn((floor, grey, Transform::from_xyz(0.0, -0.6, 0.0)));
    let circle = move |mut camera: Single<&mut Transform, With<Camera>>, time: Res<Time>| {
        let place =
            Quat::from_rotation_y(0.3 * time.elapsed_secs()) * Vec3::new(0.0, 0.45, 1.0) * radius;
        **camera = Transform::from_translation(place).looking_at(Vec3::ZERO, Vec3::Y);
    };
    let spin = |mut all: Query<&mut Transform, With<Spins>>| {
        all.iter_mut().for_each(|mut one| one.rotate_y(0.02))
    };
    app.add_systems(Update, (circle, spin));
}

/// 1,000 spinning entities, lit and shadowed, against the same shape as meshes in stock Bevy.
pub fn entities(options: &Options) -> Outcome {
    let sdf = Sdf::from_source(TRINKET)?;
    let mesh = sdf.compiled.to_mesh(MeshOptions::default())?;
    let places = (0..1000_u16).map(|index| {
        let place = Vec3::new(
            f32::from(index % 40) - 19.5,
            0.0,
            f32::from(index / 40) - 12.0,
        ) * 1.3;
        (Spins, Transform::from_translation(place))
    });
    let shapes = |app: &mut App| {
        stage(app, 30.0);
        let shape = SdfShape(app.world_mut().add_asset(sdf.clone()));
        app.world_mut()
            .spawn_batch(places.clone().map(move |place| (place, shape.clone())));
    };
    let meshes = |app: &mut App| {
        stage(app, 30.0);
        let world = app.world_mut();
        let look = (
            Mesh3d(world.add_asset(mesh)),
            MeshMaterial3d::<StandardMaterial>(world.add_asset(Color::WHITE)),
        );
        world.spawn_batch(places.clone().map(move |place| (place, look.clone())));
    };
    let measurement = against_stock(options, "sdf-entities", shapes, meshes)?;

    // As a game runs, with the CPU a frame ahead of the GPU.
    let mut timed = Timed::new(options, true, shapes)?;
    let frames = options.frames.unwrap_or(60).max(1);
    let overlapped = time(|| {
        (1..frames).for_each(|_| timed.app.update());
        timed.frame()
    });
    let bytes = timed.app.world().resource::<SdfStats>().get().bytes;
    Ok(measurement
        .with("back_to_back_ms", overlapped / frames as f64)
        .with("tracer_mib", bytes as f64 / f64::from(1 << 20)))
}

/// From the new text of a file of 1,000 shapes to its finished picture, against compiling the same
/// field as straight-line code.
pub fn reload(options: &Options) -> Outcome {
    let boxes = Boxes::new(1000, false).source();
    let first = Sdf::from_source(&boxes)?;
    let mut handle = Handle::default();
    let mut timed = Timed::new(options, true, |app| {
        stage(app, 3.5);
        handle = app.world_mut().add_asset(first);
        app.world_mut().spawn(SdfShape(handle.clone()));
    })?;
    let mut save = |source: String| {
        time(|| {
            let sdf = Sdf::from_source(&source).expect("the edit compiles");
            _ = timed
                .app
                .world_mut()
                .resource_mut::<Assets<Sdf>>()
                .insert(&handle, sdf);
            timed.frame()
        })
    };
    // A number that no earlier run has had keeps the driver's shader cache out of it.
    let unique = std::time::UNIX_EPOCH.elapsed()?.subsec_micros() as f32 * 1e-8;
    let added = |shape: String| boxes.replace("union(", &format!("union({shape}, "));
    let new_kind = |edit: u8| {
        added(format!(
            "torus(1, {})",
            0.05 + unique + 0.01 * f32::from(edit)
        ))
    };
    let new_shader = median((0..3).map(new_kind).map(&mut save).collect());
    let moved = |edit: u8| new_kind(2).replacen("box((0.", &format!("box((0.0{edit}"), 1);
    let same_shader = median((0..3).map(moved).map(&mut save).collect());

    let (rig, shape) = (Rig::new(options)?, bevy_strata::sdf::compile(&new_kind(0))?);
    let bounds = Aabb3d::new(Vec3::ZERO, Vec3::ONE);
    let plain = time(|| {
        Plain::new(
            &rig.device,
            &rig.queue,
            &shape.wgsl,
            bounds,
            rig.size,
            rig.pixel(),
        )
    });
    Ok(
        Measurement::new(new_shader, "compiling straight-line code", plain)
            .with("same_shader_ms", same_shader),
    )
}
