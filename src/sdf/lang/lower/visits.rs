//! Lowers a shape once more, keeping every variable, to tell what lies at one point.

use std::ops::Range;

use bevy::math::Vec4;

use super::{Frame, Lowerer, variables::Variables};
use crate::sdf::{
    Compiled,
    explain::Visit,
    ir::{Evaluator, Hit, Op, Program, Uniforms, V3, record},
    lang::graph::{Edge, Graph, NodeId, Space},
};

/// One evaluation of a shape, and the ordinals of the leaf shapes within it.
pub(super) type Call = (NodeId, Range<u32>);

pub(in crate::sdf::lang) fn visits(
    graph: &Graph,
    root: Edge,
    shape: &Compiled,
    hit: &Hit,
    uniforms: Uniforms,
) -> Vec<Visit> {
    let variables_of = |node| {
        graph
            .operator(node)
            .map_or(&[][..], |operator| operator.variables)
    };
    let all = (graph.ids())
        .flat_map(|node| (0..variables_of(node).len() as u8).map(move |index| (node, index)));
    let params = shape.parameters.iter();
    let params = Vec::from_iter(params.map(|p| (p.slot, p.default.components().len() as u8)));
    let mut lowerer = Lowerer::new(graph, &params, Variables::keeping(all));
    lowerer.calls = Some(Vec::new());
    let ((leaf, winner), insts) = record(|| {
        let space = graph.node(root.node).shape.unwrap_or(Space::Solid);
        let (body, _) = lowerer.shape(root.node, &Frame::new(V3::input(Op::Position), space));
        let skin = lowerer.skins.or_bare(body.skin);
        let leaf = lowerer.skins.winner(skin);
        (leaf, leaf.id())
    });
    let program = Program {
        insts,
        distance: winner,
        surface: shape.program.surface.map(|_| winner),
        part: winner,
        ..shape.program.clone()
    };
    let mut evaluator = Evaluator::new(&program, uniforms);
    evaluator.surface(hit, &|_, _| Vec4::ONE);
    let leaf = evaluator.last_value(leaf) as u32;

    let visit = |(node, leaves): &Call| {
        let value = |(index, variable): (u8, &crate::sdf::ops::Variable)| {
            let all = lowerer.variables.occurrences(*node, index);
            // An operator with no shape beneath it sets its variables before its own leaf exists.
            let own = || all.iter().rfind(|set| set.leaves.start == leaves.start);
            let value = all
                .iter()
                .find(|set| set.leaves.contains(&leaf))
                .or_else(own)?
                .value;
            let lanes =
                (0..value.width().into()).map(|lane| evaluator.last_value(value.lane(lane)));
            Some((variable.name, lanes.collect()))
        };
        Some(Visit {
            name: (graph.node(*node).name).map(|name| graph.symbols.brief(name).into()),
            operator: graph.operator(*node)?.name,
            variables: (0..).zip(variables_of(*node)).filter_map(value).collect(),
        })
    };
    let calls = lowerer.calls.iter().flatten().rev();
    calls
        .filter(|(_, leaves)| leaves.contains(&leaf))
        .filter_map(visit)
        .collect()
}
