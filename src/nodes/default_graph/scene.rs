//! Each camera's chain, from the camera to its layers.

use std::{any::TypeId, sync::Arc};

use super::{Builder, BuiltCamera, Insertion, ModuleLayer};
use crate::{
    graph::{GraphError, NodeHandle, Source},
    layer::LightMode,
    module::{ModulePass, ModuleSlot},
    nodes::{
        asset::GraphSlot,
        effect::EffectSlot,
        module::{ModuleNode, ModulePassNode, ModuleRef},
        *,
    },
    runtime::{CameraInfo, CameraKind},
};

type Modules<'a> = Vec<(&'a ModuleSlot, Source<ModuleRef>)>;

/// A canvas on its way through the stages.
struct Chain<'a> {
    at: Insertion<'a>,
    /// The last stage that a node has been made for.
    reached: Option<Stage>,
    /// The lists that the first mesh node will take.
    lists: Option<[Source<MeshList>; 2]>,
}

fn is_ui(module: &ModuleSlot) -> bool {
    #[cfg(feature = "ui")]
    let ui = Some(TypeId::of::<crate::module::UiModule>());
    #[cfg(not(feature = "ui"))]
    let ui = None::<TypeId>;
    Some(module.id) == ui
}

/// Whether a camera's UI is drawn with its scene. Without the `ui` feature it always is.
fn draws_ui_in_scene(info: &CameraInfo) -> bool {
    info.canvas.holds_ui || !info.all().any(is_ui)
}

impl Builder<'_> {
    pub(super) fn scenes(&mut self, cameras: &[Arc<CameraInfo>]) -> Result<(), GraphError> {
        let cameras: Vec<_> = cameras
            .iter()
            .filter(|info| info.kind != CameraKind::Stock)
            .collect();
        let modules: Vec<_> = cameras.iter().map(|info| self.modules(info)).collect();
        let in_3d = cameras
            .iter()
            .zip(&modules)
            .filter(|(info, _)| info.kind == CameraKind::ThreeD && info.has_scene);
        let maps = self.light_shadows(in_3d.map(|(_, modules)| modules))?;
        for (info, modules) in cameras.into_iter().zip(modules) {
            self.camera(info, modules, maps)?;
        }
        Ok(())
    }

    fn modules<'i>(&mut self, info: &'i CameraInfo) -> Modules<'i> {
        let has_ui_layer = info.passes.stages.has(Stage::Ui) && !draws_ui_in_scene(info);
        let wanted = info
            .all::<ModuleSlot>()
            .filter(|module| has_ui_layer || !is_ui(module));
        let with_node = |module: &'i ModuleSlot| {
            let node = ModuleNode {
                camera: info.entity,
                create: module.create,
            };
            (
                module,
                self.graph
                    .ensure(info.node_name(&module.name), node)
                    .output(ModuleNode::MODULE),
            )
        };
        wanted.map(with_node).collect()
    }

    /// Each type of module draws into the shared maps once, through the first camera that has it.
    fn light_shadows<'m>(
        &mut self,
        cameras: impl Iterator<Item = &'m Modules<'m>>,
    ) -> Result<Option<Source<ShadowMaps>>, GraphError> {
        let mut cameras = cameras.peekable();
        if cameras.peek().is_none() {
            return Ok(None);
        }
        let mut maps = self
            .graph
            .ensure("light shadows", LightShadowsNode)
            .output(LightShadowsNode::MAPS);
        let mut done = Vec::new();
        for &(module, instance) in cameras.flatten() {
            if module.passes.contains(&ModulePass::Shadow) && !done.contains(&module.id) {
                done.push(module.id);
                let node = self.graph.ensure(
                    format!("light shadows/{}", module.name),
                    ModulePassNode::LightShadows,
                );
                self.graph.connect(instance, node, ModulePassNode::MODULE)?;
                self.graph.connect(maps, node, ModulePassNode::MAPS)?;
                maps = node.output(ModulePassNode::DRAWN_MAPS);
            }
        }
        Ok(Some(maps))
    }

    fn camera(
        &mut self,
        info: &Arc<CameraInfo>,
        mut modules: Modules,
        maps: Option<Source<ShadowMaps>>,
    ) -> Result<(), GraphError> {
        let camera = self
            .graph
            .ensure(info.node_name("camera"), CameraNode(info.clone()))
            .output(CameraNode::CAMERA);
        let mut module_layers = Vec::new();
        for (module, instance) in &mut modules {
            if let Some(node) = self.module_pass(info, module, *instance, ModulePass::Compute)? {
                self.graph.connect(camera, node, ModulePassNode::CAMERA)?;
                *instance = node.output(ModulePassNode::COMPUTED);
            }
            if let Some(node) = self.module_pass(info, module, *instance, ModulePass::Layer)? {
                self.graph.connect(camera, node, ModulePassNode::CAMERA)?;
                module_layers.push(ModuleLayer {
                    name: module.name.clone(),
                    layers: node.output(ModulePassNode::LAYER),
                    style: module.layer.clone(),
                    stacking: module.stacking,
                    is_ui: is_ui(module),
                });
            }
        }
        let scene = info
            .has_scene
            .then(|| self.scene(info, camera, &modules, maps))
            .transpose()?;
        self.built.insert(
            info.entity,
            BuiltCamera {
                camera,
                scene,
                module_layers,
            },
        );
        Ok(())
    }

    fn scene(
        &mut self,
        info: &CameraInfo,
        camera: Source<CameraView>,
        modules: &Modules,
        maps: Option<Source<ShadowMaps>>,
    ) -> Result<(Source<Canvas>, Source<Layers>), GraphError> {
        let clear = self
            .graph
            .ensure(info.node_name("clear"), ClearNode::default());
        self.graph.connect(camera, clear, ClearNode::CAMERA)?;
        if let Some((earlier, _)) = info
            .canvas
            .follows
            .and_then(|earlier| self.built.get(&earlier)?.scene)
        {
            self.graph.connect(earlier, clear, ClearNode::EARLIER)?;
        }
        let canvas = clear.output(ClearNode::CANVAS);
        let at = Insertion {
            info,
            camera,
            canvas,
        };
        let lists = Some([
            self.cull(at, LightMode::Forward)?,
            self.cull(at, LightMode::Prepass)?,
        ]);
        let chain = &mut Chain {
            at,
            reached: None,
            lists,
        };

        if let Some(maps) = maps.filter(|_| info.kind == CameraKind::ThreeD) {
            let casters = self.cull(at, LightMode::ShadowCaster)?;
            let shadow = self.graph.ensure(info.node_name("shadow"), ShadowNode);
            self.graph.connect(canvas, shadow, ShadowNode::CANVAS)?;
            self.graph.connect(casters, shadow, ShadowNode::CASTERS)?;
            self.graph.connect(maps, shadow, ShadowNode::MAPS)?;
            (chain.at.canvas, chain.reached) =
                (shadow.output(ShadowNode::LIT), Some(Stage::Shadows));
            self.draw_modules(chain, modules, Stage::Shadows, ModulePass::Shadow)?;
            self.draw_modules(chain, modules, Stage::Shadows, ModulePass::Prepass)?;
        }
        self.extend(chain, Stage::Shadows)?;
        self.extend(chain, Stage::Prepass)?;
        self.draw_modules(chain, modules, Stage::Prepass, ModulePass::Opaque)?;
        self.insert_file(chain, Stage::Prepass)?;
        for stage in [Stage::Opaque, Stage::Transparent] {
            self.extend(chain, stage)?;
            self.insert_file(chain, stage)?;
        }
        for (stage, place) in [
            (Stage::PostProcess, EffectPlace::BeforeTonemapping),
            (Stage::Tonemapping, EffectPlace::AfterTonemapping),
        ] {
            for effect in effects(info, place) {
                self.run_to(chain, stage)?;
                chain.at.canvas = self.effect(info, effect, chain.at.canvas)?;
            }
            self.extend(chain, stage)?;
            self.insert_file(chain, stage)?;
        }
        let last = if !info.shown && !info.private {
            // A camera that skips its output may be there for what other plugins' passes do with it.
            Stage::Finish
        } else if info.canvas.holds_ui {
            Stage::Overlay
        } else if draws_ui_in_scene(info) {
            Stage::Ui
        } else {
            Stage::Tonemapping
        };
        self.run_to(chain, last)?;

        let capture = self.graph.ensure(info.node_name("capture"), CaptureNode);
        self.graph
            .connect(chain.at.canvas, capture, CaptureNode::CANVAS)?;
        Ok((chain.at.canvas, capture.output(CaptureNode::LAYER)))
    }

    fn cull(&mut self, at: Insertion, mode: LightMode) -> Result<Source<MeshList>, GraphError> {
        let node = self.graph.ensure(
            at.info.node_name(&format!("cull {mode:?}")),
            CullNode::new(mode),
        );
        self.graph.connect(at.camera, node, CullNode::CAMERA)?;
        Ok(node.output(CullNode::LIST))
    }

    /// Stages are cut only where something goes between them, since each cut is a run of Bevy's schedule.
    fn run_to(&mut self, chain: &mut Chain, until: Stage) -> Result<(), GraphError> {
        if chain.reached < Some(until) {
            let mesh = self.graph.ensure(
                chain.at.info.node_name(&format!("mesh to {until:?}")),
                MeshNode { until },
            );
            self.graph
                .connect(chain.at.canvas, mesh, MeshNode::CANVAS)?;
            if let Some([forward, prepass]) = chain.lists.take() {
                self.graph.connect(forward, mesh, MeshNode::LIST)?;
                self.graph.connect(prepass, mesh, MeshNode::PREPASS_LIST)?;
            }
            (chain.at.canvas, chain.reached) = (mesh.output(MeshNode::DRAWN), Some(until));
        }
        Ok(())
    }

    fn extend(&mut self, chain: &mut Chain, stage: Stage) -> Result<(), GraphError> {
        for (_, extend) in self
            .extensions
            .iter()
            .filter(|extension| extension.0 == stage)
        {
            self.run_to(chain, stage)?;
            chain.at.canvas = extend(self.graph, chain.at)?;
        }
        Ok(())
    }

    fn insert_file(&mut self, chain: &mut Chain, stage: Stage) -> Result<(), GraphError> {
        let info = chain.at.info;
        match info.get() {
            Some(GraphSlot::Ready(file)) if file.after == stage => {
                self.run_to(chain, stage)?;
                let name = |node: &str| info.node_name(&format!("file/{node}"));
                chain.at.canvas =
                    file.insert(self.graph, (chain.at.camera, chain.at.canvas), name)?;
            }
            Some(&GraphSlot::Loading(node)) => _ = self.graph.ensure(info.node_name("file"), node),
            _ => {}
        }
        Ok(())
    }

    fn draw_modules(
        &mut self,
        chain: &mut Chain,
        modules: &Modules,
        after: Stage,
        pass: ModulePass,
    ) -> Result<(), GraphError> {
        for &(module, instance) in modules {
            if let Some(node) = self.module_pass(chain.at.info, module, instance, pass)? {
                self.run_to(chain, after)?;
                self.graph
                    .connect(chain.at.canvas, node, ModulePassNode::CANVAS)?;
                chain.at.canvas = node.output(ModulePassNode::DRAWN);
            }
        }
        Ok(())
    }

    fn module_pass(
        &mut self,
        info: &CameraInfo,
        module: &ModuleSlot,
        instance: Source<ModuleRef>,
        pass: ModulePass,
    ) -> Result<Option<NodeHandle<ModulePassNode>>, GraphError> {
        if !module.passes.contains(&pass) {
            return Ok(None);
        }
        let name = info.node_name(&format!("{} {pass:?}", module.name));
        let node = self.graph.ensure(name, ModulePassNode::Camera(pass));
        self.graph.connect(instance, node, ModulePassNode::MODULE)?;
        Ok(Some(node))
    }

    pub(super) fn effect(
        &mut self,
        info: &CameraInfo,
        effect: &EffectSlot,
        canvas: Source<Canvas>,
    ) -> Result<Source<Canvas>, GraphError> {
        let node = self
            .graph
            .ensure(info.node_name(&effect.name), effect.node.clone());
        self.graph.connect(canvas, node, EffectNode::CANVAS)?;
        self.layer_readers.extend(
            effect
                .layer
                .map(|camera| (camera, node.id(), EffectNode::LAYER.name())),
        );
        Ok(node.output(EffectNode::DRAWN))
    }
}

pub(super) fn effects(info: &CameraInfo, place: EffectPlace) -> Vec<&EffectSlot> {
    let mut effects: Vec<_> = info
        .all::<EffectSlot>()
        .filter(|effect| effect.place == place)
        .collect();
    effects.sort_by_key(|effect| effect.order);
    effects
}
