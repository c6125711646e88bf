//! Keeps the shapes that are in view on the GPU, for every view to share.

use std::sync::{Arc, Weak};

use bevy::platform::collections::HashMap;
use wgpu::{BindGroup, ComputePipeline, TextureView};

use super::{
    gpu::Gpu,
    kernels::{Kernels, ListKernels, image_count},
    store::{Residence, Store},
};
use crate::sdf::prune::{Field, Tape};

/// Tells apart the tapes that the tracer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct ShapeId(u32);

struct Shape {
    /// It also keeps the address from being used again.
    tape: Weak<Tape>,
    kernels: Arc<Kernels>,
    store: Option<Store>,
    images: Vec<TextureView>,
    /// Changes when the images do.
    image_version: u32,
}

/// Whether a shape can be traced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Readiness {
    Ready(ShapeId),
    Compiling,
    Failed,
}

pub(super) struct Tracer {
    pub gpu: Gpu,
    pub list_kernels: ListKernels,
    pub grids_built: u64,
    /// Whether to wait for shaders instead of going on without them.
    synchronous: bool,
    /// By the address of the tape, which stays put while its shape holds it, and by whether the
    /// shape is for its unbounded fields.
    ids: HashMap<(usize, bool), ShapeId>,
    shapes: HashMap<ShapeId, Shape>,
    kernels: HashMap<(String, usize, bool), Weak<Kernels>>,
    /// Counts up, to give anything new a number of its own.
    version: u32,
}

impl Tracer {
    pub fn new(gpu: Gpu, synchronous: bool) -> Self {
        Self {
            list_kernels: ListKernels::new(&gpu),
            gpu,
            grids_built: 0,
            synchronous,
            ids: HashMap::new(),
            shapes: HashMap::new(),
            kernels: HashMap::new(),
            version: 0,
        }
    }

    /// Starts compiling for a field of a new kind.
    pub fn readiness(&mut self, field: &Field) -> Readiness {
        let (tape, unbounded) = (&field.tape, field.envelope.is_unbounded());
        let id = *self
            .ids
            .entry((Arc::as_ptr(tape).addr(), unbounded))
            .or_insert_with(|| {
                self.version = self.version.wrapping_add(1);
                ShapeId(self.version)
            });
        let shape = self.shapes.entry(id).or_insert_with(|| {
            let text = tape.build_wgsl.clone() + &tape.march_wgsl;
            let known = self
                .kernels
                .entry((text, image_count(tape), unbounded))
                .or_default();
            let kernels = known
                .upgrade()
                .unwrap_or_else(|| Arc::new(Kernels::new(&self.gpu, tape, unbounded)));
            *known = Arc::downgrade(&kernels);
            Shape {
                tape: Arc::downgrade(tape),
                kernels,
                store: None,
                images: vec![self.gpu.white.clone(); image_count(tape)],
                image_version: 0,
            }
        });
        let mut kernels = shape
            .kernels
            .all()
            .into_iter()
            .chain(self.list_kernels.all());
        if !kernels
            .clone()
            .all(|kernel| kernel.is_settled(self.synchronous))
        {
            Readiness::Compiling
        } else if kernels.all(|kernel| kernel.get().is_some()) {
            Readiness::Ready(id)
        } else {
            Readiness::Failed
        }
    }

    /// Sets one of the images of a shape's materials. `redrawn` says that its pixels may be new.
    pub fn set_image(
        &mut self,
        id: ShapeId,
        index: usize,
        view: Option<&TextureView>,
        redrawn: bool,
    ) {
        let view = view.unwrap_or(&self.gpu.white);
        if let Some(shape) = self.shapes.get_mut(&id)
            && let Some(image) = shape.images.get_mut(index)
            && (redrawn || image != view)
        {
            *image = view.clone();
            shape.image_version = shape.image_version.wrapping_add(1);
        }
    }

    /// Frees the shapes whose tapes are gone.
    pub fn forget_unused(&mut self) {
        self.shapes.retain(|_, shape| shape.tape.strong_count() > 0);
        self.ids.retain(|_, id| self.shapes.contains_key(id));
        self.kernels.retain(|_, kernels| kernels.strong_count() > 0);
    }

    /// Puts these fields on the GPU, building the grids that are not there already, and returns
    /// where each is. Whatever else was there may be dropped.
    pub fn admit(&mut self, fields: &[(ShapeId, &Field)]) -> Vec<Option<Residence>> {
        let mut order: Vec<usize> = (0..fields.len()).collect();
        order.sort_by_key(|&index| fields[index].0);
        let mut residences = vec![None; fields.len()];
        let mut encoder = None;
        for group in order.chunk_by(|&a, &b| fields[a].0 == fields[b].0) {
            let Some(shape) = self.shapes.get_mut(&fields[group[0]].0) else {
                continue;
            };
            let members = Vec::from_iter(group.iter().map(|&index| fields[index].1));
            let (places, fresh) =
                Store::admit(&mut shape.store, &self.gpu, &members, &mut self.version);
            for (&index, place) in group.iter().zip(places) {
                residences[index] = place;
            }
            if let (Some(store), false) = (&mut shape.store, fresh.is_empty()) {
                let new_encoder = || self.gpu.device.create_command_encoder(&Default::default());
                let (encoder, steps) = (
                    encoder.get_or_insert_with(new_encoder),
                    members[0].tape.step_count(),
                );
                self.grids_built += fresh.len() as u64;
                store.build(&self.gpu, &shape.kernels, steps, &fresh, encoder);
            }
        }
        // Submitted at once, so that the grids are ahead of every view that reads them.
        if let Some(encoder) = encoder {
            self.gpu.queue.submit([encoder.finish()]);
        }
        residences
    }

    pub fn image_version(&self, id: ShapeId) -> u32 {
        self.shapes.get(&id).map_or(0, |shape| shape.image_version)
    }

    /// The march for a shape that has been admitted, and the shape's bindings for it.
    pub fn march(&self, id: ShapeId) -> Option<(&ComputePipeline, BindGroup)> {
        let shape = self.shapes.get(&id)?;
        let bindings = (shape.store.as_ref()?).bind(&self.gpu, &shape.kernels, &shape.images);
        Some((shape.kernels.march.get()?, bindings))
    }

    /// The GPU memory that the shapes take.
    pub fn bytes(&self) -> u64 {
        let stores = self
            .shapes
            .values()
            .filter_map(|shape| shape.store.as_ref());
        stores.map(Store::bytes).sum()
    }
}
