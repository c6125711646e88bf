//! Records the draws that put a view's hits into Bevy's passes, or into a layer.

use bevy::{
    core_pipeline::prepass::ViewPrepassTextures,
    pbr::{MeshViewBindGroup, ShadowView},
    prelude::*,
    render::{
        camera::ExtractedCamera,
        render_phase::TrackedRenderPass,
        render_resource::*,
        view::{ViewDepthTexture, ViewTarget, ViewUniformOffset, ViewUniforms},
    },
};

use super::{
    gpu::Gpu,
    hits::EDGE_LIST_HEAD,
    pipelines::{Pass, view_layout},
    scene::{Scene, TracedView},
    stats::SdfStats,
    views::ViewId,
};
use crate::{
    gpu::{NodeError::NotReady, NodeResult},
    module::ModuleContext,
};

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

/// Marches a view's rays, unless its hits are still good.
pub(super) fn trace(view: ViewId, cx: &mut ModuleContext) {
    let traced = cx.world().resource::<Scene>().views.get(&view);
    if traced.is_some_and(|traced| traced.hits.trace(cx.encoder())) {
        cx.world()
            .resource::<SdfStats>()
            .update(|counts| match view {
                ViewId::Shadow(..) => counts.shadows += 1,
                _ => counts.pictures += 1,
            });
    }
}

/// Draws a view's shapes into that one of its passes which is `wanted`, if it has shapes.
pub(super) fn draw(view: ViewId, wanted: fn(Pass) -> bool, cx: &mut ModuleContext) -> NodeResult {
    let world = cx.world();
    let (scene, cache) = (world.resource::<Scene>(), world.resource::<PipelineCache>());
    let (Some(tracer), Some(traced)) = (&scene.tracer, scene.views.get(&view)) else {
        return Ok(());
    };
    let Some(draw) = traced.draws.iter().find(|draw| wanted(draw.pass)) else {
        return Ok(());
    };
    let pipelines = draw
        .pipelines
        .iter()
        .map(|&id| cache.get_render_pipeline(id));
    let pipelines: Vec<_> = pipelines.collect::<Option<_>>().ok_or(NotReady)?;
    trace(view, cx);
    let view = world.entity(cx.view());
    let view_groups = view_groups(world, view, draw.pass, &tracer.gpu).ok_or(NotReady)?;
    let hit_groups = hit_groups(traced, draw.pass, cache, &tracer.gpu).ok_or(NotReady)?;
    let edge_list = Buffer::from(traced.hits.edge_list.clone().ok_or(NotReady)?);

    let mut pass = match draw.pass {
        Pass::Layer => cx.layer_pass()?,
        pass => {
            let (color_attachments, depth) = attachments(view, pass).ok_or(NotReady)?;
            let pass = cx.encoder().begin_render_pass(&RenderPassDescriptor {
                label: Some("sdf draw"),
                color_attachments: &color_attachments,
                depth_stencil_attachment: Some(depth),
                ..default()
            });
            TrackedRenderPass::new(world.resource(), pass)
        }
    };
    let camera = view
        .get::<ExtractedCamera>()
        .filter(|_| draw.pass != Pass::Layer);
    frame(
        &mut pass,
        traced,
        camera.and_then(|camera| camera.physical_target_size),
    );
    for (index, (group, offsets)) in view_groups.iter().enumerate() {
        pass.set_bind_group(index, group, offsets);
    }
    for (edges, (pipeline, hits)) in [false, true]
        .into_iter()
        .zip(pipelines.iter().zip(&hit_groups))
    {
        pass.set_render_pipeline(pipeline);
        pass.set_bind_group(view_groups.len(), hits, &[]);
        if edges {
            pass.set_vertex_buffer(0, edge_list.slice(EDGE_LIST_HEAD..));
            pass.draw_indirect(&edge_list, 0);
        } else {
            pass.draw(0..3, 0..1);
        }
    }
    Ok(())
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
) -> Option<Vec<BindGroup>> {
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
        .into()
    };
    let images = [traced.hits.image.view(), traced.hits.edge_image.view()];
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
fn frame(pass: &mut TrackedRenderPass, traced: &TracedView, target: Option<UVec2>) {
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
