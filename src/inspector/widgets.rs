//! Small pieces that several pages use.

use std::ops::Range;

use egui::{
    Align2, CentralPanel, Color32, FontId, Frame, Margin, Mesh, Painter, Panel, Pos2, Rect,
    Response, RichText, ScrollArea, Sense, TextureId, Ui, Vec2, WidgetInfo, WidgetType,
    emath::TSTransform,
    text::{LayoutJob, TextWrapping},
    vec2,
};

use super::theme::{self, CARD, FAINT, TEXT, WELL};

pub const ROW: f32 = 20.0;

/// Part of a texture, and its size in texels.
#[derive(Clone, Copy)]
pub struct Sprite {
    pub texture: TextureId,
    pub uv: Rect,
    pub size: Vec2,
}

impl Sprite {
    /// The largest rectangle of its shape in the middle of `room`.
    pub fn fitted(&self, room: Rect) -> Rect {
        let scale = (room.size() / self.size).min_elem();
        Rect::from_center_size(room.center(), self.size * scale)
    }

    pub fn paint(&self, painter: &Painter, rect: Rect) {
        painter.image(self.texture, rect, self.uv, Color32::WHITE);
    }
}

/// Shows where a picture is transparent.
pub fn checkerboard(painter: &Painter, rect: Rect, square: f32) {
    let rect = rect.intersect(painter.clip_rect());
    let count = (rect.size() / square).ceil();
    let mut mesh = Mesh::default();
    mesh.add_colored_rect(rect, theme::PANEL);
    for y in 0..count.y as u32 {
        for x in (y % 2..count.x as u32).step_by(2) {
            let corner = rect.min + vec2(x as f32, y as f32) * square;
            let cell = Rect::from_min_size(corner, Vec2::splat(square));
            mesh.add_colored_rect(cell.intersect(rect), CARD);
        }
    }
    painter.add(mesh);
}

pub fn thumbnail(ui: &mut Ui, sprite: Option<Sprite>, size: Vec2) -> Response {
    let (room, response) = ui.allocate_exact_size(size, Sense::click());
    ui.painter().rect_filled(room, 4.0, WELL);
    if let Some(sprite) = sprite {
        checkerboard(ui.painter(), sprite.fitted(room), 12.0);
        sprite.paint(ui.painter(), sprite.fitted(room));
    }
    response
}

/// One line of text, cut short to fit `width`.
pub fn line(
    painter: &Painter,
    (at, anchor): (Pos2, Align2),
    text: impl Into<String>,
    (size, color): (f32, Color32),
    width: f32,
) -> Rect {
    let mut job = LayoutJob::simple_singleline(text.into(), FontId::proportional(size), color);
    job.wrap = TextWrapping::truncate_at_width(width.round());
    let galley = painter.layout_job(job);
    let rect = anchor.anchor_size(at, galley.size());
    painter.galley(rect.min, galley, color);
    rect
}

/// Gives a widget the name that screen readers say.
pub fn named(response: Response, kind: WidgetType, name: impl Fn() -> String) -> Response {
    response.widget_info(|| WidgetInfo::labeled(kind, response.enabled(), name()));
    response
}

/// A row of a table, filled from the left. It is painted, since hundreds of widgets would be slow.
pub struct Row<'a> {
    painter: &'a Painter,
    room: Rect,
}

impl Row<'_> {
    pub fn take(&mut self, width: f32) -> Rect {
        let (cell, rest) = self.room.split_left_right_at_x(self.room.left() + width);
        self.room = rest;
        cell.shrink2(vec2(4.0, 0.0))
    }

    pub fn left(&self) -> f32 {
        self.room.width().max(0.0)
    }

    pub fn text(&mut self, width: f32, text: impl Into<String>, color: Color32) -> &mut Self {
        let cell = self.take(width);
        let at = (cell.left_center(), Align2::LEFT_CENTER);
        line(self.painter, at, text, (13.0, color), cell.width());
        self
    }

    pub fn figure(&mut self, width: f32, text: impl Into<String>, color: Color32) -> &mut Self {
        let cell = self.take(width);
        let at = (cell.right_center(), Align2::RIGHT_CENTER);
        line(self.painter, at, text, (13.0, color), cell.width());
        self
    }

    pub fn bar(&mut self, width: f32, share: f32, color: Color32) -> &mut Self {
        let mut bar = self.take(width).shrink2(vec2(0.0, 6.0));
        bar.set_width(bar.width() * share.clamp(0.0, 1.0));
        self.painter.rect_filled(bar, 2.0, color);
        self
    }
}

pub fn row(ui: &mut Ui, name: &str, selected: bool, fill: impl FnOnce(&mut Row)) -> Response {
    let (room, response) = ui.allocate_exact_size(vec2(ui.available_width(), ROW), Sense::click());
    let painter = ui.painter();
    if selected {
        painter.rect_filled(room, 3.0, ui.visuals().selection.bg_fill);
    } else if response.hovered() {
        painter.rect_filled(room, 3.0, CARD);
    }
    fill(&mut Row { painter, room });
    named(response, WidgetType::Button, || name.into())
}

/// A list of [`row`]s, of which only those in view are built.
pub fn rows(ui: &mut Ui, id: &str, count: usize, show: impl FnOnce(&mut Ui, Range<usize>)) {
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        let area = ScrollArea::vertical().id_salt(id).auto_shrink(false);
        area.min_scrolled_height(ROW)
            .show_rows(ui, ROW, count, show);
    });
}

/// A column beside the rest of the page.
pub fn side(ui: &mut Ui, panel: Panel, width: f32, add: impl FnOnce(&mut Ui)) {
    let frame = Frame::NONE.inner_margin(Margin::symmetric(8, 0));
    let panel = panel
        .frame(frame)
        .resizable(false)
        .show_separator_line(false);
    panel
        .exact_size(width.min(ui.available_width() * 0.45))
        .show(ui, add);
}

/// What the [`side`]s leave.
pub fn rest(ui: &mut Ui, add: impl FnOnce(&mut Ui)) {
    CentralPanel::no_frame().show(ui, add);
}

pub fn scrolled(ui: &mut Ui, id: &str, add: impl FnOnce(&mut Ui)) {
    ScrollArea::both()
        .id_salt(id)
        .auto_shrink(false)
        .show(ui, add);
}

pub fn caption(ui: &mut Ui, text: &str) {
    ui.add_space(4.0);
    ui.label(RichText::new(text).size(12.0).color(FAINT));
}

/// A row of a two-column grid.
pub fn fact(ui: &mut Ui, name: &str, value: impl Into<String>) {
    ui.weak(name);
    ui.label(RichText::new(value).monospace().color(TEXT));
    ui.end_row();
}

pub fn numbers(values: &[f32]) -> String {
    // Adding 0 turns -0 into 0.
    let tidy = |value: &f32| format!("{:.3}", (f64::from(*value) * 1e3).round() / 1e3 + 0.0);
    Vec::from_iter(values.iter().map(tidy)).join(", ")
}

pub fn milliseconds(time: Option<f64>) -> String {
    time.map_or_else(
        || "–".into(),
        |time| format!("{time:.*} ms", if time < 10.0 { 3 } else { 1 }),
    )
}

pub fn mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

/// A view that is dragged and zoomed. Until it has been, it fits its content.
#[derive(Default)]
pub struct Viewpoint(Option<TSTransform>);

impl Viewpoint {
    pub fn fit(&mut self) {
        self.0 = None;
    }

    /// Puts a point of the content in the middle.
    pub fn look_at(&mut self, point: Pos2, zoom: f32) {
        self.0 = Some(TSTransform::new(-point.to_vec2() * zoom, zoom));
    }

    /// Takes the rest of `ui`, and returns the map from the content to the screen. `most` is the
    /// greatest zoom when fitting, and by hand.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        content: Rect,
        most: [f32; 2],
    ) -> (Response, Painter, TSTransform) {
        let size = ui.available_size().max(Vec2::splat(16.0));
        let (response, painter) = ui.allocate_painter(size, Sense::click_and_drag());
        let [fitted_at_most, most] = most;
        let room = response.rect.shrink(6.0).size();
        let fit = (room / content.size().max(Vec2::splat(1.0)))
            .min_elem()
            .min(fitted_at_most);
        // Kept relative to the middle, so that it stays put when the panel moves.
        let middle = TSTransform::from_translation(response.rect.center().to_vec2());
        let mut view = (self.0).unwrap_or(TSTransform::new(-content.center().to_vec2() * fit, fit));
        if response.dragged() {
            view.translation += response.drag_delta();
            self.0 = Some(view);
        }
        let (wheel, pinch) = ui.input(|input| (input.smooth_scroll_delta().y, input.zoom_delta()));
        if let Some(pointer) = ui.input(|input| input.pointer.latest_pos())
            && response.contains_pointer()
            && (wheel != 0.0 || pinch != 1.0)
        {
            let zoom = view.scaling * pinch * (wheel / 300.0).exp();
            let zoom = zoom.max(fit.min(1.0) / 2.0).min(most);
            let pointer = middle.inverse() * pointer;
            let anchor = view.inverse() * pointer;
            view = TSTransform::new(pointer.to_vec2() - anchor.to_vec2() * zoom, zoom);
            self.0 = Some(view);
        }
        if response.double_clicked() {
            self.fit();
        }
        painter.rect_filled(response.rect, 6.0, WELL);
        (response, painter, middle * view)
    }
}
