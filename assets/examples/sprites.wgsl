struct Quad {
    center: vec2f,
    size: f32,
    image: u32,
}

struct Batch {
    aspect: f32,
    quads: array<Quad>,
}

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
    @location(1) @interpolate(flat) image: u32,
}

@group(0) @binding(0) var<storage> batch: Batch;
@group(0) @binding(1) var image_sampler: sampler;
@group(0) @binding(2) var images: binding_array<texture_2d<f32>>;

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) instance: u32) -> Corner {
    let quad = batch.quads[instance];
    let uv = array(vec2f(0, 0), vec2f(0, 1), vec2f(1, 0), vec2f(1, 0), vec2f(0, 1), vec2f(1, 1))[index];
    let point = quad.center + (uv - 0.5) * vec2f(quad.size, -quad.size);
    return Corner(vec4f(2.0 * point.x / batch.aspect, 2.0 * point.y, 0.0, 1.0), uv, quad.image);
}

@fragment
fn fragment(corner: Corner) -> @location(0) vec4f {
    return textureSample(images[corner.image], image_sampler, corner.uv);
}
