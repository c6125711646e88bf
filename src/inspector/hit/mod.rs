//! What a layer shows at a pixel, found on the CPU.

mod posed;
#[cfg(feature = "sdf")]
pub(super) mod shape;

use bevy::{
    camera::{primitives::Aabb, visibility::RenderLayers},
    ecs::system::{RunSystemOnce, SystemParam},
    picking::mesh_picking::ray_cast::{
        MeshRayCast, MeshRayCastSettings, RayCastVisibility, RayMeshHit,
    },
    prelude::*,
};

use self::posed::PosedMeshes;
use super::stack::{Kind, LayerKey};
use crate::layer::Cull;

pub(super) struct Hit {
    pub entity: Entity,
    pub surface: Surface,
    /// UI is in no space but the screen's.
    pub point: Option<Point>,
}

pub(super) enum Surface {
    Mesh {
        triangle: Option<usize>,
        barycentric: Vec3,
        uv: Option<Vec2>,
    },
    Sprite,
    #[cfg(feature = "ui")]
    Ui,
    /// With the operators from the outermost to the one that was hit, if the source is known.
    #[cfg(feature = "sdf")]
    Shape(Option<String>, Vec<crate::sdf::explain::Visit>),
}

/// One point, in each space on its way to the screen.
pub(super) struct Point {
    pub model: Vec3,
    pub world: Vec3,
    pub view: Vec3,
    pub clip: Vec4,
    /// In the world.
    pub normal: Vec3,
}

struct Contact {
    entity: Entity,
    distance: f32,
    normal: Vec3,
    surface: Surface,
}

impl Contact {
    fn on_mesh(entity: Entity, hit: &RayMeshHit) -> Self {
        Self {
            entity,
            distance: hit.distance,
            normal: hit.normal.normalize_or_zero(),
            surface: Surface::Mesh {
                triangle: hit.triangle_index,
                barycentric: hit.barycentric_coords,
                uv: hit.uv,
            },
        }
    }
}

pub(super) fn find(world: &mut World, layer: LayerKey, pixel: UVec2) -> Option<Hit> {
    let found = match layer.kind {
        #[cfg(feature = "ui")]
        Kind::Ui => return in_ui(world, layer.camera, pixel),
        Kind::Scene | Kind::Stock => world.run_system_once_with(in_scene, (layer.camera, pixel)),
        _ => return None,
    };
    found.ok().flatten()
}

#[derive(SystemParam)]
struct Placed<'w, 's> {
    world: &'w World,
    transforms: Query<'w, 's, &'static GlobalTransform>,
    layers: Query<'w, 's, &'static RenderLayers>,
    visibility: Query<'w, 's, &'static InheritedVisibility>,
    kinds: Query<'w, 's, (Has<Camera2d>, Has<Mesh2d>, Has<Sprite>)>,
}

impl Placed<'_, '_> {
    fn is_seen_by(&self, camera: Entity, entity: Entity) -> bool {
        let layers = |entity| self.layers.get(entity).unwrap_or_default();
        let is_flat = |entity| self.kinds.get(entity).is_ok_and(|(a, b, c)| a || b || c);
        let cull = self.world.get::<Cull>(camera);
        self.visibility.get(entity).is_ok_and(|shown| shown.get())
            && layers(camera).intersects(layers(entity))
            && is_flat(camera) == is_flat(entity)
            && cull.is_none_or(|cull| cull.forward.keeps(self.world.entity(entity), self.world))
    }
}

fn in_scene(
    In((eye, pixel)): In<(Entity, UVec2)>,
    cameras: Query<&Camera>,
    placed: Placed,
    mut meshes: MeshRayCast,
    posed: PosedMeshes,
    sprites: Query<(Entity, &Aabb, &GlobalTransform), With<Sprite>>,
    #[cfg(feature = "sdf")] shapes: shape::Shapes,
) -> Option<Hit> {
    let (camera, world_from_view) = (cameras.get(eye).ok()?, placed.transforms.get(eye).ok()?);
    let position = (pixel.as_vec2() + 0.5) / camera.target_scaling_factor()?;
    let ray = camera.viewport_to_world(world_from_view, position).ok()?;
    let is_seen = |entity| placed.is_seen_by(eye, entity);

    let is_at_rest = |entity| is_seen(entity) && !posed.contains(entity);
    let settings = MeshRayCastSettings::default()
        .with_visibility(RayCastVisibility::Visible)
        .with_filter(&is_at_rest);
    let mesh = meshes.cast_ray(ray, &settings).first();
    let mesh = mesh.map(|(entity, hit)| Contact::on_mesh(*entity, hit));
    let sprites = sprites.iter().filter(|(entity, ..)| is_seen(*entity));
    let contacts = sprites
        .filter_map(|sprite| on_sprite(ray, sprite))
        .chain(mesh)
        .chain(posed.contacts(ray, is_seen));
    #[cfg(feature = "sdf")]
    let contacts = contacts.chain(shapes.contact(ray, is_seen));
    let nearest = contacts.min_by(|a, b| a.distance.total_cmp(&b.distance))?;

    let world = ray.get_point(nearest.distance);
    let into = |space: &GlobalTransform| space.affine().inverse().transform_point3(world);
    let view = into(world_from_view);
    Some(Hit {
        entity: nearest.entity,
        point: Some(Point {
            model: into(placed.transforms.get(nearest.entity).ok()?),
            world,
            view,
            clip: camera.clip_from_view() * view.extend(1.0),
            normal: nearest.normal,
        }),
        surface: nearest.surface,
    })
}

fn on_sprite(
    ray: Ray3d,
    (entity, bounds, transform): (Entity, &Aabb, &GlobalTransform),
) -> Option<Contact> {
    let model_from_world = transform.affine().inverse();
    let origin = model_from_world.transform_point3(ray.origin);
    let direction = model_from_world.transform_vector3(*ray.direction);
    let distance = -origin.z / direction.z;
    let offset = (origin + direction * distance).xy() - bounds.center.xy();
    (distance >= 0.0 && offset.abs().cmple(bounds.half_extents.xy()).all()).then(|| Contact {
        entity,
        distance,
        normal: transform
            .affine()
            .transform_vector3(Vec3::Z)
            .normalize_or_zero(),
        surface: Surface::Sprite,
    })
}

/// The highest node that paints something there.
#[cfg(feature = "ui")]
fn in_ui(world: &World, camera: Entity, pixel: UVec2) -> Option<Hit> {
    let viewport = world.get::<Camera>(camera)?.physical_viewport_rect()?;
    let point = pixel.as_vec2() + 0.5 - viewport.min.as_vec2();
    let covers = |&entity: &Entity| {
        let node = world.get_entity(entity).ok()?;
        let background = node.get::<BackgroundColor>();
        let paints = background.is_some_and(|color| color.0.alpha() > 0.0)
            || node.contains::<Text>()
            || node.contains::<ImageNode>()
            || node.contains::<BackgroundGradient>();
        let clip = node.get::<CalculatedClip>();
        (paints
            && node.get::<ComputedUiTargetCamera>()?.get() == Some(camera)
            && node.get::<InheritedVisibility>()?.get()
            && clip.is_none_or(|clip| clip.clip.contains(point))
            && (node.get::<ComputedNode>()?).contains_point(*node.get()?, point))
        .then_some(entity)
    };
    let stack = world.get_resource::<bevy::ui::UiStack>()?;
    Some(Hit {
        entity: stack.uinodes.iter().rev().find_map(covers)?,
        surface: Surface::Ui,
        point: None,
    })
}
