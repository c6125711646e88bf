//! Collects the instructions that arithmetic on [`Num`] stands for, simplifying as it goes.
//!
//! The recording is kept by the thread, so that an operator reads as plain mathematics.

use std::{cell::RefCell, hash::BuildHasher};

use bevy::platform::{collections::HashTable, hash::FixedHasher};

use super::{Bits, Id, Inst, Num, Op, num::Repr};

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
    known: HashTable<Id>,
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

/// The length of the recording so far.
pub(crate) fn instruction_count() -> usize {
    RECORDING.with_borrow(|recording| recording.insts.len())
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
    RECORDING.with_borrow_mut(|recording| recording.simplified(op, args))
}

pub(super) fn id(value: Num) -> Id {
    RECORDING.with_borrow_mut(|recording| recording.id(value))
}

pub(super) fn variation(id: Id) -> Variation {
    RECORDING.with_borrow(|recording| recording.variations[id.index()])
}

impl Recording {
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
        let Self {
            insts,
            variations,
            known,
        } = self;
        let hash = FixedHasher.hash_one(inst);
        if let Some(&id) = known.find(hash, |id| insts[id.index()] == inst) {
            return id;
        }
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
        let id = Id(insts.len() as u32);
        variations.push(variation);
        insts.push(inst);
        known.insert_unique(hash, id, |id| FixedHasher.hash_one(insts[id.index()]));
        id
    }
}
