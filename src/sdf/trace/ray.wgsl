
// Follows one ray through one grid.
//
// A cell's tape gives the surface in that cell alone, so no step goes past the cell's far side.

const MAX_STEPS = 512u;
const MAX_CELLS = 2048u;
// In pixels: the least step, unless the surface is expected sooner;
const LEAST_STEP = 0.5f;
// the distance that counts as touching;
const TOUCHING = 0.001f;
// and how closely a surface that has been crossed must be placed along the ray.
const PLACED = 0.1f;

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
    if grid.stride > 0f {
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

// A 2D shape lies in the plane z = 0.
fn cross_flat(grid: Grid, course: Course) -> Contact {
    let t = -course.origin.z / course.direction.z;
    let p = course.origin + course.direction * t;
    if !(t >= course.start && t <= course.end) || any(p.xy < grid.low.xy) || any(p.xy > grid.high.xy) {
        return Contact();
    }
    let cell = pool[cell_address(grid, cell_index(grid, vec3f(p.xy, 0f)))];
    if cell < SOLID || tape_distance(cell, tape_length(pool[cell]), grid.records, p) > 0f {
        return Contact();
    }
    return Contact(t, cell);
}

fn follow(grid: Grid, course: Course) -> Contact {
    if FLAT {
        return cross_flat(grid, course);
    }
    let direction = select(course.direction, vec3f(1e-12f), abs(course.direction) < vec3f(1e-12f));
    let inverse = 1f / direction;
    let rising = direction > vec3f();
    let entries = (select(grid.high, grid.low, rising) - course.origin) * inverse;
    let exits = (select(grid.low, grid.high, rising) - course.origin) * inverse;
    let entry = max(max(entries.x, entries.y), entries.z);
    var t = max(entry, course.start);
    var end = min(min(min(exits.x, exits.y), exits.z), course.end);
    if !(t <= end) {
        return Contact();
    }
    // Measuring from inside the box keeps a distant shape as precise as a near one.
    let base = clamp(0f, t, end);
    let origin = course.origin + direction * base;
    let scale = length(origin);
    let footprint = course.footprint + vec2f(course.footprint.y * base, 0f);
    t -= base;
    end -= base;

    // A ray that starts inside sees nothing until it is out, as it would see no mesh's back faces.
    var buried = course.start > entry;
    var tape = WHOLE_TAPE;
    var header = pool[WHOLE_TAPE];
    var cell_end = t;
    // The place and the value of the last sample outside the shape, and how far it was safe.
    var last = vec3f(0f, -1f, FAR);
    // The place of the nearest sample inside.
    var within = FAR;
    var cells = 0u;
    var terms = 0u;
    for (var steps = 0u; steps < MAX_STEPS && terms < MAX_TERMS; steps++) {
        while t >= cell_end {
            cells++;
            if t >= end || cells > MAX_CELLS {
                return Contact();
            }
            let rounding = 5e-7f * (scale + abs(t));
            let nudge = select(vec3f(-1f), vec3f(1f), rising) * (0.002f * grid.cell + rounding);
            let index = cell_index(grid, origin + direction * t + nudge);
            let cell = pool[cell_address(grid, index)];
            let width = vec3u(select(0u, cell, cell < SOLID));
            let sides = (cell_corner(grid, ((index >> width) + vec3u(rising)) << width) - origin) * inverse;
            cell_end = max(min(min(sides.x, sides.y), sides.z), t + rounding + 1e-4f * grid.cell);
            if cell > SOLID {
                tape = cell;
                header = pool[cell];
            } else if cell < SOLID || buried {
                buried = cell == SOLID;
                last.y = -1f;
                t = cell_end;
            }
        }

        let p = origin + direction * t;
        let count = tape_length(header);
        let slope = tape_slope(header);
        let value = tape_distance(tape, count, grid.records, p);
        let safe = abs(value) / slope;
        let rounding = 1e-6f * (scale + abs(t));
        // A ray that has crept along for a while settles for less and less.
        let haste = exp2(max(f32(steps) - 192f, 0f) / 24f);
        let pixel = footprint.x + footprint.y * t;
        let least = LEAST_STEP * pixel * haste + rounding;
        let touching = TOUCHING * pixel + rounding;
        terms += count;
        if buried {
            buried = value < 2f * touching;
            if buried {
                t = min(t + max(safe, least), cell_end);
                continue;
            }
        }

        // An eager step is taken back unless the balls that are known to be empty overlap.
        if last.y > 0f && last.z + safe < t - last.x {
            t = last.x + last.z;
            last.z = FAR;
            continue;
        }
        let closing = select(0f, min((last.y - value) / max(t - last.x, 1e-20f), slope), last.y > 0f);
        let expected = select(FAR, value / closing, closing > 1e-6f);
        let placed = PLACED * pixel + rounding;
        if value < 0f && abs(expected) < placed {
            return Contact(base + t + expected, tape);
        }
        if value < 0f {
            within = t;
        }
        if abs(value) < touching || (value < 0f && last.y < 0f) || within - select(t, last.x, value < 0f) < placed {
            return Contact(base + t, tape);
        }
        if value < 0f {
            t = mix(last.x, t, clamp(last.y / (last.y - value), 0.1f, 0.99f));
            last.z = FAR;
            continue;
        }

        var step = max(safe, min(least, select(safe, expected, last.y > 0f)));
        // As far as a flat surface, approached at the same rate, would let the next ball reach back.
        let eager = safe * 1.9f / (1f + max(closing / slope, 0f));
        var limit = cell_end - t;
        if SEAMS {
            let reach = 0.01f * grid.cell + 1000f * rounding;
            limit = min(limit, tape_seam(tape, count, grid.records, p, direction, reach) + 0.02f * least + rounding);
        }
        let is_eager = last.y > 0f && eager > step && eager < limit && within == FAR;
        last = vec3f(t, value, select(FAR, safe, is_eager));
        step = select(step, eager, is_eager);
        if within < FAR {
            t += select(0.5f * (within - t), expected, t + expected < within);
        } else {
            t = select(t + min(step, limit), cell_end, min(step, limit) >= cell_end - t);
        }
    }
    return Contact(base + t, select(0u, tape, within < FAR));
}

// The materials of a tape's terms, mixed as their distances are.
fn tape_surface(tape: u32, instance: Instance, p: vec3f, world_p: vec3f, normal: vec3f, world_normal: vec3f) -> mat3x4f {
    if ONE_SURFACE {
        return term_surface(0u, instance.surfaces, p, world_p, normal, world_normal);
    }
    var chains: Chains;
    chains.running = FAR;
    var running = mat3x4f();
    var outer: array<mat3x4f, DEPTH>;
    var depth = 0u;
    let count = tape_length(pool[tape]);
    for (var index = 1u; index <= count; index++) {
        let entry = pool[tape + index];
        let header = table[instance.grid.records + (entry & ~RESTARTS)];
        let step = take_step(&chains, entry, instance.grid.records, p);
        let kind = header.x & 7u;
        if NESTED && kind == OPEN {
            outer[depth] = running;
            depth++;
        }
        if kind > INTERSECT {
            continue;
        }
        var operand = running;
        if NESTED && (header.x & CLOSES) != 0u {
            depth--;
            running = outer[depth];
        } else {
            let at = instance.surfaces + header.y;
            operand = term_surface(surfaces[at].x, at, p, world_p, normal, world_normal);
        }
        let sides = step.xy * select(1f, -1f, kind == INTERSECT);
        // The operand's weight under each way of mixing: blend, nearest, running, operand.
        var weights = vec4f(sdf_share(sides.x, sides.y, step.z), f32(sides.y < sides.x), 0f, 1f);
        weights = select(weights, vec4f(1f), entry >= RESTARTS);
        for (var column = 0u; column < 3u; column++) {
            let ways = (vec4u(header.w >> (column * 8u)) >> vec4u(0u, 2u, 4u, 6u)) & vec4u(3u);
            let mixed = select(weights.xxxx, weights.yyyy, ways == vec4u(1u));
            let donated = select(weights.zzzz, weights.wwww, ways == vec4u(3u));
            running[column] = mix(running[column], operand[column], select(mixed, donated, ways > vec4u(1u)));
        }
    }
    return running;
}

