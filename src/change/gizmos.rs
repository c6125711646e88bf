//! Gizmos are made anew in every frame, so they are compared by content.

use std::{any::TypeId, collections::HashMap, hash::BuildHasher};

use bevy::{
    camera::visibility::RenderLayers,
    gizmos::{GizmoAsset, GizmoHandles, config::GizmoConfigStore, retained::Gizmo},
    platform::hash::FixedHasher,
    prelude::*,
    render::Extract,
};

use super::{Changes, Reason, Track};

pub(super) fn build(render_app: &mut SubApp) {
    render_app.add_systems(super::TrackChanges, compare.in_set(Track::Assets));
}

fn compare(
    mut changes: ResMut<Changes>,
    mut before: Local<HashMap<TypeId, u64>>,
    gizmos: Extract<
        Option<(
            Res<GizmoHandles>,
            Res<GizmoConfigStore>,
            Res<Assets<GizmoAsset>>,
            MessageReader<AssetEvent<GizmoAsset>>,
        )>,
    >,
    retained: Extract<Query<(&Gizmo, Option<&RenderLayers>)>>,
) {
    let mut gizmos = gizmos;
    let Some((groups, configs, assets, events)) = &mut *gizmos else {
        return;
    };
    let mut mark = |layers: &RenderLayers| {
        changes
            .render_layers
            .push((layers.clone(), Reason::Asset("GizmoAsset".into())))
    };
    for (group, handle) in groups.handles() {
        let content = handle
            .as_ref()
            .and_then(|handle| assets.get(handle))
            .map_or(0, |asset| {
                let lines = asset.buffer().buffer();
                let positions = [lines.list_positions, lines.strip_positions]
                    .map(|points| bytemuck::cast_slice::<_, u8>(points));
                let colors = [lines.list_colors, lines.strip_colors]
                    .map(|colors| bytemuck::cast_slice::<_, u8>(colors));
                FixedHasher.hash_one((positions, colors))
            });
        if before.insert(*group, content).unwrap_or(0) != content
            && let Some((config, _)) = configs.get_config_dyn(group)
        {
            mark(&config.render_layers);
        }
    }
    let events: Vec<_> = events.read().collect();
    for (gizmo, layers) in &retained {
        if events.iter().any(|event| {
            event.is_added(&gizmo.handle)
                || event.is_modified(&gizmo.handle)
                || event.is_removed(&gizmo.handle)
        }) {
            mark(layers.unwrap_or_default());
        }
    }
}
