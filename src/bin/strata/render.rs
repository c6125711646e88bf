//! `strata render`.

use std::{io::Cursor, path::Path, sync::Arc};

use bevy::{
    app::TerminalCtrlCHandlerPlugin,
    asset::{AssetPath, LoadState},
    camera::RenderTarget,
    core_pipeline::tonemapping::DebandDither,
    log::{Level, LogPlugin},
    prelude::*,
    render::renderer::{RenderDevice, RenderQueue},
    winit::WinitPlugin,
};
use bevy_strata::{
    headless,
    prelude::*,
    sdf::{Compiled, ProbeView, SdfProbe, ir::Uniforms},
};

use crate::{
    Error, Lens, Live, eval,
    stage::{self, Shot},
};

/// The most pixels in a picture. More would need gigabytes for the buffers behind them.
const MOST_PIXELS: u64 = 1 << 24;

pub struct Job {
    pub shape: Compiled,
    pub size: UVec2,
    pub lens: Lens,
    pub live: Live,
}

pub fn to_files(
    job: Job,
    assets: &Path,
    picture: &Path,
    depth: Option<&Path>,
) -> Result<(), Error> {
    // Mistakes that need no GPU to find are found first.
    job.live.slots(&job.shape)?;
    if job
        .lens
        .eye
        .is_some_and(|eye| eye == job.lens.look_at.unwrap_or_default())
    {
        return Err("--eye is at the point that it looks at".into());
    }
    Studio::new(assets)?.shoot(job, picture, depth)
}

/// An app with no window that draws one shape after another.
pub struct Studio {
    app: App,
    sky: EnvironmentMapLight,
}

impl Studio {
    pub fn new(assets: &Path) -> Result<Self, Error> {
        // Bevy panics where there is no adapter.
        eval::adapter()?;
        let plugins = (DefaultPlugins.build())
            .disable::<WinitPlugin>()
            .disable::<TerminalCtrlCHandlerPlugin>()
            .set(LogPlugin {
                level: Level::ERROR,
                filter: "bevy_strata=warn".into(),
                ..default()
            })
            .set(AssetPlugin {
                file_path: assets.to_string_lossy().into(),
                watch_for_changes_override: Some(false),
                ..default()
            });
        let mut app = App::new();
        app.add_plugins((headless::plugins(plugins), StrataPlugin::default()));
        headless::start(&mut app);
        let sky = stage::dress(app.world_mut());
        Ok(Self { app, sky })
    }

    pub fn shoot(&mut self, job: Job, picture: &Path, depth: Option<&Path>) -> Result<(), Error> {
        let Job {
            shape,
            size,
            lens,
            live,
        } = job;
        let side = self
            .app
            .world()
            .resource::<RenderDevice>()
            .limits()
            .max_texture_dimension_2d;
        if size.max_element() > side || size.as_u64vec2().element_product() > MOST_PIXELS {
            return Err(format!(
                "a picture is limited to {side} pixels a side and {MOST_PIXELS} in all"
            )
            .into());
        }
        let uniforms = Uniforms {
            params: &live.slots(&shape)?,
            time: live.time.unwrap_or(0.0),
        };
        let aspect = size.x as f32 / size.y as f32;
        let shot = Shot::new(lens, &shape, uniforms, aspect);
        let sdf = Sdf {
            textures: self.load_images(&shape.textures)?,
            compiled: Arc::new(shape),
        };

        let world = self.app.world_mut();
        let target = headless::target(world, size);
        let shape = SdfShape(world.add_asset(sdf.clone()));
        let camera = (
            Camera3d::default(),
            shot.transform(),
            shot.projection(aspect),
            DebandDither::Disabled,
        );
        let seconds = uniforms.time;
        let entities = [
            world
                .spawn((shape, live.parameters(), SdfClock { seconds }))
                .id(),
            world
                .spawn((camera, self.sky.clone(), RenderTarget::from(target.clone())))
                .id(),
            world.spawn(shot.sun()).id(),
        ];
        headless::settle(&mut self.app)?;
        if let Some(error) = self.app.world().resource::<GraphStatus>().errors().first() {
            return Err(error.to_string().into());
        } else if self.app.should_exit().is_some() {
            return Err("the GPU failed while drawing".into());
        }
        let pixels = headless::read(&self.app, &target)?
            .try_into_dynamic()?
            .into_rgb8();
        let mut png = Cursor::new(Vec::new());
        pixels.write_to(
            &mut png,
            ImageFormat::Png
                .as_image_crate_format()
                .ok_or("PNG is not built in")?,
        )?;
        write(picture, png.get_ref())?;
        for entity in entities {
            self.app.world_mut().despawn(entity);
        }

        if let Some(path) = depth {
            let (device, queue) = (
                self.app.world().resource::<RenderDevice>(),
                self.app.world().resource::<RenderQueue>(),
            );
            let mut probe = SdfProbe::new(device.wgpu_device(), queue, sdf.compiled)?;
            let view = ProbeView {
                transform: shot.transform(),
                clip_from_view: shot.projection(aspect).get_clip_from_view(),
                size,
            };
            probe.trace(view, uniforms)?;
            let bytes: Vec<_> = probe
                .distances()?
                .into_iter()
                .flat_map(f32::to_le_bytes)
                .collect();
            write(path, &bytes)?;
        }
        Ok(())
    }

    fn load_images(&mut self, paths: &[String]) -> Result<Vec<Handle<Image>>, Error> {
        let server = self.app.world().resource::<AssetServer>().clone();
        let load = |path: &String| {
            let image = server.load(AssetPath::from_path_buf(path.into()));
            loop {
                match server.load_state(&image) {
                    LoadState::Loaded => return Ok(image),
                    LoadState::Failed(error) => {
                        return Err(format!("cannot load an image: {error}").into());
                    }
                    _ => self.app.update(),
                }
            }
        };
        paths.iter().map(load).collect()
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), String> {
    std::fs::write(path, bytes).map_err(|error| format!("cannot write {}: {error}", path.display()))
}
