//! Reads the cameras' configuration from the main world.
//!
//! Values are compared, since Bevy's change ticks on cameras fire in every frame.

use std::{
    any::{Any, TypeId},
    sync::Arc,
};

use bevy::{
    camera::{
        Camera3dDepthLoadOp, CameraMainTextureUsages, CameraOutputMode, CompositingSpace, Hdr,
        MsaaWriteback, NormalizedRenderTarget, RenderTarget, visibility::VisibleEntities,
    },
    core_pipeline::{
        Core2d, Core3d,
        prepass::{DeferredPrepassDoubleBuffer, DepthPrepassDoubleBuffer},
        tonemapping::Tonemapping,
    },
    ecs::{entity::EntityHashMap, schedule::ScheduleLabel},
    pbr::{PreparedMaterial, RenderMaterialInstances},
    post_process::{
        dof::DepthOfField,
        effect_stack::{ChromaticAberration, LensDistortion, Vignette},
    },
    prelude::*,
    render::{
        camera::CameraRenderGraph,
        erased_render_asset::ErasedRenderAssets,
        renderer::RenderDevice,
        sync_world::{MainEntity, RenderEntity},
    },
    window::PrimaryWindow,
};

use super::{
    CameraInfo, CameraKind,
    camera::Setting,
    stacking::{self, Clear, Habits},
};
use crate::{
    graph::DataType,
    layer::{Layer, NoScene, PrivateLayer, RenderScale, ShareLayer, StockCamera},
    stock::StockPasses,
};

type Probe = Box<dyn Fn(EntityRef, &World, &mut Vec<Setting>) + Send + Sync>;

/// Functions that add to each camera's configuration.
#[derive(Resource, Default)]
pub(crate) struct CameraProbes {
    probes: Vec<Probe>,
    named: Vec<DataType>,
}

impl CameraProbes {
    /// A short name for `T` that no other type has here. None if `T` has been given one before.
    pub fn name<T: Any>(app: &mut App) -> Option<String> {
        let named = &mut app
            .world_mut()
            .get_resource_or_init::<Self>()
            .into_inner()
            .named;
        let this = DataType::of::<T>();
        if named.contains(&this) {
            return None;
        }
        let name = this.to_string();
        let taken = named.iter().any(|other| other.to_string() == name);
        named.push(this);
        Some(if taken {
            format!("{name} {}", named.len())
        } else {
            name
        })
    }

    pub fn add<T: Any + PartialEq + Send + Sync, I: IntoIterator<Item = T>>(
        app: &mut App,
        probe: impl Fn(EntityRef, &World) -> I + Send + Sync + 'static,
    ) {
        let mut probes = app.world_mut().get_resource_or_init::<Self>();
        probes.probes.push(Box::new(move |camera, world, settings| {
            settings.extend(probe(camera, world).into_iter().map(Setting::new));
        }));
    }
}

/// Two resizes within this many frames are taken for the start of many.
const RESIZE_FRAMES: u32 = 30;

/// What is remembered of a camera between frames.
#[derive(Default)]
struct History {
    viewport_size: Option<UVec2>,
    resize_streak: u32,
    frames_at_size: u32,
    /// Never reset: effects would flicker as such a mesh came into view and left it.
    has_read_backdrop: bool,
}

impl History {
    fn is_resizing(&mut self, size: UVec2) -> bool {
        if self
            .viewport_size
            .replace(size)
            .is_some_and(|earlier| earlier != size)
        {
            // A drag resizes in nearly every frame; a change of layout does not.
            let soon = self.frames_at_size < 3 || self.resize_streak > 2;
            self.resize_streak = if soon {
                self.resize_streak.saturating_add(1)
            } else {
                1
            };
            self.frames_at_size = 0;
        } else {
            self.frames_at_size = self.frames_at_size.saturating_add(1);
        }
        if self.frames_at_size > RESIZE_FRAMES {
            self.resize_streak = 0;
        }
        self.resize_streak > 2
    }
}

#[derive(Default)]
pub(super) struct CameraWatch {
    cameras: Option<QueryState<Entity, With<Camera>>>,
    primary_window: Option<QueryState<Entity, With<PrimaryWindow>>>,
    history: EntityHashMap<History>,
    pub current: Vec<Arc<CameraInfo>>,
    /// Grows whenever `current` changes.
    pub revision: u64,
}

impl CameraWatch {
    pub fn update(&mut self, main: &mut World, render: &World) {
        let primary = self
            .primary_window
            .get_or_insert_with(|| main.query_filtered())
            .iter(main)
            .next();
        let query = self.cameras.get_or_insert_with(|| main.query_filtered());
        let mut earlier = std::mem::take(&mut self.history);
        let mut cameras: Vec<_> = query
            .iter(main)
            .filter_map(|entity| {
                let mut history = earlier.remove(&entity).unwrap_or_default();
                let camera = read(main.entity(entity), main, render, primary, &mut history)?;
                self.history.insert(entity, history);
                Some(camera)
            })
            .collect();
        cameras.sort_by(|(a, _), (b, _)| (a.order, &a.target).cmp(&(b.order, &b.target)));
        for (rank, (camera, _)) in (1..).zip(&mut cameras) {
            camera.rank = rank;
        }
        let size_limit = render
            .resource::<RenderDevice>()
            .limits()
            .max_texture_dimension_2d;
        stacking::lay_out(&mut cameras, size_limit, |camera| {
            let seen = &mut self.history.entry(camera).or_default().has_read_backdrop;
            *seen = *seen || sees_backdrop_material(camera, main, render);
            *seen
        });

        let now = cameras.iter().map(|(camera, _)| camera);
        if !now.eq(self.current.iter().map(Arc::as_ref)) {
            self.current = cameras
                .into_iter()
                .map(|(camera, _)| Arc::new(camera))
                .collect();
            self.revision += 1;
        }
    }
}

fn read(
    entity: EntityRef,
    main: &World,
    render: &World,
    primary_window: Option<Entity>,
    history: &mut History,
) -> Option<(CameraInfo, Habits)> {
    let camera = entity.get::<Camera>().filter(|camera| camera.is_active)?;
    let target = entity.get::<RenderTarget>()?.normalize(primary_window)?;
    let target_size = camera
        .physical_target_size()
        .filter(|size| size.min_element() > 0)?;
    let viewport = match &camera.viewport {
        Some(viewport) => URect {
            min: viewport.physical_position,
            max: viewport
                .physical_position
                .saturating_add(viewport.physical_size.min(target_size)),
        },
        None => URect::from_corners(UVec2::ZERO, target_size),
    };
    let schedule = entity.get::<CameraRenderGraph>()?.0;
    let adoptable = !entity.contains::<StockCamera>()
        && matches!(
            target,
            NormalizedRenderTarget::Window(_) | NormalizedRenderTarget::Image(_)
        );
    let kind = if adoptable && schedule == Core3d.intern() && entity.contains::<Camera3d>() {
        CameraKind::ThreeD
    } else if adoptable && schedule == Core2d.intern() && entity.contains::<Camera2d>() {
        CameraKind::TwoD
    } else {
        CameraKind::Stock
    };
    let ours = kind != CameraKind::Stock;
    let private = ours && entity.contains::<PrivateLayer>();
    let (writes, blend_state) = match camera.output_mode {
        CameraOutputMode::Write { blend_state, .. } => (true, blend_state),
        CameraOutputMode::Skip => (false, None),
    };
    let mut settings = Vec::new();
    for probe in main
        .get_resource::<CameraProbes>()
        .iter()
        .flat_map(|probes| &probes.probes)
    {
        probe(entity, main, &mut settings);
    }
    let info = CameraInfo {
        entity: entity.id(),
        view: entity.get::<RenderEntity>()?.id(),
        kind,
        rank: 0,
        order: camera.order,
        target,
        target_size,
        viewport,
        hdr: entity.contains::<Hdr>(),
        msaa: entity.get::<Msaa>().copied().unwrap_or_default(),
        space: entity
            .get::<CompositingSpace>()
            .copied()
            .unwrap_or(CompositingSpace::Linear),
        layer: entity
            .get::<Layer>()
            .filter(|_| ours)
            .cloned()
            .unwrap_or_default()
            .sanitized(),
        scale: entity
            .get::<RenderScale>()
            .filter(|_| ours)
            .copied()
            .unwrap_or_default()
            .sanitized(),
        redraw: entity.get().copied().unwrap_or_default(),
        shown: writes && !private,
        private,
        has_scene: !(ours && entity.contains::<NoScene>()),
        blend_state,
        canvas: default(),
        image_size: if history.is_resizing(viewport.size()) {
            target_size
        } else {
            viewport.size().max(UVec2::ONE)
        },
        usages: entity
            .get::<CameraMainTextureUsages>()
            .copied()
            .unwrap_or_default()
            .0,
        passes: render.resource::<StockPasses>().passes(schedule),
        settings,
    };
    Some((info, habits(entity, camera, main)))
}

fn habits(entity: EntityRef, camera: &Camera, main: &World) -> Habits {
    let (clear, color) = match camera.clear_color {
        ClearColorConfig::None => (Clear::Never, Color::NONE),
        ClearColorConfig::Custom(color) => (Clear::Custom, color),
        ClearColorConfig::Default => (
            Clear::Default,
            main.get_resource::<ClearColor>()
                .cloned()
                .unwrap_or_default()
                .0,
        ),
    };
    // These effects write an alpha of 1, so on a transparent layer they would hide all below.
    let fills_alpha = entity.contains::<DepthOfField>()
        || entity.contains::<ChromaticAberration>()
        || entity.contains::<LensDistortion>()
        || entity.contains::<Vignette>();
    Habits {
        clear,
        clears_opaque: color.alpha() >= 1.0,
        writes_back: !matches!(camera.msaa_writeback, MsaaWriteback::Off),
        tonemaps: entity
            .get::<Tonemapping>()
            .is_some_and(Tonemapping::is_enabled),
        loads_depth: entity
            .get::<Camera3d>()
            .is_some_and(|camera| matches!(camera.depth_load_op, Camera3dDepthLoadOp::Load)),
        has_depth_3d: entity.contains::<Camera3d>() && !entity.contains::<NoScene>(),
        reads_backdrop: fills_alpha || entity.contains::<ShareLayer>(),
        keeps_prepass: entity.contains::<DepthPrepassDoubleBuffer>()
            || entity.contains::<DeferredPrepassDoubleBuffer>(),
    }
}

/// Whether a camera sees a material that needs the picture below to blend with.
fn sees_backdrop_material(camera: Entity, main: &World, render: &World) -> bool {
    let standard = main.get_resource::<Assets<StandardMaterial>>();
    let prepared = render
        .get_resource::<RenderMaterialInstances>()
        .zip(render.get_resource::<ErasedRenderAssets<PreparedMaterial>>());
    // Other material types are known only in the render world, a frame after they first appear.
    let reads_backdrop = |&mesh: &Entity| match main.get::<MeshMaterial3d<StandardMaterial>>(mesh) {
        Some(material) => standard
            .and_then(|assets| assets.get(material))
            .is_some_and(|material| {
                material.alpha_mode == AlphaMode::Multiply || material.specular_transmission > 0.0
            }),
        None => prepared
            .and_then(|(instances, materials)| {
                materials.get(instances.instances.get(&MainEntity::from(mesh))?.asset_id)
            })
            .is_some_and(|material| {
                material.properties.alpha_mode == AlphaMode::Multiply
                    || material.properties.reads_view_transmission_texture
            }),
    };
    let visible = main.get::<VisibleEntities>(camera);
    visible.is_some_and(|visible| visible.iter(TypeId::of::<Mesh3d>()).any(reads_backdrop))
}
