//! Which steps of the plan must run in this frame.

use bevy::{camera::NormalizedRenderTarget, prelude::*};

use super::{FramePlan, Outcome, Pool};
use crate::{
    change::{Changes, Reason},
    graph::{KeepReason, Step},
};

/// A node's answer to whether its outputs will differ from the last frame's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// They may.
    Changed(Reason),
    /// Only if its inputs do. The node runs whenever a node that reads it does.
    FollowsInputs,
    /// No, whatever its inputs do: it has kept its outputs and has set them. It does not run, and
    /// nor does what only it reads.
    Kept,
}

impl Verdict {
    /// [`Changed`](Self::Changed) if `options` differ from those in `last`, which they replace.
    pub fn compare<T: PartialEq>(last: &mut Option<T>, options: T) -> Self {
        match last.replace(options) {
            None => Self::Changed(Reason::First),
            earlier if earlier == *last => Self::FollowsInputs,
            Some(_) => Self::Changed(Reason::Configured),
        }
    }

    /// This verdict, or a change for `reason` if there is one.
    pub fn or_changed(self, reason: Option<Reason>) -> Self {
        let own = match &self {
            Self::Changed(own) => Some(own),
            _ => None,
        };
        Reason::weightiest([own, reason.as_ref()]).map_or(self, Self::Changed)
    }
}

/// Tells those who show an image that a step draws to it.
pub(super) fn note_drawn_images(plan: &FramePlan, step: &Step, world: &mut World) {
    for import in plan
        .outputs(step)
        .iter()
        .filter(|output| output.replaces.is_some())
        .filter_map(|output| output.import)
    {
        if let Pool::Target(NormalizedRenderTarget::Image(image)) = &plan.imports[import].pool {
            world
                .resource_mut::<Changes>()
                .image_is_drawn(image.handle.id());
        }
    }
}

/// Marks as cached each step that no changed output of the graph needs.
pub(super) fn skip_unneeded(
    plan: &FramePlan,
    reasons: &[Option<Reason>],
    outcomes: &mut [Outcome],
) {
    let mut needed = vec![false; plan.steps.len()];
    for (position, step) in plan.steps.iter().enumerate().rev() {
        let is_root =
            !matches!(step.reason, KeepReason::NeededBy(_)) && reasons[position].is_some();
        if !needed[position] && !is_root && outcomes[position] == Outcome::Ran {
            outcomes[position] = Outcome::Cached;
        }
        if outcomes[position] != Outcome::Cached && (needed[position] || is_root) {
            plan.inputs(step)
                .iter()
                .for_each(|input| needed[input.from] = true);
        }
    }
}
