
// The materials at a hit.

// The part of a pixel over which the change in an image's coordinates is measured.
const BESIDE = 0.25f;

// A point on a surface, as materials see it.
struct Spot {
    p: vec3f,
    world_p: vec3f,
    normal: vec3f,
    world_normal: vec3f,
    to_eye: vec3f,
}

fn moved(instance: Instance, spot: Spot, by: vec3f) -> Spot {
    var other = spot;
    other.p += vec4f(by, 0f) * instance.object_from_eye;
    other.world_p += by;
    return other;
}

// The change in an image's coordinates over a pixel. Images repeat, so a jump by a whole number,
// such as an angle makes, is no change.
fn image_slope(uv: vec2f, beside: vec2f) -> vec2f {
    return (beside - uv - round(beside - uv)) / BESIDE;
}

// `spread` is how far the spot moves in the world over BESIDE, across and down.
//
// Where a flat shape's materials meet there is no crease to mark an edge, so under MSAA they are
// averaged over the samples of every pixel.
fn pixel_surface(tape: u32, instance: Instance, centre: Spot, spread: mat2x3f) -> mat3x4f {
    let samples = select(1u, sight.samples, FLAT && batch.for_edges == 0u);
    var sum = mat3x4f();
    for (var sample = 0u; sample < samples; sample++) {
        var spot = centre;
        var own_tape = tape;
        if samples > 1u {
            spot = moved(instance, centre, spread * ((sample_offset(sample) - 0.5f) / BESIDE));
            let cell = flat_cell(instance.grid, spot.p);
            own_tape = select(tape, cell, cell > SOLID);
        }
        let spots = array(spot, moved(instance, spot, spread[0]), moved(instance, spot, spread[1]));
        sum += tape_surface(own_tape, instance, spots);
    }
    return sum * (1f / f32(samples));
}

// The materials of a tape's terms, mixed as their distances are.
fn tape_surface(tape: u32, instance: Instance, spots: array<Spot, 3>) -> mat3x4f {
    if ONE_SURFACE {
        return term_surface(0u, instance.surfaces, spots);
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
        let step = take_step(&chains, entry, instance.grid.records, spots[0].p);
        let kind = header.x & 7u;
        if NESTED && kind == OPEN {
            outer[depth] = running;
            depth++;
        }
        if kind > MORPH {
            continue;
        }
        var operand = running;
        if NESTED && (header.x & CLOSES) != 0u {
            depth--;
            running = outer[depth];
        } else {
            let at = instance.surfaces + header.y;
            operand = term_surface(surfaces[at].x, at, spots);
        }
        let sides = step.xy * select(1f, -1f, kind == INTERSECT);
        // The operand's weight under each way of mixing: blend, nearest, running, operand.
        var weights = vec4f(sdf_share(sides.x, sides.y, step.z), f32(sides.y < sides.x), 0f, 1f);
        weights.x = select(weights.x, saturate(step.z), MORPHS && kind == MORPH);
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

