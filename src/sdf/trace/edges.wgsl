// Lists the samples of each pixel that an edge may cross, so that they get rays of their own.

// Starts with the arguments of the draw that has a point for each sample.
struct EdgeList {
    count: atomic<u32>,
    arguments: array<u32, 3>,
    entries: array<u32>,
}

@group(0) @binding(0) var<uniform> sight: Sight;
@group(0) @binding(1) var<storage, read_write> edges: EdgeList;
@group(0) @binding(2) var hits: texture_storage_2d_array<r32uint, read_write>;

fn depth_at(texel: vec2u) -> f32 {
    return bitcast<f32>(textureLoad(hits, texel, DEPTH_LAYER).x);
}

fn position_at(texel: vec2u) -> vec3f {
    return view_position(vec2f(sight.first + texel) + 0.5f, depth_at(texel));
}

fn has_edge(texel: vec2u) -> bool {
    let last = vec2i(sight.end - sight.first) - 1;
    var neighbours: array<vec2u, 4>;
    let hit = depth_at(texel) > 0f;
    for (var side = 0; side < 4; side++) {
        let offset = vec2i(side & 1, 1 - (side & 1)) * ((side & 2) - 1);
        neighbours[side] = vec2u(clamp(vec2i(texel) + offset, vec2i(), last));
        if (depth_at(neighbours[side]) > 0f) != hit {
            return true;
        }
    }
    if !hit {
        return false;
    }
    let instance = textureLoad(hits, texel, INSTANCE_LAYER).x;
    let normal = unpack_normal(textureLoad(hits, texel, NORMAL_LAYER).x);
    let here = position_at(texel);
    let pixel_width = length(from_eye(vec3f(sight.footprint.x + sight.footprint.y * length(here), 0f, 0f)));
    for (var side = 0; side < 4; side++) {
        let other = neighbours[side];
        let creased = dot(normal, unpack_normal(textureLoad(hits, other, NORMAL_LAYER).x)) < 0.85f;
        let stepped = abs(dot(normal, from_eye(position_at(other) - here))) > pixel_width;
        if creased || stepped || textureLoad(hits, other, INSTANCE_LAYER).x != instance {
            return true;
        }
    }
    return false;
}

@compute @workgroup_size(8, 8)
fn find_edges(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= sight.end - sight.first) || !has_edge(id.xy) {
        return;
    }
    let index = atomicAdd(&edges.count, sight.samples);
    if index >= sight.capacity {
        atomicSub(&edges.count, sight.samples);
        return;
    }
    for (var sample = 0u; sample < sight.samples; sample++) {
        edges.entries[index + sample] = edge_entry(id.xy, sample);
    }
    textureStore(hits, id.xy, COLOUR_LAYER, textureLoad(hits, id.xy, COLOUR_LAYER) | vec4u(HAS_EDGE));
}
