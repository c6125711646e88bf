//! One shape's tables and grids on the GPU: a slot for each set of parameters that is in view.

use bevy::{
    log::error_once,
    math::UVec2,
    platform::collections::{HashMap, HashSet},
};
use wgpu::{BindGroup, BindingResource, Buffer, BufferUsages, TextureView};

use super::{gpu::Gpu, kernels::Kernels};
use crate::sdf::prune::{Field, Grid, Tape};

/// How many blocks the cores of all of a shape's grids may have together.
const SHARED_BLOCKS: u32 = 8192;
/// The words of tape that a cell has on average.
const WORDS_PER_CELL: u32 = 8;

/// Where on the GPU a field is.
#[derive(Clone, Copy)]
pub(super) struct Residence {
    pub grid: Grid,
    /// Where its materials start in their table.
    pub surfaces: u32,
    /// Changes when its materials do.
    pub version: u32,
}

/// Numbered places, each holding what was computed from one key.
struct Slots<T> {
    capacity: u32,
    held: HashMap<Vec<u32>, (u32, T)>,
}

impl<T: Copy> Slots<T> {
    fn new(capacity: u32) -> Self {
        Self {
            capacity,
            held: HashMap::new(),
        }
    }

    /// The contents for each key, from `fill(index of the key, slot)` if they are new. Keys that
    /// are no longer wanted stay until something new arrives.
    fn assign(
        &mut self,
        keys: &[Vec<u32>],
        mut fill: impl FnMut(usize, u32) -> T,
    ) -> Vec<Option<T>> {
        let mut free = Vec::new();
        if keys.iter().any(|key| !self.held.contains_key(key)) {
            let wanted: HashSet<_> = keys.iter().collect();
            self.held.retain(|key, _| wanted.contains(key));
            let taken: HashSet<_> = self.held.values().map(|&(slot, _)| slot).collect();
            free.extend(
                (0..self.capacity)
                    .rev()
                    .filter(|slot| !taken.contains(slot)),
            );
        }
        let contents = |(index, key): (usize, &Vec<u32>)| {
            if let Some(&(_, contents)) = self.held.get(key) {
                return Some(contents);
            }
            let slot = free.pop()?;
            let contents = fill(index, slot);
            self.held.insert(key.clone(), (slot, contents));
            Some(contents)
        };
        keys.iter().enumerate().map(contents).collect()
    }
}

/// How many slots to make for these keys. Growing in large steps keeps it rare.
fn capacity_for(keys: &[Vec<u32>]) -> u32 {
    let distinct = HashSet::<_>::from_iter(keys).len() as u32;
    4_u32.pow(distinct.next_power_of_two().ilog2().div_ceil(2))
}

pub(super) struct Store {
    table: Buffer,
    pool: Buffer,
    surfaces: Buffer,
    grids: Slots<Grid>,
    materials: Slots<(u32, u32)>,
    /// How many slots of each kind were asked for, which the device may not have had room for.
    wanted: [u32; 2],
    /// The words of the pool before the first slot, and in each slot.
    head_words: u32,
    slot_words: u32,
    jobs: Option<Buffer>,
    counters: Option<Buffer>,
}

/// How many blocks the core of each grid gets, when a shape has this many.
fn block_budget(tape: &Tape, grids: u32) -> u32 {
    let program = tape.program();
    let per_step = if program.is_steady(program.distance) {
        32
    } else {
        128
    };
    let wanted = (tape.step_count() * per_step).clamp(64, 4096);
    wanted.min(SHARED_BLOCKS / grids).max(1)
}

/// The grid for a field, with the room for its tapes, and the words that it takes in all.
fn plan_grid(field: &Field, grids: u32) -> (Grid, u32) {
    let steps = field.tape.step_count();
    let mut grid = Grid::new(&field.envelope, block_budget(&field.tape, grids));
    let cells = grid.block_count() * 64;
    grid.room = cells * WORDS_PER_CELL.min((steps + 1).div_ceil(3) * 4) + 4 * steps;
    (
        grid,
        cells + grid.room + grid.region_count() * steps.div_ceil(32),
    )
}

impl Store {
    fn new(gpu: &Gpu, tape: &Tape, wanted: [u32; 2], slot_words: u32) -> Self {
        let head = tape.pool_head();
        let head_words = head.len() as u32;
        let (terms, surfaces) = (tape.terms.word_count(), tape.surfaces.word_count());
        // A dispatch has a row of workgroups for each grid.
        let rows = gpu.device.limits().max_compute_workgroups_per_dimension;
        let grids =
            (wanted[0].min(rows)).min((gpu.max_words() - head_words) / slot_words.max(terms));
        let materials = wanted[1].min(gpu.max_words() / surfaces);
        let buffer = |words: u32| gpu.buffer(u64::from(words) * 4, BufferUsages::STORAGE);
        let pool = buffer(head_words + grids * slot_words);
        gpu.queue
            .write_buffer(&pool, 0, bytemuck::cast_slice(&head));
        Self {
            table: buffer(grids * terms),
            pool,
            surfaces: buffer(materials * surfaces),
            grids: Slots::new(grids),
            materials: Slots::new(materials),
            wanted,
            head_words,
            slot_words,
            jobs: None,
            counters: None,
        }
    }

    /// Gives each field a place in `store`, which is replaced if it is too small. Returns the
    /// places, and the grids that are yet to be [built](Self::build).
    pub fn admit(
        store: &mut Option<Self>,
        gpu: &Gpu,
        fields: &[&Field],
        version: &mut u32,
    ) -> (Vec<Option<Residence>>, Vec<Grid>) {
        let tape = &*fields[0].tape;
        let [term_keys, surface_keys] = [&tape.terms, &tape.surfaces]
            .map(|table| Vec::from_iter(fields.iter().map(|field| table.key(field.uniforms()))));
        let had = store.as_ref().map_or([0; 2], |store| store.wanted);
        let wanted = [
            capacity_for(&term_keys).max(had[0]),
            capacity_for(&surface_keys).max(had[1]),
        ];
        store.take_if(|_| wanted != had);
        let mut envelopes = HashSet::new();
        let is_held = |key| {
            store
                .as_ref()
                .is_some_and(|store| store.grids.held.contains_key(key))
        };
        let largest = (fields.iter().zip(&term_keys))
            .filter(|(field, key)| !is_held(*key) && envelopes.insert(&raw const *field.envelope))
            .map(|(field, _)| plan_grid(field, wanted[0]).1)
            .max()
            .unwrap_or(0);
        store.take_if(|store| store.slot_words < largest);
        let store =
            store.get_or_insert_with(|| Self::new(gpu, tape, wanted, largest + largest / 8));

        let mut next_version = || {
            *version = version.wrapping_add(1);
            *version
        };
        let write = |buffer, slot: u32, words: Vec<u32>| {
            let start = slot * words.len() as u32;
            (gpu.queue).write_buffer(buffer, u64::from(start) * 4, bytemuck::cast_slice(&words));
            start / 4
        };
        let mut fresh = Vec::new();
        let grids = store.grids.assign(&term_keys, |index, slot| {
            let mut grid = plan_grid(fields[index], wanted[0]).0;
            grid.records = write(&store.table, slot, fields[index].terms());
            grid.cells = store.head_words + slot * store.slot_words;
            grid.version = next_version();
            fresh.push(grid);
            grid
        });
        let materials = store.materials.assign(&surface_keys, |index, slot| {
            let words = tape.surfaces.fill(fields[index].uniforms());
            (write(&store.surfaces, slot, words), next_version())
        });
        let residence = |(grid, material): (Option<Grid>, Option<(u32, u32)>)| {
            let Some((grid, (surfaces, version))) = grid.zip(material) else {
                error_once!(
                    "Some SDF entities are not drawn: one shape is in view with more sets of \
                     parameters than this adapter's buffers can hold"
                );
                return None;
            };
            Some(Residence {
                grid,
                surfaces,
                version,
            })
        };
        (
            grids.into_iter().zip(materials).map(residence).collect(),
            fresh,
        )
    }

    /// Records the work that fills these grids.
    pub fn build(
        &mut self,
        gpu: &Gpu,
        kernels: &Kernels,
        steps: u32,
        grids: &[Grid],
        encoder: &mut wgpu::CommandEncoder,
    ) {
        let jobs = gpu.upload(
            &mut self.jobs,
            BufferUsages::STORAGE,
            bytemuck::cast_slice(grids),
        );
        let zeros = vec![0; 8 * grids.len()];
        let counters = gpu.upload(&mut self.counters, BufferUsages::STORAGE, &zeros);
        let buffers = [&jobs, &self.table, &self.pool, &counters];
        let bindings = gpu.bind(&gpu.build_layout, buffers.map(Buffer::as_entire_binding));
        let most = |count: fn(&Grid) -> u32| grids.iter().map(count).max().unwrap_or(0);
        let mask_groups = (most(Grid::region_count) * steps.div_ceil(32)).div_ceil(64);

        let mut pass = encoder.begin_compute_pass(&Default::default());
        let rows = grids.len() as u32;
        (kernels.sift).dispatch(&mut pass, &bindings, UVec2::new(mask_groups, rows));
        (kernels.prune).dispatch(
            &mut pass,
            &bindings,
            UVec2::new(most(Grid::block_count), rows),
        );
    }

    /// What the march reads of this shape.
    pub fn bind(&self, gpu: &Gpu, kernels: &Kernels, images: &[TextureView]) -> BindGroup {
        let buffers = [&self.table, &self.pool, &self.surfaces].map(Buffer::as_entire_binding);
        let resources = (buffers.into_iter())
            .chain([BindingResource::Sampler(&gpu.repeating)])
            .chain(images.iter().map(BindingResource::TextureView));
        gpu.bind(&kernels.shape_layout, resources)
    }

    pub fn bytes(&self) -> u64 {
        self.table.size() + self.pool.size() + self.surfaces.size()
    }
}
