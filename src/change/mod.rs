//! Finds out what has changed since the last frame, and who can see it.
//!
//! The rule is that whatever cannot be proved still has changed. So nothing here lists what affects
//! a picture: every component of Bevy's rendering crates counts unless it is known not to, and so
//! does every system and material that is not Bevy's own or has not been declared still.

mod assets;
mod components;
mod gizmos;
mod kinds;
mod marks;
mod names;
mod pace;
mod reason;
mod scene;
mod shadows;
#[cfg(feature = "ui")]
mod ui;

use std::collections::{HashMap, HashSet};

use bevy::{
    camera::{NormalizedRenderTarget, visibility::RenderLayers},
    ecs::{
        entity::EntityHashMap,
        schedule::{ScheduleLabel, SingleThreadedExecutor},
    },
    prelude::*,
    render::{
        RenderApp,
        camera::DirtySpecializations,
        sync_world::MainEntity,
        view::{RenderVisibleEntities, RenderVisibleEntitiesClass},
    },
};

pub(crate) use assets::track_assets_of;
pub(crate) use names::StillNames;
pub(crate) use pace::Pace;
pub use reason::Reason;
pub(crate) use scene::{Scenes, begin_deciding};
pub(crate) use shadows::ShadowCache;
pub use shadows::ShadowWork;
#[cfg(feature = "ui")]
pub use ui::UiCache;

/// How much is kept from frame to frame.
#[derive(Resource, Clone, Debug, PartialEq, Reflect)]
#[reflect(Resource, Default)]
pub struct CacheSettings {
    /// Keep layers until something that they show changes.
    pub layers: bool,
    /// Keep shadow maps until their light or a caster changes.
    pub shadows: bool,
    /// Bytes that the sun's shadows may take beyond Bevy's own maps, for cameras' cascades and for
    /// pictures of their still casters. What does not fit is drawn again.
    pub shadow_budget: u64,
    /// Redraw what would be kept, compare, and report each layer that would have been stale. This
    /// waits for the GPU, so it is slow.
    pub verify: bool,
}

impl Default for CacheSettings {
    fn default() -> Self {
        Self {
            layers: true,
            shadows: true,
            shadow_budget: 512 << 20,
            verify: false,
        }
    }
}

/// Collects the frame's changes, during extraction. Its systems are small and chained, so it is a
/// schedule of its own, on one thread.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TrackChanges;

/// The part of extraction that runs [`TrackChanges`] and then updates the graph.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct UpdateGraph;

/// The steps of [`TrackChanges`].
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Track {
    Components,
    Images,
    Assets,
}

/// Who shows an image.
#[derive(Clone, Copy)]
enum Viewer {
    /// A mesh, a sprite or a lamp: whichever views have it in a visible list.
    Drawable(Entity),
    Camera(Entity),
    /// Something that any scene may show, such as the sun or a light probe.
    Scenery,
}

/// What has changed in this frame. Entities are the main world's.
#[derive(Resource, Default)]
pub(crate) struct Changes {
    pub settings: CacheSettings,
    /// Real time, for layers that are drawn at a fixed rate.
    pub now: std::time::Duration,
    /// Whether what is drawn in this frame may lack something that is still compiling or uploading.
    pub incomplete: bool,
    everything: Option<Reason>,
    scenery: Option<Reason>,
    drawables: marks::Marks,
    cameras: EntityHashMap<Reason>,
    render_layers: Vec<(RenderLayers, Reason)>,
    all_ui: Option<Reason>,
    /// By camera.
    ui: EntityHashMap<Reason>,
    assets_arrived: bool,
    has_fading_meshes: bool,
    /// Images whose assets have changed.
    images: HashSet<AssetId<Image>>,
    /// Those, and the images that the GPU may write, with who shows each.
    image_viewers: HashMap<AssetId<Image>, Vec<Viewer>>,
    /// Drawables with a material that may hold images which it does not list as dependencies.
    unlisted_viewers: Vec<MainEntity>,
    /// The images that cameras have drawn to so far in this frame, and in the last.
    written: [Vec<AssetId<Image>>; 2],
}

impl Changes {
    fn mark(&mut self, viewer: Viewer, reason: Reason) {
        match viewer {
            Viewer::Drawable(entity) => self.drawables.add([entity], reason),
            Viewer::Camera(camera) => reason.add_to_entry(&mut self.cameras, camera),
            Viewer::Scenery => reason.add_to(&mut self.scenery),
        }
    }

    /// Says that a camera draws to `image` in this frame. Cameras that have been drawn already
    /// will see that in the next.
    pub fn image_is_drawn(&mut self, image: AssetId<Image>) {
        self.written[0].push(image);
        self.mark_viewers(image);
    }

    fn mark_viewers(&mut self, image: AssetId<Image>) {
        for viewer in self.image_viewers.get(&image).cloned().unwrap_or_default() {
            self.mark(viewer, Reason::Asset("Image".into()));
        }
    }

    /// Whether an image's asset has changed, or a camera has drawn to it so far in this frame.
    pub fn image_was_overwritten(&self, image: AssetId<Image>) -> bool {
        self.images.contains(&image) || self.written[0].contains(&image)
    }

    /// Whether a reader may find something else in an image than in the last frame.
    pub fn image_has_changed(&self, image: AssetId<Image>) -> bool {
        self.image_was_overwritten(image) || self.written[1].contains(&image)
    }

    pub fn mark_everything(&mut self, reason: Reason) {
        reason.add_to(&mut self.everything);
    }

    /// Says that the cameras or the plan have changed.
    pub fn reconfigured(&mut self) {
        Reason::Configured.add_to(&mut self.all_ui);
    }

    /// Why a camera's UI may look different.
    pub fn in_ui(&self, camera: Entity) -> Option<Reason> {
        let unproved = (!self.settings.layers).then_some(&Reason::CachingOff);
        Reason::weightiest([
            self.ui.get(&camera),
            self.all_ui.as_ref(),
            self.everything.as_ref(),
            unproved,
        ])
    }

    /// A change among what a view draws. `own_target` is the image that it draws to.
    fn in_list(
        &self,
        visible: &RenderVisibleEntities,
        world: &World,
        own_target: Option<AssetId<Image>>,
    ) -> Option<Reason> {
        self.among(visible, world, own_target)
            .or_else(|| visibility_change(visible))
    }

    /// [`Self::in_list`], without what has come into view or left it.
    fn among(
        &self,
        visible: &RenderVisibleEntities,
        world: &World,
        own_target: Option<AssetId<Image>>,
    ) -> Option<Reason> {
        let respecialized = &world.resource::<DirtySpecializations>().changed_renderables;
        let other_image_is_new = !self.images.is_empty()
            || self
                .written
                .iter()
                .flatten()
                .any(|&image| Some(image) != own_target);
        let unlisted = if other_image_is_new {
            &self.unlisted_viewers[..]
        } else {
            &[]
        };
        visible.classes.values().find_map(|class| {
            let size = class.entities_cpu_culling.len() + class.entities_gpu_culling.len();
            let marked = self.drawables.entities();
            // A search of the list costs about as much as this many looks at the marks.
            let changed = match size < marked.len() * 8 {
                true => class
                    .iter_visible()
                    .find_map(|(_, &entity)| self.drawables.get(entity)),
                false => marked
                    .iter()
                    .find(|entity| lists(class, entity))
                    .and_then(|&entity| self.drawables.get(entity)),
            };
            changed
                .or_else(|| {
                    respecialized
                        .iter()
                        .any(|entity| lists(class, entity))
                        .then(|| Reason::Asset("Material".into()))
                })
                .or_else(|| {
                    unlisted
                        .iter()
                        .any(|entity| lists(class, entity))
                        .then(|| Reason::Asset("Image".into()))
                })
        })
    }
}

fn visibility_change(visible: &RenderVisibleEntities) -> Option<Reason> {
    let mut came_or_went = visible
        .classes
        .values()
        .flat_map(|class| class.added_entities.iter().chain(&class.removed_entities));
    Some(Reason::Visibility(came_or_went.next()?.1.id()))
}

pub(crate) fn image_of(target: Option<&NormalizedRenderTarget>) -> Option<AssetId<Image>> {
    match target? {
        NormalizedRenderTarget::Image(image) => Some(image.handle.id()),
        _ => None,
    }
}

fn lists(class: &RenderVisibleEntitiesClass, entity: &MainEntity) -> bool {
    class
        .entities_cpu_culling
        .binary_search_by_key(entity, |pair| pair.1)
        .is_ok()
        || class.entities_gpu_culling.contains_key(entity)
}

fn begin_frame(mut changes: ResMut<Changes>, main: Res<bevy::render::MainWorld>) {
    let mut drawables = std::mem::take(&mut changes.drawables);
    drawables.clear();
    *changes = Changes {
        settings: main.get_resource().cloned().unwrap_or_default(),
        now: main
            .get_resource::<Time<Real>>()
            .map(Time::elapsed)
            .unwrap_or_default(),
        written: [Vec::new(), std::mem::take(&mut changes.written[0])],
        drawables,
        ..default()
    };
}

pub(crate) fn build(app: &mut App) {
    app.register_type::<CacheSettings>()
        .init_resource::<CacheSettings>();
    if app.get_sub_app(RenderApp).is_none() {
        return;
    }
    shadows::build(app);
    pace::build(app);
    let render_app = app.sub_app_mut(RenderApp);
    render_app
        .init_resource::<Changes>()
        .configure_sets(
            TrackChanges,
            (Track::Components, Track::Images, Track::Assets).chain(),
        )
        .edit_schedule(TrackChanges, |schedule| {
            _ = schedule.set_executor(SingleThreadedExecutor::new())
        })
        .add_systems(TrackChanges, begin_frame.before(Track::Components));
    names::build(render_app);
    components::build(render_app);
    assets::build(render_app);
    gizmos::build(render_app);
    scene::build(render_app);
    #[cfg(feature = "ui")]
    ui::build(render_app);
}
