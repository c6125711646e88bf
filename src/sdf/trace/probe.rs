//! Traces one shape with no app around it.

use std::sync::Arc;

use bevy::{
    math::{Affine3A, Mat4, UVec2, Vec2},
    transform::components::Transform,
};

use super::{
    eye::{Eye, Purpose},
    gpu::Gpu,
    hits::{Hits, Shown},
    image,
    tracer::{Readiness, Tracer},
};
use crate::sdf::{
    Compiled,
    ir::Uniforms,
    prune::{Envelopes, Tape},
};

/// Why an [`SdfProbe`] cannot trace.
#[derive(Debug, thiserror::Error)]
pub enum ProbeError {
    /// The adapter cannot run the tracer.
    #[error("the adapter has no compute shaders, or too few storage bindings")]
    Unsupported,
    /// The shape's shaders did not compile. The log has the cause.
    #[error("the shape's shaders did not compile")]
    Shader,
    /// The picture is empty, or larger than the adapter allows.
    #[error("a picture of {0} pixels is empty, or larger than the adapter allows")]
    Size(UVec2),
    /// The device failed while the hits were read.
    #[error("the hits could not be read back: {0}")]
    Read(#[from] wgpu::PollError),
}

/// Where an [`SdfProbe`] looks from.
#[derive(Clone, Copy, Debug)]
pub struct ProbeView {
    /// The camera, in the shape's own space.
    pub transform: Transform,
    /// A projection with reversed depth, as `Projection::get_clip_from_view` gives.
    pub clip_from_view: Mat4,
    /// The picture's width and height.
    pub size: UVec2,
}

/// What one pixel costs the tracer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// The points along its ray at which the field is evaluated.
    pub steps: u32,
    /// The operators evaluated at those points, after pruning. A chain of operators that has no
    /// boolean in it counts as one.
    pub terms: u32,
}

/// The tracer that draws [`SdfShape`](crate::sdf::SdfShape)s, aimed at one shape by hand: for
/// depth maps, tests and benchmarks.
pub struct SdfProbe {
    tracer: Tracer,
    envelopes: Envelopes,
    /// The last view, and its hits unless the shape was out of it.
    last: Option<(Eye, Option<Hits>)>,
}

impl SdfProbe {
    /// Prepares to trace a shape on this device.
    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        shape: Arc<Compiled>,
    ) -> Result<Self, ProbeError> {
        if !Gpu::supports(device) {
            return Err(ProbeError::Unsupported);
        }
        Ok(Self {
            tracer: Tracer::new(Gpu::new(device.clone(), queue.clone()), true),
            envelopes: Envelopes::new(Arc::new(Tape::new(shape))),
            last: None,
        })
    }

    /// Submits the work that finds each pixel's depth, normal and material. It waits for the
    /// shaders to compile, the first time, and not for the GPU.
    pub fn trace(&mut self, view: ProbeView, uniforms: Uniforms) -> Result<(), ProbeError> {
        let limit = self.tracer.gpu.device.limits().max_texture_dimension_2d;
        if view.size.min_element() == 0 || view.size.max_element() > limit {
            return Err(ProbeError::Size(view.size));
        }
        let eye = Eye {
            world_from_view: view.transform.compute_affine(),
            clip_from_view: view.clip_from_view,
            origin: UVec2::ZERO,
            size: view.size,
            purpose: Purpose::Picture { samples: 1 },
        };
        let field = self.envelopes.field(uniforms.params.into(), uniforms.time);
        let Readiness::Ready(shape) = self.tracer.readiness(&field) else {
            return Err(ProbeError::Shader);
        };
        let bounds = field.envelope.bounds.filter(|_| eye.is_usable());
        let cover = bounds.and_then(|bounds| eye.cover(eye.clip_from_world(), bounds));
        let residence = cover.and_then(|_| self.tracer.admit(&[(shape, &field)])[0]);
        let hits = cover.zip(residence).map(|(cover, residence)| {
            let shown = Shown {
                shape,
                residence,
                world_from_object: Affine3A::IDENTITY,
                cover,
                receives_shadows: true,
            };
            let mut hits = self.last.take().and_then(|last| last.1).unwrap_or_default();
            hits.update(&self.tracer, &eye, &[shown], None);
            let gpu = &self.tracer.gpu;
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            hits.trace(&mut encoder);
            gpu.queue.submit([encoder.finish()]);
            hits
        });
        self.last = Some((eye, hits));
        Ok(())
    }

    /// Waits for the last [`trace`](Self::trace), and returns the distance from the eye to the hit
    /// at each pixel's centre, in rows from the top; infinity for a miss.
    pub fn distances(&self) -> Result<Vec<f32>, ProbeError> {
        let Some((eye, hits)) = &self.last else {
            return Ok(Vec::new());
        };
        let mut distances = vec![f32::INFINITY; eye.size.element_product() as usize];
        let Some(hits) = hits else {
            return Ok(distances);
        };
        let view_from_clip = eye.clip_from_view.inverse();
        for (y, row) in (hits.pixels.min.y..).zip(self.read_depth(hits)?) {
            for (x, depth) in (hits.pixels.min.x..)
                .zip(row)
                .filter(|(_, depth)| *depth > 0.0)
            {
                let place = (UVec2::new(x, y).as_vec2() + 0.5) / eye.size.as_vec2();
                let ndc = (place - 0.5) * Vec2::new(2.0, -2.0);
                let in_view = view_from_clip.project_point3(ndc.extend(depth));
                distances[(x + y * eye.size.x) as usize] =
                    eye.world_from_view.transform_vector3(in_view).length();
            }
        }
        Ok(distances)
    }

    /// Traces a shape once, with shaders that count, and waits for the cost of each pixel, in rows
    /// from the top.
    pub fn count_work(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        shape: Arc<Compiled>,
        view: ProbeView,
        uniforms: Uniforms,
    ) -> Result<Vec<Work>, ProbeError> {
        let mut probe = Self::new(device, queue, shape)?;
        probe.tracer.gpu.counts_work = true;
        probe.trace(view, uniforms)?;
        let mut work = vec![Work::default(); view.size.element_product() as usize];
        if let Some((_, Some(hits))) = &probe.last {
            for (y, row) in (hits.pixels.min.y..).zip(probe.read_depth(hits)?) {
                let first = (hits.pixels.min.x + y * view.size.x) as usize;
                for (work, packed) in work[first..].iter_mut().zip(row) {
                    (work.steps, work.terms) = (packed.to_bits() & 0x3ff, packed.to_bits() >> 10);
                }
            }
        }
        Ok(work)
    }

    /// The GPU memory that the tracer holds.
    pub fn bytes(&self) -> u64 {
        let hits = self.last.as_ref().and_then(|last| last.1.as_ref());
        self.tracer.bytes() + hits.map_or(0, Hits::bytes)
    }

    /// The first layer of the pixels that were traced, by row.
    fn read_depth(&self, hits: &Hits) -> Result<Vec<Vec<f32>>, ProbeError> {
        let Some(texture) = hits.image.view().map(wgpu::TextureView::texture) else {
            return Ok(Vec::new());
        };
        let (gpu, size) = (&self.tracer.gpu, hits.pixels.size());
        let row_bytes = (size.x * 4).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let bytes = u64::from(row_bytes) * u64::from(size.y);
        if bytes > gpu.device.limits().max_buffer_size {
            return Err(ProbeError::Size(size));
        }
        let buffer = gpu.buffer(bytes, wgpu::BufferUsages::MAP_READ);
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(row_bytes),
            ..Default::default()
        };
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo {
                buffer: &buffer,
                layout,
            },
            image::descriptor(size, 1).size,
        );
        gpu.queue.submit([encoder.finish()]);
        buffer.map_async(wgpu::MapMode::Read, .., |_| {});
        gpu.device.poll(wgpu::PollType::wait_indefinitely())?;
        let row = |bytes: &[u8]| bytemuck::pod_collect_to_vec(&bytes[..size.x as usize * 4]);
        let rows = buffer
            .get_mapped_range(..)
            .chunks(row_bytes as usize)
            .map(row)
            .collect();
        Ok(rows)
    }
}
