//! Runs an example in a window, or draws one picture of it.

pub mod park;

use std::{
    error::Error,
    path::{Path, PathBuf},
    time::Duration,
};

use bevy::{
    app::PluginGroupBuilder, camera::RenderTarget, prelude::*, time::TimeUpdateStrategy,
    winit::WinitPlugin,
};
use bevy_strata::{headless, prelude::*};
use clap::Parser;

const SIZE: UVec2 = UVec2::new(1280, 720);

#[derive(Parser)]
pub struct Output {
    /// Write a picture to this PNG file and open no window.
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

/// No picture is taken while an entity has this.
#[derive(Component)]
pub struct Loading;

/// The whole `main` of an example, which is shown in the park.
pub fn run(example: fn(&mut App)) -> AppExit {
    Output::parse().show(DefaultPlugins.build(), |app| {
        app.add_plugins((park::plugin, example));
    })
}

impl Output {
    pub fn show(self, plugins: PluginGroupBuilder, example: impl FnOnce(&mut App)) -> AppExit {
        let name = env!("CARGO_CRATE_NAME");
        let has_display = !cfg!(target_os = "linux")
            || std::env::var_os("DISPLAY").is_some_and(|display| !display.is_empty());
        let file = self
            .out
            .or_else(|| (!has_display).then(|| format!("{name}.png").into()));
        let plugins = match file {
            Some(_) => headless::plugins(plugins.disable::<WinitPlugin>()),
            None => plugins.set(WindowPlugin {
                primary_window: Some(Window {
                    title: format!("bevy_strata: {name}"),
                    resolution: SIZE.into(),
                    ..default()
                }),
                ..default()
            }),
        };
        let mut app = App::new();
        app.add_plugins((plugins, StrataPlugin::default()));
        example(&mut app);
        let Some(file) = file else {
            return app.run();
        };
        photograph(&mut app, &file).unwrap_or_else(|error| {
            eprintln!("error: cannot write {}: {error}", file.display());
            AppExit::error()
        })
    }
}

/// Sends every camera that is spawned from now on to a new image.
pub fn draw_to_image(app: &mut App, size: UVec2) -> Handle<Image> {
    let image = headless::target(app.world_mut(), size);
    let target = RenderTarget::from(image.clone());
    app.add_observer(move |added: On<Add, Camera>, mut commands: Commands| {
        commands.entity(added.entity).insert(target.clone());
    });
    image
}

fn photograph(app: &mut App, file: &Path) -> Result<AppExit, Box<dyn Error>> {
    let image = draw_to_image(app, SIZE);
    app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO));
    headless::start(app);
    let mut loading = app.world_mut().query::<&Loading>();
    loop {
        app.update();
        if let Some(exit) = app.should_exit() {
            return Ok(exit);
        }
        if loading.iter(app.world()).next().is_none() {
            break;
        }
    }
    headless::settle(app)?;
    let picture = headless::read(app, &image)?.try_into_dynamic()?;
    picture.to_rgb8().save(file)?;
    println!("wrote {}", file.display());
    Ok(app.should_exit().unwrap_or(AppExit::Success))
}
