//! A plan as text and as DOT.

use std::fmt::{self, Debug, Display, Formatter};

use super::{DroppedNode, KeepReason, Plan, SlotReason};

impl<S: Debug> Display for Plan<S> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (position, step) in self.steps.iter().enumerate() {
            write!(f, "{position:>3}  {} [{}]: ", step.name, step.kind)?;
            match step.reason {
                KeepReason::Output => writeln!(f, "an output"),
                KeepReason::NeededBy(reader) => {
                    writeln!(f, "needed by {}", self.steps[reader].name)
                }
                KeepReason::DroppingOff => writeln!(f, "unused, but dropping is off"),
            }?;
        }
        for node in &self.dropped {
            writeln!(f, "  -  {node}")?;
        }
        for (position, texture) in self.textures.iter().enumerate() {
            write!(
                f,
                "texture {position} ({}.{}), steps {} to {}, slot {}: ",
                self.steps[texture.first].name,
                self.output(texture.value).port,
                texture.first,
                texture.last,
                texture.slot,
            )?;
            match texture.reason {
                SlotReason::NoneFree => writeln!(f, "no free {:?}", self.slots[texture.slot].shape),
                SlotReason::Follows(earlier) => writeln!(f, "texture {earlier} is over"),
                SlotReason::SharingOff => writeln!(f, "sharing is off"),
            }?;
        }
        Ok(())
    }
}

impl Display for DroppedNode {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match &self.reader {
            Some(reader) => write!(f, "{}: dropped with its reader {reader}", self.name),
            None => write!(f, "{}: dropped, as nothing reads it", self.name),
        }
    }
}

impl<S> Plan<S> {
    /// The plan in Graphviz's DOT language. Edges that only order are dashed; dropped nodes are grey.
    pub fn to_dot(&self) -> String {
        fmt::from_fn(|f| self.write_dot(f)).to_string()
    }

    fn write_dot(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "digraph plan {{\n  rankdir=LR;\n  node [shape=box];")?;
        for (position, step) in self.steps.iter().enumerate() {
            let label = quoted(format!("{position}: {}\n{}", step.name, step.kind));
            writeln!(f, "  s{position} [label={label}];")?;
            for input in self.inputs(step) {
                write!(f, "  s{} -> s{position} ", input.from)?;
                match input.port {
                    Some((port, value)) => {
                        let label = quoted(format!("{port}: {}", self.output(value).data));
                        writeln!(f, "[label={label}];")
                    }
                    None => writeln!(f, "[style=dashed];"),
                }?;
            }
        }
        for (position, node) in self.dropped.iter().enumerate() {
            let label = quoted(node.to_string());
            writeln!(
                f,
                "  d{position} [label={label}, color=gray, fontcolor=gray];"
            )?;
        }
        writeln!(f, "}}")
    }
}

/// A DOT string that shows `text` as it is. Graphviz reads entities such as `&lt;` in labels too.
fn quoted(text: String) -> impl Display {
    fmt::from_fn(move |f| {
        f.write_str("\"")?;
        for character in text.chars() {
            match character {
                '"' | '\\' => write!(f, "\\{character}"),
                '&' => f.write_str("&amp;"),
                '\n' => f.write_str("\\n"),
                _ if character.is_control() => f.write_str(" "),
                _ => write!(f, "{character}"),
            }?;
        }
        f.write_str("\"")
    })
}
