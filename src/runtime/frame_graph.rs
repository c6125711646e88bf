//! The trait that whole graphs implement, and one graph's life.

use std::sync::Arc;

use bevy::{
    ecs::entity::EntityHashSet,
    prelude::*,
    render::{
        render_resource::{ShaderType, encase::internal::WriteInto},
        renderer::RenderQueue,
    },
};

use super::{CameraInfo, FramePlan, GlobalUniforms, GraphStatus, NodeGraph, watch::CameraWatch};
use crate::graph::{CompileOptions, GraphError, PlannedInput, Transition};

/// Builds the frame's nodes and keeps them up to date. [`DefaultGraph`](crate::nodes::DefaultGraph)
/// is one; put your own in [`ActiveGraph`].
///
/// If a method or the compile after it fails, the error is logged once and the last good plan
/// keeps drawing. A camera for which the graph has no [`CameraNode`](crate::nodes::CameraNode) is
/// drawn by Bevy.
#[expect(unused_variables, reason = "the names document the methods")]
pub trait FrameGraph: Send + Sync + 'static {
    /// Called first, with an empty graph.
    fn on_active(&mut self, graph: &mut NodeGraph) -> Result<(), GraphError> {
        Ok(())
    }

    /// Called next, and whenever cameras appear, go, or change their order, target or
    /// configuration. `cameras` are all the active ones, in the order in which Bevy draws them.
    fn on_cameras_change(
        &mut self,
        graph: &mut NodeGraph,
        cameras: &[Arc<CameraInfo>],
    ) -> Result<(), GraphError>;

    /// Called in every frame before any node. Edits take effect in the same frame.
    fn on_execute_begin(&mut self, frame: &mut FrameStart) -> Result<(), GraphError> {
        Ok(())
    }

    /// Called in every frame after the last node, with the render world.
    fn on_execute_done(&mut self, world: &mut World) {}

    /// Called last, once the nodes have been disabled: another graph has taken over, or the app ends.
    fn on_disable(&mut self) {}
}

/// What [`FrameGraph::on_execute_begin`] can reach.
pub struct FrameStart<'a> {
    /// The nodes and edges.
    pub graph: &'a mut NodeGraph,
    /// The main world.
    pub main: &'a World,
    globals: &'a mut Vec<u8>,
}

impl FrameStart<'_> {
    /// Sets the [`GlobalUniforms`], which keep this value until they are set again.
    pub fn set_globals<T: ShaderType + WriteInto>(&mut self, value: &T) {
        *self.globals = GlobalUniforms::encode(value);
    }
}

/// Swaps the running graph. The old one keeps drawing until the new one has compiled.
#[derive(Resource, Default)]
pub struct ActiveGraph(pub(super) Option<Box<dyn FrameGraph>>);

impl ActiveGraph {
    /// Replaces the graph, from this frame on.
    pub fn set(&mut self, graph: impl FrameGraph) {
        self.0 = Some(Box::new(graph));
    }
}

/// Switches for finding faults. None of them changes a right picture.
#[derive(Resource, Clone, Debug, Default, PartialEq)]
pub struct GraphSettings {
    /// The compiler's switches.
    pub compile: CompileOptions,
    /// Fill each recycled texture with junk before its first use.
    pub fill_with_junk: bool,
}

/// A graph in use.
pub(super) struct Instance {
    pub hooks: Box<dyn FrameGraph>,
    pub graph: NodeGraph,
    /// The last good plan.
    pub plan: Option<Arc<FramePlan>>,
    /// The main-world cameras that the plan has nodes for, dropped ones included.
    adopted: EntityHashSet,
    globals: Vec<u8>,
    cameras_seen: Option<u64>,
    /// The revision and options of the last compile, good or bad.
    attempted: Option<(u64, CompileOptions)>,
    reported: Option<String>,
}

impl Instance {
    pub fn new(hooks: Box<dyn FrameGraph>) -> Self {
        Self {
            hooks,
            graph: default(),
            plan: None,
            adopted: default(),
            globals: Vec::new(),
            cameras_seen: None,
            attempted: None,
            reported: None,
        }
    }

    /// Lets the graph edit itself, and returns a new plan if that changed it and it compiles.
    pub fn update(
        &mut self,
        main: &World,
        cameras: &CameraWatch,
        options: CompileOptions,
        status: &GraphStatus,
    ) -> Option<FramePlan> {
        let edited = self.edit(main, cameras);
        let attempt = Some((self.graph.revision(), options));
        let changed = std::mem::replace(&mut self.attempted, attempt) != attempt;
        let compiled =
            edited.and_then(|()| changed.then(|| self.graph.compile(options)).transpose());
        let mut fault = compiled.as_ref().err().map(ToString::to_string);
        if self.globals.len() as u64 > GlobalUniforms::SIZE {
            let (size, most) = (self.globals.len(), GlobalUniforms::SIZE);
            fault = Some(format!(
                "the global uniforms take {size} bytes, and the limit is {most}"
            ));
        }
        if let Some(fault) = &fault
            && self.reported.as_ref() != Some(fault)
        {
            status.report(format!("The frame graph keeps its last good plan: {fault}"));
        }
        if fault.is_some() || changed {
            self.reported = fault;
        }
        compiled.ok().flatten()
    }

    fn edit(&mut self, main: &World, cameras: &CameraWatch) -> Result<(), GraphError> {
        let seen = self.cameras_seen.replace(cameras.revision);
        let mut result = Ok(());
        if seen.is_none() {
            result = self.hooks.on_active(&mut self.graph);
        }
        if seen != self.cameras_seen {
            result = result.and(
                self.hooks
                    .on_cameras_change(&mut self.graph, &cameras.current),
            );
        }
        result.and(self.hooks.on_execute_begin(&mut FrameStart {
            graph: &mut self.graph,
            main,
            globals: &mut self.globals,
        }))
    }

    pub fn adopts(&self, camera: &CameraInfo) -> bool {
        camera.kind != super::CameraKind::Stock && self.adopted.contains(&camera.entity)
    }

    /// Makes `plan` the running one.
    pub fn commit(&mut self, plan: Arc<FramePlan>, world: &mut World) {
        self.graph
            .commit(&plan, |_, node, transition| match transition {
                Transition::Activate => node.erased().activate(world),
                Transition::Disable => node.erased().disable(),
            });
        for step in &plan.steps {
            let edge = |input: &PlannedInput| {
                (
                    plan.steps[input.from].node,
                    input
                        .port
                        .map(|(port, value)| (plan.output(value).port, port)),
                )
            };
            let wiring: Vec<_> = plan.inputs(step).iter().map(edge).collect();
            if let Some(node) = self.graph.body_mut(step.node) {
                node.rewired |= node.wiring != wiring;
                node.wiring = wiring;
            }
        }
        let nodes = plan
            .steps
            .iter()
            .map(|step| step.node)
            .chain(plan.dropped.iter().map(|dropped| dropped.node));
        self.adopted = nodes
            .filter_map(|node| self.graph.body_mut(node)?.erased().adopts())
            .collect();
        self.plan = Some(plan);
    }

    /// Takes every node through disable and active, so that none keeps anything of a lost device.
    pub fn restart(&mut self, world: &mut World) {
        for step in self.plan.iter().flat_map(|plan| &plan.steps) {
            if let Some(node) = self.graph.body_mut(step.node) {
                node.erased().disable();
                node.erased().activate(world);
            }
        }
    }

    pub fn write_globals(&self, world: &mut World) {
        if self.globals.len() as u64 <= GlobalUniforms::SIZE {
            let queue = world.resource::<RenderQueue>().clone();
            world
                .resource_mut::<GlobalUniforms>()
                .write(&queue, self.globals.clone());
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.graph
            .commit(&default(), |_, node, _| node.erased().disable());
        self.hooks.on_disable();
    }
}
