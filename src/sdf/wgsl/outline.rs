//! Writes shapes that differ only in their numbers as calls to one function, which keeps a module
//! of many shapes short and quick to check.

use std::fmt::Write;

use bevy::platform::collections::HashMap;

use super::block::{Block, Call};
use crate::sdf::ir::{Id, Inst, Op, Program};

/// A function is worth writing for this many shapes of at least this many instructions.
const LEAST_USES: usize = 3;
const LEAST_SIZE: usize = 6;
/// WGSL allows 255.
const MOST_ARGUMENTS: usize = 250;

/// In the table of owners: not needed by the function that is being written.
const UNUSED: u32 = u32::MAX;
/// In the table of owners: used by several shapes, or by none.
const SHARED: u32 = u32::MAX - 1;

/// One operand of a boolean, apart from its numbers.
struct Member {
    root: Id,
    /// What fills each hole of the template.
    holes: Vec<Id>,
}

pub(super) struct Outliner<'a> {
    program: &'a Program,
    /// The text of each function after its name, with its number.
    functions: HashMap<String, usize>,
}

impl<'a> Outliner<'a> {
    pub fn new(program: &'a Program) -> Self {
        let functions = HashMap::default();
        Self { program, functions }
    }

    pub fn into_definitions(self) -> String {
        let mut functions: Vec<_> = self.functions.into_iter().collect();
        functions.sort_unstable_by_key(|&(_, number)| number);
        let define = |(text, number)| format!("fn sdf_shape_{number}{text}");
        functions.into_iter().map(define).collect()
    }

    /// Which values to write as calls, in a function that computes `roots`.
    pub fn calls(&mut self, roots: &[Id]) -> HashMap<Id, Call> {
        let owners = self.owners(roots);
        // Each shape's own instructions, in order.
        let mut owned: Vec<_> = (0..)
            .zip(&owners)
            .filter(|&(_, &owner)| owner < SHARED)
            .collect();
        owned.sort_by_key(|&(_, owner)| owner);
        let mut places = vec![Id(0); owners.len()];
        let mut groups = HashMap::<Vec<Inst>, (Vec<(Id, String)>, Vec<Member>)>::default();
        for shape in owned
            .chunk_by(|a, b| a.1 == b.1)
            .filter(|shape| shape.len() >= LEAST_SIZE)
        {
            let ids = || shape.iter().map(|&(id, _)| Id(id));
            let (template, member) = self.template(ids(), &owners, &mut places);
            let names = || {
                let inner = ids().filter(|&id| id != member.root);
                let name = |id: Id| Some((places[id.index()], self.program.name(id)?.to_owned()));
                (inner.filter_map(name).collect(), Vec::new())
            };
            groups.entry(template).or_insert_with(names).1.push(member);
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.retain(|(_, (_, members))| members.len() >= LEAST_USES);
        groups.sort_unstable_by_key(|(_, (_, members))| members[0].root);
        let mut calls = HashMap::default();
        for (template, (names, members)) in groups {
            self.define(template, &names, &members, &mut calls);
        }
        calls
    }

    /// For each instruction, the operand of a boolean that alone needs it.
    fn owners(&self, roots: &[Id]) -> Vec<u32> {
        let insts = &self.program.insts;
        let mut owners = vec![UNUSED; insts.len()];
        let mut is_operand = vec![false; insts.len()];
        for root in roots {
            owners[root.index()] = SHARED;
        }
        for (index, inst) in insts.iter().enumerate().rev() {
            if owners[index] == UNUSED {
                continue;
            }
            let is_boolean = matches!(inst.op, Op::Union | Op::Share);
            if is_boolean || (inst.op == Op::Neg && is_operand[index]) {
                for arg in inst.args().iter().take(2) {
                    is_operand[arg.index()] = true;
                }
                owners[index] = SHARED;
            } else if inst.op.arity() == 0 {
                owners[index] = SHARED;
            } else if is_operand[index] {
                owners[index] = index as u32;
            }
            let owner = owners[index];
            for arg in inst.args() {
                let other = &mut owners[arg.index()];
                *other = if *other == UNUSED || *other == owner {
                    owner
                } else {
                    SHARED
                };
            }
        }
        owners
    }

    /// A shape's instructions, with a `Param` as a hole for each operand from outside them.
    fn template(
        &self,
        ids: impl Iterator<Item = Id>,
        owners: &[u32],
        places: &mut [Id],
    ) -> (Vec<Inst>, Member) {
        let mut template = Vec::new();
        let mut holes = Vec::new();
        let mut push = |inst: Inst| {
            template.push(inst);
            Id(template.len() as u32 - 1)
        };
        let mut root = Id(0);
        for id in ids {
            let inst = self.program[id];
            let operands = inst.args().iter().map(|&arg| {
                if owners[arg.index()] == owners[id.index()] {
                    return places[arg.index()];
                }
                holes.push(arg);
                push(Inst::new(Op::Param(holes.len() as u32 - 1), []))
            });
            let inst = Inst::new(inst.op, operands);
            places[id.index()] = push(inst);
            root = id;
        }
        (template, Member { root, holes })
    }

    /// Writes the function for a group. A hole that is the same input or constant in every member
    /// is filled in, and holes that always agree share an argument.
    fn define(
        &mut self,
        mut template: Vec<Inst>,
        names: &[(Id, String)],
        members: &[Member],
        calls: &mut HashMap<Id, Call>,
    ) {
        let mut columns = HashMap::<Vec<Id>, usize>::default();
        let mut arguments = Vec::new();
        let mut spellings = HashMap::<Id, String>::default();
        for (place, inst) in (0..).map(Id).zip(&mut template) {
            let Op::Param(hole) = inst.op else { continue };
            let column: Vec<_> = members.iter().map(|m| m.holes[hole as usize]).collect();
            let first = self.program[column[0]];
            let is_at_hand = matches!(
                first.op,
                Op::Const(_) | Op::Position(_) | Op::Time | Op::Param(_)
            );
            if is_at_hand && column.iter().all(|&id| id == column[0]) {
                *inst = first;
                continue;
            }
            let argument = *columns.entry(column).or_insert_with(|| {
                arguments.push(hole as usize);
                arguments.len() - 1
            });
            spellings.insert(place, format!("a{argument}"));
        }
        if arguments.len() > MOST_ARGUMENTS {
            return;
        }
        let mut text = String::from("(p: vec3f");
        for argument in 0..arguments.len() {
            _ = write!(text, ", a{argument}: f32");
        }
        text.push_str(") -> f32 {\n");
        let block = Block {
            insts: &template,
            names,
            calls: &HashMap::default(),
        };
        let result = block.write(&mut text, &[Id(template.len() as u32 - 1)], |id| {
            spellings.remove(&id)
        });
        _ = write!(text, "    return {};\n}}\n\n", result[0]);
        let next = self.functions.len();
        let function = *self.functions.entry(text).or_insert(next);
        for member in members {
            let args = arguments.iter().map(|&hole| member.holes[hole]).collect();
            calls.insert(member.root, Call { function, args });
        }
    }
}
