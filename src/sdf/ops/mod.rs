//! The operator library, and the means to add to it: see [`operators!`].

pub(super) mod booleans;
pub(super) mod colors;
pub(super) mod conversions;
pub(super) mod copies;
mod define;
pub(super) mod fields;
pub(super) mod flats;
pub(super) mod fractals;
mod geometry;
mod macros;
pub(super) mod materials;
pub(super) mod noises;
pub(super) mod patterns;
pub(super) mod repeats;
pub(super) mod shading;
mod signs;
pub(super) mod solids;
pub(super) mod transforms;
mod types;
pub(super) mod warps;

use std::collections::BTreeMap;

pub(crate) use self::signs::{MINUS, PLUS, SELECT};
pub use self::{define::*, types::*};
pub use super::{
    ir::{FAR, Num, Surface, V2, V3, v2, v3},
    lang::{Body, Context, Later, Picture},
};
pub use crate::operators;

/// The built-in operators, by family.
pub static FAMILIES: &[(&str, &[Operator])] = &[
    ("3D shapes", solids::SOLIDS),
    ("2D shapes", flats::FLATS),
    ("Fractals", fractals::FRACTALS),
    ("Between 2D, 3D and fields", conversions::CONVERSIONS),
    ("Booleans and blends", booleans::BOOLEANS),
    ("Transforms", transforms::TRANSFORMS),
    ("Warps", warps::WARPS),
    ("Mirrors and repeats", repeats::REPEATS),
    ("Copies", copies::COPIES),
    ("Fields", fields::FIELDS),
    ("Noise", noises::NOISES),
    ("Patterns", patterns::PATTERNS),
    ("Colours", colors::COLORS),
    ("Materials and variables", materials::MATERIALS),
    ("Shading of your own", shading::SHADING),
];

/// The operators that source may call. The default has the built-in ones.
#[derive(Clone, Debug)]
pub struct Operators(BTreeMap<&'static str, &'static Operator>);

impl Default for Operators {
    fn default() -> Self {
        let mut operators = Self(BTreeMap::new());
        for (_, family) in FAMILIES {
            operators.add(family);
        }
        operators
    }
}

impl Operators {
    /// Adds operators. Each replaces any other of the same name.
    pub fn add(&mut self, operators: &'static [Operator]) -> &mut Self {
        (self.0).extend(operators.iter().map(|operator| (operator.name, operator)));
        self
    }

    /// The operator with this name.
    pub fn get(&self, name: &str) -> Option<&'static Operator> {
        self.0.get(name).copied()
    }

    /// All of them, in the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = &'static Operator> {
        self.0.values().copied()
    }
}
