//! What happens after a shape fails to load.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy::{
    asset::{AssetLoadError, AssetLoadFailedEvent, AssetPath},
    platform::collections::HashMap,
    prelude::*,
};

use super::{
    Sdf,
    source::{Failure, SdfLibrary},
};
use crate::sdf::Diagnostics;

pub(super) fn build(app: &mut App) {
    app.init_resource::<SdfErrors>().add_systems(
        First,
        (record_failures, retry_when_libraries_change).chain(),
    );
}

/// The errors of each shape whose source last failed to build. Until it builds again, its last
/// good version stays in use. Bevy logs the same text.
#[derive(Resource, Default)]
pub struct SdfErrors(HashMap<AssetId<Sdf>, Broken>);

/// The errors that the processor wrote no file for, whose loads fail only with "not found".
#[derive(Resource, Clone, Default)]
pub(super) struct Unwritten(Arc<Mutex<HashMap<AssetPath<'static>, Diagnostics>>>);

impl Unwritten {
    pub fn lock(&self) -> MutexGuard<'_, HashMap<AssetPath<'static>, Diagnostics>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Broken {
    path: AssetPath<'static>,
    diagnostics: Diagnostics,
    /// Each library that it uses, and whether it was there.
    libraries: Vec<(Handle<SdfLibrary>, bool)>,
}

impl SdfErrors {
    /// The errors of one shape.
    pub fn get(&self, shape: impl Into<AssetId<Sdf>>) -> Option<&Diagnostics> {
        self.0.get(&shape.into()).map(|broken| &broken.diagnostics)
    }

    /// Every broken file, with its errors.
    pub fn iter(&self) -> impl Iterator<Item = (&AssetPath<'static>, &Diagnostics)> {
        self.0
            .values()
            .map(|broken| (&broken.path, &broken.diagnostics))
    }
}

fn record_failures(
    mut changes: MessageReader<AssetEvent<Sdf>>,
    mut failures: MessageReader<AssetLoadFailedEvent<Sdf>>,
    mut errors: ResMut<SdfErrors>,
    unwritten: Res<Unwritten>,
    server: Res<AssetServer>,
) {
    for change in changes.read() {
        if let AssetEvent::Added { id } | AssetEvent::Modified { id } | AssetEvent::Unused { id } =
            change
        {
            errors.0.remove(id);
        }
    }
    for event in failures.read() {
        let failure = match &event.error {
            AssetLoadError::AssetLoaderError(error) => error.error().downcast_ref().cloned(),
            _ => (unwritten.lock().get(&event.path).cloned()).map(Failure::from),
        };
        let Some(failure) = failure else {
            continue;
        };
        let watched = failure
            .libraries
            .iter()
            .filter(|_| server.watching_for_changes());
        let broken = Broken {
            path: event.path.clone(),
            diagnostics: failure.diagnostics,
            libraries: watched
                .map(|used| (server.load(&used.path), used.was_read))
                .collect(),
        };
        errors.0.insert(event.id, broken);
    }
}

/// Bevy does not know which libraries a failed build read, so it would not try again by itself.
fn retry_when_libraries_change(
    mut changes: MessageReader<AssetEvent<SdfLibrary>>,
    errors: Res<SdfErrors>,
    server: Res<AssetServer>,
) {
    for change in changes.read() {
        let is_news = |(library, was_read): &(Handle<SdfLibrary>, bool)| {
            change.is_modified(library) || (change.is_added(library) && !was_read)
        };
        for broken in errors
            .0
            .values()
            .filter(|broken| broken.libraries.iter().any(is_news))
        {
            server.reload(&broken.path);
        }
    }
}
