//! The components that drive one entity's shape without rebuilding its shader.

use std::collections::BTreeMap;

use bevy::{asset::AsAssetId, platform::collections::HashSet, prelude::*};

use super::{Compiled, Parameter, ParameterValue, Sdf, SdfShape};

pub(super) fn build(app: &mut App) {
    app.register_type::<SdfParameters>()
        .register_type::<SdfClock>()
        .add_systems(Last, report_errors);
}

impl AsAssetId for SdfShape {
    type Asset = Sdf;

    fn as_asset_id(&self) -> AssetId<Sdf> {
        self.id()
    }
}

type ShapeOrValuesChanged = Or<(
    Changed<SdfParameters>,
    Changed<SdfShape>,
    AssetChanged<SdfShape>,
)>;

/// Warns once for each shape, however many entities and frames make the same mistake.
fn report_errors(
    entities: Query<(&SdfShape, &SdfParameters), ShapeOrValuesChanged>,
    shapes: Res<Assets<Sdf>>,
    mut reported: Local<HashSet<(AssetId<Sdf>, ParameterError)>>,
) {
    reported.retain(|&(shape, _)| shapes.contains(shape));
    for (shape, parameters) in &entities {
        let errors = shapes
            .get(shape.id())
            .map(|sdf| parameters.errors(&sdf.compiled));
        for error in errors.into_iter().flatten() {
            if reported.insert((shape.id(), error.clone())) {
                match shape.0.path() {
                    Some(path) => warn!("{path}: {error}"),
                    None => warn!("an SDF shape: {error}"),
                }
            }
        }
    }
}

/// Values for the `param`s of this entity's shape. They can change every frame.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_strata::sdf::{SdfParameters, compile};
/// let shape = compile("param size = (1, 1, 1)\nparam edge = 0.1\nrender box(size, edge)")?;
/// let parameters = SdfParameters::default().with("size", Vec3::new(2.0, 1.0, 3.0));
/// assert_eq!(parameters.values(&shape), [2.0, 1.0, 3.0, 0.1]);
/// # Ok::<(), bevy_strata::sdf::Diagnostics>(())
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default, Clone, PartialEq)]
pub struct SdfParameters {
    values: BTreeMap<String, ParameterValue>,
}

/// Why a value in [`SdfParameters`] is ignored.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum ParameterError {
    /// The shape has no parameter of this name.
    #[error("there is no parameter `{name}`; {}", match known.is_empty() {
        true => "the shape has none".into(),
        false => format!("the shape has `{}`", known.join("`, `")),
    })]
    Unknown {
        /// The name that was set.
        name: String,
        /// The names that the shape has, the most alike first.
        known: Vec<String>,
    },
    /// The value is a vector, and the parameter is a number or a vector of another size.
    #[error("the parameter `{name}` has {wanted} component(s), and was given {given}")]
    WrongSize {
        /// The parameter.
        name: String,
        /// Its number of components.
        wanted: usize,
        /// The value's.
        given: usize,
    },
    /// The value is infinite or NaN.
    #[error("the parameter `{name}` was given a value that is not finite")]
    NotFinite {
        /// The parameter.
        name: String,
    },
}

impl SdfParameters {
    /// Sets a parameter.
    pub fn set(&mut self, name: &str, value: impl Into<ParameterValue>) {
        match self.values.get_mut(name) {
            Some(known) => *known = value.into(),
            None => _ = self.values.insert(name.into(), value.into()),
        }
    }

    /// The same, with one more parameter set.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<ParameterValue>) -> Self {
        self.set(name, value);
        self
    }

    /// The value that is set for a parameter.
    pub fn get(&self, name: &str) -> Option<ParameterValue> {
        self.values.get(name).copied()
    }

    /// Returns a parameter to its default.
    pub fn reset(&mut self, name: &str) {
        self.values.remove(name);
    }

    /// The number for each of a shape's slots. A parameter that is not set, or whose value is one
    /// of the [`errors`](Self::errors), has its default.
    pub fn values(&self, shape: &Compiled) -> Vec<f32> {
        let mut slots = Vec::new();
        for parameter in &shape.parameters {
            let set = self.values.get(&parameter.name);
            let value = set.filter(|value| misfit(parameter, value).is_none());
            let components = value.unwrap_or(&parameter.default).components().iter();
            slots.extend(
                components
                    .cycle()
                    .take(parameter.default.components().len()),
            );
        }
        slots
    }

    /// The values that do not fit a shape.
    pub fn errors(&self, shape: &Compiled) -> Vec<ParameterError> {
        let mut errors = Vec::new();
        let mut matched = 0;
        for parameter in &shape.parameters {
            if let Some(value) = self.values.get(&parameter.name) {
                matched += 1;
                errors.extend(misfit(parameter, value));
            }
        }
        let unknown = self
            .values
            .keys()
            .filter(|name| shape.parameter(name).is_none());
        for name in unknown.take((self.values.len() - matched).min(LISTED)) {
            let mut known: Vec<_> = shape.parameters.iter().map(|p| p.name.clone()).collect();
            known.sort_by_cached_key(|known| strsim::osa_distance(name, known));
            known.truncate(LISTED);
            let name = name.clone();
            errors.push(ParameterError::Unknown { name, known });
        }
        errors
    }
}

/// How many unknown names are reported, and how many known ones with each.
const LISTED: usize = 8;

fn misfit(parameter: &Parameter, value: &ParameterValue) -> Option<ParameterError> {
    let (wanted, given) = (
        parameter.default.components().len(),
        value.components().len(),
    );
    let name = || parameter.name.clone();
    if given != 1 && given != wanted {
        let name = name();
        return Some(ParameterError::WrongSize {
            name,
            wanted,
            given,
        });
    }
    let is_finite = value.components().iter().all(|part| part.is_finite());
    (!is_finite).then(|| ParameterError::NotFinite { name: name() })
}

/// Sets what `time` is in this entity's shape. Without it, `time` is the app's elapsed time, which
/// wraps every hour by default.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default, Clone, PartialEq)]
pub struct SdfClock {
    /// The time. It stays put unless the app changes it.
    pub seconds: f32,
}
