//! What each layer holds at one pixel, and what was drawn there.

use bevy::{
    color::{ColorToComponents, ColorToPacked, LinearRgba, Srgba},
    math::{UVec2, Vec4},
    prelude::World,
};
use egui::{Area, Color32, CursorIcon, DragValue, Frame, Grid, Id, Order, Sense, Ui, Vec2, pos2};

use crate::inspector::{
    frame::entity_name,
    hit::{self, Hit, Surface},
    link::{Reply, Spot},
    panel::Common,
    stack, theme,
    widgets::{self, fact, numbers},
};

#[derive(Default)]
pub(in crate::inspector) struct ProbeTab {
    pixel: UVec2,
    /// Highest layer first. None until a pixel has been probed.
    findings: Option<Vec<Finding>>,
}

struct Finding {
    layer: String,
    color: Option<Reply<Vec4>>,
    hit: Option<Hit>,
}

impl ProbeTab {
    pub fn show(&mut self, ui: &mut Ui, world: &mut World, common: &mut Common) {
        let mut is_asked = self.catch_click(ui);
        ui.horizontal(|ui| {
            for (value, name) in [(&mut self.pixel.x, "x"), (&mut self.pixel.y, "y")] {
                let label = ui.weak(name);
                is_asked |= ui
                    .add(DragValue::new(value))
                    .labelled_by(label.id)
                    .changed();
            }
            is_asked |= ui.button("Probe again").clicked();
            ui.weak("Click anywhere in the picture.");
        });
        if is_asked {
            self.findings = Some(probe(world, common, self.pixel));
        }
        let Some(findings) = &self.findings else {
            return;
        };
        widgets::scrolled(ui, "findings", |ui| {
            ui.horizontal_top(|ui| {
                // A layer with no image, as an empty UI is, has nothing to say.
                let has_image = |finding: &&Finding| {
                    !matches!(
                        finding.color.as_ref().and_then(|color| color.get()),
                        Some(Err(_))
                    )
                };
                for (index, finding) in findings.iter().filter(has_image).enumerate() {
                    let frame = Frame::NONE.fill(theme::CARD.gamma_multiply(0.5));
                    frame.corner_radius(6).inner_margin(10).show(ui, |ui| {
                        ui.vertical(|ui| ui.push_id(index, |ui| finding.show(ui, world)));
                    });
                }
            });
        });
    }

    /// Covers the picture with something to click, behind the panel.
    fn catch_click(&mut self, ui: &Ui) -> bool {
        let (context, scale) = (ui.ctx(), ui.pixels_per_point());
        let area = Area::new(Id::new("strata probe")).order(Order::Background);
        let screen = context.content_rect();
        // A panel that is itself in the background would be covered.
        let is_behind = ui.layer_id().order != Order::Background;
        let clicked = is_behind.then(|| {
            area.fixed_pos(screen.min).show(context, |ui| {
                let response = ui.allocate_response(screen.size(), Sense::click());
                let response = response.on_hover_cursor(CursorIcon::Crosshair);
                response
                    .interact_pointer_pos()
                    .filter(|_| response.clicked())
            })
        });
        let clicked = clicked.and_then(|shown| shown.inner);
        if let Some(at) = clicked {
            self.pixel = UVec2::new((at.x * scale) as u32, (at.y * scale) as u32);
        }
        if self.findings.is_some() {
            let centre = pos2(self.pixel.x as f32 + 0.5, self.pixel.y as f32 + 0.5) / scale;
            let painter = context.layer_painter(egui::LayerId::background());
            for stroke in [(4.0, theme::WELL), (2.0, theme::AMBER)] {
                painter.circle_stroke(centre, 8.0, stroke);
                for way in [Vec2::X, Vec2::Y, -Vec2::X, -Vec2::Y] {
                    painter.line_segment([centre + way * 8.0, centre + way * 16.0], stroke);
                }
            }
        }
        clicked.is_some()
    }
}

fn probe(world: &mut World, common: &mut Common, pixel: UVec2) -> Vec<Finding> {
    let target = stack::panel_target(world);
    let mut layers = stack::layers(world, &common.frame);
    layers.retain(|layer| {
        let is_dropped = layer.node.is_some() && layer.tap.is_none();
        let covers = layer.viewport.as_rect().contains(pixel.as_vec2() + 0.5);
        Some(&layer.target) == target.as_ref() && covers && !is_dropped
    });
    let find = |layer: stack::StackLayer| Finding {
        color: (layer.tap).map(|tap| common.previews.read(tap, Spot::Target(pixel))),
        hit: hit::find(world, layer.key, pixel),
        layer: layer.name,
    };
    layers.into_iter().map(find).collect()
}

impl Finding {
    fn show(&self, ui: &mut Ui, world: &World) {
        let color = self
            .color
            .as_ref()
            .and_then(|color| color.get()?.clone().ok());
        let bytes = color.map(|color| Srgba::from(LinearRgba::from_vec4(color)).to_u8_array());
        ui.horizontal(|ui| {
            let (_, swatch) = ui.allocate_space(Vec2::splat(24.0));
            widgets::checkerboard(ui.painter(), swatch, 6.0);
            let [r, g, b, a] = bytes.unwrap_or_default();
            (ui.painter()).rect_filled(swatch, 0.0, Color32::from_rgba_premultiplied(r, g, b, a));
            ui.heading(&self.layer);
        });
        ui.horizontal_top(|ui| {
            Grid::new("facts").spacing([12.0, 0.0]).show(ui, |ui| {
                if let Some((color, [r, g, b, a])) = color.zip(bytes) {
                    fact(ui, "linear", numbers(&color.to_array()));
                    fact(ui, "sRGB", format!("#{r:02x}{g:02x}{b:02x}{a:02x}"));
                }
                match &self.hit {
                    Some(hit) => facts_of(ui, world, hit),
                    None => fact(ui, "entity", "none"),
                }
            });
            #[cfg(feature = "sdf")]
            if let Some(Surface::Shape(_, visits)) = self.hit.as_ref().map(|hit| &hit.surface) {
                ui.add_space(16.0);
                ui.vertical(|ui| operators(ui, visits));
            }
        });
    }
}

fn facts_of(ui: &mut Ui, world: &World, hit: &Hit) {
    let name = entity_name(world, hit.entity, "Entity");
    match world.get::<bevy::prelude::Name>(hit.entity) {
        Some(_) => fact(ui, "entity", format!("{name} ({})", hit.entity)),
        None => fact(ui, "entity", name),
    }
    match &hit.surface {
        Surface::Mesh {
            triangle,
            barycentric,
            uv,
        } => {
            triangle.inspect(|index| fact(ui, "triangle", index.to_string()));
            fact(ui, "barycentric", numbers(&barycentric.to_array()));
            uv.inspect(|uv| fact(ui, "UV", numbers(&uv.to_array())));
        }
        Surface::Sprite => fact(ui, "kind", "sprite"),
        #[cfg(feature = "ui")]
        Surface::Ui => fact(ui, "kind", "UI node"),
        #[cfg(feature = "sdf")]
        Surface::Shape(part, visits) => {
            visits
                .last()
                .inspect(|visit| fact(ui, "operator", visit.operator));
            part.iter().for_each(|part| fact(ui, "part", part));
        }
    }
    if let Some(point) = &hit.point {
        fact(ui, "model", numbers(&point.model.to_array()));
        fact(ui, "world", numbers(&point.world.to_array()));
        fact(ui, "view", numbers(&point.view.to_array()));
        fact(ui, "clip", numbers(&point.clip.to_array()));
        fact(ui, "normal", numbers(&point.normal.to_array()));
    }
}

#[cfg(feature = "sdf")]
fn operators(ui: &mut Ui, visits: &[crate::sdf::explain::Visit]) {
    /// A chain of operators can be thousands deep.
    const SHOWN: usize = 48;
    ui.spacing_mut().item_spacing.y = 2.0;
    widgets::caption(ui, "FROM THE SURFACE OUTWARDS");
    for visit in visits.iter().rev().take(SHOWN) {
        let title = match &visit.name {
            Some(name) => format!("{name} = {}", visit.operator),
            None => visit.operator.into(),
        };
        ui.label(egui::RichText::new(title).monospace().color(theme::BLUE));
        for (name, value) in &visit.variables {
            let text = format!("  .{name} = {}", numbers(value));
            ui.label(egui::RichText::new(text).monospace().color(theme::PINK));
        }
    }
}
