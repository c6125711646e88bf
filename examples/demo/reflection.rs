//! Lets glTF scenes spawn.

use bevy::{
    animation::{AnimatedBy, AnimationTargetId},
    camera::{
        primitives::Aabb,
        visibility::{DynamicSkinnedMeshBounds, NoFrustumCulling},
    },
    gltf::*,
    mesh::{morph::MeshMorphWeights, skinning::SkinnedMesh},
    prelude::*,
};

/// Bevy spawns a scene by reflection, and is built here without `reflect_auto_register`.
pub fn register_gltf_components(app: &mut App) {
    app.register_type::<(Name, ChildOf, Children)>()
        .register_type::<(Transform, GlobalTransform, TransformTreeChanged)>()
        .register_type::<(Visibility, InheritedVisibility, ViewVisibility)>()
        .register_type::<(Aabb, DynamicSkinnedMeshBounds, NoFrustumCulling)>()
        .register_type::<(Mesh3d, MeshMaterial3d<StandardMaterial>)>()
        .register_type::<(SkinnedMesh, MorphWeights, MeshMorphWeights)>()
        .register_type::<(AnimationPlayer, AnimationTargetId, AnimatedBy)>()
        .register_type::<(GltfSceneName, GltfMeshName, GltfMaterialName)>()
        .register_type::<(GltfExtras, GltfSceneExtras)>()
        .register_type::<(GltfMeshExtras, GltfMaterialExtras)>();
}
