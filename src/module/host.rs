//! Takes a module through its life cycle.

use std::{
    any::TypeId,
    sync::atomic::{AtomicBool, Ordering},
};

use bevy::{
    ecs::change_detection::Tick,
    prelude::*,
    render::{
        render_resource::{DownlevelFlags, TextureFormat, TextureView},
        renderer::{RenderAdapter, RenderDevice},
        view::ExtractedView,
    },
};

use super::{Module, ModuleContext, ModulePass, Requirements, context::LayerTexture};
use crate::{
    change::{Reason, ShadowCache},
    gpu::{NodeError, NodeResult},
    graph::DataType,
    layer::Layer,
    runtime::{CameraInfo, CameraProbes, GraphStatus, LazyEncoder},
};

/// A module on a camera, as part of that camera's configuration.
#[derive(Clone)]
pub(crate) struct ModuleSlot {
    pub id: TypeId,
    /// Short, but distinct from that of another module of the same name.
    pub name: String,
    pub passes: &'static [ModulePass],
    pub stacking: i32,
    pub layer: Layer,
    pub create: fn() -> Box<dyn AnyModule>,
}

impl PartialEq for ModuleSlot {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.layer == other.layer
    }
}

pub(crate) fn register<M: Module>(app: &mut App) {
    let Some(name) = CameraProbes::name::<M>(app) else {
        return;
    };
    let reported = AtomicBool::new(false);
    CameraProbes::add(app, move |camera, main| {
        if !camera.contains::<M::Settings>() {
            return None;
        }
        if let Some(missing) = missing(M::REQUIREMENTS, main) {
            if !reported.swap(true, Ordering::Relaxed) {
                let message = format!(
                    "Module `{}` is switched off: the adapter lacks {missing}",
                    DataType::of::<M>()
                );
                main.resource::<GraphStatus>().report(message);
            }
            return None;
        }
        Some(ModuleSlot {
            id: TypeId::of::<M>(),
            name: name.clone(),
            passes: M::PASSES,
            stacking: M::STACKING,
            layer: M::layer(camera).sanitized(),
            create: || Box::new(Host::<M>::default()),
        })
    });
}

fn missing(needs: Requirements, main: &World) -> Option<String> {
    let device = main.get_resource::<RenderDevice>()?;
    let adapter = main.get_resource::<RenderAdapter>()?;
    let mut flags = adapter.get_downlevel_capabilities().flags;
    // An app can ask for limits without compute, on an adapter that has it.
    if device.limits().max_compute_workgroup_size_x == 0 {
        flags.remove(DownlevelFlags::COMPUTE_SHADERS);
    }
    let (features, downlevel) = (needs.features - device.features(), needs.downlevel - flags);
    let names = features
        .iter_names()
        .map(|flag| flag.0)
        .chain(downlevel.iter_names().map(|flag| flag.0));
    Some(names.collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())
}

/// What a module has to do in a frame.
pub(crate) struct Work {
    pub reason: Option<Reason>,
    /// The maps in which it would draw something new, if it draws shadows at all.
    pub shadow_maps: Option<Vec<Entity>>,
}

/// A module of any type, with its life cycle.
pub(crate) trait AnyModule: Send + Sync {
    fn mark_dirty(&mut self);
    fn extract(&mut self, camera: EntityRef, main: &World);
    fn configure(&mut self, camera: &CameraInfo, world: &mut World);
    /// Makes whatever is missing, and finds out whether there is work to do.
    fn begin_frame(
        &mut self,
        camera: &CameraInfo,
        world: &World,
        encoder: &mut LazyEncoder,
    ) -> NodeResult<Work>;
    fn update(
        &mut self,
        pass: ModulePass,
        camera: &CameraInfo,
        view: Entity,
        world: &World,
        encoder: &mut LazyEncoder,
    ) -> NodeResult;
    /// The module's layer, unless it is empty.
    fn layer(&self) -> Option<&TextureView>;
    fn layer_is_fresh(&self) -> bool;
    /// Has the layer drawn again, and returns its texture if it would have been kept.
    fn take_fresh_layer(&mut self) -> Option<wgpu::Texture>;
}

#[derive(Default)]
struct Host<M> {
    module: M,
    layer: LayerTexture,
    prepared: bool,
    /// The image size and canvas size that the images were made for.
    images_for: Option<(UVec2, UVec2)>,
    pipelines_for: Option<(TextureFormat, Msaa)>,
    viewport: Option<(UVec2, URect)>,
    settings_changed: Option<Tick>,
    compute_is_fresh: bool,
    layer_is_fresh: bool,
    /// Whether it has been dirty since a frame last began.
    is_dirty: bool,
}

impl<M: Module> AnyModule for Host<M> {
    fn mark_dirty(&mut self) {
        (self.compute_is_fresh, self.layer_is_fresh) = (false, false);
        self.is_dirty = true;
    }

    fn extract(&mut self, camera: EntityRef, main: &World) {
        let changed = camera
            .get_change_ticks::<M::Settings>()
            .map(|ticks| ticks.changed);
        if std::mem::replace(&mut self.settings_changed, changed) != changed {
            self.mark_dirty();
        }
        self.module.extract(camera, main);
    }

    fn configure(&mut self, camera: &CameraInfo, world: &mut World) {
        self.module.configure(camera, world);
    }

    fn begin_frame(
        &mut self,
        camera: &CameraInfo,
        world: &World,
        encoder: &mut LazyEncoder,
    ) -> NodeResult<Work> {
        let format = world
            .get::<ExtractedView>(camera.view)
            .ok_or(NodeError::NotReady)?
            .target_format;
        let (sizes, formats) = (
            Some((camera.image_size, camera.canvas.size)),
            Some((format, camera.msaa)),
        );
        let viewport = Some((camera.viewport.size(), camera.canvas.viewport));
        if self.images_for != sizes || self.pipelines_for != formats || self.viewport != viewport {
            self.viewport = viewport;
            self.mark_dirty();
        }
        let cx = &mut ModuleContext {
            world,
            camera,
            view: camera.view,
            encoder,
            layer: &mut self.layer,
        };
        if !self.prepared {
            self.module.prepare(cx)?;
            self.prepared = true;
        }
        if self.images_for != sizes {
            self.module.create_images(cx)?;
            self.images_for = sizes;
        }
        if self.pipelines_for != formats {
            self.module.create_pipelines(cx)?;
            self.pipelines_for = formats;
        }
        let has_work = self.module.has_pending_work(cx);
        let is_outdated = |&view: &Entity| {
            cx.view = view;
            self.is_dirty || (has_work && self.module.has_pending_shadow(cx))
        };
        let shadow_maps = M::PASSES.contains(&ModulePass::Shadow).then(|| {
            ShadowCache::maps_of(world, camera.view)
                .filter(is_outdated)
                .collect()
        });
        if has_work {
            self.mark_dirty();
        }
        let reason = std::mem::take(&mut self.is_dirty)
            .then(|| Reason::Module(DataType::of::<M>().to_string().into()));
        Ok(Work {
            reason,
            shadow_maps,
        })
    }

    fn update(
        &mut self,
        pass: ModulePass,
        camera: &CameraInfo,
        view: Entity,
        world: &World,
        encoder: &mut LazyEncoder,
    ) -> NodeResult {
        let fresh = match pass {
            ModulePass::Compute => &mut self.compute_is_fresh,
            ModulePass::Layer => &mut self.layer_is_fresh,
            _ => &mut false,
        };
        if *fresh {
            return Ok(());
        }
        let was_drawn = pass == ModulePass::Layer && std::mem::take(&mut self.layer.drawn);
        let layer = &mut self.layer;
        let result = self.module.update(
            pass,
            &mut ModuleContext {
                world,
                camera,
                view,
                encoder,
                layer,
            },
        );
        *fresh = result.is_ok();
        // After a failure the last good picture stays.
        self.layer.drawn |= was_drawn && result.is_err();
        result
    }

    fn layer_is_fresh(&self) -> bool {
        self.layer_is_fresh
    }

    fn take_fresh_layer(&mut self) -> Option<wgpu::Texture> {
        let was_fresh = std::mem::take(&mut self.layer_is_fresh);
        self.layer()
            .filter(|_| was_fresh)
            .map(|view| view.texture().clone())
    }

    fn layer(&self) -> Option<&TextureView> {
        self.layer
            .texture
            .as_ref()
            .filter(|_| self.layer.drawn)
            .map(|texture| &texture.view)
    }
}
