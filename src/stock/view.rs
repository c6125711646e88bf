//! Gives an adopted camera textures of its own size, apart from other cameras'.
//!
//! Bevy sizes a view's textures by its target and shares them between all cameras on that target.
//! So for the length of a frame an adopted view gets a made-up target, of the size we want.

use std::collections::{HashMap, HashSet};

use bevy::{
    camera::{
        ComputedCameraValues, ManualTextureViewHandle, MsaaWriteback, NormalizedRenderTarget,
        RenderTargetInfo, Viewport,
    },
    ecs::{
        entity::EntityHashMap,
        schedule::{
            InternedScheduleLabel, ScheduleGraph, SystemKey, SystemWithAccess, graph::DiGraph,
        },
    },
    post_process::bloom::Bloom,
    prelude::*,
    render::{
        Render, RenderSystems,
        camera::ExtractedCamera,
        extract_component::ExtractComponent,
        view::{
            ExtractedView, ExtractedWindows, ViewTargetAttachments, prepare_view_attachments,
            prepare_view_targets,
        },
    },
};

use super::{
    gate::{BuildStep, OnBuild, report},
    stage::{EGUI, name_of},
};

/// Views with equal keys and sizes share Bevy's colour, depth and prepass textures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TextureKey {
    /// A slot of the plan.
    Slot(usize),
    /// Textures that stay with one camera from frame to frame.
    Camera(Entity),
    /// Those of the real target, which stock cameras use.
    Target,
}

/// Where a view draws.
#[derive(Clone)]
struct Framing {
    target_size: Option<UVec2>,
    viewport_size: Option<UVec2>,
    viewport: Option<Viewport>,
}

impl Framing {
    fn apply(&self, camera: &mut ExtractedCamera) {
        camera.physical_target_size = self.target_size;
        camera.physical_viewport_size = self.viewport_size;
        camera.viewport.clone_from(&self.viewport);
    }
}

struct Adopted {
    target: Option<NormalizedRenderTarget>,
    schedule: InternedScheduleLabel,
    clear_color: ClearColorConfig,
    stock: Framing,
    canvas: Framing,
    /// None while the view is parked.
    key: Option<TextureKey>,
}

#[derive(Resource, Default)]
pub(crate) struct AdoptedViews {
    views: EntityHashMap<Adopted>,
    /// Kept while in use, since Bevy keys the side of its ping-pong textures by target.
    handles: HashMap<(TextureKey, Option<UVec2>), u32>,
    handles_made: u32,
}

impl AdoptedViews {
    pub fn contains(&self, view: Entity) -> bool {
        self.views.contains_key(&view)
    }

    pub fn is_parked(&self, view: Entity) -> bool {
        self.views
            .get(&view)
            .is_some_and(|adopted| adopted.key.is_none())
    }
}

pub(super) fn build(render_app: &mut SubApp) {
    render_app
        .init_resource::<AdoptedViews>()
        .add_systems(
            Render,
            use_made_up_targets
                .in_set(RenderSystems::PrepareViews)
                .after(prepare_view_attachments)
                .before(prepare_view_targets),
        )
        .edit_schedule(Render, |schedule| {
            schedule.add_build_pass(OnBuild::new(frame_egui_as_stock()));
        });
}

/// Takes over a view and parks it: until it is [`place`]d, its textures are one pixel each.
pub(crate) fn adopt(world: &mut World, view: Entity) {
    let Some(mut camera) = world.get_mut::<ExtractedCamera>(view) else {
        return;
    };
    let adopted = Adopted {
        target: camera.target.clone(),
        schedule: camera.schedule,
        // With a clear colour and no output, Bevy makes no colour textures at all.
        clear_color: std::mem::take(&mut camera.clear_color),
        stock: Framing {
            target_size: camera.physical_target_size,
            viewport_size: camera.physical_viewport_size,
            viewport: camera.viewport.clone(),
        },
        canvas: Framing {
            target_size: Some(UVec2::ONE),
            viewport_size: Some(UVec2::ONE),
            viewport: None,
        },
        key: None,
    };
    adopted.canvas.apply(&mut camera);
    world
        .resource_mut::<AdoptedViews>()
        .views
        .insert(view, adopted);
}

/// The clear colour that the user gave an adopted camera.
pub(crate) fn clear_color(world: &World, view: Entity) -> Option<ClearColorConfig> {
    Some(
        world
            .resource::<AdoptedViews>()
            .views
            .get(&view)?
            .clear_color,
    )
}

/// Makes an adopted view draw into `viewport` of textures of `size`. With no clear colour it
/// draws over what they hold.
pub(crate) fn place(
    world: &mut World,
    view: Entity,
    key: TextureKey,
    (size, viewport): (UVec2, URect),
    clear_color: Option<Color>,
) {
    let mut views = world.resource_mut::<AdoptedViews>();
    let Some(adopted) = views.views.get_mut(&view) else {
        return;
    };
    let stock_viewport = adopted.stock.viewport.as_ref();
    let canvas = Framing {
        target_size: Some(size),
        viewport_size: Some(viewport.size()),
        viewport: (stock_viewport.is_some() || viewport.size() != size).then(|| Viewport {
            physical_position: viewport.min,
            physical_size: viewport.size(),
            ..stock_viewport.cloned().unwrap_or_default()
        }),
    };
    adopted.canvas = canvas.clone();
    adopted.key = Some(key);

    let mut view = world.entity_mut(view);
    if let Some(mut camera) = view.get_mut::<ExtractedCamera>() {
        canvas.apply(&mut camera);
        camera.clear_color = clear_color.map_or(ClearColorConfig::None, ClearColorConfig::Custom);
        if clear_color.is_some() {
            // Writeback would cancel the clear.
            camera.msaa_writeback = MsaaWriteback::Off;
        }
    }
    if let Some(mut extracted) = view.get_mut::<ExtractedView>() {
        extracted.viewport = UVec4::from((viewport.min, viewport.size()));
    }
    // Bloom alone works out its viewport in the main world, so extract it again.
    if let Some(bloom) = view.get::<Bloom>() {
        let camera = Camera {
            viewport: canvas.viewport,
            computed: ComputedCameraValues {
                target_info: Some(RenderTargetInfo {
                    physical_size: size,
                    scale_factor: 1.0,
                }),
                ..default()
            },
            ..default()
        };
        if let Some(extracted) = Bloom::extract_component((bloom, &camera)) {
            view.insert(extracted);
        }
    }
}

fn use_made_up_targets(
    mut adopted: ResMut<AdoptedViews>,
    mut cameras: Query<&mut ExtractedCamera>,
    mut attachments: ResMut<ViewTargetAttachments>,
) {
    let AdoptedViews {
        views,
        handles,
        handles_made,
    } = &mut *adopted;
    let mut earlier = std::mem::take(handles);
    for (&view, adopted) in views
        .iter()
        .filter(|(_, adopted)| adopted.key != Some(TextureKey::Target))
    {
        let Ok(mut camera) = cameras.get_mut(view) else {
            continue;
        };
        let key = (
            adopted.key.unwrap_or(TextureKey::Camera(view)),
            adopted.canvas.target_size,
        );
        let handle = *handles.entry(key).or_insert_with(|| {
            earlier.remove(&key).unwrap_or_else(|| {
                *handles_made = handles_made.wrapping_add(1);
                // From the top of the range, away from the handles that apps choose.
                u32::MAX - *handles_made % (1 << 30)
            })
        });
        let made_up = NormalizedRenderTarget::TextureView(ManualTextureViewHandle(handle));
        if adopted.key.is_some()
            && let Some(output) = adopted
                .target
                .as_ref()
                .and_then(|target| attachments.get(target))
                .cloned()
        {
            attachments.insert(made_up.clone(), output);
        }
        camera.target = Some(made_up);
    }
}

fn for_each_adopted(world: &mut World, change: impl Fn(&Adopted, &mut ExtractedCamera)) {
    world.resource_scope(|world, adopted: Mut<AdoptedViews>| {
        for (&view, adopted) in &adopted.views {
            if let Some(mut camera) = world.get_mut::<ExtractedCamera>(view) {
                change(adopted, &mut camera);
            }
        }
    });
}

/// Gives adopted views their real targets back, and has Bevy's driver run `schedule` for them.
pub(crate) fn hand_to(world: &mut World, schedule: InternedScheduleLabel) {
    for_each_adopted(world, |adopted, camera| {
        camera.target.clone_from(&adopted.target);
        camera.schedule = schedule;
    });
}

/// Leaves the views as they were extracted.
pub(crate) fn release(world: &mut World) {
    for_each_adopted(world, |adopted, camera| {
        adopted.stock.apply(camera);
        camera.schedule = adopted.schedule;
    });
    world.resource_mut::<AdoptedViews>().views.clear();
}

/// Runs `work` while adopted views have the size and viewport that the user gave them.
pub(crate) fn with_stock_framing<R>(world: &mut World, work: impl FnOnce(&mut World) -> R) -> R {
    for_each_adopted(world, |adopted, camera| adopted.stock.apply(camera));
    let result = work(world);
    for_each_adopted(world, |adopted, camera| adopted.canvas.apply(camera));
    result
}

/// Has Bevy present `target` even if no view's own output was used.
pub(crate) fn present(world: &mut World, target: &NormalizedRenderTarget) {
    if let NormalizedRenderTarget::Window(window) = target
        && let Some(window) = world
            .resource_mut::<ExtractedWindows>()
            .into_inner()
            .get_mut(&window.entity())
    {
        window.needs_initial_present = true;
    }
}

/// Whether egui draws on a view.
pub(crate) fn has_egui(world: &World, view: Entity) -> bool {
    let mut components = world.inspect_entity(view).into_iter().flatten();
    components.any(|component| component.name().starts_with(EGUI))
}

/// egui lays out in the target's pixels and draws as an overlay, at the target's size. So the
/// system that prepares its projection must see that size too.
fn frame_egui_as_stock() -> impl BuildStep {
    let mut wrapped = HashSet::new();
    move |world: &mut World,
          graph: &mut ScheduleGraph,
          order: &[SystemKey],
          _: &DiGraph<SystemKey>| {
        for &key in order {
            let name = name_of(graph, key);
            let prepares_egui = name.starts_with(EGUI) && name.contains("::prepare_");
            if let Some(system) = graph
                .systems
                .get_mut(key)
                .filter(|_| prepares_egui && wrapped.insert(key))
            {
                let placeholder = SystemWithAccess::new(Box::new(IntoSystem::into_system(|| {})));
                let mut inner = std::mem::replace(system, placeholder);
                let wrapper = move |world: &mut World| {
                    if let Err(error) = with_stock_framing(world, |world| inner.run((), world)) {
                        report(world, error, &inner);
                    }
                };
                *system = SystemWithAccess::new(Box::new(
                    IntoSystem::into_system(wrapper).with_name(name),
                ));
                system.initialize(world);
            }
        }
    }
}
