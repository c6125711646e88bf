//! The graph as it is edited, and the life cycle of its nodes.

use std::{
    collections::{HashMap, HashSet},
    fmt::{self, Debug},
    hash::Hash,
    marker::PhantomData,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use petgraph::{
    Direction::Incoming,
    stable_graph::{NodeIndex, StableDiGraph},
    visit::{EdgeRef, IntoEdgeReferences},
};

use super::{Declaration, GraphError, Input, Output, Plan, port::Arity};

/// What a [`Graph`] stores for each node.
pub trait Body {
    /// Describes a texture. Textures with equal shapes can share memory.
    type Shape: Clone + Debug + Eq + Hash;

    /// The node's ports, under its present options.
    fn declare(&self) -> Declaration<Self::Shape>;
}

/// A [`Body`] that can hold a node of type `N`.
pub trait Holds<N>: Body {
    /// Wraps and initialises a new node.
    fn hold(node: N) -> Self;

    /// The node, if it is an `N`.
    fn node_mut(&mut self) -> Option<&mut N>;
}

/// Names a node. It is never reused, so the id of a destroyed node is an error and not another node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId {
    pub(super) index: NodeIndex,
    pub(super) serial: u64,
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "node id {}", self.serial)
    }
}

/// A [`NodeId`] that remembers the node's type, so that the Rust compiler checks its edges.
pub struct NodeHandle<N>(NodeId, PhantomData<fn(N)>);

impl<N> NodeHandle<N> {
    /// The untyped id.
    pub fn id(self) -> NodeId {
        self.0
    }

    /// One of the node's outputs, as the start of an edge.
    pub fn output<T>(self, port: Output<N, T>) -> Source<T> {
        Source::named(self.0, port.name())
    }
}

impl<N> Clone for NodeHandle<N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<N> Copy for NodeHandle<N> {}

impl<N> From<NodeHandle<N>> for NodeId {
    fn from(handle: NodeHandle<N>) -> Self {
        handle.0
    }
}

/// An output of some node that gives a `T`.
pub struct Source<T> {
    node: NodeId,
    port: &'static str,
    data: PhantomData<fn() -> T>,
}

impl<T> Source<T> {
    /// The output of this name. Its type is checked when it is connected.
    pub fn named(node: NodeId, port: &'static str) -> Self {
        Self {
            node,
            port,
            data: PhantomData,
        }
    }

    /// The node that has this output.
    pub fn node(self) -> NodeId {
        self.node
    }

    /// The name of the output.
    pub fn port(self) -> &'static str {
        self.port
    }
}

impl<T> Clone for Source<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Source<T> {}

/// A step in a node's life, as [`Graph::commit`] asks for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transition {
    /// The node has entered the running plan.
    Activate,
    /// The node has left it.
    Disable,
}

pub(super) struct Entry<B: Body> {
    pub serial: u64,
    pub name: Arc<str>,
    pub declaration: Declaration<B::Shape>,
    body: B,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    /// Output and input; none on an edge that only orders.
    pub ports: Option<(&'static str, &'static str)>,
    pub serial: u64,
}

/// Nodes and the edges between them.
pub struct Graph<B: Body> {
    pub(super) nodes: StableDiGraph<Entry<B>, Edge>,
    /// The nodes made by `ensure`, each with the last `rebuild` that asked for it.
    ensured: HashMap<Arc<str>, (NodeId, u64)>,
    rebuilds: u64,
    /// Destroyed nodes stay until a plan without them is committed: the last good one needs them.
    retired: HashMap<NodeId, (Arc<str>, B)>,
    active: Vec<NodeId>,
    revision: u64,
}

impl<B: Body> Default for Graph<B> {
    fn default() -> Self {
        Self {
            nodes: StableDiGraph::new(),
            ensured: HashMap::new(),
            rebuilds: 0,
            retired: HashMap::new(),
            active: Vec::new(),
            revision: 0,
        }
    }
}

/// One counter for all graphs, so that an id from another graph is recognised.
fn next_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl<B: Body> Graph<B> {
    /// Adds a node, which stays until it is destroyed. The name is for messages.
    pub fn create<N>(&mut self, name: impl Into<Arc<str>>, node: N) -> NodeHandle<N>
    where
        B: Holds<N>,
    {
        let body = B::hold(node);
        let serial = next_serial();
        let index = self.nodes.add_node(Entry {
            serial,
            name: name.into(),
            declaration: body.declare(),
            body,
        });
        self.revision += 1;
        NodeHandle(NodeId { index, serial }, PhantomData)
    }

    /// Removes a node and its edges.
    pub fn destroy(&mut self, node: impl Into<NodeId>) -> Result<(), GraphError> {
        let id = node.into();
        self.entry(id)?;
        if let Some(entry) = self.nodes.remove_node(id.index) {
            self.retired.insert(id, (entry.name, entry.body));
        }
        self.revision += 1;
        Ok(())
    }

    /// Runs `build`, then destroys each node from [`ensure`](Self::ensure) that it did not ask for
    /// again. So `build` can describe the whole graph each time, and nodes that stay keep their state.
    pub fn rebuild(
        &mut self,
        build: impl FnOnce(&mut Self) -> Result<(), GraphError>,
    ) -> Result<(), GraphError> {
        self.rebuilds += 1;
        let this_rebuild = self.rebuilds;
        self.remove_edges_into_ensured();
        build(self)?;
        let unwanted: Vec<_> = self
            .ensured
            .extract_if(|_, (_, asked)| *asked < this_rebuild)
            .collect();
        for (_, (id, _)) in unwanted {
            // Stale only if the caller has destroyed it already.
            let _ = self.destroy(id);
        }
        Ok(())
    }

    /// The node of this name with these options and no incoming edges. If an earlier call made
    /// one of the same type, that one is returned, with its state and outgoing edges.
    pub fn ensure<N>(&mut self, name: impl Into<Arc<str>>, node: N) -> NodeHandle<N>
    where
        B: Holds<N>,
    {
        let name = name.into();
        let earlier = self.ensured.get(&name).map(|&(id, _)| id);
        let same_type = earlier
            .filter(|&id| self.entry(id).is_ok() && self.nodes[id.index].body.node_mut().is_some());
        let handle = match same_type {
            Some(id) => {
                let handle = NodeHandle(id, PhantomData);
                self.remove_edges_into(id, |_, _| true);
                let _ = self.modify(handle, |options| *options = node);
                handle
            }
            None => {
                if let Some(id) = earlier {
                    let _ = self.destroy(id);
                }
                self.create(name.clone(), node)
            }
        };
        self.ensured.insert(name, (handle.0, self.rebuilds));
        handle
    }

    /// Changes a node's options. Its state stays.
    pub fn modify<N>(
        &mut self,
        node: NodeHandle<N>,
        change: impl FnOnce(&mut N),
    ) -> Result<(), GraphError>
    where
        B: Holds<N>,
    {
        self.entry(node.0)?;
        let entry = &mut self.nodes[node.0.index];
        change(entry.body.node_mut().ok_or(GraphError::StaleNode(node.0))?);
        entry.declaration = entry.body.declare();
        self.revision += 1;
        Ok(())
    }

    /// Feeds `from` to an input of `to`. An input that takes one edge loses the one it had.
    ///
    /// Ports of different types do not compile:
    ///
    /// ```compile_fail,E0308
    /// # use bevy_strata::prelude::*;
    /// fn wire(graph: &mut NodeGraph, cull: NodeHandle<CullNode>, clear: NodeHandle<ClearNode>) {
    ///     graph.connect(cull.output(CullNode::LIST), clear, ClearNode::CAMERA);
    /// }
    /// ```
    pub fn connect<N, T>(
        &mut self,
        from: Source<T>,
        to: NodeHandle<N>,
        input: Input<N, T>,
    ) -> Result<(), GraphError> {
        self.connect_by_name(from.node, from.port, to.0, input.name())
    }

    /// [`connect`](Self::connect) for nodes whose types are not known until the program runs.
    pub fn connect_by_name(
        &mut self,
        from: NodeId,
        output: &str,
        to: NodeId,
        input: &str,
    ) -> Result<(), GraphError> {
        let (source, sink) = (self.entry(from)?, self.entry(to)?);
        let (output, input) = source.link(output, sink, input)?;
        let output = source.declaration.outputs[output].name;
        let input = &sink.declaration.inputs[input];
        let (input, arity) = (input.name, input.arity);
        if arity != Arity::Many {
            self.remove_edges_into(to, |_, edge| {
                edge.ports.is_some_and(|ports| ports.1 == input)
            });
        }
        self.add_edge(from, to, Some((output, input)));
        Ok(())
    }

    /// Makes `then` run after `first`, and keeps `first` for as long as `then` is kept.
    pub fn order(
        &mut self,
        first: impl Into<NodeId>,
        then: impl Into<NodeId>,
    ) -> Result<(), GraphError> {
        let (first, then) = (first.into(), then.into());
        self.entry(first).and(self.entry(then))?;
        self.add_edge(first, then, None);
        Ok(())
    }

    /// Removes every edge from `from` to `to`.
    pub fn disconnect(
        &mut self,
        from: impl Into<NodeId>,
        to: impl Into<NodeId>,
    ) -> Result<(), GraphError> {
        let (from, to) = (from.into(), to.into());
        self.entry(from).and(self.entry(to))?;
        self.remove_edges_into(to, |source, _| source == from.index);
        Ok(())
    }

    /// The output of this name, checked to give a `T`.
    pub fn source<T: 'static>(
        &self,
        node: NodeId,
        output: &str,
    ) -> Result<Option<Source<T>>, GraphError> {
        let entry = self.entry(node)?;
        let port = &entry.declaration.outputs[entry.output(output)?];
        Ok((port.data == super::DataType::of::<T>()).then(|| Source::named(node, port.name)))
    }

    /// Whether a node has an input of this name that takes any number of edges.
    pub fn takes_many(&self, node: NodeId, input: &str) -> bool {
        let mut inputs = (self.entry(node).into_iter()).flat_map(|entry| &entry.declaration.inputs);
        inputs.any(|port| port.name == input && port.arity == Arity::Many)
    }

    /// A number that grows with every edit.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Makes `plan` the running one. Nodes that leave are disabled, last first; then nodes that
    /// enter are activated, in order. Committing an empty plan disables everything.
    pub fn commit(
        &mut self,
        plan: &Plan<B::Shape>,
        mut transition: impl FnMut(&str, &mut B, Transition),
    ) {
        let now: Vec<NodeId> = plan.steps.iter().map(|step| step.node).collect();
        let before = std::mem::replace(&mut self.active, now.clone());
        let stays: HashSet<_> = now.iter().collect();
        let was_active: HashSet<_> = before.iter().collect();
        let leaving = before.iter().rev().filter(|id| !stays.contains(id));
        let entering = now.iter().filter(|id| !was_active.contains(id));
        let changes = leaving
            .map(|&id| (id, Transition::Disable))
            .chain(entering.map(|&id| (id, Transition::Activate)));
        for (id, change) in changes {
            if let Some((name, body)) = self.named_body(id) {
                transition(name, body, change);
            }
        }
        self.retired.retain(|id, _| stays.contains(id));
    }

    /// The body of a node that exists, or that the committed plan still uses.
    pub fn body_mut(&mut self, id: NodeId) -> Option<&mut B> {
        self.named_body(id).map(|(_, body)| body)
    }

    fn named_body(&mut self, id: NodeId) -> Option<(&str, &mut B)> {
        match self.nodes.node_weight_mut(id.index) {
            Some(entry) if entry.serial == id.serial => Some((&entry.name, &mut entry.body)),
            _ => self
                .retired
                .get_mut(&id)
                .map(|(name, body)| (&**name, body)),
        }
    }

    fn entry(&self, id: NodeId) -> Result<&Entry<B>, GraphError> {
        self.nodes
            .node_weight(id.index)
            .filter(|entry| entry.serial == id.serial)
            .ok_or(GraphError::StaleNode(id))
    }

    fn add_edge(&mut self, from: NodeId, to: NodeId, ports: Option<(&'static str, &'static str)>) {
        let serial = next_serial();
        self.nodes
            .add_edge(from.index, to.index, Edge { ports, serial });
        self.revision += 1;
    }

    /// All at once, since removing one edge walks all the others that leave its source.
    fn remove_edges_into_ensured(&mut self) {
        let ensured = self
            .ensured
            .values()
            .filter(|(id, _)| self.entry(*id).is_ok());
        let ensured: HashSet<_> = ensured.map(|(id, _)| id.index).collect();
        let kept: Vec<_> = (self.nodes.edge_references())
            .filter(|edge| !ensured.contains(&edge.target()))
            .map(|edge| (edge.source(), edge.target(), *edge.weight()))
            .collect();
        self.nodes.clear_edges();
        for (from, to, edge) in kept {
            self.nodes.add_edge(from, to, edge);
        }
    }

    fn remove_edges_into(&mut self, to: NodeId, remove: impl Fn(NodeIndex, &Edge) -> bool) {
        let doomed: Vec<_> = self
            .nodes
            .edges_directed(to.index, Incoming)
            .filter(|edge| remove(edge.source(), edge.weight()))
            .map(|edge| edge.id())
            .collect();
        for edge in doomed {
            self.nodes.remove_edge(edge);
        }
        self.revision += 1;
    }
}

impl<B: Body> Entry<B> {
    /// The positions of an output of this node and an input of `sink`, if an edge may join them.
    pub fn link(
        &self,
        output: &str,
        sink: &Self,
        input: &str,
    ) -> Result<(usize, usize), GraphError> {
        let (output, input) = (self.output(output)?, sink.input(input)?);
        let (gives, takes) = (
            &self.declaration.outputs[output],
            &sink.declaration.inputs[input],
        );
        if gives.data != takes.data {
            return Err(GraphError::TypeMismatch {
                from: self.name.clone(),
                output: gives.name,
                found: gives.data,
                to: sink.name.clone(),
                input: takes.name,
                expected: takes.data,
            });
        }
        Ok((output, input))
    }

    pub fn input(&self, name: &str) -> Result<usize, GraphError> {
        self.position(
            "input",
            name,
            self.declaration.inputs.iter().map(|port| port.name),
        )
    }

    fn output(&self, name: &str) -> Result<usize, GraphError> {
        self.position(
            "output",
            name,
            self.declaration.outputs.iter().map(|port| port.name),
        )
    }

    fn position(
        &self,
        side: &'static str,
        name: &str,
        known: impl Iterator<Item = &'static str> + Clone,
    ) -> Result<usize, GraphError> {
        known
            .clone()
            .position(|port| port == name)
            .ok_or_else(|| GraphError::UnknownPort {
                node: self.name.clone(),
                side,
                port: name.to_owned(),
                known: known.collect(),
            })
    }
}
