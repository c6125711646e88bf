//! Works out, once a frame, what each camera and shadow map sees of the shapes.

use bevy::{
    camera::{MainPassResolutionOverride, visibility::RenderLayers},
    core_pipeline::prepass::PreviousViewData,
    ecs::{entity::EntityHashMap, query::QueryData, system::SystemParam},
    math::FloatOrd,
    pbr::{LightEntity, MeshPipeline, MeshPipelineKey, ShadowView, ViewKeyCache},
    platform::collections::HashMap,
    prelude::*,
    render::{
        camera::TemporalJitter,
        render_asset::RenderAssets,
        render_resource::{CachedRenderPipelineId, PipelineCache},
        renderer::{RenderDevice, RenderQueue},
        sync_world::{MainEntity, MainEntityHashMap},
        texture::GpuImage,
        view::{ExtractedView, RenderVisibleEntities},
    },
};
use wgpu::{Buffer, BufferUsages, TextureUsages};

use super::{
    extract::{ExtractedShape, ExtractedShapes},
    eye::{Cover, Eye, Purpose},
    gpu::Gpu,
    hits::{HitImage, Hits, Shown, covered},
    kernels::MAX_IMAGES,
    pipelines::{self, DrawKey, Pass},
    tracer::{Readiness, ShapeId, Tracer},
};
use crate::sdf::{SdfShape, prune::Field};

/// How much memory may go to keeping shadow maps' hits: for any map, and for those that have lately
/// been still, where it pays. The rest take turns with one image.
const SHADOW_BUDGETS: [u64; 2] = [8 << 20, 128 << 20];
/// For how many frames a view counts as lately still.
const PATIENCE: u8 = 8;

/// Whether the tracer waits for its shaders, as Bevy has been told to do for its own.
#[derive(Resource)]
pub(super) struct Synchronous(pub bool);

/// The pipelines for one pass: for whole pixels and, under MSAA, for edge samples.
#[derive(Clone)]
pub(super) struct Draw {
    pub pass: Pass,
    pub pipelines: Vec<CachedRenderPipelineId>,
}

/// A view with shapes in it.
#[derive(Default)]
pub(super) struct TracedView {
    pub hits: Hits,
    pub viewport: URect,
    pub draws: Vec<Draw>,
    pub motions: Option<Buffer>,
    last_motions: Vec<Mat4>,
    /// Counts down from [`PATIENCE`] while the view changes in every frame.
    stillness: u8,
}

/// The render world's shapes. It is made anew with each device.
#[derive(Resource, Default)]
pub(super) struct Scene {
    /// Made when the first shape appears.
    pub tracer: Option<Tracer>,
    pub views: EntityHashMap<TracedView>,
    /// The views whose shapes are not as they were a frame ago.
    pub changed: Vec<Entity>,
    /// Whether any shape is waiting for its shaders or images.
    pub waiting: bool,
    /// What is drawn for each entity: its last field whose shaders were ready.
    drawn: MainEntityHashMap<(ShapeId, Field)>,
    shared_image: HitImage,
    pipelines: HashMap<DrawKey, CachedRenderPipelineId>,
}

#[derive(QueryData)]
pub(super) struct View {
    entity: Entity,
    extracted: &'static ExtractedView,
    listed: Option<&'static RenderVisibleEntities>,
    light: Option<&'static LightEntity>,
    layers: Option<&'static RenderLayers>,
    jitter: Option<&'static TemporalJitter>,
    resolution: Option<&'static MainPassResolutionOverride>,
    previous: Option<&'static PreviousViewData>,
}

type ViewFilter = Or<(With<Camera3d>, With<ShadowView>)>;

#[derive(SystemParam)]
pub(super) struct Bevy<'w> {
    device: Res<'w, RenderDevice>,
    queue: Res<'w, RenderQueue>,
    synchronous: Res<'w, Synchronous>,
    images: Res<'w, RenderAssets<GpuImage>>,
    view_keys: Res<'w, ViewKeyCache>,
    mesh_pipeline: Res<'w, MeshPipeline>,
    cache: Res<'w, PipelineCache>,
}

/// An entity that can be drawn.
struct Drawable<'a> {
    entity: MainEntity,
    extracted: &'a ExtractedShape,
    shape: ShapeId,
    field: Field,
}

impl ViewItem<'_, '_> {
    /// The view as the tracer sees it, and the passes that it has.
    fn eye(&self, keys: &ViewKeyCache) -> Option<(Eye, Vec<Pass>)> {
        let (purpose, passes) = match self.light {
            Some(_) => (Purpose::Shadow, vec![Pass::Shadow]),
            None => {
                let key = *keys.get(&self.extracted.retained_view_entity)?;
                (
                    Purpose::Picture {
                        samples: key.msaa_samples(),
                    },
                    camera_passes(key),
                )
            }
        };
        let viewport = self.extracted.viewport;
        let size = self
            .resolution
            .map_or(viewport.zw(), |resolution| resolution.0.min(viewport.zw()));
        let mut clip_from_view = self.extracted.clip_from_view;
        if let Some(jitter) = self.jitter {
            jitter.jitter_projection(&mut clip_from_view, size.as_vec2());
        }
        let eye = Eye {
            world_from_view: self.extracted.world_from_view.affine(),
            clip_from_view,
            origin: viewport.xy(),
            size,
            purpose,
        };
        eye.is_usable().then_some((eye, passes))
    }

    fn includes(&self, drawable: &Drawable) -> bool {
        let shape = drawable.extracted;
        let on_layers = || shape.layers.intersects(self.layers.unwrap_or_default());
        let (rejecting, all_reject) = &shape.no_shadow_for;
        // Bevy lists only meshes for its lights.
        match self.light {
            Some(LightEntity::Directional { .. }) => {
                let camera = self.extracted.retained_view_entity.auxiliary_entity;
                shape.casts_shadows && !rejecting.contains(&camera) && on_layers()
            }
            Some(_) => shape.casts_shadows && !all_reject && on_layers(),
            None if shape.unlisted => on_layers(),
            None => (self.listed.and_then(RenderVisibleEntities::get::<SdfShape>)).is_some_and(
                |class| {
                    let listed = &class.entities_cpu_culling;
                    listed
                        .binary_search_by_key(&drawable.entity, |&(_, entity)| entity)
                        .is_ok()
                },
            ),
        }
    }

    /// The contents of `motions` in `draw.wgsl`.
    fn motions<'a>(&self, shapes: impl Iterator<Item = &'a ExtractedShape>) -> Vec<Mat4> {
        let (world_from_view, clip_from_view) = (
            self.extracted.world_from_view.affine(),
            self.extracted.clip_from_view,
        );
        let before = match self.previous {
            Some(previous) => previous.clip_from_world,
            None => clip_from_view * world_from_view.inverse(),
        };
        let moved = |shape: &ExtractedShape| {
            before * (shape.previous * shape.world_from_object.inverse() * world_from_view)
        };
        [clip_from_view]
            .into_iter()
            .chain(shapes.map(moved))
            .collect()
    }
}

fn camera_passes(key: MeshPipelineKey) -> Vec<Pass> {
    let normal = key.contains(MeshPipelineKey::NORMAL_PREPASS);
    let motion = key.contains(MeshPipelineKey::MOTION_VECTOR_PREPASS);
    let gbuffer = key.contains(MeshPipelineKey::DEFERRED_PREPASS);
    let has_prepass = normal || motion || gbuffer || key.contains(MeshPipelineKey::DEPTH_PREPASS);
    let prepass = has_prepass.then_some(Pass::Prepass {
        normal,
        motion,
        gbuffer,
    });
    prepass
        .into_iter()
        .chain((!gbuffer).then_some(Pass::Lit(key)))
        .collect()
}

pub(super) fn prepare(
    mut scene: ResMut<Scene>,
    extracted: Res<ExtractedShapes>,
    views: Query<View, ViewFilter>,
    bevy: Bevy,
) {
    let scene = &mut *scene;
    let mut earlier = std::mem::take(&mut scene.views);
    let drawables = scene.drawables(&extracted, &bevy);
    scene.changed.clear();
    let Some(tracer) = &mut scene.tracer else {
        return;
    };

    // Only what some view sees is put on the GPU.
    let mut seen = Vec::new();
    let mut wanted = vec![None; drawables.len()];
    let mut fields = Vec::new();
    for view in views.iter().filter(|_| !drawables.is_empty()) {
        let Some((eye, passes)) = view.eye(&bevy.view_keys) else {
            continue;
        };
        let covers = covers(&view, &eye, &drawables);
        for &(index, _) in &covers {
            wanted[index].get_or_insert_with(|| {
                fields.push((drawables[index].shape, &drawables[index].field));
                fields.len() - 1
            });
        }
        seen.push((view, eye, passes, covers));
    }
    let residences = tracer.admit(&fields);
    let tracer = &*tracer;

    // Small views first, so that as many as can keep their hits.
    let mut seen = Vec::from_iter(seen.into_iter().filter_map(
        |(view, eye, passes, mut covers)| {
            let residence = |index: usize| residences[wanted[index]?];
            covers.retain(|&(index, _)| residence(index).is_some());
            let shown = Vec::from_iter(covers.iter().filter_map(|&(index, cover)| {
                Some(Shown {
                    shape: drawables[index].shape,
                    residence: residence(index)?,
                    world_from_object: drawables[index].extracted.world_from_object,
                    cover,
                    receives_shadows: drawables[index].extracted.receives_shadows,
                })
            }));
            let size = HitImage::size_for(covered(&shown).size(), eye.size);
            (!shown.is_empty()).then_some((size, view, eye, passes, covers, shown))
        },
    ));
    seen.sort_by_key(|(size, view, ..)| (size.element_product(), view.entity));
    let mut kept_bytes = 0;
    let borrowed = Vec::from_iter(seen.iter().map(|(size, view, eye, ..)| {
        let is_still = earlier
            .get(&view.entity)
            .is_some_and(|traced| traced.stillness > 0);
        let bytes =
            4 * u64::from(size.element_product()) * u64::from(eye.purpose == Purpose::Shadow);
        let keeps = bytes == 0 || kept_bytes + bytes <= SHADOW_BUDGETS[usize::from(is_still)];
        kept_bytes += bytes * u64::from(keeps);
        (!keeps).then_some(*size)
    }));
    match borrowed.iter().flatten().copied().reduce(UVec2::max) {
        Some(size) => scene.shared_image.fit(&tracer.gpu, size, 1),
        None => scene.shared_image = default(),
    }

    for ((_, view, eye, passes, covers, shown), borrowed) in seen.into_iter().zip(borrowed) {
        let mut traced = earlier.remove(&view.entity).unwrap_or_default();
        let mut changed =
            traced
                .hits
                .update(tracer, &eye, &shown, borrowed.map(|_| &scene.shared_image));
        traced.stillness = if changed {
            traced.stillness.saturating_sub(1)
        } else {
            PATIENCE
        };
        if passes.iter().any(|pass| pass.writes_motion()) {
            let motions = view.motions(covers.iter().map(|&(index, _)| drawables[index].extracted));
            if motions != traced.last_motions {
                tracer.gpu.upload(
                    &mut traced.motions,
                    BufferUsages::STORAGE,
                    bytemuck::cast_slice(&motions),
                );
                (traced.last_motions, changed) = (motions, true);
            }
        }
        traced.viewport = URect::from_corners(eye.origin, eye.origin + eye.size);
        traced.draws = Vec::from_iter(
            passes
                .into_iter()
                .map(|pass| draw(&mut scene.pipelines, pass, eye.samples(), &bevy)),
        );
        scene.changed.extend(changed.then_some(view.entity));
        scene.views.insert(view.entity, traced);
    }
    scene.changed.extend(earlier.into_keys());
}

/// Which drawables a view sees and where, by shape and then from the front, which ends most rays early.
fn covers(view: &ViewItem, eye: &Eye, drawables: &[Drawable]) -> Vec<(usize, Cover)> {
    let clip_from_world = eye.clip_from_world();
    let included = drawables
        .iter()
        .enumerate()
        .filter(|(_, drawable)| view.includes(drawable));
    let mut covers = Vec::from_iter(included.filter_map(|(index, drawable)| {
        let clip_from_object = clip_from_world * drawable.extracted.world_from_object;
        Some((
            index,
            eye.cover(clip_from_object, drawable.field.envelope.bounds?)?,
        ))
    }));
    covers.sort_unstable_by_key(|&(index, cover)| {
        (
            drawables[index].shape,
            FloatOrd(-cover.nearness),
            drawables[index].entity,
        )
    });
    covers
}

fn draw(
    known: &mut HashMap<DrawKey, CachedRenderPipelineId>,
    pass: Pass,
    samples: u32,
    bevy: &Bevy,
) -> Draw {
    let pipeline = |edges| {
        let key = DrawKey {
            pass,
            samples,
            edges,
        };
        let queue = || {
            bevy.cache
                .queue_render_pipeline(pipelines::describe(key, &bevy.mesh_pipeline))
        };
        *known.entry(key).or_insert_with(queue)
    };
    let kinds = [false].into_iter().chain((samples > 1).then_some(true));
    Draw {
        pass,
        pipelines: kinds.map(pipeline).collect(),
    }
}

impl Scene {
    /// The entities whose shaders are ready. One whose new shape is still compiling keeps its last.
    fn drawables<'a>(&mut self, extracted: &'a ExtractedShapes, bevy: &Bevy) -> Vec<Drawable<'a>> {
        self.waiting = false;
        self.drawn
            .retain(|entity, _| extracted.shapes.contains_key(entity));
        if self.tracer.is_none() && !extracted.shapes.is_empty() {
            if !Gpu::supports(bevy.device.wgpu_device()) {
                warn_once!(
                    "SDF shapes are not drawn: this adapter cannot run the compute shaders that trace them"
                );
                return Vec::new();
            }
            let gpu = Gpu::new(
                bevy.device.wgpu_device().clone(),
                wgpu::Queue::clone(&bevy.queue),
            );
            self.tracer = Some(Tracer::new(gpu, bevy.synchronous.0));
        }
        let Some(tracer) = &mut self.tracer else {
            return Vec::new();
        };
        tracer.forget_unused();

        let mut drawables = Vec::with_capacity(extracted.shapes.len());
        for (&entity, shape) in &extracted.shapes {
            match tracer.readiness(&shape.field.tape) {
                Readiness::Ready(id) => {
                    set_images(tracer, id, &shape.images, extracted, bevy);
                    self.drawn.insert(entity, (id, shape.field.clone()));
                }
                Readiness::Compiling => self.waiting = true,
                Readiness::Failed => {}
            }
            drawables.extend(self.drawn.get(&entity).map(|(id, field)| Drawable {
                entity,
                extracted: shape,
                shape: *id,
                field: field.clone(),
            }));
        }
        drawables
    }
}

fn set_images(
    tracer: &mut Tracer,
    shape: ShapeId,
    images: &[AssetId<Image>],
    extracted: &ExtractedShapes,
    bevy: &Bevy,
) {
    if images.len() > MAX_IMAGES {
        error_once!(
            "An SDF's materials read {} images; all after the first {MAX_IMAGES} are white",
            images.len()
        );
    }
    for (index, &id) in images.iter().enumerate() {
        let image = bevy.images.get(id).filter(|image| {
            let (texture, features) = (&image.texture, bevy.device.features());
            let filterable = Some(wgpu::TextureSampleType::Float { filterable: true });
            let usable = texture.format().sample_type(None, Some(features)) == filterable
                && texture.usage().contains(TextureUsages::TEXTURE_BINDING)
                && (texture.dimension(), texture.depth_or_array_layers(), texture.sample_count()) == (wgpu::TextureDimension::D2, 1, 1);
            if !usable {
                error_once!("An SDF's material reads {id} as white: it is not a plain 2D image that can be filtered");
            }
            usable
        });
        // No event says when the GPU writes to an image.
        let writable = TextureUsages::RENDER_ATTACHMENT | TextureUsages::STORAGE_BINDING;
        let redrawn = extracted.modified_images.contains(&id)
            || image.is_some_and(|image| image.texture.usage().intersects(writable));
        tracer.set_image(
            shape,
            index,
            image.map(|image| &*image.texture_view),
            redrawn,
        );
    }
}
