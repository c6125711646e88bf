//! One view's hits, which are kept until something that they depend on changes.

use std::sync::atomic::{AtomicBool, Ordering};

use bevy::math::{Affine3A, URect, UVec2, Vec3A};
use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use wgpu::{BindGroup, BindingResource, Buffer, BufferUsages, ComputePipeline};

use super::{
    eye::{Cover, Eye, Purpose},
    image::{HitImage, PICTURE_LAYERS},
    primitives::{Kind, Primitives},
    store::Residence,
    tracer::{ShapeId, Tracer},
};
use crate::sdf::prune::Grid;

/// These match the shaders' constants.
const TILE: u32 = 64;
const RECEIVES_SHADOWS: u32 = 1 << 31;

/// A shape where a view sees it.
#[derive(Clone, Copy)]
pub(super) struct Shown {
    pub shape: ShapeId,
    pub residence: Residence,
    pub world_from_object: Affine3A,
    pub cover: Cover,
    pub receives_shadows: bool,
}

/// The twin of `Instance` in `march.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Instance {
    object_from_eye: [[f32; 4]; 3],
    grid: Grid,
    cover: [UVec2; 2],
    fineness: f32,
    surfaces: u32,
    flags: u32,
    version: u32,
}

/// The twin of `Batch` in `march.wgsl`, padded to the alignment of any adapter's dynamic offsets.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Batch {
    first: UVec2,
    end: UVec2,
    instances: [u32; 2],
    for_edges: u32,
    padding: [[u32; 19]; 3],
}

/// One shape's dispatch.
struct March {
    pipeline: ComputePipeline,
    shape: BindGroup,
    size: UVec2,
}

#[derive(Default)]
pub(super) struct Hits {
    /// The pixels of the viewport that were traced.
    pub pixels: URect,
    pub image: HitImage,
    pub primitives: Option<Primitives>,
    pub sight: Option<Buffer>,
    /// The image is another view's too, so the hits do not last.
    borrowed: bool,
    /// All that the hits depend on.
    inputs: Vec<u8>,
    traced: AtomicBool,
    buffers: [Option<Buffer>; 3],
    /// For marching to the pixels' image, and then to the edge samples'.
    bindings: Vec<BindGroup>,
    marches: Vec<March>,
}

/// The pixels that any of these shapes may show in.
pub(super) fn covered(shown: &[Shown]) -> URect {
    let rects = shown.iter().map(|shown| shown.cover.pixels);
    rects.reduce(|a, b| a.union(b)).unwrap_or_default()
}

impl Hits {
    /// Plans the tracing of `shown`, which is sorted by shape and not empty, into an image of the
    /// view's own or into `borrowed`. Returns whether the hits will differ from the last.
    pub fn update(
        &mut self,
        tracer: &Tracer,
        eye: &Eye,
        shown: &[Shown],
        borrowed: Option<&HitImage>,
    ) -> bool {
        let gpu = &tracer.gpu;
        let pixels = covered(shown);
        let size = HitImage::size_for(pixels.size(), eye.size);
        let kind = Kind::of(eye, pixels.size());
        let tile_words = shown.len().div_ceil(32);
        let sight = eye.sight(pixels, kind.capacity(), tile_words as u32);
        let instances = Vec::from_iter(shown.iter().map(|shown| instance(tracer, eye, shown)));
        let inputs = [bytes_of(&sight), cast_slice(&instances)].concat();

        let changed = inputs != self.inputs;
        let before = self.image.clone();
        if std::mem::replace(&mut self.borrowed, borrowed.is_some()) || self.borrowed {
            self.image = borrowed.cloned().unwrap_or_default();
        }
        if !self.borrowed {
            let layers = if eye.purpose == Purpose::Shadow {
                1
            } else {
                PICTURE_LAYERS
            };
            self.image.fit(&gpu.device, size, layers);
        }
        if !changed && before == self.image {
            return false;
        }
        (self.inputs, self.pixels, self.traced) = (inputs, pixels, false.into());

        let batches = self.plan_batches(tracer, shown);
        let tiles = tile_masks(shown, pixels, tile_words);
        let [batch_buffer, instance_buffer, tile_buffer] = &mut self.buffers;
        let sight = gpu.upload(&mut self.sight, BufferUsages::UNIFORM, bytes_of(&sight));
        let batches = gpu.upload(batch_buffer, BufferUsages::UNIFORM, cast_slice(&batches));
        let instances = gpu.upload(
            instance_buffer,
            BufferUsages::STORAGE,
            cast_slice(&instances),
        );
        let tiles = gpu.upload(tile_buffer, BufferUsages::STORAGE, cast_slice(&tiles));
        let Some(image) = self.image.view() else {
            return changed;
        };
        let earlier = self.primitives.take();
        let primitives =
            Primitives::new((gpu, &tracer.list_kernels), kind, (&sight, image), earlier);
        let bind = |image| {
            let batch = wgpu::BufferBinding {
                buffer: &batches,
                offset: 0,
                size: wgpu::BufferSize::new(size_of::<Batch>() as u64),
            };
            let buffers = [&instances, &tiles, &primitives.list].map(Buffer::as_entire_binding);
            let uniforms = [sight.as_entire_binding(), BindingResource::Buffer(batch)];
            let resources = uniforms.into_iter().chain(buffers);
            gpu.bind(
                &gpu.march_layout,
                resources.chain([BindingResource::TextureView(image)]),
            )
        };
        let images = [image].into_iter().chain(primitives.edge_image.view());
        self.bindings = images.map(bind).collect();
        self.primitives = Some(primitives);
        changed
    }

    /// A batch of pixels and one of edge samples for each shape. The first covers everything,
    /// and so clears the image.
    fn plan_batches(&mut self, tracer: &Tracer, shown: &[Shown]) -> Vec<Batch> {
        self.marches.clear();
        let (mut batches, mut first) = (Vec::new(), 0);
        for group in shown.chunk_by(|a, b| a.shape == b.shape) {
            let pixels = if first == 0 {
                self.pixels
            } else {
                covered(group)
            };
            let instances = [first, first + group.len() as u32];
            first = instances[1];
            let Some((pipeline, shape)) = tracer.march(group[0].shape) else {
                continue;
            };
            self.marches.push(March {
                pipeline: pipeline.clone(),
                shape,
                size: pixels.size(),
            });
            batches.extend([0, 1].map(|for_edges| Batch {
                first: pixels.min - self.pixels.min,
                end: pixels.max - self.pixels.min,
                instances,
                for_edges,
                padding: Default::default(),
            }));
        }
        batches
    }

    /// Records the tracing, unless the image holds its result already. Returns whether it did.
    pub fn trace(&self, encoder: &mut wgpu::CommandEncoder) -> bool {
        let Some(primitives) = &self.primitives else {
            return false;
        };
        if self.traced.swap(!self.borrowed, Ordering::Relaxed) {
            return false;
        }
        primitives.clear(encoder);
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some("sdf march"),
            timestamp_writes: None,
        });
        self.march(&mut pass, None);
        primitives.gather(&mut pass, self.pixels.size(), |pass, groups| {
            self.march(pass, Some(groups))
        });
        true
    }

    /// Marches to every shape: through the pixels, or through the edge samples in these workgroups.
    fn march(&self, pass: &mut wgpu::ComputePass, edge_groups: Option<UVec2>) {
        let for_edges = usize::from(edge_groups.is_some());
        for (index, march) in self.marches.iter().enumerate() {
            let offset = (2 * index + for_edges) * size_of::<Batch>();
            let groups = edge_groups.unwrap_or((march.size + 7) / 8);
            pass.set_pipeline(&march.pipeline);
            pass.set_bind_group(0, &self.bindings[for_edges], &[offset as u32]);
            pass.set_bind_group(1, &march.shape, &[]);
            pass.dispatch_workgroups(groups.x, groups.y, 1);
        }
    }

    /// The GPU memory that this view takes for itself.
    pub fn bytes(&self) -> u64 {
        let buffers = self.buffers.iter().flatten().map(Buffer::size);
        let image = if self.borrowed { 0 } else { self.image.bytes() };
        image + self.primitives.as_ref().map_or(0, Primitives::bytes) + buffers.sum::<u64>()
    }
}

fn instance(tracer: &Tracer, eye: &Eye, shown: &Shown) -> Instance {
    let matrix = shown.world_from_object.matrix3;
    let scales = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(Vec3A::length);
    let Residence {
        grid,
        surfaces,
        version,
    } = shown.residence;
    let mut instance = Instance {
        object_from_eye: eye.object_from_eye(shown.world_from_object),
        grid,
        cover: [shown.cover.pixels.min, shown.cover.pixels.max],
        fineness: 1.0 / Vec3A::from(scales).max_element(),
        ..Instance::zeroed()
    };
    // A shadow is left alone when only a material changes.
    if eye.purpose != Purpose::Shadow {
        instance.surfaces = surfaces;
        instance.flags = if shown.receives_shadows {
            RECEIVES_SHADOWS
        } else {
            0
        };
        instance.version = version.wrapping_add(tracer.image_version(shown.shape));
    }
    instance
}

/// For each tile of `pixels`, a bit for each shape that may show in it.
fn tile_masks(shown: &[Shown], pixels: URect, words: usize) -> Vec<u32> {
    let tiles = (pixels.size() + (TILE - 1)) / TILE;
    let mut masks = vec![0; tiles.element_product() as usize * words];
    for (index, shown) in shown.iter().enumerate() {
        let first = (shown.cover.pixels.min - pixels.min) / TILE;
        let last = (shown.cover.pixels.max - 1 - pixels.min) / TILE;
        for y in first.y..=last.y {
            for x in first.x..=last.x {
                masks[(x + y * tiles.x) as usize * words + index / 32] |= 1 << (index % 32);
            }
        }
    }
    masks
}
