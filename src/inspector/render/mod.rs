//! The inspector's part in the render world: an observer that times steps and copies outputs.

mod draw;
mod pictures;
mod timer;

use bevy::{
    asset::{embedded_asset, load_embedded_asset},
    prelude::*,
    render::{
        RenderApp, render_asset::RenderAssets, render_resource::TextureUsages,
        renderer::RenderDevice, texture::GpuImage,
    },
};

#[cfg(feature = "sdf")]
pub(super) use self::draw::sheet_texture;
use self::{draw::Previewer, pictures::Picture, timer::Timer};
use super::link::{Job, Link, Requests, Sheet, Tap};
use crate::{
    gpu::{NodeError, NodeResult},
    runtime::{FrameObserver, FramePlan, GraphTexture, NextObserver, ObservedStep, Outcome},
};

pub(super) fn build(app: &mut App, link: Link) {
    embedded_asset!(app, "preview.wgsl");
    let watcher = Watcher {
        link,
        shader: load_embedded_asset!(app.world(), "preview.wgsl"),
        session: None,
    };
    app.sub_app_mut(RenderApp)
        .insert_resource(NextObserver::new(watcher));
}

struct Watcher {
    link: Link,
    shader: Handle<Shader>,
    session: Option<Session>,
}

/// What is held for as long as every frame is watched.
struct Session {
    device: wgpu::Device,
    requests: Requests,
    timer: Timer,
    previewer: Previewer,
    /// The last picture in the viewer.
    kept: Option<((Tap, usize), Picture)>,
    kept_texture: Option<GraphTexture>,
}

impl Watcher {
    fn release(&mut self, world: &mut World) {
        self.session = None;
        let mut images = world.resource_mut::<RenderAssets<GpuImage>>();
        for sheet in Sheet::ALL {
            images.remove(sheet.id());
        }
        let mut exchange = self.link.lock();
        exchange.seen.clear();
        exchange.cells.clear();
        exchange.viewed = None;
    }

    fn refuse(&self, (tap, job): (Tap, Job), error: NodeError) {
        let is_passing = error == NodeError::NotReady;
        let message = match error {
            NodeError::NotReady => "the node drew nothing in this frame".to_owned(),
            NodeError::Failed(message) => message,
        };
        match job {
            Job::Save(.., reply) => _ = reply.set(Err(message)),
            Job::Read(_, reply) => _ = reply.set(Err(message)),
            Job::View(..) if !is_passing => _ = self.link.lock().seen.insert(tap, Err(message)),
            _ => {
                self.link.lock().seen.entry(tap).or_insert(Err(message));
            }
        }
    }
}

impl Session {
    fn run(&mut self, link: &Link, step: &mut ObservedStep, tap: Tap, job: &Job) -> NodeResult {
        let wanted = (tap, job.part());
        let picture = match pictures::of_output(step, tap.port) {
            Ok(pictures) => {
                let described = pictures
                    .iter()
                    .map(|picture| picture.info.clone())
                    .collect();
                link.lock().seen.insert(tap, Ok(described));
                if matches!(job, Job::Describe) {
                    return Ok(());
                }
                let picture = pictures.into_iter().nth(job.part());
                let picture = picture.ok_or_else(|| NodeError::failed("it holds no picture"))?;
                if matches!(job, Job::View(..)) {
                    let copy = self.previewer.keep(
                        &mut step.context(),
                        &picture,
                        &mut self.kept_texture,
                    )?;
                    self.kept = Some((wanted, copy));
                }
                picture
            }
            Err(error) => {
                self.kept
                    .clone()
                    .filter(|(of, _)| *of == wanted)
                    .ok_or(error)?
                    .1
            }
        };
        self.previewer.run(&mut step.context(), &picture, job)?;
        match *job {
            Job::Thumbnail(cell) => _ = link.lock().cells.insert(cell, tap),
            Job::View(part, _) => link.lock().viewed = Some((tap, part)),
            _ => {}
        }
        Ok(())
    }
}

impl FrameObserver for Watcher {
    fn begin_frame(&mut self, _: &World, world: &mut World, plan: &FramePlan) -> bool {
        let requests = self.link.lock().requests.take();
        let is_over = |session: &Session| {
            requests.is_none() || session.device != *world.resource::<RenderDevice>().wgpu_device()
        };
        if self.session.as_ref().is_some_and(is_over) {
            self.release(world);
        }
        let Some(requests) = requests else {
            return false;
        };
        let device = world.resource::<RenderDevice>().wgpu_device();
        let session = self.session.get_or_insert_with(|| Session {
            device: device.clone(),
            requests: default(),
            kept: None,
            kept_texture: None,
            timer: Timer::new(device),
            previewer: Previewer::new(self.shader.clone()),
        });
        self.link.lock().has_timestamps = Some(session.timer.has_timestamps());
        session.timer.begin_frame(plan, requests.time_gpu);
        session.requests = requests;
        true
    }

    fn before(&mut self, step: &mut ObservedStep) {
        let Some(session) = &mut self.session else {
            return;
        };
        let mut jobs = (session.requests.jobs.iter()).chain(&session.requests.if_drawn);
        let may_read_depth = |(_, job): &(Tap, Job)| matches!(job, Job::View(..));
        if step.position == 0 && !step.executing && jobs.any(may_read_depth) {
            make_depth_readable(step.context().world_mut());
        }
        session.timer.start(step);
    }

    fn after(&mut self, step: &mut ObservedStep) {
        let Some(session) = &mut self.session else {
            return;
        };
        session.timer.stop(step);
        if !step.executing {
            return;
        }
        let node = step.plan.steps[step.position].node;
        let Requests { jobs, if_drawn, .. } = &mut session.requests;
        let is_here = |(tap, _): &mut (Tap, Job)| tap.node == node;
        let mut due = Vec::from_iter(jobs.extract_if(.., is_here));
        if step.runs {
            due.extend(if_drawn.extract_if(.., is_here));
        }
        let mut refused = Vec::new();
        for (tap, job) in due {
            session.timer.interrupt();
            if let Err(error) = session.run(&self.link, step, tap, &job) {
                refused.push(((tap, job), error));
            }
        }
        for (job, error) in refused {
            self.refuse(job, error);
        }
    }

    fn end_frame(&mut self, world: &mut World, plan: &FramePlan, _: &[Outcome]) {
        let Some(session) = &mut self.session else {
            return;
        };
        session.timer.end_frame(world, plan, &self.link);
        let Requests { jobs, chores, .. } = std::mem::take(&mut session.requests);
        for job in jobs {
            self.refuse(job, NodeError::failed("the node is not in the plan"));
        }
        chores.into_iter().for_each(|chore| chore(world));
    }
}

/// Bevy makes depth textures that shaders cannot read. This lasts until the next extraction.
fn make_depth_readable(world: &mut World) {
    for mut camera in world.query::<&mut Camera3d>().iter_mut(world) {
        camera.depth_texture_usages.0 |= TextureUsages::TEXTURE_BINDING.bits();
    }
}
