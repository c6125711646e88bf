//! Which version of each file is in force: the newest whose shaders and other assets have loaded.

use std::{collections::HashMap, sync::Arc};

use bevy::{
    asset::{AssetLoadError, AssetLoadFailedEvent, LoadState},
    core_pipeline::prepass::NormalPrepass,
    prelude::*,
};

use super::{CameraGraph, GraphAsset, GraphFileError, error::Fault, subgraph::Subgraph};
use crate::{
    gpu::{NodeError, NodeResult},
    runtime::{CameraProbes, GraphNode, GraphStatus, NodeContext, NodePorts},
};

/// A file on a camera, as part of that camera's configuration.
#[derive(Clone)]
pub(in crate::nodes) enum GraphSlot {
    Loading(LoadingNode),
    Ready(Arc<Subgraph>),
}

impl PartialEq for GraphSlot {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Loading(_), Self::Loading(_)) => true,
            (Self::Ready(this), Self::Ready(other)) => Arc::ptr_eq(this, other),
            _ => false,
        }
    }
}

/// Shows in the plan that the frame is not yet what it will be.
#[derive(Clone, Copy)]
pub(in crate::nodes) struct LoadingNode;

impl GraphNode for LoadingNode {
    type State = ();

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports.always_runs();
    }

    fn execute(&self, _: &mut (), _: &mut NodeContext<Self>) -> NodeResult {
        Err(NodeError::NotReady)
    }
}

#[derive(Resource, Default)]
struct Versions(HashMap<AssetId<GraphAsset>, Version>);

#[derive(Default)]
struct Version {
    in_force: Option<Arc<Subgraph>>,
    /// Why the newest is not.
    fault: Option<String>,
}

pub(super) fn build(app: &mut App) {
    app.init_resource::<Versions>().add_systems(
        Last,
        (record_failures, adopt_newest, add_normal_prepass).chain(),
    );
    CameraProbes::add(app, |camera, main| {
        let id = camera.get::<CameraGraph>()?.id();
        let is_loading = match main.resource::<Versions>().0.get(&id) {
            Some(Version {
                in_force: Some(subgraph),
                ..
            }) => {
                return Some(GraphSlot::Ready(subgraph.clone()));
            }
            Some(version) => version.fault.is_none(),
            None => main.resource::<AssetServer>().load_state(id).is_loading(),
        };
        is_loading.then_some(GraphSlot::Loading(LoadingNode))
    });
}

fn record_failures(
    mut failures: MessageReader<AssetLoadFailedEvent<GraphAsset>>,
    mut changes: MessageReader<AssetEvent<GraphAsset>>,
    status: Res<GraphStatus>,
    mut recorded: Local<HashMap<AssetId<GraphAsset>, String>>,
) {
    for change in changes.read() {
        if let AssetEvent::Added { id } | AssetEvent::Modified { id } | AssetEvent::Unused { id } =
            change
        {
            recorded.remove(id);
        }
    }
    for failure in failures.read() {
        let own = match &failure.error {
            AssetLoadError::AssetLoaderError(error) => error.error().downcast_ref(),
            _ => None,
        };
        let message = own.map_or_else(|| failure.error.to_string(), GraphFileError::to_string);
        // One save can have a file read several times. Bevy logs each failure.
        if recorded.insert(failure.id, message.clone()).as_ref() != Some(&message) {
            status.record(message);
        }
    }
}

fn adopt_newest(
    mut versions: ResMut<Versions>,
    (assets, server, status): (Res<Assets<GraphAsset>>, Res<AssetServer>, Res<GraphStatus>),
) {
    versions.0.retain(|&id, _| assets.contains(id));
    for (id, GraphAsset(newest)) in assets.iter() {
        let version = versions.0.entry(id).or_default();
        if (version.in_force.as_ref()).is_some_and(|old| Arc::ptr_eq(old, newest)) {
            continue;
        }
        let mut fault = None;
        let mut is_complete = true;
        for need in &newest.needs {
            let state = server.load_state(need.id());
            is_complete &= state.is_loaded();
            if let (LoadState::Failed(error), None) = (state, &fault) {
                let path = server.get_path(id).unwrap_or_default();
                fault = Some(Fault::new(need.line, error).in_file(&path).to_string());
            }
        }
        if is_complete {
            version.in_force = Some(newest.clone());
        }
        if let Some(news) = fault.clone().filter(|_| fault != version.fault) {
            status.report(news);
        }
        version.fault = fault;
    }
}

fn add_normal_prepass(
    mut commands: Commands,
    versions: Res<Versions>,
    lacking: Query<(Entity, &CameraGraph), (With<Camera3d>, Without<NormalPrepass>)>,
) {
    for (camera, graph) in &lacking {
        let file = versions.0.get(&graph.id());
        let file = file.and_then(|version| version.in_force.as_ref());
        if file.is_some_and(|file| file.reads_normals) {
            commands.entity(camera).try_insert(NormalPrepass);
        }
    }
}
