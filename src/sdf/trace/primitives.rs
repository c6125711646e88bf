//! The points and rectangles that a view's hits are drawn with. `primitives.wgsl` lists them.

use bevy::math::UVec2;
use wgpu::{BindGroup, BindingResource, Buffer, BufferUsages, ComputePass, TextureView};

use super::{
    eye::{Eye, Purpose},
    gpu::Gpu,
    image::{HitImage, PICTURE_LAYERS},
    kernels::ListKernels,
};

/// These match the shaders' constants.
const EDGE_ROW: u32 = 2048;
const PATCH: u32 = 16;
/// The bytes of a list before its first vertex.
const HEAD: u64 = 32;

/// What a view is drawn with.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    /// One triangle, and no list.
    #[default]
    Triangle,
    /// That, and points for the samples of pixels with edges. Their hits fill `rows` of an image.
    Points { samples: u32, rows: u32 },
    /// A rectangle about the hits in each of this many patches, across and down.
    Patches(UVec2),
}

impl Kind {
    /// For a view that traces this many `pixels`.
    pub fn of(eye: &Eye, pixels: UVec2) -> Self {
        match eye.purpose {
            Purpose::Shadow => Self::Patches((pixels + (PATCH - 1)) / PATCH),
            Purpose::Picture { samples: 1 } => Self::Triangle,
            Purpose::Picture { samples } => {
                // Room for an eighth of the pixels at four samples each, and for all of a small picture.
                let area = HitImage::size_for(pixels, eye.size).element_product();
                let room = (area / 2).max(area.min(1 << 16) * samples);
                let rows = room.div_ceil(EDGE_ROW).min(4096);
                Self::Points { samples, rows }
            }
        }
    }

    /// How many edge samples there is room for.
    pub fn capacity(self) -> u32 {
        match self {
            Self::Points { rows, .. } => rows * EDGE_ROW,
            _ => 0,
        }
    }

    fn list_bytes(self) -> u64 {
        let words = match self {
            Self::Triangle => 1,
            Self::Points { samples, .. } => 2 * self.capacity() + self.capacity() / samples,
            Self::Patches(count) => 2 * count.element_product(),
        };
        HEAD + 4 * u64::from(words)
    }
}

pub(super) struct Primitives {
    kind: Kind,
    pub list: Buffer,
    /// The hits of the edge samples.
    pub edge_image: HitImage,
    kernels: ListKernels,
    /// For reading the pixels' hits, and then the edge samples'.
    bindings: Vec<BindGroup>,
}

impl Primitives {
    /// Prepares to list the primitives for the hits in `image`, in the memory of `earlier` if it fits.
    pub fn new(
        (gpu, kernels): (&Gpu, &ListKernels),
        kind: Kind,
        (sight, image): (&Buffer, &TextureView),
        earlier: Option<Self>,
    ) -> Self {
        let (list, earlier_image) = earlier.map(|it| (it.list, it.edge_image)).unzip();
        let mut edge_image = HitImage::default();
        if let Kind::Points { rows, .. } = kind {
            edge_image = earlier_image.unwrap_or_default();
            edge_image.fit(&gpu.device, UVec2::new(EDGE_ROW, rows), PICTURE_LAYERS);
        }
        let bytes = kind.list_bytes();
        let usage = BufferUsages::STORAGE | BufferUsages::INDIRECT | BufferUsages::VERTEX;
        let list = (list.filter(|list| (bytes..4 * bytes).contains(&list.size())))
            .unwrap_or_else(|| gpu.buffer(bytes.next_multiple_of(1 << 12), usage));
        let bind = |image| {
            let buffers = [sight, &list].map(Buffer::as_entire_binding);
            let image = BindingResource::TextureView(image);
            gpu.bind(&gpu.list_layout, buffers.into_iter().chain([image]))
        };
        let images = (kind != Kind::Triangle).then_some(image);
        Self {
            bindings: Vec::from_iter(images.into_iter().chain(edge_image.view()).map(bind)),
            kind,
            list,
            edge_image,
            kernels: kernels.clone(),
        }
    }

    /// Empties the list.
    pub fn clear(&self, encoder: &mut wgpu::CommandEncoder) {
        if let Kind::Points { .. } = self.kind {
            encoder.clear_buffer(&self.list, 0, Some(HEAD));
        }
    }

    /// Fills the list from the hits of this many `pixels`. `trace_edges` is given the workgroups
    /// that cover the edge samples, if there are any.
    pub fn gather(
        &self,
        pass: &mut ComputePass,
        pixels: UVec2,
        trace_edges: impl FnOnce(&mut ComputePass, UVec2),
    ) {
        let [find_edges, find_points, find_patches] = self.kernels.all();
        match (self.kind, &self.bindings[..]) {
            (Kind::Points { samples, rows }, [of_pixels, of_edges]) => {
                find_edges.dispatch(pass, of_pixels, (pixels + 7) / 8);
                trace_edges(pass, UVec2::new(EDGE_ROW / 64, rows));
                find_points.dispatch(pass, of_edges, UVec2::new(EDGE_ROW / samples / 64, rows));
            }
            (Kind::Patches(count), [of_pixels]) => {
                find_patches.dispatch(pass, of_pixels, (count + 7) / 8);
            }
            _ => {}
        }
    }

    /// Draws the whole pixels.
    pub fn draw_pixels(&self, pass: &mut wgpu::RenderPass) {
        if let Kind::Patches(count) = self.kind {
            pass.set_vertex_buffer(0, self.list.slice(HEAD..));
            pass.draw(0..4, 0..count.element_product());
        } else {
            pass.draw(0..3, 0..1);
        }
    }

    pub fn draw_points(&self, pass: &mut wgpu::RenderPass) {
        pass.set_vertex_buffer(0, self.list.slice(HEAD..));
        pass.draw_indirect(&self.list, 0);
    }

    pub fn bytes(&self) -> u64 {
        self.list.size() + self.edge_image.bytes()
    }
}
