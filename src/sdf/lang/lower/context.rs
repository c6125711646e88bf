//! What an operator's definition can do.

use std::marker::PhantomData;

use bevy::math::{DAffine3, DMat3, DVec3};

use super::{
    Frame, Lowerer,
    skin::{Seam, SkinId},
    variables::Earlier,
};
use crate::sdf::{
    ir::{Num, Op, Surface, Turn, V2, V3, Variation},
    lang::graph::{Edge, NodeId, NodeKind, Space},
    ops::{Input, Kind, Numeric, Operator, Outcome, Value},
};

/// A shape at one position: its distance, and what it is made of. A [`Num`] converts to one that
/// has no material.
#[derive(Clone, Copy, Debug)]
pub struct Body {
    /// The signed distance.
    pub distance: Num,
    pub(super) skin: Option<SkinId>,
}

impl From<Num> for Body {
    fn from(distance: Num) -> Self {
        let skin = None;
        Self { distance, skin }
    }
}

impl Body {
    /// The same material at another distance.
    pub fn map(self, change: impl FnOnce(Num) -> Num) -> Self {
        let distance = change(self.distance);
        Self { distance, ..self }
    }

    /// Inside out.
    pub fn inverted(self) -> Self {
        self.map(|distance| -distance)
    }
}

/// An input that the operator evaluates itself, when and where it chooses.
#[derive(Debug)]
pub struct Later<T> {
    input: usize,
    node: NodeId,
    kind: PhantomData<T>,
}

impl<T> Clone for Later<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Later<T> {}

/// An image that a material reads.
#[derive(Clone, Copy, Debug)]
pub struct Picture(u16);

impl Picture {
    /// The colour, in linear RGB, at a coordinate that repeats every 1.
    pub fn color(self, uv: V2) -> V3 {
        let channel = |channel| {
            let index = self.0;
            Num::apply(Op::Texture { index, channel }, &[uv.x, uv.y])
        };
        [0, 1, 2].map(channel).into()
    }
}

/// One evaluation of an operator.
pub struct Context<'a, 'g> {
    /// The position that the operator receives. In 2D, `z` is 0.
    pub p: V3,
    lowerer: &'a mut Lowerer<'g>,
    frame: &'a Frame,
    node: NodeId,
    operator: &'static Operator,
    /// How many leaf shapes there were at the start.
    first_leaf: u32,
    /// The inputs so far that hold providers, by index.
    earlier: Vec<(usize, Earlier)>,
    /// The most that anything varies which the promise of a steady slope needs to be uniform.
    strays: Variation,
}

impl<'a, 'g> Context<'a, 'g> {
    /// Evaluates an operator, and says how far the result strays from a true distance.
    pub(super) fn run(
        lowerer: &'a mut Lowerer<'g>,
        node: NodeId,
        operator: &'static Operator,
        frame: &'a Frame,
    ) -> (Outcome, Variation) {
        let mut context = Self {
            p: frame.p,
            first_leaf: lowerer.skins.leaves(),
            lowerer,
            frame,
            node,
            operator,
            earlier: Vec::new(),
            strays: if operator.steady {
                Variation::Uniform
            } else {
                Variation::Sloped
            },
        };
        let outcome = (operator.build)(&mut context);
        (outcome, context.strays)
    }

    fn edges(&self) -> &'g [Edge] {
        self.lowerer.graph.edges(self.node)
    }

    fn input(&self, index: usize) -> &'static Input {
        &self.operator.inputs[index]
    }

    /// The space of the operator's shapes and points.
    fn space(&self) -> Space {
        let of_input = self.lowerer.graph.input_space(self.operator, self.edges());
        of_input.unwrap_or(self.frame.space)
    }

    /// Whether the operator is working on a 2D shape.
    pub fn is_flat(&self) -> bool {
        self.space() == Space::Flat
    }

    pub(crate) fn later<T>(&self, input: usize) -> Later<T> {
        let (node, kind) = (self.edges()[input].node, PhantomData);
        Later { input, node, kind }
    }

    pub(crate) fn items<T>(&self, input: usize) -> Vec<Later<T>> {
        let items = self.lowerer.graph.edges(self.edges()[input].node).iter();
        let kind = PhantomData;
        (items.map(|&Edge { node, .. }| Later { input, node, kind })).collect()
    }

    pub(crate) fn is_given(&self, input: usize) -> bool {
        self.edges()[input].node != NodeId::ABSENT
    }

    pub(crate) fn choice(&self, input: usize) -> &'static str {
        let text = self.lowerer.graph.text(self.edges()[input].node);
        let mut choices = self.input(input).choices();
        choices.find(|&choice| Some(choice) == text).unwrap_or("")
    }

    pub(crate) fn picture(&self, input: usize) -> Picture {
        match self.lowerer.graph.node(self.edges()[input].node).kind {
            NodeKind::Image(index) => Picture(index),
            _ => Picture(0),
        }
    }

    pub(crate) fn count(&mut self, input: usize) -> u32 {
        let value = self.lowerer.value(self.edges()[input].node, self.frame);
        let (least, most) = self.input(input).range;
        (value.lane(0).constant().unwrap_or(0.0) as u32).clamp(least, most)
    }

    /// Evaluates an input, letting it read the providers in the input that it comes after.
    fn evaluate<T>(
        &mut self,
        input: usize,
        lower: impl FnOnce(&mut Lowerer) -> (T, Option<SkinId>),
    ) -> T {
        let after = self.input(input).after;
        let is_earlier = |(index, _): &&(usize, Earlier)| Some(self.input(*index).name) == after;
        let earlier = self
            .earlier
            .iter()
            .rfind(is_earlier)
            .map(|(_, e)| e.clone());
        let variables = &mut self.lowerer.variables;
        let (depth, before) = (variables.earlier.len(), variables.orders);
        variables.earlier.extend(earlier);
        let (result, skin) = lower(self.lowerer);
        let variables = &mut self.lowerer.variables;
        variables.earlier.truncate(depth);
        let (orders, name) = (before..variables.orders, self.input(input).name);
        let inputs = self.operator.inputs;
        if !orders.is_empty() && inputs.iter().any(|other| other.after == Some(name)) {
            self.earlier.push((input, Earlier { orders, skin }));
        }
        result
    }

    /// Evaluates a numeric input at the operator's own position.
    pub fn get<T: Numeric>(&mut self, field: Later<T>) -> T::Value {
        self.field(field, self.frame)
    }

    /// Evaluates a numeric input at another position.
    pub fn get_at<T: Numeric>(&mut self, field: Later<T>, position: V3) -> T::Value {
        self.field(field, &Frame::new(position, self.frame.space))
    }

    fn field<T: Numeric>(&mut self, field: Later<T>, frame: &Frame) -> T::Value {
        let value = self.evaluate(field.input, |lowerer| {
            (lowerer.value(field.node, frame), None)
        });
        if !self.input(field.input).at_hit {
            let lanes = value.padded().to_array().map(Num::variation);
            self.strays = lanes.into_iter().fold(self.strays, Variation::max);
        }
        T::convert(value.widened(self.width(T::KIND, value)))
    }

    fn width(&self, kind: Kind, value: Value) -> u8 {
        match kind {
            Kind::Vector2 => 2,
            Kind::Point if self.is_flat() => 2,
            Kind::Vector3 | Kind::Point => 3,
            _ => value.width(),
        }
    }

    /// Evaluates a shape input at the operator's own position.
    pub fn shape(&mut self, shape: Later<Body>) -> Body {
        match self.space_of(shape) == self.frame.space {
            true => self.shape_in(shape, self.frame),
            false => self.shape_at(shape, self.p),
        }
    }

    /// Evaluates a shape input at another position. A 2D shape ignores `z`.
    pub fn shape_at(&mut self, shape: Later<Body>, position: impl Into<V3>) -> Body {
        self.shape_in(shape, &Frame::new(position.into(), self.space_of(shape)))
    }

    /// Evaluates a shape input at a position whose coordinates on `axes` make a vector of at least
    /// `length`. Saying so lets a shape have bounds though it is turned by an angle that varies.
    pub fn shape_turned(
        &mut self,
        shape: Later<Body>,
        position: V3,
        axes: [bool; 3],
        length: Num,
    ) -> Body {
        let body = self.shape_at(shape, position);
        self.lowerer.turns.push(Turn {
            value: body.distance.id(),
            point: position.to_array().map(Num::id),
            axes,
            length: length.id(),
        });
        body
    }

    /// Says that the result may jump, as a repeat's does between cells, though it is steady.
    pub fn has_seams(&mut self) {
        self.strays = self.strays.max(Variation::Stepped);
    }

    /// Evaluates a shape input at `rows * p + offset`. Constant maps that follow one another are
    /// folded into one.
    pub fn shape_mapped(&mut self, shape: Later<Body>, rows: [V3; 3], offset: V3) -> Body {
        let frame = self.mapped_frame(rows, offset, self.space_of(shape));
        self.shape_in(shape, &frame)
    }

    #[inline(never)]
    fn mapped_frame(&self, rows: [V3; 3], offset: V3, space: Space) -> Frame {
        let apply =
            |rows: [V3; 3], p: V3, offset: V3| V3::from(rows.map(|row| row.dot(p))) + offset;
        let known = |vector: V3| {
            let [x, y, z] = vector.to_array().map(Num::constant);
            Some(DVec3::new(x?.into(), y?.into(), z?.into()))
        };
        let ([Some(x), Some(y), Some(z)], Some(shift)) = (rows.map(known), known(offset)) else {
            return Frame::new(apply(rows, self.p, offset), space);
        };
        let flatten = DVec3::new(1.0, 1.0, f64::from(space == Space::Solid));
        let step = DAffine3::from_scale(flatten)
            * DAffine3::from_mat3_translation(DMat3::from_cols(x, y, z).transpose(), shift);
        let (anchor, so_far) = self.frame.anchor.unwrap_or((self.p, DAffine3::IDENTITY));
        let map = step * so_far;
        let numbers = |vector: DVec3| V3::from(vector.as_vec3().to_array());
        let rows = [0, 1, 2].map(|row| numbers(map.matrix3.row(row)));
        Frame {
            anchor: Some((anchor, map)),
            ..Frame::new(apply(rows, anchor, numbers(map.translation)), space)
        }
    }

    fn space_of(&self, shape: Later<Body>) -> Space {
        (self.lowerer.graph.node(shape.node).shape).unwrap_or(Space::Solid)
    }

    fn shape_in(&mut self, shape: Later<Body>, frame: &Frame) -> Body {
        let (body, strays) = self.evaluate(shape.input, |lowerer| {
            let (body, strays) = lowerer.shape(shape.node, frame);
            ((body, strays), body.skin)
        });
        self.strays = self.strays.max(strays);
        body
    }

    /// Gives one of the operator's variables its value, for the inputs that are evaluated from
    /// now on. If nothing reads it, it costs nothing in the result.
    pub fn provide(&mut self, name: &str, value: impl Into<Value>) {
        let variables = self.operator.variables;
        let Some(index) = variables.iter().position(|variable| variable.name == name) else {
            return (self.lowerer).fail(
                self.node,
                "this operator sets a variable that it does not declare",
            );
        };
        let value = value.into();
        let width = self.width(variables[index].kind, value);
        let leaves = self.first_leaf..self.lowerer.skins.leaves();
        let value = value.widened(width).narrowed(width);
        (self.lowerer.variables).provide(self.node, index as u8, value, leaves);
    }

    /// As [`provide`](Self::provide), for a value that is worked out only if something reads it.
    pub fn provide_with<T: Into<Value>>(&mut self, name: &str, value: impl FnOnce(&mut Self) -> T) {
        let mut variables = self.operator.variables.iter();
        let index = variables.position(|variable| variable.name == name);
        if index.is_none_or(|index| self.lowerer.variables.is_kept(self.node, index as u8)) {
            let value = value(self);
            self.provide(name, value);
        }
    }

    /// The union of two shapes, blended over `smooth`.
    pub fn union(&mut self, a: Body, b: Body, smooth: impl Into<Num>) -> Body {
        self.boolean([a, b], smooth.into(), false, None)
    }

    /// `a` with `cutter` taken out, blended over `smooth`.
    pub fn subtract(&mut self, a: Body, cutter: Body, smooth: impl Into<Num>) -> Body {
        self.boolean([a.inverted(), cutter], smooth.into(), true, None)
            .inverted()
    }

    /// A union whose `distance` the operator has worked out itself. Materials blend over `smooth`.
    /// Where `is_cut`, `b` shows `a`'s material unless it has its own.
    ///
    /// The tracer prunes it on the promise that, with `m` the lesser distance, `distance` is at
    /// most `m` and at least `min(m, sqrt(2) * (m - smooth))`, and that a shape which is more than
    /// twice `smooth` away leaves the other's surface alone.
    pub fn join(&mut self, a: Body, b: Body, distance: Num, smooth: Num, is_cut: bool) -> Body {
        self.lowerer.joins.push(crate::sdf::ir::Join {
            value: distance.id(),
            operands: [a.distance, b.distance, smooth].map(Num::id),
        });
        self.boolean([a, b], smooth, is_cut, Some(distance))
    }

    fn boolean(
        &mut self,
        sides: [Body; 2],
        smooth: Num,
        is_cut: bool,
        distance: Option<Num>,
    ) -> Body {
        let [a, b] = sides.map(|side| side.distance);
        let distance = distance.unwrap_or_else(|| Num::apply(Op::Union, &[a, b, smooth]));
        let [share, second_wins] = [smooth, Num::ZERO].map(|k| Num::apply(Op::Share, &[a, b, k]));
        self.seam(sides, distance, share, second_wins, is_cut)
    }

    /// From shape and material `a` at `amount = 0` to `b` at 1.
    pub fn morph(&mut self, a: Body, b: Body, amount: Num) -> Body {
        let distance = a.distance.mix(b.distance, amount);
        self.seam(
            [a, b],
            distance,
            amount.saturate(),
            amount.greater(0.5),
            false,
        )
    }

    /// `yes` where `condition` is not 0, else `no`.
    pub fn choose(&mut self, condition: Num, yes: Body, no: Body) -> Body {
        let (distance, chosen) = (
            condition.choose(yes.distance, no.distance),
            condition.choose(1.0, 0.0),
        );
        self.seam([no, yes], distance, chosen, chosen, false)
    }

    fn seam(
        &mut self,
        sides: [Body; 2],
        distance: Num,
        share: Num,
        second_wins: Num,
        is_cut: bool,
    ) -> Body {
        let skins = &mut self.lowerer.skins;
        let seam = Seam {
            sides: sides.map(|side| skins.or_bare(side.skin)),
            distances: sides.map(|side| side.distance),
            share,
            second_wins,
            is_cut,
        };
        let skin = Some(skins.joined(seam));
        Body { distance, skin }
    }

    /// Sets the properties of `body`'s material that are given here and that nothing inside it has set.
    pub fn paint(&mut self, body: Body, paint: Surface<Option<Num>>) -> Body {
        let skin = Some(self.lowerer.skins.painted(body.skin, paint));
        Body { skin, ..body }
    }

    /// Replaces all of `body`'s material.
    pub fn cover(&mut self, body: Body, surface: Surface<Num>) -> Body {
        let skin = Some(self.lowerer.skins.covered(body.skin, surface));
        Body { skin, ..body }
    }

    /// The material that `body` would have if it were rendered alone.
    pub fn surface_of(&mut self, body: Body) -> Surface<Num> {
        let skin = self.lowerer.skins.or_bare(body.skin);
        self.lowerer.skins.surface(skin)
    }

    /// Attaches a value to `body`, in place of any inside it.
    pub fn attach(&mut self, body: Body, value: V3) -> Body {
        let skin = Some(self.lowerer.skins.attached(body.skin, value));
        Body { skin, ..body }
    }

    /// The value that is attached to the nearest part of `body`, or zero.
    pub fn attribute_of(&self, body: Body) -> V3 {
        (body.skin).map_or(V3::ZERO, |skin| self.lowerer.skins.attribute(skin))
    }
}
