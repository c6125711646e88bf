//! Decides which cameras get a canvas of their own and which must share one.
//!
//! In stock Bevy all cameras on a target share textures if their formats agree. That is the cause
//! of most stacking faults, but some stacks rely on it, and those keep it.

use bevy::{
    camera::{CompositingSpace, NormalizedRenderTarget},
    platform::collections::HashMap,
    prelude::*,
    render::render_resource::BlendState,
};

use super::{CameraInfo, CameraKind, CanvasLayout, CanvasStart};
use crate::stock::view::TextureKey;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clear {
    Default,
    Custom,
    Never,
}

/// The parts of a camera's configuration that matter only to the layout.
pub(super) struct Habits {
    pub clear: Clear,
    pub clears_opaque: bool,
    pub writes_back: bool,
    pub tonemaps: bool,
    pub loads_depth: bool,
    pub has_depth_3d: bool,
    pub reads_backdrop: bool,
    /// Whether it reads its last frame's prepass, which Bevy keeps by target.
    pub keeps_prepass: bool,
}

type Member = (CameraInfo, Habits);

/// Fills in every camera's canvas. `cameras` are in Bevy's order. `sees_backdrop_material` is
/// asked only where its answer matters.
pub(super) fn lay_out(
    cameras: &mut [Member],
    size_limit: u32,
    mut sees_backdrop_material: impl FnMut(Entity) -> bool,
) {
    let mut stacks: HashMap<NormalizedRenderTarget, Vec<&mut Member>> = HashMap::new();
    for member in cameras {
        let (camera, habits) = &mut *member;
        if camera.private {
            let start = if habits.clear == Clear::Custom {
                CanvasStart::ClearColor
            } else {
                CanvasStart::Transparent
            };
            camera.canvas = CanvasLayout {
                start,
                holds_ui: true,
                key: habits
                    .keeps_prepass
                    .then_some(TextureKey::Camera(camera.view)),
                ..framed(camera, camera.scale.scale, true, size_limit)
            };
        } else {
            stacks
                .entry(camera.target.clone())
                .or_default()
                .push(member);
        }
    }
    for stack in stacks.values_mut() {
        let starts = starts(stack, &mut sees_backdrop_material);
        lay_out_stack(stack, &starts, size_limit);
    }
}

/// The nearest camera below `index` with which stock Bevy would share its colour textures.
fn color_partner(stack: &[&mut Member], index: usize) -> Option<usize> {
    let textures = |camera: &CameraInfo| {
        let gamma = !camera.hdr && camera.space == CompositingSpace::Srgb;
        camera
            .has_scene
            .then_some((camera.hdr, gamma, camera.msaa, camera.usages))
    };
    let own = textures(&stack[index].0)?;
    (0..index)
        .rev()
        .find(|&below| textures(&stack[below].0) == Some(own))
}

/// The nearest camera below `index` whose depth it loads.
fn depth_partner(stack: &[&mut Member], index: usize) -> Option<usize> {
    let (camera, habits) = &*stack[index];
    let shares_depth =
        |&below: &usize| stack[below].1.has_depth_3d && stack[below].0.msaa == camera.msaa;
    (0..index)
        .rev()
        .filter(|_| habits.loads_depth)
        .find(shares_depth)
}

/// The camera whose layer is lowest in the composite. Nothing lies below it but the clear colour.
fn bottom(stack: &[&mut Member]) -> Option<usize> {
    let before_stock = stack
        .iter()
        .take_while(|member| member.0.kind != CameraKind::Stock)
        .count();
    (0..before_stock).min_by_key(|&index| stack[index].0.layer_order())
}

fn starts(
    stack: &[&mut Member],
    sees_backdrop_material: &mut impl FnMut(Entity) -> bool,
) -> Vec<CanvasStart> {
    let partners: Vec<_> = (0..stack.len())
        .map(|index| color_partner(stack, index))
        .collect();
    let bottom = bottom(stack);
    let mut starts = vec![CanvasStart::ClearColor; stack.len()];
    let mut in_trail = vec![false; stack.len()];
    for (index, (camera, habits)) in stack.iter().map(|member| &**member).enumerate() {
        // With MSAA, Bevy's writeback cancels an upper camera's clear, and Bevy's own first-person
        // example relies on it. Nobody stacks a camera in order to hide another whole.
        let covers = |below: usize| contains(camera.viewport, stack[below].0.viewport);
        let clear_is_cancelled = habits.clear == Clear::Default
            && habits.writes_back
            && camera.msaa != Msaa::Off
            && partners[index].is_some_and(covers);
        if habits.clear == Clear::Never && index == 0 && bottom.is_none_or(|bottom| bottom == 0) {
            starts[index] = CanvasStart::LastFrame;
            in_trail[index] = true;
        } else if habits.clear == Clear::Never || clear_is_cancelled {
            starts[index] = CanvasStart::Transparent;
            in_trail[index] = partners[index].is_some_and(|below| in_trail[below]);
        }
    }

    // From the top down, since a camera that is drawn over must hold all that is below it too.
    let mut drawn_over = vec![false; stack.len()];
    for index in (0..stack.len()).rev() {
        let Some(below) = partners[index].filter(|_| starts[index] == CanvasStart::Transparent)
        else {
            continue;
        };
        let ((camera, habits), (lower, lower_habits)) = (&*stack[index], &*stack[below]);
        let blends_by_hand = camera.blend_state.is_some_and(|blend| {
            blend != BlendState::ALPHA_BLENDING && blend != BlendState::PREMULTIPLIED_ALPHA_BLENDING
        });
        let tonemaps_the_rest = camera.hdr && habits.tonemaps && !lower_habits.tonemaps;
        if drawn_over[index]
            || in_trail[index]
            || camera.kind == CameraKind::Stock
            || camera.space != CompositingSpace::Linear
            || !lower.shown
            || blends_by_hand
            || tonemaps_the_rest
            || habits.loads_depth
            || habits.reads_backdrop
            || sees_backdrop_material(camera.entity)
        {
            starts[index] = CanvasStart::Over(lower.entity);
            drawn_over[below] = true;
        }
    }
    starts
}

fn lay_out_stack(stack: &mut [&mut Member], starts: &[CanvasStart], size_limit: u32) {
    // Cameras that share any texture form a group, named by its lowest member.
    let mut group: Vec<_> = (0..stack.len()).collect();
    let mut drawn_over = vec![false; stack.len()];
    let over: Vec<_> = (0..stack.len())
        .map(|index| {
            color_partner(stack, index).filter(|_| matches!(starts[index], CanvasStart::Over(_)))
        })
        .collect();
    for index in 0..stack.len() {
        for below in [over[index], depth_partner(stack, index)]
            .into_iter()
            .flatten()
        {
            let (kept, merged) = (
                group[below].min(group[index]),
                group[below].max(group[index]),
            );
            group
                .iter_mut()
                .filter(|name| **name == merged)
                .for_each(|name| *name = kept);
        }
        if let Some(below) = over[index] {
            drawn_over[below] = true;
        }
    }

    let bottom = bottom(stack);
    for index in 0..stack.len() {
        let members = || (0..stack.len()).filter(|&other| group[other] == group[index]);
        let is_stock = |other: usize| stack[other].0.kind == CameraKind::Stock;
        let ((camera, habits), lowest) = (&*stack[index], &stack[group[index]].0);
        let in_trail = starts[group[index]] == CanvasStart::LastFrame;
        let shared = in_trail || members().count() > 1;
        let (key, scale) = if members().any(is_stock) {
            (Some(TextureKey::Target), 1.0)
        } else {
            // A camera that loads depth and has none below keeps its last frame's.
            let kept = in_trail
                || stack[group[index]].1.loads_depth
                || members().any(|other| stack[other].1.keeps_prepass);
            (
                kept.then_some(TextureKey::Camera(lowest.view)),
                lowest.scale.scale,
            )
        };
        let blends_by_hand =
            camera.blend_state.is_some() && starts[index] != CanvasStart::Transparent;
        let holds_ui =
            camera.has_scene && (drawn_over[index] || in_trail || !camera.shown || blends_by_hand);
        let whole_target = shared || holds_ui || (camera.passes.unknown_overlay && scale == 1.0);
        let layout = CanvasLayout {
            start: starts[index],
            follows: members()
                .rev()
                .find(|&other| other < index && !is_stock(other))
                .map(|other| stack[other].0.entity),
            replaces: match over[index] {
                Some(below) => stack[below].0.canvas.replaces,
                None => {
                    bottom == Some(index)
                        || (starts[index] == CanvasStart::ClearColor && habits.clears_opaque)
                }
            },
            holds_ui,
            shared,
            key,
            ..framed(camera, scale, whole_target, size_limit)
        };
        stack[index].0.canvas = layout;
    }
}

/// A canvas that stands for the whole target, or for the viewport alone.
fn framed(camera: &CameraInfo, scale: f32, whole_target: bool, size_limit: u32) -> CanvasLayout {
    let (size, viewport) = match whole_target {
        true => (camera.target_size, camera.viewport),
        false => (
            camera.image_size,
            URect::from_corners(UVec2::ZERO, camera.viewport.size()),
        ),
    };
    let scale = scale.min(size_limit as f32 / size.max_element() as f32);
    let scaled = |pixels: UVec2| (pixels.as_vec2() * scale).round().as_uvec2();
    let size = scaled(size).clamp(UVec2::ONE, UVec2::splat(size_limit));
    let min = scaled(viewport.min).min(size - 1);
    let max = scaled(viewport.max).clamp(min + 1, size);
    CanvasLayout {
        size,
        viewport: URect { min, max },
        ..default()
    }
}

pub(crate) fn contains(outer: URect, inner: URect) -> bool {
    outer.min.cmple(inner.min).all() && outer.max.cmpge(inner.max).all()
}
