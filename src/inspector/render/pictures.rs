//! Finds the textures behind a node's output.

use bevy::{
    camera::CompositingSpace,
    pbr::{ShadowView, ViewLightEntities},
    prelude::*,
    render::{
        render_resource::{TextureUsages, TextureView},
        view::ViewDepthTexture,
    },
};

use crate::{
    gpu::{NodeError, NodeResult},
    graph::{DataType, Step},
    inspector::link::{Look, PictureInfo},
    nodes::{Canvas, ClearNode, Layers, ShadowMaps, ShadowNode, Target},
    runtime::{GraphTexture, ObservedStep},
};

#[derive(Clone)]
pub(super) struct Picture {
    pub info: PictureInfo,
    pub view: TextureView,
    /// The part of the texture that is in use.
    pub area: URect,
    /// The part of the target that it covers.
    pub dest: URect,
    pub space: CompositingSpace,
}

impl Picture {
    fn whole(label: impl Into<String>, view: &TextureView) -> Self {
        let area = URect::new(0, 0, view.texture().width(), view.texture().height());
        let (format, samples) = (view.texture().format(), view.texture().sample_count());
        Self {
            info: PictureInfo {
                label: label.into(),
                size: area.size(),
                format,
                samples,
                look: Look::suited_to(format),
            },
            view: view.clone(),
            area,
            dest: area,
            space: CompositingSpace::Linear,
        }
    }

    fn is_readable(&self) -> bool {
        let usage = self.view.texture().usage();
        usage.contains(TextureUsages::TEXTURE_BINDING) && !self.area.is_empty()
    }
}

/// The pictures in an output of the step that has just run, the most telling first.
pub(super) fn of_output(step: &mut ObservedStep, port: &str) -> NodeResult<Vec<Picture>> {
    let planned = &step.plan.steps[step.position];
    let mut outputs = step.plan.outputs(planned).iter();
    let output = outputs.find(|output| output.port == port);
    let value = output.ok_or(NodeError::NotReady)?.value;
    let mut pictures = if let Some(canvas) = step.value::<Canvas>(value) {
        if !step.runs {
            // It is handed on all the same, but another camera may have drawn into it since.
            return Err(NodeError::NotReady);
        }
        of_canvas(step, &canvas, planned)?
    } else if let Some(layers) = step.value::<Layers>(value) {
        of_layers(&layers)
    } else if let Some(texture) = step.value::<GraphTexture>(value) {
        vec![Picture::whole("texture", &texture.view)]
    } else if let Some(maps) = step.value::<ShadowMaps>(value) {
        shadow_maps(step.context().world(), &maps.views).collect()
    } else if let Some(target) = step.value::<Target>(value) {
        let picture = Picture::whole("target", &target.attachment.view);
        if !picture.is_readable() {
            return Err(NodeError::failed("a window's own texture cannot be read"));
        }
        vec![picture]
    } else {
        return Err(NodeError::NotReady);
    };
    pictures.retain(Picture::is_readable);
    for picture in &mut pictures {
        picture.info.size = picture.area.size();
    }
    Ok(pictures)
}

fn of_layers(layers: &Layers) -> Vec<Picture> {
    let images = layers.images().enumerate();
    let picture = |(index, (view, area, dest, space))| Picture {
        area,
        dest,
        space,
        ..Picture::whole(format!("layer {index}"), view)
    };
    let mut pictures: Vec<_> = images.map(picture).collect();
    pictures.reverse();
    pictures
}

fn of_canvas(step: &mut ObservedStep, canvas: &Canvas, planned: &Step) -> NodeResult<Vec<Picture>> {
    let mut cx = step.context();
    let target = canvas.target(&mut cx)?;
    let part = |label, view| Picture {
        area: canvas.viewport,
        dest: canvas.camera.viewport,
        ..Picture::whole(label, view)
    };
    let mut pictures = vec![Picture {
        space: canvas.camera.space,
        ..part("colour", target.main_texture_view())
    }];
    let (world, view) = (cx.world(), canvas.camera.view);
    if planned.kind == DataType::of::<ShadowNode>() || planned.name.ends_with(" Shadow") {
        let cascades = world.get::<ViewLightEntities>(view);
        let cascades = cascades
            .iter()
            .flat_map(|cascades| shadow_maps(world, &cascades.lights));
        pictures.splice(
            ..0,
            cascades.map(|mut cascade| {
                // A sun's depth is linear.
                cascade.info.look.logarithmic = false;
                cascade
            }),
        );
    } else if let Some(depth) = world.get::<ViewDepthTexture>(view)
        // Bevy clears depth in the first pass that uses it.
        && planned.kind !=  DataType::of::<ClearNode>()
    {
        pictures.push(part("depth", depth.view()));
    }
    Ok(pictures)
}

fn shadow_maps(world: &World, views: &[Entity]) -> impl Iterator<Item = Picture> {
    let maps = views
        .iter()
        .filter_map(|&view| world.get::<ShadowView>(view));
    maps.map(|map| Picture::whole(map.pass_name.replace('_', " "), &map.depth_attachment.view))
}
