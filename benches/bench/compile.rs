//! Compiling large graphs, against building a Bevy schedule with the same edges.

use bevy::{ecs::schedule::ScheduleLabel, prelude::*, render::render_resource::TextureFormat};
use bevy_strata::{
    graph::{CompileOptions, Storage},
    prelude::*,
    runtime::TextureShape,
};

use crate::{
    Case, Outcome,
    report::{Measurement, median, time},
};

pub const CASES: &[Case] = &[
    Case::new("compile-1000", |_| compile(1_000)),
    Case::new("compile-10000", |_| compile(10_000)),
];

/// Bevy needs over 12 GB to build one schedule of 10,000 such systems, so it gets several of this size.
const SCHEDULE_SIZE: usize = 1_000;

/// Reads textures and makes one, of one of four sizes.
struct Pass(usize);

impl Pass {
    const SOURCES: Input<Self, GraphTexture> = Input::new("sources");
    const RESULT: Output<Self, GraphTexture> = Output::new("result");
}

impl GraphNode for Pass {
    type State = ();

    fn ports(&self, ports: &mut NodePorts<Self>) {
        let shape = TextureShape::new(
            UVec2::splat(256 << (self.0 % 4)),
            TextureFormat::Rgba16Float,
        );
        ports
            .many(Self::SOURCES)
            .stored(Self::RESULT, Storage::Transient(shape));
        if self.0 % 50 == 49 {
            ports.always_runs();
        }
    }
}

/// Two of the twenty nodes before it, scattered by a hash.
fn sources(node: usize) -> impl Iterator<Item = usize> {
    let back = move |salt: u64| {
        1 + ((node as u64 + salt).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize % 10
    };
    [back(0), 10 + back(1 << 20)]
        .into_iter()
        .filter_map(move |back| node.checked_sub(back))
}

#[derive(SystemSet, ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct Numbered(usize);

pub fn add_passes(graph: &mut NodeGraph, count: usize) -> Result<(), GraphError> {
    let nodes: Vec<_> = (0..count)
        .map(|node| graph.create(format!("pass {node}"), Pass(node)))
        .collect();
    for (node, &handle) in nodes.iter().enumerate() {
        for source in sources(node) {
            graph.connect(nodes[source].output(Pass::RESULT), handle, Pass::SOURCES)?;
        }
    }
    Ok(())
}

fn compile(count: usize) -> Outcome {
    let mut graph = NodeGraph::default();
    add_passes(&mut graph, count)?;
    let plan = graph.compile(CompileOptions::default())?;
    let ours = median(
        (0..51)
            .map(|_| time(|| graph.compile(CompileOptions::default())))
            .collect(),
    );

    let build_schedule = |_| {
        let (mut world, mut schedule) = (World::new(), Schedule::new(Numbered(0)));
        for node in 0..SCHEDULE_SIZE {
            let system = (|| {}).in_set(Numbered(node));
            schedule.add_systems(
                sources(node).fold(system, |system, source| system.after(Numbered(source))),
            );
        }
        time(|| schedule.initialize(&mut world).is_ok())
    };
    let build_all = |_| (0..count / SCHEDULE_SIZE).map(build_schedule).sum();
    let baseline = median((0..5).map(build_all).collect());
    Ok(
        Measurement::new(ours, "Bevy schedules of 1,000 systems", baseline)
            .with("steps", plan.steps.len())
            .with("slots", plan.slots.len()),
    )
}
