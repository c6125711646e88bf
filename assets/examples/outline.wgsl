#import bevy_strata::effect::{Pixel, color_at, layer_at, picture_size}

struct Outline {
    color: vec4f,
    width: f32,
}

@group(0) @binding(0) var<uniform> outline: Outline;

const TAPS = 16;

@fragment
fn fragment(pixel: Pixel) -> @location(0) vec4f {
    var nearby = 0.0;
    for (var tap = 0; tap < TAPS; tap++) {
        let angle = radians(360.0) * f32(tap) / f32(TAPS);
        let offset = vec2f(cos(angle), sin(angle)) * outline.width / picture_size();
        nearby = max(nearby, layer_at(pixel.uv + offset).a);
    }
    return mix(color_at(pixel.uv), outline.color, saturate(nearby - layer_at(pixel.uv).a));
}
