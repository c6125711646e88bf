//! Checks that every input gets the type that it takes.
//!
//! A field's type can depend on where it is used, as `p` has two components in a 2D shape.

use std::fmt;

use crate::sdf::{
    lang::{
        diagnostic::{Problem, Problems},
        graph::{Builtin, Constness, Edge, Graph, NodeId, NodeKind, Space},
        maths::{Function, Rule},
        resolve::quoted,
        syntax::Span,
    },
    ops::{Input, Kind, Operator},
    with_stack,
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Type {
    /// Fits anywhere: it has been reported, or depends on a use that it does not have.
    Unknown,
    /// A number or a vector, by its number of components.
    Numeric(u8),
    Shape(Space),
    List,
    Text,
}

const NUMBER: Type = Type::Numeric(1);

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unknown => "a value",
            Self::Numeric(1) => "a number",
            Self::Numeric(2) => "a 2D vector",
            Self::Numeric(_) => "a 3D vector",
            Self::Shape(Space::Flat) => "a 2D shape",
            Self::Shape(Space::Solid) => "a 3D shape",
            Self::List => "a list",
            Self::Text => "a string",
        })
    }
}

fn point(space: Option<Space>) -> Type {
    match space {
        Some(Space::Flat) => Type::Numeric(2),
        Some(Space::Solid) => Type::Numeric(3),
        None => Type::Unknown,
    }
}

struct Checker<'a> {
    graph: &'a Graph<'a>,
    problems: &'a mut Problems,
    /// Each node's type in 2D, in 3D and where it is not used.
    known: Vec<[Option<Type>; 3]>,
}

pub(super) fn check(graph: &Graph, problems: &mut Problems) {
    let mut checker = Checker {
        graph,
        problems,
        known: vec![[None; 3]; graph.nodes.len()],
    };
    for param in &graph.params {
        checker.constant(param.value, "a parameter's value", Kind::Any);
        for end in param.range.into_iter().flatten() {
            checker.constant(end, "the end of a range", Kind::Number);
        }
    }
    // Inputs come first, so this keeps the recursion through shapes shallow.
    for id in graph.ids().filter(|&id| graph.node(id).shape.is_some()) {
        checker.of(id, None);
    }
    if let Some(root) = graph.root {
        let found = checker.of(root.node, Some(Space::Solid));
        if !matches!(found, Type::Shape(_) | Type::Unknown) {
            checker.mismatch(root, "`render`", "a shape", found);
        }
    }
    for id in graph.ids().rev() {
        if checker.known[id.index()] == [None; 3] {
            checker.of(id, None);
        }
    }
}

impl Checker<'_> {
    /// The type of a node whose `p` is in `space`.
    fn of(&mut self, id: NodeId, space: Option<Space>) -> Type {
        let node = self.graph.node(id);
        let is_shape = node.shape.is_some() && !matches!(node.kind, NodeKind::List);
        let space = if is_shape { node.shape } else { space };
        let place = space.map_or(2, |space| space as usize);
        if let Some(known) = self.known[id.index()][place] {
            return known;
        }
        // A variable's type may lead back here, which the check of variables reports.
        self.known[id.index()][place] = Some(Type::Unknown);
        let found = with_stack(|| self.infer(id, space));
        self.known[id.index()][place] = Some(found);
        found
    }

    fn infer(&mut self, id: NodeId, space: Option<Space>) -> Type {
        let (node, edges) = (self.graph.node(id), self.graph.edges(id));
        match node.kind {
            NodeKind::Error | NodeKind::Absent => Type::Unknown,
            NodeKind::Constant(_, width) => Type::Numeric(width),
            NodeKind::Text(_) | NodeKind::DefaultText(_) | NodeKind::Image(_) => Type::Text,
            NodeKind::List => Type::List,
            NodeKind::Builtin(Builtin::Position) => point(space),
            NodeKind::Builtin(Builtin::Time) => NUMBER,
            NodeKind::Builtin(_) => Type::Numeric(3),
            NodeKind::Param(index) => {
                match self.of(self.graph.params[index as usize].value.node, None) {
                    numeric @ Type::Numeric(_) => numeric,
                    _ => Type::Unknown,
                }
            }
            NodeKind::Variable(provider, index) => self.variable(provider, index),
            NodeKind::Vector => {
                for &edge in edges {
                    self.require(edge, space, &"a vector's component", Kind::Number, None);
                }
                Type::Numeric(edges.len() as u8)
            }
            NodeKind::Swizzle(lanes, width) => {
                self.swizzle(node.span, edges[0], lanes, width, space)
            }
            NodeKind::Maths(function) => self.maths(function, edges, space),
            NodeKind::Call(operator) => self.call(id, operator, space),
        }
    }

    fn variable(&mut self, provider: NodeId, index: u8) -> Type {
        let Some(operator) = self.graph.operator(provider) else {
            return Type::Unknown;
        };
        let (variable, space) = (
            &operator.variables[index as usize],
            self.graph.node(provider).shape,
        );
        match variable.kind {
            Kind::Vector2 => Type::Numeric(2),
            Kind::Vector3 => Type::Numeric(3),
            Kind::Point => point(space),
            Kind::Any => {
                let mut inputs = operator.inputs.iter().zip(self.graph.edges(provider));
                let source = inputs.find(|(input, _)| input.name == variable.name);
                match source.map(|(_, edge)| self.of(edge.node, space)) {
                    Some(numeric @ Type::Numeric(_)) => numeric,
                    _ => Type::Unknown,
                }
            }
            _ => NUMBER,
        }
    }

    fn swizzle(
        &mut self,
        span: Span,
        of: Edge,
        lanes: [u8; 3],
        width: u8,
        space: Option<Space>,
    ) -> Type {
        let highest = lanes.into_iter().max().unwrap_or(0);
        match self.of(of.node, space) {
            Type::Unknown => {}
            Type::Numeric(has) if has > 1 && highest < has => {}
            found => {
                let letter = ['x', 'y', 'z'][highest as usize];
                let mut problem = Problem::new(span, format!("{found} has no `.{letter}`"));
                if found == Type::Numeric(2) && space == Some(Space::Flat) {
                    problem = problem.note("this is used in a 2D shape, where `p` is a 2D vector");
                }
                self.problems.push(problem);
            }
        }
        Type::Numeric(width)
    }

    fn maths(&mut self, function: &Function, edges: &[Edge], space: Option<Space>) -> Type {
        let name = fmt::from_fn(|f| write!(f, "`{}`", function.name));
        let mut result = NUMBER;
        for (index, &edge) in edges.iter().enumerate() {
            let kind = match function.rule {
                Rule::Cross => Kind::Vector3,
                Rule::Hash if index > 0 => Kind::Number,
                _ => Kind::Any,
            };
            result = match (result, self.require(edge, space, &name, kind, None)) {
                (Type::Numeric(a), Type::Numeric(b)) if a == b || a.min(b) == 1 => {
                    Type::Numeric(a.max(b))
                }
                (Type::Numeric(_), found @ Type::Numeric(_)) => {
                    let message = format!("{name} cannot combine {result} with {found}");
                    self.problems.push(Problem::new(edge.span, message));
                    Type::Unknown
                }
                _ => Type::Unknown,
            };
        }
        match function.rule {
            Rule::Each(_) | Rule::Whole(_) => result,
            Rule::Measure(_) | Rule::Hash => NUMBER,
            Rule::Cross => Type::Numeric(3),
        }
    }

    fn call(&mut self, id: NodeId, operator: &Operator, outer: Option<Space>) -> Type {
        let (graph, edges) = (self.graph, self.graph.edges(id));
        let shape = graph.node(id).shape;
        let space = if operator.output.is_shape() {
            shape
        } else {
            outer
        };
        let own = graph.input_space(operator, edges).or(space);
        for (input, &edge) in operator.inputs.iter().zip(edges) {
            let what = fmt::from_fn(|f| write!(f, "`{}` of `{}`", input.name, operator.name));
            if input.list && matches!(graph.node(edge.node).kind, NodeKind::List) {
                self.list(input, edge, space, &what, own);
            } else if input.list {
                let found = self.of(edge.node, space);
                self.mismatch(edge, &what, "a list", found);
            } else if input.kind == Kind::Count {
                self.constant(edge, &what, Kind::Number);
            } else if self.require(edge, space, &what, input.kind, own) == Type::Text {
                self.choice(input, edge, &what);
            }
        }
        match operator.output {
            Kind::Shape | Kind::Solid | Kind::Flat => shape.map_or(Type::Unknown, Type::Shape),
            Kind::Vector2 => Type::Numeric(2),
            Kind::Vector3 => Type::Numeric(3),
            _ => NUMBER,
        }
    }

    fn list(
        &mut self,
        input: &Input,
        list: Edge,
        space: Option<Space>,
        what: &dyn fmt::Display,
        own: Option<Space>,
    ) {
        let items = self.graph.edges(list.node);
        let least = input.range.0;
        if items.len() < least as usize {
            let message = format!(
                "{what} needs at least {least} items, and has {}",
                items.len()
            );
            self.problems.push(Problem::new(list.span, message));
        }
        for &item in items {
            self.require(item, space, what, input.kind, own);
        }
    }

    fn choice(&mut self, input: &Input, edge: Edge, what: &dyn fmt::Display) {
        let text = self
            .graph
            .text(edge.node)
            .filter(|_| input.kind == Kind::Choice);
        if let Some(text) = text.filter(|&text| !input.choices().any(|choice| choice == text)) {
            let message = format!("{what} must be one of {}", quoted(input.choices()));
            (self.problems).push_misspelt(Problem::new(edge.span, message), text, input.choices());
        }
    }

    fn constant(&mut self, edge: Edge, what: impl fmt::Display, kind: Kind) {
        let found = self.require(edge, Some(Space::Solid), &what, kind, None);
        let node = self.graph.node(edge.node);
        let is_reported = found != self.of(edge.node, Some(Space::Solid));
        if !is_reported && node.constness == Constness::Varying {
            let problem = Problem::new(edge.span, format!("{what} must be a constant"))
                .label(node.span, "this is not one")
                .note("a constant is arithmetic on numbers: no `p`, `time`, parameter, variable or operator");
            self.problems.push(problem);
        }
    }

    /// The type at an edge, or `Unknown` after reporting that it is no `kind`. `own` is the space
    /// of the operator that takes it.
    fn require(
        &mut self,
        edge: Edge,
        space: Option<Space>,
        what: &dyn fmt::Display,
        kind: Kind,
        own: Option<Space>,
    ) -> Type {
        let found = self.of(edge.node, space);
        let wanted = match kind {
            Kind::Number | Kind::Count => NUMBER,
            Kind::Vector2 => Type::Numeric(2),
            Kind::Vector3 => Type::Numeric(3),
            Kind::Point => point(own),
            Kind::Any => Type::Unknown,
            Kind::Choice | Kind::ImagePath => Type::Text,
            Kind::Shape => own.map_or(Type::Unknown, Type::Shape),
            Kind::Solid => Type::Shape(Space::Solid),
            Kind::Flat => Type::Shape(Space::Flat),
        };
        match (wanted, found) {
            _ if wanted == found => return found,
            (_, Type::Unknown) | (Type::Numeric(_), NUMBER) => return found,
            (Type::Unknown, Type::Numeric(_)) if !kind.is_shape() => return found,
            (Type::Unknown, Type::Shape(_)) if kind.is_shape() => return found,
            (Type::Unknown, _) if kind.is_shape() => self.mismatch(edge, what, "a shape", found),
            (Type::Unknown, _) => self.mismatch(edge, what, "a number or a vector", found),
            _ => self.mismatch(edge, what, wanted, found),
        }
        Type::Unknown
    }

    #[cold]
    fn mismatch(
        &mut self,
        edge: Edge,
        what: impl fmt::Display,
        wanted: impl fmt::Display,
        found: Type,
    ) {
        if found == Type::Unknown {
            return;
        }
        let wanted = wanted.to_string();
        let mut problem = Problem::new(
            edge.span,
            format!("{what} takes {wanted}, but this is {found}"),
        )
        .label(self.graph.node(edge.node).span, "it comes from here");
        let hint = match found {
            Type::Shape(Space::Flat) if wanted.ends_with("shape") => {
                Some("`extrude` and `revolve` make a 3D shape from a 2D one")
            }
            Type::Shape(Space::Solid) if wanted.ends_with("shape") => {
                Some("`cross_section` makes a 2D shape from a 3D one")
            }
            Type::Shape(_) => Some("`union` joins shapes, and `distance_to(shape)` is a number"),
            NUMBER if wanted.ends_with("shape") => {
                Some("`solid(field)` makes a shape of a distance")
            }
            _ => None,
        };
        if let Some(hint) = hint {
            problem = problem.note(hint);
        }
        self.problems.push(problem);
    }
}
