#define_import_path bevy_strata::effect

// What an effect can read. `uv` runs from (0, 0) at the top left of the picture to (1, 1).
// Binding 0 is the effect's component and binding 1 the global uniforms; declare those yourself.
// No function has a name like `color`: once imported, a name cannot be a field of your structs.

struct Pixel {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
}

// The part of a texture that holds a picture, in texture coordinates.
struct Window {
    origin: vec2f,
    size: vec2f,
    // The centres of its outermost pixels.
    low: vec2f,
    high: vec2f,
}

struct Frame {
    view_from_clip: mat4x4f,
    // An origin and a size, in pixels.
    area: vec4f,
    color: Window,
    layer: Window,
}

@group(0) @binding(2) var<uniform> frame: Frame;
@group(0) @binding(3) var smooth_sampler: sampler;
@group(0) @binding(4) var color_texture: texture_2d<f32>;
@group(0) @binding(5) var layer_texture: texture_2d<f32>;
@group(0) @binding(6) var history_texture: texture_2d<f32>;
#ifdef MULTISAMPLED_DEPTH
@group(0) @binding(7) var depth_texture: texture_multisampled_2d<f32>;
#else
@group(0) @binding(7) var depth_texture: texture_2d<f32>;
#endif
#ifdef MULTISAMPLED_NORMALS
@group(0) @binding(8) var normal_texture: texture_multisampled_2d<f32>;
#else
@group(0) @binding(8) var normal_texture: texture_2d<f32>;
#endif

fn sample_window(image: texture_2d<f32>, window: Window, uv: vec2f) -> vec4f {
    let at = clamp(window.origin + uv * window.size, window.low, window.high);
    return textureSampleLevel(image, smooth_sampler, at, 0.0);
}

fn texel_at(uv: vec2f) -> vec2i {
    return vec2i(frame.area.xy + clamp(uv * frame.area.zw, vec2f(0.0), frame.area.zw - 1.0));
}

// The picture's size in pixels.
fn picture_size() -> vec2f {
    return frame.area.zw;
}

// The picture so far: premultiplied, and linear unless the camera has another `CompositingSpace`.
fn color_at(uv: vec2f) -> vec4f {
    return sample_window(color_texture, frame.color, uv);
}

// The layer of the camera that `EffectLayer` names, stretched over the picture.
fn layer_at(uv: vec2f) -> vec4f {
    return sample_window(layer_texture, frame.layer, uv);
}

#ifdef HISTORY
// What this effect made in the last frame. It is transparent at first and after a resize.
fn history_at(uv: vec2f) -> vec4f {
    return textureSampleLevel(history_texture, smooth_sampler, uv, 0.0);
}
#endif

#ifdef DEPTH
// Bevy's reversed depth: 1 at the near plane, 0 where nothing was drawn.
fn depth_at(uv: vec2f) -> f32 {
    return textureLoad(depth_texture, texel_at(uv), 0).r;
}

// How far the surface is in front of the camera, in world units. Very large where there is none.
fn distance_at(uv: vec2f) -> f32 {
    let point = frame.view_from_clip * vec4f(uv.x * 2.0 - 1.0, 1.0 - uv.y * 2.0, depth_at(uv), 1.0);
    return -point.z / max(point.w, 1e-12);
}
#endif

#ifdef NORMALS
// The surface's normal in world space.
fn normal_at(uv: vec2f) -> vec3f {
    return normalize(textureLoad(normal_texture, texel_at(uv), 0).xyz * 2.0 - 1.0);
}
#endif

#ifdef COMPUTE
@group(0) @binding(9) var result_texture: texture_storage_2d<rgba16float, write>;

// The `uv` of an invocation. There is one for each pixel, in workgroups of 8 by 8.
fn uv_of(id: vec3u) -> vec2f {
    return (vec2f(id.xy) + 0.5) / picture_size();
}

// Sets a pixel of the result. Set every one: the rest hold junk.
fn store_at(id: vec3u, value: vec4f) {
    if all(vec2f(id.xy) < picture_size()) {
        textureStore(result_texture, id.xy, value);
    }
}
#endif
