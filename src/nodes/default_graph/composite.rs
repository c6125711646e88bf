//! Each target's stack, from the layers to the compositor.

use std::sync::Arc;

use bevy::prelude::*;

use super::{Builder, scene::effects};
use crate::{
    graph::{GraphError, Input, NodeHandle, Source},
    layer::{Layer, LayerMask},
    nodes::{canvas::blend_of, layers::Blend, overlay::FinishNode, *},
    runtime::{CameraInfo, CameraKind, CanvasStart, contains},
};

/// One thing in a target's stack.
struct Entry<'a> {
    info: &'a CameraInfo,
    /// Layer order, camera rank, then place among the camera's own layers.
    place: (isize, u32, i32),
    content: Content,
}

enum Content {
    Scene(Source<Layers>),
    Module {
        name: String,
        layers: Source<Layers>,
        style: Layer,
    },
    Overlay,
}

impl Entry<'_> {
    fn hides(&self, lower: &Entry) -> bool {
        let info = self.info;

        // A canvas that was drawn over lives on in the upper one's layer.
        let includes = info.canvas.start == CanvasStart::Over(lower.info.entity)
            && matches!(lower.content, Content::Scene(_))
            && !matches!(blend_of(info), Blend::Custom(_));
        matches!(self.content, Content::Scene(_))
            && (info.is_opaque() || includes)
            && contains(info.viewport, lower.info.viewport)
    }

    fn can_show(&self) -> bool {
        let on_target = self
            .info
            .viewport
            .intersect(URect::from_corners(UVec2::ZERO, self.info.target_size));
        let opacity = match &self.content {
            Content::Scene(_) => self.info.layer.opacity,
            Content::Module { style, .. } => style.opacity,
            Content::Overlay => 1.0,
        };
        opacity > 0.0 && !on_target.is_empty()
    }
}

fn shows_scene(entries: &[Entry], info: &CameraInfo) -> bool {
    entries
        .iter()
        .any(|entry| entry.info.entity == info.entity && matches!(entry.content, Content::Scene(_)))
}

impl Builder<'_> {
    pub(super) fn targets(&mut self, cameras: &[Arc<CameraInfo>]) -> Result<(), GraphError> {
        let mut shown: Vec<_> = cameras.iter().filter(|info| info.shown).collect();
        shown.sort_by_key(|info| &info.target);
        for stack in shown.chunk_by(|a, b| a.target == b.target) {
            // A stock camera writes to the target itself, so it parts the layers into runs.
            let mut drawn = None;
            for run in stack
                .split(|info| info.kind == CameraKind::Stock)
                .filter(|run| !run.is_empty())
            {
                let target = self
                    .graph
                    .ensure(run[0].node_name("target"), TargetNode(run[0].clone()));
                if let Some(earlier) = drawn {
                    self.graph.order(earlier, target)?;
                }
                drawn = Some(self.composite(run, target.output(TargetNode::TARGET))?);
            }
        }
        Ok(())
    }

    fn composite(
        &mut self,
        run: &[&Arc<CameraInfo>],
        target: Source<Target>,
    ) -> Result<NodeHandle<CompositorNode>, GraphError> {
        let entries = self.visible_entries(run);
        let mut layers = Vec::new();
        for Entry { info, content, .. } in &entries {
            let next = match content {
                Content::Scene(scene) => self.style(info, "scene", *scene, &info.layer)?,
                Content::Module {
                    name,
                    layers,
                    style,
                } => self.style(info, name, *layers, style)?,
                Content::Overlay => {
                    self.overlay(info, target, &mut layers, shows_scene(&entries, info))?
                }
            };
            layers.push(next);
        }
        self.composite_effects(run, target, &mut layers)?;

        let compositor = self
            .graph
            .ensure(run[0].node_name("compositor"), CompositorNode);
        self.graph
            .connect(target, compositor, CompositorNode::TARGET)?;
        self.connect_all(&mut layers, compositor, CompositorNode::LAYERS)?;
        for info in run
            .iter()
            .filter(|info| info.passes.stages.has(Stage::Finish))
        {
            if info.canvas.shared || shows_scene(&entries, info) {
                let finish = self.graph.ensure(info.node_name("finish"), FinishNode);
                self.graph
                    .connect(self.built[&info.entity].camera, finish, FinishNode::CAMERA)?;
                self.graph.order(compositor, finish)?;
            }
        }
        Ok(compositor)
    }

    /// Lowest first. What is left out is not connected, so the compiler drops all that draws it.
    fn visible_entries<'a>(&self, run: &[&'a Arc<CameraInfo>]) -> Vec<Entry<'a>> {
        let mut entries = Vec::new();
        for info in run {
            let built = &self.built[&info.entity];
            let mut add = |order: Option<isize>, stacking, content| {
                let place = (order.unwrap_or(info.layer_order()), info.rank, stacking);
                entries.push(Entry {
                    info,
                    place,
                    content,
                });
            };
            if let Some((_, layer)) = built.scene {
                add(None, 0, Content::Scene(layer));
            }
            for module in built.module_layers.iter().cloned() {
                let (name, layers, style) = (module.name, module.layers, module.style);
                add(
                    style.order,
                    module.stacking,
                    Content::Module {
                        name,
                        layers,
                        style,
                    },
                );
            }
            if info.passes.stages.has(Stage::Overlay) && !info.canvas.holds_ui {
                let ui = built.module_layers.iter().find(|module| module.is_ui);
                add(ui.and_then(|ui| ui.style.order), i32::MAX, Content::Overlay);
            }
        }
        entries.sort_by_key(|entry| entry.place);
        let mut visible: Vec<Entry> = Vec::new();
        for entry in entries.into_iter().rev().filter(Entry::can_show) {
            if !visible.iter().any(|upper| upper.hides(&entry)) {
                visible.push(entry);
            }
        }
        visible.reverse();
        visible
    }

    fn style(
        &mut self,
        info: &CameraInfo,
        name: &str,
        layers: Source<Layers>,
        style: &Layer,
    ) -> Result<Source<Layers>, GraphError> {
        if style.is_plain() {
            return Ok(layers);
        }
        let node = self.graph.ensure(
            info.node_name(&format!("{name} style")),
            StyleNode(style.clone()),
        );
        self.graph.connect(layers, node, StyleNode::LAYERS)?;
        if let Some(LayerMask::Camera(camera)) = style.mask {
            self.layer_readers
                .push((camera, node.id(), StyleNode::MASK.name()));
        }
        Ok(node.output(StyleNode::STYLED))
    }

    fn overlay(
        &mut self,
        info: &CameraInfo,
        target: Source<Target>,
        below: &mut Vec<Source<Layers>>,
        scene_is_drawn: bool,
    ) -> Result<Source<Layers>, GraphError> {
        let built = &self.built[&info.entity];
        let node = self.graph.ensure(info.node_name("overlay"), OverlayNode);
        self.graph
            .connect(built.camera, node, OverlayNode::CAMERA)?;
        self.graph.connect(target, node, OverlayNode::TARGET)?;
        let canvas_will_do = info.canvas.size == info.target_size && !info.canvas.shared;
        if let Some((canvas, _)) = built
            .scene
            .filter(|_| scene_is_drawn && canvas_will_do && info.passes.unknown_overlay)
        {
            self.graph.connect(canvas, node, OverlayNode::CANVAS)?;
        }
        self.connect_all(below, node, OverlayNode::BELOW)?;
        Ok(node.output(OverlayNode::LAYERS))
    }

    fn composite_effects(
        &mut self,
        run: &[&Arc<CameraInfo>],
        target: Source<Target>,
        layers: &mut Vec<Source<Layers>>,
    ) -> Result<(), GraphError> {
        let mut effects = run
            .iter()
            .flat_map(|info| {
                effects(info, EffectPlace::Composite)
                    .into_iter()
                    .map(move |effect| (info, effect))
            })
            .peekable();
        let Some(&(first, _)) = effects.peek() else {
            return Ok(());
        };
        let flatten = self
            .graph
            .ensure(first.node_name("flatten"), FlattenNode(first.entity));
        self.graph.connect(
            self.built[&first.entity].camera,
            flatten,
            FlattenNode::CAMERA,
        )?;
        self.graph.connect(target, flatten, FlattenNode::TARGET)?;
        self.connect_all(layers, flatten, FlattenNode::LAYERS)?;
        let canvas = effects.try_fold(
            flatten.output(FlattenNode::CANVAS),
            |canvas, (info, effect)| self.effect(info, effect, canvas),
        )?;
        let capture = self
            .graph
            .ensure(first.node_name("capture composite"), CaptureNode);
        self.graph.connect(canvas, capture, CaptureNode::CANVAS)?;
        layers.push(capture.output(CaptureNode::LAYER));
        Ok(())
    }

    fn connect_all<N>(
        &mut self,
        layers: &mut Vec<Source<Layers>>,
        node: NodeHandle<N>,
        input: Input<N, Layers>,
    ) -> Result<(), GraphError> {
        layers
            .drain(..)
            .try_for_each(|layer| self.graph.connect(layer, node, input))
    }
}
