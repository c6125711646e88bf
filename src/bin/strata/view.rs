//! `strata view`.

use std::process::ExitCode;

use bevy::{
    asset::AssetPath,
    input::mouse::{AccumulatedMouseScroll, MouseScrollUnit},
    log::{Level, LogPlugin},
    prelude::*,
};
use bevy_egui::input::egui_wants_any_pointer_input;
use bevy_strata::{
    inspector::{Inspector, InspectorPlugin, Tab},
    prelude::*,
    sdf::{SdfErrors, ir::Uniforms},
};

use crate::{
    Error, Lens, Live, eval,
    file::SdfFile,
    stage::{self, Shot},
};

#[derive(Resource)]
struct Viewing {
    name: String,
    lens: Lens,
}

pub fn run(file: SdfFile, lens: Lens, live: &Live) -> Result<ExitCode, Error> {
    if cfg!(target_os = "linux") && std::env::var_os("DISPLAY").is_none_or(|name| name.is_empty()) {
        return Err("there is no display to open a window on; `strata render` needs none".into());
    }
    eval::adapter()?;
    let (folder, path) = file.into_asset();
    let assets = AssetPlugin {
        file_path: folder.to_string_lossy().into(),
        watch_for_changes_override: Some(true),
        ..default()
    };
    let log = LogPlugin {
        level: Level::WARN,
        ..default()
    };
    let mut app = App::new();
    let settings = Inspector {
        tab: Tab::Sdf,
        ..default()
    };
    let orbit = orbit.run_if(not(egui_wants_any_pointer_input));
    app.add_plugins((
        DefaultPlugins.set(assets).set(log),
        StrataPlugin::default(),
        InspectorPlugin { settings },
    ))
    .insert_resource(Viewing {
        name: path.display().to_string(),
        lens,
    })
    .add_systems(Update, ((frame, orbit, place_camera).chain(), show_errors));

    let world = app.world_mut();
    let shape = SdfShape(world.load_asset(AssetPath::from_path_buf(path)));
    let mut entity = world.spawn((shape, live.parameters()));
    if let Some(seconds) = live.time {
        entity.insert(SdfClock { seconds });
    }
    app.add_systems(Startup, |world: &mut World| {
        let sky = stage::dress(world);
        world.spawn((Camera3d::default(), sky));
        world.spawn(DirectionalLight::default());
    });
    Ok(if app.run().is_success() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Frames the shape when it first loads, and when F is pressed.
fn frame(
    mut commands: Commands,
    viewing: Res<Viewing>,
    keys: Res<ButtonInput<KeyCode>>,
    assets: Res<Assets<Sdf>>,
    window: Single<&Window>,
    shape: Single<(&SdfShape, &SdfParameters, Option<&SdfClock>)>,
    camera: Single<(Entity, Has<Shot>), With<Camera3d>>,
) {
    let ((shape, parameters, clock), (camera, is_framed)) = (*shape, *camera);
    let wanted = !is_framed || keys.just_pressed(KeyCode::KeyF);
    let Some(sdf) = assets.get(shape.id()).filter(|_| wanted) else {
        return;
    };
    let uniforms = Uniforms {
        params: &parameters.values(&sdf.compiled),
        time: clock.map_or(0.0, |clock| clock.seconds),
    };
    let mut lens = viewing.lens;
    if is_framed {
        (lens.eye, lens.look_at) = (None, None);
    }
    let aspect = window.width().max(1.0) / window.height().max(1.0);
    commands
        .entity(camera)
        .insert(Shot::new(lens, &sdf.compiled, uniforms, aspect));
}

fn orbit(
    buttons: Res<ButtonInput<MouseButton>>,
    mut moves: MessageReader<CursorMoved>,
    scroll: Res<AccumulatedMouseScroll>,
    window: Single<&Window>,
    mut shot: Single<&mut Shot>,
) {
    let drag =
        moves.read().filter_map(|moved| moved.delta).sum::<Vec2>() / window.height().max(1.0);
    let mut rotation = shot.transform().rotation;
    let (mut target, mut distance) = (shot.target, shot.eye.distance(shot.target));
    if buttons.pressed(MouseButton::Left) {
        let (yaw, pitch, _) = rotation.to_euler(EulerRot::YXZ);
        let pitch = (pitch - drag.y * 4.0).clamp(-1.55, 1.55);
        rotation = Quat::from_euler(EulerRot::YXZ, yaw - drag.x * 4.0, pitch, 0.0);
    } else if buttons.any_pressed([MouseButton::Right, MouseButton::Middle]) {
        target +=
            rotation * Vec3::new(-drag.x, drag.y, 0.0) * 2.0 * distance * (shot.fov / 2.0).tan();
    } else if scroll.delta.y == 0.0 {
        return;
    }
    let lines = match scroll.unit {
        MouseScrollUnit::Line => scroll.delta.y,
        MouseScrollUnit::Pixel => scroll.delta.y / MouseScrollUnit::SCROLL_UNIT_CONVERSION_FACTOR,
    };
    distance = (distance * 0.9_f32.powf(lines)).clamp(shot.radius * 1e-3, shot.radius * 1e4);
    (shot.eye, shot.target) = (target + rotation * Vec3::Z * distance, target);
}

fn place_camera(
    mut commands: Commands,
    camera: Single<(&Shot, &mut Transform, &mut Projection), Changed<Shot>>,
    sun: Single<Entity, With<DirectionalLight>>,
) {
    let (shot, mut transform, mut projection) = camera.into_inner();
    // Bevy sets the aspect ratio from the window.
    (*transform, *projection) = (shot.transform(), shot.projection(1.0));
    commands.entity(*sun).insert(shot.sun());
}

/// The title has the first error. The terminal has them all.
fn show_errors(viewing: Res<Viewing>, errors: Res<SdfErrors>, mut window: Single<&mut Window>) {
    let title = match errors.iter().find_map(|(_, errors)| errors.0.first()) {
        Some(error) => format!("{}: {}", error.location, error.message),
        None => viewing.name.clone(),
    };
    if window.title != title {
        window.title = title;
    }
}
