//! The compiled graph: plain data, with the reason for each decision.

use std::{ops::Range, sync::Arc};

use super::{DataType, NodeId};

/// Names the value of one output. Ids count up from 0 to [`Plan::value_count`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ValueId(pub usize);

/// What to run, in what order, on which textures. It prints as the sorted order; see also
/// [`to_dot`](Self::to_dot).
#[derive(Clone, Debug, PartialEq)]
pub struct Plan<S> {
    /// The nodes that run, in order.
    pub steps: Vec<Step>,
    /// The nodes that do not.
    pub dropped: Vec<DroppedNode>,
    /// The transient textures, in order of first use.
    pub textures: Vec<PlannedTexture>,
    /// The memory that they share.
    pub slots: Vec<Slot<S>>,
    /// What the steps import, such as windows.
    pub imports: Vec<S>,
    pub(super) inputs: Vec<PlannedInput>,
    pub(super) outputs: Vec<PlannedOutput>,
}

impl<S> Default for Plan<S> {
    fn default() -> Self {
        Self {
            steps: Vec::new(),
            dropped: Vec::new(),
            textures: Vec::new(),
            slots: Vec::new(),
            imports: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
        }
    }
}

impl<S> Plan<S> {
    /// The edges into a step, in the order in which they were made.
    pub fn inputs(&self, step: &Step) -> &[PlannedInput] {
        &self.inputs[step.inputs.clone()]
    }

    /// The outputs of a step.
    pub fn outputs(&self, step: &Step) -> &[PlannedOutput] {
        &self.outputs[step.outputs.clone()]
    }

    /// The output that makes a value.
    pub fn output(&self, value: ValueId) -> &PlannedOutput {
        &self.outputs[value.0]
    }

    /// How many outputs the steps have in all.
    pub fn value_count(&self) -> usize {
        self.outputs.len()
    }
}

/// A node that runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The node.
    pub node: NodeId,
    /// Its name.
    pub name: Arc<str>,
    /// Its type.
    pub kind: DataType,
    /// The highest rank among the node and all that it depends on. It never falls along the plan.
    pub rank: u32,
    /// Why it runs.
    pub reason: KeepReason,
    pub(super) inputs: Range<usize>,
    pub(super) outputs: Range<usize>,
}

/// Why a node is in the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeepReason {
    /// It has effects outside the graph.
    Output,
    /// The step at this position needs it.
    NeededBy(usize),
    /// Nothing uses it, but dropping is switched off.
    DroppingOff,
}

/// An edge into a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlannedInput {
    /// The position of the step that it comes from.
    pub from: usize,
    /// The input's name and the value that it gets; none if the edge only orders.
    pub port: Option<(&'static str, ValueId)>,
}

/// An output of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlannedOutput {
    /// Its name.
    pub port: &'static str,
    /// Its type.
    pub data: DataType,
    /// The value that it makes.
    pub value: ValueId,
    /// The value that it replaces, if the node draws in place.
    pub replaces: Option<ValueId>,
    /// The transient texture behind it.
    pub texture: Option<TextureUse>,
    /// The position in [`Plan::imports`] of the import behind it.
    pub import: Option<usize>,
}

/// How an output uses a transient texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureUse {
    /// The position in [`Plan::textures`].
    pub texture: usize,
    /// Whether an earlier step drew into it. If not, it holds junk and must be cleared.
    pub load: bool,
    /// Whether a later step uses it. If not, the result need not be stored.
    pub store: bool,
}

/// A node that nothing uses.
#[derive(Clone, Debug, PartialEq)]
pub struct DroppedNode {
    /// The node.
    pub node: NodeId,
    /// Its name.
    pub name: Arc<str>,
    /// A node that reads it and is dropped too. With none, nothing reads it at all.
    pub reader: Option<Arc<str>>,
}

/// A transient texture's life.
#[derive(Clone, Debug, PartialEq)]
pub struct PlannedTexture {
    /// The output that makes it.
    pub value: ValueId,
    /// The position of the first step that uses it.
    pub first: usize,
    /// The position of the last.
    pub last: usize,
    /// The position in [`Plan::slots`].
    pub slot: usize,
    /// Why it got that slot.
    pub reason: SlotReason,
}

/// Why a texture is in its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotReason {
    /// No slot of its shape was free.
    NoneFree,
    /// The texture at this position had the same shape, and its life is over.
    Follows(usize),
    /// Sharing is switched off.
    SharingOff,
}

/// One real texture.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot<S> {
    /// Its description.
    pub shape: S,
    /// The usage bits of every port that it passes.
    pub usage: u32,
}
