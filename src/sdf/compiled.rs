//! What the compiler makes.

use std::ops::RangeInclusive;

use bevy::{
    math::{Vec2, Vec3},
    reflect::Reflect,
};
use serde::{Deserialize, Serialize};

use super::ir::Program;

/// A shape, ready to be drawn or queried.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compiled {
    /// Its instructions.
    pub program: Program,
    /// The same as a WGSL module, which [`wgsl`](super::wgsl) describes.
    pub wgsl: String,
    /// Its live values, in the order of the source.
    pub parameters: Vec<Parameter>,
    /// The names that [`Program::part`] indexes.
    pub parts: Vec<String>,
    /// The paths in the asset folder of the images that its materials read.
    pub textures: Vec<String>,
    #[serde(skip)]
    pub(super) origin: super::explain::Origin,
}

impl Compiled {
    /// The default for each parameter slot.
    pub fn defaults(&self) -> Vec<f32> {
        let defaults = self.parameters.iter().map(|parameter| &parameter.default);
        defaults
            .flat_map(ParameterValue::components)
            .copied()
            .collect()
    }

    /// The parameter with this name.
    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters
            .iter()
            .find(|parameter| parameter.name == name)
    }
}

/// A value that can change without a new shader.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// Its name. One in a library that was used `as b` is `b.name`.
    pub name: String,
    /// Its value unless it is set, which also fixes its type.
    pub default: ParameterValue,
    /// The range for a slider. Values outside it are allowed.
    pub range: Option<RangeInclusive<f32>>,
    /// The slot of its first component.
    pub slot: u32,
}

/// A number or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Reflect, Serialize, Deserialize)]
#[serde(into = "Vec<f32>", try_from = "Vec<f32>")]
pub enum ParameterValue {
    /// A number, which also sets every component of a vector parameter.
    Number(f32),
    /// A 2D vector.
    Vec2(Vec2),
    /// A 3D vector or a colour.
    Vec3(Vec3),
}

impl ParameterValue {
    /// Its one, two or three numbers.
    pub fn components(&self) -> &[f32] {
        match self {
            Self::Number(number) => std::slice::from_ref(number),
            Self::Vec2(vector) => AsRef::<[f32; 2]>::as_ref(vector),
            Self::Vec3(vector) => AsRef::<[f32; 3]>::as_ref(vector),
        }
    }
}

impl From<f32> for ParameterValue {
    fn from(number: f32) -> Self {
        Self::Number(number)
    }
}

impl From<Vec2> for ParameterValue {
    fn from(vector: Vec2) -> Self {
        Self::Vec2(vector)
    }
}

impl From<Vec3> for ParameterValue {
    fn from(vector: Vec3) -> Self {
        Self::Vec3(vector)
    }
}

impl From<ParameterValue> for Vec<f32> {
    fn from(value: ParameterValue) -> Self {
        value.components().to_vec()
    }
}

impl TryFrom<Vec<f32>> for ParameterValue {
    type Error = &'static str;

    fn try_from(components: Vec<f32>) -> Result<Self, Self::Error> {
        match components[..] {
            [x] => Ok(x.into()),
            [x, y] => Ok(Vec2::new(x, y).into()),
            [x, y, z] => Ok(Vec3::new(x, y, z).into()),
            _ => Err("a value has one, two or three numbers"),
        }
    }
}
