//! The trait that nodes implement.

use std::any::Any;

use bevy::prelude::*;

use super::{NodeContext, TextureShape, Verdict, context::Scope};
use crate::{
    change::Reason,
    gpu::NodeResult,
    graph::{Body, DataType, Declaration, Graph, Holds, NodeId, Ports},
};

/// The graph that a [`FrameGraph`](super::FrameGraph) edits.
pub type NodeGraph = Graph<AnyNode>;

/// Where a [`GraphNode`] declares its ports.
pub type NodePorts<N> = Ports<N, TextureShape>;

/// A step of the frame. The value itself is the node's options; what it keeps between frames is
/// its [`State`](Self::State).
///
/// In each frame the nodes of the plan are called in order four times: [`extract`](Self::extract),
/// [`prepare`](Self::prepare), [`decide`](Self::decide) and [`execute`](Self::execute). An output set in one of these can
/// be read from then until the frame ends.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_strata::prelude::*;
/// #[derive(Clone)]
/// struct Brightness(f32);
///
/// struct Dim(f32);
///
/// impl Dim {
///     const SOURCE: Input<Self, Brightness> = Input::new("source");
///     const RESULT: Output<Self, Brightness> = Output::new("result");
/// }
///
/// impl GraphNode for Dim {
///     type State = ();
///
///     fn ports(&self, ports: &mut NodePorts<Self>) {
///         ports.input(Self::SOURCE).output(Self::RESULT);
///     }
///
///     fn execute(&self, _: &mut (), cx: &mut NodeContext<Self>) -> NodeResult {
///         let Brightness(source) = cx.input(Self::SOURCE)?;
///         cx.set(Self::RESULT, Brightness(source * self.0));
///         Ok(())
///     }
/// }
/// ```
#[expect(unused_variables, reason = "the names document the methods")]
pub trait GraphNode: Sized + Send + Sync + 'static {
    /// Made when the node enters the running plan, and dropped when it leaves or the device is lost.
    type State: Default + Send + Sync + 'static;

    /// Declares the node's ports. Called again whenever its options change.
    fn ports(&self, ports: &mut NodePorts<Self>);

    /// Called once, when the node is created.
    fn init(&mut self) {}

    /// Called when the node enters the running plan, with the render world. After an error the
    /// node does nothing until it is activated again.
    fn active(&self, state: &mut Self::State, world: &mut World) -> NodeResult {
        Ok(())
    }

    /// Reads what the node needs from the main world. Both worlds wait, so keep it short.
    fn extract(
        &self,
        state: &mut Self::State,
        cx: &mut NodeContext<Self>,
        main: &World,
    ) -> NodeResult {
        Ok(())
    }

    /// Configures views, before Bevy culls, queues and makes their textures.
    fn prepare(&self, state: &mut Self::State, cx: &mut NodeContext<Self>) -> NodeResult {
        Ok(())
    }

    /// Says whether the node's outputs will differ from the last frame's. By default they may, so
    /// the node and all that it leads to run in every frame.
    fn decide(&self, state: &mut Self::State, cx: &mut NodeContext<Self>) -> NodeResult<Verdict> {
        Ok(Verdict::Changed(Reason::Unproved(
            DataType::of::<Self>().to_string().into(),
        )))
    }

    /// Records the node's GPU work.
    fn execute(&self, state: &mut Self::State, cx: &mut NodeContext<Self>) -> NodeResult {
        Ok(())
    }

    /// Called once for each call of [`active`](Self::active).
    fn disable(&self, state: Self::State) {}

    /// The main-world camera that Bevy must leave to the graph, if this node stands for one.
    fn adopts(&self) -> Option<Entity> {
        None
    }
}

/// A [`GraphNode`] of any type, with its state.
pub struct AnyNode {
    node: Box<dyn Erased>,
    /// The last failure that was logged, so that it is not logged in every frame.
    pub(super) reported: Option<String>,
    /// Where the node's edges came from in the last plan, and whether that has just changed.
    pub(super) wiring: Vec<(NodeId, Option<(&'static str, &'static str)>)>,
    pub(super) rewired: bool,
    /// For how many frames the node has not finished its work.
    pub(super) unfinished_frames: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Phase<'a> {
    Extract(&'a World),
    Prepare,
    Decide,
    Execute,
}

pub(super) trait Erased: Any + Send + Sync {
    fn declare(&self) -> Declaration<TextureShape>;
    fn adopts(&self) -> Option<Entity>;
    fn activate(&mut self, world: &mut World);
    /// Only the deciding phase gives a verdict.
    fn run(&mut self, phase: Phase, scope: Scope) -> NodeResult<Option<Verdict>>;
    fn disable(&mut self);
}

struct Held<N: GraphNode> {
    options: N,
    /// With the result of the activation.
    active: Option<(N::State, NodeResult)>,
}

impl<N: GraphNode> Erased for Held<N> {
    fn declare(&self) -> Declaration<TextureShape> {
        Ports::declare(|ports| self.options.ports(ports))
    }

    fn adopts(&self) -> Option<Entity> {
        self.options.adopts()
    }

    fn activate(&mut self, world: &mut World) {
        let mut state = N::State::default();
        let result = self.options.active(&mut state, world);
        self.active = Some((state, result));
    }

    fn run(&mut self, phase: Phase, scope: Scope) -> NodeResult<Option<Verdict>> {
        let Some((state, activation)) = &mut self.active else {
            return Ok(None);
        };
        activation.clone()?;
        let cx = &mut NodeContext::new(scope);
        match phase {
            Phase::Extract(main) => self.options.extract(state, cx, main),
            Phase::Prepare => self.options.prepare(state, cx),
            Phase::Decide => return self.options.decide(state, cx).map(Some),
            Phase::Execute => self.options.execute(state, cx),
        }
        .map(|()| None)
    }

    fn disable(&mut self) {
        if let Some((state, _)) = self.active.take() {
            self.options.disable(state);
        }
    }
}

impl AnyNode {
    pub(super) fn erased(&mut self) -> &mut dyn Erased {
        &mut *self.node
    }
}

impl Body for AnyNode {
    type Shape = TextureShape;

    fn declare(&self) -> Declaration<TextureShape> {
        self.node.declare()
    }
}

impl<N: GraphNode> Holds<N> for AnyNode {
    fn hold(mut options: N) -> Self {
        options.init();
        Self {
            node: Box::new(Held {
                options,
                active: None,
            }),
            reported: None,
            wiring: Vec::new(),
            rewired: false,
            unfinished_frames: 0,
        }
    }

    fn node_mut(&mut self) -> Option<&mut N> {
        let node: &mut dyn Any = &mut *self.node;
        node.downcast_mut::<Held<N>>().map(|held| &mut held.options)
    }
}
