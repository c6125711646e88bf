//! Marks, over the game's picture, each layer that is redrawn.

use std::collections::HashMap;

use bevy::prelude::World;
use egui::{Align2, Context, FontId, LayerId, Rect, Stroke, StrokeKind, pos2, vec2};

use crate::inspector::{
    frame::{Frame, State},
    stack::{self, Kind, LayerKey},
    theme,
};

/// How long a flash takes to fade, in seconds.
const FADE: f64 = 0.6;

#[derive(Default)]
pub(in crate::inspector) struct Flashes {
    pub is_on: bool,
    /// When each layer was last redrawn, and why.
    last: HashMap<LayerKey, (f64, String)>,
}

impl Flashes {
    pub fn show(&mut self, context: &Context, world: &mut World, frame: &Frame) {
        if !self.is_on {
            return;
        }
        let now = context.input(|input| input.time);
        self.last
            .retain(|_, (at, _)| (0.0..FADE).contains(&(now - *at)));
        let target = stack::panel_target(world);
        let painter = context.layer_painter(LayerId::background());
        let layers = stack::layers(world, frame).into_iter().rev();
        let mut labels: Vec<Rect> = Vec::new();
        for layer in layers.filter(|layer| Some(&layer.target) == target.as_ref()) {
            if let Some(node) = layer.node.filter(|&node| frame.state(node) == State::Drawn) {
                self.last.insert(layer.key, (now, frame.why(node)));
            }
            let Some((at, why)) = self.last.get(&layer.key) else {
                continue;
            };
            let mut painter = painter.clone();
            painter.set_opacity((1.0 - (now - at) / FADE) as f32);
            let [min, max] = [layer.viewport.min, layer.viewport.max]
                .map(|corner| pos2(corner.x as f32, corner.y as f32) / context.pixels_per_point());
            let (color, wash, inset) = match layer.key.kind {
                Kind::Scene => (theme::PINK, 0.06, 0.0),
                _ => (theme::AMBER, 0.0, 4.0),
            };
            let rect = Rect::from_min_max(min, max).shrink(inset);
            let stroke = Stroke::new(3.0, color);
            painter.rect(
                rect,
                0.0,
                color.gamma_multiply(wash),
                stroke,
                StrokeKind::Inside,
            );

            let text = format!("{}: {why}", layer.name);
            let text = painter.layout(
                text,
                FontId::proportional(13.0),
                theme::WELL,
                rect.width() - 16.0,
            );
            let mut label = Align2::LEFT_TOP.anchor_size(min + vec2(10.0, 10.0), text.size());
            while let Some(earlier) = labels.iter().find(|earlier| earlier.intersects(label)) {
                label = label.translate(vec2(0.0, earlier.bottom() + 8.0 - label.top()));
            }
            labels.push(label);
            painter.rect_filled(label.expand(3.0), 3.0, color);
            painter.galley(label.min, text, theme::WELL);
        }
    }
}
