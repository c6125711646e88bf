//! The last frame, as the panel tells it: nodes by camera, with what became of each and why.

use std::{collections::HashMap, sync::Arc};

use bevy::prelude::*;

use super::{Clock, camera::PanelCamera, link::Tap, timings::Timings};
use crate::{
    change::Reason,
    graph::{DataType, KeepReason, NodeId, SlotReason, Step},
    nodes::{
        Canvas, ClearNode, CompositorNode, FlattenNode, Layers, LightShadowsNode, OverlayNode,
        ShadowMaps, Target, TargetNode,
    },
    runtime::{FramePlan, GraphStatus, GraphTexture, Outcome, Pool, TextureShape},
};

#[derive(Default)]
pub(super) struct Frame {
    pub plan: Arc<FramePlan>,
    /// By position in the plan.
    pub outcomes: Vec<Outcome>,
    pub reasons: Vec<Option<Reason>>,
    /// The steps in order, then the dropped nodes.
    pub nodes: Vec<NodeInfo>,
    pub groups: Vec<Group>,
    /// Grows whenever the plan is another.
    pub revision: u64,
    /// The mean time of the whole plan, by [`Clock`].
    pub totals: [Option<f64>; 2],
    times_read_at: f64,
}

pub(super) struct NodeInfo {
    pub id: NodeId,
    /// Its name, less its camera's.
    pub role: String,
    pub group: usize,
    /// The outputs that hold pictures.
    pub taps: Vec<Tap>,
    /// Its mean time, by [`Clock`].
    pub times: [Option<f64>; 2],
    /// Why it was last drawn, if that was for a change, and the same with entities named.
    last_change: Option<(Reason, Arc<str>)>,
}

pub(super) struct Group {
    pub name: String,
    pub owner: Owner,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Shared,
    Camera(Entity),
    Output,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Drawn,
    Cached,
    Waiting,
    Dropped,
    Failed,
}

impl State {
    pub const ALL: [Self; 5] = [
        Self::Drawn,
        Self::Cached,
        Self::Waiting,
        Self::Dropped,
        Self::Failed,
    ];

    pub fn of(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Ran => Self::Drawn,
            Outcome::Cached => Self::Cached,
            Outcome::NotReady => Self::Waiting,
            Outcome::Failed(_) => Self::Failed,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Drawn => "drawn",
            Self::Cached => "cached",
            Self::Waiting => "waiting",
            Self::Dropped => "dropped",
            Self::Failed => "failed",
        }
    }
}

/// What an outcome says of its own cause.
pub(super) fn cause(outcome: &Outcome) -> Option<String> {
    match outcome {
        Outcome::Ran | Outcome::Cached => None,
        Outcome::NotReady => Some("a shader, an image or a window is not there yet".into()),
        Outcome::Failed(message) => Some(message.clone()),
    }
}

pub(super) fn keep_reason(plan: &FramePlan, step: &Step) -> String {
    match step.reason {
        KeepReason::Output => "it is an output".into(),
        KeepReason::NeededBy(reader) => format!("needed by {}", plan.steps[reader].name),
        KeepReason::DroppingOff => "unused, but dropping is off".into(),
    }
}

pub(super) fn slot_reason(reason: SlotReason) -> String {
    match reason {
        SlotReason::NoneFree => "no slot of its shape was free".into(),
        SlotReason::Follows(earlier) => format!("it follows texture {earlier}"),
        SlotReason::SharingOff => "sharing is off".into(),
    }
}

/// The colour memory of a slot. A canvas is two textures, and a third if it is multisampled.
pub(super) fn slot_bytes(shape: &TextureShape) -> u64 {
    let samples = match (&shape.pool, shape.samples) {
        (Pool::Graph | Pool::Target(_), samples) => samples,
        (_, 1) => 2,
        (_, samples) => 2 + samples,
    };
    let texel = shape.format.block_copy_size(None).unwrap_or(4);
    shape.size.as_u64vec2().element_product() * u64::from(samples * texel)
}

/// An entity's `Name`, or else `kind` and its id.
pub(super) fn entity_name(world: &World, entity: Entity, kind: &str) -> String {
    let name = world.get::<Name>(entity);
    name.map_or_else(|| format!("{kind} {entity}"), Name::to_string)
}

/// A reason, with its entity called by name.
fn told(world: &World, reason: &Reason) -> String {
    let text = reason.to_string();
    match reason.entity() {
        Some(entity) => text.replace(&entity.to_string(), &entity_name(world, entity, "entity")),
        None => text,
    }
}

/// The game's cameras, active or not, in the order in which Bevy draws them.
pub(super) fn cameras(world: &mut World) -> Vec<Entity> {
    let mut query = world.query_filtered::<(Entity, &Camera), Without<PanelCamera>>();
    let mut cameras = Vec::from_iter(query.iter(world));
    cameras.sort_by_key(|(entity, camera)| (camera.order, *entity));
    cameras.into_iter().map(|(entity, _)| entity).collect()
}

impl Frame {
    /// Figures that changed in every frame could not be read.
    const SECONDS_BETWEEN_TIMES: f64 = 0.25;

    pub fn update(&mut self, world: &mut World, now: f64) {
        let status = world.get_resource::<GraphStatus>();
        let (plan, outcomes) = status.map(GraphStatus::outcomes).unwrap_or_default();
        let (same_plan, reasons) = status.map(GraphStatus::reasons).unwrap_or_default();
        self.outcomes = outcomes;
        // The render thread may have finished another frame in between.
        self.reasons = if Arc::ptr_eq(&plan, &same_plan) {
            reasons
        } else {
            Vec::new()
        };
        let is_new = !Arc::ptr_eq(&plan, &self.plan);
        if is_new {
            self.plan = plan;
            self.revision += 1;
            self.list_nodes(world);
        }
        self.note_changes(world);
        if is_new || (now - self.times_read_at).abs() >= Self::SECONDS_BETWEEN_TIMES {
            self.times_read_at = now;
            let means =
                |node| Clock::BOTH.map(|clock| Timings::history(world, node, clock)?.average());
            self.totals = means(None);
            for node in &mut self.nodes {
                node.times = means(Some(node.id));
            }
        }
    }

    fn note_changes(&mut self, world: &World) {
        let mut last: Option<(Reason, Arc<str>)> = None;
        for ((node, outcome), reason) in
            self.nodes.iter_mut().zip(&self.outcomes).zip(&self.reasons)
        {
            let Some(reason) = reason.as_ref().filter(|_| *outcome == Outcome::Ran) else {
                continue;
            };
            if node
                .last_change
                .as_ref()
                .is_none_or(|(known, _)| known != reason)
            {
                last.take_if(|(last, _)| last != reason);
                let change =
                    last.get_or_insert_with(|| (reason.clone(), told(world, reason).into()));
                node.last_change = Some(change.clone());
            }
        }
    }

    fn list_nodes(&mut self, world: &mut World) {
        let group = |name: &str, owner| Group {
            name: name.into(),
            owner,
        };
        self.groups = vec![group("Shared", Owner::Shared)];
        let mut by_prefix = HashMap::new();
        for camera in cameras(world) {
            by_prefix.insert(camera.to_string(), self.groups.len());
            let name = entity_name(world, camera, "Camera");
            self.groups.push(group(&name, Owner::Camera(camera)));
        }
        self.groups.push(group("Output", Owner::Output));
        let node = |id, name: &str, otherwise| {
            let (prefix, role) = name.split_once('/').unzip();
            let (group, role) = match prefix.map(|prefix| by_prefix.get(prefix)) {
                Some(Some(&group)) => (group, role.unwrap_or(name)),
                Some(None) => (0, name),
                None => (otherwise, name),
            };
            NodeInfo {
                id,
                role: role.into(),
                group,
                taps: Vec::new(),
                times: [None; 2],
                last_change: None,
            }
        };

        self.nodes.clear();
        for step in &self.plan.steps {
            let upstream = self.plan.inputs(step).first();
            let inherited = upstream.map_or(0, |input| self.nodes[input.from].group);
            let mut info = node(step.node, &step.name, inherited);
            if is_output(step.kind) {
                if step.kind == DataType::of::<OverlayNode>() {
                    info.role = format!("{} {}", self.groups[info.group].name, info.role);
                }
                info.group = self.groups.len() - 1;
            }
            let outputs = self.plan.outputs(step).iter();
            let tap = |output: &crate::graph::PlannedOutput| Tap {
                node: step.node,
                port: output.port,
            };
            info.taps = outputs
                .filter(|out| is_picture(out.data))
                .map(tap)
                .collect();
            self.nodes.push(info);
        }
        let dropped = self.plan.dropped.iter();
        (self.nodes).extend(dropped.map(|dropped| node(dropped.node, &dropped.name, 0)));
    }

    pub fn position(&self, node: NodeId) -> Option<usize> {
        self.nodes.iter().position(|info| info.id == node)
    }

    /// Whether a node's picture says anything. Cleared canvases and targets do not, nor does one
    /// of the many faces of the lights' shadow maps.
    pub fn has_thumbnail(&self, index: usize) -> bool {
        let plain = [
            DataType::of::<ClearNode>(),
            DataType::of::<LightShadowsNode>(),
            DataType::of::<TargetNode>(),
            DataType::of::<CompositorNode>(),
        ];
        let node = &self.nodes[index];
        !node.taps.is_empty()
            && !node.role.starts_with("light shadows/")
            && !plain.contains(&self.plan.steps[index].kind)
    }

    /// A node's group and role.
    pub fn title(&self, index: usize) -> String {
        let node = &self.nodes[index];
        format!("{} / {}", self.groups[node.group].name, node.role)
    }

    pub fn state(&self, index: usize) -> State {
        self.outcomes.get(index).map_or(State::Dropped, State::of)
    }

    fn has_changed(&self, index: usize) -> bool {
        self.reasons.get(index).is_some_and(Option::is_some)
    }

    /// A node's state and why, such as "redrew: `Transform` of Player changed".
    pub fn verdict(&self, index: usize) -> String {
        let state = match self.state(index) {
            State::Drawn if self.has_changed(index) => "redrew",
            state => state.name(),
        };
        format!("{state}: {}", self.why(index))
    }

    /// Why a node is in its state.
    pub fn why(&self, index: usize) -> String {
        let Some(step) = self.plan.steps.get(index) else {
            return match &self.plan.dropped[index - self.plan.steps.len()].reader {
                Some(reader) => format!("its reader, {reader}, is dropped too"),
                None => "nothing reads it".into(),
            };
        };
        let last = self.nodes[index].last_change.as_ref().map(|(_, text)| text);
        let cause = match (self.state(index), self.has_changed(index), last) {
            (State::Drawn, true, Some(last)) => Some(last.to_string()),
            (State::Cached, true, _) => Some("it has changed, but its layer is not due".into()),
            (State::Cached, _, Some(last)) => Some(format!("last drawn when {last}")),
            (State::Cached, ..) => Some("its last result still serves".into()),
            _ => self.outcomes.get(index).and_then(cause),
        };
        cause.unwrap_or_else(|| self.why_kept(step))
    }

    pub fn why_kept(&self, step: &Step) -> String {
        match step.reason {
            KeepReason::NeededBy(reader) => format!("needed by {}", self.nodes[reader].role),
            _ => keep_reason(&self.plan, step),
        }
    }
}

fn is_output(kind: DataType) -> bool {
    [
        DataType::of::<TargetNode>(),
        DataType::of::<CompositorNode>(),
        DataType::of::<FlattenNode>(),
        DataType::of::<OverlayNode>(),
    ]
    .contains(&kind)
}

fn is_picture(data: DataType) -> bool {
    [
        DataType::of::<Canvas>(),
        DataType::of::<Layers>(),
        DataType::of::<GraphTexture>(),
        DataType::of::<ShadowMaps>(),
        DataType::of::<Target>(),
    ]
    .contains(&data)
}
