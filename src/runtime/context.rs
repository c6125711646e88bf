//! What a node can reach while it runs.

use std::{any::Any, marker::PhantomData, sync::Arc};

use bevy::{
    prelude::*,
    render::{
        render_resource::*,
        renderer::{PendingCommandBuffers, RenderDevice, RenderQueue},
    },
};

use super::{
    CameraInfo, FramePlan, GraphSettings, GraphTexture, fill_with_junk, texture::SlotTextures,
};
use crate::{
    change::Reason,
    gpu::{NodeError, NodeResult, read_texture},
    graph::{Data, Input, Output, PlannedOutput, Step, TextureUse},
};

#[derive(Clone, Default)]
pub(super) struct Value {
    pub data: Option<Arc<dyn Any + Send + Sync>>,
    /// Whether the node set it, or else it was handed on from an input.
    pub set: bool,
}

/// What the nodes of a plan share.
#[derive(Default)]
pub(super) struct Frame {
    /// By value id; emptied when the frame ends, since values may hold a window's texture.
    pub values: Vec<Value>,
    /// By step: why its outputs may differ from the last frame's.
    pub reasons: Vec<Option<Reason>>,
    /// Whether the step that is deciding has other edges than in the last frame.
    pub rewired: bool,
    pub textures: SlotTextures,
    pub cameras: Vec<Arc<CameraInfo>>,
    pub settings: GraphSettings,
    /// Whether an observer may read outputs that no node does.
    pub observed: bool,
    /// Neighbouring nodes record into one encoder.
    encoder: LazyEncoder,
}

/// An encoder that costs nothing if nothing is recorded.
#[derive(Default)]
pub(crate) struct LazyEncoder(Option<CommandEncoder>);

impl LazyEncoder {
    pub fn get(&mut self, world: &World) -> &mut CommandEncoder {
        self.0.get_or_insert_with(|| {
            world
                .resource::<RenderDevice>()
                .create_command_encoder(&default())
        })
    }

    /// What has been recorded, if anything has.
    pub fn finish(self) -> Option<wgpu::CommandBuffer> {
        self.0.map(CommandEncoder::finish)
    }
}

impl Frame {
    pub fn input_change(&self, plan: &FramePlan, step: &Step) -> Option<Reason> {
        Reason::weightiest(
            plan.inputs(step)
                .iter()
                .map(|input| self.reasons[input.from].as_ref())
                .chain([self.rewired.then_some(&Reason::Configured)]),
        )
    }

    pub fn submit(&mut self, world: &mut World) {
        self.flush(world);
        let recorded = world.resource_mut::<PendingCommandBuffers>().take();
        if !recorded.is_empty() {
            world.resource::<RenderQueue>().submit(recorded);
        }
    }

    /// Queues what has been recorded, behind the work queued so far.
    pub fn flush(&mut self, world: &mut World) {
        if let Some(commands) = std::mem::take(&mut self.encoder).finish() {
            world
                .resource_mut::<PendingCommandBuffers>()
                .push([commands]);
        }
    }
}

pub(super) struct Scope<'a> {
    pub world: &'a mut World,
    pub frame: &'a mut Frame,
    pub plan: &'a FramePlan,
    pub step: &'a Step,
}

/// A running node's ports, the render world and a command encoder.
pub struct NodeContext<'a, N> {
    scope: Scope<'a>,
    node: PhantomData<fn(N)>,
}

impl<'a, N> NodeContext<'a, N> {
    pub(super) fn new(scope: Scope<'a>) -> Self {
        let node = PhantomData;
        Self { scope, node }
    }

    /// The value at an input. [`NodeError::NotReady`] if it has no edge, or the node upstream has
    /// not set it.
    pub fn input<T: Data>(&self, port: Input<N, T>) -> NodeResult<T> {
        self.inputs(port).next().cloned().ok_or(NodeError::NotReady)
    }

    /// The values that have been set at an input, in the order of its edges.
    pub fn inputs<T: Data>(&self, port: Input<N, T>) -> impl Iterator<Item = &T> {
        let Scope {
            frame, plan, step, ..
        } = &self.scope;
        let edges = plan.inputs(step).iter().filter_map(|input| input.port);
        edges
            .filter(move |(name, _)| *name == port.name())
            .filter_map(|(_, value)| frame.values[value.0].data.as_ref()?.downcast_ref())
    }

    /// Why any of the node's inputs may differ from the last frame's. It is known from
    /// [`decide`](super::GraphNode::decide) on.
    pub fn input_change(&self) -> Option<Reason> {
        self.scope
            .frame
            .input_change(self.scope.plan, self.scope.step)
    }

    /// Hands all that has been recorded to the GPU, so that it can start while the CPU goes on.
    pub fn submit(&mut self) {
        self.scope.frame.submit(self.scope.world);
    }

    /// Runs `draw`. If `kept` is given, that was only to check it, and a difference is an error.
    pub(crate) fn verify(
        &mut self,
        kept: Option<wgpu::Texture>,
        draw: impl FnOnce(&mut Self) -> NodeResult,
    ) -> NodeResult {
        let Some(kept) = kept else {
            return draw(self);
        };
        self.submit();
        let before = read_texture(self.world(), &kept);
        draw(self)?;
        self.submit();
        if before != read_texture(self.world(), &kept) {
            return Err(NodeError::failed(
                "its kept picture was stale: something changed that was declared still, or that was not noticed",
            ));
        }
        Ok(())
    }

    /// Sets an output for the rest of the frame.
    pub fn set<T: Data>(&mut self, port: Output<N, T>, value: T) {
        if let Some(output) = self.planned(port.name()) {
            self.scope.frame.values[output.value.0] = Value {
                data: Some(Arc::new(value)),
                set: true,
            };
        }
    }

    /// The transient texture of an output, which this also sets. It holds junk at first.
    pub fn texture(&mut self, port: Output<N, GraphTexture>) -> NodeResult<GraphTexture> {
        let (used, slot) = self.transient(port.name())?;
        let Scope {
            world, frame, plan, ..
        } = &mut self.scope;
        let texture = frame.textures.get(world, &plan.slots, slot)?.clone();
        if !used.load
            && self.settings().fill_with_junk
            && texture.texture.format().has_color_aspect()
        {
            fill_with_junk(self.encoder(), &texture.view);
        }
        self.set(port, texture.clone());
        Ok(texture)
    }

    /// The load and store operations for an output's texture: it is cleared to transparent unless
    /// an earlier node drew into it, and stored only if a later one uses it.
    pub fn operations(&self, port: Output<N, GraphTexture>) -> NodeResult<Operations<wgpu::Color>> {
        let (used, _) = self.transient(port.name())?;
        Ok(Operations {
            load: if used.load {
                LoadOp::Load
            } else {
                LoadOp::Clear(wgpu::Color::TRANSPARENT)
            },
            store: if used.store || self.scope.frame.observed {
                StoreOp::Store
            } else {
                StoreOp::Discard
            },
        })
    }

    /// The render world.
    pub fn world(&self) -> &World {
        self.scope.world
    }

    /// The render world, to change. What has been recorded so far is queued first, so that work
    /// queued through the world follows it.
    pub fn world_mut(&mut self) -> &mut World {
        self.scope.frame.flush(self.scope.world);
        self.scope.world
    }

    /// The encoder to record into. Use it only in [`execute`](super::GraphNode::execute).
    pub fn encoder(&mut self) -> &mut CommandEncoder {
        self.world_and_encoder().1
    }

    /// [`world`](Self::world) and [`encoder`](Self::encoder) at once.
    pub fn world_and_encoder(&mut self) -> (&World, &mut CommandEncoder) {
        let Scope { world, frame, .. } = &mut self.scope;
        (world, frame.encoder.get(world))
    }

    /// The present configuration of a main-world camera, if it is active.
    pub fn camera(&self, entity: Entity) -> Option<&Arc<CameraInfo>> {
        self.scope
            .frame
            .cameras
            .iter()
            .find(|camera| camera.entity == entity)
    }

    /// The switches in force.
    pub fn settings(&self) -> &GraphSettings {
        &self.scope.frame.settings
    }

    pub(crate) fn slot<T>(&self, port: Output<N, T>) -> NodeResult<usize> {
        Ok(self.transient(port.name())?.1)
    }

    fn transient(&self, port: &str) -> NodeResult<(TextureUse, usize)> {
        let used = self.planned(port).and_then(|output| output.texture);
        let used = used.ok_or_else(|| {
            NodeError::failed(format!("output `{port}` was not declared with a texture"))
        })?;
        Ok((used, self.scope.plan.textures[used.texture].slot))
    }

    fn planned(&self, port: &str) -> Option<PlannedOutput> {
        self.scope
            .plan
            .outputs(self.scope.step)
            .iter()
            .find(|output| output.port == port)
            .copied()
    }
}
