#import bevy_strata::effect::{Pixel, color_at, normal_at, picture_size, distance_at}

struct Ink {
    color: vec3f,
    width: f32,
}

@group(0) @binding(0) var<uniform> ink: Ink;

fn is_edge(a: vec2f, b: vec2f) -> bool {
    let steps_back = abs(log(distance_at(a) / distance_at(b))) > 0.08;
    return steps_back || distance(normal_at(a), normal_at(b)) > 0.6;
}

@fragment
fn fragment(pixel: Pixel) -> @location(0) vec4f {
    let uv = pixel.uv;
    let reach = ink.width / picture_size();
    if is_edge(uv, uv + vec2f(reach.x, 0.0)) || is_edge(uv, uv + vec2f(0.0, reach.y)) {
        return vec4f(ink.color, 1.0);
    }
    return color_at(uv);
}
