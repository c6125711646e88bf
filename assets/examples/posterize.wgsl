#import bevy_strata::effect::{Pixel, color_at}

@group(0) @binding(0) var<uniform> shades: f32;

@fragment
fn fragment(pixel: Pixel) -> @location(0) vec4f {
    let before = color_at(pixel.uv);
    let brightest = max(max(before.r, before.g), max(before.b, 1e-6));
    // Steps in the square root look about even.
    let shade = ceil(sqrt(brightest) * shades) / shades;
    return vec4f(before.rgb * shade * shade / brightest, before.a);
}
