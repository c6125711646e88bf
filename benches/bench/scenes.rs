//! A field of spheres under a sun, and what moves in it.

use bevy::{
    camera::{RenderTarget, Viewport},
    core_pipeline::{Core3d, upscaling::upscaling},
    ecs::schedule::ScheduleLabel,
    prelude::*,
    render::{RenderApp, camera::CameraRenderGraph},
};

use crate::{
    Case, Options, Outcome,
    frames::{Stage, Timed, against_stock, race},
};

pub const CASES: &[Case] = &[
    Case::new("still", |options| at_rest(options, "still", STILL, |_| {})),
    Case::new("tick", |options| {
        at_rest(
            options,
            "tick",
            Scene {
                labels: 50,
                label_ticks: true,
                ..STILL
            },
            |_| {},
        )
    }),
    Case::new("still-app", |options| {
        at_rest(options, "still-app", STILL, crate::furniture::add)
    }),
    Case::new("moving", |options| run(options, "moving", MOVING)),
    Case::new("hud", |options| {
        run(
            options,
            "hud",
            Scene {
                labels: 1000,
                ..MOVING
            },
        )
    }),
    Case::new("lamps", |options| {
        run(options, "lamps", Scene { lamps: 8, ..MOVING })
    }),
    Case::new("quad", |options| {
        run(
            options,
            "quad",
            Scene {
                views_across: 2,
                ..MOVING
            },
        )
    }),
    Case::new("wall", |options| {
        run(
            options,
            "wall",
            Scene {
                views_across: 4,
                ..MOVING
            },
        )
    }),
    Case::new("crowd", |options| {
        run(
            options,
            "crowd",
            Scene {
                one_mover_in: Some(50),
                ..MOVING
            },
        )
    }),
    Case::new("chaos", |options| {
        run(
            options,
            "chaos",
            Scene {
                one_mover_in: Some(1),
                sun_moves: true,
                ..MOVING
            },
        )
    }),
];

#[derive(Resource, Clone, Copy)]
pub struct Scene {
    cameras_orbit: bool,
    views_across: u32,
    labels: usize,
    label_ticks: bool,
    /// Shadow-casting point lights, which take the sun's shadows' place.
    lamps: usize,
    one_mover_in: Option<usize>,
    sun_moves: bool,
}

pub const STILL: Scene = Scene {
    cameras_orbit: false,
    views_across: 1,
    labels: 0,
    label_ticks: false,
    lamps: 0,
    one_mover_in: None,
    sun_moves: false,
};

const MOVING: Scene = Scene {
    cameras_orbit: true,
    ..STILL
};

/// The field is this many units across, however many spheres it has.
const FIELD: f32 = 60.0;

#[derive(Component)]
struct Orbit(f32);

#[derive(Component)]
struct Bob(Vec3);

#[derive(Component)]
struct Ticking;

fn run(options: &Options, name: &str, scene: Scene) -> Outcome {
    against_stock(
        options,
        name,
        |app| scene.add_to(app),
        |app| scene.add_to(app),
    )
}

/// Also times the floor: a stock app whose camera does nothing but copy its last picture out.
fn at_rest(options: &Options, name: &str, scene: Scene, furnish: fn(&mut App)) -> Outcome {
    #[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
    struct OnlyPresent;
    let setup = move |app: &mut App| {
        scene.add_to(app);
        furnish(app);
    };
    let measurement = against_stock(options, name, setup, setup)?;
    let mut floor = Timed::new(options, false, |app| {
        setup(app);
        app.sub_app_mut(RenderApp)
            .add_systems(OnlyPresent, upscaling);
        app.add_systems(
            Update,
            |mut cameras: Query<&mut CameraRenderGraph>,
             frame: Res<bevy::diagnostic::FrameCount>| {
                for mut schedule in cameras
                    .iter_mut()
                    .filter(|schedule| frame.0 > 2 && schedule.0 == Core3d.intern())
                {
                    schedule.set(OnlyPresent);
                }
            },
        );
    })?;
    let [(floor_ms, _)] = race(options, [&mut floor]);
    Ok(measurement.with("floor_ms", floor_ms))
}

impl Scene {
    pub fn add_to(self, app: &mut App) {
        app.insert_resource(self)
            .add_systems(Startup, (spheres, lights, cameras_and_labels))
            .add_systems(Update, (bob, tick))
            .add_systems(Update, orbit.run_if(move || self.cameras_orbit))
            .add_systems(Update, turn_sun.run_if(move || self.sun_moves));
    }
}

fn spheres(
    mut commands: Commands,
    (stage, scene): (Res<Stage>, Res<Scene>),
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) -> Result {
    let floor = meshes.add(Plane3d::default().mesh().size(FIELD * 1.5, FIELD * 1.5));
    commands.spawn((
        Mesh3d(floor),
        MeshMaterial3d(materials.add(Color::srgb(0.5, 0.5, 0.5))),
    ));
    let across = (stage.meshes as f32).sqrt().ceil() as usize;
    let spacing = FIELD / across as f32;
    let sphere = meshes.add(Sphere::new(spacing * 0.35).mesh().ico(2)?);
    let paints: Vec<_> = (0..16_u8)
        .map(|paint| materials.add(Color::hsl(f32::from(paint) * 22.5, 0.7, 0.5)))
        .collect();
    for index in 0..stage.meshes {
        let cell = Vec2::new((index % across) as f32, (index / across) as f32) + 0.5;
        let home = (cell * spacing - FIELD / 2.0).extend(spacing * 0.35).xzy();
        let mut entity = commands.spawn((
            Mesh3d(sphere.clone()),
            MeshMaterial3d(paints[index % 16].clone()),
            Transform::from_translation(home),
        ));
        // Scattered over the field, and not one row of it.
        if scene
            .one_mover_in
            .is_some_and(|one_in| (index + index / across * 7).is_multiple_of(one_in))
        {
            entity.insert(Bob(home));
        }
    }
    Ok(())
}

fn lights(mut commands: Commands, scene: Res<Scene>) {
    let sun = DirectionalLight {
        illuminance: if scene.lamps == 0 { 8000.0 } else { 300.0 },
        shadow_maps_enabled: scene.lamps == 0,
        ..default()
    };
    commands.spawn((
        sun,
        Transform::from_xyz(4.0, 6.0, 2.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    for index in 0..scene.lamps {
        let place = Vec2::from_angle(index as f32 / scene.lamps as f32 * std::f32::consts::TAU)
            * FIELD
            * 0.3;
        let lamp = PointLight {
            shadow_maps_enabled: true,
            intensity: 2e6,
            ..default()
        };
        commands.spawn((lamp, Transform::from_xyz(place.x, 4.0, place.y)));
    }
}

fn eye(angle: f32) -> Transform {
    let place = Vec2::from_angle(angle) * FIELD * 0.6;
    Transform::from_xyz(place.x, FIELD * 0.3, place.y).looking_at(Vec3::ZERO, Vec3::Y)
}

fn cameras_and_labels(mut commands: Commands, stage: Res<Stage>, scene: Res<Scene>) {
    let across = scene.views_across;
    let mut last = Entity::PLACEHOLDER;
    for index in 0..across * across {
        let physical_size = stage.size / across;
        let physical_position = UVec2::new(index % across, index / across) * physical_size;
        let viewport = (across > 1).then(|| Viewport {
            physical_position,
            physical_size,
            ..default()
        });
        let camera = Camera {
            order: index as isize,
            viewport,
            ..default()
        };
        let angle = 0.4 + index as f32;
        last = commands
            .spawn((
                Camera3d::default(),
                camera,
                RenderTarget::from(stage.target.clone()),
                eye(angle),
                Orbit(angle),
            ))
            .id();
    }
    for index in 0..scene.labels {
        let place = Node {
            position_type: PositionType::Absolute,
            left: percent((index % 25) * 4),
            top: percent((index / 25) as f32 * 2.5),
            ..default()
        };
        let mut label = commands.spawn((
            Text::new(format!("label {index}")),
            TextFont::from_font_size(12.0),
            place,
            UiTargetCamera(last),
        ));
        if scene.label_ticks && index == 0 {
            label.insert(Ticking);
        }
    }
}

fn orbit(time: Res<Time>, mut cameras: Query<(&Orbit, &mut Transform)>) {
    for (orbit, mut transform) in &mut cameras {
        *transform = eye(orbit.0 + time.elapsed_secs() * 0.3);
    }
}

fn bob(time: Res<Time>, mut movers: Query<(&Bob, &mut Transform)>) {
    for (Bob(home), mut transform) in &mut movers {
        transform.translation =
            *home + Vec3::Y * (1.0 + (time.elapsed_secs() * 3.0 + home.x).sin()) * 0.5;
    }
}

fn turn_sun(time: Res<Time>, mut sun: Single<&mut Transform, With<DirectionalLight>>) {
    sun.rotate_y(time.delta_secs() * 0.2);
}

fn tick(frame: Res<bevy::diagnostic::FrameCount>, mut labels: Query<&mut Text, With<Ticking>>) {
    for mut label in &mut labels {
        label.0 = format!("frame {}", frame.0);
    }
}
