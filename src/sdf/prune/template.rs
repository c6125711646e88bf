//! Finds the expressions that are the same but for their numbers.

use std::hash::BuildHasher;

use bevy::platform::{collections::HashMap, hash::FixedHasher};

use crate::sdf::ir::{Bits, Id, Op, Program};

/// A constant, or a value of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Literal(Bits),
    Value(Id),
}

impl Source {
    pub fn literal(value: f32) -> Self {
        Self::Literal(Bits::new(value))
    }

    pub fn of(program: &Program, id: Id) -> Self {
        program[id]
            .constant()
            .map_or(Self::Value(id), Self::literal)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    /// A number that is the same all over the shape. Slots count up from 0.
    Slot(usize),
    /// The running distance, 0, or the operand, 1, of a step that has a fillet.
    Side(usize),
    /// An instruction on earlier nodes.
    Inst(Op, [usize; 3]),
}

/// An expression of the position, with a slot for each number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Template {
    pub nodes: Vec<Node>,
    pub roots: Vec<usize>,
    /// The first root has a slope of at most 1, and no jumps.
    pub steady: bool,
}

impl Template {
    /// The nodes at whose whole values the first root may jump, as a repeat does between cells.
    /// A floor that only makes a fraction is left out: that is noise, which blends its cells.
    pub fn seams(&self) -> Vec<usize> {
        if self.steady {
            return Vec::new();
        }
        let needed = self.needed_by(&self.roots[..1]);
        let mut seams = vec![None; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            match *node {
                Node::Inst(Op::Floor, [value, ..]) if needed[index] => seams[index] = Some(value),
                Node::Inst(Op::Sub, [a, b, _]) if seams[b] == Some(a) => seams[b] = None,
                _ => {}
            }
        }
        seams.into_iter().flatten().collect()
    }

    /// For each node, whether these nodes need it.
    pub fn needed_by(&self, roots: &[usize]) -> Vec<bool> {
        let mut needed = vec![false; self.nodes.len()];
        for &root in roots {
            needed[root] = true;
        }
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if let (true, Node::Inst(op, args)) = (needed[index], node) {
                for &arg in &args[..op.arity()] {
                    needed[arg] = true;
                }
            }
        }
        needed
    }
}

/// One appearance of a template.
pub(super) struct Use {
    pub template: usize,
    pub slots: Vec<Source>,
}

/// Templates, and their uses in the order in which they were added.
pub(super) struct Templates {
    pub indices: HashMap<Template, usize>,
    pub uses: Vec<Use>,
    /// For each value, a hash of its form without its numbers; 0 if it does not vary in space.
    forms: Vec<u64>,
}

impl Templates {
    pub fn new(program: &Program, varies: &[bool]) -> Self {
        let mut this = Self {
            indices: HashMap::new(),
            uses: Vec::new(),
            forms: Vec::with_capacity(varies.len()),
        };
        for (inst, &varies) in program.insts.iter().zip(varies) {
            let args = this.in_order(inst.op, inst.args().iter().copied());
            let forms = args.map(|arg| arg.map(|id| this.forms[id.index()]));
            let form = varies.then(|| FixedHasher.hash_one((inst.op, forms)) | 1);
            this.forms.push(form.unwrap_or(0));
        }
        this
    }

    /// Operands in an order that does not depend on how the source happened to list them.
    fn in_order(&self, op: Op, mut args: impl Iterator<Item = Id>) -> [Option<Id>; 3] {
        let mut args = [args.next(), args.next(), args.next()];
        if matches!(op, Op::Add | Op::Mul | Op::Min | Op::Max) {
            args[..2].sort_by_key(|arg| arg.map(|id| self.forms[id.index()]));
        }
        args
    }

    /// Adds a use for these roots and returns its index. `resolve` may replace any value. A
    /// `fillet` is one more root, and the two values that it takes as its [sides](Node::Side).
    pub fn add(
        &mut self,
        program: &Program,
        roots: &[Source],
        steady: bool,
        fillet: Option<(Id, [Id; 2])>,
        mut resolve: impl FnMut(Id) -> Id,
    ) -> usize {
        let mut template = Template {
            steady,
            ..Template::default()
        };
        let mut slots = Vec::new();
        self.append(
            program,
            roots,
            &mut template,
            &mut slots,
            HashMap::new(),
            &mut resolve,
        );
        if let Some((root, sides)) = fillet {
            let placed = sides.into_iter().zip(template.nodes.len()..).collect();
            template.nodes.extend([Node::Side(0), Node::Side(1)]);
            self.append(
                program,
                &[Source::Value(root)],
                &mut template,
                &mut slots,
                placed,
                &mut resolve,
            );
        }
        let next = self.indices.len();
        let template = *self.indices.entry(template).or_insert(next);
        self.uses.push(Use { template, slots });
        self.uses.len() - 1
    }

    /// Appends `roots` to a template, with the nodes that they need beyond those already `placed`.
    fn append(
        &self,
        program: &Program,
        roots: &[Source],
        template: &mut Template,
        slots: &mut Vec<Source>,
        mut placed: HashMap<Id, usize>,
        mut resolve: impl FnMut(Id) -> Id,
    ) {
        // A fillet keeps its operator's order, since the forms of its sides differ at every step.
        let is_fillet = !placed.is_empty();
        // Each value is met twice: to queue its operands, and then to take their nodes.
        let mut pending: Vec<_> = roots.iter().rev().map(|&root| (root, false)).collect();
        let mut finished = Vec::new();
        while let Some((mut source, ready)) = pending.pop() {
            if let (Source::Value(id), false) = (source, ready) {
                source = Source::of(program, resolve(id));
            }
            let node = match source {
                Source::Value(id) if ready => {
                    let (op, mut args) = (program[id].op, [0; 3]);
                    for arg in args[..op.arity()].iter_mut().rev() {
                        *arg = finished.pop().unwrap_or_default();
                    }
                    placed.insert(id, template.nodes.len());
                    Node::Inst(op, args)
                }
                Source::Value(id) if self.forms[id.index()] != 0 => {
                    if let Some(&node) = placed.get(&id) {
                        finished.push(node);
                    } else {
                        pending.push((source, true));
                        let args = program[id].args();
                        let args = match is_fillet {
                            true => [0, 1, 2].map(|index| args.get(index).copied()),
                            false => self.in_order(program[id].op, args.iter().copied()),
                        };
                        let args = args.into_iter().flatten().rev();
                        pending.extend(args.map(|arg| (Source::Value(arg), false)));
                    }
                    continue;
                }
                number => {
                    slots.push(number);
                    Node::Slot(slots.len() - 1)
                }
            };
            finished.push(template.nodes.len());
            template.nodes.push(node);
        }
        template.roots.extend(finished);
    }
}
