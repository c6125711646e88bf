//! `ViewTarget`s that belong to no camera, for passes that work on the composite.

use std::collections::HashMap;

use bevy::{
    camera::{CameraMainTextureUsages, CameraOutputMode, MsaaWriteback},
    core_pipeline::Core2d,
    ecs::{schedule::ScheduleLabel, system::RunSystemOnce},
    prelude::*,
    render::{
        Render, RenderStartup, RenderSystems,
        camera::ExtractedCamera,
        render_resource::{TextureFormat, TextureUsages},
        renderer::RenderDevice,
        texture::TextureCache,
        view::{
            ExtractedView, RetainedViewEntity, ViewTarget, ViewTargetAttachments,
            prepare_view_targets,
        },
    },
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ScratchKey {
    /// Tells apart targets that must hold their pictures at the same time.
    pub owner: Option<Entity>,
    pub size: UVec2,
    pub format: TextureFormat,
    pub msaa: Msaa,
    pub usages: TextureUsages,
}

/// Each target, and whether it has been asked for in this frame.
#[derive(Resource, Default)]
pub(crate) struct ScratchTargets(HashMap<ScratchKey, (ViewTarget, bool)>);

pub(super) fn build(render_app: &mut SubApp) {
    render_app
        .add_systems(RenderStartup, |world: &mut World| {
            world.insert_resource(ScratchTargets::default())
        })
        .add_systems(Render, drop_unused.in_set(RenderSystems::Cleanup));
}

fn drop_unused(mut targets: ResMut<ScratchTargets>) {
    targets.0.retain(|_, (_, used)| std::mem::take(used));
}

impl ScratchTargets {
    /// A target that never clears itself and has no output.
    pub fn get(world: &mut World, key: ScratchKey) -> Option<ViewTarget> {
        let device = world.resource::<RenderDevice>().clone();
        let targets = &mut world.resource_mut::<Self>().into_inner().0;
        let target = match targets.remove(&key) {
            Some((target, _)) => target,
            None => create(device, key)?,
        };
        targets.insert(key, (target.clone(), true));
        Some(target)
    }
}

/// `ViewTarget` has no constructor, so Bevy's own system makes one, in a world of its own.
fn create(device: RenderDevice, key: ScratchKey) -> Option<ViewTarget> {
    let mut world = World::new();
    world.insert_resource(device);
    world.init_resource::<ClearColor>();
    world.init_resource::<TextureCache>();
    world.init_resource::<ViewTargetAttachments>();
    let camera = ExtractedCamera {
        target: None,
        physical_viewport_size: Some(key.size),
        physical_target_size: Some(key.size),
        viewport: None,
        schedule: Core2d.intern(),
        order: 0,
        output_mode: CameraOutputMode::Skip,
        msaa_writeback: MsaaWriteback::Off,
        clear_color: ClearColorConfig::None,
        sorted_camera_index_for_target: 0,
        exposure: 1.0,
        hdr: false,
        compositing_space: None,
    };
    let view = ExtractedView {
        retained_view_entity: RetainedViewEntity::new(Entity::PLACEHOLDER.into(), None, 0),
        clip_from_view: Mat4::IDENTITY,
        world_from_view: GlobalTransform::IDENTITY,
        clip_from_world: None,
        target_format: key.format,
        viewport: UVec4::from((UVec2::ZERO, key.size)),
        color_grading: default(),
        invert_culling: false,
    };
    let entity = world
        .spawn((camera, view, key.msaa, CameraMainTextureUsages(key.usages)))
        .id();
    world.run_system_once(prepare_view_targets).ok()?;
    world.entity_mut(entity).take()
}
