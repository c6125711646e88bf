//! One view's hits, which are kept until something that they depend on changes.

use std::sync::atomic::{AtomicBool, Ordering};

use bevy::math::{Affine3A, URect, UVec2, Vec3A};
use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use wgpu::{BindGroup, BindingResource, Buffer, BufferUsages, ComputePipeline, TextureView};

use super::{
    eye::{Cover, Eye, Purpose},
    gpu::{Gpu, image_descriptor},
    store::Residence,
    tracer::{ShapeId, Tracer},
};
use crate::sdf::prune::Grid;

/// These match the shaders' constants.
const TILE: u32 = 64;
const EDGE_ROW: u32 = 2048;
const PICTURE_LAYERS: u32 = 6;
const RECEIVES_SHADOWS: u32 = 1 << 31;
/// The bytes before the first entry in the list of edge samples.
pub(super) const EDGE_LIST_HEAD: u64 = 16;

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

/// An image of hits that grows to fit.
#[derive(Clone, Default)]
pub(super) struct HitImage(Option<TextureView>);

impl HitImage {
    /// The size that an image for these pixels is made with, which lets them shift a little.
    pub fn size_for(pixels: UVec2, limit: UVec2) -> UVec2 {
        pixels.map(|side| side.next_multiple_of(128)).min(limit)
    }

    /// Makes sure of room for `size`, and gives back room if there is far too much.
    pub fn fit(&mut self, gpu: &Gpu, size: UVec2, layers: u32) {
        let has = self.size();
        if has.cmplt(size).any() || has.element_product() / 4 > size.element_product() {
            let descriptor = image_descriptor([size.x, size.y, layers]);
            let view = wgpu::TextureViewDescriptor {
                dimension: Some(wgpu::TextureViewDimension::D2Array),
                ..Default::default()
            };
            self.0 = Some(gpu.device.create_texture(&descriptor).create_view(&view));
        }
    }

    pub fn view(&self) -> Option<&TextureView> {
        self.0.as_ref()
    }

    fn size(&self) -> UVec2 {
        let texture = self.view().map(TextureView::texture);
        texture.map_or(UVec2::ZERO, |texture| {
            UVec2::new(texture.width(), texture.height())
        })
    }

    pub fn bytes(&self) -> u64 {
        let layers = self
            .view()
            .map_or(0, |view| view.texture().depth_or_array_layers());
        u64::from(self.size().element_product()) * u64::from(layers) * 4
    }
}

/// One shape's dispatch.
struct March {
    pipeline: ComputePipeline,
    shape: BindGroup,
    size: UVec2,
}

/// What it takes to find the edge samples and trace them.
struct Edges {
    find: ComputePipeline,
    find_bindings: BindGroup,
    march_bindings: BindGroup,
    rows: u32,
}

#[derive(Default)]
pub(super) struct Hits {
    /// The pixels of the viewport that were traced.
    pub pixels: URect,
    pub image: HitImage,
    pub edge_image: HitImage,
    /// The arguments of a draw with a point for each edge sample, and then its vertices.
    pub edge_list: Option<Buffer>,
    pub sight: Option<Buffer>,
    /// The image is another view's too, so the hits do not last.
    borrowed: bool,
    /// All that the hits depend on.
    inputs: Vec<u8>,
    traced: AtomicBool,
    buffers: [Option<Buffer>; 3],
    bindings: Option<BindGroup>,
    marches: Vec<March>,
    edges: Option<Edges>,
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
        // Room for an eighth of the pixels at four samples each, and for all of a small picture.
        let edge_rows = match eye.samples() {
            1 => 0,
            samples => (size.element_product() / 2)
                .max(size.element_product().min(1 << 16) * samples)
                .div_ceil(EDGE_ROW)
                .min(8192),
        };
        let tile_words = shown.len().div_ceil(32);
        let sight = eye.sight(pixels, edge_rows * EDGE_ROW, tile_words as u32);
        let instances = Vec::from_iter(shown.iter().map(|shown| instance(tracer, eye, shown)));
        let inputs = [bytes_of(&sight), cast_slice(&instances)].concat();

        let changed = inputs != self.inputs;
        let before = self.image.0.clone();
        if std::mem::replace(&mut self.borrowed, borrowed.is_some()) || self.borrowed {
            self.image = borrowed.cloned().unwrap_or_default();
        }
        if !self.borrowed {
            let layers = if eye.purpose == Purpose::Shadow {
                1
            } else {
                PICTURE_LAYERS
            };
            self.image.fit(gpu, size, layers);
        }
        if !changed && before == self.image.0 {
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
        let edge_list = self.fit_edges(gpu, edge_rows);
        let bind = |image| {
            let batch = wgpu::BufferBinding {
                buffer: &batches,
                offset: 0,
                size: wgpu::BufferSize::new(size_of::<Batch>() as u64),
            };
            let buffers = [&instances, &tiles, &edge_list].map(Buffer::as_entire_binding);
            let uniforms = [sight.as_entire_binding(), BindingResource::Buffer(batch)];
            let resources = uniforms.into_iter().chain(buffers);
            gpu.bind(
                &gpu.march_layout,
                resources.chain([BindingResource::TextureView(image)]),
            )
        };
        self.bindings = self.image.view().map(bind);
        self.edges = match (
            self.image.view(),
            self.edge_image.view(),
            tracer.find_edges.get(),
        ) {
            (Some(image), Some(edge_image), Some(find)) => Some(Edges {
                find: find.clone(),
                find_bindings: gpu.bind(
                    &gpu.edges_layout,
                    [
                        sight.as_entire_binding(),
                        edge_list.as_entire_binding(),
                        BindingResource::TextureView(image),
                    ],
                ),
                march_bindings: bind(edge_image),
                rows: edge_rows,
            }),
            _ => None,
        };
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

    fn fit_edges(&mut self, gpu: &Gpu, rows: u32) -> Buffer {
        match rows {
            0 => self.edge_image = HitImage::default(),
            _ => (self.edge_image).fit(gpu, UVec2::new(EDGE_ROW, rows), PICTURE_LAYERS),
        }
        let bytes = EDGE_LIST_HEAD + 4 * u64::from(self.edge_image.size().element_product().max(1));
        self.edge_list.take_if(|list| list.size() != bytes);
        let list = self.edge_list.get_or_insert_with(|| {
            let list = gpu.buffer(
                bytes,
                BufferUsages::STORAGE | BufferUsages::INDIRECT | BufferUsages::VERTEX,
            );
            gpu.queue
                .write_buffer(&list, 0, cast_slice(&[0_u32, 1, 0, 0]));
            list
        });
        list.clone()
    }

    /// Records the tracing, unless the image holds its result already. Returns whether it did.
    pub fn trace(&self, encoder: &mut wgpu::CommandEncoder) -> bool {
        if self.traced.swap(!self.borrowed, Ordering::Relaxed) {
            return false;
        }
        if let (Some(list), Some(_)) = (&self.edge_list, &self.edges) {
            encoder.clear_buffer(list, 0, Some(4));
        }
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some("sdf march"),
            timestamp_writes: None,
        });
        let groups = |size: UVec2| (size + 7) / 8;
        let march_all = |pass: &mut wgpu::ComputePass, bindings, edge_rows: Option<u32>| {
            for (index, march) in (0..).zip(&self.marches) {
                let batch = 2 * index + u32::from(edge_rows.is_some());
                let count =
                    edge_rows.map_or(groups(march.size), |rows| UVec2::new(EDGE_ROW / 64, rows));
                pass.set_pipeline(&march.pipeline);
                pass.set_bind_group::<Option<&BindGroup>>(
                    0,
                    bindings,
                    &[batch * size_of::<Batch>() as u32],
                );
                pass.set_bind_group(1, &march.shape, &[]);
                pass.dispatch_workgroups(count.x, count.y, 1);
            }
        };
        march_all(&mut pass, self.bindings.as_ref(), None);
        if let Some(edges) = &self.edges {
            let count = groups(self.pixels.size());
            pass.set_pipeline(&edges.find);
            pass.set_bind_group(0, &edges.find_bindings, &[]);
            pass.dispatch_workgroups(count.x, count.y, 1);
            march_all(&mut pass, Some(&edges.march_bindings), Some(edges.rows));
        }
        true
    }

    /// The GPU memory that this view takes for itself.
    pub fn bytes(&self) -> u64 {
        let buffers = self.buffers.iter().chain([&self.edge_list]).flatten();
        let image = if self.borrowed { 0 } else { self.image.bytes() };
        image + self.edge_image.bytes() + buffers.map(Buffer::size).sum::<u64>()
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
