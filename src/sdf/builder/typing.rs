//! Which Rust values fill which inputs.

use bevy::{
    color::{Color, ColorToComponents},
    math::{Vec2, Vec3},
};

use super::{Expr, term::Form};
use crate::sdf::ops::{
    Any, Choice, Count, Flat, ImagePath, InputType, List, Maybe, Number, Point, Shape, Solid,
    Vector2, Vector3,
};

/// Something that stands for a node: an [`Expr`], an operator's call, or a plain Rust value.
pub trait IntoExpr {
    /// The node's type.
    type Type;

    /// The node.
    fn expr(self) -> Expr<Self::Type>;
}

impl<T> IntoExpr for Expr<T> {
    type Type = T;

    fn expr(self) -> Self {
        self
    }
}

impl<T> IntoExpr for &Expr<T> {
    type Type = T;

    fn expr(self) -> Expr<T> {
        self.clone()
    }
}

macro_rules! literals {
    ($($value:ty => $kind:ty: |$this:ident| $text:expr;)*) => {$(
        impl IntoExpr for $value {
            type Type = $kind;

            fn expr(self) -> Expr<$kind> {
                let $this = self;
                Expr::word($text)
            }
        }
    )*};
}

literals! {
    f32 => Number: |number| format!("{number:?}");
    u32 => Count: |count| count.to_string();
    Vec2 => Vector2: |vector| format!("({:?}, {:?})", vector.x, vector.y);
    Vec3 => Vector3: |vector| format!("({:?}, {:?}, {:?})", vector.x, vector.y, vector.z);
    // A string has no escapes, so what would end it early is replaced.
    &str => Choice: |text| format!("\"{}\"", text.replace(['"', '\n', '\r'], "\u{fffd}"));
}

impl IntoExpr for Color {
    type Type = Vector3;

    fn expr(self) -> Expr<Vector3> {
        self.to_linear().to_vec3().expr()
    }
}

/// Leaves out an input that exists only in 3D.
impl IntoExpr for () {
    type Type = ();

    fn expr(self) -> Expr<()> {
        Expr::new(Form::Absent, [])
    }
}

impl<T: IntoExpr> IntoExpr for Vec<T> {
    type Type = List<T::Type>;

    fn expr(self) -> Expr<Self::Type> {
        Expr::new(Form::List, self.into_iter().map(|item| item.expr().term))
    }
}

impl<T: IntoExpr, const N: usize> IntoExpr for [T; N] {
    type Type = List<T::Type>;

    fn expr(self) -> Expr<Self::Type> {
        Vec::from(self).expr()
    }
}

/// [`Flat`] or [`Solid`].
pub trait Space {}

impl Space for Flat {}
impl Space for Solid {}

/// [`Number`], [`Vector2`] or [`Vector3`].
pub trait Width {}

impl Width for Number {}
impl Width for Vector2 {}
impl Width for Vector3 {}

/// A value for an input of type `I`, of an operator that works in the space `S`.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot fill an input of type `{I}`")]
pub trait Fills<I, S>: IntoExpr {}

impl<I: InputType, S, T: IntoExpr<Type: Fits<I::Plain, S>>> Fills<I, S> for T {}

/// A type of node that an input of type `I` takes, in the space `S`.
#[diagnostic::on_unimplemented(message = "an input of type `{I}` does not take a `{Self}`")]
pub trait Fits<I, S> {}

macro_rules! fits {
    ($($kind:ty => $($input:ty),+;)*) => {$($(
        impl<S> Fits<$input, S> for $kind {}
        impl<S> Fits<Maybe<$input>, S> for $kind {}
    )+)*};
    ($($kind:ty => $input:ty [$space:ty];)*) => {$(
        impl Fits<$input, $space> for $kind {}
        impl Fits<Maybe<$input>, $space> for $kind {}
    )*};
}

fits! {
    Number => Number, Vector2, Vector3, Point, Any;
    Count => Count, Number;
    Vector2 => Vector2, Any;
    Vector3 => Vector3, Any;
    Any => Any;
    Choice => Choice, ImagePath;
    Flat => Flat;
    Solid => Solid;
}
fits! {
    Vector2 => Point [Flat];
    Vector3 => Point [Solid];
    Flat => Shape [Flat];
    Solid => Shape [Solid];
}

impl<I> Fits<Maybe<I>, Flat> for () {}
impl<I, S, T: Fits<I, S>> Fits<List<I>, S> for List<T> {}

/// The type of an operator's result, if it can work in the space `S`.
pub trait Gives<S> {
    /// The type of the node.
    type Type;
}

/// The type of a variable, whose provider works in the space `S`.
pub trait Holds<S> {
    /// The type of the node.
    type Type;
}

macro_rules! typed {
    ($relation:ident: $($declared:ty [$($space:ty),+] => $kind:ty;)*) => {$($(
        impl $relation<$space> for $declared {
            type Type = $kind;
        }
    )+)*};
}

typed! { Gives:
    Number [Solid] => Number;
    Vector2 [Solid] => Vector2;
    Vector3 [Solid] => Vector3;
    Solid [Solid] => Solid;
    Flat [Flat] => Flat;
    Shape [Solid] => Solid;
    Shape [Flat] => Flat;
}
typed! { Holds:
    Number [Solid, Flat] => Number;
    Vector2 [Solid, Flat] => Vector2;
    Vector3 [Solid, Flat] => Vector3;
    Any [Solid, Flat] => Any;
    Point [Solid] => Vector3;
    Point [Flat] => Vector2;
}
