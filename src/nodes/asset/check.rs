//! Compiles a file's nodes in a graph of their own, so that a bad file never reaches the frame's.

use std::collections::{HashMap, HashSet};

use bevy::{prelude::*, render::render_resource::TextureFormat};

use super::{
    error::Fault,
    subgraph::{Link, Subgraph},
};
use crate::{
    graph::{GraphError, Input, Output, Storage},
    nodes::{CameraView, Canvas},
    runtime::{GraphNode, NodeGraph, NodePorts, TextureShape},
};

/// Stands for the chain before the file.
struct Before;

impl Before {
    const CAMERA: Output<Self, CameraView> = Output::new("camera");
    const CANVAS: Output<Self, Canvas> = Output::new("canvas");
}

impl GraphNode for Before {
    type State = ();

    fn ports(&self, ports: &mut NodePorts<Self>) {
        let shape = TextureShape::new(UVec2::ONE, TextureFormat::Rgba16Float);
        ports
            .stored(Self::CAMERA, Storage::Describes(shape.clone()))
            .stored(Self::CANVAS, Storage::Transient(shape));
    }
}

/// Stands for the chain after it, which may go on drawing into the canvas.
struct After;

impl After {
    const CANVAS: Input<Self, Canvas> = Input::new("canvas");
    const DRAWN: Output<Self, Canvas> = Output::new("drawn");
}

impl GraphNode for After {
    type State = ();

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports.in_place(Self::CANVAS, Self::DRAWN).always_runs();
    }
}

/// Also leaves out the nodes that nothing uses. Their place in the order has not been checked, so
/// they could break a graph that is told to keep them.
pub(super) fn check(subgraph: &mut Subgraph) -> Result<(), Fault> {
    let graph = &mut NodeGraph::default();
    let before = graph.create("the camera", Before);
    let sources = (before.output(Before::CAMERA), before.output(Before::CANVAS));
    let instance = subgraph.ensure_nodes(graph, sources, str::to_owned);

    let mut fed = HashMap::new();
    for edge in &subgraph.edges {
        let joined = instance.join(graph, edge);
        joined.map_err(|error| Fault::new(edge.line, error))?;
        // In the graph, a second edge would replace the first without a word.
        if let Link::Data { to, input, .. } = &edge.value
            && let Some(earlier) = fed.insert((to, input), edge.line)
            && instance.nodes[*to].is_some_and(|node| !graph.takes_many(node, input))
        {
            let node = &subgraph.nodes[*to].name;
            let cause = format!(
                "input `{input}` of node `{node}` takes one edge, and has one on line {earlier}"
            );
            return Err(Fault::new(edge.line, cause));
        }
    }
    let (after, output) = (graph.create("the output", After), &subgraph.output);
    if let Some((node, port)) = instance.locate(output) {
        let joined = graph.connect_by_name(node, port, after.id(), After::CANVAS.name());
        joined.map_err(|error| Fault::new(output.line, error))?;
    }

    let plan = graph.compile(default());
    let plan = plan.map_err(|error| Fault::new(line_to_blame(subgraph, &error), error))?;
    let unused: HashSet<_> = plan.dropped.iter().map(|dropped| dropped.node).collect();
    for (part, node) in subgraph.nodes.iter_mut().zip(instance.nodes) {
        if node.is_some_and(|node| unused.contains(&node)) {
            part.recipe = None;
        }
    }
    Ok(())
}

fn line_to_blame(subgraph: &Subgraph, error: &GraphError) -> usize {
    let named = (subgraph.nodes.iter()).find(|part| Some(part.name.as_str()) == error.node());
    named.map_or(subgraph.output.line, |part| part.line)
}
