//! Runs a program on the CPU, at points and over boxes.

use bevy::math::{Vec2, Vec3, Vec4, bounding::Aabb3d};

use super::{Id, Interval, Op, Program, Surface, slope};

/// The inputs that are the same everywhere in a shape.
#[derive(Clone, Copy, Debug, Default)]
pub struct Uniforms<'a> {
    /// One number for each parameter slot. A missing one counts as 0.
    pub params: &'a [f32],
    /// Seconds on the entity's clock.
    pub time: f32,
}

/// Every set of uniforms from the first to the second.
pub(crate) type Span<'a> = [Uniforms<'a>; 2];

/// A point on a surface, as materials see it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hit {
    /// In the shape's own space.
    pub position: Vec3,
    /// In the world.
    pub world_position: Vec3,
    /// The unit normal, in the shape's own space.
    pub normal: Vec3,
    /// The unit normal, in the world.
    pub world_normal: Vec3,
    /// The unit vector towards the eye, in the shape's own space.
    pub to_eye: Vec3,
}

impl Hit {
    /// A hit on a shape whose own space is the world, seen head on.
    pub fn new(position: Vec3, normal: Vec3) -> Self {
        Self {
            position,
            world_position: position,
            normal,
            world_normal: normal,
            to_eye: normal,
        }
    }
}

/// Evaluates one program under one set of [`Uniforms`]. Keep it for many queries: what does not
/// depend on the position is computed once.
#[derive(Clone, Debug)]
pub struct Evaluator<'a> {
    program: &'a Program,
    /// The instructions that depend on the position or the hit.
    varying: Vec<Id>,
    /// Those of them that the distance needs.
    for_distance: Vec<Id>,
    values: Vec<f32>,
    intervals: Vec<Interval>,
}

impl<'a> Evaluator<'a> {
    /// Prepares to evaluate `program`.
    pub fn new(program: &'a Program, uniforms: Uniforms) -> Self {
        let mut values = vec![0.0; program.insts.len()];
        let mut varies = vec![false; program.insts.len()];
        let mut varying = Vec::new();
        for (index, inst) in program.insts.iter().enumerate() {
            values[index] = match inst.op {
                Op::Time => uniforms.time,
                Op::Param(slot) => uniforms.params.get(slot as usize).copied().unwrap_or(0.0),
                op if op.is_input() || inst.args().iter().any(|arg| varies[arg.index()]) => {
                    varies[index] = true;
                    varying.push(Id(index as u32));
                    continue;
                }
                op => op.apply(inst.gather(&values)),
            };
        }
        let needed = program.needed_by([program.distance]);
        let mut for_distance = varying.clone();
        for_distance.retain(|id| needed[id.index()]);
        Self {
            program,
            varying,
            for_distance,
            intervals: values.iter().copied().map(Interval::point).collect(),
            values,
        }
    }

    /// An evaluator whose intervals hold for all the uniforms in `span`.
    pub(crate) fn within(program: &'a Program, [low, high]: Span) -> Self {
        let mut this = Self::new(program, low);
        let mut varying = this.varying.iter().peekable();
        for (index, inst) in program.insts.iter().enumerate() {
            let least = this.values[index];
            this.intervals[index] = match inst.op {
                _ if varying.next_if(|id| id.index() == index).is_some() => continue,
                Op::Time => Interval::new(least, high.time),
                Op::Param(slot) => {
                    Interval::new(least, *high.params.get(slot as usize).unwrap_or(&0.0))
                }
                op => op.apply_interval(inst.gather(&this.intervals)),
            };
        }
        this
    }

    /// The signed distance at a point in the shape's own space.
    pub fn distance(&mut self, position: Vec3) -> f32 {
        for &id in &self.for_distance {
            let inst = &self.program[id];
            self.values[id.index()] = match inst.op {
                Op::Position(axis) => position[axis as usize],
                op => op.apply(inst.gather(&self.values)),
            };
        }
        self.values[self.program.distance.index()]
    }

    /// The material at a hit. `sample` gives the colour of a texture, by index, at a coordinate.
    pub fn surface(&mut self, hit: &Hit, sample: &dyn Fn(usize, Vec2) -> Vec4) -> Surface<f32> {
        for &id in &self.varying {
            let inst = &self.program[id];
            let args = inst.gather(&self.values);
            self.values[id.index()] = match inst.op {
                Op::Position(axis) => hit.position[axis as usize],
                Op::WorldPosition(axis) => hit.world_position[axis as usize],
                Op::Normal(axis) => hit.normal[axis as usize],
                Op::WorldNormal(axis) => hit.world_normal[axis as usize],
                Op::ToEye(axis) => hit.to_eye[axis as usize],
                Op::Texture { index, channel } => {
                    sample(index.into(), Vec2::new(args[0], args[1]))[channel.into()]
                }
                op => op.apply(args),
            };
        }
        self.program.surface.map(|id| self.values[id.index()])
    }

    /// A number of the program, at the last hit asked about.
    pub(crate) fn last_value(&self, number: super::Num) -> f32 {
        match number.0 {
            super::num::Repr::Const(value) => value,
            super::num::Repr::Inst(id) => self.values[id.index()],
        }
    }

    /// The index of the innermost named shape that is nearest to a point, if it has a name.
    pub fn part(&mut self, position: Vec3) -> Option<usize> {
        self.surface(&Hit::new(position, Vec3::Y), &|_, _| Vec4::ONE);
        let part = self.values[self.program.part.index()];
        (part >= 0.0).then_some(part as usize)
    }

    /// A range that holds the distance at every point of `region`.
    pub fn interval(&mut self, region: Aabb3d) -> Interval {
        for &id in &self.for_distance {
            self.intervals[id.index()] = self.interval_of(id, region);
        }
        self.last_interval(self.program.distance)
    }

    /// The range of a value that the distance needs, over the last region asked about.
    pub fn last_interval(&self, value: Id) -> Interval {
        self.intervals[value.index()]
    }

    /// A bound on the length of the distance's gradient in `region`. It may be infinite. It
    /// says nothing of jumps, as at the seams of a repeat whose cells differ.
    pub fn slope(&mut self, region: Aabb3d) -> f32 {
        for &id in &self.varying {
            self.intervals[id.index()] = self.interval_of(id, region);
        }
        slope::steepest(self.program, &self.varying, &self.intervals)
    }

    #[inline]
    fn interval_of(&self, id: Id, region: Aabb3d) -> Interval {
        let inst = &self.program[id];
        match inst.op {
            Op::Position(axis) => {
                Interval::new(region.min[axis as usize], region.max[axis as usize])
            }
            op => op.apply_interval(inst.gather(&self.intervals)),
        }
    }
}
