//! Lays cells over a shape.

use bevy::math::{UVec3, Vec3};
use bytemuck::{Pod, Zeroable};

use super::Envelope;

/// How many cells, each twice as long as the last, lie beyond the core on an unbounded side.
const OUTER_CELLS: u32 = 16;
/// The most blocks along one side of the core, which bounds the cells that a ray can cross.
const MAX_SIDE: f32 = 64.0;

/// The twin of `Grid` in `tape.wgsl`, which describes the fields.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub(crate) struct Grid {
    origin: Vec3,
    cell: f32,
    core: Vec3,
    stride: f32,
    before: Vec3,
    pub records: u32,
    blocks: UVec3,
    pub cells: u32,
    pub low: Vec3,
    pub room: u32,
    pub high: Vec3,
    pub version: u32,
}

impl Grid {
    /// A grid with about `budget` blocks in its core.
    pub fn new(envelope: &Envelope, budget: u32) -> Self {
        let bounds = envelope.bounds.unwrap_or(envelope.core);
        let (low, high) = (Vec3::from(envelope.core.min), Vec3::from(envelope.core.max));
        let reach = low.abs().max(high.abs()).max_element();
        // Rays must start outside the surface, and cells must be wider than rounding errors.
        let margin = 0.002 * (high - low).max_element() + 1e-4 * reach + 1e-9;
        let (low, high) = (low - margin, high + margin);

        let size = high - low;
        let blocks_of = |width: f32| (size / width).ceil().max(Vec3::ONE);
        let least = size.map(f32::cbrt).element_product() / (budget.max(1) as f32).cbrt();
        let mut width = least.max(size.max_element() / MAX_SIDE);
        while blocks_of(width).element_product() > budget.max(1) as f32 {
            width *= 1.03;
        }
        let (core, cell) = (blocks_of(width) * 4.0, width / 4.0);

        let open = |side: Vec3| Vec3::select(side.is_finite_mask(), Vec3::ZERO, Vec3::ONE);
        let (below, above) = (open(bounds.min.into()), open(bounds.max.into()));
        let stride = (core.max_element() / 4.0).max(1.0 / cell);
        let beyond = stride * cell * ((1 << OUTER_CELLS) - 2) as f32;
        Self {
            origin: low,
            cell,
            core,
            stride,
            before: below * OUTER_CELLS as f32,
            blocks: (core + (below + above) * OUTER_CELLS as f32).as_uvec3() / 4,
            low: low - below * beyond,
            high: high + above * beyond,
            ..Self::default()
        }
    }

    pub fn block_count(&self) -> u32 {
        self.blocks.element_product()
    }

    /// How many regions of 4 x 4 x 4 blocks there are.
    pub fn region_count(&self) -> u32 {
        ((self.blocks + 3) / 4).element_product()
    }
}
