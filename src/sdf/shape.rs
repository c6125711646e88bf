//! The component that puts a shape in the scene.

use std::sync::Arc;

use bevy::{
    camera::{
        primitives::Aabb,
        visibility::{NoAutoAabb, VisibilityClass, VisibilitySystems, add_visibility_class},
    },
    math::{Affine3A, Vec3A},
    platform::collections::HashMap,
    prelude::*,
};

use super::{
    Sdf, SdfClock, SdfParameters,
    prune::{Envelopes, Field, Tape},
    trace::{HORIZON, is_invertible},
};

/// Draws an [`Sdf`] at this entity's transform, lit and shadowed as a mesh would be.
///
/// [`SdfParameters`] and [`SdfClock`] change it live. Visibility, render layers,
/// `NotShadowCaster` and `NotShadowReceiver` mean what they do for a mesh. Its `Aabb` is kept up
/// to date.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_strata::sdf::SdfShape;
/// fn setup(mut commands: Commands, assets: Res<AssetServer>) {
///     commands.spawn((SdfShape(assets.load("ring.sdf")), Transform::from_xyz(0.0, 1.0, 0.0)));
/// }
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Deref, DerefMut, Reflect)]
#[reflect(Component, Clone, Debug, Default, PartialEq)]
#[require(Transform, Visibility, VisibilityClass, CurrentField)]
#[component(on_add = add_visibility_class::<SdfShape>)]
pub struct SdfShape(pub Handle<Sdf>);

/// An entity's shape in this frame, once its asset has loaded.
#[derive(Component, Default)]
pub(super) struct CurrentField(pub Option<Field>);

impl CurrentField {
    /// The field and its map to the world, unless that squashes it to nothing.
    pub fn placed(&self, transform: &GlobalTransform) -> Option<(&Field, Affine3A)> {
        let (field, mut transform) = (self.0.as_ref()?, transform.affine());
        // As for a sprite, the scale across a flat shape's plane may be anything, even 0.
        if field.tape.program().flat {
            let Mat3A {
                x_axis,
                y_axis,
                z_axis,
            } = transform.matrix3;
            let across = x_axis.cross(y_axis).normalize_or_zero();
            let length = x_axis.length().min(y_axis.length());
            transform.matrix3.z_axis = across * length.copysign(across.dot(z_axis));
        }
        is_invertible(&transform).then_some((field, transform))
    }
}

pub(super) fn build(app: &mut App) {
    app.register_type::<SdfShape>().add_systems(
        PostUpdate,
        update_fields.in_set(VisibilitySystems::CalculateBounds),
    );
}

/// What all the entities with one asset share.
struct Shared {
    envelopes: Envelopes,
    defaults: Arc<[f32]>,
    reads_time: bool,
    in_use: bool,
}

impl Shared {
    fn new(sdf: &Sdf) -> Self {
        Self {
            envelopes: Envelopes::new(Arc::new(Tape::new(sdf.compiled.clone()))),
            defaults: sdf.compiled.defaults().into(),
            reads_time: sdf.compiled.program.reads_time(),
            in_use: true,
        }
    }
}

type Shape = (
    Entity,
    &'static SdfShape,
    Option<&'static SdfParameters>,
    Option<&'static SdfClock>,
    &'static mut CurrentField,
    (Option<&'static mut Aabb>, Has<NoAutoAabb>),
);

fn update_fields(
    mut commands: Commands,
    mut shapes: Query<Shape>,
    assets: Res<Assets<Sdf>>,
    time: Option<Res<Time>>,
    mut shared: Local<HashMap<AssetId<Sdf>, Shared>>,
) {
    let now = time.map_or(0.0, |time| time.elapsed_secs_wrapped());
    for (entity, shape, parameters, clock, mut current, (aabb, keeps_aabb)) in &mut shapes {
        let Some(sdf) = assets.get(&shape.0) else {
            current.0 = None;
            continue;
        };
        let shared = shared.entry(shape.id()).or_insert_with(|| Shared::new(sdf));
        if !Arc::ptr_eq(&shared.envelopes.tape.compiled, &sdf.compiled) {
            *shared = Shared::new(sdf);
        }
        shared.in_use = true;

        let params = parameters.map_or_else(
            || shared.defaults.clone(),
            |set| set.values(&sdf.compiled).into(),
        );
        let seconds = clock.map_or(now, |clock| clock.seconds);
        let seconds = if shared.reads_time { seconds } else { 0.0 };
        let is_current = |field: &Field| {
            Arc::ptr_eq(&field.tape, &shared.envelopes.tape)
                && field.params == params
                && field.time == seconds
        };
        if !current.0.as_ref().is_some_and(is_current) {
            current.0 = Some(shared.envelopes.field(params, seconds));
        }

        let bounds = current.0.as_ref().and_then(|field| field.envelope.bounds);
        let bounds = bounds.map_or_else(Aabb::default, |bounds| {
            let reach = Vec3A::splat(HORIZON);
            // An f32 cannot place a near side beside one at the horizon, so it is moved out a little.
            let (min, max) = (bounds.min.max(-reach), bounds.max.min(reach));
            Aabb {
                center: (min + max) / 2.0,
                half_extents: (max - min) * 0.500_001,
            }
        });
        match aabb {
            _ if keeps_aabb => {}
            Some(mut aabb) => _ = aabb.set_if_neq(bounds),
            None => _ = commands.entity(entity).try_insert(bounds),
        }
    }
    shared.retain(|_, shared| std::mem::take(&mut shared.in_use));
}
