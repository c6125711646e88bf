//! Checks that each variable has a value wherever it is read, by following every path down from
//! `render`. The limits bound the number of paths.

use std::ops::Range;

use bevy::platform::collections::HashMap;

use super::size::Counts;
use crate::sdf::{
    lang::{
        diagnostic::{Problem, Problems},
        graph::{Builtin, Edge, Graph, NodeId, NodeKind},
        path_text,
        resolve::quoted,
        syntax::Span,
    },
    ops::{Input, Operator},
    with_stack,
};

/// One evaluation of a provider.
struct Occurrence {
    /// Its place among all occurrences.
    order: usize,
    copies: u64,
    at_hit: bool,
}

/// An input that was evaluated before the one that is being walked, and whose providers it may read.
struct Earlier {
    orders: Range<usize>,
    /// The copies that there are of the operator with both inputs.
    copies: u64,
    /// Whether the later input is a material's, which takes the nearest of many occurrences.
    nearest: bool,
    owner: NodeId,
}

/// What is the same for all of one input.
#[derive(Clone, Copy)]
struct Place {
    copies: u64,
    at_hit: bool,
}

struct Walk<'a> {
    graph: &'a Graph<'a>,
    counts: &'a Counts,
    problems: &'a mut Problems,
    /// The operators and named nodes on the way here, each with the input that was taken.
    path: Vec<(NodeId, Option<&'static Input>)>,
    /// The input through which each operator on the path was entered.
    entered: Vec<Option<&'static Input>>,
    /// The occurrences so far of each provider that something reads.
    occurrences: HashMap<NodeId, Vec<Occurrence>>,
    orders: usize,
    earlier: Vec<Earlier>,
    reported: Vec<bool>,
}

pub(super) fn check(graph: &Graph, counts: &Counts, problems: &mut Problems) {
    let mut occurrences = HashMap::default();
    let mut needed = false;
    for node in &graph.nodes {
        match node.kind {
            NodeKind::Variable(provider, _) => _ = occurrences.insert(provider, Vec::new()),
            NodeKind::Builtin(builtin) => needed |= builtin.needs_hit(),
            NodeKind::Image(_) => needed = true,
            _ => {}
        }
    }
    let Some(root) = graph.root.filter(|_| needed || !occurrences.is_empty()) else {
        return;
    };
    let mut walk = Walk {
        graph,
        counts,
        problems,
        path: Vec::new(),
        entered: vec![None; graph.nodes.len()],
        occurrences,
        orders: 0,
        earlier: Vec::new(),
        reported: vec![false; graph.nodes.len()],
    };
    let (copies, at_hit) = (1, false);
    walk.visit(root, Place { copies, at_hit });
}

impl Walk<'_> {
    fn visit(&mut self, edge: Edge, place: Place) {
        let node = self.graph.node(edge.node);
        let is_step = node.name.is_some() || matches!(node.kind, NodeKind::Call(_));
        if is_step {
            self.path.push((edge.node, None));
        }
        match node.kind {
            _ if self.reported[edge.node.index()] => {}
            NodeKind::Variable(provider, index) => self.reference(edge.node, provider, index),
            NodeKind::Builtin(builtin) if builtin.needs_hit() && !place.at_hit => {
                let known = Builtin::ALL.iter().find(|(_, known)| *known == builtin);
                let what = format!("`{}`", known.map_or("", |(name, _)| name));
                self.outside_material(edge, &what);
            }
            NodeKind::Image(_) if !place.at_hit => self.outside_material(edge, "an image"),
            NodeKind::Call(operator) => with_stack(|| self.operator(edge.node, operator, place)),
            _ => {
                for &edge in self.graph.edges(edge.node) {
                    with_stack(|| self.visit(edge, place));
                }
            }
        }
        if is_step {
            self.path.pop();
        }
    }

    fn operator(&mut self, id: NodeId, operator: &'static Operator, place: Place) {
        if let Some(occurrences) = self.occurrences.get_mut(&id) {
            occurrences.push(Occurrence {
                order: self.orders,
                copies: place.copies,
                at_hit: place.at_hit,
            });
            self.orders += 1;
        }
        let edges = self.graph.edges(id);
        let mut orders = smallvec::SmallVec::<[(&str, Range<usize>); 2]>::new();
        // An input that waits for another is walked after those that do not.
        let inputs = || operator.inputs.iter().zip(edges);
        let first = inputs().filter(|(input, _)| input.after.is_none());
        for (input, &edge) in first.chain(inputs().filter(|(input, _)| input.after.is_some())) {
            let earlier = orders.iter().find(|(name, _)| Some(*name) == input.after);
            let depth = self.earlier.len();
            self.earlier.extend(earlier.map(|(_, orders)| Earlier {
                orders: orders.clone(),
                copies: place.copies,
                nearest: input.at_hit,
                owner: id,
            }));
            self.entered[id.index()] = Some(input);
            if let Some(step) = self.path.last_mut() {
                step.1 = Some(input);
            }
            let copies = (place.copies).saturating_mul(self.counts.copies(self.graph, id, input));
            let (at_hit, before) = (place.at_hit || input.at_hit, self.orders);
            self.visit(edge, Place { copies, at_hit });
            self.earlier.truncate(depth);
            if before < self.orders {
                orders.push((input.name, before..self.orders));
            }
        }
        self.entered[id.index()] = None;
    }

    fn reference(&mut self, id: NodeId, provider: NodeId, index: u8) {
        let Some(operator) = self.graph.operator(provider) else {
            return;
        };
        let variable = operator.variables[index as usize].name;
        let readers = || {
            operator
                .inputs
                .iter()
                .filter(|input| input.may_read(variable))
        };
        let owner = self.graph.label(provider);
        let mut note = None;
        let cause = match self.entered[provider.index()] {
            Some(input) if input.may_read(variable) => return,
            Some(input) => {
                let readers = quoted(readers().map(|input| input.name));
                note = Some(format!("`{}` lets only {readers} read it", operator.name));
                format!("cannot be read by the input `{}` of `{owner}`", input.name)
            }
            None => match self.earlier_holding(provider) {
                None => format!("is read on a path that does not pass through `{owner}`"),
                Some((earlier, _)) if earlier.nearest => return,
                Some((earlier, inside)) => {
                    let once = matches!(inside, [only] if only.copies == earlier.copies);
                    let through = self.graph.label(earlier.owner);
                    let is_shading = readers().any(|input| input.at_hit);
                    if is_shading || inside.iter().any(|occurrence| occurrence.at_hit) {
                        format!("belongs to a material, so `{through}` cannot read it")
                    } else if once && !readers().any(Input::is_repeated) {
                        return;
                    } else {
                        note =
                            Some("only a material can read the nearest of several values".into());
                        format!("has more than one value inside the earlier input of `{through}`")
                    }
                }
            },
        };
        let reference = format!("{owner}.{variable}");
        let problem = Problem::new(self.graph.node(id).span, format!("`{reference}` {cause}"))
            .label(self.graph.node(provider).span, "the provider")
            .note(self.path_note(&reference));
        self.problems
            .push(note.into_iter().fold(problem, Problem::note));
        self.reported[id.index()] = true;
    }

    /// The innermost earlier input that the provider is in, and its occurrences there.
    fn earlier_holding(&self, provider: NodeId) -> Option<(&Earlier, &[Occurrence])> {
        let all = self.occurrences.get(&provider)?;
        self.earlier.iter().rev().find_map(|earlier| {
            let before = |order| all.partition_point(|occurrence| occurrence.order < order);
            let inside = &all[before(earlier.orders.start)..before(earlier.orders.end)];
            (!inside.is_empty()).then_some((earlier, inside))
        })
    }

    #[cold]
    fn outside_material(&mut self, edge: Edge, what: &str) {
        // A default has no place in the source, and is shared by every call that leaves it out.
        let own = self.graph.node(edge.node).span;
        let is_default = own == Span::default();
        self.reported[edge.node.index()] = !is_default;
        if !self.problems.is_full() {
            let message = format!("{what} can be read only by the inputs of a material");
            let problem = Problem::new(if is_default { edge.span } else { own }, message);
            self.problems
                .push(problem.note(self.path_note(what.trim_matches('`'))));
        }
    }

    fn path_note(&self, reference: &str) -> String {
        let length = self.path.len();
        let step = |index: usize| {
            let (node, input) = self.path[length - 1 - index];
            let label = self.graph.label(node);
            match (input, self.graph.operator(node)) {
                (Some(input), Some(operator)) if operator.name != label => {
                    format!("{label} (`{}` of {})", input.name, operator.name)
                }
                (Some(input), _) => format!("{label} (`{}`)", input.name),
                (None, _) => label.into(),
            }
        };
        match length {
            0 => format!("the path: {reference} -> render"),
            _ => format!(
                "the path: {reference} -> {} -> render",
                path_text(length, step)
            ),
        }
    }
}
