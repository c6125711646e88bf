//! Draws a picture into a thumbnail, the viewer, a file or a single value.

use std::collections::HashMap;

use bevy::{
    camera::CompositingSpace,
    image::ToExtents,
    prelude::*,
    render::{
        render_asset::RenderAssets, render_resource::*, renderer::RenderDevice, texture::GpuImage,
    },
};
use bytemuck::{Pod, Zeroable};

use super::pictures::Picture;
use crate::{
    gpu::{
        Binding, Bindings, Bound, LiveRenderPipeline, NodeError, NodeResult, color_pass, defs,
        request_texture,
    },
    inspector::{
        export,
        link::{Job, Look, Sheet, Spot},
    },
    runtime::{GraphTexture, NodeContext, TextureShape},
};

const SHOWN: TextureFormat = TextureFormat::Rgba8UnormSrgb;
const RAW: TextureFormat = TextureFormat::Rgba32Float;
const USAGE: TextureUsages = TextureUsages::RENDER_ATTACHMENT
    .union(TextureUsages::TEXTURE_BINDING)
    .union(TextureUsages::COPY_SRC)
    .union(TextureUsages::COPY_DST);

/// The twin of `Preview` in `preview.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Uniforms {
    source: [f32; 4],
    dest: [f32; 4],
    channels: [f32; 4],
    range: [f32; 2],
    space: u32,
    scale: u32,
}

/// The texture of a sheet, made anew if its size differs.
pub(in crate::inspector) fn sheet_texture(
    world: &mut World,
    sheet: Sheet,
    size: UVec2,
) -> NodeResult<GraphTexture> {
    if let Some(texture) = existing(world, sheet, size) {
        return Ok(texture);
    }
    let made = new_texture(world, size, SHOWN)?;
    let sampler = SamplerDescriptor {
        min_filter: FilterMode::Linear,
        mag_filter: match sheet {
            Sheet::Thumbnails => FilterMode::Linear,
            _ => FilterMode::Nearest,
        },
        ..default()
    };
    let image = GpuImage {
        texture: made.texture.clone(),
        texture_view: made.view.clone(),
        sampler: world.resource::<RenderDevice>().create_sampler(&sampler),
        texture_descriptor: wgpu::wgt::TextureDescriptor {
            size: size.to_extents(),
            format: SHOWN,
            usage: USAGE,
            ..Image::default().texture_descriptor
        },
        texture_view_descriptor: None,
        had_data: false,
    };
    let mut images = world.resource_mut::<RenderAssets<GpuImage>>();
    images.insert(sheet.id(), image);
    Ok(made)
}

fn existing(world: &World, sheet: Sheet, size: UVec2) -> Option<GraphTexture> {
    let image = world.resource::<RenderAssets<GpuImage>>().get(sheet.id())?;
    (image.size_2d() == size).then(|| GraphTexture {
        texture: image.texture.clone(),
        view: image.texture_view.clone(),
    })
}

/// Asks for the world to change only when it must, as that ends the nodes' encoder.
fn sheet_in(cx: &mut NodeContext<()>, sheet: Sheet, size: UVec2) -> NodeResult<GraphTexture> {
    existing(cx.world(), sheet, size).map_or_else(|| sheet_texture(cx.world_mut(), sheet, size), Ok)
}

fn new_texture(world: &World, size: UVec2, format: TextureFormat) -> NodeResult<GraphTexture> {
    let shape = TextureShape::new(size, format);
    GraphTexture::new(world, "strata inspector", &shape, USAGE)
}

/// The texel that a picture puts on a pixel of its target.
fn texel_on(picture: &Picture, pixel: UVec2) -> Option<UVec2> {
    let dest = picture.dest.as_rect();
    let centre = pixel.as_vec2() + 0.5;
    let share = (centre - dest.min) / dest.size();
    (dest.contains(centre)).then(|| (share * picture.area.size().as_vec2()).as_uvec2())
}

pub(super) struct Previewer {
    shader: Handle<Shader>,
    /// By whether the source is multisampled, and the format drawn into.
    pipelines: HashMap<(bool, TextureFormat), (Bindings, LiveRenderPipeline)>,
}

/// Without a look, values are copied as they are.
struct Draw<'a> {
    picture: &'a Picture,
    source: URect,
    look: Option<Look>,
}

impl Previewer {
    pub fn new(shader: Handle<Shader>) -> Self {
        let pipelines = HashMap::new();
        Self { shader, pipelines }
    }

    /// Copies a picture's values into `kept`, so that it can be looked at while its node is cached.
    pub fn keep(
        &mut self,
        cx: &mut NodeContext<()>,
        picture: &Picture,
        kept: &mut Option<GraphTexture>,
    ) -> NodeResult<Picture> {
        let shape = TextureShape::new(picture.area.size(), RAW);
        let copy = GraphTexture::keep(kept, cx.world(), "strata inspector", &shape, USAGE)?;
        let area = URect::from_corners(UVec2::ZERO, shape.size);
        let draw = Draw {
            picture,
            source: picture.area,
            look: None,
        };
        self.draw(cx, draw, copy, area)?;
        Ok(Picture {
            view: copy.view.clone(),
            area,
            space: CompositingSpace::Linear,
            ..picture.clone()
        })
    }

    pub fn run(&mut self, cx: &mut NodeContext<()>, picture: &Picture, job: &Job) -> NodeResult {
        let whole = URect::from_corners(UVec2::ZERO, picture.area.size());
        let all = |look| Draw {
            picture,
            source: picture.area,
            look: Some(look),
        };
        match job {
            Job::Describe => {}
            Job::Thumbnail(cell) => {
                let sheet = sheet_in(cx, Sheet::Thumbnails, Sheet::CELL * Sheet::CELLS_ACROSS)?;
                self.draw(cx, all(picture.info.look), &sheet, Sheet::cell(*cell))?;
            }
            Job::View(_, look) => {
                let sheet = sheet_in(cx, Sheet::View, whole.size())?;
                self.draw(cx, all(*look), &sheet, whole)?;
            }
            Job::Save(_, look, path, reply) => {
                let copy = new_texture(cx.world(), whole.size(), SHOWN)?;
                self.draw(cx, all(*look), &copy, whole)?;
                let (path, reply) = (path.clone(), reply.clone());
                read(cx, &copy, move |texels| {
                    _ = reply.set(texels.and_then(|all| export::save_png(&path, whole.size(), all)))
                });
            }
            Job::Read(spot, reply) => {
                let texel = match *spot {
                    Spot::Texel(_, texel) => Some(texel),
                    Spot::Target(pixel) => texel_on(picture, pixel),
                };
                let texel = texel.filter(|texel| texel.cmplt(whole.max).all());
                let texel =
                    texel.ok_or_else(|| NodeError::failed("it does not cover the pixel"))?;
                let corner = picture.area.min + texel;
                let draw = Draw {
                    picture,
                    source: URect::from_corners(corner, corner + 1),
                    look: None,
                };
                let copy = new_texture(cx.world(), UVec2::ONE, RAW)?;
                self.draw(cx, draw, &copy, URect::new(0, 0, 1, 1))?;
                let reply = reply.clone();
                read(cx, &copy, move |texel| {
                    let value = |texel: Vec<u8>| bytemuck::pod_read_unaligned::<[f32; 4]>(&texel);
                    _ = reply.set(texel.map(value).map(Vec4::from));
                });
            }
        }
        Ok(())
    }

    fn draw(
        &mut self,
        cx: &mut NodeContext<()>,
        draw: Draw,
        into: &GraphTexture,
        dest: URect,
    ) -> NodeResult {
        let (world, encoder) = cx.world_and_encoder();
        let texture = draw.picture.view.texture();
        let format = texture.format();
        if matches!(
            format.sample_type(None, None),
            None | Some(TextureSampleType::Uint | TextureSampleType::Sint)
        ) {
            return Err(NodeError::failed(format!(
                "{format:?} is neither a float nor a plain depth format"
            )));
        }
        let key = (texture.sample_count() > 1, into.texture.format());
        let (bindings, pipeline) =
            (self.pipelines.entry(key)).or_insert_with(|| pipeline(world, &self.shader, key));
        let pipeline = pipeline.get(world)?;

        let area = |area: URect| UVec4::from((area.min, area.size())).as_vec4().to_array();
        let look = draw.look.unwrap_or(draw.picture.info.look);
        let uniforms = Uniforms {
            source: area(draw.source),
            dest: area(dest),
            channels: look.channels.map(f32::from),
            range: look.range,
            space: match draw.picture.space {
                CompositingSpace::Linear => 0,
                CompositingSpace::Srgb => 1,
                CompositingSpace::Oklab => 2,
            },
            scale: draw.look.map_or(2, |look| look.logarithmic.into()),
        };
        let device = world.resource::<RenderDevice>();
        let buffer = device.create_buffer_with_data(&BufferInitDescriptor {
            label: Some("strata inspector"),
            contents: bytemuck::bytes_of(&uniforms),
            usage: BufferUsages::UNIFORM,
        });
        let resources = [Bound::Buffer(&buffer), Bound::Texture(&draw.picture.view)];
        let group = bindings.bind(world, &resources)?;

        let mut pass = color_pass(encoder, "strata inspector", &into.view, LoadOp::Load);
        pass.set_scissor_rect(dest.min.x, dest.min.y, dest.width(), dest.height());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &*group, &[]);
        pass.draw(0..3, 0..1);
        Ok(())
    }
}

fn read(
    cx: &mut NodeContext<()>,
    texture: &GraphTexture,
    receive: impl FnOnce(Result<Vec<u8>, String>) + Send + 'static,
) {
    let (world, encoder) = cx.world_and_encoder();
    let device = world.resource::<RenderDevice>().wgpu_device();
    request_texture(device, encoder, &texture.texture, receive);
}

fn pipeline(
    world: &World,
    shader: &Handle<Shader>,
    (multisampled, format): (bool, TextureFormat),
) -> (Bindings, LiveRenderPipeline) {
    let source = match multisampled {
        true => Binding::MultisampledTexture,
        false => Binding::UnfilteredTexture,
    };
    let uniforms = Binding::Uniform(size_of::<Uniforms>() as u64);
    let bindings = Bindings::new(
        "strata inspector",
        ShaderStages::FRAGMENT,
        &[uniforms, source],
    );
    let shader_defs = defs([("MULTISAMPLED", multisampled)]);
    let descriptor = RenderPipelineDescriptor {
        label: Some("strata inspector".into()),
        layout: vec![bindings.layout()],
        vertex: VertexState {
            shader: shader.clone(),
            shader_defs: shader_defs.clone(),
            ..default()
        },
        fragment: Some(FragmentState {
            shader: shader.clone(),
            shader_defs,
            targets: vec![Some(format.into())],
            ..default()
        }),
        ..default()
    };
    (bindings, LiveRenderPipeline::render(world, descriptor))
}
