//! Pictures of cascades' still casters, which cascades with the same place and casters share.

use std::{collections::HashMap, sync::Arc};

use bevy::render::{
    render_resource::{Extent3d, Texture},
    renderer::RenderDevice,
    view::RetainedViewEntity,
};

use super::arrays::{bytes, copyable};

/// How long a texture that holds no picture waits to be used again.
const SPARE_FRAMES: u32 = 60;

struct Slot {
    texture: Arc<Texture>,
    casters: usize,
    spare_frames: u32,
}

#[derive(Default)]
pub(super) struct Stills {
    slots: Vec<Slot>,
    /// The cascades whose pictures are up to date.
    held: HashMap<RetainedViewEntity, Arc<Texture>>,
}

impl Slot {
    fn is_spare(&self) -> bool {
        Arc::strong_count(&self.texture) == 1
    }
}

impl Stills {
    /// Forgets the pictures of cascades that fail `keep`, and frees what is spare or over budget.
    pub fn trim(&mut self, budget: u64, keep: impl Fn(&RetainedViewEntity) -> bool) {
        if self.bytes() > budget {
            *self = Self::default();
        }
        self.held.retain(|cascade, _| keep(cascade));
        self.slots.retain_mut(|slot| {
            slot.spare_frames = if slot.is_spare() {
                slot.spare_frames + 1
            } else {
                0
            };
            slot.spare_frames < SPARE_FRAMES
        });
    }

    pub fn bytes(&self) -> u64 {
        let sizes = self.slots.iter().map(|slot| bytes(slot.texture.size()));
        sizes.sum()
    }

    pub fn get(&self, cascade: RetainedViewEntity) -> Option<Texture> {
        self.held.get(&cascade).map(|texture| (**texture).clone())
    }

    pub fn forget(&mut self, cascade: RetainedViewEntity) {
        self.held.remove(&cascade);
    }

    /// Gives `cascade` the picture of `other`, if that has one.
    pub fn share(
        &mut self,
        cascade: RetainedViewEntity,
        other: RetainedViewEntity,
    ) -> Option<Texture> {
        let texture = self.held.get(&other)?.clone();
        self.held.insert(cascade, texture);
        self.get(cascade)
    }

    /// A texture for a new picture of a layer of `array`. Past the budget, it is taken from
    /// cascades with under half as many casters, if there are any.
    pub fn allot(
        &mut self,
        (cascade, casters): (RetainedViewEntity, usize),
        array: &wgpu::Texture,
        (device, budget): (&RenderDevice, u64),
    ) -> Option<Texture> {
        let size = Extent3d {
            depth_or_array_layers: 1,
            ..array.size()
        };
        self.forget(cascade);
        self.slots
            .retain(|slot| slot.texture.size() == size || !slot.is_spare());
        if !self.slots.iter().any(Slot::is_spare) && self.bytes() + bytes(size) <= budget {
            self.slots.push(Slot {
                texture: Arc::new(copyable(device, "strata still casters", size, array)),
                casters,
                spare_frames: 0,
            });
        }
        let worth = |slot: &Slot| if slot.is_spare() { 0 } else { slot.casters };
        let slot = (self.slots.iter_mut())
            .filter(|slot| slot.texture.size() == size && worth(slot) * 2 < casters)
            .min_by_key(|slot| worth(slot))?;
        self.held
            .retain(|_, texture| !Arc::ptr_eq(texture, &slot.texture));
        self.held.insert(cascade, slot.texture.clone());
        slot.casters = casters;
        self.get(cascade)
    }
}
