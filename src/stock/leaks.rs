//! Frees what Bevy keeps for views that have gone.

use bevy::{
    pbr::BinUnpackingBindGroups,
    platform::collections::HashSet,
    prelude::*,
    render::{
        Render, RenderSystems, batching::gpu_preprocessing::BinUnpackingBuffers,
        view::ExtractedView,
    },
};

pub(super) fn build(render_app: &mut SubApp) {
    render_app.add_systems(
        Render,
        drop_bins_of_gone_views.in_set(RenderSystems::Cleanup),
    );
}

/// Each of these holds a few buffers for each phase of a camera or a shadow map.
fn drop_bins_of_gone_views(
    views: Query<&ExtractedView>,
    mut buffers: If<ResMut<BinUnpackingBuffers>>,
    mut bind_groups: If<ResMut<BinUnpackingBindGroups>>,
) {
    let live: HashSet<_> = views.iter().map(|view| view.retained_view_entity).collect();
    (buffers.view_phase_buffers).retain(|key, _| live.contains(&key.view));
    bind_groups.retain(|key, _| live.contains(&key.view));
}
