//! Works out, once a frame, what each camera and shadow map sees of the shapes.

use bevy::{
    ecs::system::SystemParam, math::FloatOrd, pbr::MeshPipeline, platform::collections::HashMap,
    prelude::*, render::render_resource::PipelineCache,
};
use wgpu::{Buffer, BufferUsages};

use super::{
    drawables::{Drawable, Drawables, Sources},
    eye::{Cover, Purpose},
    hits::{Hits, Shown, covered},
    image::HitImage,
    pipelines::{Draw, Pipelines},
    stats::SdfStats,
    tracer::Tracer,
    views::{Request, View, ViewId, Views},
};

/// How much memory may go to keeping shadow maps' hits: for any map, and for those that have lately
/// been still, where it pays. The rest take turns with one image.
const SHADOW_BUDGETS: [u64; 2] = [8 << 20, 128 << 20];
/// For how many frames a view counts as lately still.
const PATIENCE: u8 = 8;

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
    pub drawables: Drawables,
    shared_image: HitImage,
    pipelines: Pipelines,
}

#[derive(SystemParam)]
pub(super) struct Bevy<'w> {
    mesh_pipeline: Res<'w, MeshPipeline>,
    cache: Res<'w, PipelineCache>,
    stats: Res<'w, SdfStats>,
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

pub(super) fn prepare(mut scene: ResMut<Scene>, sources: Sources, views: Views, bevy: Bevy) {
    let scene = &mut *scene;
    let mut requests = std::mem::take(&mut scene.requests);
    let mut earlier = std::mem::take(&mut scene.views);
    let drawables = scene.drawables.update(&mut scene.tracer, &sources);
    scene.changed.clear();
    let Some(tracer) = &mut scene.tracer else {
        return;
    };
    if drawables.is_empty() {
        requests.clear();
    }
    let mut seen = admit(tracer, views.all(&requests), &drawables);

    // Small views first, so that as many as can keep their hits.
    seen.sort_by_key(|seen| (seen.size.element_product(), seen.view.id));
    let loans = loans(&seen, &earlier);
    match loans.iter().flatten().copied().reduce(UVec2::max) {
        Some(size) => _ = scene.shared_image.fit(&tracer.gpu.device, size, 1),
        None => scene.shared_image = default(),
    }

    for (seen, loan) in seen.iter().zip(loans) {
        let view = &seen.view;
        let mut traced = earlier.remove(&view.id).unwrap_or_default();
        let changed = traced.update(tracer, seen, &drawables, loan.map(|_| &scene.shared_image));
        let samples = view.eye.samples();
        let draw = |&pass| (scene.pipelines).draw(pass, samples, &bevy.cache, &bevy.mesh_pipeline);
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

/// For each view that must do without an image of its own, the size that it borrows.
fn loans(seen: &[Seen], earlier: &HashMap<ViewId, TracedView>) -> Vec<Option<UVec2>> {
    let mut kept_bytes = 0;
    let loan = |Seen { view, size, .. }: &Seen| {
        if view.eye.purpose != Purpose::Shadow {
            return None;
        }
        let is_still = earlier
            .get(&view.id)
            .is_some_and(|traced| traced.stillness > 0);
        let bytes = 4 * u64::from(size.element_product());
        let keeps = kept_bytes + bytes <= SHADOW_BUDGETS[usize::from(is_still)];
        kept_bytes += bytes * u64::from(keeps);
        (!keeps).then_some(*size)
    };
    seen.iter().map(loan).collect()
}

impl TracedView {
    /// Returns whether the view would be drawn differently.
    fn update(
        &mut self,
        tracer: &Tracer,
        seen: &Seen,
        drawables: &[Drawable],
        borrowed: Option<&HitImage>,
    ) -> bool {
        let view = &seen.view;
        self.viewport = URect::from_corners(view.eye.origin, view.eye.origin + view.eye.size);
        let mut changed = self.hits.update(tracer, &view.eye, &seen.shown, borrowed);
        self.stillness = if changed {
            self.stillness.saturating_sub(1)
        } else {
            PATIENCE
        };
        if view.passes.iter().any(|pass| pass.writes_motion()) {
            let motions =
                view.motions(seen.members.iter().map(|&index| drawables[index].extracted));
            if motions != self.last_motions {
                let bytes = bytemuck::cast_slice(&motions);
                (tracer.gpu).upload(&mut self.motions, BufferUsages::STORAGE, bytes);
                (self.last_motions, changed) = (motions, true);
            }
        }
        changed
    }
}

/// Puts on the GPU whatever some view sees, and returns the views that see anything.
fn admit<'a>(tracer: &mut Tracer, views: Vec<View<'a>>, drawables: &[Drawable]) -> Vec<Seen<'a>> {
    let covers = Vec::from_iter(views.iter().map(|view| covers(view, drawables)));
    let (mut places, mut fields) = (vec![None; drawables.len()], Vec::new());
    for &(index, _) in covers.iter().flatten() {
        places[index].get_or_insert_with(|| {
            fields.push((drawables[index].shape, drawables[index].field));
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
