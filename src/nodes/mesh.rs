//! Bevy's own pipeline, a run of stages at a time.

use bevy::{prelude::*, render::view::ViewTarget};

use super::{Canvas, MeshList, Stage};
use crate::{
    change::{Changes, Reason, Scenes, ShadowCache},
    gpu::{NodeError, NodeResult},
    graph::{Input, Output},
    runtime::{GraphNode, NodeContext, NodePorts, Verdict},
    stock::{Stages, StockPasses, ViewLists, view},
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
    type State = Option<Stage>;

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports
            .in_place(Self::CANVAS, Self::DRAWN)
            .optional(Self::LIST)
            .optional(Self::PREPASS_LIST);
        if self.until == Stage::Finish {
            ports.always_runs();
        }
    }

    fn prepare(&self, _: &mut Self::State, cx: &mut NodeContext<Self>) -> NodeResult {
        let view = cx.input(Self::CANVAS)?.camera.view;
        let [forward, prepass] =
            [Self::LIST, Self::PREPASS_LIST].map(|port| cx.input(port).unwrap_or_default());
        let mut lists = cx.world_mut().resource_mut::<ViewLists>();
        lists.narrow(view, |lists| &mut lists.forward, &forward);
        lists.narrow(view, |lists| &mut lists.prepass, &prepass);
        Ok(())
    }

    fn decide(&self, last: &mut Self::State, cx: &mut NodeContext<Self>) -> NodeResult<Verdict> {
        let camera = cx.input(Self::CANVAS)?.camera;
        let world = cx.world_mut();
        let in_ui = world
            .resource::<Changes>()
            .in_ui(camera.entity)
            .filter(|_| self.until >= Stage::Ui);
        let has_overlay = self.until >= Stage::Overlay && view::has_egui(world, camera.view);
        Ok(Verdict::compare(last, self.until)
            .or_changed(Scenes::change(world, camera.view))
            .or_changed(in_ui)
            .or_changed(has_overlay.then(|| Reason::Unproved("egui".into()))))
    }

    fn execute(&self, _: &mut Self::State, cx: &mut NodeContext<Self>) -> NodeResult {
        run_stages(&cx.input(Self::CANVAS)?, cx.world_mut(), self.until)
    }
}

pub(super) fn run_stages(canvas: &Canvas, world: &mut World, until: Stage) -> NodeResult {
    let camera = &canvas.camera;
    if world.get::<ViewTarget>(camera.view).is_none() && until != Stage::Finish {
        return Err(NodeError::NotReady);
    }
    if !world
        .resource::<StockPasses>()
        .has_run(camera.view, Stage::Geometry)
    {
        Scenes::drawing(world, camera.view);
        ShadowCache::plan_cascades(world, camera.view);
    }
    if until >= Stage::Shadows && ShadowCache::has_unfinished_cascades(world, camera.view) {
        let stages = Stages::up_to(Stage::Shadows);
        StockPasses::run(world, camera.view, camera.schedule(), stages)?;
        ShadowCache::finish_cascades(world, camera.view);
    }
    let stages = Stages::up_to(until).without(Stages::only(Stage::Output));
    Ok(StockPasses::run(
        world,
        camera.view,
        camera.schedule(),
        stages,
    )?)
}
