//! The stack of layers, and the controls that edit it.

use std::{collections::HashMap, time::Duration};

use bevy::prelude::World;
use egui::{Button, ComboBox, DragValue, Frame, RichText, Slider, Ui, WidgetType, vec2};

use super::flashes::Flashes;
use crate::{
    inspector::{
        panel::{Common, redraw_button},
        stack::{self, Kind, LayerKey, StackLayer},
        theme,
        widgets::{self, caption, named},
    },
    layer::{BlendMode, Layer, Redraw},
};

const HEIGHT: f32 = 81.0;

#[derive(Default)]
pub(in crate::inspector) struct LayersTab {
    pub flashes: Flashes,
    /// The opacity that each hidden layer had.
    hidden: HashMap<LayerKey, f32>,
    /// The layer that is shown alone, and those that were hidden for it.
    solo: Option<(LayerKey, Vec<LayerKey>)>,
}

impl LayersTab {
    pub fn show(&mut self, ui: &mut Ui, world: &mut World, common: &mut Common) {
        ui.horizontal(|ui| {
            ui.checkbox(&mut self.flashes.is_on, "Flash what is redrawn");
            redraw_button(ui, world);
        });
        let mut layers = stack::layers(world, &common.frame);
        // Every camera has a layer for its UI, and most have nothing in it.
        layers.retain(|layer| match (layer.key.kind, layer.tap) {
            (Kind::Ui, Some(tap)) => common.previews.describe(tap).is_some(),
            (Kind::Ui, None) => layer.key.style(world) != Some(Layer::default()),
            _ => true,
        });
        widgets::scrolled(ui, "layers", |ui| {
            for stack in layers.chunk_by(|a, b| a.target == b.target) {
                caption(ui, &stack::target_name(world, &stack[0].target));
                for index in 0..stack.len() {
                    let room =
                        egui::Rect::from_min_size(ui.cursor().min, vec2(100.0, HEIGHT + 12.0));
                    if !ui.is_rect_visible(room) {
                        ui.allocate_space(room.size());
                        continue;
                    }
                    let frame = Frame::NONE.fill(theme::CARD.gamma_multiply(0.5));
                    let id = egui::UiBuilder::new().id_salt((stack[index].key, &stack[index].name));
                    ui.scope_builder(id, |ui| {
                        frame.corner_radius(6).inner_margin(6).show(ui, |ui| {
                            ui.set_min_width(ui.available_width());
                            ui.horizontal_top(|ui| self.row(ui, world, common, stack, index));
                        })
                    });
                }
            }
        });
    }

    fn row(
        &mut self,
        ui: &mut Ui,
        world: &mut World,
        common: &mut Common,
        stack: &[StackLayer],
        index: usize,
    ) {
        let layer = &stack[index];
        let sprite = layer.tap.and_then(|tap| common.previews.thumbnail(tap));
        let picture = widgets::thumbnail(ui, sprite, vec2(HEIGHT * 16.0 / 9.0, HEIGHT));
        if let Some(tap) = layer.tap.filter(|_| picture.clicked()) {
            common.open_in_viewer(world, tap);
        }
        ui.vertical(|ui| {
            ui.horizontal(|ui| {
                ui.label(RichText::new(&layer.name).size(15.0));
                let (size, corner) = (layer.viewport.size(), layer.viewport.min);
                ui.weak(format!(
                    "{} × {} at {}, {}",
                    size.x, size.y, corner.x, corner.y
                ));
                if layer.is_private {
                    ui.weak("private");
                }
            });
            match layer.node {
                Some(node) => {
                    let color = theme::of_state(common.frame.state(node));
                    ui.colored_label(color, common.frame.verdict(node))
                }
                None => ui.weak("Bevy draws this camera itself"),
            };
            if let Some(style) = layer.key.style(world) {
                ui.horizontal(|ui| self.controls(ui, world, stack, index, style));
            }
        });
    }

    fn controls(
        &mut self,
        ui: &mut Ui,
        world: &mut World,
        stack: &[StackLayer],
        index: usize,
        mut style: Layer,
    ) {
        let StackLayer { key, ref name, .. } = stack[index];
        let button = |ui: &mut Ui, verb: &str, is_enabled, is_on| {
            let response = ui.add_enabled(is_enabled, Button::new(verb).selected(is_on));
            named(response, WidgetType::Button, || format!("{verb} {name}")).clicked()
        };
        let is_hidden = style.opacity <= 0.0;
        let hide = button(ui, "Hide", true, is_hidden);
        let is_solo = self.solo.as_ref().is_some_and(|(solo, _)| *solo == key);
        let solo = button(ui, "Solo", true, is_solo);
        let can_swap = |other: &usize| {
            stack
                .get(*other)
                .is_some_and(|layer| layer.key.kind != Kind::Stock)
        };
        let mut swap = None;
        for (verb, other) in [("Raise", index.wrapping_sub(1)), ("Lower", index + 1)] {
            if button(ui, verb, can_swap(&other), false) {
                swap = Some(other);
            }
        }

        ui.weak("opacity");
        let slider =
            Slider::new(&mut style.opacity, 0.0..=1.0).clamping(egui::SliderClamping::Edits);
        named(ui.add(slider), WidgetType::Slider, || {
            format!("Opacity of {name}")
        });
        let modes = [
            BlendMode::Normal,
            BlendMode::Add,
            BlendMode::Multiply,
            BlendMode::Screen,
        ];
        let blend = ComboBox::from_id_salt("blend").selected_text(format!("{:?}", style.blend));
        let blend = blend.show_ui(ui, |ui| {
            for mode in modes {
                ui.selectable_value(&mut style.blend, mode, format!("{mode:?}"));
            }
        });
        named(blend.response, WidgetType::ComboBox, || {
            format!("Blend of {name}")
        });

        if key.kind == Kind::Scene {
            policy(ui, world, &stack[index]);
        }

        key.restyle(world, |layer| *layer = style);
        if hide {
            self.set_hidden(world, key, !is_hidden);
        }
        if solo {
            self.toggle_solo(world, stack, key);
        }
        if let Some(other) = swap {
            reorder(world, stack, index, other);
        }
    }

    fn set_hidden(&mut self, world: &mut World, key: LayerKey, hide: bool) {
        key.restyle(world, |layer| match (hide, layer.opacity <= 0.0) {
            (true, false) => _ = self.hidden.insert(key, std::mem::take(&mut layer.opacity)),
            (false, true) => layer.opacity = self.hidden.remove(&key).unwrap_or(1.0),
            _ => {}
        });
    }

    fn toggle_solo(&mut self, world: &mut World, stack: &[StackLayer], key: LayerKey) {
        let (earlier, hidden) = self.solo.take().unzip();
        for other in hidden.into_iter().flatten() {
            self.set_hidden(world, other, false);
        }
        if earlier != Some(key) {
            let is_shown =
                |key: &LayerKey| key.style(world).is_some_and(|style| style.opacity > 0.0);
            let others = stack
                .iter()
                .filter(|layer| layer.key != key && !layer.is_private);
            let others = Vec::from_iter(others.map(|layer| layer.key).filter(is_shown));
            for &other in &others {
                self.set_hidden(world, other, true);
            }
            self.set_hidden(world, key, false);
            self.solo = Some((key, others));
        }
    }
}

fn policy(ui: &mut Ui, world: &mut World, layer: &StackLayer) {
    let before = world
        .get::<Redraw>(layer.key.camera)
        .copied()
        .unwrap_or_default();
    let mut policy = before;
    let name = |policy| match policy {
        Redraw::OnChange => "On change",
        Redraw::Always => "Always",
        Redraw::OnDemand => "On demand",
        Redraw::Every(_) => "At intervals",
    };
    let every = match before {
        Redraw::Every(_) => before,
        _ => Redraw::Every(Duration::from_millis(100)),
    };
    ui.weak("redraw");
    let choice = ComboBox::from_id_salt("policy")
        .selected_text(name(before))
        .show_ui(ui, |ui| {
            for value in [Redraw::OnChange, Redraw::Always, Redraw::OnDemand, every] {
                ui.selectable_value(&mut policy, value, name(value));
            }
        });
    named(choice.response, WidgetType::ComboBox, || {
        format!("Redraw policy of {}", layer.name)
    });
    if let Redraw::Every(interval) = &mut policy {
        let mut milliseconds = interval.as_millis().min(u32::MAX.into()) as u32;
        if ui
            .add(DragValue::new(&mut milliseconds).suffix(" ms"))
            .changed()
        {
            *interval = Duration::from_millis(milliseconds.into());
        }
    }
    if policy != before {
        world.entity_mut(layer.key.camera).insert(policy);
    }
}

/// Numbers the whole stack, since layers that tie are ordered by things that cannot be edited.
fn reorder(world: &mut World, stack: &[StackLayer], a: usize, b: usize) {
    let mut keys = Vec::from_iter(stack.iter().map(|layer| layer.key));
    keys.swap(a, b);
    for (order, key) in (0..).zip(keys.into_iter().rev()) {
        key.restyle(world, |layer| layer.order = Some(order));
    }
}
