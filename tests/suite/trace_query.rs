//! Distances, rays, picking and meshes, in an app that does not render.

use std::f32::consts::PI;

use bevy::{
    camera::{
        primitives::Aabb,
        visibility::{RenderLayers, VisibleEntities},
    },
    ecs::system::RunSystemOnce,
    math::bounding::Aabb3d,
    picking::{
        backend::{
            PointerHits,
            ray::{RayId, RayMap},
        },
        pointer::PointerId,
    },
    platform::collections::HashMap,
    prelude::*,
};
use bevy_strata::{
    prelude::*,
    sdf::{self, MeshError, MeshOptions, SdfPlugin},
};

const SNOWMAN: &str = "
    param neck = 1.2
    body = sphere(1) |> material(color: (1, 0, 0))
    head = sphere(0.5) |> translate((0, neck, 0)) |> material(color: (0, 0, 1))
    render union(body, head)";

fn app() -> App {
    let mut app = App::new();
    app.add_plugins((
        MinimalPlugins,
        TransformPlugin,
        AssetPlugin::default(),
        SdfPlugin,
    ));
    app
}

fn spawn(app: &mut App, source: &str, transform: Transform) -> Entity {
    let shape = SdfShape(app.world_mut().add_asset(Sdf::from_source(source).unwrap()));
    let entity = app.world_mut().spawn((shape, transform)).id();
    app.update();
    entity
}

fn cast(app: &mut App, origin: Vec3, direction: Dir3, reach: f32) -> Option<(Entity, SdfHit)> {
    let cast = move |shapes: SdfQuery| shapes.cast_ray(Ray3d::new(origin, direction), reach);
    app.world_mut().run_system_once(cast).unwrap()
}

#[test]
fn rays_and_distances_agree_with_geometry() {
    let app = &mut app();
    let snowman = spawn(
        app,
        SNOWMAN,
        Transform::from_xyz(10.0, 0.0, 0.0).with_scale(Vec3::splat(2.0)),
    );
    let ground = spawn(app, "render plane((0, 1, 0), -5)", default());

    let (entity, hit) = cast(app, Vec3::new(10.0, 9.0, 0.0), Dir3::NEG_Y, 100.0).unwrap();
    assert_eq!((entity, hit.part.as_deref()), (snowman, Some("head")));
    assert!(
        (hit.distance - 5.6).abs() < 1e-3 && hit.normal.abs_diff_eq(Vec3::Y, 1e-2),
        "{hit:?}"
    );
    let (_, hit) = cast(app, Vec3::new(11.2, 0.0, 9.0), Dir3::NEG_Z, 100.0).unwrap();
    assert!(
        hit.position.abs_diff_eq(Vec3::new(11.2, 0.0, 1.6), 1e-3),
        "{hit:?}"
    );
    assert!(
        hit.normal.abs_diff_eq(Vec3::new(0.6, 0.0, 0.8), 1e-2)
            && hit.part.as_deref() == Some("body")
    );
    assert_eq!(cast(app, Vec3::new(10.0, 9.0, 0.0), Dir3::NEG_Y, 5.5), None);
    assert_eq!(
        cast(app, Vec3::new(12.01, 0.0, 9.0), Dir3::NEG_Z, 100.0),
        None
    );
    assert_eq!(cast(app, Vec3::NAN, Dir3::NEG_Y, 100.0), None);
    let (entity, hit) = cast(app, Vec3::new(10.0, 0.0, 0.0), Dir3::NEG_Y, f32::INFINITY).unwrap();
    assert!(
        entity == ground && (hit.distance - 5.0).abs() < 1e-3,
        "a ray from inside leaves first"
    );

    app.world_mut()
        .entity_mut(snowman)
        .insert(SdfParameters::default().with("neck", 3.0));
    app.update();
    let nearest = |shapes: SdfQuery| shapes.nearest(Vec3::new(10.0, 9.0, 0.0));
    assert_eq!(
        app.world_mut().run_system_once(nearest).unwrap(),
        Some((snowman, 2.0))
    );
    let top = app.world().get::<Aabb>(snowman).unwrap().max().y;
    assert!((3.5..4.1).contains(&top), "the bounds end at {top}");

    // Sphere tracing would step over this, as its field grows fifty times too fast.
    let sheet = spawn(
        app,
        "render box((4, 4, 0.01)) |> warp((p.x, p.y, p.z * 50))",
        Transform::from_xyz(0.0, 0.0, -20.0),
    );
    assert!(cast(app, Vec3::ZERO, Dir3::NEG_Z, 100.0).is_some_and(|(entity, _)| entity == sheet));
    let disc = spawn(app, "render circle(1)", Transform::from_xyz(0.9, 0.0, -3.0));
    assert!(
        cast(app, Vec3::ZERO, Dir3::NEG_Z, 100.0)
            .is_some_and(|(entity, hit)| entity == disc && hit.normal == Vec3::Z)
    );
}

#[test]
fn picking_names_the_part_that_was_hit() {
    let app = &mut app();
    let shapes = [0.0, -5.0, 2.5].map(|z| spawn(app, SNOWMAN, Transform::from_xyz(0.0, 0.0, z)));
    app.world_mut()
        .entity_mut(shapes[2])
        .insert(Pickable::IGNORE);
    let mut visible = VisibleEntities::default();
    visible
        .get_mut(std::any::TypeId::of::<SdfShape>())
        .extend(shapes);
    let camera = app.world_mut().spawn((Camera3d::default(), visible)).id();
    let mut rays = RayMap::default();
    (rays.map).insert(
        RayId::new(camera, PointerId::Mouse),
        Ray3d::new(Vec3::new(0.0, 1.2, 9.0), Dir3::NEG_Z),
    );
    app.insert_resource(rays)
        .add_message::<PointerHits>()
        .update();

    let hits = app
        .world_mut()
        .resource_mut::<Messages<PointerHits>>()
        .drain()
        .next()
        .unwrap();
    assert_eq!(
        Vec::from_iter(hits.picks.iter().map(|pick| pick.0)),
        shapes[..2]
    );
    let hit = &hits.picks[0].1;
    assert!((hit.depth - 8.5).abs() < 1e-3);
    assert_eq!(
        hit.extra_as::<SdfHit>().unwrap().part.as_deref(),
        Some("head")
    );

    // A layer has its own shapes, whatever its camera's scene shows.
    let on_top = RenderLayers::layer(3);
    let layer = SdfLayer {
        shapes: on_top.clone(),
        ..default()
    };
    let world = app.world_mut();
    world.entity_mut(camera).remove::<Camera3d>().insert(layer);
    world
        .entity_mut(shapes[0])
        .insert(InheritedVisibility::VISIBLE);
    world
        .entity_mut(shapes[1])
        .insert((InheritedVisibility::VISIBLE, on_top));
    app.update();
    let mut messages = app.world_mut().resource_mut::<Messages<PointerHits>>();
    let picks = messages.drain().flat_map(|hits| hits.picks);
    assert_eq!(Vec::from_iter(picks.map(|pick| pick.0)), [shapes[1]]);
}

/// The volume of a mesh, which must be closed and face outwards.
fn volume(mesh: &Mesh) -> f32 {
    let indices = Vec::from_iter(mesh.indices().unwrap().iter());
    let mut edges = HashMap::<_, i32>::new();
    for &[a, b, c] in indices.as_chunks().0 {
        for (from, to) in [(a, b), (b, c), (c, a)] {
            *edges.entry((from.min(to), from.max(to))).or_default() +=
                if from < to { 1 } else { -1 };
        }
    }
    assert!(
        edges.values().all(|&balance| balance == 0),
        "the mesh is open"
    );
    let cone = |triangle: Triangle3d| {
        Mat3::from_cols_array_2d(&triangle.vertices.map(Vec3::into)).determinant() / 6.0
    };
    mesh.triangles().unwrap().map(cone).sum()
}

#[test]
fn a_mesh_is_closed_and_has_the_shapes_volume_normals_and_colours() {
    let mesh = |source: &str, options| sdf::compile(source).unwrap().to_mesh(options);
    let torus = mesh("render torus(1, 0.3)", default()).unwrap();
    assert!((volume(&torus) / (2.0 * PI * PI * 0.09) - 1.0).abs() < 0.01);
    let plate = mesh("render circle(1)", default()).unwrap();
    assert!((volume(&plate) / (PI * 2.0 / 64.0) - 1.0).abs() < 0.05);

    let snowman = mesh(SNOWMAN, default()).unwrap();
    let floats = |attribute| {
        bytemuck::cast_slice::<u8, f32>(snowman.attribute(attribute).unwrap().get_bytes())
    };
    let [positions, normals] = [Mesh::ATTRIBUTE_POSITION, Mesh::ATTRIBUTE_NORMAL]
        .map(|attribute| floats(attribute).chunks(3).map(Vec3::from_slice));
    for ((position, normal), color) in positions
        .zip(normals)
        .zip(floats(Mesh::ATTRIBUTE_COLOR).chunks(4))
    {
        if position.y < 0.8 {
            assert!(normal.dot(position.normalize()) > 0.999 && color == [1.0, 0.0, 0.0, 1.0]);
        } else if position.y > 1.1 {
            assert_eq!(color, [0.0, 0.0, 1.0, 1.0]);
        }
    }

    let ground = "render plane((0, 1, 0))";
    assert_eq!(mesh(ground, default()).err(), Some(MeshError::Unbounded));
    let region = Some(Aabb3d::new(Vec3::ZERO, Vec3::ONE));
    assert!(
        (volume(
            &mesh(
                ground,
                MeshOptions {
                    region,
                    ..default()
                }
            )
            .unwrap()
        ) - 4.0)
            .abs()
            < 0.04
    );
    assert_eq!(
        mesh("render sphere(-1)", default()).err(),
        Some(MeshError::Empty)
    );
    assert_eq!(
        mesh(
            ground,
            MeshOptions {
                resolution: 0,
                ..default()
            }
        )
        .err(),
        Some(MeshError::Resolution(0))
    );
}
