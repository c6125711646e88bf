//! The intermediate representation: straight-line arithmetic on `f32`.
//!
//! Operators are Rust functions that compute with [`Num`], [`V2`] and [`V3`]. Running them records a
//! [`Program`], from which come the WGSL, the [`Evaluator`] and the [bounds](Program::bounds).

mod bounds;
mod evaluate;
mod interval;
mod num;
mod op;
mod optimise;
mod record;
mod slope;
mod vector;

use std::ops::Index;

use bevy::platform::collections::HashSet;
use serde::{Deserialize, Serialize};

pub use evaluate::{Evaluator, Hit, Uniforms};
pub use interval::Interval;
pub use num::Num;
pub use op::{Axis, Bits, HASH_STEPS, Op};
pub(crate) use record::{Variation, is_full, record};
pub use vector::{V2, V3, v2, v3};
pub(crate) use {bounds::Parts, evaluate::Span};

/// The distance to a shape that is not there.
pub const FAR: f32 = 1e9;

/// The place of an instruction in a [`Program`], and so the value that it computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Id(pub u32);

impl Id {
    /// The index into [`Program::insts`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One operation and its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Inst {
    /// What is computed.
    pub op: Op,
    /// Unused places hold `Id(0)`, so that equal instructions compare equal.
    args: [Id; 3],
}

impl Inst {
    /// An instruction with the first [`Op::arity`] of `operands`.
    pub fn new(op: Op, operands: impl IntoIterator<Item = Id>) -> Self {
        let mut args = [Id(0); 3];
        for (arg, operand) in args[..op.arity()].iter_mut().zip(operands) {
            *arg = operand;
        }
        Self { op, args }
    }

    /// The operands.
    pub fn args(&self) -> &[Id] {
        &self.args[..self.op.arity()]
    }

    /// The value, if this is a constant.
    pub fn constant(&self) -> Option<f32> {
        match self.op {
            Op::Const(bits) => Some(bits.get()),
            _ => None,
        }
    }

    /// The operands' entries in a table indexed by [`Id`]. Unused places hold the first entry.
    fn gather<T: Copy>(&self, table: &[T]) -> [T; 3] {
        let [a, b, c] = self.args;
        [table[a.index()], table[b.index()], table[c.index()]]
    }
}

/// What a shape is made of at one point. The fields mean what `StandardMaterial`'s do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Surface<T> {
    /// The base colour, in linear RGB.
    pub color: [T; 3],
    /// 0 for a dielectric, 1 for a metal.
    pub metallic: T,
    /// Perceptual roughness.
    pub roughness: T,
    /// Emitted light, in linear RGB.
    pub emissive: [T; 3],
    /// Specular strength of a dielectric.
    pub reflectance: T,
    /// Strength of a clear top layer.
    pub clearcoat: T,
    /// Perceptual roughness of that layer.
    pub clearcoat_roughness: T,
}

impl Surface<f32> {
    /// The surface of a shape with no material.
    pub const PLAIN: Self = Self {
        color: [1.0; 3],
        metallic: 0.0,
        roughness: 0.5,
        emissive: [0.0; 3],
        reflectance: 0.5,
        clearcoat: 0.0,
        clearcoat_roughness: 0.5,
    };
}

impl<T: Copy> Surface<T> {
    /// Every number, in the order of the fields.
    pub fn channels(&self) -> [T; 11] {
        [
            self.color[0],
            self.color[1],
            self.color[2],
            self.metallic,
            self.roughness,
            self.emissive[0],
            self.emissive[1],
            self.emissive[2],
            self.reflectance,
            self.clearcoat,
            self.clearcoat_roughness,
        ]
    }

    /// The inverse of [`channels`](Self::channels).
    pub fn from_channels(channels: [T; 11]) -> Self {
        Self {
            color: [channels[0], channels[1], channels[2]],
            metallic: channels[3],
            roughness: channels[4],
            emissive: [channels[5], channels[6], channels[7]],
            reflectance: channels[8],
            clearcoat: channels[9],
            clearcoat_roughness: channels[10],
        }
    }

    /// Converts every channel.
    pub fn map<U: Copy>(&self, convert: impl FnMut(T) -> U) -> Surface<U> {
        Surface::from_channels(self.channels().map(convert))
    }

    /// Combines matching channels.
    pub fn zip<U: Copy, V: Copy>(
        &self,
        other: &Surface<U>,
        mut combine: impl FnMut(T, U) -> V,
    ) -> Surface<V> {
        let (ours, theirs) = (self.channels(), other.channels());
        Surface::from_channels(std::array::from_fn(|i| combine(ours[i], theirs[i])))
    }
}

/// A promise that `value` changes no faster than `point` moves, jumps apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Steady {
    /// A shape's distance.
    pub value: Id,
    /// The position at which that shape is evaluated.
    pub point: [Id; 3],
    /// Whether there are no jumps, such as repeats have at the seams of their cells.
    pub seamless: bool,
}

/// A promise that `value` is a union with a fillet of its own making.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Join {
    /// The distance to the whole.
    pub value: Id,
    /// The two distances and the fillet's size, as for [`Op::Union`].
    pub operands: [Id; 3],
}

/// A promise that a shape is evaluated at a point that was turned about the origin, and so has
/// come no nearer to it. Interval arithmetic cannot see that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// The shape's distance.
    pub value: Id,
    /// The turned point.
    pub point: [Id; 3],
    /// Which of its coordinates took part.
    pub axes: [bool; 3],
    /// At most the length of those coordinates.
    pub length: Id,
}

/// A compiled shape. No two instructions are equal, and operands come before their users.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// The instructions.
    pub insts: Vec<Inst>,
    /// The signed distance. It depends on no material.
    pub distance: Id,
    /// The material at a hit.
    pub surface: Surface<Id>,
    /// The index of the named part at a hit, or -1.
    pub part: Id,
    /// Whether this is a 2D shape, lying in the XY plane.
    pub flat: bool,
    /// What operators promise about their slopes, sorted by value.
    pub steady: Vec<Steady>,
    /// What operators promise about their turns, sorted by value, and then from the outside in.
    pub turns: Vec<Turn>,
    /// The unions that are not [`Op::Union`]s, sorted by value.
    pub joins: Vec<Join>,
    /// The names that the source gave to values, sorted by value.
    pub names: Vec<(Id, String)>,
}

impl Index<Id> for Program {
    type Output = Inst;

    fn index(&self, id: Id) -> &Inst {
        &self.insts[id.index()]
    }
}

impl Program {
    /// The roots and everything that they need, in ascending order.
    pub fn cone(&self, roots: &[Id]) -> Vec<Id> {
        self.cone_until(roots, |_| false)
    }

    /// As [`cone`](Self::cone), without the operands of the values for which `stop` holds.
    /// `stop` is asked once about each value.
    pub fn cone_until(&self, roots: &[Id], mut stop: impl FnMut(Id) -> bool) -> Vec<Id> {
        let mut seen = HashSet::new();
        let mut cone = Vec::new();
        let mut pending = roots.to_vec();
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                cone.push(id);
                if !stop(id) {
                    pending.extend(self[id].args());
                }
            }
        }
        cone.sort_unstable();
        cone
    }

    /// For each instruction, whether the roots need it. Faster than [`cone`](Self::cone) when
    /// they need most of the program.
    pub fn needed_by(&self, roots: impl IntoIterator<Item = Id>) -> Vec<bool> {
        let mut needed = vec![false; self.insts.len()];
        for root in roots {
            needed[root.index()] = true;
        }
        for (index, inst) in self.insts.iter().enumerate().rev() {
            if needed[index] {
                for arg in inst.args() {
                    needed[arg.index()] = true;
                }
            }
        }
        needed
    }

    fn promise(&self, value: Id) -> Option<&Steady> {
        let found = self.steady.binary_search_by_key(&value, |s| s.value);
        found.ok().map(|index| &self.steady[index])
    }

    /// The point in which `value` is promised to have a slope of at most 1.
    pub fn steady_in(&self, value: Id) -> Option<[Id; 3]> {
        self.promise(value).map(|steady| steady.point)
    }

    /// Whether `value` is promised to be [steady](Self::steady_in), and to have no jumps either.
    pub fn is_seamless(&self, value: Id) -> bool {
        self.promise(value).is_some_and(|steady| steady.seamless)
    }

    /// The instruction for `value`, or an [`Op::Union`] in the place of a [`Join`].
    pub fn as_boolean(&self, value: Id) -> Inst {
        let found = self.joins.binary_search_by_key(&value, |join| join.value);
        found.map_or(self[value], |index| {
            Inst::new(Op::Union, self.joins[index].operands)
        })
    }

    fn turns_of(&self, value: Id) -> &[Turn] {
        let from = self.turns.partition_point(|turn| turn.value < value);
        let to = self.turns.partition_point(|turn| turn.value <= value);
        &self.turns[from..to]
    }

    /// Whether `value` is promised to have a slope of at most 1 in the shape's own space.
    pub fn is_steady(&self, value: Id) -> bool {
        self.steady_in(value).is_some_and(|point| {
            point.iter().zip(Axis::ALL).all(|(&id, axis)| {
                self[id].op == Op::Position(axis) || self[id].constant().is_some()
            })
        })
    }

    /// The name that the source gave to `value`.
    pub fn name(&self, value: Id) -> Option<&str> {
        let found = self.names.binary_search_by_key(&value, |(id, _)| *id);
        found.ok().map(|index| self.names[index].1.as_str())
    }

    /// Whether the shape reads the clock, in its distance or its material.
    pub fn reads_time(&self) -> bool {
        self.insts.iter().any(|inst| inst.op == Op::Time)
    }

    /// Every identifier outside the instructions that the program cannot do without.
    fn outputs(&self) -> impl Iterator<Item = Id> + use<> {
        [self.distance, self.part]
            .into_iter()
            .chain(self.surface.channels())
    }

    /// Whether every identifier is in range and in order, as it is unless a file was damaged.
    pub(crate) fn is_well_formed(&self, slots: usize, textures: usize) -> bool {
        let sound = |(index, inst): (usize, &Inst)| {
            *inst == Inst::new(inst.op, inst.args)
                && inst.args().iter().all(|arg| arg.index() < index)
                && match inst.op {
                    Op::Const(bits) => bits.get().is_finite(),
                    Op::Param(slot) => (slot as usize) < slots,
                    Op::Texture { index, channel } => usize::from(index) < textures && channel < 4,
                    _ => true,
                }
        };
        let steady = self.steady.iter();
        self.insts.iter().enumerate().all(sound)
            && (self.outputs())
                .chain(steady.flat_map(Steady::ids))
                .chain(self.turns.iter().flat_map(Turn::ids))
                .all(|id| id.index() < self.insts.len())
            && (self.joins.iter()).all(|join| join.operands.iter().all(|&id| id < join.value))
    }
}
