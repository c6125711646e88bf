// Draws traced hits into Bevy's passes, with one triangle or with what `primitives.wgsl` has listed.

#ifdef LIT
#import bevy_pbr::pbr_functions::{apply_pbr_lighting, calculate_view, main_pass_post_lighting_processing}
#ifdef SCREEN_SPACE_AMBIENT_OCCLUSION
#import bevy_pbr::{
    lighting::perceptualRoughnessToRoughness,
    mesh_view_bindings::screen_space_ambient_occlusion_texture,
    ssao_utils::ssao_multibounce,
}
#endif
#endif
#ifdef WRITES_GBUFFER
#import bevy_pbr::pbr_deferred_functions::deferred_gbuffer_from_pbr_input
#endif
#import bevy_pbr::{
    mesh_types::MESH_FLAGS_SHADOW_RECEIVER_BIT,
    pbr_types::{PbrInput, STANDARD_MATERIAL_FLAGS_FOG_ENABLED_BIT, pbr_input_new},
}

@group(#{HITS_GROUP}) @binding(0) var<uniform> sight: Sight;
@group(#{HITS_GROUP}) @binding(1) var hits: texture_2d_array<u32>;
#ifdef WRITES_MOTION
// The projection without jitter, and then each instance's map from view space to where its points
// were in clip space a frame ago.
@group(#{HITS_GROUP}) @binding(2) var<storage> motions: array<mat4x4f>;
#endif

struct Fragment {
    @builtin(position) position: vec4f,
#ifdef EDGES
    // The sample's place in its image, and a bit for each sample that it is drawn into.
    @location(0) @interpolate(flat) edge: vec2u,
#endif
}

struct Output {
#ifdef UNLIT
    @location(0) colour: vec4f,
#else
    @builtin(frag_depth) depth: f32,
#ifdef EDGES
    @builtin(sample_mask) samples: u32,
#endif
#endif
#ifdef LIT
    @location(0) colour: vec4f,
#endif
#ifdef WRITES_NORMAL
    @location(0) normal: vec4f,
#endif
#ifdef WRITES_MOTION
    @location(1) motion: vec2f,
#endif
#ifdef WRITES_GBUFFER
    @location(2) gbuffer: vec4u,
    @location(3) lighting_pass: u32,
#endif
}

fn in_clip_space(pixel: vec2f) -> vec4f {
    return vec4f((pixel / sight.size - 0.5f) * vec2f(2f, -2f), 0.5f, 1f);
}

#ifdef EDGES
@vertex
fn vertex(@location(0) point: vec2u) -> Fragment {
    return Fragment(in_clip_space(vec2f(unpack_pixel(point.x)) + 0.5f), vec2u(point.y >> 8u, point.y & 255u));
}
#else ifdef PATCHES
@vertex
fn vertex(@builtin(vertex_index) index: u32, @location(0) corners: vec2u) -> Fragment {
    let is_far = vec2u(index & 1u, index >> 1u) != vec2u();
    return Fragment(in_clip_space(vec2f(select(unpack_pixel(corners.x), unpack_pixel(corners.y), is_far))));
}
#else
@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Fragment {
    return Fragment(vec4f(vec2f(vec2u(index & 1u, index >> 1u)) * 4f - 1f, 0.5f, 1f));
}
#endif

fn load(texel: vec2u, layer: i32) -> u32 {
    return textureLoad(hits, texel, layer, 0).x;
}

fn surface(texel: vec2u, frag_coord: vec4f, in_view: vec3f) -> PbrInput {
    let material = unpack_material(vec3u(load(texel, COLOUR_LAYER), load(texel, EMISSIVE_LAYER), load(texel, FINISH_LAYER)));
    var pbr = pbr_input_new();
    pbr.material.base_color = vec4f(material[0].rgb, 1f);
    pbr.material.metallic = material[0].w;
    pbr.material.perceptual_roughness = material[1].x;
    pbr.material.emissive = vec4f(material[1].yzw, 0f);
    pbr.material.reflectance = material[2].xxx;
    pbr.material.clearcoat = material[2].y;
    pbr.material.clearcoat_perceptual_roughness = material[2].z;
    pbr.material.flags |= STANDARD_MATERIAL_FLAGS_FOG_ENABLED_BIT;
    pbr.flags = select(0u, MESH_FLAGS_SHADOW_RECEIVER_BIT, load(texel, INSTANCE_LAYER) >= RECEIVES_SHADOWS);
    pbr.frag_coord = frag_coord;
    pbr.world_position = sight.world_from_view * vec4f(in_view, 1f);
    pbr.world_normal = unpack_normal(load(texel, NORMAL_LAYER));
    pbr.N = pbr.world_normal;
    pbr.clearcoat_N = pbr.N;
    pbr.is_orthographic = sight.clip_from_view[3].w == 1f;
    return pbr;
}

#ifdef LIT
fn light(surface: PbrInput) -> vec4f {
    var pbr = surface;
    pbr.V = calculate_view(pbr.world_position, pbr.is_orthographic);
#ifdef SCREEN_SPACE_AMBIENT_OCCLUSION
    let open = textureLoad(screen_space_ambient_occlusion_texture, vec2i(pbr.frag_coord.xy), 0).r;
    pbr.diffuse_occlusion = min(vec3f(1f), ssao_multibounce(open, pbr.material.base_color.rgb));
    // Specular occlusion as Bevy's materials estimate it (Lagarde and de Rousiers, 2014).
    let lobe = exp2(-16f * perceptualRoughnessToRoughness(pbr.material.perceptual_roughness) - 1f);
    pbr.specular_occlusion = saturate(pow(max(dot(pbr.N, pbr.V), 0.0001f) + open, lobe) - 1f + open);
#endif
    return main_pass_post_lighting_processing(pbr, apply_pbr_lighting(pbr));
}
#endif

@fragment
fn fragment(in: Fragment) -> Output {
    var out: Output;
    let pixel = vec2u(in.position.xy) - sight.origin;
#ifdef EDGES
    let texel = edge_texel(in.edge.x);
    let offset = sample_offset(in.edge.x % sight.samples);
    let weight = f32(countOneBits(in.edge.y)) / f32(sight.samples);
#else
    let texel = pixel - sight.first;
    let offset = vec2f(0.5f);
    let weight = 1f;
#endif
    let depth = bitcast<f32>(load(texel, DEPTH_LAYER));
    if depth <= 0f {
        discard;
    }
#ifdef SKIPS_EDGES
    if load(texel, COLOUR_LAYER) >= HAS_EDGE {
        discard;
    }
#endif

    let in_view = view_position(vec2f(pixel) + offset, depth);
    // The sun's shadows keep what is in front of the near plane, flattened onto it.
    let frag_coord = vec4f(in.position.xy, min(depth, 1f), 1f);
#ifdef UNLIT
    let material = surface(texel, frag_coord, in_view).material;
    out.colour = vec4f(material.base_color.rgb + material.emissive.rgb, 1f) * weight;
#else
    out.depth = frag_coord.z;
#ifdef EDGES
    out.samples = in.edge.y;
#endif
#endif
#ifdef LIT
    out.colour = light(surface(texel, frag_coord, in_view));
#endif
#ifdef WRITES_NORMAL
    out.normal = vec4f(unpack_normal(load(texel, NORMAL_LAYER)) * 0.5f + 0.5f, 1f);
#endif
#ifdef WRITES_MOTION
    let now = motions[0] * vec4f(in_view, 1f);
    let before = motions[1u + (load(texel, INSTANCE_LAYER) & ~RECEIVES_SHADOWS)] * vec4f(in_view, 1f);
    out.motion = (now.xy / now.w - before.xy / before.w) * vec2f(0.5f, -0.5f);
#endif
#ifdef WRITES_GBUFFER
    let pbr = surface(texel, frag_coord, in_view);
    out.gbuffer = deferred_gbuffer_from_pbr_input(pbr);
    out.lighting_pass = pbr.material.deferred_lighting_pass_id;
#endif
    return out;
}
