//! Graph to instructions: runs each operator's definition on the position that reaches it.

mod context;
mod skin;
mod variables;
mod visits;

use bevy::{math::DAffine3, platform::collections::HashMap};
use smallvec::SmallVec;

pub use self::context::{Body, Context, Later, Picture};
pub(super) use self::visits::visits;
use self::{skin::Skins, variables::Variables};
use super::{
    diagnostic::Problem,
    graph::{Builtin, Edge, Graph, NodeId, NodeKind, Space},
    limits,
    syntax::Symbol,
};
use crate::sdf::{
    ir::{Id, Join, Num, Op, Program, Steady, Turn, V3, Variation, is_full, record},
    ops::{Operator, Outcome, Value},
    with_stack,
};

/// The position at which a node is evaluated.
#[derive(Clone, Copy)]
struct Frame {
    /// In 2D, `z` is the constant 0.
    p: V3,
    space: Space,
    /// An earlier position and the constant map from it to `p`, so that a chain of constant
    /// transforms costs what one does.
    anchor: Option<(V3, DAffine3)>,
}

impl Frame {
    fn new(p: V3, space: Space) -> Self {
        let p = if space == Space::Flat {
            p.xy().into()
        } else {
            p
        };
        let anchor = None;
        Self { p, space, anchor }
    }
}

struct Lowerer<'a> {
    graph: &'a Graph<'a>,
    /// The first slot and the number of components of each parameter.
    params: &'a [(u32, u8)],
    variables: Variables,
    skins: Skins,
    steady: Vec<Steady>,
    turns: Vec<Turn>,
    joins: Vec<Join>,
    names: HashMap<Id, String>,
    failure: Option<Problem>,
    /// Every shape that has been evaluated, innermost first, if that is wanted.
    calls: Option<Vec<visits::Call>>,
}

/// The value of a node that is constant, and its number of components.
pub(super) fn constant(graph: &Graph, node: NodeId) -> ([f32; 3], u8) {
    let frame = Frame::new(V3::ZERO, Space::Solid);
    let value = Lowerer::new(graph, &[], Variables::default()).value(node, &frame);
    let parts = value.padded().to_array();
    (
        parts.map(|part| part.constant().unwrap_or(0.0)),
        value.width(),
    )
}

/// Lowers a graph that has passed its checks. Also gives the names of the shape's parts.
pub(super) fn lower(
    graph: &Graph,
    root: Edge,
    params: &[(u32, u8)],
) -> Result<(Program, Vec<Symbol>), Problem> {
    let mut lowerer = Lowerer::new(graph, params, Variables::new(graph));
    let space = graph.node(root.node).shape.unwrap_or(Space::Solid);
    let ((distance, surface, part), insts) = record(|| {
        let frame = Frame::new(V3::input(Op::Position), space);
        let (body, _) = lowerer.shape(root.node, &frame);
        let (surface, part) = lowerer.skins.finish(body.skin);
        lowerer.has_failed(root.node);
        (body.distance.id(), surface.map(Num::id), part.id())
    });
    if let Some(problem) = lowerer.failure {
        return Err(problem);
    }
    let program = Program {
        insts,
        distance,
        surface,
        part,
        flat: space == Space::Flat,
        steady: lowerer.steady,
        turns: lowerer.turns,
        joins: lowerer.joins,
        names: lowerer.names.into_iter().collect(),
    };
    Ok((program, lowerer.skins.into_parts()))
}

impl<'a> Lowerer<'a> {
    fn new(graph: &'a Graph<'a>, params: &'a [(u32, u8)], variables: Variables) -> Self {
        Self {
            graph,
            params,
            variables,
            skins: Skins::default(),
            steady: Vec::new(),
            turns: Vec::new(),
            joins: Vec::new(),
            names: HashMap::default(),
            failure: None,
            calls: None,
        }
    }

    fn fail(&mut self, at: NodeId, message: &str) {
        let span = self.graph.node(at).span;
        self.failure
            .get_or_insert_with(|| Problem::new(span, message));
    }

    /// Whether to give up, which the rest of the lowering then does quickly.
    fn has_failed(&mut self, at: NodeId) -> bool {
        if is_full() {
            self.fail(at, limits::TOO_MANY_INSTRUCTIONS);
        }
        self.failure.is_some()
    }

    /// A shape, and how far it strays from a true distance in the frame's position.
    fn shape(&mut self, id: NodeId, frame: &Frame) -> (Body, Variation) {
        let first_leaf = self.skins.leaves();
        let called = self
            .graph
            .operator(id)
            .and_then(|op| self.call(id, op, frame));
        let (mut body, strays) = match called {
            Some((Outcome::Shape(body), strays)) => (body, strays),
            _ => (Num::ZERO.into(), Variation::Sloped),
        };
        let name = self.graph.node(id).name;
        body.skin = Some(self.skins.named(body.skin, name));
        if let Some(calls) = &mut self.calls {
            calls.push((id, first_leaf..self.skins.leaves()));
        }
        if let Some(name) = name {
            self.name(body.distance.into(), self.graph.symbols.brief(name), "");
        }
        if strays < Variation::Sloped && body.distance.constant().is_none() {
            self.steady.push(Steady {
                value: body.distance.id(),
                point: frame.p.to_array().map(Num::id),
                seamless: strays == Variation::Uniform,
            });
        }
        (body, strays)
    }

    fn call(
        &mut self,
        id: NodeId,
        operator: &'static Operator,
        frame: &Frame,
    ) -> Option<(Outcome, Variation)> {
        if self.has_failed(id) {
            return None;
        }
        let called = with_stack(|| Context::run(self, id, operator, frame));
        self.variables
            .leave(id, operator.variables.len(), self.skins.leaves());
        Some(called)
    }

    fn value(&mut self, id: NodeId, frame: &Frame) -> Value {
        let node = self.graph.node(id);
        let value = match node.kind {
            NodeKind::Constant(parts, width) => Value::from_fn(width, |lane| parts[lane].into()),
            NodeKind::Builtin(builtin) => builtin_value(builtin, frame),
            NodeKind::Param(index) => {
                let (slot, width) = self.params.get(index as usize).copied().unwrap_or((0, 1));
                Value::from_fn(width, |lane| Num::apply(Op::Param(slot + lane as u32), &[]))
            }
            NodeKind::Variable(provider, index) => self.variable(id, provider, index),
            NodeKind::Call(operator) => match self.call(id, operator, frame) {
                Some((Outcome::Value(value), _)) => value,
                _ => Num::ZERO.into(),
            },
            NodeKind::Vector | NodeKind::Swizzle(..) | NodeKind::Maths(_)
                if !self.has_failed(id) =>
            {
                with_stack(|| self.arithmetic(id, frame))
            }
            _ => Num::ZERO.into(),
        };
        if let Some(name) = node.name {
            self.name(value, self.graph.symbols.brief(name), "");
        }
        value
    }

    fn arithmetic(&mut self, id: NodeId, frame: &Frame) -> Value {
        let mut args = SmallVec::<[Value; 3]>::new();
        for edge in self.graph.edges(id) {
            args.push(self.value(edge.node, frame));
        }
        match self.graph.node(id).kind {
            NodeKind::Maths(function) => function.apply(&args),
            NodeKind::Swizzle(lanes, width) => {
                Value::from_fn(width, |lane| args[0].lane(lanes[lane].into()))
            }
            _ => Value::from_fn(args.len() as u8, |lane| args[lane].lane(0)),
        }
    }

    fn variable(&mut self, id: NodeId, provider: NodeId, index: u8) -> Value {
        let Some(value) = self.variables.read(provider, index, &self.skins) else {
            self.fail(
                id,
                "the operator gives this variable no value before it is read",
            );
            return Num::ZERO.into();
        };
        if let Some(operator) = self.graph.operator(provider) {
            self.name(
                value,
                self.graph.label(provider),
                operator.variables[index as usize].name,
            );
        }
        value
    }

    /// Remembers what the source calls a value, for the WGSL.
    fn name(&mut self, value: Value, name: &str, member: &str) {
        for (lane, letter) in ["x", "y", "z"]
            .into_iter()
            .enumerate()
            .take(value.width().into())
        {
            if value.lane(lane).constant().is_none() {
                self.names.entry(value.lane(lane).id()).or_insert_with(|| {
                    let parts = [name, member, if value.width() > 1 { letter } else { "" }];
                    let parts: SmallVec<[_; 3]> =
                        parts.into_iter().filter(|p| !p.is_empty()).collect();
                    parts.join("_")
                });
            }
        }
    }
}

fn builtin_value(builtin: Builtin, frame: &Frame) -> Value {
    match builtin {
        Builtin::Position if frame.space == Space::Flat => frame.p.xy().into(),
        Builtin::Position => frame.p.into(),
        Builtin::Time => Num::apply(Op::Time, &[]).into(),
        Builtin::ObjectPosition => V3::input(Op::Position).into(),
        Builtin::WorldPosition => V3::input(Op::WorldPosition).into(),
        Builtin::Normal => V3::input(Op::Normal).into(),
        Builtin::WorldNormal => V3::input(Op::WorldNormal).into(),
        Builtin::ToEye => V3::input(Op::ToEye).into(),
    }
}
