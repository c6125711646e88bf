//! Works out counts, and how large a graph is once it is expanded, without expanding it.

use bevy::platform::collections::HashMap;

use crate::sdf::{
    lang::{
        diagnostic::{Problem, Problems},
        graph::{Constness, Edge, Graph, NodeId, NodeKind},
        limits, lower,
    },
    ops::{Input, Kind},
};

/// The value of each node that is used as a count.
#[derive(Default)]
pub(super) struct Counts(HashMap<NodeId, f32>);

impl Counts {
    /// How often the operator at `node` evaluates `input`.
    pub fn copies(&self, graph: &Graph, node: NodeId, input: &Input) -> u64 {
        let inputs = graph
            .operator(node)
            .map_or(&[][..], |operator| operator.inputs);
        let counts = inputs.iter().zip(graph.edges(node));
        let counts = counts.filter(|(count, _)| input.is_repeated_by(count.name));
        let counts = counts.map(|(count, edge)| match count.list {
            true => graph.edges(edge.node).len() as u64,
            false => self.0.get(&edge.node).map_or(1, |&n| n as u64),
        });
        counts.fold(input.repeats.into(), |all, n| n.max(1).saturating_mul(all))
    }
}

#[derive(Clone, Copy, Default)]
struct Size {
    operators: u64,
    terms: u64,
}

impl Size {
    fn plus(self, other: Self, times: u64) -> Self {
        Self {
            operators: (self.operators).saturating_add(other.operators.saturating_mul(times)),
            terms: self.terms.saturating_add(other.terms.saturating_mul(times)),
        }
    }

    fn refusal(self) -> Option<&'static str> {
        if self.operators > limits::OPERATORS {
            Some(limits::TOO_MANY_OPERATORS)
        } else {
            (self.terms > limits::TERMS).then_some(limits::TOO_MANY_TERMS)
        }
    }
}

/// Gives `None` if the graph is past a limit.
pub(super) fn check(graph: &Graph, problems: &mut Problems) -> Option<Counts> {
    let ranges = graph.params.iter().flat_map(|param| param.range).flatten();
    let params = graph.params.iter().map(|param| param.value).chain(ranges);
    let roots: Vec<Edge> = params.chain(graph.root).collect();
    let mut used = vec![false; graph.nodes.len()];
    for root in &roots {
        used[root.node.index()] = true;
    }
    for id in graph.ids().rev() {
        if used[id.index()] {
            for edge in graph.edges(id) {
                used[edge.node.index()] = true;
            }
        }
    }
    let mut measure = Measure {
        graph,
        problems,
        counts: Counts::default(),
        sizes: Vec::with_capacity(graph.nodes.len()),
        counted: Size::default(),
    };
    for id in graph.ids() {
        let size = match used[id.index()] {
            true => measure.node(id)?,
            false => Size::default(),
        };
        measure.sizes.push(size);
    }
    let mut total = Size::default();
    for root in roots {
        total = total.plus(measure.sizes[root.node.index()], 1);
        measure.within_limits(total, root.node)?;
    }
    Some(measure.counts)
}

struct Measure<'a> {
    graph: &'a Graph<'a>,
    problems: &'a mut Problems,
    counts: Counts,
    sizes: Vec<Size>,
    /// The size of all the counts that have been worked out.
    counted: Size,
}

impl Measure<'_> {
    fn within_limits(&mut self, size: Size, at: NodeId) -> Option<Size> {
        let Some(limit) = size.refusal() else {
            return Some(size);
        };
        (self.problems).push(Problem::new(self.graph.node(at).span, limit));
        None
    }

    fn node(&mut self, id: NodeId) -> Option<Size> {
        let graph = self.graph;
        let edges = graph.edges(id);
        let mut size = Size::default();
        if let NodeKind::Call(operator) = graph.node(id).kind {
            size.operators = 1;
            for (input, &edge) in operator.inputs.iter().zip(edges) {
                if input.kind == Kind::Count {
                    self.count(input, edge)?;
                }
            }
            for (input, edge) in operator.inputs.iter().zip(edges) {
                let copies = self.counts.copies(graph, id, input);
                size = size.plus(self.sizes[edge.node.index()], copies);
                size.terms = size.terms.saturating_add(copies - 1);
            }
        } else {
            size.terms = match graph.node(id).kind {
                NodeKind::List => edges.len() as u64,
                _ => u64::from(!edges.is_empty()),
            };
            size = (edges.iter()).fold(size, |sum, e| sum.plus(self.sizes[e.node.index()], 1));
        }
        self.within_limits(size, id)
    }

    /// A count that is no constant number is left for the type check.
    fn count(&mut self, input: &Input, edge: Edge) -> Option<()> {
        let node = self.graph.node(edge.node);
        let is_number = matches!(
            node.kind,
            NodeKind::Constant(..) | NodeKind::Maths(_) | NodeKind::Swizzle(..)
        );
        if !is_number || node.constness != Constness::Constant {
            return Some(());
        }
        if !self.counts.0.contains_key(&edge.node) {
            self.counted = self.counted.plus(self.sizes[edge.node.index()], 1);
            self.within_limits(self.counted, edge.node)?;
            (self.counts.0).insert(edge.node, lower::constant(self.graph, edge.node).0[0]);
        }
        let (count, (least, most)) = (self.counts.0[&edge.node], input.range);
        if count > most as f32 && u64::from(most) == limits::OPERATORS {
            (self.problems).push(Problem::new(edge.span, limits::TOO_MANY_OPERATORS));
            return None;
        }
        if count.fract() != 0.0 || count < least as f32 || count > most as f32 {
            let name = input.name;
            let message =
                format!("`{name}` must be a whole number from {least} to {most}, and is {count}");
            self.problems.push(Problem::new(edge.span, message));
            self.counts.0.remove(&edge.node);
        }
        Some(())
    }
}
