//! A diagram of cards with ports, and wires between them. It serves the plan and SDFs alike.
//!
//! Only what is in view is painted, with less detail from afar, so its cost does not grow with
//! the graph.

mod layout;

use egui::{
    Align2, Color32, Painter, Pos2, Rect, Sense, Shape, Stroke, StrokeKind, Ui, Vec2, WidgetType,
    emath::TSTransform, epaint::CubicBezierShape, vec2,
};

use self::layout::{LANE_TITLE, Layout};
use super::{
    theme::{self, CARD, FAINT, TEXT, WELL},
    widgets::{Sprite, Viewpoint, line, named},
};

const HEADER: f32 = 40.0;
const PORT: f32 = 13.0;
const PICTURE: f32 = 76.0;
/// The least zooms at which cards have titles, notes and port names.
const TITLES_FROM: f32 = 0.3;
const NOTES_FROM: f32 = 0.45;
const PORT_NAMES_FROM: f32 = 0.7;

pub struct Card {
    pub title: String,
    /// What screen readers and tooltips call it.
    pub name: String,
    pub group: usize,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub has_picture: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Port {
    pub name: &'static str,
    pub color: Color32,
}

/// Each end is a card and one of its ports, or with none, its title.
pub struct Wire {
    pub from: (usize, Option<usize>),
    pub to: (usize, Option<usize>),
    pub color: Color32,
    pub is_dashed: bool,
}

/// What changes about a card from frame to frame.
pub trait Dresser {
    /// Its colour, and whether it fades into the background.
    fn accent(&self, card: usize) -> (Color32, bool);
    fn note(&self, card: usize) -> String;
    fn tooltip(&self, card: usize) -> String {
        self.note(card)
    }
    fn picture(&mut self, _card: usize) -> Option<Sprite> {
        None
    }
}

#[derive(Default)]
pub struct Diagram {
    cards: Vec<Card>,
    wires: Vec<Wire>,
    groups: Vec<String>,
    shape: layout::Shape,
    layout: Layout,
    pub viewpoint: Viewpoint,
    /// The room to leave around the cards when fitting them.
    pub margin: f32,
}

impl Card {
    /// The index of an input, which is added if it is new.
    pub fn input(&mut self, port: Port) -> usize {
        let known = self.inputs.iter().position(|input| input.name == port.name);
        known.unwrap_or_else(|| {
            self.inputs.push(port);
            self.inputs.len() - 1
        })
    }

    fn height(&self) -> f32 {
        let ports = self.inputs.len().max(self.outputs.len()) as f32 * PORT;
        HEADER + ports + 4.0 + if self.has_picture { PICTURE } else { 0.0 }
    }
}

fn pin(card: Rect, x: f32, port: Option<usize>, zoom: f32) -> Pos2 {
    let down = port.map_or(12.0, |port| HEADER + (port as f32 + 0.5) * PORT);
    Pos2::new(x, card.top() + down * zoom)
}

/// Whole sizes only, so that zooming does not fill the font texture.
fn font(size: f32, zoom: f32) -> f32 {
    (size * zoom.powf(0.7)).round().clamp(7.0, 26.0)
}

impl Diagram {
    /// Lays the cards out, unless only their text differs from before. `last` is the group that
    /// goes at the right. Wires that run back to an earlier card have no say in the layout.
    pub fn set(
        &mut self,
        cards: Vec<Card>,
        wires: Vec<Wire>,
        groups: Vec<String>,
        last: Option<usize>,
    ) {
        let mut edges = Vec::from_iter(wires.iter().map(|wire| (wire.from.0, wire.to.0)));
        edges.retain(|(from, to)| from < to);
        edges.sort_unstable();
        edges.dedup();
        let sizes = cards.iter().map(|card| (card.group, card.height()));
        let shape = layout::Shape {
            cards: sizes.collect(),
            edges,
            last,
        };
        if shape != self.shape {
            self.layout = layout::arrange(&shape);
        }
        (self.cards, self.wires, self.groups, self.shape) = (cards, wires, groups, shape);
    }

    pub fn look_at(&mut self, card: usize) {
        if let Some(rect) = self.layout.cards.get(card) {
            self.viewpoint.look_at(rect.center(), 1.0);
        }
    }

    /// Takes the rest of `ui`. A click changes `selected`.
    pub fn show(&mut self, ui: &mut Ui, selected: &mut Option<usize>, dresser: &mut impl Dresser) {
        let content = Rect::from_min_size(Pos2::ZERO, self.layout.size).expand(self.margin);
        let (background, painter, to_screen) = self.viewpoint.show(ui, content, [1.1, 2.5]);
        if background.clicked() {
            *selected = None;
        }
        let (room, zoom) = (background.rect, to_screen.scaling);
        self.paint_lanes(&painter, to_screen);
        self.paint_wires(&painter, to_screen, *selected, false);

        let mut pictures = Vec::new();
        for (index, card) in self.cards.iter().enumerate() {
            let rect = to_screen * self.layout.cards[index];
            if !rect.intersects(room) {
                continue;
            }
            let (accent, is_faded) = dresser.accent(index);
            let mut painter = painter.clone();
            painter.set_opacity(if is_faded { 0.35 } else { 1.0 });
            let mut is_lit = *selected == Some(index);
            if zoom < TITLES_FROM {
                let fill = if is_lit {
                    TEXT
                } else {
                    CARD.lerp_to_gamma(accent, 0.5)
                };
                painter.rect_filled(rect, 0.0, fill);
                let pointer = background.interact_pointer_pos();
                if background.clicked() && pointer.is_some_and(|at| rect.contains(at)) {
                    *selected = Some(index);
                }
                continue;
            }
            let response = ui.interact(
                rect.intersect(room),
                background.id.with(index),
                Sense::CLICK,
            );
            let response = named(response, WidgetType::Button, || card.name.clone());
            if response.clicked() {
                *selected = Some(index);
            }
            is_lit |= response.hovered();
            response.on_hover_ui(|ui| {
                _ = ui.label(format!("{}\n{}", card.name, dresser.tooltip(index)))
            });
            let note = (zoom >= NOTES_FROM).then(|| dresser.note(index));
            paint_card(&painter, card, (rect, zoom), (accent, is_lit), note);
            if card.has_picture {
                let well = rect
                    .with_min_y(rect.bottom() - (PICTURE + 2.0) * zoom)
                    .shrink(4.0 * zoom);
                painter.rect_filled(well, 0.0, WELL);
                pictures.extend(dresser.picture(index).map(|sprite| (painter, sprite, well)));
            }
        }
        self.paint_wires(&painter, to_screen, *selected, true);
        // Last, so that they are one draw call and the cards another.
        for (painter, sprite, well) in pictures {
            sprite.paint(&painter, sprite.fitted(well));
        }
    }

    fn paint_lanes(&self, painter: &Painter, to_screen: TSTransform) {
        let zoom = to_screen.scaling;
        for &(group, lane) in &self.layout.lanes {
            let (lane, color) = (to_screen * lane, theme::nth(group));
            let Some(title) = self
                .groups
                .get(group)
                .filter(|_| lane.intersects(painter.clip_rect()))
            else {
                continue;
            };
            let stroke = Stroke::new(1.0, WELL.lerp_to_gamma(color, 0.25));
            let fill = WELL.lerp_to_gamma(color, 0.06);
            painter.rect(lane, 10.0 * zoom, fill, stroke, StrokeKind::Inside);
            let at = lane.min + vec2(12.0, LANE_TITLE * 0.65) * zoom;
            let style = (font(15.0, zoom), color);
            line(
                painter,
                (at, Align2::LEFT_CENTER),
                title,
                style,
                lane.width(),
            );
        }
    }

    /// Dashed wires go against the flow, so they are painted over the cards and in a bow.
    fn paint_wires(
        &self,
        painter: &Painter,
        to_screen: TSTransform,
        selected: Option<usize>,
        dashed: bool,
    ) {
        let zoom = to_screen.scaling;
        let middle = (to_screen * (self.layout.size / 2.0).to_pos2()).y;
        let mut shapes = Vec::new();
        for wire in self.wires.iter().filter(|wire| wire.is_dashed == dashed) {
            let [from, to] =
                [wire.from.0, wire.to.0].map(|card| to_screen * self.layout.cards[card]);
            let start = pin(from, from.right(), wire.from.1, zoom);
            let end = pin(to, to.left(), wire.to.1, zoom);
            let pull = vec2(
                ((end.x - start.x).abs() * 0.5).clamp(14.0 * zoom, 150.0 * zoom),
                0.0,
            );
            let bow = match dashed && end.x < start.x {
                true => vec2(
                    0.0,
                    120.0 * zoom * (start.y + end.y - 2.0 * middle).signum(),
                ),
                false => Vec2::ZERO,
            };
            let points = [start, start + pull + bow, end - pull + bow, end];
            if !Rect::from_points(&points).intersects(painter.clip_rect()) {
                continue;
            }
            let is_lit = selected.is_some_and(|card| card == wire.from.0 || card == wire.to.0);
            let is_far = self.cards[wire.from.0].group != self.cards[wire.to.0].group;
            let strength = match selected {
                _ if is_lit => 1.0,
                Some(_) => 0.3,
                None if is_far => 0.45,
                None => 0.75,
            };
            let width = if is_lit { 2.4 } else { 1.6 } * zoom.clamp(0.6, 1.5);
            let stroke = Stroke::new(width, wire.color.gamma_multiply(strength));
            if zoom < TITLES_FROM {
                shapes.push(Shape::line_segment([start, end], stroke));
                continue;
            }
            let curve =
                CubicBezierShape::from_points_stroke(points, false, Color32::TRANSPARENT, stroke);
            let pieces = (start.distance(end) / 12.0).clamp(6.0, 32.0) as u8;
            let path = (0..=pieces).map(|piece| curve.sample(f32::from(piece) / f32::from(pieces)));
            let path = Vec::from_iter(path);
            if wire.is_dashed {
                let dash = (start.distance(end) / 200.0).max(5.0);
                shapes.extend(Shape::dashed_line(&path, stroke, dash, dash * 0.7));
            } else {
                shapes.push(Shape::line(path, stroke));
            }
        }
        painter.extend(shapes);
    }
}

fn paint_card(
    painter: &Painter,
    card: &Card,
    (rect, zoom): (Rect, f32),
    (accent, is_lit): (Color32, bool),
    note: Option<String>,
) {
    let outline = match is_lit {
        true => Stroke::new(1.5, TEXT),
        false => Stroke::new(1.0, CARD.lerp_to_gamma(accent, 0.55)),
    };
    let fill = CARD.lerp_to_gamma(accent, 0.08);
    painter.rect(rect, 5.0 * zoom, fill, outline, StrokeKind::Inside);
    let width = rect.width() - 12.0 * zoom;
    let at = |down| (rect.min + vec2(7.0, down) * zoom, Align2::LEFT_CENTER);
    line(
        painter,
        at(13.0),
        &card.title,
        (font(13.0, zoom), TEXT),
        width,
    );
    if let Some(note) = note {
        line(painter, at(30.0), note, (font(11.0, zoom), accent), width);
    }
    let sides = [
        (&card.inputs, rect.left(), Align2::LEFT_CENTER, Vec2::RIGHT),
        (
            &card.outputs,
            rect.right(),
            Align2::RIGHT_CENTER,
            Vec2::LEFT,
        ),
    ];
    for (ports, x, anchor, inwards) in sides {
        for (index, port) in ports.iter().enumerate() {
            let centre = pin(rect, x, Some(index), zoom);
            painter.circle_filled(centre, (3.6 * zoom).max(2.0), port.color);
            if zoom >= PORT_NAMES_FROM {
                let shares_row = index < card.inputs.len().min(card.outputs.len());
                let width = if shares_row { width / 2.0 } else { width };
                let at = (centre + inwards * 7.0 * zoom, anchor);
                line(painter, at, port.name, (font(10.0, zoom), FAINT), width);
            }
        }
    }
}
