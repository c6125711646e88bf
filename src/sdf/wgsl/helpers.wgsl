fn sdf_div(a: f32, b: f32) -> f32 {
    return select(a / b, 0f, b == 0f);
}

fn sdf_atan2(y: f32, x: f32) -> f32 {
    return select(atan2(y, x), select(0f, 3.1415927f, x < 0f), y == 0f);
}

fn sdf_mix(a: f32, b: f32, t: f32) -> f32 {
    return a * (1f - t) + b * t;
}

fn sdf_union(a: f32, b: f32, k: f32) -> f32 {
    let overlap = max(k - abs(a - b), 0f);
    return min(a, b) - overlap * overlap * 0.25f / max(k, 1e-30f);
}

fn sdf_share(a: f32, b: f32, k: f32) -> f32 {
    return select(f32(b < a), saturate(0.5f + 0.5f * (a - b) / max(k, 1e-30f)), k > 0f);
}

fn sdf_hash(x: f32, y: f32, z: f32) -> f32 {
    let value = vec3f(x, y, z);
    let whole = bitcast<vec3u>(vec3i(clamp(floor(value), vec3f(-2e9f), vec3f(2e9f))));
    let key = whole * 4096u + vec3u((value - floor(value)) * 4096f + 0.5f);
    return f32(sdf_scramble(sdf_scramble(sdf_scramble(0x9e3779b9u ^ key.x) ^ key.y) ^ key.z) >> 8u) / 16777216f;
}
fn sdf_scramble(key: u32) -> u32 {
    let once = (key ^ (key >> 16u)) * 0x85ebca6bu;
    let twice = (once ^ (once >> 13u)) * 0xc2b2ae35u;
    return twice ^ (twice >> 16u);
}
