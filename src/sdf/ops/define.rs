//! What is known about an operator before it runs.

use super::{Context, InputType, Outcome};
use crate::sdf::lang::limits;

/// What an input takes, or what an operator or a variable gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A number.
    Number,
    /// A vector of two components.
    Vector2,
    /// A vector of three components.
    Vector3,
    /// A vector with as many components as the operator's shape has dimensions.
    Point,
    /// A number or either vector.
    Any,
    /// A whole number that is known while compiling.
    Count,
    /// One of a few strings.
    Choice,
    /// The path of an image.
    ImagePath,
    /// A shape of either kind. All such inputs of one operator, and its result, are alike.
    Shape,
    /// A 3D shape.
    Solid,
    /// A 2D shape.
    Flat,
}

impl Kind {
    /// Whether it is any kind of shape.
    pub fn is_shape(self) -> bool {
        matches!(self, Self::Shape | Self::Solid | Self::Flat)
    }
}

/// One input of an operator. Its `const` methods are the options that [`operators!`] takes in
/// square brackets.
///
/// [`operators!`]: crate::operators
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Input {
    /// Its name.
    pub name: &'static str,
    /// What it takes, or what the items of its list are.
    pub kind: Kind,
    /// Whether it takes a list.
    pub list: bool,
    /// Its default as source text, or `none` if it may simply be left out.
    pub default: Option<&'static str>,
    /// The least and the most that a count may be. The least is also a list's shortest length.
    pub range: (u32, u32),
    /// The input that is evaluated before this one, and whose providers this one may read.
    pub after: Option<&'static str>,
    /// Whether it is evaluated only at a hit, as a material's inputs are.
    pub at_hit: bool,
    /// Whether it exists only when the operator is given a 3D shape.
    pub solid_only: bool,
    /// How often it is evaluated, before counts multiply that.
    pub repeats: u32,
    reads: &'static str,
    choices: &'static str,
    times: &'static str,
}

impl Input {
    /// An input with no options.
    pub const fn new<T: InputType>(name: &'static str, default: Option<&'static str>) -> Self {
        Self {
            name,
            kind: T::KIND,
            list: T::LIST,
            default,
            range: (1, limits::OPERATORS as u32),
            after: None,
            at_hit: false,
            solid_only: false,
            repeats: 1,
            reads: "",
            choices: "",
            times: "",
        }
    }

    /// Lets it read these of the operator's variables, named with spaces between them.
    pub const fn reads(mut self, variables: &'static str) -> Self {
        self.reads = variables;
        self
    }

    /// Lists the choices, with spaces between them.
    pub const fn of(mut self, choices: &'static str) -> Self {
        self.choices = choices;
        self
    }

    /// Says that it is evaluated once for each combination of these counts and lists' items.
    pub const fn times(mut self, counts: &'static str) -> Self {
        self.times = counts;
        self
    }

    /// Says that it is evaluated up to this many times.
    pub const fn repeats(mut self, times: u32) -> Self {
        self.repeats = times;
        self
    }

    /// Limits a count, or sets the shortest length of a list.
    pub const fn within(mut self, least: u32, most: u32) -> Self {
        self.range = (least, most);
        self
    }

    /// Says that it is evaluated after `input`, and so may read the providers in it.
    pub const fn after(mut self, input: &'static str) -> Self {
        self.after = Some(input);
        self
    }

    /// Makes it a material's input, which colours the input `shape`.
    pub const fn paints(mut self, shape: &'static str) -> Self {
        self.at_hit = true;
        self.after(shape)
    }

    /// Leaves it out when the operator is given a 2D shape.
    pub const fn in_3d(mut self) -> Self {
        self.solid_only = true;
        self
    }

    /// Whether it may read this variable of its own operator.
    pub fn may_read(&self, variable: &str) -> bool {
        self.reads.split(' ').any(|name| name == variable)
    }

    /// The strings that a choice may be.
    pub fn choices(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.choices.split_whitespace()
    }

    /// Whether its shapes are written one after another, as those of `union` are.
    pub fn is_variadic(&self) -> bool {
        self.list && self.kind.is_shape()
    }

    pub(crate) fn is_repeated_by(&self, count: &str) -> bool {
        !self.times.is_empty() && self.times.split(' ').any(|name| name == count)
    }

    pub(crate) fn is_repeated(&self) -> bool {
        self.repeats > 1 || !self.times.is_empty()
    }
}

/// A value that an operator provides to what is upstream of it.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    /// Its name.
    pub name: &'static str,
    /// Other names that source may use for it, such as RayTK's.
    pub aliases: &'static [&'static str],
    /// Its type. With [`Kind::Any`], it has the type of the input of the same name.
    pub kind: Kind,
    /// What it means.
    pub doc: &'static str,
}

impl Variable {
    /// Its name, and then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }
}

/// The one definition of an operator, as [`operators!`](crate::operators) writes it.
#[derive(Debug)]
pub struct Operator {
    /// Its name in source.
    pub name: &'static str,
    /// What it does.
    pub doc: &'static str,
    /// A whole file, or just an expression, that shows it off.
    pub example: &'static str,
    /// Its inputs, in order.
    pub inputs: &'static [Input],
    /// Its variables.
    pub variables: &'static [Variable],
    /// What it gives.
    pub output: Kind,
    /// A promise that its distance changes no faster than the position, jumps apart, whenever that
    /// holds for its shapes and its other inputs have no gradient.
    pub steady: bool,
    /// Computes its result.
    pub build: fn(&mut Context) -> Outcome,
}

impl Operator {
    /// Its example as a whole file. A field is shown as the colour of a square from -1 to 1.
    pub fn example_source(&self) -> String {
        match self.example {
            source if source.contains("render ") => source.into(),
            shape
                if self.output.is_shape()
                    || ["material(", "shade("]
                        .iter()
                        .any(|call| shape.contains(call)) =>
            {
                format!("render {shape}")
            }
            field => {
                format!("render box((2, 2, 0.01)) |> material(color: {field}, reflectance: 0)")
            }
        }
    }
}

/// A Rust identifier without any `r#`.
#[doc(hidden)]
pub const fn plain_name(identifier: &'static str) -> &'static str {
    match identifier.as_bytes() {
        [b'r', b'#', ..] => identifier.split_at(2).1,
        _ => identifier,
    }
}
