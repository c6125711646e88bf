//! The pipelines that draw hits into Bevy's passes. They are the same for every shape.

use bevy::{
    asset::uuid_handle,
    core_pipeline::{core_3d::CORE_3D_DEPTH_FORMAT, prepass::prepass_target_descriptors},
    mesh::{MeshVertexBufferLayout, MeshVertexBufferLayouts, VertexBufferLayout},
    pbr::{MeshPipeline, MeshPipelineKey},
    platform::collections::HashMap,
    prelude::*,
    render::{
        render_resource::{binding_types::*, *},
        view::ViewUniform,
    },
    shader::ShaderDefVal,
};

use crate::module::LAYER_FORMAT;

pub(super) const SHADER: Handle<Shader> = uuid_handle!("5d0f6a43-7c1e-4f0b-9a52-8e3b61c4d7a9");

pub(super) fn shader() -> Shader {
    let source = concat!(include_str!("draw.wgsl"), include_str!("hit.wgsl"));
    Shader::from_wgsl(source, "bevy_strata/sdf/trace/draw.wgsl")
}

/// One of Bevy's passes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Pass {
    Shadow,
    Prepass {
        normal: bool,
        motion: bool,
        gbuffer: bool,
    },
    Lit(MeshPipelineKey),
    /// Not Bevy's: unlit, into a module's layer, where edge samples are added up.
    Layer,
}

impl Pass {
    /// The group that the hits are bound to. Bevy's view comes before it.
    fn hits_group(self) -> u32 {
        match self {
            Self::Lit(_) => 2,
            Self::Prepass { gbuffer: true, .. } => 1,
            _ => 0,
        }
    }

    pub fn is_prepass(self) -> bool {
        matches!(self, Self::Prepass { .. })
    }

    pub fn is_lit(self) -> bool {
        matches!(self, Self::Lit(_))
    }

    pub fn writes_motion(self) -> bool {
        matches!(self, Self::Prepass { motion: true, .. })
    }

    pub fn hits_layout(self) -> BindGroupLayoutDescriptor {
        let mut entries = vec![
            uniform_buffer_sized(false, None).build(0, ShaderStages::VERTEX_FRAGMENT),
            texture_2d_array(TextureSampleType::Uint).build(1, ShaderStages::FRAGMENT),
        ];
        if self.writes_motion() {
            entries
                .push(storage_buffer_read_only_sized(false, None).build(2, ShaderStages::FRAGMENT));
        }
        BindGroupLayoutDescriptor::new("sdf hits", &entries)
    }
}

/// The layout of Bevy's view uniform alone, which packing a G-buffer reads.
pub(super) fn view_layout() -> BindGroupLayoutDescriptor {
    let view = uniform_buffer::<ViewUniform>(true).build(0, ShaderStages::FRAGMENT);
    BindGroupLayoutDescriptor::new("sdf view", &[view])
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct DrawKey {
    pass: Pass,
    samples: u32,
    /// Draws the edge samples, not whole pixels.
    edges: bool,
}

/// The pipelines for one pass: for whole pixels and, under MSAA, for edge samples.
pub(super) struct Draw {
    pub pass: Pass,
    pub pipelines: Vec<CachedRenderPipelineId>,
}

/// The pipelines that have been queued.
#[derive(Default)]
pub(super) struct Pipelines(HashMap<DrawKey, CachedRenderPipelineId>);

impl Pipelines {
    pub fn draw(
        &mut self,
        pass: Pass,
        samples: u32,
        cache: &PipelineCache,
        meshes: &MeshPipeline,
    ) -> Draw {
        let pipeline = |edges| {
            let key = DrawKey {
                pass,
                samples,
                edges,
            };
            let queue = || cache.queue_render_pipeline(describe(key, meshes));
            *self.0.entry(key).or_insert_with(queue)
        };
        let kinds = [false].into_iter().chain((samples > 1).then_some(true));
        Draw {
            pass,
            pipelines: kinds.map(pipeline).collect(),
        }
    }
}

fn describe(key: DrawKey, meshes: &MeshPipeline) -> RenderPipelineDescriptor {
    let mut defs = vec![ShaderDefVal::UInt(
        "HITS_GROUP".into(),
        key.pass.hits_group(),
    )];
    let mut flags = vec![
        ("EDGES", key.edges),
        ("SKIPS_EDGES", key.samples > 1 && !key.edges),
    ];
    let (mut layout, mut targets) = (Vec::new(), Vec::new());
    match key.pass {
        Pass::Shadow => flags.push(("PATCHES", true)),
        Pass::Layer => {
            flags.push(("UNLIT", true));
            let add = BlendComponent {
                dst_factor: BlendFactor::One,
                ..BlendComponent::REPLACE
            };
            targets.push(Some(ColorTargetState {
                blend: Some(BlendState {
                    color: add,
                    alpha: add,
                }),
                ..LAYER_FORMAT.into()
            }));
        }
        Pass::Prepass {
            normal,
            motion,
            gbuffer,
        } => {
            flags.extend([
                ("WRITES_NORMAL", normal),
                ("WRITES_MOTION", motion),
                ("WRITES_GBUFFER", gbuffer),
            ]);
            layout.extend(gbuffer.then(view_layout));
            if normal || motion || gbuffer {
                targets = prepass_target_descriptors(normal, motion, gbuffer);
            }
        }
        // Bevy's own description has the definitions and layouts that its cargo features call for.
        Pass::Lit(view) => {
            let no_attributes =
                MeshVertexBufferLayout::new(Vec::new(), VertexBufferLayout::default());
            let no_attributes = MeshVertexBufferLayouts::default().insert(no_attributes);
            let triangles =
                MeshPipelineKey::from_primitive_topology_and_strip_index(default(), None);
            if let Ok(stock) = meshes.specialize(view | triangles, &no_attributes) {
                layout.extend(stock.layout.into_iter().take(2));
                defs.extend(stock.vertex.shader_defs);
                targets = stock
                    .fragment
                    .map(|fragment| fragment.targets)
                    .unwrap_or_default();
            }
            flags.extend([("LIT", true), ("STANDARD_MATERIAL_CLEARCOAT", true)]);
        }
    }
    let in_scene = key.pass != Pass::Layer;
    layout.push(key.pass.hits_layout());
    defs.extend(
        flags
            .into_iter()
            .filter(|(_, set)| *set)
            .map(|(name, _)| name.into()),
    );
    let (topology, list) = match key.pass {
        _ if key.edges => (PrimitiveTopology::PointList, Some(VertexStepMode::Vertex)),
        Pass::Shadow => (
            PrimitiveTopology::TriangleStrip,
            Some(VertexStepMode::Instance),
        ),
        _ => (PrimitiveTopology::TriangleList, None),
    };
    let vertices = |step| VertexBufferLayout::from_vertex_formats(step, [VertexFormat::Uint32x2]);
    RenderPipelineDescriptor {
        label: Some("sdf draw".into()),
        layout,
        vertex: VertexState {
            shader: SHADER,
            shader_defs: defs.clone(),
            buffers: Vec::from_iter(list.map(vertices)),
            ..default()
        },
        fragment: Some(FragmentState {
            shader: SHADER,
            shader_defs: defs,
            targets,
            ..default()
        }),
        primitive: PrimitiveState {
            topology,
            ..default()
        },
        depth_stencil: in_scene.then(|| DepthStencilState {
            format: CORE_3D_DEPTH_FORMAT,
            depth_write_enabled: Some(true),
            depth_compare: Some(CompareFunction::GreaterEqual),
            stencil: default(),
            bias: default(),
        }),
        multisample: MultisampleState {
            count: if in_scene { key.samples } else { 1 },
            ..default()
        },
        ..default()
    }
}
