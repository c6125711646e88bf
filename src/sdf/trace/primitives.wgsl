// Lists the primitives that hits are drawn with. Drawing is the slow part on many GPUs, so all
// that can be left out is left out here.

// The twin of `List` in `march.wgsl`.
struct List {
    // The arguments of the draw of the points.
    points: atomic<u32>,
    instances: u32,
    firsts: vec2u,
    // How many pixels have edges, with room for their samples or not.
    edges: atomic<u32>,
    padding: array<u32, 3>,
    // Two words for each vertex. After the room for points come the pixels that have edges.
    words: array<u32>,
}

@group(0) @binding(0) var<uniform> sight: Sight;
@group(0) @binding(1) var<storage, read_write> list: List;
@group(0) @binding(2) var hits: texture_storage_2d_array<r32uint, read_write>;

const PATCH = 16u;
// The cosine between two normals below which they are of different surfaces.
const CREASE = 0.85f;

fn depth_at(texel: vec2u) -> f32 {
    return bitcast<f32>(textureLoad(hits, texel, DEPTH_LAYER).x);
}

fn normal_at(texel: vec2u) -> vec3f {
    return unpack_normal(textureLoad(hits, texel, NORMAL_LAYER).x);
}

fn instance_at(texel: vec2u) -> u32 {
    return textureLoad(hits, texel, INSTANCE_LAYER).x;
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
    let instance = instance_at(texel);
    let normal = normal_at(texel);
    let here = position_at(texel);
    let pixel_width = length(from_eye(vec3f(sight.footprint.x + sight.footprint.y * length(here), 0f, 0f)));
    for (var side = 0; side < 4; side++) {
        let other = neighbours[side];
        let creased = dot(normal, normal_at(other)) < CREASE;
        let stepped = abs(dot(normal, from_eye(position_at(other) - here))) > pixel_width;
        if creased || stepped || instance_at(other) != instance {
            return true;
        }
    }
    return false;
}

// Lists the pixels that an edge may cross, so that their samples get rays of their own.
@compute @workgroup_size(8, 8)
fn find_edges(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= sight.end - sight.first) || !has_edge(id.xy) {
        return;
    }
    let edge = atomicAdd(&list.edges, 1u);
    if edge < sight.capacity / sight.samples {
        list.words[edge_word(edge)] = pack_pixel(sight.first + id.xy);
        textureStore(hits, id.xy, COLOUR_LAYER, textureLoad(hits, id.xy, COLOUR_LAYER) | vec4u(HAS_EDGE));
    }
}

// Samples of one pixel that show the same surface are lit once, as a mesh's are: the first of them
// gets a point, which is drawn into them all. A point is its pixel, and then its sample's place in
// the image above a bit for each sample that it is drawn into.
@compute @workgroup_size(64)
fn find_points(@builtin(global_invocation_id) id: vec3u) {
    let edge = id.x + id.y * (EDGE_ROW / sight.samples);
    if edge == 0u {
        list.instances = 1u;
    }
    if edge >= atomicLoad(&list.edges) {
        return;
    }
    let pixel = list.words[edge_word(edge)];
    let ray = pixel_ray(vec2f(unpack_pixel(pixel)) + 0.5f);
    let start = edge * sight.samples;
    var left = 0u;
    for (var sample = 0u; sample < sight.samples; sample++) {
        left |= u32(depth_at(edge_texel(start + sample)) > 0f) << sample;
    }
    while left != 0u {
        let first = start + firstTrailingBit(left);
        var alike = 1u << firstTrailingBit(left);
        for (var others = left & ~alike; others != 0u; others &= others - 1u) {
            let sample = firstTrailingBit(others);
            alike |= u32(show_one_surface(ray, edge_texel(first), edge_texel(start + sample))) << sample;
        }
        left &= ~alike;
        let point = atomicAdd(&list.points, 1u);
        list.words[2u * point] = pixel;
        list.words[2u * point + 1u] = first << 8u | alike;
    }
}

fn show_one_surface(ray: Ray, a: vec2u, b: vec2u) -> bool {
    let t = distance_along(ray, depth_at(b));
    return abs(distance_along(ray, depth_at(a)) - t) < 4f * (sight.footprint.x + sight.footprint.y * t)
        && instance_at(a) == instance_at(b)
        && dot(normal_at(a), normal_at(b)) > CREASE;
}

// Finds the least rectangle about the hits in each patch of a shadow map, as two corners.
@compute @workgroup_size(8, 8)
fn find_patches(@builtin(global_invocation_id) id: vec3u) {
    let size = sight.end - sight.first;
    let first = id.xy * PATCH;
    if any(first >= size) {
        return;
    }
    let end = min(first + PATCH, size);
    var low = end;
    var high = first;
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            let is_hit = depth_at(vec2u(x, y)) > 0f;
            low = select(low, min(low, vec2u(x, y)), is_hit);
            high = select(high, max(high, vec2u(x, y) + 1u), is_hit);
        }
    }
    let at = 2u * (id.x + id.y * ((size.x + PATCH - 1u) / PATCH));
    list.words[at] = pack_pixel(sight.first + low);
    list.words[at + 1u] = pack_pixel(sight.first + max(low, high));
}
