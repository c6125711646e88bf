//! Takes the point and spot light shadow views away from Bevy's driver.

use bevy::{
    core_pipeline::{Core3d, schedule::RootNonCameraView},
    ecs::schedule::{InternedScheduleLabel, ScheduleLabel},
    pbr::ShadowView,
    prelude::*,
    render::renderer::{RenderGraph, RenderGraphSystems},
};

#[derive(Resource, Default)]
pub(crate) struct TakenShadowViews {
    taker: Option<InternedScheduleLabel>,
    /// Filled just before the passes run, as Bevy makes the views late.
    pub views: Vec<Entity>,
}

impl TakenShadowViews {
    /// Has Bevy's driver run `schedule` for each of the views in this frame.
    pub fn hand_to(&mut self, schedule: InternedScheduleLabel) {
        self.taker = Some(schedule);
    }
}

pub(super) fn build(render_app: &mut SubApp) {
    render_app.init_resource::<TakenShadowViews>().add_systems(
        RenderGraph,
        (
            take.in_set(RenderGraphSystems::Begin),
            give_back.in_set(RenderGraphSystems::Finish),
        ),
    );
}

fn take(
    mut taken: ResMut<TakenShadowViews>,
    mut views: Query<(Entity, &mut RootNonCameraView), With<ShadowView>>,
) {
    let Some(taker) = taken.taker.take() else {
        return;
    };
    for (view, mut schedule) in views
        .iter_mut()
        .filter(|(_, schedule)| schedule.0 == Core3d.intern())
    {
        schedule.0 = taker;
        taken.views.push(view);
    }
}

fn give_back(mut taken: ResMut<TakenShadowViews>, mut views: Query<&mut RootNonCameraView>) {
    for view in taken.views.drain(..) {
        if let Ok(mut schedule) = views.get_mut(view) {
            schedule.0 = Core3d.intern();
        }
    }
}
