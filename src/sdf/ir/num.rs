//! The number that operators compute with.

use std::{
    marker::PhantomData,
    ops::{Add, Div, Mul, Neg, Sub},
};

use super::{Id, Op, V3, record};

/// A number in a shape that is being compiled. Arithmetic on constants happens at once; anything
/// else becomes instructions.
///
/// It means something only within the call to the operator that made or received it. Two are equal
/// when they are the same computation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Num(pub(super) Repr, PhantomData<*const ()>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Repr {
    Const(f32),
    Inst(Id),
}

impl From<f32> for Num {
    /// WGSL has no infinite or NaN constants, so they become the largest finite number and 0.
    fn from(value: f32) -> Self {
        let finite = if value.is_nan() || value == 0.0 {
            0.0
        } else {
            value.clamp(f32::MIN, f32::MAX)
        };
        Self(Repr::Const(finite), PhantomData)
    }
}

macro_rules! instructions {
    ($($(#[$doc:meta])* $name:ident($($arg:ident),*) = $op:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(self $(, $arg: impl Into<Num>)*) -> Num {
            Num::apply(Op::$op, &[self $(, $arg.into())*])
        }
    )*};
}

impl Num {
    /// 0.
    pub const ZERO: Self = Self(Repr::Const(0.0), PhantomData);
    /// 1.
    pub const ONE: Self = Self(Repr::Const(1.0), PhantomData);

    pub(crate) fn apply(op: Op, args: &[Num]) -> Self {
        record::apply(op, args)
    }

    pub(super) fn recorded(id: Id) -> Self {
        Self(Repr::Inst(id), PhantomData)
    }

    pub(crate) fn id(self) -> Id {
        record::id(self)
    }

    pub(crate) fn variation(self) -> record::Variation {
        match self.0 {
            Repr::Const(_) => record::Variation::Uniform,
            Repr::Inst(id) => record::variation(id),
        }
    }

    /// The same computation at another position in the entity's space.
    pub fn at(self, position: V3) -> Num {
        match self.0 {
            Repr::Const(_) => self,
            Repr::Inst(id) => record::moved(id, position.to_array()),
        }
    }

    /// Whether it is the same at every position.
    pub fn is_uniform(self) -> bool {
        self.variation() == record::Variation::Uniform
    }

    /// The value, if it is known while compiling.
    pub fn constant(self) -> Option<f32> {
        match self.0 {
            Repr::Const(value) => Some(value),
            Repr::Inst(_) => None,
        }
    }

    instructions! {
        /// The absolute value.
        abs() = Abs;
        /// Rounds down.
        floor() = Floor;
        /// `self * self`.
        square() = Square;
        /// The square root, or 0 for a negative number.
        sqrt() = Sqrt;
        /// The sine, of radians.
        sin() = Sin;
        /// The cosine, of radians.
        cos() = Cos;
        /// `e` to this power.
        exp() = Exp;
        /// The natural logarithm.
        ln() = Log;
        /// The smaller of the two.
        min(other) = Min;
        /// The larger of the two.
        max(other) = Max;
        /// The angle of the point `(x, self)`.
        atan2(x) = Atan2;
        /// 1 if `self < other`, else 0.
        less(other) = Less;
        /// `yes` where this is not 0, else `no`.
        choose(yes, no) = Select;
        /// From this at `t = 0` to `other` at `t = 1`.
        mix(other, t) = Mix;
    }

    /// 1 if `self > other`, else 0.
    pub fn greater(self, other: impl Into<Num>) -> Num {
        other.into().less(self)
    }

    /// Keeps it within `low..=high`.
    pub fn clamp(self, low: impl Into<Num>, high: impl Into<Num>) -> Num {
        self.max(low).min(high)
    }

    /// Keeps it within `0..=1`.
    pub fn saturate(self) -> Num {
        self.clamp(0.0, 1.0)
    }

    /// -1 below zero, else 1.
    pub fn side(self) -> Num {
        self.less(0.0).choose(-1.0, 1.0)
    }

    /// Rounds to the nearest whole number, halves upwards.
    pub fn nearest(self) -> Num {
        (self + 0.5).floor()
    }

    /// What is left above the whole number below, in `0..=1`.
    pub fn fract(self) -> Num {
        // The clamp changes no value, but tells interval arithmetic the range.
        (self - self.floor()).saturate()
    }

    /// The remainder of a division that rounds down: it has the sign of `divisor`.
    pub fn modulo(self, divisor: impl Into<Num>) -> Num {
        let divisor = divisor.into();
        self - divisor * (self / divisor).floor()
    }

    /// Eases from 0 where this is `from` to 1 where it is `to`; a plain step if they are equal.
    pub fn smoothstep(self, from: impl Into<Num>, to: impl Into<Num>) -> Num {
        let from = from.into();
        let width = to.into() - from;
        let t = width.choose(((self - from) / width).saturate(), 1.0 - self.less(from));
        (t.square() * (3.0 - t * 2.0)).min(1.0)
    }

    /// This to the power `exponent`. A negative base needs a constant, whole exponent.
    pub fn pow(self, exponent: impl Into<Num>) -> Num {
        let exponent = exponent.into();
        match (self.constant(), exponent.constant()) {
            (Some(base), Some(power)) if base != 0.0 => base.powf(power).into(),
            (_, Some(0.0)) => Num::ONE,
            (_, Some(0.5)) => self.sqrt(),
            (_, Some(power)) if power.fract() == 0.0 && power.abs() <= 1024.0 => {
                if power < 0.0 {
                    1.0 / self.pow(-power)
                } else if power % 2.0 == 0.0 {
                    self.pow(power / 2.0).square()
                } else {
                    self.pow(power - 1.0) * self
                }
            }
            _ => {
                let at_zero = exponent.choose(0.0, 1.0);
                (self.greater(0.0)).choose((self.ln() * exponent).exp(), at_zero)
            }
        }
    }

    /// The angle whose cosine this is, after clamping to `-1..=1`.
    pub fn acos(self) -> Num {
        ((1.0 - self) * (1.0 + self)).sqrt().atan2(self)
    }
}

impl Neg for Num {
    type Output = Num;

    fn neg(self) -> Num {
        Num::apply(Op::Neg, &[self])
    }
}

macro_rules! arithmetic {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Num {
            type Output = Num;

            fn $method(self, other: Num) -> Num {
                Num::apply(Op::$name, &[self, other])
            }
        }

        impl $name<f32> for Num {
            type Output = Num;

            fn $method(self, other: f32) -> Num {
                self.$method(Num::from(other))
            }
        }

        impl $name<Num> for f32 {
            type Output = Num;

            fn $method(self, other: Num) -> Num {
                Num::from(self).$method(other)
            }
        }
    )*};
}

arithmetic!(Add add, Sub sub, Mul mul, Div div);
