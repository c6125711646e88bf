//! The camera that draws the panel, and how it keeps out of the game's way.
//!
//! It exists only while the panel is open. Its schedule holds only egui's pass, so the graph leaves
//! it to Bevy: it is in no plan, and no effect or tonemapping reaches it.

use bevy::{
    app::MainScheduleOrder,
    camera::{CameraMainTextureUsages, CameraOutputMode, RenderTarget, visibility::RenderLayers},
    core_pipeline::{Core2d, Core3d, upscaling::upscaling},
    ecs::{
        message::MessageMutator,
        schedule::{ScheduleLabel, SingleThreadedExecutor},
    },
    picking::backend::PointerHits,
    prelude::*,
    render::{
        RenderApp,
        camera::CameraRenderGraph,
        render_resource::{BlendState, TextureUsages},
    },
    window::RequestRedraw,
};
use bevy_egui::{
    EguiContext, EguiContextSettings, EguiGlobalSettings, EguiManagedTextures, EguiPlugin,
    EguiPostUpdateSet, EguiPreUpdateSet, input::EguiWantsInput, render::egui_pass,
};

use super::{Inspector, pace, theme, timings};

/// Beyond any likely camera's order.
const FAR_ORDER: isize = 1 << 20;

/// Marks the panel's camera.
#[derive(Component)]
pub(super) struct PanelCamera;

/// Hides it from queries, so that a game's `Single<&Camera>` goes on working.
#[derive(Component)]
struct Backstage;

#[derive(Resource, Default)]
struct Spawned {
    camera: Option<Entity>,
    /// bevy_egui gives its primary context to the first camera that it sees, so ours comes later.
    has_waited: bool,
}

/// Draws the panel, in the render world.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct PanelPass;

#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Turn {
    BeforeFirst,
    AfterPreUpdate,
    BeforePostUpdate,
    AfterLast,
}

pub(super) fn build(app: &mut App) {
    if !app.is_plugin_added::<EguiPlugin>() {
        add_idle_egui(app);
    }
    let world = app.world_mut();
    world.register_disabling_component::<Backstage>();
    world.init_resource::<Spawned>();
    let mut order = world.resource_mut::<MainScheduleOrder>();
    order.insert_before(First, Turn::BeforeFirst);
    order.insert_after(PreUpdate, Turn::AfterPreUpdate);
    order.insert_before(PostUpdate, Turn::BeforePostUpdate);
    order.insert_after(Last, Turn::AfterLast);
    app.add_schedule(serial(
        Turn::BeforeFirst,
        (
            sink,
            shield.run_if(resource_exists::<Messages<PointerHits>>),
        ),
    ))
    .add_schedule(serial(Turn::AfterPreUpdate, hide))
    .add_schedule(serial(Turn::BeforePostUpdate, (reveal, pace::run).chain()))
    .add_schedule(serial(
        Turn::AfterLast,
        (timings::collect, open_or_close, rise).chain(),
    ));
    let paint = egui_pass.run_if(pace::has_new_picture);
    app.sub_app_mut(RenderApp)
        .add_schedule(serial(PanelPass, (paint, upscaling).chain()));
}

fn serial<M>(
    label: impl ScheduleLabel,
    systems: impl IntoScheduleConfigs<bevy::ecs::system::ScheduleSystem, M>,
) -> Schedule {
    let mut schedule = Schedule::new(label);
    schedule.set_executor(SingleThreadedExecutor::new());
    schedule.add_systems(systems);
    schedule
}

/// bevy_egui for an app that does not use it: it draws only the panel, and sleeps while that is
/// closed.
fn add_idle_egui(app: &mut App) {
    let in_use = any_with_component::<EguiContext>;
    let input = (EguiPreUpdateSet::ProcessInput, EguiPreUpdateSet::BeginPass);
    let output = (
        EguiPostUpdateSet::EndPass,
        EguiPostUpdateSet::ProcessOutput,
        EguiPostUpdateSet::PostProcessOutput,
    );
    // Its passes would give every one of the game's cameras an overlay stage.
    let cameras = [Core2d.intern(), Core3d.intern()].map(|label| {
        let world = app.sub_app_mut(RenderApp).world_mut();
        world.resource_mut::<Schedules>().remove(label)
    });
    app.add_plugins(EguiPlugin::default());
    for schedule in cameras.into_iter().flatten() {
        app.sub_app_mut(RenderApp).add_schedule(schedule);
    }
    app.configure_sets(PreUpdate, input.run_if(in_use))
        .configure_sets(PostUpdate, output.run_if(in_use));
    let mut settings = app.world_mut().resource_mut::<EguiGlobalSettings>();
    settings.auto_create_primary_context = false;
}

fn with_camera(world: &mut World, change: impl FnOnce(EntityWorldMut)) {
    let camera = world.resource::<Spawned>().camera;
    if let Some(camera) = camera.and_then(|camera| world.get_entity_mut(camera).ok()) {
        change(camera);
    }
}

fn hide(world: &mut World) {
    with_camera(world, |mut camera| _ = camera.insert(Backstage));
}

fn reveal(world: &mut World) {
    with_camera(world, |mut camera| _ = camera.remove::<Backstage>());
}

fn set_order(world: &mut World, order: isize) {
    with_camera(world, |mut camera| {
        if let Some(mut camera) = camera.get_mut::<Camera>() {
            camera.order = order;
        }
    });
}

/// Bevy gives the UI to the camera of the highest order, so ours has the lowest while the main
/// world runs, and the highest only for extraction.
fn sink(world: &mut World) {
    set_order(world, -FAR_ORDER);
}

/// egui reports the pointer to picking at the camera's sunken order, yet the panel is on top.
fn shield(mut hits: MessageMutator<PointerHits>, spawned: Res<Spawned>) {
    for hits in hits.read() {
        if hits
            .picks
            .first()
            .is_some_and(|&(entity, _)| Some(entity) == spawned.camera)
        {
            hits.order = f32::MAX;
        }
    }
}

fn rise(world: &mut World, others: &mut QueryState<&Camera, Without<PanelCamera>>) {
    let orders = others.iter(world).map(|camera| camera.order);
    let highest = orders.fold(FAR_ORDER, isize::max);
    set_order(world, highest.saturating_add(1));
}

fn open_or_close(world: &mut World, others: &mut QueryState<(), With<Camera>>) {
    let key = world.resource::<Inspector>().key;
    let keys = world.get_resource::<ButtonInput<KeyCode>>();
    if key
        .zip(keys)
        .is_some_and(|(key, keys)| keys.just_pressed(key))
    {
        world.resource_mut::<Inspector>().open ^= true;
    }
    let Inspector { open, target, .. } = world.resource::<Inspector>();
    let (open, target) = (*open, target.clone());
    if let Some(camera) = world.resource::<Spawned>().camera {
        // Any entity will do for the primary window, in a comparison.
        let normal = |target: &RenderTarget| target.normalize(Some(camera));
        if !open || world.get::<RenderTarget>(camera).map(normal) != Some(normal(&target)) {
            close(world, camera);
        }
    } else if open && others.iter(world).next().is_some() {
        let has_waited = &mut world.resource_mut::<Spawned>().has_waited;
        if std::mem::replace(has_waited, true) {
            let camera = spawn(world, target);
            world.resource_mut::<Spawned>().camera = Some(camera);
        }
        // An app that draws only on input must still get through these frames.
        world.write_message(RequestRedraw);
    }
}

fn spawn(world: &mut World, target: RenderTarget) -> Entity {
    let camera = Camera {
        clear_color: Color::NONE.into(),
        output_mode: CameraOutputMode::Write {
            blend_state: Some(BlendState::PREMULTIPLIED_ALPHA_BLENDING),
            clear_color: ClearColorConfig::None,
        },
        ..default()
    };
    let mut context = EguiContext::default();
    context.get_mut().set_theme(egui::Theme::Dark);
    context.get_mut().all_styles_mut(theme::apply);
    // Bevy shares textures between cameras whose usages agree, and this one must keep its picture.
    let usages = CameraMainTextureUsages(
        TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST,
    );
    let by_hand = EguiContextSettings {
        run_manually: true,
        ..default()
    };
    let camera = (
        (Name::new("Inspector"), PanelCamera, camera, target),
        (CameraRenderGraph::new(PanelPass), usages, Msaa::Off),
        (Projection::default(), RenderLayers::none()),
        (context, pace::Pace::default(), by_hand),
    );
    world.spawn(camera).id()
}

fn close(world: &mut World, camera: Entity) {
    _ = world.try_despawn(camera);
    world.insert_resource(Spawned::default());
    world.insert_resource(EguiWantsInput::default());
    // bevy_egui keeps a context's font texture after the context has gone.
    let mut textures = world.resource_mut::<EguiManagedTextures>();
    textures.retain(|(owner, _), _| *owner != camera);
}
