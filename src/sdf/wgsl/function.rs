//! One of a module's two entry functions. A long one is cut into parts, because naga takes time in
//! proportion to the square of a function's length.

use std::fmt::Write;

use bevy::platform::collections::HashMap;

use super::block::{Body, Line};
use crate::sdf::ir::{Id, Inst, Op};

/// A function with more bytes than this is cut into parts of about `PART` bytes.
const LONG: usize = 20_000;
const PART: usize = 9_000;

pub(super) struct Signature {
    pub name: &'static str,
    /// Each is a `vec3f`.
    pub parameters: &'static [&'static str],
    pub result: &'static str,
}

impl Signature {
    /// Writes the function. `result` is what it returns, given the text of each root.
    pub fn write(
        &self,
        out: &mut String,
        insts: &[Inst],
        mut body: Body,
        result: impl Fn(&[String]) -> String,
    ) {
        let Self {
            name, parameters, ..
        } = self;
        let arguments = parameters.join(", ");
        let parameters = parameters.join(": vec3f, ") + ": vec3f";
        let mut statements = String::new();
        if body.text.len() <= LONG {
            statements = body.text;
        } else {
            schedule(&mut body, insts);
            let parts = Parts::new(&body);
            let (kept, mut texts) = parts.write(&body);
            let last = texts.pop().unwrap_or_default();
            _ = writeln!(
                statements,
                "    var carried: array<f32, {kept}>;\n    let kept = &carried;"
            );
            for (index, text) in texts.iter().enumerate() {
                _ = writeln!(
                    out,
                    "fn {name}_{index}({parameters}, kept: ptr<function, array<f32, {kept}>>) {{\n{text}}}\n"
                );
                _ = writeln!(statements, "    {name}_{index}({arguments}, kept);");
            }
            statements += &last;
        }
        let (kind, result) = (self.result, result(&body.results));
        _ = writeln!(
            out,
            "fn {name}({parameters}) -> {kind} {{\n{statements}    return {result};\n}}\n"
        );
    }
}

/// Puts each line near the booleans that it feeds or follows, so that few values cross a cut.
fn schedule(body: &mut Body, insts: &[Inst]) {
    const NONE: u32 = 0;
    let mut stages = vec![NONE; insts.len()];
    for (index, inst) in insts.iter().enumerate() {
        stages[index] = match inst.op {
            Op::Union | Op::Share => index as u32,
            _ => inst
                .args()
                .iter()
                .map(|arg| stages[arg.index()])
                .max()
                .unwrap_or(NONE),
        };
    }
    // What follows no boolean waits until it is first needed.
    let mut first_needed = vec![u32::MAX; insts.len()];
    for line in body.lines.iter().rev() {
        let index = line.id.index();
        if stages[index] == NONE {
            stages[index] = first_needed[index];
        }
        for read in &body.reads[line.reads.clone()] {
            first_needed[read.index()] = first_needed[read.index()].min(stages[index]);
        }
    }
    body.lines.sort_by_key(|line| stages[line.id.index()]);
}

struct Parts<'a> {
    lines: Vec<&'a [Line]>,
    /// For each value: its line, and the last part that reads it.
    values: HashMap<Id, (&'a Line, usize)>,
}

impl<'a> Parts<'a> {
    fn new(body: &'a Body) -> Self {
        let mut bytes = 0;
        let fits = |line: &Line, _: &Line| {
            bytes = if bytes > PART {
                0
            } else {
                bytes + line.text.len()
            };
            bytes > 0
        };
        let mut lines: Vec<_> = body.lines.chunk_by(fits).collect();
        // The function itself is the last part, and reads what it returns.
        lines.push(&[]);
        let mut parts = Self {
            values: HashMap::with_capacity(body.lines.len()),
            lines,
        };
        for part in 0..parts.lines.len() {
            (parts.values).extend(parts.lines[part].iter().map(|line| (line.id, (line, part))));
            for read in parts.reads(body, part) {
                parts
                    .values
                    .entry(read)
                    .and_modify(|(_, last)| *last = part);
            }
        }
        parts
    }

    fn reads(&self, body: &'a Body, part: usize) -> impl Iterator<Item = Id> + use<'a> {
        let returned = if part + 1 == self.lines.len() {
            &body.returned[..]
        } else {
            &[]
        };
        let read = self.lines[part]
            .iter()
            .flat_map(|line| &body.reads[line.reads.clone()]);
        read.chain(returned).copied()
    }

    /// The statements of each part, and the length of the array that carries values between them.
    fn write(&self, body: &'a Body) -> (usize, Vec<String>) {
        let (mut places, mut free, mut length) = (HashMap::<Id, usize>::default(), Vec::new(), 0);
        let write = |(part, lines): (usize, &&[Line])| {
            let mut text = String::with_capacity(PART * 2);
            let mut carried: Vec<_> = self
                .reads(body, part)
                .filter(|id| places.contains_key(id))
                .collect();
            carried.sort_unstable();
            carried.dedup();
            for id in carried {
                let (line, last) = self.values[&id];
                _ = writeln!(
                    text,
                    "    let {} = (*kept)[{}];",
                    body.name(line),
                    places[&id]
                );
                if last == part {
                    free.push(places[&id]);
                }
            }
            text.extend(lines.iter().map(|line| &body.text[line.text.clone()]));
            for line in lines.iter().filter(|line| self.values[&line.id].1 > part) {
                let place = free.pop().unwrap_or(length);
                length = length.max(place + 1);
                places.insert(line.id, place);
                _ = writeln!(text, "    (*kept)[{place}] = {};", body.name(line));
            }
            text
        };
        let texts = self.lines.iter().enumerate().map(write).collect();
        (length.max(1), texts)
    }
}
