//! Runs each of Bevy's examples in a window, with the plugin and without, on a fixed clock, and
//! compares a frame in motion and a frame at rest. `run` appends the examples to this file.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
    time::Duration,
};

use bevy::{
    app::PluginGroupBuilder,
    asset::RenderAssetUsages,
    diagnostic::FrameCount,
    image::{CompressedImageFormats, ImageSampler, ImageType},
    prelude::*,
    render::{
        RenderPlugin,
        view::screenshot::{Screenshot, save_to_disk},
    },
    time::TimeUpdateStrategy,
    winit::WinitSettings,
};
use bevy_strata::prelude::*;

/// The clock stands still while assets load, runs for these frames, and stands still again.
const MOVING: std::ops::Range<u32> = 8..14;
const SHOTS: [(&str, u32); 2] = [("moving", MOVING.end - 1), ("resting", MOVING.end + 12)];
const SIDES: [&str; 2] = ["strata", "stock"];

fn picture_path(folder: &Path, example: &str, shot: &str, side: &str) -> PathBuf {
    folder.join(format!("{}-{shot}-{side}.png", example.replace('/', "-")))
}

/// What the examples add in place of Bevy's.
pub struct DefaultPlugins;

impl PluginGroup for DefaultPlugins {
    fn build(self) -> PluginGroupBuilder {
        let render = RenderPlugin {
            synchronous_pipeline_compilation: true,
            ..default()
        };
        bevy::DefaultPlugins.set(render).add(direct)
    }
}

fn direct(app: &mut App) {
    let [folder, example, side] = [1, 2, 3].map(|index| env::args().nth(index).unwrap());
    if side == SIDES[0] {
        app.add_plugins(StrataPlugin::default());
    }
    let world = app.world_mut();
    for mut window in world.query::<&mut Window>().iter_mut(world) {
        window.resolution.set(640.0, 360.0);
    }
    let paths = SHOTS.map(|(shot, _)| picture_path(folder.as_ref(), &example, shot, &side));
    let direct_frame = move |mut commands: Commands, frame: Res<FrameCount>| {
        let step = Duration::from_millis(if MOVING.contains(&frame.0) { 70 } else { 0 });
        commands.insert_resource(TimeUpdateStrategy::ManualDuration(step));
        commands.insert_resource(WinitSettings::continuous());
        if frame.0 < MOVING.start / 2 {
            std::thread::sleep(Duration::from_millis(100));
        }
        for (path, _) in paths
            .iter()
            .zip(SHOTS)
            .filter(|(_, shot)| shot.1 == frame.0)
        {
            let mut shot = commands.spawn(Screenshot::primary_window());
            shot.observe(save_to_disk(path.clone()));
        }
        if paths[1].exists() || frame.0 > 100 {
            commands.write_message(AppExit::Success);
        }
    };
    app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO))
        .add_systems(First, direct_frame.after(bevy::time::TimeSystems))
        .add_systems(Last, say_why_it_draws);
}

fn say_why_it_draws(frame: Res<FrameCount>, status: If<Res<GraphStatus>>) {
    if frame.0 == SHOTS[1].1 {
        let (plan, reasons) = status.reasons();
        let scenes = plan.steps.iter().zip(reasons);
        let mut scenes = scenes.filter(|(step, _)| step.name.ends_with("/capture"));
        match scenes.find_map(|(_, reason)| reason) {
            Some(reason) => println!("strata: drawn at rest: {reason}"),
            None => println!("strata: kept at rest"),
        }
        for error in status.errors() {
            println!("strata: {error}");
        }
    }
}

fn read(path: &Path) -> Option<Vec<u8>> {
    let (formats, usage) = (CompressedImageFormats::NONE, RenderAssetUsages::all());
    let (bytes, png) = (std::fs::read(path).ok()?, ImageType::Extension("png"));
    let image = Image::from_buffer(&bytes, png, formats, true, ImageSampler::Default, usage);
    image.ok()?.data
}

/// Prints a line, and returns whether every pixel is within 2/255.
fn compare(folder: &Path, example: &str) -> std::io::Result<bool> {
    let mut notes = Vec::new();
    for side in SIDES {
        for (shot, _) in SHOTS {
            _ = std::fs::remove_file(picture_path(folder, example, shot, side));
        }
        let mut run = Command::new(env::current_exe()?);
        let output = run.arg(folder).args([example, side]).output()?;
        let log = picture_path(folder, example, "log", side).with_extension("txt");
        std::fs::write(log, output.stderr)?;
        let said = String::from_utf8_lossy(&output.stdout);
        let said = said
            .lines()
            .filter_map(|line| line.strip_prefix("strata: "));
        notes.extend(said.map(String::from));
        notes.extend((!output.status.success()).then(|| format!("{side} failed")));
    }
    let differing = SHOTS.map(|(shot, _)| {
        let [ours, stock] = SIDES.map(|side| read(&picture_path(folder, example, shot, side)));
        let (ours, stock) = (ours?, stock?);
        let pixels = ours.chunks(4).zip(stock.chunks(4));
        let differs = |(a, b): &(&[u8], &[u8])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 2);
        Some(pixels.filter(differs).count())
    });
    let verdict = match differing {
        [Some(0), Some(0)] => "same".to_owned(),
        [Some(moving), Some(resting)] => format!("DIFFERS in {moving} and {resting} pixels"),
        _ => "NO PICTURE".to_owned(),
    };
    println!("{example:<48} {verdict}; {}", notes.join("; "));
    Ok(differing == [Some(0); 2])
}

fn main() -> std::io::Result<ExitCode> {
    let arguments: Vec<_> = env::args().collect();
    if let Some(chosen) = arguments.get(2) {
        let mut examples = EXAMPLES.iter();
        examples.find(|example| example.0 == chosen).unwrap().1();
        return Ok(ExitCode::SUCCESS);
    }
    let mut all_same = true;
    for (example, _) in EXAMPLES {
        all_same &= compare(arguments[1].as_ref(), example)?;
    }
    println!("The pictures and logs are in {}", arguments[1]);
    Ok(ExitCode::from(u8::from(!all_same)))
}
