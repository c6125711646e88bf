//! Runs a shape's generated WGSL at given points.

use bevy::math::Vec3;
use wgpu::{BufferUsages, util::DeviceExt};

use super::{
    Compiled,
    ir::{Hit, Surface, Uniforms},
    wgsl,
};

/// How many points go in one dispatch, which keeps within WebGPU's default limits.
const BATCH: usize = 1 << 18;
const WORKGROUP: usize = 64;

const DISTANCE: &str = "outputs[index] = sdf_distance(point(index));";
const SURFACE: &str = "let at = index * 5u;
    let s = sdf_surface(point(at), point(at + 1u), point(at + 2u), point(at + 3u), point(at + 4u));
    var channels = array(s.color.r, s.color.g, s.color.b, s.metallic, s.roughness,
        s.emissive.r, s.emissive.g, s.emissive.b, s.reflectance, s.clearcoat, s.clearcoat_roughness);
    for (var channel = 0u; channel < 11u; channel++) {
        outputs[index * 11u + channel] = channels[channel];
    }";

/// The GPU's twin of the [`Evaluator`](super::ir::Evaluator), for checks and tools: it waits for
/// each answer. Every image is white to it.
pub struct GpuSampler {
    device: wgpu::Device,
    queue: wgpu::Queue,
    shape: String,
    pipelines: [Option<wgpu::ComputePipeline>; 2],
}

impl GpuSampler {
    /// Prepares to sample `shape` on a device that has compute shaders.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue, shape: &Compiled) -> Self {
        Self {
            device: device.clone(),
            queue: queue.clone(),
            shape: shape.wgsl.clone(),
            pipelines: [None, None],
        }
    }

    /// The signed distance at each point.
    pub fn distances(
        &mut self,
        points: &[Vec3],
        uniforms: Uniforms,
    ) -> Result<Vec<f32>, wgpu::PollError> {
        let pipeline = self.pipeline(0, DISTANCE, 1);
        self.run(&pipeline, points, (1, 1), uniforms)
    }

    /// The material at each hit.
    pub fn surfaces(
        &mut self,
        hits: &[Hit],
        uniforms: Uniforms,
    ) -> Result<Vec<Surface<f32>>, wgpu::PollError> {
        let vectors = |hit: &Hit| {
            [
                hit.position,
                hit.world_position,
                hit.normal,
                hit.world_normal,
                hit.to_eye,
            ]
        };
        let vectors: Vec<_> = hits.iter().flat_map(vectors).collect();
        let pipeline = self.pipeline(1, SURFACE, 11);
        let channels = self.run(&pipeline, &vectors, (5, 11), uniforms)?;
        Ok(channels
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(Surface::from_channels)
            .collect())
    }

    fn pipeline(
        &mut self,
        place: usize,
        statements: &str,
        outputs: usize,
    ) -> wgpu::ComputePipeline {
        let build = || {
            let source = format!(
                "{}{}
                @group(0) @binding(1) var<storage> inputs: array<f32>;
                @group(0) @binding(2) var<storage, read_write> outputs: array<f32>;

                fn point(index: u32) -> vec3f {{
                    let first = index * 3u;
                    return vec3f(inputs[first], inputs[first + 1u], inputs[first + 2u]);
                }}

                @compute @workgroup_size({WORKGROUP})
                fn main(@builtin(global_invocation_id) id: vec3u) {{
                    // This keeps the binding in the layout of a shape that does not read it.
                    _ = sdf_time();
                    let index = id.x;
                    if index * {outputs}u < arrayLength(&outputs) {{ {statements} }}
                }}",
                wgsl::BUFFER_HOST,
                self.shape,
            );
            let module = self
                .device
                .create_shader_module(wgpu::ShaderModuleDescriptor {
                    label: Some("sdf sampler"),
                    source: wgpu::ShaderSource::Wgsl(source.into()),
                });
            self.device
                .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: Some("sdf sampler"),
                    layout: None,
                    module: &module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    cache: None,
                })
        };
        self.pipelines[place].get_or_insert_with(build).clone()
    }

    /// Each sample takes `inputs` vectors and gives `outputs` numbers.
    fn run(
        &self,
        pipeline: &wgpu::ComputePipeline,
        vectors: &[Vec3],
        (inputs, outputs): (usize, usize),
        uniforms: Uniforms,
    ) -> Result<Vec<f32>, wgpu::PollError> {
        let buffer = |numbers: &[f32], usage| {
            self.device
                .create_buffer_init(&wgpu::util::BufferInitDescriptor {
                    label: Some("sdf sampler"),
                    contents: bytemuck::cast_slice(numbers),
                    usage,
                })
        };
        // A binding cannot be empty, so there is a spare slot.
        let uniforms = buffer(
            &[&[uniforms.time], uniforms.params, &[0.0]].concat(),
            BufferUsages::STORAGE,
        );
        let mut results = Vec::new();
        for batch in vectors.chunks(BATCH * inputs) {
            let samples = batch.len() / inputs;
            let zeros = vec![0.0; samples * outputs];
            let numbers: Vec<_> = batch.iter().flat_map(Vec3::to_array).collect();
            let input = buffer(&numbers, BufferUsages::STORAGE);
            let output = buffer(&zeros, BufferUsages::STORAGE | BufferUsages::COPY_SRC);
            let readback = buffer(&zeros, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
            let entries = [(0, &uniforms), (1, &input), (2, &output)].map(|(binding, buffer)| {
                let resource = buffer.as_entire_binding();
                wgpu::BindGroupEntry { binding, resource }
            });
            let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: Some("sdf sampler"),
                layout: &pipeline.get_bind_group_layout(0),
                entries: &entries,
            });
            let mut encoder = self.device.create_command_encoder(&Default::default());
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &bindings, &[]);
            pass.dispatch_workgroups(samples.div_ceil(WORKGROUP) as u32, 1, 1);
            drop(pass);
            encoder.copy_buffer_to_buffer(&output, 0, &readback, 0, None);
            self.queue.submit([encoder.finish()]);
            let (sender, mapped) = std::sync::mpsc::channel();
            readback.map_async(wgpu::MapMode::Read, .., move |result| {
                _ = sender.send(result)
            });
            self.device.poll(wgpu::PollType::wait_indefinitely())?;
            if mapped.recv() != Ok(Ok(())) {
                return Err(wgpu::PollError::Timeout);
            }
            results.extend(bytemuck::pod_collect_to_vec::<u8, f32>(
                &readback.get_mapped_range(..),
            ));
        }
        Ok(results)
    }
}
