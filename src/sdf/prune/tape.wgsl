
// What the kernels that build a grid and march through it share. Each declares `table`, the
// records of the steps, and `pool`, which holds the grids and their tapes, and the constant
// UNBOUNDED, which says whether those grids have cells beyond their cores.

const FAR = 1e30f;

// The first word of a step's record: its kind, these flags, and from bit 8 its function.
const UNION = 0u;
const INTERSECT = 1u;
const MORPH = 2u;
const ADD = 3u;
const MULTIPLY = 4u;
const ABS = 5u;
const OPEN = 6u;
const GATE = 7u;
const CLOSES = 8u;
const NEGATES = 16u;
const COLOURED_BY_RUNNING = 32u;
const COLOURED_BY_OPERAND = 64u;
const HAS_FILLET = 128u;

// A cell of the grid is one of: one less than the width of the aligned empty cube that it is in;
// wholly inside the shape;
const SOLID = 4u;
// or where in the pool its tape is. The tape with every step is the first.
const WHOLE_TAPE = 5u;
// A tape is a word with its length and its slope, then the record of each step, with this flag
// on a step that replaces the running distance.
const RESTARTS = 0x80000000u;

// Cubic cells over the shape's core and, on each unbounded side, cells that double in length.
struct Grid {
    origin: vec3f,
    cell: f32,
    // How many cells the core has.
    core: vec3f,
    // The length of the first cell beyond the core, in cells.
    stride: f32,
    // How many cells come before the core.
    before: vec3f,
    // Where the shape's records start in the table.
    records: u32,
    // How many blocks of 4 x 4 x 4 cells there are.
    blocks: vec3u,
    // Where the cells start in the pool.
    cells: u32,
    low: vec3f,
    // How many words of tape follow the cells.
    room: u32,
    high: vec3f,
    version: u32,
}

// Where the low corner of a cell is.
fn cell_corner(grid: Grid, index: vec3u) -> vec3f {
    var cells = vec3f(index) - grid.before;
    if UNBOUNDED {
        let within = clamp(cells, vec3f(), grid.core);
        cells = within + sign(cells - within) * grid.stride * (exp2(abs(cells - within)) - 1f);
    }
    return grid.origin + cells * grid.cell;
}

fn cell_address(grid: Grid, index: vec3u) -> u32 {
    return grid.cells + index.x + grid.blocks.x * 4u * (index.y + grid.blocks.y * 4u * index.z);
}

fn tape_length(header: u32) -> u32 {
    return header & 0x3ffffu;
}

fn tape_slope(header: u32) -> f32 {
    return select(f32(header >> 18u) / 64f, 1f, STEADY);
}

// How many times the change from `here` to `ahead` it takes to reach a whole number.
fn seam_gap(here: f32, ahead: f32) -> f32 {
    let gap = select(fract(here), 1f - fract(here), ahead > here);
    return select(gap / abs(ahead - here), FAR, abs(ahead - here) < 1e-12f);
}

fn is_shut(condition: f32, blend: f32) -> bool {
    return (condition == 0f) == (blend == 0f);
}

// The running distance after a gate that is shut.
fn emptied(code: u32) -> f32 {
    return select(FAR, -FAR, (code & NEGATES) != 0u);
}

fn combine(code: u32, running: f32, operand: f32, blend: f32) -> f32 {
    let side = select(1f, -1f, SIGNED && (code & 7u) == INTERSECT);
    var result = side * sdf_union(side * running, side * operand, blend);
    if ARITHMETIC {
        result = select(result, running + operand, (code & 7u) == ADD);
        result = select(result, running * operand, (code & 7u) == MULTIPLY);
        result = select(result, select(running, emptied(code), is_shut(operand, blend)), (code & 7u) == GATE);
        result = select(result, abs(running), (code & 7u) == ABS);
    }
    return select(result, running * (1f - blend) + operand * blend, MORPHS && (code & 7u) == MORPH);
}

// The running distance, and those of the chains that it is nested in.
struct Chains {
    running: f32,
    outer: array<f32, DEPTH>,
}

// Takes one step of a tape. Returns the running distance before it, the operand and the blend.
fn take_step(chains: ptr<function, Chains>, entry: u32, records: u32, p: vec3f) -> vec3f {
    let at = records + (entry & ~RESTARTS);
    let code = table[at].x;
    // The stack shifts, so that its indices are constants and it stays in registers.
    if NESTED && (code & 7u) == OPEN {
        for (var level = DEPTH - 1u; level > 0u; level--) {
            (*chains).outer[level] = (*chains).outer[level - 1u];
        }
        (*chains).outer[0] = (*chains).running;
        (*chains).running = FAR;
        return vec3f();
    }
    var step = vec3f((*chains).running, term(code >> 8u, at, p));
    if !(NESTED || SIGNED || ARITHMETIC || FILLETS) {
        (*chains).running = sdf_union(step.x, step.y, step.z);
        return step;
    }
    if NESTED && (code & CLOSES) != 0u {
        step = vec3f((*chains).outer[0], step.xz);
        for (var level = 1u; level < DEPTH; level++) {
            (*chains).outer[level - 1u] = (*chains).outer[level];
        }
    }
    step.y = select(step.y, -step.y, SIGNED && (code & NEGATES) != 0u);
    var result = combine(code, step.x, step.y, step.z);
    if FILLETS && (code & HAS_FILLET) != 0u && abs(step.x) < 1e-9f * FAR {
        let side = select(1f, -1f, (code & 7u) == INTERSECT);
        result = side * term_fillet(code >> 8u, at, p, side * step.xy);
    }
    (*chains).running = select(result, step.y, entry >= RESTARTS);
    return step;
}

fn tape_distance(tape: u32, count: u32, records: u32, p: vec3f) -> f32 {
    var chains: Chains;
    chains.running = FAR;
    // Each entry is fetched a step early. Something always follows a tape in the pool.
    var next = pool[tape + 1u];
    for (var index = 1u; index <= count; index++) {
        let entry = next;
        next = pool[tape + index + 1u];
        take_step(&chains, entry, records, p);
    }
    return chains.running;
}

// From the corners of a tetrahedron that reaches `reach` along each axis.
fn tape_gradient(tape: u32, count: u32, records: u32, p: vec3f, reach: f32) -> vec3f {
    var sum = vec3f();
    for (var corner = 0u; corner < 4u; corner++) {
        let side = vec3f((vec3u(9u, 12u, 10u) >> vec3u(corner)) & vec3u(1u)) * 2f - 1f;
        sum += side * tape_distance(tape, count, records, p + side * reach);
    }
    return sum / (4f * reach);
}

