//! The types that an operator's definition gives its inputs, and the values that it gets for them.

use std::marker::PhantomData;

use super::{Body, Context, Kind, Later, Picture};
use crate::sdf::ir::{Num, V2, V3};

/// A number or a vector of either width.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    /// Those past the width are 0.
    lanes: [Num; 3],
    width: u8,
}

impl Value {
    /// A value with `width` components, from 1 to 3.
    pub fn from_fn(width: u8, mut lane: impl FnMut(usize) -> Num) -> Self {
        let within = |index: usize| {
            if index < width.into() {
                lane(index)
            } else {
                Num::ZERO
            }
        };
        let lanes = std::array::from_fn(within);
        Self { lanes, width }
    }

    /// How many components it has.
    pub fn width(self) -> u8 {
        self.width
    }

    /// A component, by an index below 3. A number is every component.
    pub fn lane(self, index: usize) -> Num {
        self.lanes[if self.width == 1 { 0 } else { index }]
    }

    /// Its components, then zeros.
    pub fn padded(self) -> V3 {
        self.lanes.into()
    }

    /// A number as a vector of `width` equal components. A vector stays as it is.
    pub(crate) fn widened(self, width: u8) -> Self {
        match self.width {
            1 => Self::from_fn(width, |_| self.lanes[0]),
            _ => self,
        }
    }

    pub(crate) fn narrowed(self, width: u8) -> Self {
        Self::from_fn(width, |index| self.lanes[index])
    }
}

impl<T: Into<Num>> From<T> for Value {
    fn from(number: T) -> Self {
        let number = number.into();
        Self::from_fn(1, |_| number)
    }
}

impl From<V2> for Value {
    fn from(vector: V2) -> Self {
        Self::from_fn(2, |index| vector.to_array()[index])
    }
}

impl From<V3> for Value {
    fn from(vector: V3) -> Self {
        Self::from_fn(3, |index| vector.to_array()[index])
    }
}

/// What an operator gives.
#[derive(Clone, Copy, Debug)]
pub enum Outcome {
    /// A shape.
    Shape(Body),
    /// A field.
    Value(Value),
}

/// A type that an input can be declared with.
pub trait InputType {
    /// What the input takes.
    const KIND: Kind;
    /// Whether it takes a list of them.
    const LIST: bool = false;
    /// What the definition gets.
    type Value;
    /// The type without any [`Lazy`], which is what the builder goes by.
    type Plain;

    /// Fetches the input at `index`.
    fn read(cx: &mut Context, index: usize) -> Self::Value;
}

/// A type of number or vector.
pub trait Numeric: InputType {
    /// Converts a value that has this type.
    fn convert(value: Value) -> Self::Value;
}

/// A type that an operator can give.
pub trait OutputType: InputType {
    /// What the definition returns, or something that converts to it.
    type Result;

    /// Wraps that.
    fn finish(result: Self::Result) -> Outcome;
}

macro_rules! input_types {
    ($($(#[$doc:meta])* $name:ident: $value:ty = |$cx:ident, $index:ident| $read:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub enum $name {}

        impl InputType for $name {
            const KIND: Kind = Kind::$name;
            type Value = $value;
            type Plain = Self;

            fn read($cx: &mut Context, $index: usize) -> $value {
                $read
            }
        }
    )*};
}

fn evaluated<T: Numeric>(cx: &mut Context, index: usize) -> T::Value {
    cx.get(cx.later::<T>(index))
}

input_types! {
    /// A number, evaluated before the definition runs.
    Number: Num = |cx, index| evaluated::<Self>(cx, index);
    /// A vector of two components.
    Vector2: V2 = |cx, index| evaluated::<Self>(cx, index);
    /// A vector of three components.
    Vector3: V3 = |cx, index| evaluated::<Self>(cx, index);
    /// A vector with the dimensions of the operator's shape. In 2D, its `z` is 0.
    Point: V3 = |cx, index| evaluated::<Self>(cx, index);
    /// A number or a vector of either width.
    Any: Value = |cx, index| evaluated::<Self>(cx, index);
    /// A constant whole number.
    Count: u32 = |cx, index| cx.count(index);
    /// One of the strings that the input's `of` option lists.
    Choice: &'static str = |cx, index| cx.choice(index);
    /// The path of an image.
    ImagePath: Picture = |cx, index| cx.picture(index);
    /// A shape of either kind.
    Shape: Later<Body> = |cx, index| cx.later(index);
    /// A 3D shape.
    Solid: Later<Body> = |cx, index| cx.later(index);
    /// A 2D shape.
    Flat: Later<Body> = |cx, index| cx.later(index);
}

macro_rules! numeric_types {
    ($($name:ident = |$value:ident| $convert:expr;)*) => {$(
        impl Numeric for $name {
            fn convert($value: Value) -> Self::Value {
                $convert
            }
        }
    )*};
}

numeric_types! {
    Number = |value| value.lane(0);
    Vector2 = |value| value.padded().xy();
    Vector3 = |value| value.padded();
    Point = |value| value.padded();
    Any = |value| value;
}

macro_rules! output_types {
    ($($name:ident: $result:ty => $outcome:ident;)*) => {$(
        impl OutputType for $name {
            type Result = $result;

            fn finish(result: $result) -> Outcome {
                Outcome::$outcome(result.into())
            }
        }
    )*};
}

output_types! {
    Number: Num => Value;
    Vector2: V2 => Value;
    Vector3: V3 => Value;
    Shape: Body => Shape;
    Solid: Body => Shape;
    Flat: Body => Shape;
}

/// A numeric input that the definition evaluates with [`Context::get`], after it has provided
/// the variables that the input may read.
#[derive(Debug)]
pub struct Lazy<T>(PhantomData<T>);

impl<T: Numeric> InputType for Lazy<T> {
    const KIND: Kind = T::KIND;
    type Value = Later<T>;
    type Plain = T;

    fn read(cx: &mut Context, index: usize) -> Later<T> {
        cx.later(index)
    }
}

/// An input that may be left out. Its default is written `none`.
#[derive(Debug)]
pub struct Maybe<T>(PhantomData<T>);

impl<T: InputType> InputType for Maybe<T> {
    const KIND: Kind = T::KIND;
    const LIST: bool = T::LIST;
    type Value = Option<T::Value>;
    type Plain = Maybe<T::Plain>;

    fn read(cx: &mut Context, index: usize) -> Self::Value {
        cx.is_given(index).then(|| T::read(cx, index))
    }
}

/// A list of numbers or vectors, which is never empty.
#[derive(Debug)]
pub struct List<T>(PhantomData<T>);

impl<T: Numeric> InputType for List<T> {
    const KIND: Kind = T::KIND;
    const LIST: bool = true;
    type Value = Vec<T::Value>;
    type Plain = Self;

    fn read(cx: &mut Context, index: usize) -> Self::Value {
        let items = cx.items::<T>(index).into_iter();
        items.map(|item| cx.get(item)).collect()
    }
}

/// One or more shapes of one kind, written one after another. It must be the first input.
#[derive(Debug)]
pub enum Shapes {}

impl InputType for Shapes {
    const KIND: Kind = Kind::Shape;
    const LIST: bool = true;
    type Value = Vec<Later<Body>>;
    type Plain = List<Shape>;

    fn read(cx: &mut Context, index: usize) -> Self::Value {
        cx.items(index)
    }
}
