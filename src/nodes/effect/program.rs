//! An effect's pipeline and bindings, as `effect.wgsl` declares them.

use bevy::{
    core_pipeline::FullscreenShader,
    prelude::*,
    render::{GpuResourceAppExt, RenderApp, render_resource::*, renderer::RenderDevice},
    shader::ShaderDefVal,
};
use bytemuck::{Pod, Zeroable};

use super::{EffectKind, Reads};
use crate::{gpu::*, runtime::GlobalUniforms};

pub(super) const STORAGE_FORMAT: TextureFormat = TextureFormat::Rgba16Float;

/// `Frame` in the shader library.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct FrameUniforms {
    pub view_from_clip: Mat4,
    pub area: Vec4,
    pub color: SampleWindow,
    pub layer: SampleWindow,
}

/// `Window` in the shader library. It spares each sample a size query and a division.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct SampleWindow([Vec2; 4]);

impl SampleWindow {
    pub fn new(view: &TextureView, area: URect) -> Self {
        let (texture, area) = (view.texture(), area.as_rect());
        let whole = UVec2::new(texture.width(), texture.height()).as_vec2();
        let in_pixels = [area.min, area.size(), area.min + 0.5, area.max - 0.5];
        Self(in_pixels.map(|pixels| pixels / whole))
    }
}

/// One for all effects: an adapter may allow only a few thousand.
#[derive(Resource)]
pub(super) struct SmoothSampler(pub Sampler);

impl FromWorld for SmoothSampler {
    fn from_world(world: &mut World) -> Self {
        let device = world.resource::<RenderDevice>();
        Self(device.create_sampler(&SamplerDescriptor {
            mag_filter: FilterMode::Linear,
            min_filter: FilterMode::Linear,
            ..default()
        }))
    }
}

pub(in crate::nodes) fn build(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<SmoothSampler>();
}

#[derive(Clone, PartialEq)]
pub(super) struct ProgramKey {
    pub shader: Handle<Shader>,
    pub kind: EffectKind,
    pub reads: Reads,
    pub format: TextureFormat,
    pub multisampled: bool,
    pub uniform_size: u64,
}

pub(super) enum EffectPipeline {
    Fragment(LiveRenderPipeline),
    Compute(LiveComputePipeline),
}

pub(super) struct Program {
    pub key: ProgramKey,
    pub bindings: Bindings,
    pub pipeline: EffectPipeline,
}

impl Program {
    pub fn new(world: &World, key: ProgramKey) -> Self {
        let is_compute = key.kind == EffectKind::Compute;
        let multisampled =
            [key.reads.depth, key.reads.normals].map(|read| read && key.multisampled);
        let mut bindings = vec![
            Binding::Uniform(key.uniform_size),
            GlobalUniforms::BINDING,
            Binding::Uniform(size_of::<FrameUniforms>() as u64),
            Binding::Sampler,
        ];
        bindings.extend([Binding::Texture; 3]);
        bindings.extend(multisampled.map(|is| {
            if is {
                Binding::MultisampledTexture
            } else {
                Binding::UnfilteredTexture
            }
        }));
        bindings.extend(is_compute.then_some(Binding::StorageTexture(STORAGE_FORMAT)));
        let stages = if is_compute {
            ShaderStages::COMPUTE
        } else {
            ShaderStages::FRAGMENT
        };
        let bindings = Bindings::new("strata effect", stages, &bindings);

        let shader_defs: Vec<ShaderDefVal> = defs([
            ("COMPUTE", is_compute),
            ("DEPTH", key.reads.depth),
            ("NORMALS", key.reads.normals),
            ("HISTORY", key.reads.history),
            ("MULTISAMPLED_DEPTH", multisampled[0]),
            ("MULTISAMPLED_NORMALS", multisampled[1]),
        ]);
        let (label, layout, shader) = (
            Some("strata effect".into()),
            vec![bindings.layout()],
            key.shader.clone(),
        );
        let pipeline = if is_compute {
            let descriptor = ComputePipelineDescriptor {
                label,
                layout,
                shader,
                shader_defs,
                zero_initialize_workgroup_memory: true,
                ..default()
            };
            EffectPipeline::Compute(LivePipeline::compute(world, descriptor))
        } else {
            let targets = vec![Some(key.format.into())];
            let descriptor = RenderPipelineDescriptor {
                label,
                layout,
                vertex: world.resource::<FullscreenShader>().to_vertex_state(),
                fragment: Some(FragmentState {
                    shader,
                    shader_defs,
                    entry_point: None,
                    targets,
                }),
                ..default()
            };
            EffectPipeline::Fragment(LivePipeline::render(world, descriptor))
        };
        Self {
            key,
            bindings,
            pipeline,
        }
    }

    pub fn health(&self) -> NodeResult {
        match &self.pipeline {
            EffectPipeline::Fragment(pipeline) => pipeline.health(),
            EffectPipeline::Compute(pipeline) => pipeline.health(),
        }
    }
}
