//! The drawables that have changed in this frame.

use bevy::{prelude::*, render::sync_world::MainEntity};

use super::Reason;

/// A map from entities to reasons that costs a few nanoseconds an entity, as every mesh may move.
#[derive(Default)]
pub(super) struct Marks {
    entities: Vec<MainEntity>,
    /// By entity index: 0, or one more than a position in `reasons`.
    reason_of: Vec<u32>,
    reasons: Vec<Reason>,
}

impl Marks {
    pub fn clear(&mut self) {
        for entity in self.entities.drain(..) {
            self.reason_of[entity.index_u32() as usize] = 0;
        }
        self.reasons.clear();
    }

    /// Marks entities for one reason. A [`Reason::Component`] of [`Entity::PLACEHOLDER`] stands
    /// for each entity's own.
    pub fn add(&mut self, entities: impl IntoIterator<Item = Entity>, reason: Reason) {
        self.reasons.push(reason);
        for entity in entities {
            let index = entity.index_u32() as usize;
            if self.reason_of.len() <= index {
                self.reason_of.resize(index + 1, 0);
            }
            if self.reason_of[index] == 0 {
                self.reason_of[index] = self.reasons.len() as u32;
                self.entities.push(entity.into());
            }
        }
    }

    pub fn entities(&self) -> &[MainEntity] {
        &self.entities
    }

    pub fn get(&self, entity: MainEntity) -> Option<Reason> {
        let position = self
            .reason_of
            .get(entity.index_u32() as usize)?
            .checked_sub(1)?;
        Some(match self.reasons[position as usize].clone() {
            Reason::Component(of, component) if of == Entity::PLACEHOLDER => {
                Reason::Component(entity.id(), component)
            }
            reason => reason,
        })
    }
}
