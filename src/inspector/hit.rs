//! What a layer shows at a pixel, found on the CPU.

use bevy::{
    camera::{primitives::Aabb, visibility::RenderLayers},
    ecs::system::{RunSystemOnce, SystemParam},
    picking::mesh_picking::ray_cast::{MeshRayCast, MeshRayCastSettings, RayCastVisibility},
    prelude::*,
};

use super::stack::{Kind, LayerKey};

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
    transforms: Query<'w, 's, &'static GlobalTransform>,
    layers: Query<'w, 's, &'static RenderLayers>,
    visibility: Query<'w, 's, &'static InheritedVisibility>,
    kinds: Query<'w, 's, (Has<Camera2d>, Has<Mesh2d>, Has<Sprite>)>,
}

impl Placed<'_, '_> {
    fn is_seen_by(&self, camera: Entity, entity: Entity) -> bool {
        let layers = |entity| self.layers.get(entity).unwrap_or_default();
        let is_flat = |entity| self.kinds.get(entity).is_ok_and(|(a, b, c)| a || b || c);
        self.visibility.get(entity).is_ok_and(|shown| shown.get())
            && layers(camera).intersects(layers(entity))
            && is_flat(camera) == is_flat(entity)
    }
}

fn in_scene(
    In((eye, pixel)): In<(Entity, UVec2)>,
    cameras: Query<&Camera>,
    placed: Placed,
    mut meshes: MeshRayCast,
    sprites: Query<(Entity, &Aabb, &GlobalTransform), With<Sprite>>,
    #[cfg(feature = "sdf")] shapes: shape::Shapes,
) -> Option<Hit> {
    let (camera, world_from_view) = (cameras.get(eye).ok()?, placed.transforms.get(eye).ok()?);
    let position = (pixel.as_vec2() + 0.5) / camera.target_scaling_factor()?;
    let ray = camera.viewport_to_world(world_from_view, position).ok()?;
    let is_seen = |entity| placed.is_seen_by(eye, entity);

    let settings = MeshRayCastSettings::default()
        .with_visibility(RayCastVisibility::Visible)
        .with_filter(&is_seen);
    let mesh = meshes.cast_ray(ray, &settings).first();
    let mesh = mesh.map(|(entity, hit)| Contact {
        entity: *entity,
        distance: hit.distance,
        normal: hit.normal.normalize_or_zero(),
        surface: Surface::Mesh {
            triangle: hit.triangle_index,
            barycentric: hit.barycentric_coords,
            uv: hit.uv,
        },
    });
    let sprites = sprites.iter().filter(|(entity, ..)| is_seen(*entity));
    let contacts = sprites
        .filter_map(|sprite| on_sprite(ray, sprite))
        .chain(mesh);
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

#[cfg(feature = "sdf")]
pub(super) mod shape {
    use std::sync::Arc;

    use bevy::{ecs::system::SystemParam, prelude::*};

    use super::{Contact, Surface};
    use crate::sdf::{Compiled, Sdf, SdfClock, SdfParameters, SdfQuery, SdfShape, ir};

    /// A shape as one entity has it now.
    pub struct Instance {
        pub compiled: Arc<Compiled>,
        pub transform: GlobalTransform,
        params: Vec<f32>,
        time: f32,
    }

    impl Instance {
        pub fn of(world: &World, entity: Entity) -> Option<Self> {
            let handle = world.get::<SdfShape>(entity)?;
            let compiled = world
                .resource::<Assets<Sdf>>()
                .get(&handle.0)?
                .compiled
                .clone();
            let set = world.get::<SdfParameters>(entity);
            let elapsed = world.get_resource::<Time>().map(Time::elapsed_secs_wrapped);
            let clock = world.get::<SdfClock>(entity).map(|clock| clock.seconds);
            Some(Self {
                transform: *world.get(entity)?,
                params: set.map_or_else(|| compiled.defaults(), |set| set.values(&compiled)),
                time: clock.or(elapsed).unwrap_or(0.0),
                compiled,
            })
        }

        pub fn uniforms(&self) -> ir::Uniforms<'_> {
            ir::Uniforms {
                params: &self.params,
                time: self.time,
            }
        }
    }

    #[derive(SystemParam)]
    pub(super) struct Shapes<'w, 's> {
        world: &'w World,
        entities: Query<'w, 's, Entity, With<SdfShape>>,
        query: SdfQuery<'w, 's>,
    }

    impl Shapes<'_, '_> {
        pub fn contact(&self, ray: Ray3d, is_seen: impl Fn(Entity) -> bool) -> Option<Contact> {
            let cast = |entity| Some((entity, self.query.cast_ray_at(entity, ray, f32::INFINITY)?));
            let hits = self.entities.iter().filter(|&entity| is_seen(entity));
            let hits = hits.filter_map(cast);
            let (entity, hit) = hits.min_by(|a, b| a.1.distance.total_cmp(&b.1.distance))?;
            let instance = Instance::of(self.world, entity)?;
            let placement = instance.transform.affine();
            let at = ir::Hit {
                position: placement.inverse().transform_point3(hit.position),
                world_position: hit.position,
                normal: (placement.matrix3.transpose() * hit.normal).normalize_or_zero(),
                world_normal: hit.normal,
            };
            let visits = instance.compiled.visits(&at, instance.uniforms());
            Some(Contact {
                entity,
                distance: hit.distance,
                normal: hit.normal,
                surface: Surface::Shape(hit.part, visits.unwrap_or_default()),
            })
        }
    }
}
