//! Collects the instructions that arithmetic on [`Num`] stands for, simplifying as it goes.
//!
//! The recording is kept by the thread, so that an operator reads as plain mathematics.

use std::{cell::RefCell, hash::BuildHasher, num::NonZeroU32};

use bevy::platform::{
    collections::{HashMap, HashTable},
    hash::FixedHasher,
};

use super::{Bits, Id, Inst, Num, Op, num::Repr};
use crate::sdf::limits;

/// How a value changes with the position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Variation {
    Uniform,
    /// Only in jumps.
    Stepped,
    Sloped,
}

#[derive(Default)]
struct Recording {
    insts: Vec<Inst>,
    variations: Vec<Variation>,
    /// For each value, the first instruction that has it as its newest operand. Most instructions
    /// are found here, in memory that has just been used, and need no hashing.
    followers: Vec<Option<NonZeroU32>>,
    /// The others, each with its hash, so that the table can grow without looking them up.
    known: HashTable<(Id, u32)>,
    /// How often an instruction was there already.
    repeats: usize,
}

thread_local! {
    static RECORDING: RefCell<Recording> = RefCell::default();
}

/// Runs `build` and returns the instructions that it recorded.
pub(crate) fn record<T>(build: impl FnOnce() -> T) -> (T, Vec<Inst>) {
    let outer = RECORDING.take();
    let result = build();
    (result, RECORDING.replace(outer).insts)
}

/// Whether the recording is past its limit, from when on all arithmetic gives 0.
pub(crate) fn is_full() -> bool {
    RECORDING.with_borrow(Recording::is_full)
}

pub(super) fn apply(op: Op, args: &[Num]) -> Num {
    let mut constants = [0.0; 3];
    let known = args
        .iter()
        .zip(&mut constants)
        .all(|(arg, constant)| arg.constant().inspect(|value| *constant = *value).is_some());
    if known && !op.is_input() {
        return op.apply(constants).into();
    }
    RECORDING.with_borrow_mut(|recording| match recording.is_full() {
        true => Num::ZERO,
        false => recording.simplified(op, args),
    })
}

/// Records `root` again, with `position` in place of the program's own.
pub(super) fn moved(root: Id, position: [Num; 3]) -> Num {
    let mut copies = HashMap::<Id, Num>::default();
    let mut pending = vec![root];
    while let Some(&id) = pending.last().filter(|_| !is_full()) {
        let inst = RECORDING.with_borrow(|recording| recording.insts[id.index()]);
        if let Some(&arg) = inst.args().iter().find(|arg| !copies.contains_key(*arg)) {
            pending.push(arg);
            continue;
        }
        let args = inst
            .args
            .map(|arg| copies.get(&arg).copied().unwrap_or(Num::ZERO));
        let copy = match inst.op {
            Op::Position(axis) => position[axis as usize],
            op => apply(op, &args[..op.arity()]),
        };
        copies.insert(id, copy);
        pending.pop();
    }
    copies.get(&root).copied().unwrap_or(Num::ZERO)
}

pub(super) fn id(value: Num) -> Id {
    RECORDING.with_borrow_mut(|recording| recording.id(value))
}

pub(super) fn variation(id: Id) -> Variation {
    RECORDING.with_borrow(|recording| recording.variations[id.index()])
}

impl Recording {
    fn is_full(&self) -> bool {
        self.insts.len() + self.repeats / limits::REPEATS_TO_AN_INSTRUCTION > limits::INSTRUCTIONS
    }

    fn simplified(&mut self, op: Op, args: &[Num]) -> Num {
        use {Op::*, Repr::Const as K};
        let arg = |index: usize| args.get(index).copied().unwrap_or(Num::ZERO);
        let (a, b, c) = (arg(0), arg(1), arg(2));
        match (op, a.0, b.0, c.0) {
            // With constants on the right, each rule below is needed once.
            (Add | Mul | Min | Max, K(_), Repr::Inst(_), _) => self.simplified(op, &[b, a]),
            (Sub, _, K(k), _) => self.simplified(Add, &[a, (-k).into()]),
            (Sub, K(0.0), ..) => self.simplified(Neg, &[b]),
            (Add, _, K(0.0), _) | (Mul | Div, _, K(1.0), _) => a,
            (Mul | Div, _, K(0.0), _) | (Div, K(0.0), ..) => Num::ZERO,
            (Mul | Div, _, K(-1.0), _) => self.simplified(Neg, &[a]),
            (Add | Mul, _, K(k), _)
                if let Some([inner, first]) = self.operands(a, op)
                    && let Some(first) = self.insts[first.index()].constant() =>
            {
                let joined = op.apply([first, k, 0.0]);
                self.simplified(op, &[Num::recorded(inner), joined.into()])
            }
            (Neg, ..) if let Some([inner, _]) = self.operands(a, Neg) => Num::recorded(inner),
            (Abs, ..) if self.operands(a, Abs).is_some() => a,
            (Sub | Less, ..) if a == b => Num::ZERO,
            (Mul, ..) if a == b => self.simplified(Square, &[a]),
            (Min | Max | Mix, ..) if a == b => a,
            (Select, K(0.0), ..) => c,
            (Select, K(_), ..) => b,
            (Select, ..) if b == c => b,
            (Mix, _, _, K(0.0)) => a,
            (Mix, _, _, K(1.0)) => b,
            (Union | Share, _, _, K(k)) if k < 0.0 => self.simplified(op, &[a, b, Num::ZERO]),
            (Union, _, _, K(0.0)) if a == b => a,
            _ => {
                let inst = Inst::new(op, args.iter().map(|&arg| self.id(arg)));
                Num::recorded(self.intern(inst))
            }
        }
    }

    /// The first two operands of `value`, if `op` computes it.
    fn operands(&self, value: Num, op: Op) -> Option<[Id; 2]> {
        let Repr::Inst(id) = value.0 else { return None };
        let inst = self.insts[id.index()];
        (inst.op == op).then_some([inst.args[0], inst.args[1]])
    }

    fn id(&mut self, value: Num) -> Id {
        match value.0 {
            Repr::Const(value) => self.intern(Inst::new(Op::Const(Bits::new(value)), [])),
            Repr::Inst(id) => id,
        }
    }

    fn intern(&mut self, inst: Inst) -> Id {
        let id = Id(self.insts.len() as u32);
        if let Some(earlier) = self.find_or_note(inst, id) {
            self.repeats += usize::from(inst.op.arity() > 0);
            return earlier;
        }
        let variations = &self.variations;
        let of = |args: &[Id]| {
            let each = args.iter().map(|arg| variations[arg.index()]);
            each.max().unwrap_or(Variation::Uniform)
        };
        let stepped = of(inst.args()).min(Variation::Stepped);
        let variation = match inst.op {
            Op::Position(_) => Variation::Sloped,
            Op::Floor | Op::Less | Op::Hash => stepped,
            Op::Select => of(&inst.args[1..]).max(stepped),
            _ => of(inst.args()),
        };
        self.variations.push(variation);
        self.followers.push(None);
        self.insts.push(inst);
        id
    }

    /// An equal instruction. If there is none, this one will be found as `id` from now on.
    fn find_or_note(&mut self, inst: Inst, id: Id) -> Option<Id> {
        if let Some(newest) = inst.args().iter().max() {
            let follower = &mut self.followers[newest.index()];
            let Some(first) = follower.map(|first| Id(first.get())) else {
                *follower = NonZeroU32::new(id.0);
                return None;
            };
            if self.insts[first.index()] == inst {
                return Some(first);
            }
        }
        let widened = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let hash = FixedHasher.hash_one(inst) as u32;
        let is_equal = |&(id, other): &(Id, u32)| other == hash && self.insts[id.index()] == inst;
        let found = self.known.find(widened(hash), is_equal).map(|&(id, _)| id);
        if found.is_none() {
            (self.known).insert_unique(widened(hash), (id, hash), |&(_, hash)| widened(hash));
        }
        found
    }
}
