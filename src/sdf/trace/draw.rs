//! Records a view's tracing, and the draws that put its hits into Bevy's passes.

use bevy::{
    core_pipeline::prepass::ViewPrepassTextures,
    pbr::{MeshViewBindGroup, ShadowView},
    prelude::*,
    render::{
        camera::ExtractedCamera,
        render_resource::{PipelineCache, StoreOp},
        view::{ViewDepthTexture, ViewTarget, ViewUniformOffset, ViewUniforms},
    },
};
use wgpu::{
    BindingResource, CommandEncoder, RenderPassColorAttachment, RenderPassDepthStencilAttachment,
};

use super::{
    hits::EDGE_LIST_HEAD,
    pipelines::{Pass, view_layout},
    scene::{Scene, TracedView},
};

/// Traces a camera's view, unless its hits are still good.
pub(super) fn trace(world: &World, view: Entity, encoder: &mut CommandEncoder) {
    if let Some(traced) = world.resource::<Scene>().views.get(&view) {
        traced.hits.trace(encoder);
    }
}

/// Whether a view's shapes are still waiting for something before they can be drawn.
pub(super) fn is_waiting(world: &World, view: Entity) -> bool {
    let (scene, cache) = (world.resource::<Scene>(), world.resource::<PipelineCache>());
    let draws = scene
        .views
        .get(&view)
        .into_iter()
        .flat_map(|traced| &traced.draws);
    let mut pipelines = draws.flat_map(|draw| &draw.pipelines);
    scene.waiting || pipelines.any(|&id| cache.get_render_pipeline(id).is_none())
}

/// Draws a view's shapes into those of its passes that are `wanted`.
pub(super) fn draw(
    world: &World,
    view: Entity,
    wanted: fn(Pass) -> bool,
    encoder: &mut CommandEncoder,
) -> Option<()> {
    let (scene, cache) = (world.resource::<Scene>(), world.resource::<PipelineCache>());
    let (gpu, traced) = (&scene.tracer.as_ref()?.gpu, scene.views.get(&view)?);
    let draw = traced.draws.iter().find(|draw| wanted(draw.pass))?;
    let pipelines = draw
        .pipelines
        .iter()
        .map(|&id| cache.get_render_pipeline(id));
    let pipelines: Vec<_> = pipelines.collect::<Option<_>>()?;
    let (view, hits) = (world.get_entity(view).ok()?, &traced.hits);
    hits.trace(encoder);

    let mut groups = Vec::new();
    match draw.pass {
        Pass::Lit(_) => {
            let stock = view.get::<MeshViewBindGroup>()?;
            groups.push((
                wgpu::BindGroup::clone(&stock.main),
                stock.main_offsets.to_vec(),
            ));
            groups.push((wgpu::BindGroup::clone(&stock.binding_array), Vec::new()));
        }
        Pass::Prepass { gbuffer: true, .. } => {
            let uniforms = world.resource::<ViewUniforms>().uniforms.binding()?;
            let group = gpu.bind(&cache.get_bind_group_layout(&view_layout()), [uniforms]);
            groups.push((group, vec![view.get::<ViewUniformOffset>()?.offset]));
        }
        _ => {}
    }
    let layout = cache.get_bind_group_layout(&draw.pass.hits_layout());
    let (sight, edge_list) = (hits.sight.as_ref()?, hits.edge_list.as_ref()?);
    let motions = traced
        .motions
        .as_ref()
        .filter(|_| draw.pass.writes_motion());

    let (color_attachments, depth) = attachments(view, draw.pass)?;
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        label: Some("sdf draw"),
        color_attachments: &color_attachments,
        depth_stencil_attachment: Some(depth),
        ..default()
    });
    frame(&mut pass, view, traced);
    for (index, (group, offsets)) in (0..).zip(&groups) {
        pass.set_bind_group(index, group, offsets);
    }
    for (edges, (pipeline, image)) in [false, true]
        .into_iter()
        .zip(pipelines.iter().zip([&hits.image, &hits.edge_image]))
    {
        let resources = [
            sight.as_entire_binding(),
            BindingResource::TextureView(image.view()?),
        ];
        let resources = resources
            .into_iter()
            .chain(motions.map(wgpu::Buffer::as_entire_binding));
        pass.set_pipeline(pipeline);
        pass.set_bind_group(draw.pass.hits_group(), &gpu.bind(&layout, resources), &[]);
        if edges {
            pass.set_vertex_buffer(0, edge_list.slice(EDGE_LIST_HEAD..));
            pass.draw_indirect(edge_list, 0);
        } else {
            pass.draw(0..3, 0..1);
        }
    }
    Some(())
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
fn frame(pass: &mut wgpu::RenderPass, view: EntityRef, traced: &TracedView) {
    let viewport = traced.viewport.as_rect();
    pass.set_viewport(
        viewport.min.x,
        viewport.min.y,
        viewport.width(),
        viewport.height(),
        0.0,
        1.0,
    );
    let target = view
        .get::<ExtractedCamera>()
        .and_then(|camera| camera.physical_target_size);
    let [first, end] = [traced.hits.pixels.min, traced.hits.pixels.max]
        .map(|corner| (traced.viewport.min + corner).min(target.unwrap_or(UVec2::MAX)));
    pass.set_scissor_rect(first.x, first.y, end.x - first.x, end.y - first.y);
}
