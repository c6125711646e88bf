//! Puts the nodes' times into Bevy's `DiagnosticsStore`, which the panel then reads.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use bevy::{
    diagnostic::{Diagnostic, DiagnosticMeasurement, DiagnosticPath, DiagnosticsStore},
    platform::time::Instant,
    prelude::*,
};

use super::{Inspector, link::Link};
use crate::{
    graph::NodeId,
    runtime::{FramePlan, GraphStatus},
};

/// Where time is spent. Figures are in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// In a node's methods, from `extract` to `execute`.
    Cpu,
    /// On what it recorded. It needs an adapter with timestamp queries inside encoders.
    Gpu,
}

impl Clock {
    pub(super) const BOTH: [Self; 2] = [Self::Cpu, Self::Gpu];

    /// The diagnostic for the sum over all nodes: `strata/cpu` or `strata/gpu`.
    pub const fn total(self) -> DiagnosticPath {
        DiagnosticPath::const_new(match self {
            Self::Cpu => "strata/cpu",
            Self::Gpu => "strata/gpu",
        })
    }

    /// The diagnostic for the node of this name, such as `strata/gpu/light shadows`.
    pub fn node(self, name: &str) -> DiagnosticPath {
        let total = self.total();
        let parts = name
            .split('/')
            .map(|part| if part.is_empty() { "_" } else { part });
        DiagnosticPath::from_components(total.components().chain(parts))
    }
}

/// The diagnostics of the running plan's nodes.
#[derive(Resource, Default)]
pub(super) struct Timings {
    plan: Arc<FramePlan>,
    paths: HashMap<NodeId, [DiagnosticPath; 2]>,
}

pub(super) fn build(app: &mut App) {
    app.init_resource::<DiagnosticsStore>()
        .init_resource::<Timings>();
}

impl Timings {
    /// The recent times of a node, or with none, of the whole plan.
    pub fn history(world: &World, node: Option<NodeId>, clock: Clock) -> Option<&Diagnostic> {
        let store = world.resource::<DiagnosticsStore>();
        match node {
            Some(node) => store.get(&world.resource::<Self>().paths.get(&node)?[clock as usize]),
            None => store.get(&clock.total()),
        }
    }

    fn follow(&mut self, plan: Arc<FramePlan>, store: &mut DiagnosticsStore) {
        let mut taken = HashSet::new();
        let paths = plan.steps.iter().enumerate().map(|(position, step)| {
            let name = match taken.insert(&step.name) {
                true => step.name.to_string(),
                false => format!("{} #{position}", step.name),
            };
            (step.node, Clock::BOTH.map(|clock| clock.node(&name)))
        });
        let earlier = std::mem::replace(&mut self.paths, paths.collect());
        // The store cannot forget a path, but it need not go on showing an old time.
        let gone = (earlier.iter()).filter(|&(node, paths)| self.paths.get(node) != Some(paths));
        for path in gone.flat_map(|(_, paths)| paths) {
            store.get_mut(path).map(Diagnostic::clear_history);
        }
        self.plan = plan;
    }
}

pub(super) fn collect(
    link: Res<Link>,
    inspector: Res<Inspector>,
    status: Option<Res<GraphStatus>>,
    mut timings: ResMut<Timings>,
    mut store: ResMut<DiagnosticsStore>,
) {
    let frames = {
        let mut exchange = link.lock();
        if inspector.always_time {
            exchange.requests.get_or_insert_default().time_gpu = true;
        }
        std::mem::take(&mut exchange.times)
    };
    let Some(plan) = status
        .filter(|_| !frames.is_empty())
        .map(|status| status.plan())
    else {
        return;
    };
    if !Arc::ptr_eq(&plan, &timings.plan) {
        timings.follow(plan, &mut store);
    }
    let time = Instant::now();
    let mut add = |path: &DiagnosticPath, value| {
        if store.get(path).is_none() {
            store.add(Diagnostic::new(path.clone()).with_suffix("ms"));
        }
        if let Some(diagnostic) = store.get_mut(path).filter(|found| found.is_enabled) {
            diagnostic.add_measurement(DiagnosticMeasurement { time, value });
        }
    };
    for (clock, times) in frames {
        add(&clock.total(), times.iter().map(|(_, time)| time).sum());
        for (node, time) in times {
            if let Some(paths) = timings.paths.get(&node) {
                add(&paths[clock as usize], time);
            }
        }
    }
}
