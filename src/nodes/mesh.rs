//! Bevy's own pipeline, a run of stages at a time.

use bevy::{prelude::*, render::view::ViewTarget};

use super::{Canvas, MeshList, Stage};
use crate::{
    gpu::{NodeError, NodeResult},
    graph::{Input, Output},
    runtime::{GraphNode, NodeContext, NodePorts},
    stock::{Stages, StockPasses, ViewLists},
};

/// Draws a camera's scene with Bevy's passes and those of other plugins: every [`Stage`] up to
/// `until` that no earlier node has run.
///
/// Bevy queues one list for each camera, so lists at several of its nodes narrow each other.
#[derive(Clone, Copy, Debug)]
pub struct MeshNode {
    /// The last stage to run. The default is [`Stage::Tonemapping`]. From [`Stage::Finish`] on,
    /// the node is kept even if nothing reads its canvas.
    pub until: Stage,
}

impl Default for MeshNode {
    fn default() -> Self {
        let until = Stage::Tonemapping;
        Self { until }
    }
}

impl MeshNode {
    /// The canvas.
    pub const CANVAS: Input<Self, Canvas> = Input::new("canvas");
    /// What is drawn. Without a list, all that Bevy finds visible.
    pub const LIST: Input<Self, MeshList> = Input::new("list");
    /// Which of those are in the prepass.
    pub const PREPASS_LIST: Input<Self, MeshList> = Input::new("prepass_list");
    /// The canvas, drawn into.
    pub const DRAWN: Output<Self, Canvas> = Output::new("drawn");
}

impl GraphNode for MeshNode {
    type State = ();

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports
            .in_place(Self::CANVAS, Self::DRAWN)
            .optional(Self::LIST)
            .optional(Self::PREPASS_LIST);
        if self.until == Stage::Finish {
            ports.always_runs();
        }
    }

    fn prepare(&self, _: &mut (), cx: &mut NodeContext<Self>) -> NodeResult {
        let view = cx.input(Self::CANVAS)?.camera.view;
        let [forward, prepass] =
            [Self::LIST, Self::PREPASS_LIST].map(|port| cx.input(port).unwrap_or_default());
        let mut lists = cx.world_mut().resource_mut::<ViewLists>();
        lists.narrow(view, |lists| &mut lists.forward, &forward);
        lists.narrow(view, |lists| &mut lists.prepass, &prepass);
        Ok(())
    }

    fn execute(&self, _: &mut (), cx: &mut NodeContext<Self>) -> NodeResult {
        run_stages(&cx.input(Self::CANVAS)?, cx.world_mut(), self.until)
    }
}

pub(super) fn run_stages(canvas: &Canvas, world: &mut World, until: Stage) -> NodeResult {
    let camera = &canvas.camera;
    if world.get::<ViewTarget>(camera.view).is_none() && until != Stage::Finish {
        return Err(NodeError::NotReady);
    }
    let stages = Stages::up_to(until).without(Stages::only(Stage::Output));
    Ok(StockPasses::run(
        world,
        camera.view,
        camera.schedule(),
        stages,
    )?)
}
