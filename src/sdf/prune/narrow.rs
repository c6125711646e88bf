//! Prunes on the CPU: rewrites a program for one box.

use bevy::math::bounding::Aabb3d;

use crate::sdf::ir::{Bits, Evaluator, Id, Inst, Op, Program, Uniforms};

/// A shorter program that computes the same distance, surface and part inside `region`, under
/// these uniforms; or, if the surface does not cross the region, the side that it is on.
pub(crate) fn narrowed(
    program: &Program,
    uniforms: Uniforms,
    region: Aabb3d,
) -> Result<Program, Side> {
    let mut evaluator = Evaluator::new(program, uniforms);
    let distance = evaluator.interval(region);
    if distance.lo > 0.0 {
        return Err(Side::Outside);
    } else if distance.hi < 0.0 {
        return Err(Side::Inside);
    }

    let ranged = program.needed_by([program.distance]);
    let mut insts: Vec<Inst> = Vec::with_capacity(program.insts.len());
    let mut moved: Vec<Id> = Vec::with_capacity(program.insts.len());
    for inst in &program.insts {
        let args = inst.args();
        let range = |index: usize| evaluator.last_interval(args[index]);
        let lesser =
            |reach: f32| (0..2).find(|&side| range(side).hi + reach.max(0.0) < range(1 - side).lo);
        let constant = |index: usize| insts[moved[args[index].index()].index()].constant();
        let known = || {
            args.iter()
                .all(|arg| ranged[arg.index()] || program[*arg].constant().is_some())
        };
        let winner = match inst.op {
            Op::Union | Op::Share if known() => lesser(range(2).hi),
            Op::Min if known() => lesser(0.0),
            Op::Max if known() => lesser(0.0).map(|side| 1 - side),
            Op::Mix => (0..2).find(|&side| constant(2) == Some(side as f32)),
            Op::Select => constant(0).map(|condition| if condition == 0.0 { 2 } else { 1 }),
            _ => None,
        };
        let inst = match (inst.op, winner) {
            (Op::Share, Some(side)) => Inst::new(Op::Const(Bits::new(side as f32)), []),
            (_, Some(side)) => {
                moved.push(moved[args[side].index()]);
                continue;
            }
            (op, None) => Inst::new(op, args.iter().map(|arg| moved[arg.index()])),
        };
        moved.push(Id(insts.len() as u32));
        insts.push(inst);
    }

    let moved = |id: Id| moved[id.index()];
    let program = Program {
        insts,
        distance: moved(program.distance),
        surface: program.surface.map(moved),
        part: moved(program.part),
        flat: program.flat,
        steady: Vec::new(),
        turns: Vec::new(),
        joins: Vec::new(),
        names: Vec::new(),
    };
    Ok(program.optimised())
}

/// Where a box that the surface does not cross is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Outside,
    Inside,
}
