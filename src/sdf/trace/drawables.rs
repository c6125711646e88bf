//! Finds the entities whose shaders are ready, and gives their shapes their images.

use bevy::{
    ecs::system::SystemParam,
    prelude::*,
    render::{
        render_asset::RenderAssets,
        renderer::{RenderAdapter, RenderDevice, RenderQueue},
        sync_world::{MainEntity, MainEntityHashMap},
        texture::GpuImage,
    },
};
use wgpu::{DownlevelFlags, TextureDimension, TextureSampleType, TextureUsages};

use super::{
    extract::{ExtractedShape, ExtractedShapes},
    gpu::Gpu,
    tracer::{Readiness, ShapeId, Tracer},
};
use crate::{runtime::GraphStatus, sdf::prune::Field};

/// What the tracer takes from the app that it is in.
#[derive(Resource)]
pub(super) struct Setup {
    /// Whether it waits for its shaders, as Bevy has been told to do for its own.
    pub synchronous: bool,
    pub status: GraphStatus,
}

#[derive(SystemParam)]
pub(super) struct Sources<'w> {
    extracted: Res<'w, ExtractedShapes>,
    images: Res<'w, RenderAssets<GpuImage>>,
    adapter: Res<'w, RenderAdapter>,
    device: Res<'w, RenderDevice>,
    queue: Res<'w, RenderQueue>,
    setup: Res<'w, Setup>,
}

/// An entity that can be drawn.
pub(super) struct Drawable<'a> {
    pub entity: MainEntity,
    pub extracted: &'a ExtractedShape,
    pub shape: ShapeId,
    pub field: &'a Field,
}

#[derive(Default)]
pub(super) struct Drawables {
    /// Whether any shape is waiting for its shaders.
    pub waiting: bool,
    /// Each entity's last field whose shaders were ready.
    ready: MainEntityHashMap<(ShapeId, Field)>,
    /// Whether the adapter has been judged, which waits for the first shape.
    has_started: bool,
}

impl Drawables {
    /// An entity whose new shape is still compiling keeps its last.
    pub fn update<'a>(
        &'a mut self,
        tracer: &mut Option<Tracer>,
        sources: &'a Sources,
    ) -> Vec<Drawable<'a>> {
        let shapes = &sources.extracted.shapes;
        self.waiting = false;
        self.ready.retain(|entity, _| shapes.contains_key(entity));
        if !shapes.is_empty() && !std::mem::replace(&mut self.has_started, true) {
            *tracer = sources.new_tracer();
        }
        let Some(tracer) = tracer else {
            return Vec::new();
        };
        tracer.forget_unused();

        for (&entity, shape) in shapes {
            match tracer.readiness(&shape.field) {
                Readiness::Ready(id) => {
                    sources.set_images(tracer, id, &shape.images);
                    self.ready.insert(entity, (id, shape.field.clone()));
                }
                Readiness::Compiling => self.waiting = true,
                Readiness::Failed => {}
            }
        }
        let drawable = |(&entity, (shape, field)): (_, &'a (ShapeId, Field))| Drawable {
            entity,
            extracted: &shapes[&entity],
            shape: *shape,
            field,
        };
        self.ready.iter().map(drawable).collect()
    }
}

impl Sources<'_> {
    fn new_tracer(&self) -> Option<Tracer> {
        let needs = DownlevelFlags::COMPUTE_SHADERS | DownlevelFlags::INDIRECT_EXECUTION;
        let (device, flags) = (
            self.device.wgpu_device(),
            self.adapter.get_downlevel_capabilities().flags,
        );
        if !(flags.contains(needs) && Gpu::supports(device)) {
            let message = "SDF shapes are not drawn: this adapter cannot run the compute shaders \
                           that trace them. `Compiled::to_mesh` makes a mesh of a shape.";
            self.setup.status.report(message.into());
            return None;
        }
        let gpu = Gpu::new(device.clone(), wgpu::Queue::clone(&self.queue));
        Some(Tracer::new(gpu, self.setup.synchronous))
    }

    fn set_images(&self, tracer: &mut Tracer, shape: ShapeId, images: &[AssetId<Image>]) {
        for (index, &id) in images.iter().enumerate() {
            let image = self.images.get(id).filter(|image| {
                let is_usable = self.can_sample(&image.texture);
                if !is_usable {
                    error_once!(
                        "An SDF's material reads {id} as white: it is not a plain 2D image that \
                         can be filtered"
                    );
                }
                is_usable
            });
            // No event says when the GPU writes to an image.
            let writable = TextureUsages::RENDER_ATTACHMENT | TextureUsages::STORAGE_BINDING;
            let redrawn = self.extracted.modified_images.contains(&id)
                || image.is_some_and(|image| image.texture.usage().intersects(writable));
            let view = image.map(|image| &*image.texture_view);
            tracer.set_image(shape, index, view, redrawn);
        }
    }

    fn can_sample(&self, texture: &wgpu::Texture) -> bool {
        let samples = (texture.format()).sample_type(None, Some(self.device.features()));
        samples == Some(TextureSampleType::Float { filterable: true })
            && texture.usage().contains(TextureUsages::TEXTURE_BINDING)
            && texture.dimension() == TextureDimension::D2
            && (texture.depth_or_array_layers(), texture.sample_count()) == (1, 1)
    }
}
