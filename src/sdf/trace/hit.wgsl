
// Rays, and the images of their hits. Each shader that includes this declares `sight`.

// A view, as the tracer needs it. Positions "from the eye" are in the world, less the eye's own.
struct Sight {
    view_from_clip: mat4x4f,
    clip_from_view: mat4x4f,
    world_from_view: mat4x4f,
    // The size of the viewport, in pixels.
    size: vec2f,
    // The width of a pixel, as a + b * t along a ray.
    footprint: vec2f,
    // The pixels of the viewport that were traced. The images start at `first`.
    first: vec2u,
    end: vec2u,
    // Where the viewport is in its target.
    origin: vec2u,
    // The samples in a pixel that has an edge.
    samples: u32,
    // How many such samples there is room for.
    capacity: u32,
    // Where along a ray shapes start to count: behind the near plane for the sun's shadows.
    start: f32,
    depth_only: u32,
    // The words in each tile's mask of instances.
    tile_words: u32,
    padding: u32,
}

// The layers of an image of hits. Where the depth is 0, the rest mean nothing.
const DEPTH_LAYER = 0;
const NORMAL_LAYER = 1;
// The instance, with RECEIVES_SHADOWS.
const INSTANCE_LAYER = 2;
// Ten bits for each channel's square root, with HAS_EDGE.
const COLOUR_LAYER = 3;
const EMISSIVE_LAYER = 4;
const FINISH_LAYER = 5;

const RECEIVES_SHADOWS = 0x80000000u;
// The pixel is drawn from its samples instead.
const HAS_EDGE = 0x80000000u;
// The width of the image of edge samples.
const EDGE_ROW = 2048u;

struct Ray {
    origin: vec3f,
    direction: vec3f,
}

// In view space, from the near plane, with a unit direction.
fn pixel_ray(pixel: vec2f) -> Ray {
    let ndc = (pixel / sight.size - 0.5f) * vec2f(2f, -2f);
    let near = sight.view_from_clip * vec4f(ndc, 1f, 1f);
    // At infinity for a perspective camera, so it is never divided by its w.
    let far = sight.view_from_clip * vec4f(ndc, 0f, 1f);
    return Ray(near.xyz / near.w, normalize(far.xyz * near.w - near.xyz * far.w));
}

fn depth_along(ray: Ray, t: f32) -> f32 {
    let clip = sight.clip_from_view * vec4f(ray.origin + ray.direction * t, 1f);
    return clip.z / clip.w;
}

// The inverse of `depth_along`.
fn distance_along(ray: Ray, depth: f32) -> f32 {
    let origin = sight.clip_from_view * vec4f(ray.origin, 1f);
    let direction = sight.clip_from_view * vec4f(ray.direction, 0f);
    return (origin.z - depth * origin.w) / max(depth * direction.w - direction.z, 1e-20f);
}

fn view_position(pixel: vec2f, depth: f32) -> vec3f {
    let ray = pixel_ray(pixel);
    return ray.origin + ray.direction * distance_along(ray, depth);
}

fn from_eye(in_view: vec3f) -> vec3f {
    return (sight.world_from_view * vec4f(in_view, 0f)).xyz;
}

fn pack_pixel(pixel: vec2u) -> u32 {
    return pixel.x | pixel.y << 16u;
}

fn unpack_pixel(word: u32) -> vec2u {
    return vec2u(word & 0xffffu, word >> 16u);
}

// Where in the words of a view's list a pixel with an edge is.
fn edge_word(edge: u32) -> u32 {
    return 2u * sight.capacity + edge;
}

fn edge_texel(index: u32) -> vec2u {
    return vec2u(index % EDGE_ROW, index / EDGE_ROW);
}

// Where in its pixel a sample is: the standard patterns, a hexadecimal digit for each sample.
fn sample_offset(sample: u32) -> vec2f {
    var digits = select(vec2u(0xa2e6u, 0xea62u), vec2u(0x4cu), sight.samples == 2u);
    digits = select(digits, vec2u(0xfb135d79u, 0x1f7d39b5u), sight.samples == 8u);
    return vec2f((digits >> vec2u(sample * 4u)) & vec2u(15u)) / 16f;
}

fn signs(value: vec2f) -> vec2f {
    return select(vec2f(-1f), vec2f(1f), value >= vec2f());
}

// Normals are folded onto an octahedron.
fn pack_normal(normal: vec3f) -> u32 {
    let n = normal / dot(abs(normal), vec3f(1f));
    return pack2x16snorm(select((1f - abs(n.yx)) * signs(n.xy), n.xy, n.z >= 0f));
}

fn unpack_normal(word: u32) -> vec3f {
    let n = unpack2x16snorm(word);
    let z = 1f - abs(n.x) - abs(n.y);
    return normalize(vec3f(n - signs(n) * max(-z, 0f), z));
}

// The material, in the columns that `term_surface` gives.
fn pack_material(material: mat3x4f) -> vec3u {
    let colour = vec3u(sqrt(saturate(material[0].rgb)) * 1023f + 0.5f);
    // Nine bits a channel, and an exponent that they share.
    let light = clamp(material[1].yzw, vec3f(), vec3f(65000f));
    let power = max(floor(log2(max(max(light.r, light.g), max(light.b, 1e-9f)) * 1.002f)), -16f);
    let emissive = min(vec3u(light * exp2(8f - power) + 0.5f), vec3u(511u));
    // An even number of steps keeps the defaults, which are halves, exact.
    let finish = vec3u(saturate(vec3f(material[1].x, material[0].w, material[2].x)) * vec3f(254f, 126f, 126f) + 0.5f);
    let coat = vec2u(saturate(material[2].yz) * 30f + 0.5f);
    return vec3u(
        colour.r | colour.g << 10u | colour.b << 20u,
        emissive.r | emissive.g << 9u | emissive.b << 18u | u32(power + 16f) << 27u,
        finish.x | finish.y << 8u | finish.z << 15u | coat.x << 22u | coat.y << 27u,
    );
}

fn unpack_material(words: vec3u) -> mat3x4f {
    let colour = vec3f((words.xxx >> vec3u(0u, 10u, 20u)) & vec3u(1023u)) / 1023f;
    let emissive = vec3f((words.yyy >> vec3u(0u, 9u, 18u)) & vec3u(511u)) * exp2(f32(words.y >> 27u) - 24f);
    let finish = vec3f((words.zzz >> vec3u(0u, 8u, 15u)) & vec3u(255u, 127u, 127u)) / vec3f(254f, 126f, 126f);
    let coat = vec2f((words.zz >> vec2u(22u, 27u)) & vec2u(31u)) / 30f;
    return mat3x4f(vec4f(colour * colour, finish.y), vec4f(finish.x, emissive), vec4f(finish.z, coat, 0f));
}

