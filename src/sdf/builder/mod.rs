//! Builds the same graphs as `.sdf` files do, from Rust, with their types checked by `rustc`.
//!
//! Each operator is a function of its required inputs, and its optional ones are methods. Its
//! variables are functions in the module of its name.
//!
//! ```
//! use bevy::math::Vec3;
//! use bevy_strata::sdf::builder::*;
//!
//! let thickness = param("thickness", 0.2);
//! let label = Label::new("ring");
//! let ripple = wave(torus::normangle(&label)).period(0.125).amplitude(0.05).offset(thickness);
//! let ring = torus(1.0, ripple).named(&label);
//! let shape = material(rotate(ring, Vec3::X, 30.0)).metallic(1.0).expr();
//!
//! assert!(shape.to_source().contains("ring.normangle"));
//! assert_eq!(shape.compile()?.parameters[0].name, "thickness");
//! # Ok::<(), bevy_strata::sdf::Diagnostics>(())
//! ```
//!
//! A wrong connection does not compile:
//!
//! ```compile_fail,E0277
//! use bevy_strata::sdf::builder::*;
//! let solid = extrude(sphere(1.0), 1.0);
//! ```
//!
//! A graph is compiled by way of its [text](Expr::to_source), so the rules for variables are
//! checked as they are for a file, and errors quote that text.

mod arithmetic;
mod term;
mod typing;

use std::{marker::PhantomData, ops::RangeInclusive, sync::Arc};

use self::term::{Form, Term};
pub use self::{arithmetic::*, typing::*};
pub use super::ops::{
    Flat, Number, Solid, Vector2, Vector3, booleans::*, colors::*, conversions::*, copies::*,
    fields::*, flats::*, fractals::*, materials::*, noises::*, patterns::*, repeats::*, shading::*,
    solids::*, transforms::*, warps::*,
};
use super::{Compiled, Diagnostics, compile};

/// A node of type `T`: [`Number`], [`Vector2`], [`Vector3`], [`Flat`] or [`Solid`]. A clone is the
/// same node, shared.
#[must_use]
pub struct Expr<T> {
    term: Arc<Term>,
    kind: PhantomData<fn() -> T>,
}

impl<T> Clone for Expr<T> {
    fn clone(&self) -> Self {
        Self::of(self.term.clone())
    }
}

impl<T> Expr<T> {
    fn of(term: Arc<Term>) -> Self {
        let kind = PhantomData;
        Self { term, kind }
    }

    fn new(form: Form, operands: impl IntoIterator<Item = Arc<Term>>) -> Self {
        Self::of(Term::new(form, operands, None))
    }

    fn word(text: impl Into<String>) -> Self {
        Self::new(Form::Word(text.into()), [])
    }

    /// Says what type this has where Rust cannot know, as for the value of `provide`. The
    /// compiler still checks it.
    pub fn assume<U>(self) -> Expr<U> {
        Expr::of(self.term)
    }
}

impl<S: Space> Expr<S> {
    /// The text of a `.sdf` file that renders this shape.
    pub fn to_source(&self) -> String {
        term::source(&self.term)
    }

    /// Compiles it with the built-in operators. For others, give [`to_source`](Self::to_source)
    /// to [`Sources`](super::Sources).
    pub fn compile(&self) -> Result<Compiled, Diagnostics> {
        compile(&self.to_source())
    }
}

/// A name for a node that may not exist yet, by which its inputs can read its variables.
pub struct Label<Call> {
    name: Arc<str>,
    call: PhantomData<fn() -> Call>,
}

impl<Call> Label<Call> {
    /// A new label. In the text, `name` is changed as little as makes it a name of its own.
    pub fn new(name: &str) -> Self {
        let (name, call) = (name.into(), PhantomData);
        Self { name, call }
    }

    #[doc(hidden)]
    pub fn variable<T>(&self, variable: &'static str) -> Expr<T> {
        Expr::new(Form::Variable(self.name.clone(), variable), [])
    }
}

/// An operator and the inputs that it has been given so far.
#[doc(hidden)]
pub struct Pending<S> {
    operator: &'static str,
    inputs: Vec<(&'static str, Arc<Term>)>,
    space: PhantomData<fn() -> S>,
}

impl<S> Pending<S> {
    pub fn new(operator: &'static str) -> Self {
        Self {
            operator,
            inputs: Vec::new(),
            space: PhantomData,
        }
    }

    pub fn with(mut self, input: &'static str, value: impl IntoExpr) -> Self {
        let (input, term) = (super::ops::plain_name(input), value.expr().term);
        self.inputs.retain(|(name, _)| *name != input);
        if !matches!(term.form, Form::Absent) {
            self.inputs.push((input, term));
        }
        self
    }

    pub fn finish<T, Call>(self, label: Option<&Label<Call>>) -> Expr<T> {
        let (names, operands): (Vec<_>, Vec<_>) = self.inputs.into_iter().unzip();
        let label = label.map(|label| label.name.clone());
        Expr::of(Term::new(
            Form::Operator(self.operator, names),
            operands,
            label,
        ))
    }
}

/// A live value, which [`SdfParameters`](super::SdfParameters) sets by `name`. Call this once for
/// each parameter, and clone the result.
pub fn param<T: IntoExpr<Type: Width>>(name: &str, default: T) -> Expr<T::Type> {
    Expr::of(Term::new(
        Form::Param,
        [default.expr().term],
        Some(name.into()),
    ))
}

/// A [`param`] with a range for sliders.
pub fn param_in<T: IntoExpr<Type: Width>>(
    name: &str,
    default: T,
    range: RangeInclusive<f32>,
) -> Expr<T::Type> {
    let terms = [
        default.expr().term,
        range.start().expr().term,
        range.end().expr().term,
    ];
    Expr::of(Term::new(Form::Param, terms, Some(name.into())))
}

macro_rules! builtins {
    ($($(#[$doc:meta])* $function:ident = $name:literal: $kind:ty;)*) => {$(
        $(#[$doc])*
        pub fn $function() -> Expr<$kind> {
            Expr::word($name)
        }
    )*};
}

builtins! {
    /// The position that a 3D operator receives.
    p = "p": Vector3;
    /// The position that a 2D operator receives.
    flat_p = "p": Vector2;
    /// Seconds on the entity's clock.
    time = "time": Number;
    /// The hit, in the entity's space. For materials only.
    object_p = "object_p": Vector3;
    /// The hit, in the world. For materials only.
    world_p = "world_p": Vector3;
    /// The normal at the hit, in the entity's space. For materials only.
    normal = "normal": Vector3;
    /// The normal at the hit, in the world. For materials only.
    world_normal = "world_normal": Vector3;
    /// The direction from the hit to the eye, in the entity's space. For materials only.
    to_eye = "to_eye": Vector3;
}
