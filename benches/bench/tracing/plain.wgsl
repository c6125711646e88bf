
// Sphere tracing with no pruning: clipped to the bounds, over-relaxed, after a cone prepass.

struct View {
    world_from_view: mat4x4f,
    low: vec3f,
    // The width of a pixel at a distance of 1.
    pixel: f32,
    high: vec3f,
    // What the field is multiplied by to make a step, where it is no true distance.
    caution: f32,
    size: vec2u,
    time: f32,
}

@group(0) @binding(0) var<uniform> view: View;
@group(0) @binding(1) var<storage> table: array<vec4f>;
// For each tile of 8 x 8 pixels, how far its rays are clear.
@group(0) @binding(2) var<storage, read_write> starts: array<f32>;
// For each pixel, the distance and the packed normal.
@group(0) @binding(3) var<storage, read_write> hits: array<vec2u>;

const MISS = 1e30f;
const RELAXATION = 1.4f;

fn sdf_time() -> f32 { return view.time; }
fn sdf_param(slot: u32) -> f32 { return table[slot / 4u][slot % 4u]; }
fn sdf_texture(index: u32, uv: vec2f) -> vec4f { return vec4f(1f); }

fn direction_through(pixel: vec2f) -> vec3f {
    let offset = (pixel - vec2f(view.size) / 2f) * view.pixel;
    return normalize((view.world_from_view * vec4f(offset.x, -offset.y, -1f, 0f)).xyz);
}

fn clipped(direction: vec3f, margin: f32) -> vec2f {
    let a = (view.low - margin - view.world_from_view[3].xyz) / direction;
    let b = (view.high + margin - view.world_from_view[3].xyz) / direction;
    let near = min(a, b);
    let far = max(a, b);
    return vec2f(max(max(near.x, near.y), max(near.z, 0f)), min(min(far.x, far.y), far.z));
}

fn tile_index(tile: vec2u) -> u32 {
    return tile.x + tile.y * ((view.size.x + 7u) / 8u);
}

@compute @workgroup_size(8, 8)
fn cones(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy * 8u >= view.size) {
        return;
    }
    let eye = view.world_from_view[3].xyz;
    let direction = direction_through(vec2f(id.xy * 8u + 4u));
    let spread = 5f * view.pixel;
    let span = clipped(direction, spread * length(max(abs(view.low - eye), abs(view.high - eye))));
    var t = span.x;
    for (var step = 0u; step < 64u && t <= span.y; step++) {
        let clear = sdf_distance(eye + direction * t) * view.caution - spread * t;
        if clear < 0.25f * spread * t {
            break;
        }
        t += clear / (1f + spread);
    }
    starts[tile_index(id.xy)] = select(MISS, t, t <= span.y);
}

@compute @workgroup_size(8, 8)
fn rays(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= view.size) {
        return;
    }
    let eye = view.world_from_view[3].xyz;
    let direction = direction_through(vec2f(id.xy) + 0.5f);
    let span = clipped(direction, 0f);
    var t = max(span.x, starts[tile_index(id.xy / 8u)]);
    var relaxation = RELAXATION;
    var last = 0f;
    var found = false;
    for (var step = 0u; step < 256u && t - (relaxation - 1f) * last <= span.y; step++) {
        let value = sdf_distance(eye + direction * t);
        let radius = value * view.caution;
        if relaxation > 1f && step > 0u && radius + last < relaxation * last {
            t -= (relaxation - 1f) * last;
            relaxation = 1f;
        } else if value < 0.25f * view.pixel * t {
            found = true;
            break;
        } else {
            last = radius;
            t += relaxation * radius;
        }
    }
    var normal = vec3f();
    if found {
        for (var corner = 0u; corner < 4u; corner++) {
            let side = vec3f((vec3u(9u, 12u, 10u) >> vec3u(corner)) & vec3u(1u)) * 2f - 1f;
            normal += side * sdf_distance(eye + direction * t + side * 0.1f * view.pixel * t);
        }
        normal = normalize(normal);
    }
    hits[id.x + id.y * view.size.x] = vec2u(bitcast<u32>(select(MISS, t, found)), pack4x8snorm(normal.xyzz));
}
