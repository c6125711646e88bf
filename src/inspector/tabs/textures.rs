//! A viewer for any node's output, as it was at that node.

use bevy::{
    math::{UVec2, Vec4},
    prelude::World,
};
use egui::{ComboBox, DragValue, Panel, Pos2, Rect, Ui, WidgetType};

use super::lifetimes;
use crate::inspector::{
    Inspector, export,
    frame::State,
    link::{Job, Look, PictureInfo, Reply, Sheet, Spot, Tap},
    panel::{Common, redraw_button},
    theme::{self, FAINT, TEXT},
    widgets::{self, Viewpoint, named, numbers},
};

#[derive(Default)]
pub(in crate::inspector) struct TexturesTab {
    shows_lifetimes: bool,
    /// The output that the rest is about.
    tap: Option<Tap>,
    part: usize,
    /// None until it is edited.
    look: Option<Look>,
    viewpoint: Viewpoint,
    pending: Option<(UVec2, Reply<Vec4>)>,
    /// The last texel that was read from under the pointer.
    texel: Option<(UVec2, Vec4)>,
}

impl TexturesTab {
    pub fn show(&mut self, ui: &mut Ui, world: &mut World, common: &mut Common) {
        let frame = &common.frame;
        let nodes = frame.nodes.iter().enumerate();
        let taps = nodes.flat_map(|(index, node)| node.taps.iter().map(move |&tap| (index, tap)));
        let taps = Vec::from_iter(taps);
        if !taps.iter().any(|&(_, tap)| Some(tap) == common.viewed) {
            let finished = taps
                .iter()
                .find(|&&(index, _)| frame.nodes[index].role == "capture");
            common.viewed = finished.or(taps.first()).map(|&(_, tap)| tap);
        }
        if std::mem::replace(&mut self.tap, common.viewed) != common.viewed {
            self.shows_lifetimes = false;
            self.choose_part(0);
        }
        widgets::side(ui, Panel::left("outputs"), 270.0, |ui| {
            ui.horizontal(|ui| {
                ui.selectable_value(&mut self.shows_lifetimes, false, "Viewer");
                ui.selectable_value(&mut self.shows_lifetimes, true, "Lifetimes");
            });
            widgets::rows(ui, "outputs", taps.len(), |ui, range| {
                for &(index, tap) in &taps[range] {
                    let title = common.frame.title(index);
                    let name = format!("{title}.{}", tap.port);
                    let row = widgets::row(ui, &name, common.viewed == Some(tap), |row| {
                        row.text(row.left() - 56.0, title, TEXT)
                            .figure(56.0, tap.port, FAINT);
                    });
                    if row.clicked() {
                        common.viewed = Some(tap);
                    }
                }
            });
        });
        widgets::rest(ui, |ui| match self.tap {
            _ if self.shows_lifetimes => lifetimes::show(ui, world, common),
            Some(tap) => self.viewer(ui, world, common, tap),
            None => _ = ui.weak("No node has a picture."),
        });
    }

    fn choose_part(&mut self, part: usize) {
        (self.part, self.look, self.texel, self.pending) = (part, None, None, None);
    }

    fn viewer(&mut self, ui: &mut Ui, world: &mut World, common: &mut Common, tap: Tap) {
        let is_cached = |node| common.frame.state(node) == State::Cached;
        let is_shown = common.previews.link.lock().viewed == Some((tap, self.part));
        if !is_shown && common.frame.position(tap.node).is_some_and(is_cached) {
            ui.horizontal(|ui| {
                ui.weak("This node is cached.");
                redraw_button(ui, world);
            });
        }
        let seen = common.previews.seen(tap);
        let pictures = seen.clone().and_then(Result::ok).unwrap_or_default();
        if self.part >= pictures.len().max(1) {
            self.choose_part(0);
        }
        let Some(picture) = pictures.get(self.part) else {
            let look = Look::suited_to(wgpu::TextureFormat::Rgba8Unorm);
            common.previews.view(tap, 0, look);
            if let Some(Err(cause)) = seen {
                ui.weak(format!("There is nothing to show: {cause}."));
            }
            return;
        };
        let (part, before) = (self.part, self.look.unwrap_or(picture.look));
        let mut look = before;
        ui.horizontal_wrapped(|ui| {
            let parts = ComboBox::from_id_salt("part").selected_text(&picture.label);
            let parts = parts.show_ui(ui, |ui| {
                for (index, picture) in pictures.iter().enumerate() {
                    if ui.selectable_label(index == part, &picture.label).clicked() {
                        self.choose_part(index);
                    }
                }
            });
            named(parts.response, WidgetType::ComboBox, || "Picture".into());
            edit_look(ui, &mut look);
            if ui.button("Fit").clicked() {
                self.viewpoint.fit();
            }
            if ui.button("1:1").clicked() {
                let middle = Pos2::from((picture.size / 2).as_vec2().to_array());
                self.viewpoint.look_at(middle, 1.0 / ui.pixels_per_point());
            }
            if ui.button("Save PNG").clicked() {
                let title = common
                    .frame
                    .position(tap.node)
                    .map(|node| common.frame.title(node));
                let folder = &world.resource::<Inspector>().folder;
                let path = export::path_in(folder, &title.unwrap_or_default(), "png");
                let reply = common.saved.insert(Reply::default()).clone();
                common.previews.ask(tap, Job::Save(part, look, path, reply));
            }
        });
        if look != before {
            self.look = Some(look);
        }
        common.previews.view(tap, part, look);
        self.status(ui, picture);
        self.picture(ui, common, tap, picture);
    }

    fn status(&mut self, ui: &mut Ui, picture: &PictureInfo) {
        if let Some((at, reply)) = self.pending.take_if(|(_, reply)| reply.get().is_some()) {
            self.texel = reply
                .get()
                .and_then(|value| Some((at, value.clone().ok()?)));
        }
        let PictureInfo {
            size,
            format,
            samples,
            ..
        } = picture;
        ui.horizontal(|ui| {
            ui.weak(format!("{} × {}, {format:?}", size.x, size.y));
            if *samples > 1 {
                ui.weak(format!("sample 0 of {samples}"));
            }
            if let Some((at, value)) = self.texel {
                let value = &value.to_array()[..usize::from(format.components()).min(4)];
                let value = match value {
                    [only] => only.to_string(),
                    _ => numbers(value),
                };
                ui.monospace(format!("({}, {}) = {value}", at.x, at.y));
            }
        });
    }

    fn picture(&mut self, ui: &mut Ui, common: &mut Common, tap: Tap, picture: &PictureInfo) {
        let previews = &mut common.previews;
        let Some(sprite) = previews.sheet(Sheet::View, picture.size) else {
            return;
        };
        let content = Rect::from_min_size(Pos2::ZERO, sprite.size);
        let (response, painter, to_screen) = self.viewpoint.show(ui, content, [16.0, 96.0]);
        if previews.link.lock().viewed == Some((tap, self.part)) {
            widgets::checkerboard(&painter, to_screen * content, 24.0);
            sprite.paint(&painter, to_screen * content);
        }
        let pointer = response.hover_pos().map(|at| to_screen.inverse() * at);
        if let Some(at) = pointer.filter(|at| content.contains(*at)).map(Pos2::floor) {
            let texel = to_screen * Rect::from_min_size(at, egui::Vec2::splat(1.0));
            painter.rect_stroke(texel, 0.0, (1.0, theme::AMBER), egui::StrokeKind::Outside);
            let at = UVec2::new(at.x as u32, at.y as u32);
            let read = || (at, previews.read(tap, Spot::Texel(self.part, at)));
            self.pending.get_or_insert_with(read);
        }
    }
}

fn edit_look(ui: &mut Ui, look: &mut Look) {
    for (shown, name) in look.channels.iter_mut().zip(["R", "G", "B", "A"]) {
        ui.toggle_value(shown, name);
    }
    let speed = (f64::from(look.range[1] - look.range[0]) / 200.0).max(1e-6);
    for (value, name) in look.range.iter_mut().zip(["Black", "White"]) {
        let label = ui.weak(name);
        let field = DragValue::new(value)
            .speed(speed)
            .range(-1e6..=1e6)
            .max_decimals(6);
        ui.add(field).labelled_by(label.id);
    }
    ui.toggle_value(&mut look.logarithmic, "Log")
        .on_hover_text("Spread 12 stops below white over the greys, as depth and HDR need");
}
