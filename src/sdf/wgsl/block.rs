//! The body of one WGSL function.

use std::fmt::Write;

use bevy::platform::collections::HashMap;

use super::expression::{Precedence, pattern, precedence, write_literal, write_pattern};
use crate::sdf::ir::{Id, Inst, Op};

/// How many operations may nest in one line.
const NESTING: u8 = 4;

/// A value that is written as a call to one of the module's own functions.
pub(super) struct Call {
    pub function: usize,
    pub args: Vec<Id>,
}

pub(super) struct Block<'a> {
    pub insts: &'a [Inst],
    /// Sorted by value.
    pub names: &'a [(Id, String)],
    pub calls: &'a HashMap<Id, Call>,
}

#[derive(Default)]
struct Use {
    count: u32,
    /// How many operations nest in its text.
    depth: u8,
    /// The name or other text that stands for it, unless it is written out where it is used.
    text: Option<String>,
}

impl Block<'_> {
    pub fn write(
        &self,
        out: &mut String,
        roots: &[Id],
        mut spell: impl FnMut(Id) -> Option<String>,
    ) -> Vec<String> {
        let mut uses = HashMap::<Id, Use>::default();
        let mut computed = Vec::new();
        let mut pending = roots.to_vec();
        while let Some(id) = pending.pop() {
            let entry = uses.entry(id).or_default();
            entry.count += 1;
            if entry.count > 1 {
                continue;
            }
            entry.text = spell(id);
            if entry.text.is_none() && self.inst(id).op.arity() > 0 {
                computed.push(id);
                pending.extend(self.operands(id));
                if self.inst(id).op == Op::Square && !self.calls.contains_key(&id) {
                    pending.extend(self.operands(id));
                }
            }
        }
        computed.sort_unstable();
        for id in computed {
            let deepest = self.operands(id).iter().map(|arg| uses[arg].depth).max();
            let depth = deepest.unwrap_or(0) + 1;
            let named = self.names.binary_search_by_key(&id, |(id, _)| *id).ok();
            let name = named.map(|index| self.names[index].1.as_str());
            let mut entry = Use {
                depth,
                ..Use::default()
            };
            if name.is_some()
                || uses[&id].count > 1
                || depth >= NESTING
                || self.inst(id).op == Op::Union
            {
                let name = identifier(name, id);
                out.extend(["    let ", &name, " = "]);
                self.write_value(out, id, &uses);
                out.push_str(";\n");
                (entry.depth, entry.text) = (0, Some(name));
            }
            uses.insert(id, entry);
        }
        let text = |&root: &Id| {
            let mut text = String::new();
            self.write_operand(&mut text, root, Precedence::Primary, &uses);
            text
        };
        roots.iter().map(text).collect()
    }

    fn inst(&self, id: Id) -> &Inst {
        &self.insts[id.index()]
    }

    fn operands(&self, id: Id) -> &[Id] {
        (self.calls.get(&id)).map_or(self.inst(id).args(), |call| &call.args)
    }

    /// Writes a value where only an expression that holds as tightly as `least` needs no brackets.
    fn write_operand(&self, out: &mut String, id: Id, least: Precedence, uses: &HashMap<Id, Use>) {
        if let Some(text) = &uses[&id].text {
            out.push_str(text);
        } else if precedence(self.inst(id).op) >= least || self.calls.contains_key(&id) {
            self.write_value(out, id, uses);
        } else {
            out.push('(');
            self.write_value(out, id, uses);
            out.push(')');
        }
    }

    fn write_value(&self, out: &mut String, id: Id, uses: &HashMap<Id, Use>) {
        if let Some(call) = self.calls.get(&id) {
            _ = write!(out, "sdf_shape_{}(p", call.function);
            for &arg in &call.args {
                out.push_str(", ");
                self.write_operand(out, arg, Precedence::Sum, uses);
            }
            return out.push(')');
        }
        let inst = self.inst(id);
        let args = inst.args();
        let last = args.last().filter(|last| uses[*last].text.is_none());
        let (pattern, left, right) = match (inst.op, last.and_then(|&id| self.inst(id).constant()))
        {
            (Op::Add, Some(constant)) if constant < 0.0 => {
                self.write_operand(out, args[0], Precedence::Sum, uses);
                out.push_str(" - ");
                return write_literal(out, -constant);
            }
            (Op::Div, Some(_)) => {
                out.push('(');
                self.write_operand(out, args[0], Precedence::Product, uses);
                out.push_str(" / ");
                self.write_value(out, args[1], uses);
                return out.push(')');
            }
            (Op::Length, Some(0.0)) => ("length(vec2f($0, $1))", Precedence::Sum, Precedence::Sum),
            (op @ (Op::Add | Op::Sub), _) => (pattern(op), Precedence::Sum, Precedence::Product),
            (op @ Op::Mul, _) => (pattern(op), Precedence::Product, Precedence::Prefix),
            (op @ Op::Neg, _) => (pattern(op), Precedence::Primary, Precedence::Primary),
            (op, _) => (pattern(op), Precedence::Sum, Precedence::Sum),
        };
        write_pattern(out, inst.op, pattern, |out, index| {
            self.write_operand(
                out,
                args[index],
                if index == 0 { left } else { right },
                uses,
            );
        });
    }
}

/// The number at the end keeps a user's name apart from WGSL's words and from every other name.
fn identifier(name: Option<&str>, id: Id) -> String {
    match name {
        None => format!("v{}", id.0),
        Some(name) if name.starts_with('_') || name.starts_with("sdf") => {
            format!("v_{name}_{}", id.0)
        }
        Some(name) => format!("{name}_{}", id.0),
    }
}
