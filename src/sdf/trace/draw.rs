//! Records the draws that put a view's hits into Bevy's passes, or into a layer.

use bevy::{
    core_pipeline::prepass::ViewPrepassTextures,
    pbr::{MeshViewBindGroup, ShadowView},
    prelude::*,
    render::{
        camera::ExtractedCamera,
        render_resource::*,
        view::{ViewDepthTexture, ViewTarget, ViewUniformOffset, ViewUniforms},
    },
};

use super::{
    gpu::Gpu,
    pipelines::{Pass, view_layout},
    primitives::Primitives,
    scene::{Scene, TracedView},
    stats::SdfStats,
    views::ViewId,
};
use crate::gpu::{NodeError::NotReady, NodeResult};

/// Whether a pipeline that a view needs is still compiling.
pub(super) fn is_compiling(world: &World, view: ViewId) -> bool {
    let (scene, cache) = (world.resource::<Scene>(), world.resource::<PipelineCache>());
    let draws = scene
        .views
        .get(&view)
        .into_iter()
        .flat_map(|traced| &traced.draws);
    (draws.flat_map(|draw| &draw.pipelines)).any(|&id| cache.get_render_pipeline(id).is_none())
}

/// One pass of one view, with all that it needs.
pub(super) struct Drawing<'w> {
    world: &'w World,
    id: ViewId,
    pass: Pass,
    traced: &'w TracedView,
    primitives: &'w Primitives,
    view_groups: Vec<(BindGroup, Vec<u32>)>,
    /// For the pixels, and then for the edge samples if there are any.
    draws: Vec<(&'w RenderPipeline, wgpu::BindGroup)>,
}

impl<'w> Drawing<'w> {
    pub fn of_shadow(world: &'w World, view: Entity) -> NodeResult<Option<Self>> {
        let id = ViewId::of_shadow(view, world.get(view).ok_or(NotReady)?);
        Self::new(world, id, |_| true)
    }

    pub fn of_prepass(world: &'w World, view: Entity) -> NodeResult<Option<Self>> {
        match Self::new(world, ViewId::Prepass(view), |_| true)? {
            None => Self::new(world, ViewId::Scene(view), Pass::is_prepass),
            apart => Ok(apart),
        }
    }

    pub fn of_scene(world: &'w World, view: Entity) -> NodeResult<Option<Self>> {
        Self::new(world, ViewId::Scene(view), Pass::is_lit)
    }

    pub fn of_layer(world: &'w World, view: Entity) -> NodeResult<Option<Self>> {
        Self::new(world, ViewId::Layer(view), |_| true)
    }

    /// That one of a view's passes which is `wanted`, if it has one and has shapes.
    fn new(world: &'w World, id: ViewId, wanted: fn(Pass) -> bool) -> NodeResult<Option<Self>> {
        let (scene, cache) = (world.resource::<Scene>(), world.resource::<PipelineCache>());
        let (Some(tracer), Some(traced)) = (&scene.tracer, scene.views.get(&id)) else {
            return Ok(None);
        };
        let Some(draw) = traced.draws.iter().find(|draw| wanted(draw.pass)) else {
            return Ok(None);
        };
        let pipelines = (draw.pipelines.iter()).map(|&id| cache.get_render_pipeline(id));
        let pipelines: Vec<_> = pipelines.collect::<Option<_>>().ok_or(NotReady)?;
        let view = world.get_entity(id.entity())?;
        let hit_groups = hit_groups(traced, draw.pass, cache, &tracer.gpu).ok_or(NotReady)?;
        Ok(Some(Self {
            world,
            id,
            pass: draw.pass,
            traced,
            primitives: traced.hits.primitives.as_ref().ok_or(NotReady)?,
            view_groups: view_groups(world, view, draw.pass, &tracer.gpu).ok_or(NotReady)?,
            draws: pipelines.into_iter().zip(hit_groups).collect(),
        }))
    }

    /// Marches the view's rays, unless its hits are still good.
    pub fn trace(&self, encoder: &mut CommandEncoder) {
        trace(self.world, self.id, encoder);
    }

    /// Traces, and draws into Bevy's attachments.
    pub fn draw_in_scene(&self, encoder: &mut CommandEncoder) -> NodeResult {
        self.trace(encoder);
        let view = self.world.get_entity(self.id.entity())?;
        let (color_attachments, depth) = attachments(view, self.pass).ok_or(NotReady)?;
        let mut pass = encoder.begin_render_pass(&RenderPassDescriptor {
            label: Some("sdf draw"),
            color_attachments: &color_attachments,
            depth_stencil_attachment: Some(depth),
            ..default()
        });
        let camera = view.get::<ExtractedCamera>();
        self.draw(
            &mut pass,
            camera.and_then(|camera| camera.physical_target_size),
        );
        Ok(())
    }

    /// Draws into a pass. Its size need be given only if the viewport may stick out of it.
    pub fn draw(&self, pass: &mut wgpu::RenderPass, size: Option<UVec2>) {
        frame(pass, self.traced, size);
        for (index, (group, offsets)) in (0..).zip(&self.view_groups) {
            pass.set_bind_group(index, &**group, offsets);
        }
        let draws = [Primitives::draw_pixels, Primitives::draw_points];
        for ((pipeline, hits), draw) in self.draws.iter().zip(draws) {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(self.view_groups.len() as u32, hits, &[]);
            draw(self.primitives, pass);
        }
    }
}

/// Marches a view's rays, if it has shapes and its hits are out of date.
pub(super) fn trace(world: &World, id: ViewId, encoder: &mut CommandEncoder) {
    let traced = world.resource::<Scene>().views.get(&id);
    if traced.is_some_and(|traced| traced.hits.trace(encoder)) {
        world.resource::<SdfStats>().update(|counts| match id {
            ViewId::Shadow(..) => counts.shadows += 1,
            _ => counts.pictures += 1,
        });
    }
}

/// What a pass binds of Bevy's, with the dynamic offsets.
fn view_groups(
    world: &World,
    view: EntityRef,
    pass: Pass,
    gpu: &Gpu,
) -> Option<Vec<(BindGroup, Vec<u32>)>> {
    Some(match pass {
        Pass::Lit(_) => {
            let stock = view.get::<MeshViewBindGroup>()?;
            vec![
                (stock.main.clone(), stock.main_offsets.to_vec()),
                (stock.binding_array.clone(), Vec::new()),
            ]
        }
        Pass::Prepass { gbuffer: true, .. } => {
            let layout = world
                .resource::<PipelineCache>()
                .get_bind_group_layout(&view_layout());
            let group = gpu.bind(
                &layout,
                [world.resource::<ViewUniforms>().uniforms.binding()?],
            );
            vec![(group.into(), vec![view.get::<ViewUniformOffset>()?.offset])]
        }
        _ => Vec::new(),
    })
}

/// The bindings of the pixels' hits, and of the edge samples' if there are any.
fn hit_groups(
    traced: &TracedView,
    pass: Pass,
    cache: &PipelineCache,
    gpu: &Gpu,
) -> Option<Vec<wgpu::BindGroup>> {
    let layout = cache.get_bind_group_layout(&pass.hits_layout());
    let sight = traced.hits.sight.as_ref()?;
    let motions = traced.motions.as_ref().filter(|_| pass.writes_motion());
    let bind = |image| {
        let resources = [
            sight.as_entire_binding(),
            BindingResource::TextureView(image),
        ];
        gpu.bind(
            &layout,
            resources
                .into_iter()
                .chain(motions.map(wgpu::Buffer::as_entire_binding)),
        )
    };
    let edge_image = &traced.hits.primitives.as_ref()?.edge_image;
    let images = [traced.hits.image.view(), edge_image.view()];
    Some(images.into_iter().flatten().map(bind).collect())
}

type Attachments<'a> = (
    Vec<Option<RenderPassColorAttachment<'a>>>,
    RenderPassDepthStencilAttachment<'a>,
);

/// Asking for an attachment takes on the duty to clear it, so nothing may fail after the first.
fn attachments(view: EntityRef, pass: Pass) -> Option<Attachments> {
    if pass == Pass::Shadow {
        let shadow = view.get::<ShadowView>()?;
        return Some((
            Vec::new(),
            shadow.depth_attachment.get_attachment(StoreOp::Store),
        ));
    }
    let depth = view.get::<ViewDepthTexture>()?;
    let colors = match pass {
        Pass::Prepass {
            normal,
            motion,
            gbuffer,
        } if normal || motion || gbuffer => {
            let textures = view.get::<ViewPrepassTextures>()?;
            let all = [
                &textures.normal,
                &textures.motion_vectors,
                &textures.deferred,
                &textures.deferred_lighting_pass_id,
            ];
            all.map(|texture| texture.as_ref().map(|texture| texture.get_attachment()))
                .into()
        }
        Pass::Lit(_) => vec![Some(view.get::<ViewTarget>()?.get_color_attachment())],
        _ => Vec::new(),
    };
    Some((colors, depth.get_attachment(StoreOp::Store)))
}

/// Limits a pass to the pixels that were traced.
fn frame(pass: &mut wgpu::RenderPass, traced: &TracedView, target: Option<UVec2>) {
    let viewport = traced.viewport.as_rect();
    pass.set_viewport(
        viewport.min.x,
        viewport.min.y,
        viewport.width(),
        viewport.height(),
        0.0,
        1.0,
    );
    let [first, end] = [traced.hits.pixels.min, traced.hits.pixels.max]
        .map(|corner| (traced.viewport.min + corner).min(target.unwrap_or(UVec2::MAX)));
    pass.set_scissor_rect(first.x, first.y, end.x - first.x, end.y - first.y);
}
