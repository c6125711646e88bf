//! Finished pictures on their way to the compositor.

use bevy::{
    camera::CompositingSpace,
    prelude::*,
    render::{render_asset::RenderAssets, render_resource::*, texture::GpuImage},
};

use crate::{
    change::{Changes, Reason},
    gpu::{NodeError, NodeResult},
    graph::{Input, Output},
    layer::{BlendMode, Layer, LayerMask, ScaleFilter},
    runtime::{GraphNode, NodeContext, NodePorts, Verdict},
};

/// Premultiplied images, lowest first, each with its place on the target and its way of blending.
#[derive(Clone, Default)]
pub struct Layers(pub(super) Vec<LayerImage>);

impl Layers {
    /// One layer: `source` of a premultiplied, linear image, stretched over `dest` of the target.
    /// The image must keep its picture until the frame ends, so it cannot be a transient texture.
    pub fn image(view: &TextureView, source: URect, dest: URect) -> Self {
        Self(vec![LayerImage::new(
            Region::new(view, source),
            dest,
            Blend::Mode(BlendMode::Normal),
        )])
    }

    /// Each image, lowest first: its view, the part of it in use, the part of the target that it
    /// covers, and the space of its colours.
    pub fn images(&self) -> impl Iterator<Item = (&TextureView, URect, URect, CompositingSpace)> {
        let images = self.0.iter();
        images.map(|image| {
            (
                &image.source.view,
                image.source.area,
                image.dest,
                image.space,
            )
        })
    }

    /// All the layers at an input, in the order of its edges.
    pub(super) fn gather<N>(cx: &NodeContext<N>, port: Input<N, Self>) -> Vec<LayerImage> {
        cx.inputs(port)
            .flat_map(|layers| layers.0.iter().cloned())
            .collect()
    }

    /// The lowest image, which for a camera is its scene.
    pub(super) fn first(self) -> Option<Region> {
        self.0.into_iter().next().map(|image| image.source)
    }
}

/// Part of a texture.
#[derive(Clone)]
pub(super) struct Region {
    pub view: TextureView,
    pub area: URect,
}

impl Region {
    pub fn new(view: &TextureView, area: URect) -> Self {
        let view = view.clone();
        Self { view, area }
    }
}

/// A rectangle as shaders take it: origin, then size.
pub(super) fn origin_and_size(area: URect) -> Vec4 {
    UVec4::from((area.min, area.size())).as_vec4()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Blend {
    Replace,
    Mode(BlendMode),
    Custom(BlendState),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum MaskChannel {
    Alpha,
    RedTimesAlpha,
}

#[derive(Clone)]
pub(super) struct LayerImage {
    pub source: Region,
    pub dest: URect,
    pub blend: Blend,
    pub opacity: f32,
    pub filter: ScaleFilter,
    pub space: CompositingSpace,
    pub mask: Option<(Region, MaskChannel)>,
}

impl LayerImage {
    pub fn new(source: Region, dest: URect, blend: Blend) -> Self {
        Self {
            source,
            dest,
            blend,
            opacity: 1.0,
            filter: ScaleFilter::Linear,
            space: CompositingSpace::Linear,
            mask: None,
        }
    }

    pub fn is_plain(&self) -> bool {
        self.opacity == 1.0 && self.mask.is_none()
    }
}

/// Gives layers the opacity, blend mode and mask of a [`Layer`].
pub struct StyleNode(pub Layer);

impl StyleNode {
    /// The layers.
    pub const LAYERS: Input<Self, Layers> = Input::new("layers");
    /// The layer of a [`LayerMask::Camera`]. Without it nothing shows.
    pub const MASK: Input<Self, Layers> = Input::new("mask");
    /// The styled layers.
    pub const STYLED: Output<Self, Layers> = Output::new("styled");
}

impl GraphNode for StyleNode {
    type State = Option<Layer>;

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports
            .input(Self::LAYERS)
            .optional(Self::MASK)
            .output(Self::STYLED);
    }

    fn decide(&self, last: &mut Self::State, cx: &mut NodeContext<Self>) -> NodeResult<Verdict> {
        let changes = cx.world().resource::<Changes>();
        let mask_has_changed = matches!(&self.0.mask, Some(LayerMask::Image(image)) if changes.image_has_changed(image.id()));
        Ok(Verdict::compare(last, self.0.clone())
            .or_changed(mask_has_changed.then(|| Reason::Asset("Image".into()))))
    }

    fn execute(&self, _: &mut Self::State, cx: &mut NodeContext<Self>) -> NodeResult {
        let mask = match &self.0.mask {
            None => None,
            Some(LayerMask::Camera(_)) => Some((
                cx.input(Self::MASK)?.first().ok_or(NodeError::NotReady)?,
                MaskChannel::Alpha,
            )),
            Some(LayerMask::Image(image)) => {
                let image = cx
                    .world()
                    .resource::<RenderAssets<GpuImage>>()
                    .get(image)
                    .ok_or(NodeError::NotReady)?;
                let whole = URect::from_corners(UVec2::ZERO, image.size_2d());
                Some((
                    Region::new(&image.texture_view, whole),
                    MaskChannel::RedTimesAlpha,
                ))
            }
        };
        let mut layers = cx.input(Self::LAYERS)?;
        for image in &mut layers.0 {
            image.opacity *= self.0.opacity;
            image.mask.clone_from(&mask);
            if image.blend == Blend::Replace || self.0.blend != BlendMode::Normal {
                image.blend = Blend::Mode(self.0.blend);
            }
        }
        cx.set(Self::STYLED, layers);
        Ok(())
    }
}
