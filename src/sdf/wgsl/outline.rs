//! Writes shapes that differ only in their numbers as calls to one function, which keeps a module
//! of many shapes short and quick to check.

use std::{fmt::Write, ops::Range};

use bevy::platform::collections::HashMap;

use super::{
    block::{Block, Call},
    expression::write_literal,
};
use crate::sdf::ir::{Id, Inst, Op, Program};

/// A function is worth writing for this many shapes, with this many instructions.
const LEAST_USES: usize = 3;
const SIZES: Range<usize> = 6..2000;
/// From this many shapes, each gets a function that holds its numbers, so that the distance and
/// the surface do not both spell them.
const MANY: usize = 32;
/// That stops at this many functions, as naga takes time in proportion to the square of their number.
const MOST_FUNCTIONS: usize = 4000;
/// WGSL allows 255.
const MOST_ARGUMENTS: usize = 250;

/// In the table of owners: not needed.
const UNUSED: u32 = u32::MAX;
/// In the table of owners: used by several shapes, or by none.
const SHARED: u32 = u32::MAX - 1;

/// One operand of a boolean, apart from its numbers.
struct Member {
    root: Id,
    /// What fills each hole of the template.
    holes: Vec<Id>,
}

struct Outliner<'a> {
    program: &'a Program,
    /// Whether the surface needs each value.
    in_surface: Vec<bool>,
    definitions: String,
    functions: usize,
    calls: HashMap<Id, Call>,
}

/// The functions for what `roots` need, and which values to write as calls to them.
pub(super) fn outline(program: &Program, roots: &[Id]) -> (String, HashMap<Id, Call>) {
    let mut outliner = Outliner {
        program,
        in_surface: program.needed_by(program.surface.channels()),
        definitions: String::new(),
        functions: 0,
        calls: HashMap::default(),
    };
    outliner.run(roots);
    (outliner.definitions, outliner.calls)
}

impl Outliner<'_> {
    fn run(&mut self, roots: &[Id]) {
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
            .filter(|shape| SIZES.contains(&shape.len()))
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
        for (template, (names, members)) in groups {
            self.define(template, &names, &members);
        }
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
    fn define(&mut self, mut template: Vec<Inst>, names: &[(Id, String)], members: &[Member]) {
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
        let block = Block {
            insts: &template,
            names,
            calls: &HashMap::default(),
        };
        let body = block.write(&[Id(template.len() as u32 - 1)], |id| spellings.remove(&id));
        let function = self.begin_function(arguments.len());
        _ = writeln!(
            self.definitions,
            "{}    return {};\n}}\n",
            body.text, body.results[0]
        );

        for member in members {
            let args: Vec<_> = arguments.iter().map(|&hole| member.holes[hole]).collect();
            let numbers = args.iter().map(|&id| self.program[id].constant());
            let numbers = numbers.collect::<Option<Vec<_>>>();
            let is_twice = members.len() >= MANY && self.in_surface[member.root.index()];
            let call = match numbers.filter(|_| is_twice && self.functions < MOST_FUNCTIONS) {
                Some(numbers) => self.wrap(function, &numbers),
                None => Call { function, args },
            };
            self.calls.insert(member.root, call);
        }
    }

    fn begin_function(&mut self, arguments: usize) -> usize {
        _ = write!(self.definitions, "fn sdf_shape_{}(p: vec3f", self.functions);
        for argument in 0..arguments {
            _ = write!(self.definitions, ", a{argument}: f32");
        }
        self.definitions.push_str(") -> f32 {\n");
        self.functions += 1;
        self.functions - 1
    }

    /// Writes a function that calls `shared` with these numbers.
    fn wrap(&mut self, shared: usize, numbers: &[f32]) -> Call {
        let (function, args) = (self.begin_function(0), Vec::new());
        _ = write!(self.definitions, "    return sdf_shape_{shared}(p");
        for &number in numbers {
            self.definitions.push_str(", ");
            write_literal(&mut self.definitions, number);
        }
        self.definitions.push_str(");\n}\n\n");
        Call { function, args }
    }
}
