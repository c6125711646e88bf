
// The materials of a tape's terms, mixed as their distances are.
fn tape_surface(tape: u32, instance: Instance, p: vec3f, world_p: vec3f, normal: vec3f, world_normal: vec3f, to_eye: vec3f) -> mat3x4f {
    if ONE_SURFACE {
        return term_surface(0u, instance.surfaces, p, world_p, normal, world_normal, to_eye);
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
            operand = term_surface(surfaces[at].x, at, p, world_p, normal, world_normal, to_eye);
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

