// Draws one layer. Textures are loaded, not sampled, so any float format will do and a filter
// never reaches outside the layer's own part of its texture.

#import bevy_render::color_operations::{oklab_to_linear_rgb, srgb_to_linear}

// Areas are an origin and a size, in pixels.
struct Draw {
    dest: vec4f,
    source: vec4f,
    above: vec4f,
    mask: vec4f,
    opacity: f32,
}

@group(0) @binding(0) var<uniform> draw: Draw;
@group(0) @binding(1) var source: texture_2d<f32>;
@group(0) @binding(2) var above: texture_2d<f32>;
@group(0) @binding(3) var mask: texture_2d<f32>;

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2(index & 1u, index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

fn texel(image: texture_2d<f32>, area: vec4f, at: vec2f) -> vec4f {
    return textureLoad(image, vec2i(area.xy + clamp(at, vec2f(0.0), area.zw - 1.0)), 0);
}

fn bilinear(image: texture_2d<f32>, area: vec4f, uv: vec2f) -> vec4f {
    let at = uv * area.zw - 0.5;
    let corner = floor(at);
    let weight = at - corner;
    let upper = mix(texel(image, area, corner), texel(image, area, corner + vec2f(1.0, 0.0)), weight.x);
    let lower = mix(texel(image, area, corner + vec2f(0.0, 1.0)), texel(image, area, corner + 1.0), weight.x);
    return mix(upper, lower, weight.y);
}

fn decode(color: vec4f) -> vec4f {
    var scale = 1.0;
#ifdef PREMULTIPLIED
    scale = select(1.0, color.a, color.a > 0.0);
#endif
#ifdef FROM_SRGB
    return vec4f(srgb_to_linear(color.rgb / scale) * scale, color.a);
#else ifdef FROM_OKLAB
    return vec4f(oklab_to_linear_rgb(color.rgb / scale) * scale, color.a);
#else
    return color;
#endif
}

@fragment
fn fragment(@builtin(position) position: vec4f) -> @location(0) vec4f {
    let pixel = position.xy - draw.dest.xy;
    let uv = pixel / draw.dest.zw;
#ifdef LINEAR
    var color = bilinear(source, draw.source, uv);
#else ifdef NEAREST
    var color = texel(source, draw.source, floor(uv * draw.source.zw));
#else
    var color = textureLoad(source, vec2i(draw.source.xy + pixel), 0);
#endif
    color = decode(color) * draw.opacity;

#ifdef ABOVE
    let top = textureLoad(above, vec2i(draw.above.xy + pixel), 0);
    color = top + color * (1.0 - top.a);
#endif

#ifdef MASK_ALPHA
    color *= saturate(bilinear(mask, draw.mask, uv).a);
#else ifdef MASK_RED
    let shade = bilinear(mask, draw.mask, uv);
    color *= saturate(shade.r * shade.a);
#endif
    return color;
}
