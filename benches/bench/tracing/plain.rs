//! The baseline: a tuned sphere tracer that evaluates the whole field at every step.

use bevy::math::{Mat4, UVec2, Vec3, bounding::Aabb3d};
use bytemuck::{Pod, Zeroable};
use wgpu::BufferUsages as Usages;

/// The twin of `View` in `plain.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct View {
    world_from_view: Mat4,
    low: Vec3,
    pixel: f32,
    high: Vec3,
    caution: f32,
    size: UVec2,
    time: f32,
    padding: f32,
}

pub struct Plain {
    device: wgpu::Device,
    queue: wgpu::Queue,
    view: View,
    /// The view, the table, the cones' results and the hits.
    buffers: [wgpu::Buffer; 4],
    bindings: wgpu::BindGroup,
    pipelines: [wgpu::ComputePipeline; 2],
}

impl Plain {
    /// `field` defines `sdf_distance`.
    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        field: &str,
        bounds: Aabb3d,
        size: UVec2,
        pixel: f32,
    ) -> Self {
        let module = wgpu::ShaderModuleDescriptor {
            label: Some("plain"),
            source: wgpu::ShaderSource::Wgsl(
                format!("{field}{}", include_str!("plain.wgsl")).into(),
            ),
        };
        // SAFETY: the loops are counted and the buffers cover every index. The tracer's own
        // shaders run without checks too.
        #[allow(unsafe_code)]
        let module = unsafe {
            device.create_shader_module_trusted(module, wgpu::ShaderRuntimeChecks::unchecked())
        };

        let pixels = u64::from(size.element_product());
        let storage = |read_only| wgpu::BufferBindingType::Storage { read_only };
        let kinds = [
            (
                size_of::<View>() as u64,
                Usages::UNIFORM,
                wgpu::BufferBindingType::Uniform,
            ),
            (1 << 18, Usages::STORAGE, storage(true)),
            (pixels, Usages::STORAGE, storage(false)),
            (
                8 * pixels,
                Usages::STORAGE | Usages::COPY_SRC,
                storage(false),
            ),
        ];
        let buffers = kinds.map(|(size, usage, _)| buffer(device, size, usage));
        let entry = |(binding, (_, _, ty))| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        };
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &Vec::from_iter((0..).zip(kinds).map(entry)),
        });
        let entries =
            (0..).zip(&buffers).map(
                |(binding, buffer): (_, &wgpu::Buffer)| wgpu::BindGroupEntry {
                    binding,
                    resource: buffer.as_entire_binding(),
                },
            );
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries: &Vec::from_iter(entries),
        });
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&layout)],
            ..Default::default()
        });
        let pipelines = ["cones", "rays"].map(|name| {
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(name),
                layout: Some(&layout),
                module: &module,
                entry_point: Some(name),
                compilation_options: Default::default(),
                cache: None,
            })
        });
        Self {
            device: device.clone(),
            queue: queue.clone(),
            view: View {
                low: bounds.min.into(),
                high: bounds.max.into(),
                pixel,
                size,
                ..View::zeroed()
            },
            buffers,
            bindings,
            pipelines,
        }
    }

    /// Submits one picture. Steps are `caution` times the field.
    pub fn trace(&self, world_from_view: Mat4, time: f32, caution: f32, table: &[u8]) {
        let view = View {
            world_from_view,
            time,
            caution,
            ..self.view
        };
        self.queue
            .write_buffer(&self.buffers[0], 0, bytemuck::bytes_of(&view));
        self.queue.write_buffer(&self.buffers[1], 0, table);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_bind_group(0, &self.bindings, &[]);
        for (pipeline, width) in self.pipelines.iter().zip([64, 8]) {
            pass.set_pipeline(pipeline);
            pass.dispatch_workgroups(view.size.x.div_ceil(width), view.size.y.div_ceil(width), 1);
        }
        drop(pass);
        self.queue.submit([encoder.finish()]);
    }

    /// Each pixel's distance in the last picture; infinity for a miss.
    pub fn distances(&self) -> Vec<f32> {
        let hits = &self.buffers[3];
        let copy = buffer(&self.device, hits.size(), Usages::MAP_READ);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(hits, 0, &copy, 0, None);
        encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., |_| {});
        self.queue.submit([encoder.finish()]);
        self.device
            .poll(wgpu::PollType::wait_indefinitely())
            .expect("a working device");
        let hits: Vec<[f32; 2]> = bytemuck::pod_collect_to_vec(&copy.get_mapped_range(..));
        hits.iter()
            .map(|&[t, _]| if t < 1e30 { t } else { f32::INFINITY })
            .collect()
    }
}

fn buffer(device: &wgpu::Device, size: u64, usage: Usages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage: usage | Usages::COPY_DST,
        mapped_at_creation: false,
    })
}
