//! The textures behind a plan's slots.

use bevy::{
    camera::NormalizedRenderTarget,
    image::ToExtents,
    prelude::*,
    render::{render_resource::*, renderer::RenderDevice},
};

use super::NodePorts;
use crate::{
    gpu::{NodeResult, checked, color_pass},
    graph::{Data, Input, Output, Slot, Storage},
};

/// Describes a 2D texture in a plan.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TextureShape {
    /// In pixels.
    pub size: UVec2,
    /// Its format.
    pub format: TextureFormat,
    /// Samples for each pixel.
    pub samples: u32,
    pub(crate) pool: Pool,
}

/// Who makes a texture. Only those of one pool can share a slot.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pool {
    /// We do.
    Graph,
    /// Bevy does, for any camera on this target.
    Canvas(NormalizedRenderTarget),
    /// Bevy does, for this camera alone.
    Reserved(Entity),
    /// It is a window or an image.
    Target(NormalizedRenderTarget),
}

impl TextureShape {
    /// A texture without multisampling.
    pub fn new(size: UVec2, format: TextureFormat) -> Self {
        Self {
            size,
            format,
            samples: 1,
            pool: Pool::Graph,
        }
    }
}

/// A texture and its view. As an output, it is valid only until its last reader has run.
#[derive(Clone, Debug)]
pub struct GraphTexture {
    /// The texture.
    pub texture: Texture,
    /// A view of all of it.
    pub view: TextureView,
}

impl GraphTexture {
    /// Makes a texture. A shape or a usage that the adapter does not support is an error.
    pub fn new(
        world: &World,
        label: &str,
        shape: &TextureShape,
        usage: TextureUsages,
    ) -> NodeResult<Self> {
        let device = world.resource::<RenderDevice>();
        checked(device, || {
            let texture = device.create_texture(&TextureDescriptor {
                label: Some(label),
                size: shape.size.to_extents(),
                mip_level_count: 1,
                sample_count: shape.samples,
                dimension: TextureDimension::D2,
                format: shape.format,
                usage,
                view_formats: &[],
            });
            let view = texture.create_view(&default());
            Self { texture, view }
        })
    }

    /// The texture in `kept` if it has this shape, and otherwise a new one, which takes its place.
    pub fn keep<'a>(
        kept: &'a mut Option<Self>,
        world: &World,
        label: &str,
        shape: &TextureShape,
        usage: TextureUsages,
    ) -> NodeResult<&'a Self> {
        let texture = match kept.take().filter(|texture| texture.fits(shape, usage)) {
            Some(texture) => texture,
            None => Self::new(world, label, shape, usage)?,
        };
        Ok(kept.insert(texture))
    }

    /// Its size in pixels.
    pub fn size(&self) -> UVec2 {
        UVec2::new(self.texture.width(), self.texture.height())
    }

    fn fits(&self, shape: &TextureShape, usage: TextureUsages) -> bool {
        let texture = &self.texture;
        (
            self.size(),
            texture.format(),
            texture.sample_count(),
            texture.usage(),
        ) == (shape.size, shape.format, shape.samples, usage)
    }
}

impl<N: 'static> NodePorts<N> {
    /// An output with a transient texture, of the size of what `like` carries: a camera, a canvas
    /// or another texture.
    pub fn texture<T: Data>(
        &mut self,
        port: Output<N, GraphTexture>,
        like: Input<N, T>,
        format: TextureFormat,
    ) -> &mut Self {
        self.stored(
            port,
            Storage::derived(like, move |model: &TextureShape| {
                TextureShape::new(model.size, format)
            }),
        )
    }

    /// Says how the node uses the texture of the port declared last. Every texture can be drawn
    /// into and sampled without this.
    pub fn usage(&mut self, usage: TextureUsages) -> &mut Self {
        self.usage_bits(usage.bits())
    }
}

/// The texture of each slot, made when a node first asks for it.
#[derive(Default)]
pub(super) struct SlotTextures(Vec<Option<GraphTexture>>);

fn usage_of(slot: &Slot<TextureShape>) -> TextureUsages {
    TextureUsages::from_bits_truncate(slot.usage)
        | TextureUsages::RENDER_ATTACHMENT
        | TextureUsages::TEXTURE_BINDING
}

impl SlotTextures {
    /// Moves the textures that still fit into the slots of a new plan, and frees the rest.
    pub fn rearrange(&mut self, slots: &[Slot<TextureShape>]) {
        let mut spare: Vec<_> = self.0.drain(..).flatten().collect();
        self.0.extend(slots.iter().map(|slot| {
            let fits = |texture: &GraphTexture| {
                slot.shape.pool == Pool::Graph && texture.fits(&slot.shape, usage_of(slot))
            };
            spare
                .iter()
                .position(fits)
                .map(|index| spare.swap_remove(index))
        }));
    }

    pub fn get(
        &mut self,
        world: &World,
        slots: &[Slot<TextureShape>],
        index: usize,
    ) -> NodeResult<&GraphTexture> {
        let slot = &slots[index];
        GraphTexture::keep(
            &mut self.0[index],
            world,
            "strata transient",
            &slot.shape,
            usage_of(slot),
        )
    }
}

/// Fills a texture with a colour that no test expects.
pub(crate) fn fill_with_junk(encoder: &mut CommandEncoder, view: &TextureView) {
    color_pass(
        encoder,
        "strata junk",
        view,
        LoadOp::Clear(LinearRgba::new(0.9, 0.1, 0.7, 0.6).into()),
    );
}
