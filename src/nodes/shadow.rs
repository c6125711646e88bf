//! Bevy's shadow maps.

use bevy::{core_pipeline::Core3d, ecs::schedule::ScheduleLabel, prelude::*};

use super::{Canvas, MeshList, Stage, mesh::run_stages};
use crate::{
    change::{Reason, ShadowCache},
    gpu::NodeResult,
    graph::{Input, Output},
    runtime::{GraphNode, GraphPass, NodeContext, NodePorts, Verdict},
    stock::{Stages, StockPasses, ViewLists, shadows::TakenShadowViews},
};

/// The point and spot light shadow maps, which all cameras share.
#[derive(Clone, Default)]
pub struct ShadowMaps {
    /// The render-world views of those that are drawn in this frame. A spot light has one view, and
    /// a point light six.
    pub views: Vec<Entity>,
}

/// Draws the point and spot light shadow maps, once for all cameras. In a graph without this node
/// Bevy draws them.
#[derive(Clone, Copy, Debug, Default)]
pub struct LightShadowsNode;

impl LightShadowsNode {
    /// The maps.
    pub const MAPS: Output<Self, ShadowMaps> = Output::new("maps");
}

impl GraphNode for LightShadowsNode {
    type State = ();

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports.output(Self::MAPS);
    }

    fn prepare(&self, _: &mut (), cx: &mut NodeContext<Self>) -> NodeResult {
        cx.world_mut()
            .resource_mut::<TakenShadowViews>()
            .hand_to(GraphPass.intern());
        Ok(())
    }

    /// A map that has changed is a change of its light, which the cameras that see it notice. But a
    /// stock camera needs the maps even when none of ours is drawn.
    fn decide(&self, _: &mut (), cx: &mut NodeContext<Self>) -> NodeResult<Verdict> {
        Ok(Verdict::FollowsInputs
            .or_changed(ShadowCache::is_owed_to_stock(cx.world()).then_some(Reason::Policy)))
    }

    fn execute(&self, _: &mut (), cx: &mut NodeContext<Self>) -> NodeResult {
        let world = cx.world_mut();
        let mut views = world.resource::<TakenShadowViews>().views.clone();
        ShadowCache::plan_lamps(world, &mut views);
        for &view in &views {
            StockPasses::run(world, view, Core3d.intern(), Stages::ALL)?;
        }
        cx.set(Self::MAPS, ShadowMaps { views });
        Ok(())
    }
}

/// Draws a camera's sun shadow cascades, and decides what casts shadows for it.
#[derive(Clone, Copy, Debug, Default)]
pub struct ShadowNode;

impl ShadowNode {
    /// The camera's canvas, before any mesh has been drawn.
    pub const CANVAS: Input<Self, Canvas> = Input::new("canvas");
    /// What casts shadows. Without a list, all that Bevy would let.
    pub const CASTERS: Input<Self, MeshList> = Input::new("casters");
    /// The point and spot maps that the camera will read.
    pub const MAPS: Input<Self, ShadowMaps> = Input::new("maps");
    /// The canvas, with its shadows ready.
    pub const LIT: Output<Self, Canvas> = Output::new("lit");
}

impl GraphNode for ShadowNode {
    type State = ();

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports
            .in_place(Self::CANVAS, Self::LIT)
            .optional(Self::CASTERS)
            .optional(Self::MAPS);
    }

    fn prepare(&self, _: &mut (), cx: &mut NodeContext<Self>) -> NodeResult {
        let view = cx.input(Self::CANVAS)?.camera.view;
        let casters = cx.input(Self::CASTERS).unwrap_or_default();
        cx.world_mut().resource_mut::<ViewLists>().narrow(
            view,
            |lists| &mut lists.casters,
            &casters,
        );
        Ok(())
    }

    fn decide(&self, _: &mut Self::State, _: &mut NodeContext<Self>) -> NodeResult<Verdict> {
        Ok(Verdict::FollowsInputs)
    }

    fn execute(&self, _: &mut (), cx: &mut NodeContext<Self>) -> NodeResult {
        let canvas = cx.input(Self::CANVAS)?;
        run_stages(&canvas, cx.world_mut(), Stage::Shadows)?;
        if cx
            .world()
            .get::<bevy::pbr::ViewLightEntities>(canvas.camera.view)
            .is_some_and(|drawn| !drawn.lights.is_empty())
        {
            cx.submit();
        }
        Ok(())
    }
}
