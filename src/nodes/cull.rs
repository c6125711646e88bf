//! Decides what a pass draws.

use bevy::{
    camera::visibility::{NoCpuCulling, VisibilityClass},
    prelude::*,
};

use super::{CameraView, MeshList};
use crate::{
    change::Reason,
    gpu::NodeResult,
    graph::{Input, Output},
    layer::{Cull, Filter, LightMode},
    runtime::{GraphNode, NodeContext, NodePorts, Verdict},
};

/// Makes a [`MeshList`] of meshes, sprites, text and anything else with a visibility class.
#[derive(Clone, Default)]
pub struct CullNode {
    /// The kind of pass that the list is for.
    pub mode: LightMode,
    /// The conditions. Without any, those of the camera's [`Cull`] for this mode apply.
    pub filter: Option<Filter>,
}

impl CullNode {
    /// The camera.
    pub const CAMERA: Input<Self, CameraView> = Input::new("camera");
    /// The list.
    pub const LIST: Output<Self, MeshList> = Output::new("list");

    /// A node that follows the camera's [`Cull`].
    pub fn new(mode: LightMode) -> Self {
        Self { mode, filter: None }
    }
}

#[derive(Default)]
pub struct CullState {
    drawables: Option<QueryState<EntityRef<'static>, With<VisibilityClass>>>,
    list: MeshList,
    has_changed: bool,
}

impl GraphNode for CullNode {
    type State = CullState;

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports.input(Self::CAMERA).output(Self::LIST);
    }

    fn extract(
        &self,
        state: &mut CullState,
        cx: &mut NodeContext<Self>,
        main: &World,
    ) -> NodeResult {
        let camera = cx.input(Self::CAMERA)?;
        let on_camera = || {
            main.get::<Cull>(camera.entity)
                .map(|cull| cull.filter(self.mode))
        };
        let mut list = MeshList::default();
        if let Some(filter) = self
            .filter
            .as_ref()
            .or_else(on_camera)
            .filter(|filter| !filter.keeps_everything())
        {
            if state.drawables.is_none() {
                state.drawables = main.try_query_filtered();
            }
            let may_be_drawn = |entity: &EntityRef| {
                entity.contains::<NoCpuCulling>()
                    || entity
                        .get::<ViewVisibility>()
                        .is_some_and(|visible| visible.get())
            };
            let candidates = state
                .drawables
                .iter_mut()
                .flat_map(|query| query.iter(main))
                .filter(may_be_drawn);
            list = MeshList::excluding(
                candidates
                    .filter(|&entity| !filter.keeps(entity, main))
                    .map(|entity| entity.id()),
            );
        }
        state.has_changed = std::mem::replace(&mut state.list, list.clone()) != list;
        cx.set(Self::LIST, list);
        Ok(())
    }

    fn decide(&self, state: &mut CullState, cx: &mut NodeContext<Self>) -> NodeResult<Verdict> {
        let camera = cx.input(Self::CAMERA)?.entity;
        Ok(Verdict::FollowsInputs.or_changed(
            state
                .has_changed
                .then(|| Reason::Component(camera, "Cull".into())),
        ))
    }
}
