//! The graph of operators, with names resolved and functions expanded.

use super::{
    maths::Function,
    syntax::{Span, Symbol, Symbols},
};
use crate::sdf::ops::{Kind, Operator};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct NodeId(pub u32);

impl NodeId {
    /// Stands in for anything that has been reported already.
    pub const ERROR: Self = Self(0);
    /// An optional input that was left out and has no default.
    pub const ABSENT: Self = Self(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The use of a node as an input.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub node: NodeId,
    pub span: Span,
}

/// How many dimensions a shape has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Space {
    Flat,
    Solid,
}

/// The values that exist without being defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Builtin {
    Position,
    Time,
    ObjectPosition,
    WorldPosition,
    Normal,
    WorldNormal,
    ToEye,
}

impl Builtin {
    pub const ALL: [(&str, Self); 7] = [
        ("p", Self::Position),
        ("time", Self::Time),
        ("object_p", Self::ObjectPosition),
        ("world_p", Self::WorldPosition),
        ("normal", Self::Normal),
        ("world_normal", Self::WorldNormal),
        ("to_eye", Self::ToEye),
    ];

    pub fn needs_hit(self) -> bool {
        !matches!(self, Self::Position | Self::Time)
    }
}

#[derive(Clone, Copy)]
pub(super) enum NodeKind {
    Error,
    Absent,
    /// A number or vector, with its number of components.
    Constant([f32; 3], u8),
    Text(Symbol),
    /// A choice that an operator's definition gives as a default.
    DefaultText(&'static str),
    /// A path in the asset folder, as an index into [`Graph::images`].
    Image(u16),
    Builtin(Builtin),
    /// An index into [`Graph::params`].
    Param(u32),
    /// A provider and an index into its operator's variables. This is no edge.
    Variable(NodeId, u8),
    List,
    Vector,
    /// The components to take, and how many there are.
    Swizzle([u8; 3], u8),
    Maths(&'static Function),
    /// There is an edge for each of the operator's inputs, in order.
    Call(&'static Operator),
}

/// Whether a value is known while compiling.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Constness {
    Constant,
    Varying,
    /// It depends on something that has been reported.
    Unknown,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub kind: NodeKind,
    pub span: Span,
    pub name: Option<Symbol>,
    /// Whether that name is from inside a function.
    pub local: bool,
    /// Set for a shape, and for a list that starts with one.
    pub shape: Option<Space>,
    pub constness: Constness,
    edges: (u32, u32),
}

pub(super) struct Param {
    pub name: String,
    pub value: Edge,
    pub range: Option<[Edge; 2]>,
}

/// Every node comes after its inputs.
pub(super) struct Graph<'a> {
    pub nodes: Vec<Node>,
    edges: Vec<Edge>,
    pub params: Vec<Param>,
    pub images: Vec<String>,
    /// What is rendered. A library has nothing.
    pub root: Option<Edge>,
    pub symbols: &'a Symbols,
}

impl<'a> Graph<'a> {
    pub fn new(symbols: &'a Symbols) -> Self {
        let mut graph = Self {
            nodes: Vec::new(),
            edges: Vec::new(),
            params: Vec::new(),
            images: Vec::new(),
            root: None,
            symbols,
        };
        graph.add(NodeKind::Error, Span::default(), &[]);
        graph.add(NodeKind::Absent, Span::default(), &[]);
        graph
    }

    pub fn add(&mut self, kind: NodeKind, span: Span, edges: &[Edge]) -> NodeId {
        let of_inputs = edges.iter().map(|edge| self.node(edge.node).constness);
        let of_inputs = of_inputs.max().unwrap_or(Constness::Constant);
        let constness = of_inputs.max(match kind {
            NodeKind::Error => Constness::Unknown,
            NodeKind::Builtin(_) | NodeKind::Param(_) | NodeKind::Variable(..) => {
                Constness::Varying
            }
            NodeKind::Call(_) => Constness::Varying,
            _ => Constness::Constant,
        });
        let shape = match kind {
            NodeKind::List => edges.first().and_then(|edge| self.node(edge.node).shape),
            NodeKind::Call(operator) => match operator.output {
                Kind::Solid => Some(Space::Solid),
                Kind::Flat => Some(Space::Flat),
                Kind::Shape => self.input_space(operator, edges),
                _ => None,
            },
            _ => None,
        };
        let start = self.edges.len() as u32;
        self.edges.extend(edges);
        self.nodes.push(Node {
            kind,
            span,
            name: None,
            local: false,
            shape,
            constness,
            edges: (start, self.edges.len() as u32),
        });
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }

    pub fn edges(&self, id: NodeId) -> &[Edge] {
        let (start, end) = self.node(id).edges;
        &self.edges[start as usize..end as usize]
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    pub fn operator(&self, id: NodeId) -> Option<&'static Operator> {
        match self.node(id).kind {
            NodeKind::Call(operator) => Some(operator),
            _ => None,
        }
    }

    pub fn text(&self, id: NodeId) -> Option<&'a str> {
        match self.node(id).kind {
            NodeKind::Text(symbol) => Some(self.symbols.text(symbol)),
            NodeKind::DefaultText(text) => Some(text),
            _ => None,
        }
    }

    /// The dimensions of the first input that takes either kind of shape.
    pub fn input_space(&self, operator: &Operator, edges: &[Edge]) -> Option<Space> {
        let mut inputs = operator.inputs.iter().zip(edges);
        let (_, edge) = inputs.find(|(input, _)| input.kind == Kind::Shape)?;
        self.node(edge.node).shape
    }

    /// What messages call a node: its name, or else its operator's.
    pub fn label(&self, id: NodeId) -> &'a str {
        let node = self.node(id);
        match (node.name, node.kind) {
            (Some(name), _) => self.symbols.brief(name),
            (None, NodeKind::Call(operator)) => operator.name,
            (None, NodeKind::Maths(function)) => function.name,
            _ => "this",
        }
    }
}
