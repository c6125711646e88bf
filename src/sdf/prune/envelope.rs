//! What holds of a shape for a whole neighbourhood of parameters and times, so that an animated
//! shape is not measured again each frame.

use std::sync::Arc;

use bevy::{
    math::{BVec3A, Vec3A, bounding::Aabb3d},
    platform::collections::HashMap,
};

use super::{
    Field, Tape,
    steps::{Kind, Step},
    table::read,
    template::Source,
};
use crate::sdf::ir::{Evaluator, Interval, Op, Parts, Span, Uniforms};

/// How far the core reaches along an axis on which nothing is bounded.
const DEFAULT_REACH: f32 = 8.0;
/// A parameter that swings through 0 shares one envelope below this.
const SMALL: f32 = 1.0 / 32.0;
/// How many envelopes of one shape are remembered.
const REMEMBERED: usize = 2048;

pub(crate) struct Envelope {
    /// Holds the shape; infinite on an unbounded side; `None` if the shape is empty.
    pub bounds: Option<Aabb3d>,
    /// The finite part of the bounds, where the detail is.
    pub core: Aabb3d,
    /// For each step, the value above which its term cannot move the surface.
    pub(super) limits: Vec<f32>,
}

impl Envelope {
    pub fn is_unbounded(&self) -> bool {
        open_sides(self.bounds) > 0
    }

    fn new(tape: &Tape, span: Span) -> Self {
        let program = tape.program();
        let mut bounds = program.bounds_within(span, Parts::All);
        if let (Some(bounds), true) = (&mut bounds, program.flat) {
            (bounds.min.z, bounds.max.z) = (0.0, 0.0);
        }
        let mut core = bounds.unwrap_or(Aabb3d::new(Vec3A::ZERO, Vec3A::ZERO));
        let mut evaluator = Evaluator::within(program, span);
        let deepest = evaluator.interval(core).lo.min(0.0);
        // The inside of a flat shape shows, and which material it has depends on the distances there.
        let shows_inside = program.flat && tape.surfaces.len() > 1;
        let shown = Interval::new(if shows_inside { deepest } else { 0.0 }, 0.0);
        if open_sides(bounds) > 0 {
            core = finite_core(core, program.bounds_within(span, Parts::Bounded));
        }
        let range = |source| match source {
            Source::Literal(bits) => Interval::point(bits.get()),
            Source::Value(id) => evaluator.last_interval(id),
        };
        Self {
            bounds,
            core,
            limits: limits(&tape.steps, shown, range),
        }
    }
}

fn open_sides(bounds: Option<Aabb3d>) -> u32 {
    let open = |side: Vec3A| (!side.is_finite_mask()).bitmask().count_ones();
    bounds.map_or(0, |bounds| open(bounds.min) + open(bounds.max))
}

/// Replaces each infinite side of `bounds` with that of the shape's bounded `parts`.
fn finite_core(bounds: Aabb3d, parts: Option<Aabb3d>) -> Aabb3d {
    let parts = parts.unwrap_or(Aabb3d::new(Vec3A::ZERO, Vec3A::splat(DEFAULT_REACH)));
    let pick = |side: Vec3A, other| {
        let finite: BVec3A = side.is_finite_mask();
        Vec3A::select(finite, side, other)
    };
    let min = pick(bounds.min, parts.min.min(bounds.max));
    let max = pick(bounds.max, parts.max.max(min));
    Aabb3d { min, max }
}

/// Walks back from the result, of which only the values `shown` matter, to those that matter at each step.
fn limits(steps: &[Step], shown: Interval, range: impl Fn(Source) -> Interval) -> Vec<f32> {
    let widened = |band: Interval, by: f32| Interval::new(band.lo - by, band.hi + by);
    let mut limits = vec![f32::MAX; steps.len()];
    // One blend reaches its own width, and a run of blends passes on ever less of what is beyond
    // that. From twice the width, a term moves the surface by under a hundredth of the width.
    let (mut band, mut blend) = (shown, 0.0_f32);
    let mut outer = Vec::new();
    for (step, limit) in steps.iter().zip(&mut limits).rev() {
        let signed = |range: Interval| if step.negate { -range } else { range };
        let matters = widened(band, 2.0 * blend);
        match step.kind {
            Kind::Union | Kind::Intersect => {
                let own = range(step.blend).hi.max(0.0);
                blend = blend.max(own);
                if step.closes {
                    outer.push((band, blend));
                    band = widened(signed(band), own / 4.0);
                } else {
                    *limit = widened(signed(band), 2.0 * blend).hi.min(f32::MAX);
                }
            }
            // The surface between two shapes may be at any distance from each.
            Kind::Morph => {
                (band, blend) = (Interval::ALL, 0.0);
                outer.extend(step.closes.then_some((band, blend)));
            }
            Kind::Gate => {}
            Kind::Open => (band, blend) = outer.pop().unwrap_or((Interval::ALL, 0.0)),
            Kind::Add => (band, blend) = (matters - signed(range(step.term)), 0.0),
            Kind::Multiply if range(step.term).contains(0.0) => band = Interval::ALL,
            Kind::Multiply => (band, blend) = (matters / range(step.term), 0.0),
            Kind::Abs => (band, blend) = (widened(Interval::point(0.0), matters.hi.max(0.0)), 0.0),
        }
    }
    limits
}

/// A tape and the envelopes that have been found for it.
pub(crate) struct Envelopes {
    pub tape: Arc<Tape>,
    defaults: Vec<f32>,
    /// The parameters and the clock, as far as the distance reads them.
    inputs: Vec<Op>,
    /// By the ends of each input's range.
    known: HashMap<Vec<[u32; 2]>, Arc<Envelope>>,
    /// How many sides are unbounded when nothing is allowed to vary.
    open_at_rest: Option<u32>,
}

/// How much of the inputs' neighbourhood an envelope covers.
#[derive(Clone, Copy, PartialEq)]
enum Cover {
    /// All time, and all small values of a parameter together.
    Wide,
    /// A quarter of a second.
    Nearby,
    Exact,
}

impl Envelopes {
    pub fn new(tape: Arc<Tape>) -> Self {
        Self {
            defaults: tape.compiled.defaults(),
            inputs: tape.terms.inputs().collect(),
            tape,
            known: HashMap::new(),
            open_at_rest: None,
        }
    }

    /// The shape under these uniforms, in the widest envelope that loses it none of its bounds.
    pub fn field(&mut self, params: Arc<[f32]>, time: f32) -> Field {
        let time = if time.is_finite() { time } else { 0.0 };
        let uniforms = Uniforms {
            params: &params,
            time,
        };
        let mut envelope = self.envelope(uniforms, Cover::Wide);
        for cover in [Cover::Nearby, Cover::Exact] {
            let open = open_sides(envelope.bounds);
            if open > 0 && open > self.open_at_rest(uniforms) {
                envelope = self.envelope(uniforms, cover);
            }
        }
        Field {
            tape: self.tape.clone(),
            params,
            time,
            envelope,
        }
    }

    fn open_at_rest(&mut self, uniforms: Uniforms) -> u32 {
        let open = (self.open_at_rest)
            .unwrap_or_else(|| open_sides(self.envelope(uniforms, Cover::Exact).bounds));
        *self.open_at_rest.insert(open)
    }

    fn envelope(&mut self, uniforms: Uniforms, cover: Cover) -> Arc<Envelope> {
        let range = |input: Op| {
            let value = read(input, uniforms);
            match (input, cover) {
                (_, Cover::Exact) => [value; 2],
                (Op::Param(slot), _) if self.defaults.get(slot as usize) == Some(&value) => {
                    [value; 2]
                }
                (Op::Param(_), Cover::Wide) if value.abs() < SMALL => [-SMALL, SMALL],
                (Op::Param(_), _) => bucket(value),
                (_, Cover::Wide) => {
                    [-1e9, 1e9].map(|end| end * value.abs().mul_add(2e-9, 1.0).floor())
                }
                (_, Cover::Nearby) => [0.0, 0.25].map(|end| (value * 4.0).floor() / 4.0 + end),
            }
        };
        let key: Vec<_> = (self
            .inputs
            .iter()
            .map(|&input| range(input).map(f32::to_bits)))
        .collect();
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        let params = [0, 1].map(|end| {
            let slots = 0..uniforms.params.len() as u32;
            Vec::from_iter(slots.map(|slot| range(Op::Param(slot))[end]))
        });
        let span = [0, 1].map(|end| Uniforms {
            params: &params[end],
            time: range(Op::Time)[end],
        });
        let envelope = Arc::new(Envelope::new(&self.tape, span));
        if self.known.len() >= REMEMBERED.min(4_000_000 / envelope.limits.len()) {
            self.known.clear();
        }
        self.known.insert(key, envelope.clone());
        envelope
    }
}

/// A range up to a quarter as wide as `value`, which is the same for all of its members. It
/// never holds 0 beside other numbers, since a scale of 0 would leave the shape no bounds.
fn bucket(value: f32) -> [f32; 2] {
    const LOW_BITS: u32 = (1 << 21) - 1;
    let inner = f32::from_bits(value.to_bits() & !LOW_BITS);
    let outer = f32::from_bits(value.to_bits() | LOW_BITS);
    if value == 0.0 {
        [0.0; 2]
    } else {
        [inner.min(outer), inner.max(outer)]
    }
}
