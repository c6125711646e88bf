//! Reads Bevy's cameras and shadow maps as views to trace.

use bevy::{
    camera::{MainPassResolutionOverride, visibility::RenderLayers},
    core_pipeline::prepass::PreviousViewData,
    ecs::{query::QueryData, system::SystemParam},
    pbr::{MeshPipelineKey, ShadowView, ViewKeyCache},
    prelude::*,
    render::{
        camera::TemporalJitter,
        sync_world::MainEntity,
        view::{ExtractedView, RenderVisibleEntities},
    },
};

use super::{
    extract::{ExtractedShape, ExtractedShapes},
    eye::{Eye, Purpose},
    pipelines::Pass,
};
use crate::{
    sdf::SdfShape,
    stock::{MeshList, ViewLists},
};

/// The samples at an edge in an [`SdfLayer`](super::SdfLayer).
const LAYER_SAMPLES: u32 = 4;

/// Something that shapes are traced for, by its entity in the render world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum ViewId {
    Scene(Entity),
    /// A prepass that leaves out some of its scene's shapes, and so shows what is behind them.
    Prepass(Entity),
    Layer(Entity),
    /// With the main-world camera, if the map is one of its cascades.
    Shadow(Entity, Option<Entity>),
}

impl ViewId {
    pub fn entity(self) -> Entity {
        let (Self::Scene(view) | Self::Prepass(view) | Self::Layer(view) | Self::Shadow(view, _)) =
            self;
        view
    }

    pub fn of_shadow(view: Entity, extracted: &ExtractedView) -> Self {
        let camera = extracted.retained_view_entity.auxiliary_entity.id();
        Self::Shadow(
            view,
            Some(camera).filter(|&camera| camera != Entity::PLACEHOLDER),
        )
    }
}

/// What is to be traced in this frame.
pub(super) enum Request {
    Scene(Entity),
    /// With the layer's size, and the render layers that it shows.
    Layer(Entity, UVec2, RenderLayers),
}

#[derive(QueryData)]
pub(super) struct Stock {
    entity: Entity,
    extracted: &'static ExtractedView,
    listed: Option<&'static RenderVisibleEntities>,
    light: Has<ShadowView>,
    layers: Option<&'static RenderLayers>,
    jitter: Option<&'static TemporalJitter>,
    resolution: Option<&'static MainPassResolutionOverride>,
    previous: Option<&'static PreviousViewData>,
}

pub(super) struct View<'a> {
    pub id: ViewId,
    pub eye: Eye,
    pub passes: Vec<Pass>,
    stock: StockItem<'a, 'a>,
    layers: &'a RenderLayers,
    list: MeshList,
}

#[derive(SystemParam)]
pub(super) struct Views<'w, 's> {
    stock: Query<'w, 's, Stock>,
    keys: Res<'w, ViewKeyCache>,
    lists: Res<'w, ViewLists>,
    shapes: Res<'w, ExtractedShapes>,
}

impl Views<'_, '_> {
    /// The requested views, and the shadow maps that their scenes read.
    pub fn all<'a>(&'a self, requests: &'a [Request]) -> Vec<View<'a>> {
        let mut views = Vec::new();
        for request in requests {
            match *request {
                Request::Scene(view) => views.extend(self.scene(view).into_iter().flatten()),
                Request::Layer(view, size, ref layers) => {
                    views.extend(self.layer(view, size, layers))
                }
            }
        }
        let scenes = views
            .iter()
            .filter(|view| matches!(view.id, ViewId::Scene(_)));
        let cameras = Vec::from_iter(
            scenes.map(|view| view.stock.extracted.retained_view_entity.main_entity.id()),
        );
        for stock in self
            .stock
            .iter()
            .filter(|stock| stock.light && !cameras.is_empty())
        {
            let id = ViewId::of_shadow(stock.entity, stock.extracted);
            if !matches!(id, ViewId::Shadow(_, Some(camera)) if !cameras.contains(&camera)) {
                views.push(View::new(id, stock, Purpose::Shadow, vec![Pass::Shadow]));
            }
        }
        views.retain(|view| view.eye.is_usable());
        views
    }

    /// A camera's scene, and its prepass if that has other shapes.
    fn scene(&self, entity: Entity) -> Option<Vec<View<'_>>> {
        let stock = self.stock.get(entity).ok()?;
        let key = *self.keys.get(&stock.extracted.retained_view_entity)?;
        let purpose = Purpose::Picture {
            samples: key.msaa_samples(),
        };
        let mut scene = View::new(ViewId::Scene(entity), stock, purpose, scene_passes(key));
        let Some(lists) = self.lists.of(entity) else {
            return Some(vec![scene]);
        };
        scene.list = lists.forward.clone();
        let mut shapes = self.shapes.shapes.keys();
        // A deferred camera has one pass, which draws all that the camera shows.
        if scene.passes.len() == 1 || shapes.all(|shape| lists.prepass.allows(shape.id())) {
            return Some(vec![scene]);
        }
        let (stock, passes) = (self.stock.get(entity).ok()?, vec![scene.passes.remove(0)]);
        let mut prepass = View::new(ViewId::Prepass(entity), stock, purpose, passes);
        prepass.list = lists.forward.clone();
        prepass.list.narrow(&lists.prepass);
        Some(vec![scene, prepass])
    }

    fn layer<'a>(
        &'a self,
        entity: Entity,
        size: UVec2,
        layers: &'a RenderLayers,
    ) -> Option<View<'a>> {
        let purpose = Purpose::Picture {
            samples: LAYER_SAMPLES,
        };
        let stock = self.stock.get(entity).ok()?;
        let mut view = View::new(ViewId::Layer(entity), stock, purpose, vec![Pass::Layer]);
        // A layer has no render scale and nothing to resolve jitter.
        (view.eye.origin, view.eye.size) = (UVec2::ZERO, size);
        (view.eye.clip_from_view, view.layers) = (view.stock.extracted.clip_from_view, layers);
        Some(view)
    }
}

/// The prepass, if there is one, and then the lit pass, unless lighting is deferred.
fn scene_passes(key: MeshPipelineKey) -> Vec<Pass> {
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

impl<'a> View<'a> {
    fn new(id: ViewId, stock: StockItem<'a, 'a>, purpose: Purpose, passes: Vec<Pass>) -> Self {
        let viewport = stock.extracted.viewport;
        let size = stock
            .resolution
            .map_or(viewport.zw(), |resolution| resolution.0.min(viewport.zw()));
        let mut clip_from_view = stock.extracted.clip_from_view;
        if let Some(jitter) = stock.jitter {
            jitter.jitter_projection(&mut clip_from_view, size.as_vec2());
        }
        let eye = Eye {
            world_from_view: stock.extracted.world_from_view.affine(),
            clip_from_view,
            origin: viewport.xy(),
            size,
            purpose,
        };
        Self {
            id,
            eye,
            passes,
            layers: stock.layers.unwrap_or_default(),
            list: default(),
            stock,
        }
    }

    pub fn includes(&self, entity: MainEntity, shape: &ExtractedShape) -> bool {
        let (rejecting, all_reject) = &shape.no_shadow_for;
        let allowed = match self.id {
            _ if !self.list.allows(entity.id()) => false,
            ViewId::Scene(_) | ViewId::Prepass(_) if !shape.unlisted => {
                let class = self
                    .stock
                    .listed
                    .and_then(RenderVisibleEntities::get::<SdfShape>);
                let listed = class.map_or(&[][..], |class| &class.entities_cpu_culling);
                return listed
                    .binary_search_by_key(&entity, |&(_, entity)| entity)
                    .is_ok();
            }
            // Bevy lists only meshes for its lights.
            ViewId::Shadow(_, Some(camera)) => {
                shape.casts_shadows && !rejecting.contains(&camera.into())
            }
            ViewId::Shadow(_, None) => shape.casts_shadows && !all_reject,
            _ => true,
        };
        allowed && shape.layers.intersects(self.layers)
    }

    /// The contents of `motions` in `draw.wgsl`.
    pub fn motions<'s>(&self, shapes: impl Iterator<Item = &'s ExtractedShape>) -> Vec<Mat4> {
        let (world_from_view, clip_from_view) = (
            self.eye.world_from_view,
            self.stock.extracted.clip_from_view,
        );
        let before = match self.stock.previous {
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
