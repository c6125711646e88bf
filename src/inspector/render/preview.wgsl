// Turns part of any float or depth texture into something to look at.

#import bevy_render::color_operations::{oklab_to_linear_rgb, srgb_to_linear}

// Areas are an origin and a size, in pixels.
struct Preview {
    source: vec4f,
    dest: vec4f,
    // 1 for each channel that is shown.
    channels: vec4f,
    // The values of black and white.
    range: vec2f,
    space: u32,
    scale: u32,
}

const SRGB = 1u;
const OKLAB = 2u;

const LOGARITHMIC = 1u;
const RAW = 2u;

@group(0) @binding(0) var<uniform> preview: Preview;
#ifdef MULTISAMPLED
@group(0) @binding(1) var source: texture_multisampled_2d<f32>;
#else
@group(0) @binding(1) var source: texture_2d<f32>;
#endif

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(f32(index & 1u) * 4.0 - 1.0, f32(index >> 1u) * 4.0 - 1.0, 0.0, 1.0);
}

fn linear_texel(at: vec2f) -> vec4f {
    let texel = textureLoad(source, vec2i(preview.source.xy + min(at, preview.source.zw - 1.0)), 0);
    let alpha = select(1.0, texel.a, texel.a > 0.0);
    switch preview.space {
        case SRGB: { return vec4f(srgb_to_linear(texel.rgb / alpha) * alpha, texel.a); }
        case OKLAB: { return vec4f(oklab_to_linear_rgb(texel.rgb / alpha) * alpha, texel.a); }
        default: { return texel; }
    }
}

fn level(value: vec3f) -> vec3f {
    let white = preview.range.y;
    if preview.scale == LOGARITHMIC {
        let black = max(preview.range.x, white / 4096.0);
        let stops = log2(max(value, vec3f(black)) / black) / max(log2(white / black), 1e-9);
        // The target encodes as sRGB, and equal ratios should look equal.
        return srgb_to_linear(saturate(stops));
    }
    return saturate((value - preview.range.x) / max(white - preview.range.x, 1e-9));
}

fn shade(texel: vec4f) -> vec4f {
    let shown = texel * preview.channels;
    if dot(preview.channels, vec4f(1.0)) == 1.0 {
        return vec4f(level(vec3f(dot(shown, vec4f(1.0)))), 1.0);
    }
    let alpha = select(1.0, saturate(texel.a), preview.channels.a > 0.0);
    return vec4f(level(texel.rgb) * preview.channels.rgb, alpha);
}

@fragment
fn fragment(@builtin(position) position: vec4f) -> @location(0) vec4f {
    let texels = preview.source.zw / preview.dest.zw;
    let corner = floor(position.xy - preview.dest.xy) * texels;
    if preview.scale == RAW {
        return linear_texel(corner);
    }
    let taps = vec2u(clamp(ceil(texels), vec2f(1.0), vec2f(3.0)));
    var sum = vec4f();
    for (var tap = 0u; tap < taps.x * taps.y; tap++) {
        let within = (vec2f(vec2(tap % taps.x, tap / taps.x)) + 0.5) / vec2f(taps);
        sum += shade(linear_texel(corner + within * texels));
    }
    return sum / f32(taps.x * taps.y);
}
