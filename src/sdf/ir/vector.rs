//! Vectors of [`Num`].

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{Axis, Num, Op};

macro_rules! vector {
    ($(#[$doc:meta])* $name:ident, $new:ident, $count:literal, $($field:ident),+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $name {
            $(#[doc = concat!("The `", stringify!($field), "` component.")] pub $field: Num,)+
        }

        #[doc = concat!("Makes a [`", stringify!($name), "`].")]
        pub fn $new($($field: impl Into<Num>),+) -> $name {
            $name { $($field: $field.into()),+ }
        }

        impl $name {
            /// The origin.
            pub const ZERO: Self = Self { $($field: Num::ZERO),+ };

            /// The components.
            pub fn to_array(self) -> [Num; $count] {
                [$(self.$field),+]
            }

            /// Converts every component.
            pub fn map(self, mut convert: impl FnMut(Num) -> Num) -> Self {
                Self { $($field: convert(self.$field)),+ }
            }

            /// Combines matching components.
            pub fn zip(self, other: impl Into<Self>, mut combine: impl FnMut(Num, Num) -> Num) -> Self {
                let other = other.into();
                Self { $($field: combine(self.$field, other.$field)),+ }
            }

            fn reduce(self, combine: impl FnMut(Num, Num) -> Num) -> Num {
                let [first, rest @ ..] = self.to_array();
                rest.into_iter().fold(first, combine)
            }

            /// The absolute value of every component.
            pub fn abs(self) -> Self {
                self.map(Num::abs)
            }

            /// Rounds every component down.
            pub fn floor(self) -> Self {
                self.map(Num::floor)
            }

            /// The smaller of each pair of components.
            pub fn min(self, other: impl Into<Self>) -> Self {
                self.zip(other, Num::min)
            }

            /// The larger of each pair of components.
            pub fn max(self, other: impl Into<Self>) -> Self {
                self.zip(other, Num::max)
            }

            /// The smallest component.
            pub fn least(self) -> Num {
                self.reduce(Num::min)
            }

            /// The largest component.
            pub fn greatest(self) -> Num {
                self.reduce(Num::max)
            }

            /// The sum of the components.
            pub fn sum(self) -> Num {
                self.reduce(Add::add)
            }

            /// The dot product.
            pub fn dot(self, other: Self) -> Num {
                (self * other).sum()
            }

            /// The Euclidean length.
            pub fn length(self) -> Num {
                Num::apply(Op::Length, &V3::from(self).to_array())
            }

            /// The same direction with length 1, or zero for zero.
            pub fn normalize(self) -> Self {
                self / self.length()
            }

            /// From this at `t = 0` to `other` at `t = 1`.
            pub fn mix(self, other: Self, t: Num) -> Self {
                self.zip(other, |a, b| a.mix(b, t))
            }

            /// `other` where `condition` is not 0, else this.
            pub fn unless(self, condition: Num, other: Self) -> Self {
                self.zip(other, |no, yes| condition.choose(yes, no))
            }

            /// How far along the segment from `from` to `to`, in `0..=1`, its nearest point is.
            pub fn along_segment(self, from: Self, to: Self) -> Num {
                let edge = to - from;
                ((self - from).dot(edge) / edge.dot(edge)).saturate()
            }

            /// The distance to the segment from `from` to `to`.
            pub fn to_segment(self, from: Self, to: Self) -> Num {
                (self - from - (to - from) * self.along_segment(from, to)).length()
            }

            /// The signed distance to a box, given how far outside its faces the point is on each axis.
            pub fn beyond_faces(self) -> Num {
                self.max(0.0).length() + self.greatest().min(0.0)
            }
        }

        impl From<Num> for $name {
            fn from(value: Num) -> Self {
                Self { $($field: value),+ }
            }
        }

        impl From<f32> for $name {
            fn from(value: f32) -> Self {
                Num::from(value).into()
            }
        }

        impl<T: Into<Num>> From<[T; $count]> for $name {
            fn from([$($field),+]: [T; $count]) -> Self {
                $new($($field),+)
            }
        }

        impl Neg for $name {
            type Output = Self;

            fn neg(self) -> Self {
                self.map(Neg::neg)
            }
        }

        vector!(@arithmetic $name: Add add, Sub sub, Mul mul, Div div);
    };
    (@arithmetic $name:ident: $($op:ident $method:ident),*) => {$(
        impl<T: Into<$name>> $op<T> for $name {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.zip(other, $op::$method)
            }
        }
    )*};
}

vector! {
    /// Two [`Num`]s. Arithmetic is by component, and a number on the right widens.
    V2, v2, 2, x, y
}
vector! {
    /// Three [`Num`]s. Arithmetic is by component, and a number on the right widens.
    V3, v3, 3, x, y, z
}

impl V2 {
    /// The unit vector at `angle` radians from X towards Y.
    pub fn from_angle(angle: impl Into<Num>) -> Self {
        let angle = angle.into();
        v2(angle.cos(), angle.sin())
    }

    /// Turns it from X towards Y by the angle of the unit vector `turn`.
    pub fn turned(self, turn: V2) -> Self {
        v2(
            self.x * turn.x - self.y * turn.y,
            self.x * turn.y + self.y * turn.x,
        )
    }

    /// The signed area of the parallelogram: positive if `other` is to the left.
    pub fn cross(self, other: V2) -> Num {
        self.x * other.y - self.y * other.x
    }
}

impl From<V2> for V3 {
    /// The same point in the plane `z = 0`.
    fn from(flat: V2) -> Self {
        v3(flat.x, flat.y, 0.0)
    }
}

impl V3 {
    /// One of the vectors that a program is given.
    pub(crate) fn input(op: fn(Axis) -> Op) -> Self {
        Axis::ALL.map(|axis| Num::apply(op(axis), &[])).into()
    }

    /// The first two components.
    pub fn xy(self) -> V2 {
        v2(self.x, self.y)
    }

    /// The components in the ground plane.
    pub fn xz(self) -> V2 {
        v2(self.x, self.z)
    }

    /// The distance from the Y axis, and the height.
    pub fn lathed(self) -> V2 {
        v2(self.xz().length(), self.y)
    }

    /// The cross product.
    pub fn cross(self, other: V3) -> V3 {
        v3(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )
    }

    /// A pseudo-random number in `0..1`, the same on every processor.
    pub fn hash(self) -> Num {
        Num::apply(Op::Hash, &self.to_array())
    }
}
