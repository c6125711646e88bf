//! A module of your own: sprites with any number of textures, in one draw call and their own
//! layer. On an adapter without binding arrays it is switched off, and the rest still draws.

use std::num::NonZero;

use bevy::{
    asset::RenderAssetUsages,
    image::ToExtents,
    prelude::*,
    render::{render_asset::RenderAssets, render_resource::*, texture::GpuImage},
};
use bevy_strata::{module::LAYER_FORMAT, prelude::*};

#[cfg(not(test))]
mod common;

#[cfg(not(test))]
fn main() -> AppExit {
    common::run(plugin)
}

const MOST_TEXTURES: NonZero<u32> = NonZero::new(256).unwrap();

/// Puts the module on a camera.
#[derive(Component, Clone, Default)]
pub struct Sprites {
    pub images: Vec<Handle<Image>>,
    pub quads: Vec<Quad>,
}

/// Its measures are in heights of the viewport, from the middle, with y up.
#[derive(Clone, ShaderType)]
pub struct Quad {
    pub center: Vec2,
    pub size: f32,
    pub image: u32,
}

#[derive(Default, ShaderType)]
struct Batch {
    aspect: f32,
    #[shader(size(runtime))]
    quads: Vec<Quad>,
}

#[derive(Default)]
pub struct BindlessSprites {
    sprites: Sprites,
    batch: StorageBuffer<Batch>,
    groups: BindGroups,
    program: Option<(Bindings, LiveRenderPipeline)>,
}

impl Module for BindlessSprites {
    type Settings = Sprites;

    const REQUIREMENTS: Requirements = Requirements {
        features: WgpuFeatures::TEXTURE_BINDING_ARRAY
            .union(WgpuFeatures::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING),
        ..Requirements::NONE
    };

    fn extract(&mut self, camera: EntityRef, _: &World) {
        self.sprites = camera.get().cloned().unwrap_or_default();
    }

    fn create_pipelines(&mut self, cx: &mut ModuleContext) -> NodeResult {
        let array = Binding::TextureArray(MOST_TEXTURES);
        let declared = [Binding::Storage, Binding::Sampler, array];
        let bindings = Bindings::new("sprites", ShaderStages::VERTEX_FRAGMENT, &declared);
        let shader = (cx.world().resource::<AssetServer>()).load("examples/sprites.wgsl");
        let target = ColorTargetState {
            blend: Some(BlendState::ALPHA_BLENDING),
            ..LAYER_FORMAT.into()
        };
        let descriptor = RenderPipelineDescriptor {
            layout: vec![bindings.layout()],
            vertex: VertexState {
                shader: shader.clone(),
                ..default()
            },
            fragment: Some(FragmentState {
                shader,
                targets: vec![Some(target)],
                ..default()
            }),
            ..default()
        };
        self.program = Some((bindings, LiveRenderPipeline::render(cx.world(), descriptor)));
        Ok(())
    }

    fn update(&mut self, _: ModulePass, cx: &mut ModuleContext) -> NodeResult {
        let (bindings, live) = self.program.as_ref().ok_or(NodeError::NotReady)?;
        let (world, size) = (cx.world(), cx.camera().viewport.size().as_vec2());
        let (aspect, quads) = (size.x / size.y, self.sprites.quads.clone());
        self.batch.set(Batch { aspect, quads });
        self.batch.write_buffer(cx.device(), cx.queue());

        let on_gpu = world.resource::<RenderAssets<GpuImage>>();
        let view = |image| Some(&on_gpu.get(image)?.texture_view);
        let views: Option<Vec<_>> = self.sprites.images.iter().map(view).collect();
        let resources = [
            Bound::Buffer(self.batch.buffer().ok_or(NodeError::NotReady)?),
            Bound::Sampler(world.resource::<DefaultImageSampler>()),
            Bound::Textures(views.as_ref().ok_or(NodeError::NotReady)?),
        ];
        let group = self.groups.bind(bindings, world, &resources)?;
        let pipeline = live.get(world)?;
        let mut pass = cx.layer_pass()?;
        pass.set_render_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..6, 0..self.sprites.quads.len() as u32);
        live.health()
    }
}

pub fn plugin(app: &mut App) {
    app.add_module::<BindlessSprites>()
        .add_systems(Startup, spawn);
}

fn spawn(mut commands: Commands, mut images: ResMut<Assets<Image>>) {
    let mut sprites = Sprites::default();
    for image in 0..36 {
        let degrees = image as f32 * 10.0;
        let center = Vec2::from_angle(degrees.to_radians()) * 0.44;
        sprites
            .images
            .push(images.add(disc(24 + image, Color::hsl(degrees, 1.0, 0.5))));
        sprites.quads.push(Quad {
            center,
            size: 0.07,
            image,
        });
    }
    let eye = Transform::from_xyz(0.0, 3.0, 7.0).looking_at(Vec3::Y * 0.5, Vec3::Y);
    commands.spawn((Camera3d::default(), eye, sprites));
}

fn disc(size: u32, color: Color) -> Image {
    let radius = size as f32 / 2.0;
    let texel = |index: u32| {
        let point = UVec2::new(index % size, index / size).as_vec2() + 0.5 - radius;
        let coverage = (radius - 0.5 - point.length()).clamp(0.0, 1.0);
        color.with_alpha(coverage).to_srgba().to_u8_array()
    };
    Image::new(
        UVec2::splat(size).to_extents(),
        TextureDimension::D2,
        (0..size * size).flat_map(texel).collect(),
        TextureFormat::Rgba8UnormSrgb,
        RenderAssetUsages::RENDER_WORLD,
    )
}
