//! The instruction set, and what each instruction does to plain numbers.

use std::f32::consts::PI;

use serde::{Deserialize, Serialize};

/// A coordinate axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Axis {
    /// Right.
    X,
    /// Up.
    Y,
    /// Towards the viewer.
    Z,
}

impl Axis {
    /// The axes in order.
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];
}

/// An `f32` that can be compared and hashed.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Bits(u32);

impl Bits {
    /// Wraps a number.
    pub fn new(value: f32) -> Self {
        Self(value.to_bits())
    }

    /// The number.
    pub fn get(self) -> f32 {
        f32::from_bits(self.0)
    }
}

impl std::fmt::Debug for Bits {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.get().fmt(f)
    }
}

/// [`Op::Hash`] rounds its operands to this many steps a unit, so that the last bits of a float,
/// where processors differ, do not matter.
pub const HASH_STEPS: f32 = 4096.0;

/// An operation. None makes a NaN from finite operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// A finite constant.
    Const(Bits),
    /// The position, in the shape's own space.
    Position(Axis),
    /// Seconds on the entity's clock.
    Time,
    /// One slot of the live parameters.
    Param(u32),
    /// The position of the hit in the world. Materials only.
    WorldPosition(Axis),
    /// The normal at the hit, in the shape's own space. Materials only.
    Normal(Axis),
    /// The normal at the hit, in the world. Materials only.
    WorldNormal(Axis),
    /// The direction from the hit to the eye, in the shape's own space. Materials only.
    ToEye(Axis),
    /// One channel of an image at `(u, v)`. Materials only.
    Texture {
        /// Which of the shape's images.
        index: u16,
        /// Red, green, blue or alpha, from 0.
        channel: u8,
    },
    /// `-a`.
    Neg,
    /// `|a|`.
    Abs,
    /// The greatest whole number that is at most `a`.
    Floor,
    /// `a * a`.
    Square,
    /// The square root of `max(a, 0)`.
    Sqrt,
    /// The sine, of radians.
    Sin,
    /// The cosine, of radians.
    Cos,
    /// `e` to the power `min(a, 88)`.
    Exp,
    /// The natural logarithm of `max(a, 1e-37)`.
    Log,
    /// `a + b`.
    Add,
    /// `a - b`.
    Sub,
    /// `a * b`.
    Mul,
    /// `a / b`, or 0 where `b` is 0.
    Div,
    /// The smaller operand.
    Min,
    /// The larger operand.
    Max,
    /// The angle of the point `(b, a)`, in `-PI..=PI`; 0 at the origin.
    Atan2,
    /// 1 if `a < b`, else 0.
    Less,
    /// `b` if `a` is not 0, else `c`.
    Select,
    /// From `a` at `c = 0` to `b` at `c = 1`.
    Mix,
    /// The length of the vector `(a, b, c)`.
    Length,
    /// A pseudo-random number in `0..1`, fixed by the three operands.
    Hash,
    /// The union of the shapes at distances `a` and `b`, blended over `c`. Every boolean is one.
    Union,
    /// The weight of `b` in the [`Union`](Self::Union) of the same operands, in `0..=1`.
    Share,
}

impl Op {
    /// How many operands it takes.
    pub fn arity(self) -> usize {
        use Op::*;
        match self {
            Const(_) | Position(_) | Time | Param(_) | WorldPosition(_) | Normal(_)
            | WorldNormal(_) | ToEye(_) => 0,
            Neg | Abs | Floor | Square | Sqrt | Sin | Cos | Exp | Log => 1,
            Add | Sub | Mul | Div | Min | Max | Atan2 | Less | Texture { .. } => 2,
            Select | Mix | Length | Hash | Union | Share => 3,
        }
    }

    /// Whether the result comes from outside the program, not from the operands alone.
    pub fn is_input(self) -> bool {
        match self {
            Self::Const(_) => false,
            Self::Texture { .. } => true,
            _ => self.arity() == 0,
        }
    }

    /// The result for these operands. An [input](Self::is_input) gives 0.
    #[inline]
    pub fn apply(self, [a, b, c]: [f32; 3]) -> f32 {
        use Op::*;
        match self {
            Const(bits) => bits.get(),
            Position(_)
            | Time
            | Param(_)
            | WorldPosition(_)
            | Normal(_)
            | WorldNormal(_)
            | ToEye(_)
            | Texture { .. } => 0.0,
            Neg => -a,
            Abs => a.abs(),
            Floor => a.floor(),
            Square => a * a,
            Sqrt => a.max(0.0).sqrt(),
            Sin => a.sin(),
            Cos => a.cos(),
            Exp => a.min(88.0).exp(),
            Log => a.max(1e-37).ln(),
            Add => a + b,
            Sub => a - b,
            Mul => a * b,
            Div if b == 0.0 => 0.0,
            Div => a / b,
            Min => a.min(b),
            Max => a.max(b),
            // The sign of a zero is not dependable on a GPU, so it must not matter.
            Atan2 if a == 0.0 => PI * f32::from(b < 0.0),
            Atan2 => a.atan2(b),
            Less => f32::from(a < b),
            Select if a != 0.0 => b,
            Select => c,
            Mix => a * (1.0 - c) + b * c,
            Length => (a * a + b * b + c * c).sqrt(),
            Hash => hash([a, b, c]),
            Union => {
                let overlap = (c - (a - b).abs()).max(0.0);
                a.min(b) - overlap * overlap * 0.25 / c.max(1e-30)
            }
            Share if c > 0.0 => (0.5 + 0.5 * (a - b) / c).clamp(0.0, 1.0),
            Share => f32::from(b < a),
        }
    }
}

/// The twin of `sdf_hash` in the WGSL.
fn hash(operands: [f32; 3]) -> f32 {
    let mixed = operands.into_iter().fold(0x9e37_79b9_u32, |state, value| {
        let whole = value.floor().clamp(-2e9, 2e9);
        let steps = ((value - value.floor()) * HASH_STEPS + 0.5) as u32;
        let key = (whole as i32 as u32).wrapping_mul(HASH_STEPS as u32);
        let mut bits = state ^ key.wrapping_add(steps);
        bits = (bits ^ (bits >> 16)).wrapping_mul(0x85eb_ca6b);
        bits = (bits ^ (bits >> 13)).wrapping_mul(0xc2b2_ae35);
        bits ^ (bits >> 16)
    });
    (mixed >> 8) as f32 / 16_777_216.0
}
