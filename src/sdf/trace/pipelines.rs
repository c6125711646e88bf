//! The pipelines that draw hits into Bevy's passes. They are the same for every shape.

use bevy::{
    asset::uuid_handle,
    core_pipeline::{core_3d::CORE_3D_DEPTH_FORMAT, prepass::prepass_target_descriptors},
    mesh::{MeshVertexBufferLayout, MeshVertexBufferLayouts, VertexBufferLayout},
    pbr::{MeshPipeline, MeshPipelineKey},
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

    pub fn writes_motion(self) -> bool {
        matches!(self, Self::Prepass { motion: true, .. })
    }

    pub fn hits_layout(self) -> BindGroupLayoutDescriptor {
        let mut entries = vec![
            uniform_buffer_sized(false, None).build(0, ShaderStages::VERTEX_FRAGMENT),
            texture_2d_array(TextureSampleType::Uint).build(1, ShaderStages::VERTEX_FRAGMENT),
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
pub(super) struct DrawKey {
    pub pass: Pass,
    pub samples: u32,
    /// Draws the edge samples, not whole pixels.
    pub edges: bool,
}

pub(super) fn describe(key: DrawKey, meshes: &MeshPipeline) -> RenderPipelineDescriptor {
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
        Pass::Shadow => {}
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
    let entries =
        || VertexBufferLayout::from_vertex_formats(VertexStepMode::Vertex, [VertexFormat::Uint32]);
    RenderPipelineDescriptor {
        label: Some("sdf draw".into()),
        layout,
        vertex: VertexState {
            shader: SHADER,
            shader_defs: defs.clone(),
            buffers: Vec::from_iter(key.edges.then(entries)),
            ..default()
        },
        fragment: Some(FragmentState {
            shader: SHADER,
            shader_defs: defs,
            targets,
            ..default()
        }),
        primitive: PrimitiveState {
            topology: if key.edges {
                PrimitiveTopology::PointList
            } else {
                PrimitiveTopology::TriangleList
            },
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
