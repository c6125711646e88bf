//! The statements of one WGSL function.

use std::{fmt::Write, ops::Range};

use bevy::platform::collections::HashMap;

use super::expression::{Precedence, pattern, precedence, write_literal, write_pattern};
use crate::sdf::ir::{Id, Inst, Op};

/// How many operations may nest in one line.
const NESTING: u8 = 4;
const LET: &str = "    let ";

/// A value that is written as a call to one of the module's own functions, with `p` first.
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

/// One `let`.
pub(super) struct Line {
    pub id: Id,
    /// A range of [`Body::text`].
    pub text: Range<usize>,
    /// A range of [`Body::reads`]: the lines that this one uses.
    pub reads: Range<usize>,
}

#[derive(Default)]
pub(super) struct Body {
    pub text: String,
    pub lines: Vec<Line>,
    pub reads: Vec<Id>,
    /// The text of each root, and the lines that those use.
    pub results: Vec<String>,
    pub returned: Vec<Id>,
}

impl Body {
    pub fn name(&self, line: &Line) -> &str {
        let text = &self.text[line.text.start + LET.len()..];
        text.split(' ').next().unwrap_or(text)
    }
}

#[derive(Default)]
enum Spelling {
    /// It is written out where it is used.
    #[default]
    Inline,
    Given(String),
    /// A range of the body's text.
    Name(Range<usize>),
}

#[derive(Default)]
struct Use {
    count: u32,
    /// How many operations nest in its text.
    depth: u8,
    spelling: Spelling,
}

struct Writer<'a> {
    block: &'a Block<'a>,
    uses: HashMap<Id, Use>,
    body: Body,
}

impl Block<'_> {
    pub fn write(&self, roots: &[Id], mut spell: impl FnMut(Id) -> Option<String>) -> Body {
        let mut uses = HashMap::<Id, Use>::default();
        let mut computed = Vec::new();
        let mut pending = roots.to_vec();
        while let Some(id) = pending.pop() {
            let entry = uses.entry(id).or_default();
            entry.count += 1;
            if entry.count > 1 {
                continue;
            }
            let op = self.insts[id.index()].op;
            if let Some(text) = spell(id) {
                entry.spelling = Spelling::Given(text);
            } else if op.arity() > 0 {
                computed.push(id);
                pending.extend(self.operands(id));
                if op == Op::Square && !self.calls.contains_key(&id) {
                    pending.extend(self.operands(id));
                }
            }
        }
        computed.sort_unstable();
        let (block, body) = (self, Body::default());
        let mut writer = Writer { block, uses, body };
        for id in computed {
            writer.line(id);
        }
        writer.finish(roots)
    }

    fn operands(&self, id: Id) -> &[Id] {
        (self.calls.get(&id)).map_or(self.insts[id.index()].args(), |call| &call.args)
    }
}

impl Writer<'_> {
    /// Gives a value a line of its own, unless it reads well where it is used.
    fn line(&mut self, id: Id) {
        let Block { insts, names, .. } = self.block;
        let deepest = self
            .block
            .operands(id)
            .iter()
            .map(|arg| self.uses[arg].depth)
            .max();
        let depth = deepest.unwrap_or(0) + 1;
        let named = names.binary_search_by_key(&id, |(id, _)| *id).ok();
        let name = named.map(|index| names[index].1.as_str());
        let is_boolean = insts[id.index()].op == Op::Union;
        let mut entry = Use {
            depth,
            ..Use::default()
        };
        if name.is_some() || self.uses[&id].count > 1 || depth >= NESTING || is_boolean {
            let (start, first_read) = (self.body.text.len(), self.body.reads.len());
            let text = &mut self.body.text;
            text.push_str(LET);
            write_identifier(text, name, id);
            (entry.depth, entry.spelling) = (0, Spelling::Name(start + LET.len()..text.len()));
            text.push_str(" = ");
            self.value(id);
            self.body.text.push_str(";\n");
            let (text, reads) = (
                start..self.body.text.len(),
                first_read..self.body.reads.len(),
            );
            self.body.lines.push(Line { id, text, reads });
        }
        self.uses.insert(id, entry);
    }

    fn finish(mut self, roots: &[Id]) -> Body {
        let (end, reads) = (self.body.text.len(), self.body.reads.len());
        for &root in roots {
            self.operand(root, Precedence::Primary);
            self.body.results.push(self.body.text.split_off(end));
        }
        self.body.returned = self.body.reads.split_off(reads);
        self.body
    }

    /// Writes a value where only an expression that holds as tightly as `least` needs no brackets.
    fn operand(&mut self, id: Id, least: Precedence) {
        let op = self.block.insts[id.index()].op;
        match &self.uses[&id].spelling {
            Spelling::Given(text) => self.body.text.push_str(text),
            Spelling::Name(name) => {
                self.body.text.extend_from_within(name.clone());
                self.body.reads.push(id);
            }
            _ if precedence(op) >= least || self.block.calls.contains_key(&id) => self.value(id),
            _ => {
                self.body.text.push('(');
                self.value(id);
                self.body.text.push(')');
            }
        }
    }

    fn value(&mut self, id: Id) {
        let Block { insts, calls, .. } = self.block;
        let inst = &insts[id.index()];
        if let Some(constant) = inst.constant() {
            return write_literal(&mut self.body.text, constant);
        }
        if let Some(call) = calls.get(&id) {
            _ = write!(self.body.text, "sdf_shape_{}(p", call.function);
            for &arg in &call.args {
                self.body.text.push_str(", ");
                self.operand(arg, Precedence::Sum);
            }
            return self.body.text.push(')');
        }
        let args = inst.args();
        let is_plain = |id: &&Id| matches!(self.uses[*id].spelling, Spelling::Inline);
        let last = args
            .last()
            .filter(is_plain)
            .and_then(|id| insts[id.index()].constant());
        let (pattern, left, right) = match (inst.op, last) {
            (Op::Add, Some(constant)) if constant < 0.0 => {
                self.operand(args[0], Precedence::Sum);
                self.body.text.push_str(" - ");
                return write_literal(&mut self.body.text, -constant);
            }
            (Op::Div, Some(_)) => ("($0 / $1)", Precedence::Product, Precedence::Primary),
            (Op::Length, Some(0.0)) => ("length(vec2f($0, $1))", Precedence::Sum, Precedence::Sum),
            (op @ (Op::Add | Op::Sub), _) => (pattern(op), Precedence::Sum, Precedence::Product),
            (op @ Op::Mul, _) => (pattern(op), Precedence::Product, Precedence::Prefix),
            (op @ Op::Neg, _) => (pattern(op), Precedence::Primary, Precedence::Primary),
            (op, _) => (pattern(op), Precedence::Sum, Precedence::Sum),
        };
        write_pattern(
            self,
            |writer| &mut writer.body.text,
            inst.op,
            pattern,
            |writer, index| {
                writer.operand(args[index], if index == 0 { left } else { right });
            },
        );
    }
}

/// The number at the end keeps a user's name apart from WGSL's words and from every other name.
fn write_identifier(text: &mut String, name: Option<&str>, Id(number): Id) {
    _ = match name {
        None => write!(text, "v{number}"),
        Some(name) if name.starts_with('_') || name.starts_with("sdf") => {
            write!(text, "v_{name}_{number}")
        }
        Some(name) => write!(text, "{name}_{number}"),
    };
}
