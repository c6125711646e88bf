//! Finds a box around a shape from its instructions alone.
//!
//! Booleans are taken apart, and each remaining piece is searched with interval arithmetic.

use std::collections::BinaryHeap;

use bevy::math::{
    FloatOrd, Vec3A,
    bounding::{Aabb3d, BoundingVolume},
};

use super::{Evaluator, Id, Op, Program, Span, Uniforms};
use crate::sdf::with_stack;

/// How far from the origin the search starts.
const REACH: f32 = 1e7;
/// A side that is further out than this counts as unbounded.
const UNBOUNDED: f32 = 1e6;
/// How many boxes the search for one side of one piece may split.
const SPLITS: usize = 256;
/// An intersection of up to this many booleans is searched whole, which bounds planes that cross.
const SMALL: u32 = 16;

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

    /// As [`bounds`](Self::bounds), for all the uniforms in a span.
    pub(crate) fn bounds_within(&self, uniforms: Span, parts: Parts) -> Option<Aabb3d> {
        let mut everywhere = Evaluator::within(self, uniforms);
        everywhere.interval(EVERYWHERE);
        let whole = Piece {
            value: self.distance,
            negated: false,
            level: 0.0,
        };
        let tree = Tree::new(self, uniforms, everywhere);
        let found = tree.cover(whole, NOWHERE, parts);
        let open = |side: Vec3A, sign: f32| {
            let far = (side * sign).cmpgt(Vec3A::splat(UNBOUNDED));
            Vec3A::select(far, Vec3A::INFINITY * sign, side)
        };
        found.min.cmple(found.max).all().then(|| Aabb3d {
            min: open(found.min, -1.0),
            max: open(found.max, 1.0),
        })
    }
}

/// Which of the pieces that a shape is a union of count towards its bounds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Parts {
    All,
    Bounded,
}

/// The points where a value, or its negation, is at most `level`.
#[derive(Clone, Copy)]
struct Piece {
    value: Id,
    negated: bool,
    level: f32,
}

/// The booleans at the top of a program.
struct Tree<'a> {
    program: &'a Program,
    uniforms: Span<'a>,
    /// Has the range of every value over all space.
    everywhere: Evaluator<'a>,
    /// How many booleans are below each value.
    booleans: Vec<u32>,
    /// How far each run of unions can fall below the least of its operands.
    dips: Vec<f32>,
}

impl<'a> Tree<'a> {
    fn new(program: &'a Program, uniforms: Span<'a>, everywhere: Evaluator<'a>) -> Self {
        let mut booleans = vec![0_u32; program.insts.len()];
        let mut dips = vec![0.0_f32; program.insts.len()];
        for (index, inst) in program.insts.iter().enumerate() {
            let [a, b, _] = inst.gather(&booleans);
            booleans[index] = match inst.op {
                Op::Union => a.saturating_add(b).saturating_add(1),
                Op::Neg => a,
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
                return known.merge(&Aabb3d { min, max });
            }
            let program = self.program.extract(piece.value);
            let evaluator = Evaluator::within(&program, self.uniforms);
            let grown = Search { evaluator, piece }.cover(known);
            let reach = grown.max.max(-grown.min).max_element();
            if parts == Parts::Bounded && reach > UNBOUNDED {
                known
            } else {
                grown
            }
        })
    }

    /// Pieces that together hold `whole`, none of which is a union.
    fn split_unions(&self, whole: Piece) -> Vec<Piece> {
        let mut pieces = Vec::new();
        // The flag says that the level already allows for the blends of this run of unions.
        let mut pending = vec![(whole, false)];
        while let Some((mut piece, allowed)) = pending.pop() {
            let inst = self.program[piece.value];
            let [a, b, blend] = inst.args;
            let range = |id| self.everywhere.last_interval(id);
            let (shape, other) = match inst.gather(&self.booleans) {
                [first, second, _] if first >= second => (a, range(b)),
                _ => (b, range(a)),
            };
            match inst.op {
                Op::Union if !piece.negated => {
                    let blends = !allowed && range(blend).hi > 0.0;
                    if blends {
                        piece.level += self.dips[piece.value.index()];
                    }
                    let sides = [a, b].map(|value| (Piece { value, ..piece }, allowed || blends));
                    pending.extend(sides);
                    continue;
                }
                Op::Neg => (piece.value, piece.negated) = (a, !piece.negated),
                Op::Add if self.booleans[shape.index()] > 0 && other.magnitude() < 1e3 => {
                    piece.level -= if piece.negated { -other.hi } else { other.lo };
                    piece.value = shape;
                }
                Op::Mul if other.lo == other.hi && other.lo > 0.0 => {
                    piece.level /= other.lo;
                    piece.value = shape;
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
}

/// Branch and bound for the sides of one piece.
struct Search<'a> {
    evaluator: Evaluator<'a>,
    piece: Piece,
}

/// A box, and the range by which the piece's value exceeds its level there.
#[derive(Clone, Copy)]
struct Cell {
    region: Aabb3d,
    least: f32,
    most: f32,
}

impl Search<'_> {
    fn cover(&mut self, known: Aabb3d) -> Aabb3d {
        // Each side that is found narrows the search for the others.
        let mut domain = EVERYWHERE;
        // A second round helps a side that ran out of splits while the domain was still vast.
        for _ in 0..2 {
            for axis in [1, 0, 2] {
                let mut beyond = domain;
                beyond.min[axis] = known.max[axis].max(domain.min[axis]);
                domain.max[axis] = (self.furthest(beyond, axis, 1.0)).unwrap_or(known.max[axis]);
                let mut beyond = domain;
                beyond.max[axis] = known.min[axis].min(domain.max[axis]);
                domain.min[axis] = (self.furthest(beyond, axis, -1.0)).unwrap_or(known.min[axis]);
                if domain.min[axis] > domain.max[axis] {
                    return known;
                }
            }
        }
        known.merge(&domain)
    }

    fn cell(&mut self, region: Aabb3d) -> Cell {
        let range = self.evaluator.interval(region);
        let range = if self.piece.negated { -range } else { range };
        Cell {
            region,
            least: range.lo - self.piece.level,
            most: range.hi - self.piece.level,
        }
    }

    /// The furthest coordinate along `sign * axis` that the piece may reach within `region`.
    fn furthest(&mut self, region: Aabb3d, axis: usize, sign: f32) -> Option<f32> {
        if region.min[axis] >= region.max[axis] {
            return None;
        }
        let reach = |region: Aabb3d| (region.min[axis] * sign).max(region.max[axis] * sign);
        let mut cells = Vec::new();
        // Furthest first, and among equals the newest, which is the smallest.
        let mut queue = BinaryHeap::new();
        let mut fresh = vec![self.cell(region)];
        for splits in 0.. {
            for cell in fresh.drain(..).filter(|cell| cell.least <= 0.0) {
                queue.push((FloatOrd(reach(cell.region)), cells.len()));
                cells.push(cell);
            }
            let cell = cells[queue.pop()?.1];
            match self.split(cell, axis) {
                Some(halves) if cell.most > 0.0 && splits < SPLITS => fresh.extend(halves),
                _ => return Some(reach(cell.region) * sign),
            }
        }
        None
    }

    /// Halves a cell along whichever axis teaches the most, unless it is small enough already.
    fn split(&mut self, cell: Cell, sought: usize) -> Option<[Cell; 2]> {
        let Aabb3d { min, max } = cell.region;
        let fine = 1e-6 + 1e-4 * min[sought].abs().max(max[sought].abs());
        let halve = |axis: usize| {
            let (mut low, mut high) = (cell.region, cell.region);
            low.max[axis] = middle(min[axis], max[axis]);
            high.min[axis] = low.max[axis];
            let halves = [self.cell(low), self.cell(high)];
            let least = halves[0].least.max(halves[1].least);
            // Dropping a half is progress, unless the side that is sought stays where it was and
            // the cell is already a sliver in that direction.
            let width = max[axis] - min[axis];
            let score = (
                least > 0.0,
                least - cell.least > 0.05 * (max[sought] - min[sought]).min(width).min(1.0),
                FloatOrd(width),
            );
            (score, halves)
        };
        (0..3)
            .filter(|&axis| max[axis] - min[axis] > fine)
            .map(halve)
            .max_by_key(|(score, _)| *score)
            .map(|(_, halves)| halves)
    }
}

/// The middle of a range on a scale that is linear near the origin and logarithmic far from it.
fn middle(low: f32, high: f32) -> f32 {
    ((low.asinh() + high.asinh()) * 0.5).sinh().clamp(low, high)
}
