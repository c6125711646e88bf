
// Follows one ray through one grid.
//
// A cell's tape gives the surface in that cell alone, so no step goes past the cell's far side.

const MAX_STEPS = 512u;
const MAX_CELLS = 2048u;
// In pixels: the least step, unless the surface is expected sooner,
const LEAST_STEP = 0.5f;
// and the distance that counts as touching.
const TOUCHING = 0.001f;
// Adding this leaves the nearest whole number in a float's low bits. It is several times quicker
// than a conversion.
const ROUNDER = 12582912f;

// The steps taken and the terms evaluated for this pixel, with COUNTS_WORK.
var<private> work: vec2u;

// A ray in a shape's own space.
struct Course {
    origin: vec3f,
    direction: vec3f,
    start: f32,
    end: f32,
    // The width of a pixel, as a + b * t.
    footprint: vec2f,
}

struct Contact {
    t: f32,
    // The tape of the cell with the hit, or 0 for a miss.
    tape: u32,
}

fn cell_index(grid: Grid, p: vec3f) -> vec3u {
    var cells = (p - grid.origin) * (1f / grid.cell);
    if UNBOUNDED {
        let within = clamp(cells, vec3f(), grid.core);
        cells = within + sign(cells - within) * log2(1f + abs(cells - within) / grid.stride);
    }
    return min(vec3u(max(cells + grid.before, vec3f())), grid.blocks * 4u - 1u);
}

// How far along `direction` the nearest seam of a repeat is. Beyond it the field may be anything.
fn tape_seam(tape: u32, count: u32, records: u32, p: vec3f, direction: vec3f, reach: f32) -> f32 {
    var gap = 1e9f;
    for (var index = 1u; index <= count; index++) {
        let at = records + (pool[tape + index] & ~RESTARTS);
        gap = min(gap, term_seam(table[at].x >> 8u, at, p, p + direction * reach));
    }
    return gap * reach;
}

fn flat_cell(grid: Grid, p: vec3f) -> u32 {
    return pool[cell_address(grid, cell_index(grid, vec3f(p.xy, 0f)))];
}

// A 2D shape lies in the plane z = 0.
fn cross_flat(grid: Grid, course: Course) -> Contact {
    let t = -course.origin.z / course.direction.z;
    let p = course.origin + course.direction * t;
    if !(t >= course.start && t <= course.end) || any(p.xy < grid.low.xy) || any(p.xy > grid.high.xy) {
        return Contact();
    }
    let cell = flat_cell(grid, p);
    if cell < SOLID || tape_distance(cell, tape_length(pool[cell]), grid.records, p) > 0f {
        return Contact();
    }
    return Contact(t, cell);
}

// A ray as it crosses a grid.
struct Passage {
    origin: vec3f,
    direction: vec3f,
    // Cells are looked up this far ahead, so that a ray on a border finds the one that it enters.
    nudge: vec3f,
    // The same ray in cells, less a half.
    first: vec3f,
    rate: vec3f,
    // The ray leaves a cell at its index times `pace`, plus `leaving`.
    pace: vec3f,
    leaving: vec3f,
    rising: vec3u,
}

struct Visit {
    cell: u32,
    // Where the ray leaves the cell, or the empty cube around it.
    exit: f32,
}

fn visit(grid: Grid, ray: Passage, t: f32) -> Visit {
    var index = bitcast<vec3u>(ray.first + ray.rate * t + ROUNDER);
    var address = cell_address(grid, index - bitcast<u32>(ROUNDER));
    if UNBOUNDED {
        let rounding = select(vec3f(-5e-7f), vec3f(5e-7f), ray.rising != vec3u()) * abs(t);
        index = cell_index(grid, ray.origin + ray.direction * t + ray.nudge + rounding);
        address = cell_address(grid, index);
    }
    let cell = pool[clamp(address, grid.cells, cell_address(grid, grid.blocks * 4u - 1u))];
    let cube = vec3u(select(0u, cell, cell < SOLID));
    let last = (index & ~cube) | (cube & ray.rising);
    var exits = (bitcast<vec3f>(last) - ROUNDER) * ray.pace + ray.leaving;
    if UNBOUNDED {
        exits = (cell_corner(grid, last + (ray.rising & vec3u(1u))) - ray.origin) / ray.direction;
    }
    return Visit(cell, max(min(min(exits.x, exits.y), exits.z), t + 1e-4f * grid.cell + 5e-7f * abs(t)));
}

// The last sample outside the shape.
struct Sample {
    t: f32,
    // FAR if there has been none since the last empty cell.
    value: f32,
    // How far it showed the way to be clear, if the step from it went further on trust; else FAR.
    clear: f32,
}

// Places the surface between a sample outside and one, `inside`, that has a negative value.
fn place(tape: u32, records: u32, ray: Passage, outside: vec2f, inside: vec2f, within: f32) -> f32 {
    var ends = vec4f(outside, inside);
    for (var round = 0u; round < 16u && ends.z - ends.x > within; round++) {
        let t = 0.5f * (ends.x + ends.z);
        let value = tape_distance(tape, tape_length(pool[tape]), records, ray.origin + ray.direction * t);
        ends = select(vec4f(t, value, ends.zw), vec4f(ends.xy, t, value), value < 0f);
    }
    return mix(ends.x, ends.z, saturate(ends.y / (ends.y - ends.w)));
}

// The loops have no early exits and few branches, so that neighbouring rays stay in step: they
// skip empty cells together, and then march through a cell together.
fn follow(grid: Grid, course: Course) -> Contact {
    if FLAT {
        return cross_flat(grid, course);
    }
    var ray: Passage;
    ray.direction = select(course.direction, vec3f(1e-12f), abs(course.direction) < vec3f(1e-12f));
    let inverse = 1f / ray.direction;
    let rising = ray.direction > vec3f();
    let entries = (select(grid.high, grid.low, rising) - course.origin) * inverse;
    let entry = max(max(entries.x, entries.y), entries.z);
    let start = max(entry, course.start);
    // Measuring from inside the box keeps a distant shape as precise as a near one.
    let base = max(start, 0f);
    ray.origin = course.origin + ray.direction * base;
    let rounding = 1e-6f * length(ray.origin);
    ray.nudge = select(vec3f(-1f), vec3f(1f), rising) * (0.002f * grid.cell + 0.5f * rounding);
    let exits = (select(grid.low, grid.high, rising) - 2f * ray.nudge - ray.origin) * inverse;
    let end = min(min(min(exits.x, exits.y), exits.z), course.end - base);
    var t = start - base;
    if !(t < end) {
        return Contact();
    }
    ray.first = (ray.origin + ray.nudge - grid.origin) / grid.cell - 0.5f;
    ray.rate = ray.direction / grid.cell;
    ray.pace = inverse * grid.cell;
    ray.leaving = (grid.origin + vec3f(rising) * grid.cell - ray.origin) * inverse;
    ray.rising = select(vec3u(), vec3u(0xffffffffu), rising);

    // These lengths are a + b * |t|.
    let pixel = course.footprint + vec2f(course.footprint.y * base, 0f);
    let touching = TOUCHING * pixel + vec2f(rounding, 1e-6f);
    var least = LEAST_STEP * pixel + vec2f(rounding, 1e-6f);
    var haste = 0.3f;
    // However large the shape is in the picture, haste skips nothing coarser than this.
    let fine_detail = select(max(max(grid.core.x, grid.core.y), grid.core.z) * grid.cell / 256f, 0f, UNBOUNDED);

    // A ray that starts inside sees nothing until it is out, as it would see no mesh's back faces.
    var buried = course.start > entry;
    var tape = WHOLE_TAPE;
    var last = Sample(t, FAR, FAR);
    var value = FAR;
    var hit = false;
    var cells = 0u;
    var steps = 0u;
    var terms = 0u;
    while !hit && t < end && cells < MAX_CELLS && steps < MAX_STEPS && terms < MAX_TERMS {
        var here: Visit;
        var skips = true;
        while skips {
            here = visit(grid, ray, t);
            cells++;
            skips = here.cell < SOLID + u32(buried);
            buried = buried && here.cell >= SOLID;
            last.value = select(last.value, FAR, skips);
            t = select(t, here.exit, skips);
            skips = skips & (t < end) & (cells < MAX_CELLS);
        }

        // A solid cell has no tape, but it can only follow one that has the surface.
        tape = select(tape, here.cell, here.cell > SOLID);
        let count = tape_length(pool[tape]);
        let caution = 1f / tape_slope(pool[tape]);
        let exit = min(here.exit, end);
        while !hit & (t < exit) & (steps < MAX_STEPS) & (terms < MAX_TERMS) {
            let p = ray.origin + ray.direction * t;
            value = tape_distance(tape, count, grid.records, p);
            steps++;
            terms += count;
            if COUNTS_WORK {
                work += vec2u(1u, count);
            }
            let safe = abs(value) * caution;
            let near = touching.x + touching.y * abs(t);
            // An eager step is taken back unless the balls that are known to be clear overlap.
            let overshot = last.clear + safe < t - last.t;
            buried = buried & (value < 2f * near);
            hit = (value < near) & !buried & !overshot;

            // The slowest ray sets the time of the whole picture. One that creeps along a surface
            // lengthens its least step to a few pixels, and much later without end.
            least *= select(1f, 1.03f, steps > 192u);
            let usual = least.x + least.y * abs(t);
            let shortest = max(usual, min(usual * haste, fine_detail));
            haste = min(haste * 1.2f, 8f);
            let closing = clamp((min(last.value, 1e15f) - value) * caution / max(t - last.t, 1e-20f), -0.5f, 1f);
            let expected = select(safe / max(closing, 1e-6f), FAR, buried);
            var step = max(safe, min(shortest, expected));
            var limit = exit - t;
            if SEAMS {
                let reach = 0.01f * grid.cell + 1000f * (rounding + 1e-6f * abs(t));
                limit = min(limit, tape_seam(tape, count, grid.records, p, ray.direction, reach) + 0.01f * shortest + near);
            }
            // As far as a flat surface, approached at this rate, would let the next ball reach back.
            let eager = safe * 1.9f / (1f + closing);
            let is_eager = (eager > step) & (eager < limit);
            step = min(select(step, eager, is_eager), limit);

            let next = select(select(t + step, exit, step >= exit - t), last.t + last.clear, overshot);
            let moves_on = !hit & !overshot;
            last.t = select(last.t, t, moves_on);
            last.value = select(last.value, select(value, FAR, buried), moves_on);
            last.clear = select(FAR, safe, moves_on & is_eager);
            t = select(next, t, hit);
        }
    }
    if hit && value < 0f && last.value < FAR {
        // Across a seam the values say nothing of where the surface is.
        let within = select(1.5f * LEAST_STEP, 0.05f, SEAMS) * (pixel.x + pixel.y * abs(t)) + rounding;
        t = place(tape, grid.records, ray, vec2f(last.t, last.value), vec2f(t, value), within);
    }
    return Contact(base + t, select(0u, tape, hit));
}

