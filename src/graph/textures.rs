//! Which texture stands behind each output, and which textures share memory.

use std::{collections::HashMap, hash::Hash};

use super::{
    Body, GraphError, PlannedTexture, Slot, SlotReason, Storage, compile::Flat, sort::Lists,
};

/// A texture or an imported target, through all the versions that nodes draw into it.
pub(super) struct Resource<S> {
    pub shape: S,
    pub kind: ResourceKind,
    /// The node and output position that first named it.
    pub origin: (usize, usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ResourceKind {
    Description,
    Transient,
    Imported,
}

/// What stands behind one output.
#[derive(Clone, Copy, Default)]
pub(super) struct Backing {
    pub resource: Option<usize>,
    /// The value that the output draws over.
    pub replaces: Option<usize>,
}

pub(super) struct Resources<S> {
    pub all: Vec<Resource<S>>,
    /// By value.
    pub backing: Vec<Backing>,
}

/// Follows textures from the outputs that make them along the nodes that draw in place.
pub(super) fn resolve<B: Body>(
    flat: &Flat<B>,
    order: &[usize],
) -> Result<Resources<B::Shape>, GraphError> {
    let mut all: Vec<Resource<B::Shape>> = Vec::new();
    let mut backing = vec![Backing::default(); flat.value_count()];
    let mut imported = HashMap::new();
    for &node in order {
        let entry = flat.nodes[node];
        for (position, output) in entry.declaration.outputs.iter().enumerate() {
            let value = flat.value(node, position);
            let mut storage = &output.storage;
            while let Storage::InPlace(input, Some(fallback)) = storage
                && flat.value_at(node, input)?.is_none()
            {
                storage = fallback;
            }
            let (shape, kind) = match storage {
                Storage::Value => continue,
                Storage::InPlace(input, _) => {
                    let replaces = flat.value_at(node, input)?;
                    let resource = replaces.and_then(|earlier| backing[earlier].resource);
                    backing[value] = Backing { resource, replaces };
                    continue;
                }
                Storage::Describes(shape) => (shape.clone(), ResourceKind::Description),
                Storage::Transient(shape) => (shape.clone(), ResourceKind::Transient),
                Storage::Derived(input, derive) => {
                    let model = flat
                        .value_at(node, input)?
                        .and_then(|model| backing[model].resource)
                        .ok_or_else(|| GraphError::NoShape {
                            node: entry.name.clone(),
                            output: output.name,
                            input,
                        })?;
                    (derive(&all[model].shape), ResourceKind::Transient)
                }
                Storage::Imported(shape) => {
                    let resource = *imported.entry(shape).or_insert(all.len());
                    if resource < all.len() {
                        backing[value].resource = Some(resource);
                        continue;
                    }
                    (shape.clone(), ResourceKind::Imported)
                }
            };
            backing[value].resource = Some(all.len());
            all.push(Resource {
                shape,
                kind,
                origin: (node, position),
            });
        }
    }
    Ok(Resources { all, backing })
}

/// Gives each texture a slot. `needs` has the shape and usage of each of `textures`, which are in
/// order of first use; taking any free slot of the right shape is then optimal.
pub(super) fn assign_slots<S: Clone + Eq + Hash>(
    textures: &mut [PlannedTexture],
    needs: &[(&S, u32)],
    step_count: usize,
    share: bool,
) -> Vec<Slot<S>> {
    let ending_at = Lists::group(
        step_count,
        textures
            .iter()
            .enumerate()
            .map(|(index, texture)| (texture.last, index)),
    );
    let mut slots: Vec<Slot<S>> = Vec::new();
    let mut finished: HashMap<&S, Vec<usize>> = HashMap::new();
    let mut released_up_to = 0;
    for (index, &(shape, usage)) in needs.iter().enumerate() {
        while share && released_up_to < textures[index].first {
            for &over in ending_at.of(released_up_to) {
                finished.entry(needs[over].0).or_default().push(over);
            }
            released_up_to += 1;
        }
        let (slot, reason) = match finished.get_mut(shape).and_then(Vec::pop) {
            Some(earlier) => (textures[earlier].slot, SlotReason::Follows(earlier)),
            None => {
                slots.push(Slot {
                    shape: shape.clone(),
                    usage: 0,
                });
                let reason = if share {
                    SlotReason::NoneFree
                } else {
                    SlotReason::SharingOff
                };
                (slots.len() - 1, reason)
            }
        };
        slots[slot].usage |= usage;
        textures[index].slot = slot;
        textures[index].reason = reason;
    }
    slots
}
