//! A shape's operators as a diagram. Dashed wires are variables, which flow the other way.

use egui::{Color32, Ui};

use crate::{
    inspector::{
        diagram::{Card, Diagram, Dresser, Port, Wire},
        theme::{self, AMBER, BLUE, LIME, PINK},
    },
    sdf::explain::{Element, Outline, Role},
};

pub(super) struct OperatorDiagram {
    outline: Outline,
    diagram: Diagram,
    selected: Option<usize>,
}

fn color(role: Role) -> Color32 {
    match role {
        Role::Shape => BLUE,
        Role::Field => LIME,
        Role::Parameter => AMBER,
    }
}

fn title(element: &Element) -> String {
    element.name.as_deref().unwrap_or(element.operator).into()
}

impl OperatorDiagram {
    pub fn new(outline: Outline) -> Self {
        let mut cards = Vec::from_iter(outline.elements.iter().map(|element| Card {
            title: title(element),
            name: title(element),
            group: 0,
            inputs: Vec::new(),
            outputs: vec![Port {
                name: if element.role == Role::Shape {
                    "shape"
                } else {
                    "value"
                },
                color: color(element.role),
            }],
            has_picture: false,
        }));
        let wires = outline.uses.iter().map(|used| {
            let outputs = &mut cards[used.source].outputs;
            let name = used.variable.unwrap_or(outputs[0].name);
            let output = outputs
                .iter()
                .position(|port| port.name == name)
                .unwrap_or_else(|| {
                    outputs.push(Port { name, color: PINK });
                    outputs.len() - 1
                });
            let (name, color) = (used.input, outputs[output].color);
            Wire {
                from: (used.source, Some(output)),
                to: (
                    used.user,
                    Some(cards[used.user].input(Port { name, color })),
                ),
                color,
                is_dashed: used.variable.is_some(),
            }
        });
        let wires = Vec::from_iter(wires);
        let mut diagram = Diagram::default();
        diagram.margin = 50.0;
        diagram.set(cards, wires, Vec::new(), None);
        Self {
            outline,
            diagram,
            selected: None,
        }
    }

    pub fn show(&mut self, ui: &mut Ui) {
        let Outline {
            elements,
            uses,
            is_whole,
        } = &self.outline;
        ui.horizontal(|ui| {
            if !is_whole {
                ui.colored_label(
                    AMBER,
                    format!("Only the outermost {} are shown.", elements.len()),
                );
            }
            let Some(selected) = self.selected else {
                ui.weak("Dashed wires are variables. Click an operator for its inputs.");
                return;
            };
            ui.label(self.outline.note(selected));
            for used in uses.iter().filter(|used| used.user == selected) {
                if let Some(variable) = used.variable {
                    let provider = title(&elements[used.source]);
                    ui.colored_label(
                        theme::PINK,
                        format!("{} reads {provider}.{variable}", used.input),
                    );
                }
            }
        });
        self.diagram.show(ui, &mut self.selected, &mut self.outline);
    }
}

impl Dresser for Outline {
    fn accent(&self, card: usize) -> (Color32, bool) {
        (color(self.elements[card].role), false)
    }

    fn note(&self, card: usize) -> String {
        let Element {
            name,
            operator,
            constants,
            ..
        } = &self.elements[card];
        let operator = name.as_ref().map(|_| operator.to_string());
        let constants = constants
            .iter()
            .map(|(input, value)| format!("{input} {value}"));
        Vec::from_iter(operator.into_iter().chain(constants)).join(" · ")
    }
}
