//! The plan, as a diagram and as a list.

use bevy::prelude::World;
use egui::{Color32, Key, Panel, RichText, TextEdit, Ui, vec2};

use crate::inspector::{
    Clock,
    diagram::{Card, Diagram, Dresser, Port, Wire},
    frame::{Frame, State},
    panel::{Common, redraw_button},
    previews::Previews,
    theme::{self, FAINT, TEXT},
    widgets::{self, Sprite, caption, milliseconds},
};

#[derive(Default)]
pub(in crate::inspector) struct GraphTab {
    diagram: Diagram,
    revision: u64,
    search: String,
    /// Whether each node matches the search.
    matches: Vec<bool>,
    as_list: bool,
}

impl GraphTab {
    pub fn show(&mut self, ui: &mut Ui, world: &mut World, common: &mut Common) {
        if std::mem::replace(&mut self.revision, common.frame.revision) != self.revision {
            self.rebuild(&common.frame);
            self.run_search(&common.frame);
        }
        let mut selected = common.selected.and_then(|node| common.frame.position(node));
        ui.horizontal(|ui| self.toolbar(ui, world, &common.frame, &mut selected));
        if let Some(index) = selected {
            widgets::side(ui, Panel::right("node"), 270.0, |ui| {
                egui::ScrollArea::vertical().show(ui, |ui| details(ui, world, common, index));
            });
        }
        let Common {
            frame, previews, ..
        } = common;
        widgets::rest(ui, |ui| match self.as_list {
            true => self.list(ui, frame, &mut selected),
            false => {
                let matches = &self.matches;
                let mut dresser = Nodes {
                    frame,
                    previews,
                    matches,
                };
                self.diagram.show(ui, &mut selected, &mut dresser);
            }
        });
        common.selected = selected.map(|index| common.frame.nodes[index].id);
    }

    fn toolbar(
        &mut self,
        ui: &mut Ui,
        world: &mut World,
        frame: &Frame,
        selected: &mut Option<usize>,
    ) {
        ui.selectable_value(&mut self.as_list, false, "Diagram");
        ui.selectable_value(&mut self.as_list, true, "List");
        let search = TextEdit::singleline(&mut self.search).hint_text("Search nodes");
        let search = ui.add(search.desired_width(170.0));
        if search.changed() {
            self.run_search(frame);
        }
        if search.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
            let (count, first) = (self.matches.len(), selected.map_or(0, |index| index + 1));
            let mut onwards = (first..first + count).map(|index| index % count);
            *selected = onwards.find(|&index| self.matches[index]);
            selected.inspect(|&index| self.diagram.look_at(index));
            search.request_focus();
        }
        if !self.as_list && ui.button("Fit").clicked() {
            self.diagram.viewpoint.fit();
        }
        redraw_button(ui, world);
        for state in State::ALL {
            let nodes = (0..frame.nodes.len()).filter(|&index| self.matches[index]);
            let count = nodes.filter(|&index| frame.state(index) == state).count();
            if count > 0 {
                ui.colored_label(theme::of_state(state), format!("{count} {}", state.name()));
            }
        }
    }

    fn run_search(&mut self, frame: &Frame) {
        let wanted = self.search.to_lowercase();
        let matches = |index: usize| {
            let kind = frame
                .plan
                .steps
                .get(index)
                .map(|step| step.kind.to_string());
            let text =
                format!("{} {}", frame.title(index), kind.unwrap_or_default()).to_lowercase();
            wanted.split_whitespace().all(|word| text.contains(word))
        };
        self.matches = (0..frame.nodes.len()).map(matches).collect();
    }

    fn rebuild(&mut self, frame: &Frame) {
        let plan = &frame.plan;
        let cards = frame.nodes.iter().enumerate().map(|(index, node)| Card {
            title: node.role.replace("Module ", " "),
            name: frame.title(index),
            group: node.group,
            inputs: Vec::new(),
            outputs: Vec::new(),
            has_picture: frame.has_thumbnail(index),
        });
        let (mut cards, mut wires) = (Vec::from_iter(cards), Vec::new());
        for (position, step) in plan.steps.iter().enumerate() {
            let card = &mut cards[position];
            card.outputs
                .extend(plan.outputs(step).iter().map(|output| Port {
                    name: output.port,
                    color: theme::of_type(output.data),
                }));
            for input in plan.inputs(step) {
                let mut wire = Wire {
                    from: (input.from, None),
                    to: (position, None),
                    color: FAINT,
                    is_dashed: input.port.is_none(),
                };
                if let Some((name, value)) = input.port {
                    let color = theme::of_type(plan.output(value).data);
                    let mut outputs = plan.outputs(&plan.steps[input.from]).iter();
                    wire.from.1 = outputs.position(|output| output.value == value);
                    wire.to.1 = Some(card.input(Port { name, color }));
                    wire.color = color;
                }
                wires.push(wire);
            }
        }
        let groups = frame
            .groups
            .iter()
            .map(|group| group.name.clone())
            .collect();
        (self.diagram).set(cards, wires, groups, frame.groups.len().checked_sub(1));
    }

    fn list(&self, ui: &mut Ui, frame: &Frame, selected: &mut Option<usize>) {
        let shown = Vec::from_iter((0..frame.nodes.len()).filter(|&index| self.matches[index]));
        widgets::rows(ui, "order", shown.len(), |ui, range| {
            for &index in &shown[range] {
                let (title, state) = (frame.title(index), frame.state(index));
                let step = frame.plan.steps.get(index);
                let row = widgets::row(ui, &title, *selected == Some(index), |row| {
                    row.figure(40.0, step.map_or("–".into(), |_| index.to_string()), FAINT)
                        .text(280.0, &title, TEXT)
                        .text(
                            140.0,
                            step.map(|step| step.kind.to_string()).unwrap_or_default(),
                            FAINT,
                        )
                        .text(70.0, state.name(), theme::of_state(state));
                    row.text(row.left(), frame.why(index), FAINT);
                });
                if row.clicked() {
                    *selected = Some(index);
                }
            }
        });
    }
}

struct Nodes<'a> {
    frame: &'a Frame,
    previews: &'a mut Previews,
    matches: &'a [bool],
}

impl Dresser for Nodes<'_> {
    fn accent(&self, card: usize) -> (Color32, bool) {
        (theme::of_state(self.frame.state(card)), !self.matches[card])
    }

    fn note(&self, card: usize) -> String {
        let state = self.frame.state(card);
        let times = self.frame.nodes[card].times.into_iter().flatten();
        match (state, times.reduce(f64::max)) {
            (State::Drawn, Some(time)) => format!("drawn · {time:.2} ms"),
            (State::Drawn | State::Cached, _) => state.name().into(),
            _ => self.frame.verdict(card),
        }
    }

    fn tooltip(&self, card: usize) -> String {
        self.frame.verdict(card)
    }

    fn picture(&mut self, card: usize) -> Option<Sprite> {
        self.previews
            .thumbnail(*self.frame.nodes[card].taps.first()?)
    }
}

fn details(ui: &mut Ui, world: &mut World, common: &mut Common, index: usize) {
    let frame = &common.frame;
    let (node, state) = (&frame.nodes[index], frame.state(index));
    ui.heading(&node.role);
    let step = frame.plan.steps.get(index);
    let place = step.map_or("not in the plan".into(), |step| {
        format!("{} · step {index}", step.kind)
    });
    ui.weak(format!("{} · {place}", frame.groups[node.group].name));
    ui.colored_label(theme::of_state(state), frame.verdict(index));
    let Some(step) = step else { return };
    ui.horizontal(|ui| {
        for (clock, name) in [(Clock::Cpu, "CPU"), (Clock::Gpu, "GPU")] {
            let time = milliseconds(node.times[clock as usize]);
            ui.colored_label(theme::of_clock(clock), format!("{name} {time}"));
        }
    });
    let mut opened = None;
    for &tap in &node.taps {
        let size = vec2(1.0, 9.0 / 16.0) * ui.available_width();
        let picture = widgets::thumbnail(ui, common.previews.thumbnail(tap), size);
        let picture = widgets::named(picture, egui::WidgetType::Button, || {
            format!("View {}", tap.port)
        });
        if picture
            .on_hover_text("Open in the texture viewer")
            .clicked()
        {
            opened = Some(tap);
        }
    }
    let plan = &frame.plan;
    let port = |ui: &mut Ui, name, data, rest: String| {
        let text = format!("{name}: {data}{rest}");
        ui.label(RichText::new(text).size(12.0).color(theme::of_type(data)));
    };
    if !plan.inputs(step).is_empty() {
        caption(ui, "INPUTS");
    }
    for input in plan.inputs(step).iter().take(64) {
        let from = frame.title(input.from);
        match input.port {
            Some((name, value)) => {
                port(ui, name, plan.output(value).data, format!(", from {from}"))
            }
            None => _ = ui.weak(format!("after {from}")),
        }
    }
    caption(ui, "OUTPUTS");
    for output in plan.outputs(step) {
        let slot = output
            .texture
            .map(|used| format!(", in slot {}", plan.textures[used.texture].slot));
        port(ui, output.port, output.data, slot.unwrap_or_default());
    }
    caption(ui, "KEPT");
    ui.weak(frame.why_kept(step));
    if let Some(tap) = opened {
        common.open_in_viewer(world, tap);
    }
}
