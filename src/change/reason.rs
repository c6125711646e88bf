//! Why something is drawn again.

use std::{fmt, sync::Arc};

use bevy::{ecs::entity::EntityHashMap, prelude::*};

/// Why a node's result may differ from the last frame's. Entities are the main world's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It has not been drawn before.
    First,
    /// The camera, the node's options or its edges have changed.
    Configured,
    /// The last picture may lack something that was compiling or loading.
    Incomplete,
    /// [`Invalidate`](crate::layer::Invalidate) was inserted.
    Requested,
    /// The layer's [`Redraw`](crate::layer::Redraw) policy says so.
    Policy,
    /// Caching is switched off.
    CachingOff,
    /// This component of this entity was added, changed or removed.
    Component(Entity, Arc<str>),
    /// This entity came into view or left it.
    Visibility(Entity),
    /// This resource has changed.
    Resource(Arc<str>),
    /// An asset of this type has changed.
    Asset(Arc<str>),
    /// This module reports work.
    Module(Arc<str>),
    /// This is not known to be still: a material, a system, an effect, a node or a target.
    Unproved(Arc<str>),
    /// Motion vectors or light clusters are catching up with an earlier change.
    Settling,
    /// Nothing has changed, and verify mode checks that.
    Verifying,
}

impl Reason {
    /// Whether even a layer that is drawn on demand must be drawn for it.
    pub fn overrides_policy(&self) -> bool {
        self.weight() == 3
    }

    fn weight(&self) -> u8 {
        match self {
            Self::First | Self::Configured | Self::Incomplete | Self::Requested | Self::Policy => 3,
            Self::Settling => 1,
            Self::Verifying => 0,
            _ => 2,
        }
    }

    /// Puts this reason in `slot`, unless that has one as weighty.
    pub(crate) fn add_to(self, slot: &mut Option<Self>) {
        if slot
            .as_ref()
            .is_none_or(|held| held.weight() < self.weight())
        {
            *slot = Some(self);
        }
    }

    pub(super) fn add_to_entry(self, reasons: &mut EntityHashMap<Self>, entity: Entity) {
        if reasons
            .get(&entity)
            .is_none_or(|held| held.weight() < self.weight())
        {
            reasons.insert(entity, self);
        }
    }

    /// The first of the weightiest.
    pub(crate) fn weightiest<'a>(
        reasons: impl IntoIterator<Item = Option<&'a Self>>,
    ) -> Option<Self> {
        reasons
            .into_iter()
            .flatten()
            .min_by_key(|reason| std::cmp::Reverse(reason.weight()))
            .cloned()
    }

    /// The entity that it is about, if any.
    pub fn entity(&self) -> Option<Entity> {
        match self {
            Self::Component(entity, _) | Self::Visibility(entity) => Some(*entity),
            _ => None,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::First => write!(f, "it is the first frame"),
            Self::Configured => write!(f, "the configuration changed"),
            Self::Incomplete => write!(f, "something was still compiling or loading"),
            Self::Requested => write!(f, "it was invalidated"),
            Self::Policy => write!(f, "its redraw policy says so"),
            Self::CachingOff => write!(f, "caching is off"),
            Self::Component(entity, component) => write!(f, "`{component}` of {entity} changed"),
            Self::Visibility(entity) => write!(f, "{entity} came into view or left it"),
            Self::Resource(resource) => write!(f, "`{resource}` changed"),
            Self::Asset(asset) => write!(f, "an asset of type `{asset}` changed"),
            Self::Module(module) => write!(f, "module `{module}` has work"),
            Self::Unproved(what) => write!(f, "`{what}` is not known to be still"),
            Self::Settling => write!(f, "an earlier change is settling"),
            Self::Verifying => write!(f, "verify mode is on"),
        }
    }
}
