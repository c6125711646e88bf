//! Turns a shape into triangles, by surface nets.

use bevy::{
    asset::RenderAssetUsages,
    math::{Vec3A, bounding::Aabb3d},
    mesh::{Indices, PrimitiveTopology},
    platform::collections::HashMap,
    prelude::*,
};
use fast_surface_nets::{SurfaceNetsBuffer, ndshape::ConstShape3u32, surface_nets};

use super::{
    Compiled,
    ir::{Evaluator, Hit, Program, Uniforms},
    prune::{Side, narrowed},
    query::gradient,
};

/// The cells along the side of a chunk. Its samples overlap the next chunk's.
const CHUNK: u32 = 8;
const SAMPLES: u32 = CHUNK + 2;
const MAX_RESOLUTION: u32 = 1024;

/// How to [mesh](Compiled::to_mesh) a shape.
#[derive(Clone, Copy, Debug)]
pub struct MeshOptions<'a> {
    /// How many cells lie along the longest side, from 2 to 1,024. What is thinner than a cell may
    /// be lost.
    pub resolution: u32,
    /// The box to mesh, which an unbounded shape needs. Where it cuts the shape, the cut is capped.
    pub region: Option<Aabb3d>,
    /// The parameters and the time, or `None` for the defaults at time 0.
    pub uniforms: Option<Uniforms<'a>>,
}

impl Default for MeshOptions<'_> {
    fn default() -> Self {
        Self {
            resolution: 64,
            region: None,
            uniforms: None,
        }
    }
}

/// Why a shape could not be meshed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MeshError {
    /// The shape goes on for ever, and no region was given.
    #[error("the shape is unbounded, so it needs a finite region to mesh")]
    Unbounded,
    /// No cell has a surface in it.
    #[error("the shape has no surface in the region at this resolution")]
    Empty,
    /// The resolution is out of range.
    #[error("a resolution of {0} is not between 2 and {MAX_RESOLUTION}")]
    Resolution(u32),
}

impl Compiled {
    /// A closed, indexed mesh of the shape, with normals, and its colours at the vertices. Images
    /// in materials count as white. A flat shape becomes a plate one cell thick.
    ///
    /// ```
    /// # use bevy_strata::sdf::{self, MeshOptions};
    /// let mesh = sdf::compile("render sphere(1)")?.to_mesh(MeshOptions::default())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn to_mesh(&self, options: MeshOptions) -> Result<Mesh, MeshError> {
        if !(2..=MAX_RESOLUTION).contains(&options.resolution) {
            return Err(MeshError::Resolution(options.resolution));
        }
        let defaults = self.defaults();
        let uniforms = options.uniforms.unwrap_or(Uniforms {
            params: &defaults,
            time: 0.0,
        });
        let mut region =
            (options.region.or_else(|| self.program.bounds(uniforms))).ok_or(MeshError::Empty)?;
        if self.program.flat {
            (region.min.z, region.max.z) = (0.0, 0.0);
        }
        let size = Vec3::from(region.max - region.min);
        if !size.is_finite() {
            return Err(MeshError::Unbounded);
        } else if size.max_element() <= 0.0 {
            return Err(MeshError::Empty);
        }
        let cell = size.max_element() / options.resolution as f32;
        if self.program.flat || options.region.is_none() {
            // The region's walls then leave the shape's own surface alone.
            let margin = if self.program.flat {
                Vec3A::new(0.0, 0.0, 0.5)
            } else {
                Vec3A::splat(0.25)
            };
            (region.min, region.max) = (region.min - margin * cell, region.max + margin * cell);
        }
        let mut mesher = Mesher {
            uniforms,
            region,
            // Off the walls, where a sample would be neither in nor out.
            origin: Vec3::from(region.min) - 1.5 * cell,
            cell,
            chunk: SurfaceNetsBuffer::default(),
            vertices: HashMap::new(),
            positions: Vec::new(),
            normals: Vec::new(),
            colors: Vec::new(),
            indices: Vec::new(),
        };
        mesher.add_cube(
            &self.program,
            UVec3::ZERO,
            (options.resolution + 4).next_power_of_two().max(CHUNK),
        );
        if mesher.indices.is_empty() {
            return Err(MeshError::Empty);
        }
        Ok(Mesh::new(
            PrimitiveTopology::TriangleList,
            RenderAssetUsages::default(),
        )
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, mesher.positions)
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, mesher.normals)
        .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, mesher.colors)
        .with_inserted_indices(Indices::U32(mesher.indices)))
    }
}

struct Mesher<'a> {
    uniforms: Uniforms<'a>,
    region: Aabb3d,
    origin: Vec3,
    cell: f32,
    chunk: SurfaceNetsBuffer,
    /// The vertex in each cell that has one, which welds the chunks together.
    vertices: HashMap<UVec3, u32>,
    positions: Vec<Vec3>,
    normals: Vec<Vec3>,
    colors: Vec<[f32; 4]>,
    indices: Vec<u32>,
}

impl Mesher<'_> {
    fn position(&self, sample: Vec3) -> Vec3 {
        self.origin + sample * self.cell
    }

    /// Negative inside the region.
    fn wall_distance(&self, point: Vec3) -> f32 {
        let point = Vec3A::from(point);
        (self.region.min - point)
            .max(point - self.region.max)
            .max_element()
    }

    fn add_cube(&mut self, program: &Program, first: UVec3, width: u32) {
        let [min, max] = [first, first + width + 1].map(|corner| self.position(corner.as_vec3()));
        let cube = Aabb3d {
            min: min.into(),
            max: max.into(),
        };
        if cube.min.cmpgt(self.region.max).any() {
            return;
        }
        let shorter = narrowed(program, self.uniforms, cube);
        let program = match &shorter {
            Ok(shorter) => shorter,
            Err(Side::Inside) if self.wall_distance(min).max(self.wall_distance(max)) >= 0.0 => {
                program
            }
            Err(_) => return,
        };
        if width == CHUNK {
            return self.add_chunk(program, first);
        }
        for corner in 0..8 {
            let offset = UVec3::new(corner & 1, corner >> 1 & 1, corner >> 2);
            self.add_cube(program, first + offset * (width / 2), width / 2);
        }
    }

    fn add_chunk(&mut self, program: &Program, first: UVec3) {
        let mut evaluator = Evaluator::new(program, self.uniforms);
        let samples = Vec::from_iter((0..SAMPLES.pow(3)).map(|index| {
            let local = UVec3::new(index, index / SAMPLES, index / SAMPLES.pow(2)) % SAMPLES;
            let point = self.position((first + local).as_vec3());
            evaluator.distance(point).max(self.wall_distance(point))
        }));
        let shape = ConstShape3u32::<SAMPLES, SAMPLES, SAMPLES> {};
        surface_nets(&samples, &shape, [0; 3], [SAMPLES - 1; 3], &mut self.chunk);

        for index in std::mem::take(&mut self.chunk.indices) {
            let index = index as usize;
            let next = self.positions.len() as u32;
            let cell = first + UVec3::from(self.chunk.surface_points[index]);
            let vertex = *self.vertices.entry(cell).or_insert(next);
            self.indices.push(vertex);
            if vertex == next {
                let position =
                    self.position(first.as_vec3() + Vec3::from(self.chunk.positions[index]));
                let normal = match self.wall_distance(position) > evaluator.distance(position) {
                    true => Vec3::from(self.chunk.normals[index]),
                    false => gradient(&mut evaluator, position, 0.1 * self.cell),
                };
                let normal = normal.normalize_or(Vec3::Y);
                let [red, green, blue] = evaluator
                    .surface(&Hit::new(position, normal), &|_, _| Vec4::ONE)
                    .color;
                self.positions.push(position);
                self.normals.push(normal);
                self.colors.push([red, green, blue, 1.0]);
            }
        }
    }
}
