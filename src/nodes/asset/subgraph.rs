//! A file's nodes and edges, and how they are put into a graph.

use bevy::prelude::*;

use super::{format::Placed, registry::Recipe};
use crate::{
    graph::{GraphError, NodeId, Source},
    nodes::{CameraView, Canvas, Stage},
    runtime::NodeGraph,
};

pub(in crate::nodes) struct Subgraph {
    pub after: Stage,
    pub(super) nodes: Vec<Part>,
    pub(super) edges: Vec<Placed<Link>>,
    pub(super) output: Placed<Origin>,
    pub(super) reads_normals: bool,
    /// The assets that its nodes use.
    pub(super) needs: Vec<Placed<UntypedHandle>>,
}

pub(super) struct Part {
    pub name: String,
    pub line: usize,
    /// None once it is known that nothing uses the node.
    pub recipe: Option<Recipe>,
}

/// Where an edge starts. Nodes are given by position.
pub(super) enum Origin {
    Camera,
    Canvas,
    Output(usize, String),
}

pub(super) enum Link {
    Data {
        from: Origin,
        to: usize,
        input: String,
    },
    Order {
        first: usize,
        then: usize,
    },
}

/// A subgraph's nodes in one graph.
pub(super) struct Instance {
    pub nodes: Vec<Option<NodeId>>,
    camera: Source<CameraView>,
    canvas: Source<Canvas>,
}

impl Subgraph {
    /// Ensures the nodes, as `name` calls them, and joins them. Returns the canvas to go on with.
    pub fn insert(
        &self,
        graph: &mut NodeGraph,
        (camera, canvas): (Source<CameraView>, Source<Canvas>),
        name: impl Fn(&str) -> String,
    ) -> Result<Source<Canvas>, GraphError> {
        let instance = self.ensure_nodes(graph, (camera, canvas), name);
        for edge in &self.edges {
            instance.join(graph, edge)?;
        }
        let output = match instance.locate(&self.output) {
            Some((node, port)) => graph.source(node, port)?,
            None => None,
        };
        Ok(output.unwrap_or(canvas))
    }

    pub(super) fn ensure_nodes(
        &self,
        graph: &mut NodeGraph,
        (camera, canvas): (Source<CameraView>, Source<Canvas>),
        name: impl Fn(&str) -> String,
    ) -> Instance {
        let ensure = |part: &Part| Some(part.recipe.as_ref()?(graph, name(&part.name)));
        Instance {
            nodes: self.nodes.iter().map(ensure).collect(),
            camera,
            canvas,
        }
    }
}

impl Instance {
    pub fn locate<'a>(&self, origin: &'a Origin) -> Option<(NodeId, &'a str)> {
        Some(match origin {
            Origin::Camera => (self.camera.node(), self.camera.port()),
            Origin::Canvas => (self.canvas.node(), self.canvas.port()),
            Origin::Output(node, port) => (self.nodes[*node]?, port),
        })
    }

    /// Makes an edge, unless one of its ends was left out.
    pub fn join(&self, graph: &mut NodeGraph, link: &Link) -> Result<(), GraphError> {
        let joined = match link {
            Link::Data { from, to, input } => (self.locate(from).zip(self.nodes[*to]))
                .map(|((from, output), to)| graph.connect_by_name(from, output, to, input)),
            Link::Order { first, then } => (self.nodes[*first].zip(self.nodes[*then]))
                .map(|(first, then)| graph.order(first, then)),
        };
        joined.unwrap_or(Ok(()))
    }
}
