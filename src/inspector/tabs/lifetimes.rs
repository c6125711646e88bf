//! A grid of passes against textures: who reads and writes what, for how long, in which memory.

use std::{collections::BTreeSet, f32::consts::FRAC_PI_4};

use bevy::prelude::World;
use egui::{
    Align2, FontId, Rect, ScrollArea, Sense, Ui, Vec2, WidgetType, epaint::TextShape, pos2, vec2,
};

use crate::{
    graph::Step,
    inspector::{
        frame::{Frame, slot_bytes, slot_reason},
        link::Tap,
        panel::Common,
        stack,
        theme::{self, FAINT, TEXT},
        widgets::{line, mebibytes, named},
    },
    runtime::FramePlan,
};

const CELL: f32 = 24.0;
/// The room for the names of textures, and of passes.
const MARGIN: Vec2 = vec2(500.0, 104.0);

struct Life {
    name: String,
    shape: String,
    bytes: u64,
    /// None for an image that is kept from frame to frame.
    slot: Option<usize>,
    why: String,
    /// The steps that use it, in order, with the output of each that writes it.
    uses: Vec<(usize, Option<Tap>)>,
}

fn transients(frame: &Frame) -> Vec<Life> {
    let plan = &frame.plan;
    let mut lives = Vec::from_iter(plan.textures.iter().map(|texture| {
        let shape = &plan.slots[texture.slot].shape;
        let samples = match shape.samples {
            1 => String::new(),
            samples => format!(" ×{samples}"),
        };
        Life {
            name: format!(
                "{}.{}",
                frame.title(texture.first),
                plan.output(texture.value).port
            ),
            shape: format!(
                "{}×{} {:?}{samples}",
                shape.size.x, shape.size.y, shape.format
            ),
            bytes: slot_bytes(shape),
            slot: Some(texture.slot),
            why: format!("In slot {}: {}", texture.slot, slot_reason(texture.reason)),
            uses: Vec::new(),
        }
    }));
    for (position, step) in plan.steps.iter().enumerate() {
        for output in plan.outputs(step) {
            if let Some(used) = output.texture {
                let (node, port) = (step.node, output.port);
                lives[used.texture]
                    .uses
                    .push((position, Some(Tap { node, port })));
            }
        }
        for used in values_read(plan, step).filter_map(|output| output.texture) {
            let uses = &mut lives[used.texture].uses;
            if uses.last().is_none_or(|&(last, _)| last != position) {
                uses.push((position, None));
            }
        }
    }
    lives
}

fn values_read<'a>(
    plan: &'a FramePlan,
    step: &Step,
) -> impl Iterator<Item = &'a crate::graph::PlannedOutput> + use<'a> {
    (plan.inputs(step).iter()).filter_map(|input| Some(plan.output(input.port?.1)))
}

fn kept_layers(world: &mut World, common: &mut Common) -> Vec<Life> {
    let Common {
        frame, previews, ..
    } = common;
    let life = |layer: stack::StackLayer| {
        let (node, tap) = layer.node.zip(layer.tap)?;
        let picture = previews.describe(tap)?;
        let steps = frame.plan.steps.iter().enumerate();
        let readers = steps.filter(|(_, step)| {
            frame
                .plan
                .inputs(step)
                .iter()
                .any(|input| input.from == node)
        });
        let texel = picture.format.block_copy_size(None).unwrap_or(4);
        Some(Life {
            name: format!("layer: {}", layer.name),
            shape: format!("{}×{} {:?}", picture.size.x, picture.size.y, picture.format),
            bytes: picture.size.as_u64vec2().element_product() * u64::from(texel),
            slot: None,
            why: "Kept from frame to frame".into(),
            uses: Vec::from_iter(
                [(node, Some(tap))]
                    .into_iter()
                    .chain(readers.map(|(at, _)| (at, None))),
            ),
        })
    };
    stack::layers(world, frame)
        .into_iter()
        .rev()
        .filter_map(life)
        .collect()
}

pub(super) fn show(ui: &mut Ui, world: &mut World, common: &mut Common) {
    let (mut lives, kept) = (transients(&common.frame), kept_layers(world, common));
    let slots = &common.frame.plan.slots;
    let sum = |lives: &[Life]| mebibytes(lives.iter().map(|life| life.bytes).sum());
    let shared = mebibytes(slots.iter().map(|slot| slot_bytes(&slot.shape)).sum());
    ui.horizontal_wrapped(|ui| {
        let (count, alone) = (lives.len(), sum(&lives));
        ui.label(format!(
            "{count} textures in {} slots: {shared}, or {alone} unshared.",
            slots.len()
        ));
        ui.label(format!("Layers keep {}.", sum(&kept)));
        ui.colored_label(theme::RED, "writes");
        ui.colored_label(theme::GREEN, "reads");
    });
    lives.extend(kept);
    let passes = lives
        .iter()
        .flat_map(|life| &life.uses)
        .map(|&(step, _)| step);
    let passes = Vec::from_iter(BTreeSet::from_iter(passes));
    ScrollArea::both().auto_shrink(false).show(ui, |ui| {
        let size = MARGIN + vec2(passes.len() as f32 + 4.0, lives.len() as f32) * CELL;
        let (_, grid) = ui.allocate_space(size);
        headings(ui, &common.frame, &passes, grid);
        for (index, life) in lives.iter().enumerate() {
            let top = grid.top() + MARGIN.y + index as f32 * CELL;
            let row = Rect::from_x_y_ranges(grid.x_range(), top..=top + CELL);
            if ui.is_rect_visible(row) {
                common.viewed = life_row(ui, life, &passes, (index, row)).or(common.viewed);
            }
        }
    });
}

fn column_middle(grid: Rect, column: usize) -> f32 {
    grid.left() + MARGIN.x + (column as f32 + 0.5) * CELL
}

fn headings(ui: &Ui, frame: &Frame, passes: &[usize], grid: Rect) {
    for (column, &step) in passes.iter().enumerate() {
        let (x, node) = (column_middle(grid, column), &frame.nodes[step]);
        if ui.clip_rect().x_range().expand(MARGIN.y).contains(x) {
            let (painter, top) = (ui.painter(), grid.top() + MARGIN.y);
            painter.vline(x, top..=grid.bottom(), (1.0, theme::CARD));
            let color = theme::nth(node.group);
            let text = painter.layout_no_wrap(node.role.clone(), FontId::proportional(12.0), color);
            painter
                .add(TextShape::new(pos2(x - 6.0, top - 12.0), text, color).with_angle(-FRAC_PI_4));
        }
    }
}

/// Returns the output that was clicked.
fn life_row(ui: &Ui, life: &Life, passes: &[usize], (index, row): (usize, Rect)) -> Option<Tap> {
    let (painter, y) = (ui.painter(), row.center().y);
    let color = life.slot.map_or(FAINT, theme::nth);
    let slot = life
        .slot
        .map_or("kept".into(), |slot| format!("slot {slot}"));
    let mut x = row.left();
    for (text, width, color) in [
        (life.name.clone(), 190.0, TEXT),
        (life.shape.clone(), 190.0, FAINT),
        (mebibytes(life.bytes), 66.0, TEXT),
        (slot, 54.0, color),
    ] {
        line(
            painter,
            (pos2(x, y), Align2::LEFT_CENTER),
            text,
            (12.0, color),
            width - 6.0,
        );
        x += width;
    }
    let response = ui.interact(row.with_max_x(x), ui.id().with(index), Sense::hover());
    named(response, WidgetType::Label, || {
        format!("{}. {}", life.name, life.why)
    })
    .on_hover_text(&life.why);

    let middle = |step: usize| column_middle(row, passes.partition_point(|&pass| pass < step));
    let (first, last) = match life.slot {
        Some(_) => (life.uses.first()?.0, life.uses.last()?.0),
        None => (*passes.first()?, *passes.last()?),
    };
    let span = Rect::from_min_max(pos2(middle(first), y), pos2(middle(last), y));
    painter.rect_filled(
        span.expand2(vec2(11.0, 9.0)),
        5.0,
        color.gamma_multiply(0.22),
    );
    let mut clicked = None;
    for &(step, written) in &life.uses {
        let cell = Rect::from_center_size(pos2(middle(step), y), Vec2::splat(12.0));
        if ui.is_rect_visible(cell) {
            painter.rect_filled(cell, 3.0, written.map_or(theme::GREEN, |_| theme::RED));
            if ui
                .interact(cell, ui.id().with((index, step, written)), Sense::CLICK)
                .clicked()
            {
                clicked = written;
            }
        }
    }
    clicked
}
