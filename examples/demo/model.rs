//! Puts a glTF file on the dais, whatever its size and origin.

use std::path::{Path, PathBuf};

use bevy::{
    asset::{AssetPath, RecursiveDependencyLoadState},
    camera::primitives::Aabb,
    gltf::*,
    math::{
        Vec3A,
        bounding::{Aabb3d, BoundingVolume},
    },
    prelude::*,
    world_serialization::WorldInstanceReady,
};
use bevy_strata::prelude::*;

use crate::{common::Loading, scene::DAIS};

/// The room on the dais.
const ROOM: Vec3 = Vec3::new(3.6, 2.6, 3.6);

#[derive(Resource)]
pub struct File(PathBuf);

impl File {
    pub fn find(path: &Path) -> Result<Self, String> {
        let found = path.canonicalize().map(Self);
        found.map_err(|error| format!("cannot open {}: {error}", path.display()))
    }
}

#[derive(Component)]
struct Model(Handle<Gltf>);

/// The model has been spawned, and waits for its bounds.
#[derive(Component)]
struct Unfitted;

pub fn plugin(app: &mut App) {
    app.add_systems(PostStartup, load)
        .add_systems(Update, (spawn, fit));
}

fn load(
    mut commands: Commands,
    file: Res<File>,
    assets: Res<AssetServer>,
    mut ring: Single<&mut Transform, With<SdfShape>>,
) {
    let gltf = assets
        .load_builder()
        .with_settings(|settings: &mut GltfLoaderSettings| {
            (settings.load_cameras, settings.load_lights) = (false, false);
        })
        .load(AssetPath::from_path_buf(file.0.clone()));
    commands.spawn((Model(gltf), Loading)).observe(animate);
    ring.translation = Vec3::new(-3.0, 1.6, 1.6);
    ring.scale = Vec3::splat(0.45);
}

fn spawn(
    mut commands: Commands,
    model: Single<(Entity, &Model), Without<WorldAssetRoot>>,
    (file, assets, gltfs): (Res<File>, Res<AssetServer>, Res<Assets<Gltf>>),
) {
    let (entity, Model(handle)) = *model;
    let scene = match (
        assets.recursive_dependency_load_state(handle),
        gltfs.get(handle),
    ) {
        (RecursiveDependencyLoadState::Failed(error), _) => Err(error.to_string()),
        (RecursiveDependencyLoadState::Loaded, Some(gltf)) => {
            let scene = gltf.default_scene.as_ref().or(gltf.scenes.first());
            scene.cloned().ok_or("it has no scene".to_owned())
        }
        _ => return,
    };
    match scene {
        Ok(scene) => _ = commands.entity(entity).insert(WorldAssetRoot(scene)),
        Err(cause) => give_up(&mut commands, &file, &cause),
    }
}

fn give_up(commands: &mut Commands, file: &File, cause: &str) {
    // A backtrace may follow the first line.
    let cause = cause.lines().next().unwrap_or_default();
    eprintln!("error: cannot show {}: {cause}", file.0.display());
    commands.write_message(AppExit::error());
}

fn animate(
    ready: On<WorldInstanceReady>,
    mut commands: Commands,
    model: Single<&Model>,
    gltfs: Res<Assets<Gltf>>,
    mut graphs: ResMut<Assets<AnimationGraph>>,
    mut players: Query<(Entity, &mut AnimationPlayer)>,
) {
    commands.entity(ready.entity).insert(Unfitted);
    let Some(clip) = gltfs.get(&model.0).and_then(|gltf| gltf.animations.first()) else {
        return;
    };
    let (graph, clip) = AnimationGraph::from_clip(clip.clone());
    let graph = AnimationGraphHandle(graphs.add(graph));
    for (entity, mut player) in &mut players {
        player.play(clip).repeat();
        commands.entity(entity).insert(graph.clone());
    }
}

fn fit(
    mut commands: Commands,
    model: Single<(Entity, &mut Transform), With<Unfitted>>,
    file: Res<File>,
    children: Query<&Children>,
    meshes: Query<(&Aabb, &GlobalTransform)>,
) {
    let (entity, mut transform) = model.into_inner();
    let in_world = |(bounds, place): (&Aabb, &GlobalTransform)| {
        let place = place.affine();
        let half_size = place.matrix3.abs() * bounds.half_extents;
        Aabb3d::new(place.transform_point3a(bounds.center), half_size)
    };
    let parts = meshes.iter_many(children.iter_descendants(entity));
    let bounds = parts.map(in_world).reduce(|all, part| all.merge(&part));
    let Some(bounds) = bounds.filter(|bounds| bounds.half_size().max_element() > 0.0) else {
        return give_up(&mut commands, &file, "its scene has no meshes");
    };
    let scale = (Vec3A::from(ROOM) / (bounds.max - bounds.min)).min_element();
    let foot = Vec3::from(bounds.center().with_y(bounds.min.y));
    // Turned a little, to show its side as well as its front.
    *transform = Transform::from_xyz(0.0, DAIS, 0.0)
        .with_rotation(Quat::from_rotation_y(-0.7))
        .with_scale(Vec3::splat(scale))
        * Transform::from_translation(-foot);
    commands.entity(entity).remove::<(Unfitted, Loading)>();
}
