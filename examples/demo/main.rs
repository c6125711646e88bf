//! Meshes, an SDF shape, a minimap and a HUD, all drawn by one graph. It needs no files.

#[path = "../common/mod.rs"]
#[expect(dead_code, reason = "the demo has a command line of its own")]
mod common;
mod hud;
mod model;
mod scene;

use std::path::PathBuf;

use bevy::{asset::UnapprovedPathMode, prelude::*};
use clap::Parser;

#[derive(Parser)]
#[command(about = "Shows bevy_strata in a window or, with no display, writes demo.png")]
struct Options {
    #[command(flatten)]
    output: common::Output,
    /// Put this .gltf or .glb file in the middle, and play its first animation.
    #[arg(long, value_name = "FILE")]
    gltf: Option<PathBuf>,
}

fn main() -> AppExit {
    let Options { output, gltf } = Options::parse();
    let model = match gltf.as_deref().map(model::File::find).transpose() {
        Ok(model) => model,
        Err(error) => {
            eprintln!("error: {error}");
            return AppExit::error();
        }
    };
    let plugins = DefaultPlugins.set(AssetPlugin {
        watch_for_changes_override: Some(false),
        // The model may be anywhere, and so may its textures.
        unapproved_path_mode: UnapprovedPathMode::Allow,
        ..default()
    });
    output.show(plugins, |app| {
        app.add_plugins((scene::plugin, hud::plugin));
        #[cfg(feature = "inspector")]
        app.add_plugins(bevy_strata::inspector::InspectorPlugin::default());
        if let Some(file) = model {
            app.insert_resource(file).add_plugins(model::plugin);
        }
    })
}
