
// Fills grids in three rounds, each parallel where the one before left few enough steps:
// `sift` tests every term against regions of 4 x 4 x 4 blocks; `prune` tests a region's terms
// against one block, and then simplifies the block's steps for each of its cells.
//
// A term is *quiet* in a box when it is too far away there to move the surface.

@group(0) @binding(0) var<storage> grids: array<Grid>;
@group(0) @binding(1) var<storage> table: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> pool: array<u32>;
// For each grid, the words of tape that its cells and its blocks have taken.
@group(0) @binding(3) var<storage, read_write> taken: array<atomic<u32>>;

const NO_OWNER = 0xffffffffu;

var<workgroup> needed: array<atomic<u32>, MASK_ROOM>;
// A bit for each eighth of the block that is not empty, and one if a cell found no room.
var<workgroup> outcome: atomic<u32>;
var<workgroup> block_tape: u32;
const CROWDED = 256u;

struct Box {
    centre: vec3f,
    half: vec3f,
}

// A little larger than the cells, since rays look up a cell just before they enter it.
fn cells_box(grid: Grid, first: vec3u, count: u32) -> Box {
    let low = cell_corner(grid, first);
    let high = cell_corner(grid, min(first + count, grid.blocks * 4u));
    let half = (high - low) * 0.51f + 1e-6f * abs(high);
    return Box((low + high) * 0.5f, half * vec3f(1f, 1f, f32(!FLAT)));
}

fn step_count() -> u32 {
    return tape_length(pool[WHOLE_TAPE]);
}

fn mask_words() -> u32 {
    return (step_count() + 31u) / 32u;
}

fn step_entry(step: u32) -> u32 {
    return pool[WHOLE_TAPE + 1u + step];
}

fn step_owner(step: u32) -> u32 {
    return pool[WHOLE_TAPE + 1u + step_count() + step];
}

fn region_counts(grid: Grid) -> vec3u {
    return (grid.blocks + 3u) / 4u;
}

// The masks of the regions lie after the tapes.
fn region_mask(grid: Grid, region: vec3u) -> u32 {
    let counts = region_counts(grid);
    let index = region.x + counts.x * (region.y + counts.y * region.z);
    return tapes_start(grid) + grid.room + index * mask_words();
}

fn tapes_start(grid: Grid) -> u32 {
    return grid.cells + grid.blocks.x * grid.blocks.y * grid.blocks.z * 64u;
}

fn unflatten(index: u32, counts: vec3u) -> vec3u {
    return vec3u(index % counts.x, index / counts.x % counts.y, index / (counts.x * counts.y));
}

// The range of a step's term, which is FAR if the term is quiet, and the most that it blends.
fn step_range(at: u32, box: Box) -> vec3f {
    let header = table[at];
    let range = term_range(header.x >> 8u, at, box.centre, box.half);
    return select(range, vec3f(FAR, FAR, range.z), range.x > bitcast<f32>(header.z));
}

// Those of the 32 steps from `first` that are among `candidates` and have a shape that is not quiet.
fn audible(grid: Grid, box: Box, first: u32, candidates: u32) -> u32 {
    var found = 0u;
    for (var left = candidates; left != 0u; left &= left - 1u) {
        let bit = firstTrailingBit(left);
        let at = grid.records + step_entry(first + bit);
        if (table[at].x & (7u | CLOSES)) <= MORPH && step_range(at, box).x < FAR {
            found |= 1u << bit;
        }
    }
    return found;
}

@compute @workgroup_size(64)
fn sift(@builtin(global_invocation_id) id: vec3u) {
    let grid = grids[id.y];
    let counts = region_counts(grid);
    let word = id.x / (counts.x * counts.y * counts.z);
    if word < mask_words() {
        let region = unflatten(id.x % (counts.x * counts.y * counts.z), counts);
        let present = 0xffffffffu >> (32u - min(step_count() - word * 32u, 32u));
        let box = cells_box(grid, region * 16u, 16u);
        pool[region_mask(grid, region) + word] = audible(grid, box, word * 32u, present);
    }
}

// A chain while it is simplified. One that is +FAR or -FAR throughout has written no steps.
struct Chain {
    range: vec2f,
    // The length of the output before the chain's first step.
    start: u32,
    // The length before the step that opened it, if that was written.
    opening: u32,
}

struct Simplified {
    range: vec2f,
    length: u32,
    // The most that the output held on the way.
    peak: u32,
}

fn flipped(range: vec2f, flip: bool) -> vec2f {
    return select(range, -range.yx, flip);
}

// Keeps those of the block's steps that matter in `box`. Writes them after `tape`, unless it is 0.
fn simplify(grid: Grid, box: Box, tape: u32) -> Simplified {
    var chain = Chain(vec2f(FAR), 0u, 0u);
    var outer: array<Chain, DEPTH>;
    var depth = 0u;
    var length = 0u;
    var peak = 0u;
    let words = mask_words();
    for (var word = 0u; word < words; word++) {
        for (var left = atomicLoad(&needed[word]); left != 0u; left &= left - 1u) {
            var entry = step_entry(word * 32u + firstTrailingBit(left));
            let code = table[grid.records + entry].x;
            let kind = code & 7u;
            let negates = (code & NEGATES) != 0u;
            let near = abs(chain.range.x) < FAR;
            let range = step_range(grid.records + entry, box);
            var operand = flipped(range.xy, negates);
            var keep = near;
            if NESTED && kind == OPEN {
                // With nothing to set aside and no sign to change, a chain need not nest.
                keep = near || negates;
                outer[depth] = chain;
                depth++;
                chain = Chain(vec2f(FAR), length + u32(keep), length);
            } else if kind <= MORPH {
                var operand_start = length;
                let closes = NESTED && (code & CLOSES) != 0u;
                keep = true;
                if closes {
                    operand = flipped(chain.range, negates);
                    operand_start = chain.opening;
                    keep = chain.start != chain.opening;
                    depth--;
                    chain = outer[depth];
                }
                // An intersection is the union of the negations.
                let a = flipped(chain.range, kind == INTERSECT);
                let b = flipped(operand, kind == INTERSECT);
                let blend = max(range.z, 0f);
                var hides_operand = b.x > a.y + blend && (code & (COLOURED_BY_OPERAND | HAS_FILLET)) == 0u;
                var hides_running = a.x > b.y + blend && (code & (COLOURED_BY_RUNNING | HAS_FILLET)) == 0u;
                var running_wins = b.x >= FAR || a.y <= -FAR;
                var operand_wins = b.y <= -FAR;
                let morphs = MORPHS && kind == MORPH;
                if morphs {
                    hides_operand = range.z == 0f;
                    hides_running = range.z == 1f;
                    running_wins = abs(a.x) >= FAR && !hides_running;
                    operand_wins = abs(b.x) >= FAR;
                }
                if running_wins || hides_operand {
                    length = operand_start;
                    keep = false;
                } else if operand_wins {
                    chain.range = operand;
                    length = chain.start;
                    keep = false;
                } else if a.x >= FAR || hides_running {
                    chain.range = operand;
                    length = select(chain.start, length, closes);
                    entry |= RESTARTS;
                } else if morphs {
                    chain.range = range_mix(a, b, range.zz);
                } else {
                    var joined = range_union(a, b, vec2f(0f, blend));
                    if (code & HAS_FILLET) != 0u {
                        joined.x = min(min(a.x, b.x), 1.4143f * (min(a.x, b.x) - blend));
                    }
                    chain.range = flipped(joined, kind == INTERSECT);
                }
            } else if kind == GATE {
                if is_shut(range.x, range.z) {
                    chain.range = vec2f(emptied(code));
                    length = chain.start;
                }
                keep = false;
            } else if kind == ABS {
                chain.range = range_abs(chain.range);
            } else if near {
                let product = range_mul(chain.range, operand);
                chain.range = select(range_add(chain.range, operand), product, kind == MULTIPLY);
            } else if kind == MULTIPLY {
                chain.range = flipped(chain.range, operand.y < 0f);
            }
            if keep {
                length++;
                peak = max(peak, length);
                if tape != 0u {
                    pool[tape + length] = entry;
                }
            }
        }
    }
    return Simplified(chain.range, length, peak);
}

// The first word of a tape. Where no operator vouches for the slope, it is sampled across the box.
fn tape_header(grid: Grid, box: Box, tape: u32, count: u32) -> u32 {
    var slope = 1f;
    if !STEADY && !FLAT {
        let reach = 0.02f * grid.cell + 1e-5f * length(box.centre);
        var steepest = 0f;
        for (var sample = 0u; sample < 6u; sample++) {
            // An irrational lattice, which no period of the shape lines up with.
            let spot = fract(0.5f + f32(sample) * vec3f(0.8191725f, 0.6710436f, 0.5497005f));
            let p = box.centre + (spot * 2f - 1f) * box.half;
            steepest = max(steepest, length(tape_gradient(tape, count, grid.records, p, reach)));
        }
        // What is steep in one place may be steeper between the samples.
        slope = clamp(1f + (steepest - 1f) * 1.5f, 1f, 64f);
    }
    return count | min(u32(slope * 64f), 4096u) << 18u;
}

// Marks the block's audible terms, the chains that they are in, and what those chains need.
fn find_needed(grid: Grid, block: vec3u, lane: u32, present: bool) {
    let box = cells_box(grid, block * 4u, 4u);
    let words = select(0u, mask_words(), present);
    for (var word = lane; word < words; word += 64u) {
        let found = audible(grid, box, word * 32u, pool[region_mask(grid, block / 4u) + word]);
        atomicOr(&needed[word], found);
        for (var left = select(0u, found, NESTED); left != 0u; left &= left - 1u) {
            var owner = step_owner(word * 32u + firstTrailingBit(left));
            for (; owner != NO_OWNER; owner = step_owner(owner)) {
                atomicOr(&needed[owner / 32u], 1u << (owner % 32u));
            }
        }
    }
    workgroupBarrier();
    for (var word = lane; word < words; word += 64u) {
        let always = pool[WHOLE_TAPE + 1u + 2u * step_count() + word];
        for (var left = always; left != 0u; left &= left - 1u) {
            let bit = firstTrailingBit(left);
            let owner = step_owner(word * 32u + bit);
            if owner == NO_OWNER || (atomicLoad(&needed[owner / 32u]) >> (owner % 32u) & 1u) != 0u {
                atomicOr(&needed[word], 1u << bit);
            }
        }
    }
    workgroupBarrier();
}

// Cells take the first three quarters of the room, and blocks the rest. Returns 0 if it is full.
fn allocate(grid: Grid, job: u32, for_block: bool, words: u32) -> u32 {
    let split = grid.room / 4u * 3u;
    let counter = &taken[job * 2u + u32(for_block)];
    // Giving up early also keeps the counter from wrapping.
    if atomicLoad(counter) > grid.room || (words > 4096u && !for_block) {
        return 0u;
    }
    let start = select(0u, split, for_block) + atomicAdd(counter, words);
    return select(0u, tapes_start(grid) + start, start + words <= select(split, grid.room, for_block));
}

// All of the block's steps as one tape, for the cells that found no room for their own.
fn write_block_tape(grid: Grid, job: u32) -> u32 {
    var count = 0u;
    for (var word = 0u; word < mask_words(); word++) {
        count += countOneBits(atomicLoad(&needed[word]));
    }
    let tape = allocate(grid, job, true, count + 1u);
    if tape == 0u {
        return WHOLE_TAPE;
    }
    pool[tape] = pool[WHOLE_TAPE] - step_count() + count;
    var end = tape;
    for (var word = 0u; word < mask_words(); word++) {
        for (var left = atomicLoad(&needed[word]); left != 0u; left &= left - 1u) {
            end++;
            pool[end] = step_entry(word * 32u + firstTrailingBit(left));
        }
    }
    return tape;
}

@compute @workgroup_size(4, 4, 4)
fn prune(
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_id) local: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let grid = grids[group.y];
    let block = unflatten(group.x, grid.blocks);
    let present = block.z < grid.blocks.z;
    for (var word = lane; word < mask_words(); word += 64u) {
        atomicStore(&needed[word], 0u);
    }
    atomicStore(&outcome, 0u);
    workgroupBarrier();
    find_needed(grid, block, lane, present);

    // Once to learn the length, and again, where there is a surface, to write the steps.
    let index = block * 4u + local;
    let box = cells_box(grid, index, 1u);
    var cell = 0u;
    var crowded = false;
    while present {
        let found = simplify(grid, box, cell);
        if cell != 0u {
            pool[cell] = tape_header(grid, box, cell, found.length);
            break;
        }
        // The inside of a flat shape shows, so it needs its materials.
        if found.range.x > 0f || (found.range.y < 0f && !FLAT) {
            cell = select(0u, SOLID, found.range.y < 0f);
            break;
        }
        cell = allocate(grid, group.y, false, found.peak + 1u);
        if cell == 0u {
            crowded = true;
            break;
        }
    }

    let eighth = 1u << dot(local / 2u, vec3u(1u, 2u, 4u));
    if cell != 0u || crowded {
        atomicOr(&outcome, eighth | select(0u, CROWDED, crowded));
    }
    workgroupBarrier();
    let filled = atomicLoad(&outcome);
    if lane == 0u && filled >= CROWDED {
        block_tape = write_block_tape(grid, group.y);
    }
    workgroupBarrier();
    if present {
        let empty_cube = 2u * u32(filled == 0u) + u32((filled & eighth) == 0u);
        pool[cell_address(grid, index)] = select(max(cell, empty_cube), block_tape, crowded);
    }
}
