//! What a camera leaves out.

use std::{any::TypeId, sync::Arc};

use bevy::{
    camera::{
        primitives::{Aabb, Frustum},
        visibility::RenderLayers,
    },
    prelude::*,
};

/// Narrows what a camera draws, pass by pass. Bevy's own culling, by the camera's frustum and
/// render layers, comes first; a filter only removes.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_strata::prelude::*;
/// #[derive(Component)]
/// struct Roof;
///
/// // Roofs are hidden from this camera, and still cast their shadows.
/// let cull = Cull { forward: Filter::default().without::<Roof>(), ..default() };
/// ```
#[derive(Component, Clone, Default, Reflect)]
#[reflect(Component, Default)]
pub struct Cull {
    /// What is drawn, in the deferred pass too.
    pub forward: Filter,
    /// Which of those are also in the depth, normal and motion prepass.
    pub prepass: Filter,
    /// What casts shadows. Point and spot shadow maps are shared, so they lose a caster only when
    /// every camera that sees the light leaves it out.
    pub shadow_casters: Filter,
}

impl Cull {
    /// The same filter for what is drawn and what casts shadows.
    pub fn all(filter: Filter) -> Self {
        Self {
            forward: filter.clone(),
            prepass: default(),
            shadow_casters: filter,
        }
    }

    /// The filter for one kind of pass.
    pub fn filter(&self, mode: LightMode) -> &Filter {
        match mode {
            LightMode::Forward => &self.forward,
            LightMode::Prepass => &self.prepass,
            LightMode::ShadowCaster => &self.shadow_casters,
        }
    }
}

/// The kind of pass that a mesh list is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Reflect, serde::Deserialize)]
pub enum LightMode {
    /// The passes that shade.
    #[default]
    Forward,
    /// The depth, normal and motion prepass.
    Prepass,
    /// Shadow maps.
    ShadowCaster,
}

/// A component used as a tag. An entity has the tags of its ancestors, so one on the root of a
/// glTF scene covers all its meshes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
pub struct Tag(pub TypeId);

impl Tag {
    /// The tag that component `C` stands for.
    pub fn of<C: Component>() -> Self {
        Self(TypeId::of::<C>())
    }

    fn is_on(self, entity: EntityRef, world: &World) -> bool {
        let parent = |entity: &EntityRef| world.get_entity(entity.get::<ChildOf>()?.parent()).ok();
        // The bound ends the walk in a hierarchy that has been made circular.
        std::iter::successors(Some(entity), parent)
            .take(4096)
            .any(|entity| entity.contains_type_id(self.0))
    }
}

type Predicate = Arc<dyn Fn(EntityRef, &World) -> bool + Send + Sync>;

/// Conditions that an entity must all meet to be drawn. The default lets everything through.
#[derive(Clone, Default, Reflect)]
#[reflect(Default)]
pub struct Filter {
    /// It must be on one of these render layers.
    pub layers: Option<RenderLayers>,
    /// Its bounds, or else its origin, must touch this frustum.
    pub frustum: Option<Frustum>,
    /// It must have all these tags.
    pub with: Vec<Tag>,
    /// It must have none of these.
    pub without: Vec<Tag>,
    #[reflect(ignore)]
    predicates: Vec<Predicate>,
}

impl Filter {
    /// Keeps only entities on one of these render layers.
    pub fn on_layers(mut self, layers: RenderLayers) -> Self {
        self.layers = Some(layers);
        self
    }

    /// Keeps only entities that touch this frustum.
    pub fn within(mut self, frustum: Frustum) -> Self {
        self.frustum = Some(frustum);
        self
    }

    /// Keeps only entities that have a `C`, or an ancestor with one.
    pub fn with<C: Component>(mut self) -> Self {
        self.with.push(Tag::of::<C>());
        self
    }

    /// Leaves out entities that have a `C`, or an ancestor with one.
    pub fn without<C: Component>(mut self) -> Self {
        self.without.push(Tag::of::<C>());
        self
    }

    /// Keeps only entities for which `keep` is true. It is asked in every frame, in the main world.
    pub fn when(
        mut self,
        keep: impl Fn(EntityRef, &World) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.predicates.push(Arc::new(keep));
        self
    }

    pub(crate) fn keeps_everything(&self) -> bool {
        self.layers.is_none()
            && self.frustum.is_none()
            && self.with.is_empty()
            && self.without.is_empty()
            && self.predicates.is_empty()
    }

    /// Whether a main-world entity meets every condition.
    pub fn keeps(&self, entity: EntityRef, world: &World) -> bool {
        let on_layers = |layers: &RenderLayers| {
            layers.intersects(entity.get::<RenderLayers>().unwrap_or_default())
        };
        let touches = |frustum: &Frustum| {
            let bounds = entity.get::<Aabb>().copied().unwrap_or_default();
            let transform = entity.get::<GlobalTransform>().copied().unwrap_or_default();
            frustum.intersects_obb(&bounds, &transform.affine(), true, true)
        };
        self.layers.as_ref().is_none_or(on_layers)
            && self.frustum.as_ref().is_none_or(touches)
            && self.with.iter().all(|tag| tag.is_on(entity, world))
            && !self.without.iter().any(|tag| tag.is_on(entity, world))
            && self.predicates.iter().all(|keep| keep(entity, world))
    }
}
