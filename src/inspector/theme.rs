//! The panel's colours and type.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use egui::{Color32, CornerRadius, FontId, Margin, Stroke, Style, TextStyle, Visuals, vec2};

use super::{Clock, frame::State};
use crate::{
    graph::DataType,
    nodes::{CameraView, Canvas, Layers, MeshList, ShadowMaps, Target},
    runtime::GraphTexture,
};

pub const WELL: Color32 = Color32::from_rgb(13, 15, 21);
pub const PANEL: Color32 = Color32::from_rgb(22, 25, 34);
pub const CARD: Color32 = Color32::from_rgb(34, 39, 52);
pub const LINE: Color32 = Color32::from_rgb(54, 61, 80);
pub const FAINT: Color32 = Color32::from_rgb(150, 160, 182);
pub const TEXT: Color32 = Color32::from_rgb(228, 233, 243);

pub const BLUE: Color32 = Color32::from_rgb(96, 170, 255);
pub const GREEN: Color32 = Color32::from_rgb(104, 214, 148);
pub const AMBER: Color32 = Color32::from_rgb(250, 184, 88);
pub const RED: Color32 = Color32::from_rgb(255, 108, 112);
pub const VIOLET: Color32 = Color32::from_rgb(182, 146, 255);
pub const TEAL: Color32 = Color32::from_rgb(78, 210, 214);
pub const PINK: Color32 = Color32::from_rgb(246, 134, 200);
pub const LIME: Color32 = Color32::from_rgb(202, 216, 104);

pub fn apply(style: &mut Style) {
    let mut visuals = Visuals::dark();
    (visuals.window_fill, visuals.panel_fill) = (PANEL, PANEL);
    (visuals.extreme_bg_color, visuals.faint_bg_color) = (WELL, CARD.gamma_multiply(0.5));
    visuals.window_stroke = Stroke::new(1.0, LINE);
    visuals.window_corner_radius = CornerRadius::same(8);
    visuals.selection.bg_fill = Color32::from_rgb(44, 84, 142);
    visuals.selection.stroke = Stroke::new(1.0, TEXT);
    visuals.weak_text_color = Some(FAINT);
    visuals.slider_trailing_fill = true;
    let widgets = &mut visuals.widgets;
    widgets.noninteractive.bg_stroke.color = CARD;
    for (widget, fill) in [
        (&mut widgets.noninteractive, PANEL),
        (&mut widgets.inactive, CARD),
        (&mut widgets.hovered, LINE),
        (&mut widgets.active, LINE),
        (&mut widgets.open, LINE),
    ] {
        (widget.bg_fill, widget.weak_bg_fill) = (fill, fill);
        widget.fg_stroke.color = TEXT;
        widget.corner_radius = CornerRadius::same(4);
    }
    widgets.inactive.bg_fill = LINE;
    style.visuals = visuals;
    style.spacing.item_spacing = vec2(8.0, 6.0);
    style.spacing.button_padding = vec2(8.0, 3.0);
    style.spacing.interact_size.y = 21.0;
    style.spacing.window_margin = Margin::same(10);
    style.interaction.selectable_labels = false;
    (style.text_styles).insert(TextStyle::Heading, FontId::proportional(16.0));
}

pub fn of_state(state: State) -> Color32 {
    match state {
        State::Drawn => GREEN,
        State::Cached => BLUE,
        State::Waiting => AMBER,
        State::Dropped => FAINT,
        State::Failed => RED,
    }
}

pub fn of_clock(clock: Clock) -> Color32 {
    match clock {
        Clock::Cpu => AMBER,
        Clock::Gpu => TEAL,
    }
}

/// One of a few colours that are easy to tell apart.
pub fn nth(index: usize) -> Color32 {
    [VIOLET, BLUE, TEAL, PINK, AMBER, LIME, GREEN][index % 7]
}

pub fn of_type(data: DataType) -> Color32 {
    let known = [
        (DataType::of::<Canvas>(), AMBER),
        (DataType::of::<Layers>(), TEAL),
        (DataType::of::<CameraView>(), BLUE),
        (DataType::of::<MeshList>(), LIME),
        (DataType::of::<ShadowMaps>(), VIOLET),
        (DataType::of::<Target>(), RED),
        (DataType::of::<GraphTexture>(), GREEN),
    ];
    let by_name = || {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(data.to_string());
        egui::ecolor::Hsva::new(0.78 + (hash % 16) as f32 / 100.0, 0.65, 0.9, 1.0).into()
    };
    let found = known.into_iter().find(|(known, _)| *known == data);
    found.map_or_else(by_name, |(_, color)| color)
}
