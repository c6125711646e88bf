//! Branch and bound for the six sides of one piece of a shape.

use std::collections::BinaryHeap;

use bevy::math::{FloatOrd, bounding::Aabb3d};

use crate::sdf::ir::{Evaluator, Program, Span};

/// How many boxes the search for one side may split in one round.
const SPLITS: usize = 96;
/// A piece with more instructions than this gets fewer splits, and so looser bounds.
const LARGE: usize = 2000;
/// Sides are searched again while the others, by closing in, make them easier.
const ROUNDS: usize = 4;

/// A box that, with `known`, holds the points of `domain` where the distance is at most `level`.
/// It is `None` if there are none.
pub(super) fn search(
    program: &Program,
    uniforms: Span,
    level: f32,
    mut domain: Aabb3d,
    known: Aabb3d,
) -> Option<Aabb3d> {
    let mut search = Search {
        evaluator: Evaluator::within(program, uniforms),
        level,
        most_splits: (SPLITS * LARGE / program.insts.len()).min(SPLITS),
    };
    let mut settled = [false; 6];
    for _ in 0..ROUNDS {
        for (side, settled) in settled
            .iter_mut()
            .enumerate()
            .filter(|(_, settled)| !**settled)
        {
            let (axis, is_upper) = ([1, 0, 2][side / 2], side % 2 == 0);
            let mut beyond = domain;
            let reach;
            if is_upper {
                beyond.min[axis] = known.max[axis].max(domain.min[axis]);
                (reach, *settled) = search.furthest(beyond, axis, 1.0);
                domain.max[axis] = reach.unwrap_or(known.max[axis]).min(domain.max[axis]);
            } else {
                beyond.max[axis] = known.min[axis].min(domain.max[axis]);
                (reach, *settled) = search.furthest(beyond, axis, -1.0);
                domain.min[axis] = reach.unwrap_or(known.min[axis]).max(domain.min[axis]);
            }
            if domain.min[axis] > domain.max[axis] {
                return None;
            }
        }
    }
    Some(domain)
}

struct Search<'a> {
    evaluator: Evaluator<'a>,
    level: f32,
    most_splits: usize,
}

/// A box, and the range by which the distance exceeds the level there.
#[derive(Clone, Copy)]
struct Cell {
    region: Aabb3d,
    least: f32,
    most: f32,
}

impl Search<'_> {
    fn cell(&mut self, region: Aabb3d) -> Cell {
        let range = self.evaluator.interval(region);
        Cell {
            region,
            least: range.lo - self.level,
            most: range.hi - self.level,
        }
    }

    /// The furthest coordinate along `sign * axis` that the piece may reach within `region`, and
    /// whether more searching would leave it there.
    fn furthest(&mut self, region: Aabb3d, axis: usize, sign: f32) -> (Option<f32>, bool) {
        let reach = |region: Aabb3d| (region.min[axis] * sign).max(region.max[axis] * sign);
        let mut cells = Vec::new();
        // Furthest first, and among equals the newest, which is the smallest.
        let mut queue = BinaryHeap::new();
        let mut fresh = Vec::new();
        if region.min[axis] <= region.max[axis] {
            fresh.push(self.cell(region));
        }
        let mut splits = 0;
        loop {
            for cell in fresh.drain(..).filter(|cell| cell.least <= 0.0) {
                queue.push((FloatOrd(reach(cell.region)), cells.len()));
                cells.push(cell);
            }
            let Some(cell) = queue.pop().map(|(_, index)| cells[index]) else {
                return (None, true);
            };
            let found = Some(reach(cell.region) * sign);
            splits += 1;
            if cell.most <= 0.0 || splits > self.most_splits {
                return (found, splits <= self.most_splits);
            } else if let Some(shaved) = self.shave(cell.region, axis, sign) {
                fresh.push(self.cell(shaved));
            } else if let Some(halves) = self.split(cell, axis) {
                fresh.extend(halves);
            } else {
                return (found, true);
            }
        }
    }

    /// Takes off as thick a slice of the side that is sought as can be shown to be empty at once.
    fn shave(&mut self, region: Aabb3d, axis: usize, sign: f32) -> Option<Aabb3d> {
        let (low, high) = (region.min[axis], region.max[axis]);
        let (mut inner, face) = if sign > 0.0 { (low, high) } else { (high, low) };
        let between = |a: f32, b: f32| {
            let mut slice = region;
            (slice.min[axis], slice.max[axis]) = (a.min(b), a.max(b));
            slice
        };
        let mut is_empty_from = |cut: f32| self.cell(between(cut, face)).least > 0.0;
        let (base, mut empty) = (inner, (0..4).fold(inner, |cut, _| middle(cut, face)));
        if high - low <= fine(region, axis) || !is_empty_from(empty) {
            return None;
        }
        for _ in 0..8 {
            let cut = middle(inner, empty);
            *(if is_empty_from(cut) {
                &mut empty
            } else {
                &mut inner
            }) = cut;
        }
        Some(between(base, empty))
    }

    /// Halves a cell along whichever axis teaches the most, unless it is small enough already.
    fn split(&mut self, cell: Cell, sought: usize) -> Option<[Cell; 2]> {
        let Aabb3d { min, max } = cell.region;
        let halve = |axis: usize| {
            let (mut low, mut high) = (cell.region, cell.region);
            low.max[axis] = middle(min[axis], max[axis]);
            high.min[axis] = low.max[axis];
            let halves = [self.cell(low), self.cell(high)];
            let least = halves[0].least.max(halves[1].least);
            let teaches = least - cell.least > 0.05 * cell.least.abs();
            let width = max[axis].asinh() - min[axis].asinh();
            ((least > 0.0, teaches, FloatOrd(width)), halves)
        };
        (0..3)
            .filter(|&axis| {
                max[axis] - min[axis] > fine(cell.region, sought).max(fine(cell.region, axis))
            })
            .map(halve)
            .max_by_key(|(score, _)| *score)
            .map(|(_, halves)| halves)
    }
}

/// A width that is not worth splitting.
fn fine(region: Aabb3d, axis: usize) -> f32 {
    1e-5 + 1e-4 * region.min[axis].abs().max(region.max[axis].abs())
}

/// The middle of two numbers on a scale that is linear near the origin and logarithmic far from it.
fn middle(a: f32, b: f32) -> f32 {
    ((a.asinh() + b.asinh()) * 0.5)
        .sinh()
        .max(a.min(b))
        .min(a.max(b))
}
