
// Traces the instances of one shape into a view's image of hits, over those of earlier shapes.

struct Instance {
    // The rows of the map to the shape's space from positions relative to the eye.
    object_from_eye: mat3x4f,
    grid: Grid,
    // The pixels of the viewport that it may show in: the first, and the end.
    cover: vec4u,
    // The least length in the shape's space that a unit of the world can have.
    fineness: f32,
    // Where the shape's records start in `surfaces`.
    surfaces: u32,
    flags: u32,
    version: u32,
}

struct Batch {
    // The pixels to trace, counted from `sight.first`.
    first: vec2u,
    end: vec2u,
    // The instances.
    first_instance: u32,
    end_instance: u32,
    // Traces the listed edge samples, not pixels.
    for_edges: u32,
    padding: u32,
}

// The twin of `List` in `primitives.wgsl`.
struct List {
    draw: vec4u,
    edges: u32,
    padding: array<u32, 3>,
    words: array<u32>,
}

@group(0) @binding(0) var<uniform> sight: Sight;
@group(0) @binding(1) var<uniform> batch: Batch;
@group(0) @binding(2) var<storage> instances: array<Instance>;
// For each tile of the traced pixels, a bit for each instance that may show there.
@group(0) @binding(3) var<storage> tiles: array<u32>;
@group(0) @binding(4) var<storage> list: List;
@group(0) @binding(5) var hits: texture_storage_2d_array<r32uint, read_write>;

@group(1) @binding(0) var<storage> table: array<vec4u>;
@group(1) @binding(1) var<storage> pool: array<u32>;
@group(1) @binding(2) var<storage> surfaces: array<vec4u>;
@group(1) @binding(3) var repeating: sampler;

const TILE = 64u;

// The ray through a place in the viewport, from the eye.
fn eye_ray(place: vec2f) -> Ray {
    let ray = pixel_ray(place);
    return Ray(from_eye(ray.origin), from_eye(ray.direction));
}

// Returns the course, and how long a unit of the ray is on it.
fn course_for(index: u32, ray: Ray, end: f32, stretch: ptr<function, f32>) -> Course {
    let object_from_eye = instances[index].object_from_eye;
    let along = vec4f(ray.direction, 0f) * object_from_eye;
    *stretch = length(along);
    let footprint = sight.footprint * length(ray.direction) * instances[index].fineness;
    return Course(
        vec4f(ray.origin, 1f) * object_from_eye,
        along / *stretch,
        sight.start * *stretch,
        end * *stretch,
        footprint / vec2f(1f, *stretch),
    );
}

// How far a hit at `t` moves over its surface when the ray gives way to one beside it.
fn drift(ray: Ray, beside: Ray, t: f32, normal: vec3f) -> vec3f {
    let apart = beside.origin - ray.origin + (beside.direction - ray.direction) * t;
    return apart - ray.direction * (dot(apart, normal) / min(dot(ray.direction, normal), -1e-3f));
}

// Writes all that is known of the hit at a place in the viewport but its depth.
fn describe(texel: vec2u, place: vec2f, index: u32, contact: Contact) {
    let instance = instances[index];
    let ray = eye_ray(place);
    var stretch = 1f;
    let course = course_for(index, ray, contact.t, &stretch);
    let p = course.origin + course.direction * course.end;
    var gradient = vec3f(0f, 0f, -sign(course.direction.z));
    if !FLAT {
        let reach = 0.1f * (course.footprint.x + course.footprint.y * course.end) + 5e-5f * length(p);
        gradient = tape_gradient(contact.tape, tape_length(pool[contact.tape]), instance.grid.records, p, reach);
    }
    // Across a sheet that is thinner than the samples are apart, the gradient may vanish or turn.
    gradient = select(-course.direction, gradient, dot(gradient, gradient) > 1e-12f);
    let normal = normalize(gradient);
    let world_normal = normalize((instance.object_from_eye * normal).xyz);
    let world_p = sight.world_from_view[3].xyz + ray.origin + ray.direction * contact.t;
    let spread = mat2x3f(
        drift(ray, eye_ray(place + vec2f(BESIDE, 0f)), contact.t, world_normal),
        drift(ray, eye_ray(place + vec2f(0f, BESIDE)), contact.t, world_normal),
    );
    let spot = Spot(p, world_p, normal, world_normal, -course.direction);
    let material = pack_material(pixel_surface(contact.tape, instance, spot, spread));
    textureStore(hits, texel, NORMAL_LAYER, vec4u(pack_normal(world_normal)));
    textureStore(hits, texel, INSTANCE_LAYER, vec4u(index | instance.flags));
    textureStore(hits, texel, COLOUR_LAYER, material.xxxx);
    textureStore(hits, texel, EMISSIVE_LAYER, material.yyyy);
    textureStore(hits, texel, FINISH_LAYER, material.zzzz);
}

@compute @workgroup_size(8, 8)
fn march(
    @builtin(global_invocation_id) id: vec3u,
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    // Where the hit goes, and where the ray goes through the traced pixels.
    var texel = batch.first + id.xy;
    var pixel = texel;
    var offset = vec2f(0.5f);
    if batch.for_edges != 0u {
        texel = vec2u(group.x * 64u + lane, group.y);
        let index = texel.x + texel.y * EDGE_ROW;
        if index / sight.samples >= list.edges {
            return;
        }
        pixel = unpack_pixel(list.words[edge_word(index / sight.samples)]) - sight.first;
        offset = sample_offset(index % sight.samples);
    }
    if any(pixel < batch.first) || any(pixel >= batch.end) {
        return;
    }

    var depth = 0f;
    if batch.first_instance != 0u {
        depth = bitcast<f32>(textureLoad(hits, texel, DEPTH_LAYER).x);
    }
    let in_viewport = sight.first + pixel;
    let place = vec2f(in_viewport) + offset;
    let in_view = pixel_ray(place);
    let ray = eye_ray(place);
    var nearest = Contact(min(distance_along(in_view, depth), 1e12f), 0u);
    var found = 0u;
    var stretch = 1f;

    let tiles_across = (sight.end.x - sight.first.x + TILE - 1u) / TILE;
    let mask = (pixel.x / TILE + pixel.y / TILE * tiles_across) * sight.tile_words;
    for (var word = batch.first_instance / 32u; word * 32u < batch.end_instance; word++) {
        for (var left = tiles[mask + word]; left != 0u; left &= left - 1u) {
            let index = word * 32u + firstTrailingBit(left);
            let cover = instances[index].cover;
            let is_covered = all(in_viewport >= cover.xy) & all(in_viewport < cover.zw);
            if !is_covered | (index < batch.first_instance) | (index >= batch.end_instance) {
                continue;
            }
            let contact = follow(instances[index].grid, course_for(index, ray, nearest.t, &stretch));
            if contact.tape != 0u && contact.t < nearest.t * stretch {
                nearest = Contact(contact.t / stretch, contact.tape);
                found = index;
            }
        }
    }

    if COUNTS_WORK {
        textureStore(hits, texel, DEPTH_LAYER, vec4u(min(work.x, 0x3ffu) | (min(work.y, 0xfffffu) << 10u)));
        return;
    }
    if nearest.tape != 0u {
        depth = max(depth_along(in_view, nearest.t), 1e-30f);
        if sight.depth_only == 0u {
            describe(texel, place, found, nearest);
        }
    }
    if nearest.tape != 0u || batch.first_instance == 0u {
        textureStore(hits, texel, DEPTH_LAYER, vec4u(bitcast<u32>(depth)));
    }
}
