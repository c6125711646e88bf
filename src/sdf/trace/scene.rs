//! Works out, once a frame, what each camera and shadow map sees of the shapes.

use bevy::{
    ecs::system::SystemParam,
    math::FloatOrd,
    pbr::{MeshPipeline, ViewKeyCache},
    platform::collections::HashMap,
    prelude::*,
    render::{
        render_asset::RenderAssets,
        render_resource::{CachedRenderPipelineId, PipelineCache},
        renderer::{RenderDevice, RenderQueue},
        sync_world::{MainEntity, MainEntityHashMap},
        texture::GpuImage,
    },
};
use wgpu::{Buffer, BufferUsages, TextureUsages};

use super::{
    extract::{ExtractedShape, ExtractedShapes},
    eye::{Cover, Purpose},
    gpu::Gpu,
    hits::{HitImage, Hits, Shown, covered},
    kernels::MAX_IMAGES,
    pipelines::{self, DrawKey, Pass},
    stats::SdfStats,
    tracer::{Readiness, ShapeId, Tracer},
    views::{Request, Stock, View, ViewId, views},
};
use crate::sdf::prune::Field;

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
    pub requests: Vec<Request>,
    pub views: HashMap<ViewId, TracedView>,
    /// The views whose shapes are not as they were a frame ago.
    pub changed: Vec<ViewId>,
    /// Whether any shape is waiting for its shaders.
    pub waiting: bool,
    /// What is drawn for each entity: its last field whose shaders were ready.
    drawn: MainEntityHashMap<(ShapeId, Field)>,
    shared_image: HitImage,
    pipelines: HashMap<DrawKey, CachedRenderPipelineId>,
}

#[derive(SystemParam)]
pub(super) struct Bevy<'w> {
    device: Res<'w, RenderDevice>,
    queue: Res<'w, RenderQueue>,
    synchronous: Res<'w, Synchronous>,
    images: Res<'w, RenderAssets<GpuImage>>,
    view_keys: Res<'w, ViewKeyCache>,
    mesh_pipeline: Res<'w, MeshPipeline>,
    cache: Res<'w, PipelineCache>,
    stats: Res<'w, SdfStats>,
}

/// An entity that can be drawn.
struct Drawable<'a> {
    entity: MainEntity,
    extracted: &'a ExtractedShape,
    shape: ShapeId,
    field: Field,
}

/// A view, and the shapes that it shows.
struct Seen<'a> {
    view: View<'a>,
    /// The index of the drawable behind each of `shown`.
    members: Vec<usize>,
    shown: Vec<Shown>,
    /// The size that its image of hits needs.
    size: UVec2,
}

pub(super) fn prepare(
    mut scene: ResMut<Scene>,
    extracted: Res<ExtractedShapes>,
    stock: Query<Stock>,
    bevy: Bevy,
) {
    let scene = &mut *scene;
    let requests = std::mem::take(&mut scene.requests);
    let mut earlier = std::mem::take(&mut scene.views);
    let drawables = scene.drawables(&extracted, &bevy);
    scene.changed.clear();
    let Some(tracer) = &mut scene.tracer else {
        return;
    };
    let requests = if drawables.is_empty() {
        &[]
    } else {
        &requests[..]
    };
    let mut seen = admit(tracer, views(requests, &stock, &bevy.view_keys), &drawables);

    // Small views first, so that as many as can keep their hits.
    seen.sort_by_key(|seen| (seen.size.element_product(), seen.view.id));
    let mut kept_bytes = 0;
    let borrowed = Vec::from_iter(seen.iter().map(|Seen { view, size, .. }| {
        let is_still = earlier
            .get(&view.id)
            .is_some_and(|traced| traced.stillness > 0);
        let bytes =
            4 * u64::from(size.element_product()) * u64::from(view.eye.purpose == Purpose::Shadow);
        let keeps = bytes == 0 || kept_bytes + bytes <= SHADOW_BUDGETS[usize::from(is_still)];
        kept_bytes += bytes * u64::from(keeps);
        (!keeps).then_some(*size)
    }));
    match borrowed.iter().flatten().copied().reduce(UVec2::max) {
        Some(size) => scene.shared_image.fit(&tracer.gpu, size, 1),
        None => scene.shared_image = default(),
    }

    for (
        Seen {
            view,
            members,
            shown,
            ..
        },
        borrowed,
    ) in seen.into_iter().zip(borrowed)
    {
        let mut traced = earlier.remove(&view.id).unwrap_or_default();
        let mut changed = (traced.hits).update(
            tracer,
            &view.eye,
            &shown,
            borrowed.map(|_| &scene.shared_image),
        );
        traced.stillness = if changed {
            traced.stillness.saturating_sub(1)
        } else {
            PATIENCE
        };
        if view.passes.iter().any(|pass| pass.writes_motion()) {
            let motions = view.motions(members.iter().map(|&index| drawables[index].extracted));
            if motions != traced.last_motions {
                (tracer.gpu).upload(
                    &mut traced.motions,
                    BufferUsages::STORAGE,
                    bytemuck::cast_slice(&motions),
                );
                (traced.last_motions, changed) = (motions, true);
            }
        }
        traced.viewport = URect::from_corners(view.eye.origin, view.eye.origin + view.eye.size);
        let draw = |&pass| draw(&mut scene.pipelines, pass, view.eye.samples(), &bevy);
        traced.draws = view.passes.iter().map(draw).collect();
        scene.changed.extend(changed.then_some(view.id));
        scene.views.insert(view.id, traced);
    }
    scene.changed.extend(earlier.into_keys());
    bevy.stats.update(|counts| {
        let views = scene.views.values().map(|traced| traced.hits.bytes());
        counts.bytes = tracer.bytes() + scene.shared_image.bytes() + views.sum::<u64>();
        counts.grids += std::mem::take(&mut tracer.grids_built);
    });
}

/// Puts on the GPU whatever some view sees, and returns the views that see anything.
fn admit<'a>(tracer: &mut Tracer, views: Vec<View<'a>>, drawables: &[Drawable]) -> Vec<Seen<'a>> {
    let covers = Vec::from_iter(views.iter().map(|view| covers(view, drawables)));
    let (mut places, mut fields) = (vec![None; drawables.len()], Vec::new());
    for &(index, _) in covers.iter().flatten() {
        places[index].get_or_insert_with(|| {
            fields.push((drawables[index].shape, &drawables[index].field));
            fields.len() - 1
        });
    }
    let residences = tracer.admit(&fields);
    let show = |(index, cover): (usize, Cover)| {
        let Drawable {
            shape, extracted, ..
        } = drawables[index];
        let shown = Shown {
            shape,
            residence: residences[places[index]?]?,
            world_from_object: extracted.world_from_object,
            cover,
            receives_shadows: extracted.receives_shadows,
        };
        Some((index, shown))
    };
    let see = |(view, covers): (View<'a>, Vec<_>)| {
        let (members, shown): (_, Vec<_>) = covers.into_iter().filter_map(show).unzip();
        let size = HitImage::size_for(covered(&shown).size(), view.eye.size);
        (!shown.is_empty()).then_some(Seen {
            view,
            members,
            shown,
            size,
        })
    };
    views.into_iter().zip(covers).filter_map(see).collect()
}

/// Which drawables a view sees and where: by shape, and then from the front, which ends most rays
/// early.
fn covers(view: &View, drawables: &[Drawable]) -> Vec<(usize, Cover)> {
    let clip_from_world = view.eye.clip_from_world();
    let cover = |(index, drawable): (usize, &Drawable)| {
        let included = view.includes(drawable.entity, drawable.extracted);
        let bounds = drawable.field.envelope.bounds.filter(|_| included)?;
        Some((
            index,
            view.eye.cover(
                clip_from_world * drawable.extracted.world_from_object,
                bounds,
            )?,
        ))
    };
    let mut covers = Vec::from_iter(drawables.iter().enumerate().filter_map(cover));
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
            match tracer.readiness(&shape.field) {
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
