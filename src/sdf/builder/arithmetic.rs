//! Arithmetic on fields, as the language has it.

use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use super::{Expr, IntoExpr, Space, Width, term::Form};
use crate::sdf::ops::{Number, Vector2, Vector3};

/// A type that arithmetic can combine with `Other`: the same, or either a number.
pub trait Combines<Other> {
    /// The wider of the two.
    type Type;
}

macro_rules! combines {
    ($($left:ty, $right:ty => $both:ty;)*) => {$(
        impl Combines<$right> for $left {
            type Type = $both;
        }
    )*};
}

combines! {
    Number, Number => Number;
    Number, Vector2 => Vector2;
    Number, Vector3 => Vector3;
    Vector2, Number => Vector2;
    Vector2, Vector2 => Vector2;
    Vector3, Number => Vector3;
    Vector3, Vector3 => Vector3;
}

/// A vector of two fields.
pub fn vector2(x: impl IntoExpr<Type = Number>, y: impl IntoExpr<Type = Number>) -> Expr<Vector2> {
    Expr::new(Form::Function(""), [x.expr().term, y.expr().term])
}

/// A vector of three fields.
pub fn vector3(
    x: impl IntoExpr<Type = Number>,
    y: impl IntoExpr<Type = Number>,
    z: impl IntoExpr<Type = Number>,
) -> Expr<Vector3> {
    Expr::new(
        Form::Function(""),
        [x.expr().term, y.expr().term, z.expr().term],
    )
}

macro_rules! signs {
    ($($sign:literal $name:ident $method:ident),*) => {$(
        impl<T: Combines<R::Type>, R: IntoExpr> $name<R> for Expr<T> {
            type Output = Expr<T::Type>;

            fn $method(self, other: R) -> Self::Output {
                Expr::new(Form::Sign($sign), [self.term, other.expr().term])
            }
        }

        impl<T: Width> $name<Expr<T>> for f32 {
            type Output = Expr<T>;

            fn $method(self, other: Expr<T>) -> Expr<T> {
                Expr::new(Form::Sign($sign), [self.expr().term, other.term])
            }
        }
    )*};
}

signs!("+" Add add, "-" Sub sub, "*" Mul mul, "/" Div div, "%" Rem rem);

impl<T: Width> Neg for Expr<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(Form::Function("-"), [self.term])
    }
}

/// Methods that call the language's function of the same name, with `self` first.
macro_rules! functions {
    ($result:ty: $($name:ident($($arg:ident),*))*) => {$(
        #[doc = concat!("`", stringify!($name), "(self", $(", ", stringify!($arg),)* ")`.")]
        pub fn $name(self $(, $arg: impl IntoExpr<Type: Combines<T, Type = T>>)*) -> Expr<$result> {
            Expr::new(Form::Function(stringify!($name)), [self.term $(, $arg.expr().term)*])
        }
    )*};
}

impl<T: Width> Expr<T> {
    functions! { T:
        abs() acos() acosh() asin() asinh() atan() atanh() ceil() cos() cosh() degrees() exp()
        exp2() floor() fract() log() log2() normalize() radians() round() saturate() sign() sin()
        sinh() sqrt() tan() tanh() trunc() atan2(x) max(other) min(other) pow(exponent)
        clamp(low, high) mix(other, amount)
    }
    functions! { Number: length() hash() distance(other) dot(other) }

    /// 1 where this is less than `other`, else 0.
    pub fn less(self, other: impl IntoExpr<Type: Combines<T, Type = T>>) -> Self {
        Self::new(Form::Sign("<"), [self.term, other.expr().term])
    }

    /// `smoothstep(from, to, self)`.
    pub fn smoothstep(
        self,
        from: impl IntoExpr<Type: Combines<T, Type = T>>,
        to: impl IntoExpr<Type: Combines<T, Type = T>>,
    ) -> Self {
        Self::new(
            Form::Function("smoothstep"),
            [from.expr().term, to.expr().term, self.term],
        )
    }
}

impl Expr<Number> {
    /// `yes` where this is not 0, else `no`. They may be fields or shapes.
    pub fn select<T>(self, no: impl IntoExpr<Type = T>, yes: impl IntoExpr<Type = T>) -> Expr<T> {
        Expr::new(
            Form::Function("select"),
            [no.expr().term, yes.expr().term, self.term],
        )
    }
}

impl<S: Space> Expr<S> {
    /// `shape + amount`: the shape with a field added to its distance.
    pub fn offset(self, amount: impl IntoExpr<Type = Number>) -> Self {
        Self::new(Form::Sign("+"), [self.term, amount.expr().term])
    }
}

macro_rules! swizzles {
    ($($name:ident: $kind:ty),*) => {$(
        #[doc = concat!("`self.", stringify!($name), "`.")]
        pub fn $name(&self) -> Expr<$kind> {
            Expr::new(Form::Member(stringify!($name)), [self.term.clone()])
        }
    )*};
}

impl Expr<Vector2> {
    swizzles!(x: Number, y: Number, yx: Vector2);
}

impl Expr<Vector3> {
    swizzles!(x: Number, y: Number, z: Number, xy: Vector2, xz: Vector2, yz: Vector2);

    /// `cross(self, other)`.
    pub fn cross(self, other: impl IntoExpr<Type = Vector3>) -> Self {
        Self::new(Form::Function("cross"), [self.term, other.expr().term])
    }
}
