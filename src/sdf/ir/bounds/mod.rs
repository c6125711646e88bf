//! Finds a box around a shape from its instructions alone.
//!
//! Booleans are taken apart, and each remaining piece is searched with interval arithmetic.

mod search;

use bevy::math::{
    Vec3A,
    bounding::{Aabb3d, BoundingVolume},
};

use self::search::search;
use super::{Axis, Bits, Evaluator, Id, Inst, Interval, Op, Program, Span, Turn, Uniforms};
use crate::sdf::with_stack;

/// How far from the origin the search starts.
const REACH: f32 = 1e7;
/// A side that is further out than this counts as unbounded.
const UNBOUNDED: f32 = 1e6;
/// An intersection of up to this many booleans is searched whole, which bounds planes that cross.
const SMALL: u32 = 16;
/// How many turns inside one another are made use of.
const NESTED_TURNS: u32 = 4;

const EVERYWHERE: Aabb3d = Aabb3d {
    min: Vec3A::splat(-REACH),
    max: Vec3A::splat(REACH),
};
const NOWHERE: Aabb3d = Aabb3d {
    min: EVERYWHERE.max,
    max: EVERYWHERE.min,
};

impl Program {
    /// A box that holds every point where the distance is at most 0, or `None` if there is no
    /// such point. An unbounded side is infinite.
    pub fn bounds(&self, uniforms: Uniforms) -> Option<Aabb3d> {
        self.bounds_within([uniforms; 2], Parts::All)
    }

    /// As [`bounds`](Self::bounds), leaving out any endless shapes, such as a floor, that the rest
    /// is in a union with.
    pub fn finite_bounds(&self, uniforms: Uniforms) -> Option<Aabb3d> {
        self.bounds_within([uniforms; 2], Parts::Bounded)
    }

    /// As [`bounds`](Self::bounds), for all the uniforms in a span.
    pub(crate) fn bounds_within(&self, uniforms: Span, parts: Parts) -> Option<Aabb3d> {
        let found = self.bounds_at_level(0.0, uniforms, parts, NESTED_TURNS);
        let open = |side: Vec3A, sign: f32| {
            let far = (side * sign).cmpgt(Vec3A::splat(UNBOUNDED));
            Vec3A::select(far, Vec3A::INFINITY * sign, side)
        };
        (!is_empty(found)).then(|| Aabb3d {
            min: open(found.min, -1.0),
            max: open(found.max, 1.0),
        })
    }

    fn bounds_at_level(&self, level: f32, uniforms: Span, parts: Parts, turns_left: u32) -> Aabb3d {
        let whole = Piece {
            value: self.distance,
            negated: false,
            level,
            domain: EVERYWHERE,
        };
        Tree::new(self, uniforms, turns_left).cover(whole, NOWHERE, parts)
    }

    fn append<const N: usize>(&mut self, op: Op, args: [Id; N]) -> Id {
        self.insts.push(Inst::new(op, args));
        Id(self.insts.len() as u32 - 1)
    }

    /// Appends how far `value` is outside a range.
    fn append_excess(&mut self, value: Id, low: f32, high: f32) -> Id {
        let [low, high] = [low, high].map(|end| self.append(Op::Const(Bits::new(end)), []));
        let sides = [[low, value], [value, high]].map(|args| self.append(Op::Sub, args));
        self.append(Op::Max, sides)
    }
}

fn is_empty(region: Aabb3d) -> bool {
    region.min.cmpgt(region.max).any()
}

/// Which of the pieces that a shape is a union of count towards its bounds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Parts {
    All,
    Bounded,
}

/// The points of `domain` where a value, or its negation, is at most `level`.
#[derive(Clone, Copy)]
struct Piece {
    value: Id,
    negated: bool,
    level: f32,
    domain: Aabb3d,
}

/// The booleans at the top of a program.
struct Tree<'a> {
    program: &'a Program,
    uniforms: Span<'a>,
    turns_left: u32,
    /// Has the range of every value over all space.
    everywhere: Evaluator<'a>,
    /// How many booleans are below each value.
    booleans: Vec<u32>,
    /// How far each run of unions can fall below the least of its operands.
    dips: Vec<f32>,
}

impl<'a> Tree<'a> {
    fn new(program: &'a Program, uniforms: Span<'a>, turns_left: u32) -> Self {
        let mut everywhere = Evaluator::within(program, uniforms);
        everywhere.interval(EVERYWHERE);
        let mut booleans = vec![0_u32; program.insts.len()];
        let mut dips = vec![0.0_f32; program.insts.len()];
        for (index, inst) in program.insts.iter().enumerate() {
            let [a, b, c] = inst.gather(&booleans);
            booleans[index] = match inst.op {
                Op::Union => a.saturating_add(b).saturating_add(1),
                Op::Neg => a,
                Op::Mix => a.saturating_add(b),
                Op::Select => b.saturating_add(c),
                Op::Add | Op::Mul => a.max(b),
                _ => 0,
            };
            if inst.op == Op::Union {
                let [a, b, _] = inst.gather(&dips);
                let blend = everywhere.last_interval(inst.args[2]).hi.min(REACH);
                dips[index] = -Op::Union.apply([-a, -b, blend]);
            }
        }
        Self {
            program,
            uniforms,
            turns_left,
            everywhere,
            booleans,
            dips,
        }
    }

    /// Grows `known` until it holds `piece`.
    fn cover(&self, piece: Piece, known: Aabb3d, parts: Parts) -> Aabb3d {
        let pieces = self.split_unions(piece);
        // In a scattered order few pieces stick out of the box so far, and the rest cost little.
        let mut order: Vec<usize> = (0..pieces.len()).collect();
        order.sort_by_key(|index| index.reverse_bits());
        order.into_iter().fold(known, |known, index| {
            let piece = pieces[index];
            let inst = self.program[piece.value];
            if inst.op == Op::Union && self.booleans[piece.value.index()] > SMALL {
                let side =
                    |value| with_stack(|| self.cover(Piece { value, ..piece }, known, parts));
                let (a, b) = (side(inst.args[0]), side(inst.args[1]));
                let (min, max) = (a.min.max(b.min), a.max.min(b.max));
                let both = Aabb3d { min, max };
                return if is_empty(both) { known } else { both };
            }
            let mut program = self.program.extract(piece.value);
            if piece.negated {
                program.distance = program.append(Op::Neg, [program.distance]);
            }

            let counts = |found: &Aabb3d| {
                parts == Parts::All || found.max.max(-found.min).max_element() <= UNBOUNDED
            };
            let found =
                search(&program, self.uniforms, piece.level, piece.domain, known).filter(counts);
            found.map_or(known, |found| known.merge(&found))
        })
    }

    /// Pieces that together hold `whole`, none of which is a union.
    fn split_unions(&self, whole: Piece) -> Vec<Piece> {
        let mut pieces = Vec::new();
        // The flag says that the level already allows for the blends of this run of unions.
        let mut pending = vec![(whole, false)];
        while let Some((mut piece, allowed)) = pending.pop() {
            let turns = self.program.turns_of(piece.value);
            if !turns.is_empty() && !piece.negated && self.turns_left > 0 {
                piece.domain = self.turned_domain(piece, turns);
            }
            let inst = self.program[piece.value];
            let [a, b, blend] = inst.args;
            let range = |id| self.everywhere.last_interval(id);
            let (shape, other) = match inst.gather(&self.booleans) {
                [first, second, _] if first >= second => (a, range(b)),
                _ => (b, range(a)),
            };
            let may_peel =
                self.booleans[shape.index()] > 0 || !self.program.turns_of(shape).is_empty();
            // Taking these apart loosens the bounds, but searching them whole is slow.
            let is_large = self.booleans[piece.value.index()] > SMALL;
            match inst.op {
                _ if is_empty(piece.domain) => continue,
                Op::Union if !piece.negated => {
                    let blends = !allowed && range(blend).hi > 0.0;
                    if blends {
                        piece.level += self.dips[piece.value.index()];
                    }
                    let sides = [a, b].map(|value| (Piece { value, ..piece }, allowed || blends));
                    pending.extend(sides);
                    continue;
                }
                Op::Union => {
                    // An intersection lies within each operand, so any turn in one narrows it.
                    for value in [a, b]
                        .into_iter()
                        .filter(|_| self.booleans[piece.value.index()] <= SMALL)
                    {
                        let parts = self.split_unions(Piece { value, ..piece });
                        piece.domain = parts
                            .iter()
                            .fold(NOWHERE, |all, part| all.merge(&part.domain));
                    }
                    pieces.push(piece);
                    continue;
                }
                Op::Neg => (piece.value, piece.negated) = (a, !piece.negated),
                Op::Add if may_peel && other.magnitude() < 1e3 => {
                    piece.level -= if piece.negated { -other.hi } else { other.lo };
                    piece.value = shape;
                }
                Op::Mul
                    if other.lo > 0.0 && (other.lo == other.hi || is_large && other.hi < 1e3) =>
                {
                    piece.level = (piece.level / other.lo).max(piece.level / other.hi);
                    piece.value = shape;
                }
                Op::Select if is_large => {
                    let may_be = [range(a).magnitude() > 0.0, range(a).contains(0.0)];
                    let shapes = [b, blend].into_iter().zip(may_be).filter(|side| side.1);
                    pending.extend(shapes.map(|(value, _)| (Piece { value, ..piece }, false)));
                    continue;
                }
                // A weighted mean is below a level only where one of its operands is.
                Op::Mix if is_large && range(blend).hull(Interval::UNIT) == Interval::UNIT => {
                    pending.extend([a, b].map(|value| (Piece { value, ..piece }, false)));
                    continue;
                }
                _ => {
                    pieces.push(piece);
                    continue;
                }
            }
            pending.push((piece, false));
        }
        pieces
    }

    /// Bounds a turned piece in the space that it sees, and finds where that can be turned from.
    fn turned_domain(&self, piece: Piece, turns: &[Turn]) -> Aabb3d {
        let Turn {
            point,
            axes,
            length,
            ..
        } = turns[0];
        let nested = self.program.cone(&[piece.value]).into_iter();
        let nested = nested
            .flat_map(|id| self.program.turns_of(id))
            .flat_map(Turn::ids);
        let mut roots: Vec<Id> = [piece.value]
            .into_iter()
            .chain(point)
            .chain(nested)
            .collect();
        let mut inner = self.program.extract_all(&mut roots);
        let outermost = inner.turns.partition_point(|turn| turn.value < roots[0]);
        inner.turns.remove(outermost);
        // The turned point becomes the position, and the old position could be anywhere.
        for inst in &mut inner.insts {
            if let Op::Position(axis) = inst.op {
                inst.op = Op::WorldPosition(axis);
            }
        }
        let mut is_free = [false; 3];
        for (axis, id) in Axis::ALL.into_iter().zip(&roots[1..]) {
            is_free[axis as usize] = inner[*id].constant() != Some(0.0);
            if is_free[axis as usize] {
                inner.insts[id.index()] = Inst::new(Op::Position(axis), []);
            }
        }
        let seen =
            inner.bounds_at_level(piece.level, self.uniforms, Parts::All, self.turns_left - 1);
        if is_empty(seen) {
            return NOWHERE;
        }

        let mut roots = [length, point[0], point[1], point[2]];
        let mut outer = self.program.extract_all(&mut roots);
        let turned = Vec3A::from([0, 1, 2].map(|axis| f32::from(axes[axis] && is_free[axis])));
        let radius = (seen.min.abs().max(seen.max.abs()) * turned).length();
        outer.distance = outer.append_excess(roots[0], -REACH, radius);
        for axis in (0..3).filter(|&axis| !axes[axis]) {
            let excess = outer.append_excess(roots[axis + 1], seen.min[axis], seen.max[axis]);
            outer.distance = outer.append(Op::Max, [outer.distance, excess]);
        }
        search(&outer, self.uniforms, 0.0, piece.domain, NOWHERE).unwrap_or(NOWHERE)
    }
}
