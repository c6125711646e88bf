//! What each instruction does to ranges of numbers.

use std::{
    f32::consts::{FRAC_PI_2, PI, TAU},
    ops::{Add, Div, Mul, Neg, Sub},
};

use super::Op;

/// Every number from `lo` to `hi`. The ends are rounded to nearest, not outwards.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Interval {
    /// The least.
    pub lo: f32,
    /// The greatest.
    pub hi: f32,
}

impl Interval {
    /// Any number at all.
    pub const ALL: Self = Self {
        lo: f32::NEG_INFINITY,
        hi: f32::INFINITY,
    };
    /// From 0 to 1.
    pub const UNIT: Self = Self { lo: 0.0, hi: 1.0 };

    /// An end that is NaN, as `inf - inf` is, becomes infinite.
    #[inline]
    pub fn new(lo: f32, hi: f32) -> Self {
        Self {
            lo: lo.max(f32::NEG_INFINITY),
            hi: hi.min(f32::INFINITY),
        }
    }

    /// One number.
    #[inline]
    pub fn point(value: f32) -> Self {
        Self::new(value, value)
    }

    /// Whether `value` is in the range.
    pub fn contains(self, value: f32) -> bool {
        self.lo <= value && value <= self.hi
    }

    /// The least range that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.lo.min(other.lo), self.hi.max(other.hi))
    }

    /// The greatest absolute value.
    pub fn magnitude(self) -> f32 {
        self.lo.abs().max(self.hi.abs())
    }

    pub(super) fn abs(self) -> Self {
        Self::new(self.lo.max(-self.hi).max(0.0), self.magnitude())
    }

    pub(super) fn square(self) -> Self {
        self.abs().rising(|x| x * x)
    }

    fn is_point(self) -> bool {
        self.lo == self.hi
    }

    fn rising(self, function: impl Fn(f32) -> f32) -> Self {
        Self::new(function(self.lo), function(self.hi))
    }

    /// The range of a sine wave that has a crest at `crest`.
    fn wave(self, crest: f32, function: fn(f32) -> f32) -> Self {
        let meets = |phase: f32| ((self.lo - phase) / TAU).ceil() <= (self.hi - phase) / TAU;
        let ends = Self::point(function(self.lo)).hull(Self::point(function(self.hi)));
        Self::new(
            if meets(crest + PI) { -1.0 } else { ends.lo },
            if meets(crest) { 1.0 } else { ends.hi },
        )
    }

    /// The range of a function whose extremes are at the corners.
    #[inline]
    fn corners(self, other: Self, function: impl Fn(f32, f32) -> f32) -> Self {
        let a = function(self.lo, other.lo);
        let b = function(self.lo, other.hi);
        let c = function(self.hi, other.lo);
        let d = function(self.hi, other.hi);
        Self::new(a.min(b).min(c.min(d)), a.max(b).max(c.max(d)))
    }
}

impl Neg for Interval {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.hi, -self.lo)
    }
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.lo + other.lo, self.hi + other.hi)
    }
}

impl Sub for Interval {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.lo - other.hi, self.hi - other.lo)
    }
}

impl Mul for Interval {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        // An infinite end stands for large finite numbers, so zero times it is zero.
        self.corners(other, |a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b })
    }
}

impl Div for Interval {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let zero = Self::point(0.0);
        if other == zero || self == zero {
            zero
        } else if other.lo == 0.0 {
            self * Self::new(0.0, f32::INFINITY)
        } else if other.contains(0.0) {
            Self::ALL
        } else {
            self.corners(other, |a, b| if b.is_infinite() { 0.0 } else { a / b })
        }
    }
}

impl Op {
    /// A range that holds the result for any operands in these ranges. An
    /// [input](Self::is_input) could be anything.
    #[inline]
    pub fn apply_interval(self, [a, b, c]: [Interval; 3]) -> Interval {
        use Op::*;
        let between = |lo: [f32; 3], hi: [f32; 3]| Interval::new(self.apply(lo), self.apply(hi));
        match self {
            Const(bits) => Interval::point(bits.get()),
            Position(_)
            | Time
            | Param(_)
            | WorldPosition(_)
            | Normal(_)
            | WorldNormal(_)
            | ToEye(_)
            | Texture { .. } => Interval::ALL,
            Neg => -a,
            Abs => a.abs(),
            Square => a.square(),
            Floor | Sqrt | Exp | Log | Min | Max => between([a.lo, b.lo, 0.0], [a.hi, b.hi, 0.0]),
            Sin => a.wave(FRAC_PI_2, f32::sin),
            Cos => a.wave(0.0, f32::cos),
            Add => a + b,
            Sub => a - b,
            Mul => a * b,
            Div => a / b,
            Atan2 if a.lo <= 0.0 && a.hi >= 0.0 && b.lo <= 0.0 => {
                Interval::new(if a.lo < 0.0 { -PI } else { 0.0 }, PI)
            }
            Atan2 => a.corners(b, |y, x| self.apply([y, x, 0.0])),
            Less => between([a.hi, b.lo, 0.0], [a.lo, b.hi, 0.0]),
            Select if !a.contains(0.0) => b,
            Select if a.is_point() => c,
            Select => b.hull(c),
            Mix => {
                let at = |t| a * Interval::point(1.0 - t) + b * Interval::point(t);
                at(c.lo).hull(at(c.hi))
            }
            Length => {
                let [a, b, c] = [a.abs(), b.abs(), c.abs()];
                between([a.lo, b.lo, c.lo], [a.hi, b.hi, c.hi])
            }
            Hash if a.is_point() && b.is_point() && c.is_point() => {
                Interval::point(self.apply([a.lo, b.lo, c.lo]))
            }
            Hash => Interval::UNIT,
            Union => between([a.lo, b.lo, c.hi], [a.hi, b.hi, c.lo]),
            Share => (a - b).corners(c, |gap, k| self.apply([gap, 0.0, k])),
        }
    }
}
