//! Flattens a program's tree of booleans into steps.
//!
//! A *chain* follows the larger operand of each boolean down to a term. The smaller operand is a
//! term or a nested chain, so chains nest no deeper than the logarithm of the tree's size.

use bevy::platform::collections::HashMap;

use super::template::{Source, Templates};
use crate::sdf::ir::{FAR, Id, Inst, Op, Program};

/// A bit for each step must fit in the 16 KiB that a workgroup is sure to have.
const MAX_STEPS: u32 = 128_000;
/// How many morphs inside one another are flattened. Each may nest the larger of its operands.
const MAX_MORPHS: u8 = 8;
/// The owner of a step that is in no chain that can be skipped.
const NO_OWNER: u32 = u32::MAX;

/// What a step does to the running distance. The numbers are those of `tape.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Union,
    Intersect,
    /// Goes from the running distance to the operand, as far as the blend says. That does not vary
    /// in space.
    Morph,
    Add,
    Multiply,
    Abs,
    /// Sets the running distance aside and starts a nested chain.
    Open,
    /// Empties the shape if the term is 0, as a scale of 0 does; or, with a blend of 1, unless it is.
    /// The term does not vary in space.
    Gate,
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub kind: Kind,
    pub term: Source,
    pub blend: Source,
    /// For a boolean with a fillet: its value, and those of the running distance and the operand.
    pub fillet: Option<(Id, [Id; 2])>,
    /// The operand is the nested chain that ends here, not the term.
    pub closes: bool,
    /// The operand is negated first. An [`Open`](Kind::Open) repeats the flag of its close.
    pub negate: bool,
    /// The step that opens the innermost chain that changes nothing far from all of its terms.
    pub owner: u32,
    /// The step counts wherever its owner does, even far from its own term.
    pub always: bool,
    /// Which record of the table of surfaces the term has.
    pub surface: Option<usize>,
    /// A [`Mixing`] for each channel of the surface, two bits each.
    pub mixing: u32,
}

impl Step {
    pub fn code(&self) -> u32 {
        let has = |mixing| (0..11).any(|channel| self.mixing >> (2 * channel) & 3 == mixing as u32);
        self.kind as u32
            | u32::from(self.closes) << 3
            | u32::from(self.negate) << 4
            | u32::from(has(Mixing::Running)) << 5
            | u32::from(has(Mixing::Operand)) << 6
            | u32::from(self.fillet.is_some()) << 7
    }
}

/// How a boolean combines one channel of its operands' surfaces.
#[derive(Clone, Copy)]
enum Mixing {
    Blend,
    Nearest,
    /// The running surface colours the operand too, as a shape does a cut that has no material.
    Running,
    Operand,
}

/// The surface channels of a sub-shape. `None` is a channel that its sibling supplies.
type Channels = [Option<Id>; 11];

/// What is known of a value from the instructions below it.
#[derive(Clone, Copy)]
struct Facts {
    varies: bool,
    /// How many steps it flattens to. 1 is a term.
    size: u32,
    /// The sign that it has far from all of its terms, or 0 if that depends on a live value.
    rest: i8,
    /// It reads which operand of some boolean is nearer.
    chooses: bool,
    /// How many flattened morphs it has inside one another.
    morphs: u8,
}

/// One instruction on a chain's way down.
struct Link {
    id: Id,
    /// Which of its [`operands`] the chain continues into.
    heavy: usize,
    light_channels: Channels,
    mixing: u32,
}

struct Flattener<'a> {
    program: &'a Program,
    facts: Vec<Facts>,
    steps: Vec<Step>,
    terms: Templates,
    surfaces: Templates,
    known_surfaces: HashMap<Channels, usize>,
    /// For each boolean above the current term, by its operands, which of them holds the term.
    sides: HashMap<[Id; 2], usize>,
}

/// The steps, a template for each step's term and blend, and those for the terms' surfaces.
pub(super) fn flatten(program: &Program) -> (Vec<Step>, Templates, Templates) {
    let mut facts = facts(program);
    let root = &mut facts[program.distance.index()];
    if root.size > MAX_STEPS {
        root.size = 1;
    }
    let varies: Vec<bool> = facts.iter().map(|facts| facts.varies).collect();
    let mut flattener = Flattener {
        program,
        facts,
        steps: Vec::new(),
        terms: Templates::new(program, &varies),
        surfaces: Templates::new(program, &varies),
        known_surfaces: HashMap::new(),
        sides: HashMap::new(),
    };
    let channels = program.surface.channels().map(Some);
    if flattener.chain(program.distance, channels, NO_OWNER) {
        flattener.push(Step {
            term: Source::literal(-1.0),
            ..blank(Kind::Multiply, NO_OWNER)
        });
    }
    (flattener.steps, flattener.terms, flattener.surfaces)
}

fn facts(program: &Program) -> Vec<Facts> {
    let mut known: Vec<Facts> = Vec::with_capacity(program.insts.len());
    for id in (0..program.insts.len() as u32).map(Id) {
        let inst = program.as_boolean(id);
        let of = |index: usize| known[inst.args()[index].index()];
        let any = |test: fn(Facts) -> bool| (0..inst.args().len()).any(|index| test(of(index)));
        let live = matches!(inst.op, Op::Time | Op::Param(_));
        let varies = inst.op.is_input() && !live || any(|facts| facts.varies);
        let morphs = (0..inst.args().len())
            .map(|index| of(index).morphs)
            .max()
            .unwrap_or(0);
        let either = |a: Facts, b: Facts| {
            (
                a.size + b.size + 4,
                if a.rest == b.rest { a.rest } else { 0 },
            )
        };
        let (size, rest) = match inst.op {
            _ if !varies => (1, 1),
            Op::Neg => (of(0).size, -of(0).rest),
            Op::Union => {
                let nests = of(0).size.min(of(1).size) > 1;
                let size = of(0).size + of(1).size + 2 * u32::from(nests);
                (size, of(0).rest.min(of(1).rest))
            }
            Op::Select
                if !of(0).varies
                    && of(1).size > 1
                    && program[inst.args()[2]].constant() == Some(FAR) =>
            {
                (of(1).size + 1, of(1).rest.max(0))
            }
            Op::Select if !of(0).varies && any(|facts| facts.size > 1) => either(of(1), of(2)),
            Op::Mix if !of(2).varies && any(|facts| facts.size > 1) && morphs < MAX_MORPHS => {
                either(of(0), of(1))
            }
            Op::Abs if of(0).size > 1 => (of(0).size + 1, 1),
            // With booleans on both sides these may read one twice, which a tape cannot.
            Op::Add | Op::Sub | Op::Mul | Op::Min | Op::Max
                if (of(0).size > 1) != (of(1).size > 1) =>
            {
                let heavy = usize::from(of(1).size > 1);
                let (rest, light) = (of(heavy).rest, of(1 - heavy).rest);
                let rest = match (inst.op, program[inst.args()[1 - heavy]].constant()) {
                    (Op::Sub, _) if heavy == 1 => -rest,
                    (Op::Mul, Some(factor)) => rest * factor.signum() as i8,
                    (Op::Mul, None) => 0,
                    (Op::Min, _) => rest.min(light),
                    (Op::Max, _) => rest.max(light),
                    _ => rest,
                };
                (of(heavy).size + 1, rest)
            }
            _ => (1, 1),
        };
        known.push(Facts {
            varies,
            size: size.min(MAX_STEPS + 1),
            rest,
            chooses: inst.op == Op::Share || any(|facts| facts.chooses),
            morphs: if size > 1 {
                morphs + u8::from(inst.op == Op::Mix)
            } else {
                0
            },
        });
    }
    known
}

fn blank(kind: Kind, owner: u32) -> Step {
    Step {
        kind,
        term: Source::literal(0.0),
        blend: Source::literal(0.0),
        fillet: None,
        closes: false,
        negate: false,
        owner,
        always: true,
        surface: None,
        mixing: 0,
    }
}

/// Where an instruction has its two shapes, in the order in which their materials are mixed.
fn operands(op: Op) -> [usize; 2] {
    if op == Op::Select { [2, 1] } else { [0, 1] }
}

impl Flattener<'_> {
    fn facts(&self, id: Id) -> Facts {
        self.facts[id.index()]
    }

    /// Appends the steps for `root`, and returns whether they compute its negation.
    fn chain(&mut self, root: Id, mut channels: Channels, owner: u32) -> bool {
        let mut links = Vec::new();
        let mut id = root;
        while self.facts(id).size > 1 {
            let inst = self.program.as_boolean(id);
            let args = inst.args();
            let size = |index: usize| args.get(index).map_or(0, |&arg| self.facts(arg).size);
            let [first, second] = operands(inst.op);
            let follows_second = inst.op != Op::Mix && size(second) > size(first);
            let side = usize::from(follows_second);
            let (split, mixing) = match inst.op {
                Op::Union => {
                    self.sides.insert([args[0], args[1]], side);
                    self.split(args, channels, side)
                }
                Op::Mix | Op::Select => (self.split_by_weight(inst, channels), 0),
                _ => ([channels; 2], 0),
            };
            links.push(Link {
                id,
                heavy: side,
                light_channels: split[1 - side],
                mixing,
            });
            (id, channels) = (args[[first, second][side]], split[side]);
        }

        let (first, mut negated) = self.without_negation(id);
        self.combine(blank(Kind::Union, owner), first, channels, None);
        for link in links.into_iter().rev() {
            negated = self.link(link, negated, owner);
        }
        negated
    }

    /// Appends the step for one link, given whether the running distance is negated before it.
    /// Returns whether it is afterwards.
    fn link(&mut self, link: Link, negated: bool, owner: u32) -> bool {
        let inst = self.program.as_boolean(link.id);
        let args = inst.args();
        match inst.op {
            Op::Neg => return !negated,
            Op::Abs => {
                self.push(blank(Kind::Abs, owner));
                return false;
            }
            _ => {}
        }
        let light = args[operands(inst.op)[1 - link.heavy]];
        // A choice is the union of its shapes, each emptied when it is not the one chosen.
        let gate = |side: usize| Step {
            term: Source::of(self.program, args[0]),
            blend: Source::literal(f32::from(side == 0)),
            ..blank(Kind::Gate, owner)
        };
        let mut light_gate = None;
        if inst.op == Op::Select {
            light_gate = Some(gate(1 - link.heavy));
            self.push(Step {
                negate: negated,
                ..gate(link.heavy)
            });
            if self.program[light].constant() == Some(FAR) {
                return negated;
            }
        }
        if let Op::Add | Op::Sub | Op::Mul = inst.op {
            let (subtracts, multiplies) = (inst.op == Op::Sub, inst.op == Op::Mul);
            self.push(Step {
                term: Source::of(self.program, light),
                negate: !multiplies && negated != subtracts,
                ..blank(
                    if multiplies {
                        Kind::Multiply
                    } else {
                        Kind::Add
                    },
                    owner,
                )
            });
            return negated != (subtracts && link.heavy == 1);
        }

        let kind = match inst.op {
            Op::Mix => Kind::Morph,
            op if negated != (op == Op::Max) => Kind::Intersect,
            _ => Kind::Union,
        };
        let mut step = Step {
            negate: negated,
            mixing: link.mixing,
            ..blank(kind, owner)
        };
        if matches!(inst.op, Op::Union | Op::Mix) {
            step.blend = Source::of(self.program, args[2]);
        }
        if inst.op == Op::Union {
            let has_fillet = self.program[link.id].op != Op::Union;
            step.fillet = has_fillet.then_some((link.id, [args[link.heavy], light]));
            self.sides.insert([args[0], args[1]], 1 - link.heavy);
        }
        self.combine(step, light, link.light_channels, light_gate);
        if inst.op == Op::Union {
            self.sides.remove(&[args[0], args[1]]);
        }
        negated
    }

    /// Appends a boolean `step` whose operand is `operand`, behind a `gate` if there is one, and any
    /// steps that compute it.
    fn combine(&mut self, mut step: Step, operand: Id, channels: Channels, gate: Option<Step>) {
        let facts = self.facts(operand);
        let idle = (step.kind == Kind::Union) != step.negate;
        step.always = step.kind == Kind::Morph || facts.rest != if idle { 1 } else { -1 };
        if facts.size == 1 && gate.is_none() {
            let (term, negated) = self.without_negation(operand);
            step.negate ^= negated;
            step.term = Source::of(self.program, term);
            step.surface = Some(self.surface(channels));
            return self.push(step);
        }
        let open = self.steps.len();
        self.push(Step {
            always: step.always,
            ..blank(Kind::Open, step.owner)
        });
        if !step.always {
            step.owner = open as u32;
        }
        let negate = self.chain(operand, channels, step.owner);
        if let Some(gate) = gate {
            self.push(Step {
                negate,
                owner: step.owner,
                ..gate
            });
        }
        step.negate ^= negate;
        self.steps[open].negate = step.negate;
        self.push(Step {
            closes: true,
            always: true,
            ..step
        });
    }

    fn without_negation(&self, id: Id) -> (Id, bool) {
        match self.program[id] {
            inst if inst.op == Op::Neg && self.facts(id).varies => (inst.args()[0], true),
            _ => (id, false),
        }
    }

    fn push(&mut self, step: Step) {
        let steady = matches!(step.term, Source::Value(id) if self.program.is_steady(id) && self.program.is_seamless(id));
        (self.terms).add(
            self.program,
            &[step.term, step.blend],
            steady,
            step.fillet,
            |id| id,
        );
        self.steps.push(step);
    }

    /// Divides a boolean's surface between its two operands.
    fn split(&self, operands: &[Id], channels: Channels, heavy: usize) -> ([Channels; 2], u32) {
        let mut split = [channels; 2];
        let mut mixing = 0;
        for (index, channel) in channels.into_iter().enumerate() {
            let Some(channel) = channel.filter(|&id| self.facts(id).chooses) else {
                continue;
            };
            let inst = self.program[channel];
            let shares = |weight: Id| {
                self.program[weight].op == Op::Share && self.program[weight].args() == operands
            };
            // An operand that is negative far from its terms is present wherever the result is.
            let donor = (0..2).find(|&side| {
                let facts = self.facts(operands[side]);
                facts.size > 1 && facts.rest < 0
            });
            let mode = match (inst.op, inst.args(), donor) {
                (Op::Mix, &[a, b, weight], _) if shares(weight) => {
                    (split[0][index], split[1][index]) = (Some(a), Some(b));
                    Mixing::Blend
                }
                (.., Some(side)) if !self.picks_between(channel, operands) => {
                    split[1 - side][index] = None;
                    if side == heavy {
                        Mixing::Running
                    } else {
                        Mixing::Operand
                    }
                }
                _ => Mixing::Nearest,
            };
            mixing |= (mode as u32) << (2 * index);
        }
        (split, mixing)
    }

    /// Divides the surface of a morph or a choice between its two operands.
    fn split_by_weight(&self, shapes: Inst, channels: Channels) -> [Channels; 2] {
        let part = |channel: Id, side: usize| match (
            self.program[channel].op,
            self.program[channel].args(),
        ) {
            (Op::Mix, args) if self.facts(channel).chooses && self.weighs(args[2], shapes) => {
                args[side]
            }
            _ => channel,
        };
        [0, 1].map(|side| channels.map(|channel| Some(part(channel?, side))))
    }

    /// Whether `weight` is the share of the second of the [`operands`] of a morph or a choice.
    fn weighs(&self, weight: Id, shapes: Inst) -> bool {
        let is = |id: Id, value: f32| self.program[id].constant() == Some(value);
        let limited = |id: Id, op: Op, end: f32| match *self.program[id].args() {
            [a, b] if self.program[id].op == op && (is(a, end) || is(b, end)) => {
                Some(if is(a, end) { b } else { a })
            }
            _ => None,
        };
        match (
            shapes.op,
            self.program[weight].op,
            self.program[weight].args(),
        ) {
            (Op::Select, Op::Select, &[condition, yes, no]) => {
                condition == shapes.args()[0] && is(yes, 1.0) && is(no, 0.0)
            }
            (Op::Mix, ..) => {
                let unsaturated =
                    limited(weight, Op::Min, 1.0).and_then(|id| limited(id, Op::Max, 0.0));
                [Some(weight), unsaturated].contains(&Some(shapes.args()[2]))
            }
            _ => false,
        }
    }

    /// Whether `channel` reads which of these operands is nearer.
    fn picks_between(&self, channel: Id, operands: &[Id]) -> bool {
        let newest = operands[0].max(operands[1]);
        let passed = |id: Id| id <= newest || !self.facts(id).chooses;
        (self.program.cone_until(&[channel], passed).into_iter())
            .map(|id| &self.program[id])
            .any(|inst| inst.op == Op::Share && inst.args()[..2] == operands[..2])
    }

    /// The record of the current term's surface.
    fn surface(&mut self, channels: Channels) -> usize {
        if let Some(&known) = self.known_surfaces.get(&channels) {
            return known;
        }
        let (program, sides) = (self.program, &self.sides);
        let mut particular = false;
        // Where the material asks which copy was hit, this term knows.
        let resolve = |mut id: Id| {
            while let (Op::Select, &[weight, second, first]) = (program[id].op, program[id].args())
                && let (Op::Share, &[a, b, _]) = (program[weight].op, program[weight].args())
                && let Some(&side) = sides.get(&[a, b])
            {
                (id, particular) = ([first, second][side], true);
            }
            id
        };
        let source = |id| Source::of(program, id);
        let roots = channels.map(|channel| channel.map_or(Source::literal(0.0), source));
        let index = self.surfaces.add(program, &roots, false, None, resolve);
        if !particular {
            self.known_surfaces.insert(channels, index);
        }
        index
    }
}
