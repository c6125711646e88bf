#import bevy_strata::effect::{Pixel, color_at}

// The graph's global uniforms.
@group(0) @binding(1) var<uniform> edge: f32;

@fragment
fn fragment(pixel: Pixel) -> @location(0) vec4f {
    let before = color_at(pixel.uv);
    let grey = vec3f(dot(before.rgb, vec3f(0.2126, 0.7152, 0.0722)));
    return vec4f(select(before.rgb, grey, pixel.uv.x < edge), before.a);
}
