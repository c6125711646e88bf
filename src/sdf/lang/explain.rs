//! A built shape's operators, for tools. They are found again from its source when asked for.

use std::{fmt, sync::Arc};

use bevy::platform::collections::{HashMap, HashSet};

use super::{
    Sources,
    graph::{Constness, Edge, Graph, NodeId, NodeKind},
    lower,
};
use crate::sdf::{
    Compiled,
    ir::{Hit, Uniforms},
    ops::Operators,
};

/// The most elements in an outline, and the most nodes that are searched for them.
const MOST_ELEMENTS: usize = 2000;
const MOST_SEARCHED: usize = 1_000_000;

/// A shape's operators and parameters, and which uses which.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// Each comes after its inputs.
    pub elements: Vec<Element>,
    /// The arithmetic between elements is left out.
    pub uses: Vec<Use>,
    /// False if the shape is so large that only its outermost elements are here.
    pub is_whole: bool,
}

/// A call of an operator, or a parameter.
#[derive(Clone, Debug)]
pub struct Element {
    /// The name that the source gives it.
    pub name: Option<String>,
    /// The operator's name, or `param`.
    pub operator: &'static str,
    /// What it gives.
    pub role: Role,
    /// Its constant inputs, with their values as text.
    pub constants: Vec<(&'static str, String)>,
}

/// What an [`Element`] gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A shape.
    Shape,
    /// A number or a vector at each point.
    Field,
    /// A live value.
    Parameter,
}

/// An input of one element that reads another. Both are indices into [`Outline::elements`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Use {
    /// The element that reads.
    pub user: usize,
    /// Its input.
    pub input: &'static str,
    /// The element that is read.
    pub source: usize,
    /// The variable of the source that is read, or with none, its result.
    pub variable: Option<&'static str>,
}

/// An operator on the way to a point of the surface.
#[derive(Clone, Debug, PartialEq)]
pub struct Visit {
    /// The name that the source gives it.
    pub name: Option<String>,
    /// The operator's name.
    pub operator: &'static str,
    /// The components of each of its variables, at that point.
    pub variables: Vec<(&'static str, Vec<f32>)>,
}

/// The files and operators that a shape was built from. It is not saved, and never makes two
/// shapes unequal.
#[derive(Clone, Default)]
pub(crate) struct Origin(Option<Arc<(Vec<(String, String)>, Operators)>>);

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Origin")
    }
}

impl Origin {
    pub(super) fn of(sources: &Sources, operators: &Operators) -> Self {
        let files = sources.files.iter();
        let files = files.map(|file| (file.path.clone(), file.text.clone()));
        Self(Some(Arc::new((files.collect(), operators.clone()))))
    }

    fn with_graph<T>(&self, look: impl FnOnce(&Graph, Edge) -> T) -> Option<T> {
        let (files, operators) = self.0.as_deref()?;
        let (path, text) = files.first()?;
        let mut sources = Sources::new(path, text.as_bytes());
        while let Some(wanted) = sources.wanted() {
            let file = files.iter().find(|(path, _)| *path == wanted);
            sources.supply(file.map(|(_, text)| text).ok_or("it was not kept"));
        }
        let found = sources.with_graph(operators, |graph| {
            Ok(graph.root.map(|root| look(graph, root)))
        });
        found.ok()?
    }
}

impl Compiled {
    /// Its operators. None if it was loaded in its built form, without its source.
    pub fn outline(&self) -> Option<Outline> {
        self.origin.with_graph(outline)
    }

    /// The operators from the outermost to the one whose surface is at `hit`, with the values of
    /// their variables there. It takes about as long as a build, and is None when
    /// [`outline`](Self::outline) is.
    ///
    /// ```
    /// # use bevy::math::Vec3;
    /// # use bevy_strata::sdf::{compile, ir::{Hit, Uniforms}};
    /// let shape = compile("render union([sphere(1), translate(box((1, 1, 1)), (5, 0, 0))])")?;
    /// let visits = shape.visits(&Hit::new(Vec3::X, Vec3::X), Uniforms::default()).unwrap();
    /// assert_eq!(Vec::from_iter(visits.iter().map(|visit| visit.operator)), ["union", "sphere"]);
    /// # Ok::<(), bevy_strata::sdf::Diagnostics>(())
    /// ```
    pub fn visits(&self, hit: &Hit, uniforms: Uniforms) -> Option<Vec<Visit>> {
        (self.origin).with_graph(|graph, root| lower::visits(graph, root, self, hit, uniforms))
    }
}

fn outline(graph: &Graph, root: Edge) -> Outline {
    let mut found = HashSet::<_>::from_iter([root.node]);
    let mut order = vec![root.node];
    let (mut uses, mut searched, mut is_whole) = (Vec::new(), 0, true);
    let mut next = 0;
    while let Some(&user) = order.get(next) {
        next += 1;
        let inputs = graph
            .operator(user)
            .map_or(&[][..], |operator| operator.inputs);
        for (input, edge) in inputs.iter().zip(graph.edges(user)) {
            for (source, variable) in sources_of(graph, edge.node, &mut searched) {
                if order.len() < MOST_ELEMENTS && found.insert(source) {
                    order.push(source);
                }
                is_whole &= found.contains(&source);
                uses.push((user, input.name, source, variable));
            }
        }
    }
    order.sort_by_key(|node| node.index());
    let index: HashMap<_, _> = order.iter().copied().zip(0..).collect();
    let uses = uses
        .into_iter()
        .filter_map(|(user, input, source, variable)| {
            Some(Use {
                user: index[&user],
                input,
                source: *index.get(&source)?,
                variable,
            })
        });
    let mut uses = Vec::from_iter(uses);
    uses.dedup();
    Outline {
        elements: order.iter().map(|&node| element(graph, node)).collect(),
        uses,
        is_whole: is_whole && searched < MOST_SEARCHED,
    }
}

/// The elements that a value is computed from, each with the variable that is read, if any.
fn sources_of(
    graph: &Graph,
    value: NodeId,
    searched: &mut usize,
) -> Vec<(NodeId, Option<&'static str>)> {
    let (mut open, mut seen, mut sources) = (vec![value], HashSet::new(), Vec::new());
    while let Some(node) = open.pop().filter(|_| *searched < MOST_SEARCHED) {
        *searched += 1;
        match graph.node(node).kind {
            _ if !seen.insert(node) => {}
            NodeKind::Call(_) | NodeKind::Param(_) => sources.push((node, None)),
            NodeKind::Variable(provider, index) => {
                let operator = graph.operator(provider);
                let variable = operator.map(|operator| operator.variables[usize::from(index)].name);
                sources.push((provider, variable));
            }
            _ => open.extend(graph.edges(node).iter().rev().map(|edge| edge.node)),
        }
    }
    sources
}

fn element(graph: &Graph, id: NodeId) -> Element {
    let (node, operator) = (graph.node(id), graph.operator(id));
    let inputs = operator.iter().flat_map(|operator| operator.inputs);
    let constants = inputs
        .zip(graph.edges(id))
        .filter_map(|(input, edge)| Some((input.name, constant_text(graph, edge.node)?)));
    Element {
        name: match node.kind {
            NodeKind::Param(index) => Some(graph.params[index as usize].name.clone()),
            _ => node.name.map(|name| graph.symbols.brief(name).into()),
        },
        operator: operator.map_or("param", |operator| operator.name),
        role: match (operator, node.shape) {
            (None, _) => Role::Parameter,
            (_, None) => Role::Field,
            (_, Some(_)) => Role::Shape,
        },
        constants: constants.collect(),
    }
}

fn constant_text(graph: &Graph, id: NodeId) -> Option<String> {
    let node = graph.node(id);
    match node.kind {
        NodeKind::Constant(..) | NodeKind::Vector | NodeKind::Swizzle(..) | NodeKind::Maths(_)
            if node.constness == Constness::Constant =>
        {
            Some(match lower::constant(graph, id) {
                ([x, ..], 1) => format!("{x}"),
                ([x, y, _], 2) => format!("({x}, {y})"),
                ([x, y, z], _) => format!("({x}, {y}, {z})"),
            })
        }
        _ => graph.text(id).map(Into::into),
    }
}
