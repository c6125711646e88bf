//! What each node costs, and how that has changed.

use bevy::prelude::World;
use egui::{Align2, Mesh, Panel, Sense, Stroke, Ui, pos2, vec2};

use crate::{
    graph::NodeId,
    inspector::{
        Clock,
        panel::Common,
        theme::{self, FAINT, TEXT},
        timings::Timings,
        widgets::{self, line, milliseconds},
    },
};

pub(in crate::inspector) struct TimeTab {
    /// With none, the plan's order.
    slowest_first: Option<Clock>,
}

impl Default for TimeTab {
    fn default() -> Self {
        let slowest_first = Some(Clock::Gpu);
        Self { slowest_first }
    }
}

impl TimeTab {
    pub fn show(&mut self, ui: &mut Ui, world: &World, common: &mut Common) {
        let frame = &common.frame;
        let has_timestamps = common.previews.link.lock().has_timestamps != Some(false);
        let selected = common.selected.and_then(|node| frame.position(node));
        widgets::side(ui, Panel::right("plots"), 460.0, |ui| {
            ui.heading(selected.map_or("The whole plan".into(), |node| frame.title(node)));
            let node = selected.map(|node| frame.nodes[node].id);
            let height = (ui.available_height() - 8.0) / 2.0;
            plot(ui, world, node, Clock::Cpu, height);
            match has_timestamps {
                true => plot(ui, world, node, Clock::Gpu, height),
                false => {
                    _ = ui
                        .label("This adapter has no timestamp queries, so there are no GPU times.")
                }
            }
        });
        widgets::rest(ui, |ui| {
            ui.horizontal(|ui| {
                ui.weak("Sort by");
                ui.selectable_value(&mut self.slowest_first, Some(Clock::Gpu), "GPU time");
                ui.selectable_value(&mut self.slowest_first, Some(Clock::Cpu), "CPU time");
                ui.selectable_value(&mut self.slowest_first, None, "Order");
            });
            let time = |node: usize, clock: Clock| frame.nodes[node].times[clock as usize];
            let mut order = Vec::from_iter(0..frame.plan.steps.len());
            let longest = Clock::BOTH.map(|clock| {
                order
                    .iter()
                    .filter_map(|&node| time(node, clock))
                    .fold(1e-6, f64::max)
            });
            if let Some(clock) = self.slowest_first {
                let key = |node| time(node, clock).or(time(node, Clock::Cpu)).unwrap_or(0.0);
                order.sort_by(|&a, &b| key(b).total_cmp(&key(a)));
            }
            widgets::rows(ui, "times", order.len(), |ui, range| {
                for &node in &order[range] {
                    let (title, state) = (frame.title(node), frame.state(node));
                    let row = widgets::row(ui, &title, selected == Some(node), |row| {
                        row.text(row.left().min(800.0) * 0.36, &title, TEXT);
                        row.text(60.0, state.name(), theme::of_state(state));
                        let width = (row.left() / 2.0 - 76.0).max(0.0);
                        for clock in Clock::BOTH {
                            let (time, color) = (time(node, clock), theme::of_clock(clock));
                            let share = (time.unwrap_or(0.0) / longest[clock as usize]) as f32;
                            row.figure(76.0, milliseconds(time), color)
                                .bar(width, share, color);
                        }
                    });
                    if row.clicked() {
                        common.selected = (selected != Some(node)).then(|| frame.nodes[node].id);
                    }
                }
            });
        });
    }
}

fn plot(ui: &mut Ui, world: &World, node: Option<NodeId>, clock: Clock, height: f32) {
    let size = vec2(ui.available_width(), height.max(48.0));
    let (response, painter) = ui.allocate_painter(size, Sense::hover());
    let (rect, color) = (response.rect, theme::of_clock(clock));
    painter.rect_filled(rect, 6.0, theme::WELL);
    let Some(history) = Timings::history(world, node, clock) else {
        return;
    };
    let peak = history.values().copied().fold(0.0, f64::max);
    // A round ceiling, so that the scale does not tremble.
    let decade = 10_f64.powf(peak.max(1e-3).log10().floor());
    let mut ceilings = [1.0, 2.0, 5.0].into_iter().map(|step| step * decade);
    let ceiling = ceilings
        .find(|&ceiling| ceiling >= peak)
        .unwrap_or(10.0 * decade);
    let area = rect.shrink(8.0).with_min_y(rect.top() + 28.0);
    for share in [0.0, 0.5, 1.0] {
        painter.hline(
            area.x_range(),
            area.top() + area.height() * share,
            (1.0, theme::CARD),
        );
    }
    let pitch = area.width() / (history.get_max_history_length().max(2) - 1) as f32;
    let points = Vec::from_iter(history.values().enumerate().map(|(index, time)| {
        let age = (history.history_len() - 1 - index) as f32;
        pos2(
            area.right() - age * pitch,
            area.bottom() - area.height() * (time / ceiling) as f32,
        )
    }));
    let mut wash = Mesh::default();
    for (index, point) in (0..).zip(&points) {
        wash.colored_vertex(*point, color.gamma_multiply(0.3));
        wash.colored_vertex(pos2(point.x, area.bottom()), color.gamma_multiply(0.03));
        if index > 0 {
            wash.add_triangle(2 * index - 2, 2 * index - 1, 2 * index);
            wash.add_triangle(2 * index - 1, 2 * index, 2 * index + 1);
        }
    }
    painter.add(wash);
    painter.line(points, Stroke::new(1.5, color));

    let (mean, peak) = (milliseconds(history.average()), milliseconds(Some(peak)));
    let title = format!(
        "{}   mean {mean}   peak {peak}",
        format!("{clock:?}").to_uppercase()
    );
    let at = (rect.min + vec2(10.0, 14.0), Align2::LEFT_CENTER);
    line(&painter, at, title, (13.0, color), rect.width());
    let at = (area.right_top(), Align2::RIGHT_BOTTOM);
    line(
        &painter,
        at,
        milliseconds(Some(ceiling)),
        (11.0, FAINT),
        rect.width(),
    );
}
