//! Rendering without a window, a frame at a time: for tests, thumbnails and build tools.
//!
//! ```no_run
//! # use bevy::{prelude::*, camera::RenderTarget, winit::WinitPlugin};
//! # use bevy_strata::{headless, prelude::*};
//! let mut app = App::new();
//! app.add_plugins((headless::plugins(DefaultPlugins.build().disable::<WinitPlugin>()), StrataPlugin::default()));
//! headless::start(&mut app);
//! let image = headless::target(app.world_mut(), UVec2::new(640, 360));
//! app.world_mut().spawn((Camera3d::default(), RenderTarget::from(image.clone())));
//! headless::settle(&mut app)?;
//! let picture = headless::read(&app, &image)?;
//! # Ok::<(), headless::HeadlessError>(())
//! ```

use std::time::Duration;

use bevy::{
    app::{PluginGroupBuilder, PluginsState},
    asset::RenderAssetUsages,
    platform::time::Instant,
    prelude::*,
    render::{
        RenderApp, RenderPlugin, pipelined_rendering::PipelinedRenderingPlugin,
        render_asset::RenderAssets, render_resource::*, texture::GpuImage,
    },
    window::ExitCondition,
};

use crate::{
    gpu::{WaitingPipelines, read_texture},
    runtime::{GraphStatus, Outcome},
};

/// Why there is no picture.
#[derive(Debug, thiserror::Error)]
pub enum HeadlessError {
    /// The app has no render app on this thread.
    #[error("the app does not render, or renders on another thread")]
    NoRenderer,
    /// The image is not on the GPU, or cannot be copied from it.
    #[error("the image is not on the GPU as an uncompressed texture with `COPY_SRC`")]
    Unreadable,
    /// Something did not become ready.
    #[error("still waiting for {0}")]
    Unsettled(String),
}

/// Sets up `group`, which is `DefaultPlugins` less `WinitPlugin`, to have no window, render on the
/// calling thread, and compile each pipeline in the frame that needs it.
pub fn plugins(mut group: PluginGroupBuilder) -> PluginGroupBuilder {
    if group.contains::<PipelinedRenderingPlugin>() {
        group = group.disable::<PipelinedRenderingPlugin>();
    }
    let no_window = WindowPlugin {
        primary_window: None,
        exit_condition: ExitCondition::DontExit,
        ..default()
    };
    group.set(no_window).set(RenderPlugin {
        synchronous_pipeline_compilation: true,
        ..default()
    })
}

/// Finishes building the app, so that `App::update` can be called by hand.
pub fn start(app: &mut App) {
    while app.plugins_state() == PluginsState::Adding {
        bevy::tasks::tick_global_task_pools_on_main_thread();
    }
    app.finish();
    app.cleanup();
}

/// An sRGB image that a camera can draw to and [`read`] can read.
pub fn target(world: &mut World, size: UVec2) -> Handle<Image> {
    let mut image = Image::new_target_texture(size.x, size.y, TextureFormat::Rgba8UnormSrgb, None);
    image.texture_descriptor.usage |= TextureUsages::COPY_SRC;
    world.resource_mut::<Assets<Image>>().add(image)
}

/// Runs frames until no pipeline and no node has been waiting for three in a row. It waits three
/// seconds for a missing shader, and knows nothing of other assets: wait for those first.
pub fn settle(app: &mut App) -> Result<(), HeadlessError> {
    let give_up = Instant::now() + Duration::from_secs(120);
    let (mut quiet_frames, mut pipelines) = (0, WaitingPipelines::default());
    while quiet_frames < 3 {
        app.update();
        quiet_frames = match waiting_for(app, &mut pipelines)? {
            None => quiet_frames + 1,
            Some(what) if Instant::now() > give_up => return Err(HeadlessError::Unsettled(what)),
            Some(_) => 0,
        };
    }
    Ok(())
}

fn waiting_for(
    app: &App,
    pipelines: &mut WaitingPipelines,
) -> Result<Option<String>, HeadlessError> {
    if pipelines.look(render_world(app)?).is_compiling {
        return Ok(Some("a pipeline".to_owned()));
    }
    let (plan, outcomes) = app
        .world()
        .get_resource::<GraphStatus>()
        .map(GraphStatus::outcomes)
        .unwrap_or_default();
    let waiting = outcomes
        .iter()
        .position(|outcome| *outcome == Outcome::NotReady);
    Ok(waiting.map(|step| format!("node `{}`", plan.steps[step].name)))
}

fn render_world(app: &App) -> Result<&World, HeadlessError> {
    Ok(app
        .get_sub_app(RenderApp)
        .ok_or(HeadlessError::NoRenderer)?
        .world())
}

/// What an image holds on the GPU, once the frames so far have been drawn. It runs no frame.
pub fn read(app: &App, image: &Handle<Image>) -> Result<Image, HeadlessError> {
    let world = render_world(app)?;
    let texture = &world
        .resource::<RenderAssets<GpuImage>>()
        .get(image)
        .ok_or(HeadlessError::Unreadable)?
        .texture;
    let pixels = read_texture(world, texture).ok_or(HeadlessError::Unreadable)?;
    let size = Extent3d {
        depth_or_array_layers: 1,
        ..texture.size()
    };
    Ok(Image::new(
        size,
        TextureDimension::D2,
        pixels,
        texture.format(),
        RenderAssetUsages::default(),
    ))
}
