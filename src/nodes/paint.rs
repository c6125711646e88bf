//! Blends layers into a texture, in one render pass.

use std::collections::HashMap;

use bevy::{
    asset::load_embedded_asset,
    camera::CompositingSpace,
    image::ToExtents,
    prelude::*,
    render::{
        RenderApp,
        render_resource::*,
        renderer::{RenderDevice, RenderQueue},
    },
};
use bytemuck::{Pod, Zeroable};

use super::layers::{Blend, LayerImage, MaskChannel, origin_and_size};
use crate::{
    gpu::{
        Binding, Bindings, Bound, LiveRenderPipeline, NodeError, NodeResult, attachment_pass, defs,
    },
    layer::{BlendMode, ScaleFilter},
    runtime::contains,
};

#[derive(Resource)]
struct PaintAssets {
    shader: Handle<Shader>,
    bindings: Bindings,
}

pub(super) fn build(app: &mut App) {
    let shader = load_embedded_asset!(app.world(), "paint.wgsl");
    let texture = Binding::UnfilteredTexture;
    let bindings = [
        Binding::Uniform(size_of::<Uniforms>() as u64),
        texture,
        texture,
        texture,
    ];
    let bindings = Bindings::new("strata layer", ShaderStages::FRAGMENT, &bindings);
    app.sub_app_mut(RenderApp)
        .insert_resource(PaintAssets { shader, bindings });
}

/// `Draw` in the shader.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Uniforms {
    dest: Vec4,
    source: Vec4,
    above: Vec4,
    mask: Vec4,
    opacity: Vec4,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PipelineKey {
    format: TextureFormat,
    samples: u32,
    blend: Option<BlendState>,
    filter: Option<ScaleFilter>,
    space: CompositingSpace,
    premultiplied: bool,
    above: bool,
    mask: Option<MaskChannel>,
}

/// A layer, and perhaps the one just above it, which the shader blends first. That saves a pass
/// over the target, and lets UI meet an HDR scene before it is clamped, as in stock Bevy.
struct Draw<'a> {
    layer: &'a LayerImage,
    above: Option<&'a LayerImage>,
    area: URect,
}

impl Draw<'_> {
    /// Whether the shader would only move the layer's bytes, and the textures allow a copy instead.
    fn is_a_copy(&self, target: &wgpu::Texture, format: TextureFormat) -> bool {
        let (layer, source) = (self.layer, self.layer.source.view.texture());
        layer.blend == Blend::Replace
            && layer.is_plain()
            && self.above.is_none()
            && layer.space == CompositingSpace::Linear
            && layer.source.area.size() == layer.dest.size()
            && source != target
            && source.format() == format
            && target.format().remove_srgb_suffix() == format.remove_srgb_suffix()
            && source.usage().contains(TextureUsages::COPY_SRC)
            && target.usage().contains(TextureUsages::COPY_DST)
            && source.sample_count().max(target.sample_count()) == 1
            && target.mip_level_count().max(target.depth_or_array_layers()) == 1
    }
}

fn copy(encoder: &mut CommandEncoder, attachment: &RenderPassColorAttachment, draws: &[Draw]) {
    let target = attachment.view.texture();
    let whole = URect::new(0, 0, target.width(), target.height());
    if attachment.ops.load != LoadOp::Load && draws.iter().all(|draw| draw.area != whole) {
        attachment_pass(encoder, "strata clear", attachment.clone());
    }
    for Draw { layer, area, .. } in draws {
        let corner = layer.source.area.min + area.min - layer.dest.min;
        encoder.copy_texture_to_texture(
            texels_from(layer.source.view.texture(), corner),
            texels_from(target, area.min),
            area.size().to_extents(),
        );
    }
}

/// One end of a copy.
pub(super) fn texels_from(
    texture: &wgpu::Texture,
    UVec2 { x, y }: UVec2,
) -> TexelCopyTextureInfo<'_> {
    TexelCopyTextureInfo {
        origin: Origin3d { x, y, z: 0 },
        ..texture.as_image_copy()
    }
}

/// Paints at most once in a frame, since a buffer has one content for the whole frame.
#[derive(Default)]
pub struct Painter {
    pipelines: HashMap<PipelineKey, LiveRenderPipeline>,
    uniforms: Option<(Buffer, Vec<u8>)>,
}

impl Painter {
    /// Blends `layers` into `attachment`, within `clip`. A layer that cannot be drawn is left out,
    /// and its error returned after the others have been drawn.
    pub(super) fn paint(
        &mut self,
        world: &World,
        encoder: &mut CommandEncoder,
        attachment: RenderPassColorAttachment,
        format: TextureFormat,
        clip: URect,
        layers: &[LayerImage],
    ) -> NodeResult {
        let texture = attachment.view.texture();
        let draws = draws(
            layers,
            clip.intersect(URect::new(0, 0, texture.width(), texture.height())),
        );
        if draws.iter().all(|draw| draw.is_a_copy(texture, format)) {
            copy(encoder, &attachment, &draws);
            return Ok(());
        }
        let (buffer, stride) = self.upload(world, &draws);
        let mut pass = attachment_pass(encoder, "strata compositor", attachment.clone());
        let mut result = Ok(());
        for (index, draw) in (0..).zip(&draws) {
            let uniforms = BufferBinding {
                buffer: &buffer,
                offset: index * stride,
                size: BufferSize::new(size_of::<Uniforms>() as u64),
            };
            result = result.and(self.draw(world, &mut pass, (texture, format), draw, uniforms));
        }
        result
    }

    fn upload(&mut self, world: &World, draws: &[Draw]) -> (Buffer, u64) {
        let device = world.resource::<RenderDevice>();
        let stride = size_of::<Uniforms>()
            .next_multiple_of(device.limits().min_uniform_buffer_offset_alignment as usize);
        let mut bytes = vec![0; stride * draws.len().max(1)];
        for (Draw { layer, above, .. }, bytes) in draws.iter().zip(bytes.chunks_mut(stride)) {
            let uniforms = Uniforms {
                dest: origin_and_size(layer.dest),
                source: origin_and_size(layer.source.area),
                above: above.map_or(Vec4::ZERO, |above| origin_and_size(above.source.area)),
                mask: layer
                    .mask
                    .as_ref()
                    .map_or(Vec4::ZERO, |(mask, _)| origin_and_size(mask.area)),
                opacity: Vec4::splat(layer.opacity),
            };
            bytes[..size_of::<Uniforms>()].copy_from_slice(bytemuck::bytes_of(&uniforms));
        }
        (
            write_uniforms(&mut self.uniforms, world, bytes),
            stride as u64,
        )
    }

    fn draw(
        &mut self,
        world: &World,
        pass: &mut wgpu::RenderPass,
        (target, format): (&wgpu::Texture, TextureFormat),
        &Draw { layer, above, area }: &Draw,
        uniforms: BufferBinding,
    ) -> NodeResult {
        let source = &layer.source.view;
        let views = [
            source,
            above.map_or(source, |above| &above.source.view),
            layer.mask.as_ref().map_or(source, |(mask, _)| &mask.view),
        ];
        if views.iter().any(|view| view.texture() == target) {
            return Err(NodeError::failed(
                "a layer or its mask is the image that it is drawn into",
            ));
        }
        let assets = world.resource::<PaintAssets>();
        let [source, above_view, mask] = views.map(Bound::Texture);
        let group = assets.bindings.bind(
            world,
            &[
                Bound::Other(BindingResource::Buffer(uniforms)),
                source,
                above_view,
                mask,
            ],
        )?;
        pass.set_bind_group(0, &*group, &[]);
        pass.set_scissor_rect(area.min.x, area.min.y, area.width(), area.height());
        for blend in blend_states(layer.blend) {
            let key = PipelineKey {
                format,
                samples: target.sample_count(),
                blend,
                filter: (layer.source.area.size() != layer.dest.size()).then_some(layer.filter),
                space: layer.space,
                premultiplied: matches!(layer.blend, Blend::Mode(_)),
                above: above.is_some(),
                mask: layer.mask.as_ref().map(|&(_, channel)| channel),
            };
            let create = || LiveRenderPipeline::render(world, descriptor(assets, key));
            let pipeline = self
                .pipelines
                .entry(key)
                .or_insert_with(create)
                .get(world)?;
            pass.set_pipeline(&pipeline);
            pass.draw(0..3, 0..1);
        }
        Ok(())
    }
}

/// A uniform buffer that holds `bytes`. It is written only if they differ from the last.
pub(super) fn write_uniforms(
    kept: &mut Option<(Buffer, Vec<u8>)>,
    world: &World,
    bytes: Vec<u8>,
) -> Buffer {
    kept.take_if(|(buffer, _)| buffer.size() < bytes.len() as u64);
    let (buffer, held) = kept.get_or_insert_with(|| {
        let buffer = world
            .resource::<RenderDevice>()
            .create_buffer(&BufferDescriptor {
                label: Some("strata uniforms"),
                size: bytes.len().next_power_of_two() as u64,
                usage: BufferUsages::UNIFORM | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            });
        (buffer, Vec::new())
    });
    if *held != bytes {
        world
            .resource::<RenderQueue>()
            .write_buffer(buffer, 0, &bytes);
        *held = bytes;
    }
    buffer.clone()
}

fn draws(layers: &[LayerImage], clip: URect) -> Vec<Draw<'_>> {
    let over = Blend::Mode(BlendMode::Normal);
    let mut draws: Vec<Draw> = Vec::with_capacity(layers.len());
    for layer in layers {
        let area = layer.dest.intersect(clip);
        if area.is_empty() {
            continue;
        }
        if layer.blend == Blend::Replace {
            draws.retain(|draw| !contains(area, draw.area));
        }
        let can_ride = layer.blend == over
            && layer.is_plain()
            && layer.space == CompositingSpace::Linear
            && layer.source.area.size() == layer.dest.size();
        let can_carry = |draw: &&mut Draw| {
            let below = draw.layer;
            draw.above.is_none()
                && below.dest == layer.dest
                && below.is_plain()
                && [over, Blend::Replace].contains(&below.blend)
        };
        match draws.last_mut().filter(can_carry) {
            Some(below) if can_ride => below.above = Some(layer),
            _ => draws.push(Draw {
                layer,
                above: None,
                area,
            }),
        }
    }
    draws
}

/// The blend states of the draws that make up one blend of premultiplied colours.
fn blend_states(blend: Blend) -> Vec<Option<BlendState>> {
    use BlendFactor::*;
    let sum = |src_factor, dst_factor| BlendComponent {
        src_factor,
        dst_factor,
        operation: BlendOperation::Add,
    };
    let state = |color, alpha| Some(BlendState { color, alpha });
    let over = BlendComponent::OVER;
    match blend {
        Blend::Replace => vec![None],
        Blend::Custom(state) => vec![Some(state)],
        Blend::Mode(BlendMode::Normal) => vec![state(over, over)],
        Blend::Mode(BlendMode::Add) => vec![state(sum(One, One), over)],
        Blend::Mode(BlendMode::Screen) => vec![state(sum(One, OneMinusSrc), over)],
        // s d + d (1 - sa), then + s (1 - da): three terms, and a blend unit has two.
        Blend::Mode(BlendMode::Multiply) => vec![
            state(sum(Dst, OneMinusSrcAlpha), sum(Zero, One)),
            state(sum(OneMinusDstAlpha, One), over),
        ],
    }
}

fn descriptor(assets: &PaintAssets, key: PipelineKey) -> RenderPipelineDescriptor {
    let shader_defs = defs([
        ("LINEAR", key.filter == Some(ScaleFilter::Linear)),
        ("NEAREST", key.filter == Some(ScaleFilter::Nearest)),
        ("FROM_SRGB", key.space == CompositingSpace::Srgb),
        ("FROM_OKLAB", key.space == CompositingSpace::Oklab),
        ("PREMULTIPLIED", key.premultiplied),
        ("ABOVE", key.above),
        ("MASK_ALPHA", key.mask == Some(MaskChannel::Alpha)),
        ("MASK_RED", key.mask == Some(MaskChannel::RedTimesAlpha)),
    ]);
    RenderPipelineDescriptor {
        label: Some("strata compositor".into()),
        layout: vec![assets.bindings.layout()],
        vertex: VertexState {
            shader: assets.shader.clone(),
            shader_defs: shader_defs.clone(),
            ..default()
        },
        fragment: Some(FragmentState {
            shader: assets.shader.clone(),
            shader_defs,
            entry_point: None,
            targets: vec![Some(ColorTargetState {
                blend: key.blend,
                ..key.format.into()
            })],
        }),
        multisample: MultisampleState {
            count: key.samples,
            ..default()
        },
        ..default()
    }
}
