//! Where a ray meets a skinned or morphed mesh. Bevy's own ray cast sees those at rest.

use bevy::{
    ecs::system::SystemParam,
    math::Affine3A,
    mesh::{
        PrimitiveTopology, VertexAttributeValues,
        morph::{MeshMorphWeights, MorphWeights},
        skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
    },
    picking::mesh_picking::ray_cast::{Backfaces, ray_mesh_intersection},
    prelude::*,
};

use super::Contact;

type IsPosed = Or<(With<SkinnedMesh>, With<MeshMorphWeights>)>;

#[derive(SystemParam)]
pub(super) struct PosedMeshes<'w, 's> {
    world: &'w World,
    meshes: Query<'w, 's, (Entity, &'static Mesh3d), IsPosed>,
}

impl PosedMeshes<'_, '_> {
    pub fn contains(&self, entity: Entity) -> bool {
        self.meshes.contains(entity)
    }

    pub fn contacts(&self, ray: Ray3d, is_seen: impl Fn(Entity) -> bool) -> Vec<Contact> {
        let assets = self.world.resource::<Assets<Mesh>>();
        let seen = self.meshes.iter().filter(|(entity, _)| is_seen(*entity));
        seen.filter_map(|(entity, mesh)| self.contact(entity, assets.get(mesh)?, ray))
            .collect()
    }

    fn contact(&self, entity: Entity, mesh: &Mesh, ray: Ray3d) -> Option<Contact> {
        if mesh.primitive_topology() != PrimitiveTopology::TriangleList {
            return None;
        }
        let rest = mesh.try_attribute(Mesh::ATTRIBUTE_POSITION).ok()?;
        let mut positions = rest.as_float3()?.to_vec();
        self.morph(entity, mesh, &mut positions);
        // The joints alone place a skinned mesh in the world.
        let placement = match self.skin(entity, mesh, &mut positions) {
            Some(()) => Affine3A::IDENTITY,
            None => self.world.get::<GlobalTransform>(entity)?.affine(),
        };
        let indices = mesh.try_indices().ok();
        let indices = indices.map(|indices| Vec::from_iter(indices.iter()));
        let uvs = match mesh.try_attribute(Mesh::ATTRIBUTE_UV_0) {
            Ok(VertexAttributeValues::Float32x2(uvs)) => Some(&uvs[..]),
            _ => None,
        };
        let (indices, sides) = (indices.as_deref(), Backfaces::Cull);
        let hit = ray_mesh_intersection(ray, &placement, &positions, None, indices, uvs, sides)?;
        Some(Contact::on_mesh(entity, &hit))
    }

    fn morph(&self, entity: Entity, mesh: &Mesh, positions: &mut [[f32; 3]]) -> Option<()> {
        let weights = match self.world.get::<MeshMorphWeights>(entity)? {
            MeshMorphWeights::Value { weights } => weights,
            MeshMorphWeights::Reference(owner) => self.world.get::<MorphWeights>(*owner)?.weights(),
        };
        let targets = mesh.try_morph_targets().ok()?;
        for (target, weight) in targets.chunks(positions.len().max(1)).zip(weights) {
            for (position, shift) in positions.iter_mut().zip(target) {
                *position = (Vec3::from(*position) + shift.position * weight).into();
            }
        }
        Some(())
    }

    fn skin(&self, entity: Entity, mesh: &Mesh, positions: &mut [[f32; 3]]) -> Option<()> {
        let skin = self.world.get::<SkinnedMesh>(entity)?;
        let binds = self.world.resource::<Assets<SkinnedMeshInverseBindposes>>();
        let binds = binds.get(&skin.inverse_bindposes)?;
        let (VertexAttributeValues::Uint16x4(joints), VertexAttributeValues::Float32x4(weights)) = (
            mesh.try_attribute(Mesh::ATTRIBUTE_JOINT_INDEX).ok()?,
            mesh.try_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT).ok()?,
        ) else {
            return None;
        };
        let pose = |(&joint, bind): (&Entity, &Mat4)| {
            Some(self.world.get::<GlobalTransform>(joint)?.to_matrix() * *bind)
        };
        let poses = skin.joints.iter().zip(binds.iter()).map(pose);
        let poses: Vec<Mat4> = poses.collect::<Option<_>>()?;
        for ((position, joints), weights) in positions.iter_mut().zip(joints).zip(weights) {
            let pulls = joints.iter().zip(weights).filter_map(|(&joint, weight)| {
                let pose = poses.get(usize::from(joint))?;
                Some(pose.transform_point3((*position).into()) * weight)
            });
            *position = pulls.sum::<Vec3>().into();
        }
        Some(())
    }
}
