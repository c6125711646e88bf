//! One shape: its operators, parameters, WGSL, errors and cost.

use std::{
    ops::Range,
    sync::{Arc, Weak},
};

use bevy::prelude::{Entity, With, World};
use egui::{
    DragValue, Panel, RichText, ScrollArea, Slider, SliderClamping, TextStyle, Ui, WidgetType,
};

use super::{heat::Heat, operators::OperatorDiagram};
use crate::{
    inspector::{
        frame::entity_name,
        hit::shape::Instance,
        panel::Common,
        theme::{self, TEXT},
        widgets::{self, ROW, caption, named},
    },
    sdf::{Compiled, Parameter, ParameterValue, SdfErrors, SdfParameters, SdfShape},
};

#[derive(Default)]
pub(in crate::inspector) struct SdfTab {
    entity: Option<Entity>,
    page: Page,
    /// The shape that the rest was made from.
    source: Weak<Compiled>,
    operators: Option<OperatorDiagram>,
    wgsl_lines: Vec<Range<usize>>,
    heat: Heat,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Page {
    #[default]
    Operators,
    Wgsl,
    Heat,
}

fn shape_name(world: &World, entity: Entity) -> String {
    let path = world.get::<SdfShape>(entity).and_then(|shape| shape.path());
    let kind = path.map_or("Shape".into(), ToString::to_string);
    entity_name(world, entity, &kind)
}

impl SdfTab {
    pub fn show(&mut self, ui: &mut Ui, world: &mut World, common: &mut Common) {
        let mut shapes = world.query_filtered::<Entity, With<SdfShape>>();
        let mut shapes = Vec::from_iter(shapes.iter(world));
        shapes.sort_unstable_by_key(|shape| shape.index_u32());
        self.entity =
            (self.entity.filter(|entity| shapes.contains(entity))).or(shapes.first().copied());
        let shown = self
            .entity
            .and_then(|entity| Some((entity, Instance::of(world, entity)?)));
        widgets::side(ui, Panel::left("shapes"), 290.0, |ui| {
            caption(ui, "SHAPES");
            let size = egui::vec2(ui.available_width(), shapes.len().min(6) as f32 * ROW);
            ui.allocate_ui(size, |ui| self.list(ui, world, &shapes));
            if let Some((entity, instance)) = &shown {
                parameters(ui, world, *entity, instance);
            }
        });
        widgets::rest(ui, |ui| {
            errors(ui, world);
            match shown {
                Some((entity, instance)) => self.shape(ui, world, common, entity, instance),
                None if shapes.is_empty() => _ = ui.weak("No entity has an `SdfShape`."),
                None => _ = ui.weak("This shape has not loaded."),
            }
        });
    }

    fn list(&mut self, ui: &mut Ui, world: &World, shapes: &[Entity]) {
        widgets::rows(ui, "shapes", shapes.len(), |ui, range| {
            for &entity in &shapes[range] {
                let name = shape_name(world, entity);
                let row = widgets::row(ui, &name, self.entity == Some(entity), |row| {
                    row.text(row.left(), &name, TEXT);
                });
                if row.clicked() {
                    self.entity = Some(entity);
                }
            }
        });
    }

    fn shape(
        &mut self,
        ui: &mut Ui,
        world: &mut World,
        common: &mut Common,
        entity: Entity,
        instance: Instance,
    ) {
        let compiled = instance.compiled.clone();
        if self.source.as_ptr() != Arc::as_ptr(&compiled) {
            self.source = Arc::downgrade(&compiled);
            self.operators = compiled.outline().map(OperatorDiagram::new);
            let mut start = 0;
            let lines = compiled.wgsl.split('\n').map(|line| {
                start += line.len() + 1;
                start - line.len() - 1..start - 1
            });
            self.wgsl_lines = lines.collect();
            self.heat = Heat::default();
        }
        ui.horizontal(|ui| {
            ui.selectable_value(&mut self.page, Page::Operators, "Operators");
            ui.selectable_value(&mut self.page, Page::Wgsl, "WGSL");
            ui.selectable_value(&mut self.page, Page::Heat, "Heat maps");
            let instructions = compiled.program.insts.len();
            ui.weak(format!(
                "{instructions} instructions, {} lines of WGSL",
                self.wgsl_lines.len()
            ));
        });
        match (self.page, &mut self.operators) {
            (Page::Operators, Some(operators)) => operators.show(ui),
            (Page::Operators, None) => {
                _ = ui.weak("This shape was built ahead of time, so its source is not here.")
            }
            (Page::Wgsl, _) => self.wgsl(ui, &compiled.wgsl),
            (Page::Heat, _) => self.heat.show(ui, world, common, entity, instance),
        }
    }

    fn wgsl(&self, ui: &mut Ui, text: &str) {
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        ui.style_mut().interaction.selectable_labels = true;
        let height = ui.text_style_height(&TextStyle::Monospace);
        let area = ScrollArea::both().auto_shrink(false);
        area.show_rows(ui, height, self.wgsl_lines.len(), |ui, range| {
            for (number, line) in (range.start + 1..).zip(&self.wgsl_lines[range]) {
                let line = &text[line.clone()];
                let color = match line.split_whitespace().next() {
                    Some("//") => theme::FAINT,
                    Some("fn" | "struct") => theme::BLUE,
                    Some("return") => theme::AMBER,
                    _ => TEXT,
                };
                ui.label(
                    RichText::new(format!("{number:>5}  {line}"))
                        .monospace()
                        .color(color),
                );
            }
        });
    }
}

fn errors(ui: &mut Ui, world: &World) {
    let Some(errors) = world.get_resource::<SdfErrors>() else {
        return;
    };
    let mut reports = Vec::from_iter(errors.iter().flat_map(|(_, errors)| &errors.0));
    if reports.is_empty() {
        return;
    }
    reports.sort_by_key(|error| (&error.location.file, error.location.line));
    let frame = egui::Frame::NONE.fill(theme::WELL.lerp_to_gamma(theme::RED, 0.12));
    frame.corner_radius(6).inner_margin(8).show(ui, |ui| {
        let area = ScrollArea::both()
            .id_salt("errors")
            .auto_shrink([false, true]);
        area.max_height(ui.available_height() * 0.45)
            .show(ui, |ui| {
                for error in reports {
                    let report = RichText::new(error.report.trim_end()).monospace();
                    ui.add(egui::Label::new(report.color(theme::RED)).extend());
                }
            });
    });
}

fn parameters(ui: &mut Ui, world: &mut World, entity: Entity, instance: &Instance) {
    let all = &instance.compiled.parameters;
    caption(
        ui,
        if all.is_empty() {
            "NO PARAMETERS"
        } else {
            "PARAMETERS"
        },
    );
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        ui.spacing_mut().slider_width = (ui.available_width() - 80.0).max(40.0);
        for parameter in all {
            let slots = &instance.uniforms().params[parameter.slot as usize..];
            let mut value = slots[..parameter.default.components().len()].to_vec();
            let is_default = value == parameter.default.components();
            let reset = ui.horizontal(|ui| {
                ui.label(&parameter.name);
                let name = || format!("Reset {}", parameter.name);
                !is_default && named(ui.small_button("Reset"), WidgetType::Button, name).clicked()
            });
            let edited = edit(ui, parameter, &mut value).then(|| ParameterValue::try_from(value));
            if reset.inner || edited.is_some() {
                let mut shape = world.entity_mut(entity);
                let mut set = shape.entry::<SdfParameters>().or_default().into_mut();
                match edited {
                    Some(Ok(value)) => set.set(&parameter.name, value),
                    _ => set.reset(&parameter.name),
                }
            }
        }
    });
}

/// Returns whether the value was changed.
fn edit(ui: &mut Ui, parameter: &Parameter, value: &mut [f32]) -> bool {
    let Some(range) = &parameter.range else {
        let drag = |ui: &mut Ui, part| ui.add(DragValue::new(part).speed(0.01)).changed();
        let row = ui.horizontal(|ui| {
            value
                .iter_mut()
                .fold(false, |any, part| any | drag(ui, part))
        });
        return row.inner;
    };
    value.iter_mut().fold(false, |any, part| {
        let slider = Slider::new(part, range.clone())
            .clamping(SliderClamping::Edits)
            .max_decimals(4);
        any | named(ui.add(slider), WidgetType::Slider, || {
            parameter.name.clone()
        })
        .changed()
    })
}
