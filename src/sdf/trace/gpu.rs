//! The device, and what all of the tracer's kernels have in common.

use bevy::{
    math::UVec2,
    render::render_resource::{
        BindGroupLayoutEntryBuilder,
        binding_types::{
            sampler, storage_buffer_read_only_sized, storage_buffer_sized, texture_2d,
            texture_storage_2d_array, uniform_buffer_sized,
        },
    },
};
use wgpu::{
    BindGroup, BindGroupLayout, BindingResource, Buffer, BufferUsages, ShaderStages, TextureView,
    util::DeviceExt,
};

use super::image::{self, HIT_FORMAT};

#[derive(Clone)]
pub(super) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub build_layout: BindGroupLayout,
    pub march_layout: BindGroupLayout,
    pub list_layout: BindGroupLayout,
    pub repeating: wgpu::Sampler,
    /// Stands in for a material's image until that has loaded.
    pub white: TextureView,
    /// Whether kernels write each pixel's work in place of its depth.
    pub counts_work: bool,
}

impl Gpu {
    /// Whether the tracer's kernels fit this device. They fit WebGPU's default limits.
    pub fn supports(device: &wgpu::Device) -> bool {
        let limits = device.limits();
        limits.max_compute_invocations_per_workgroup >= 64
            && limits.max_storage_buffers_per_shader_stage >= 6
            && limits.max_storage_textures_per_shader_stage >= 1
    }

    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let read = storage_buffer_read_only_sized(false, None);
        let write = storage_buffer_sized(false, None);
        let [uniform, offset] = [false, true].map(|dynamic| uniform_buffer_sized(dynamic, None));
        let hits = texture_storage_2d_array(HIT_FORMAT, wgpu::StorageTextureAccess::ReadWrite);
        let white = wgpu::TextureDescriptor {
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage: wgpu::TextureUsages::TEXTURE_BINDING,
            ..image::descriptor(UVec2::ONE, 1)
        };
        let white = device.create_texture_with_data(&queue, &white, Default::default(), &[255; 4]);
        Self {
            build_layout: layout(&device, &[read, read, write, write]),
            march_layout: layout(&device, &[uniform, offset, read, read, read, hits]),
            list_layout: layout(&device, &[uniform, write, hits]),
            repeating: device.create_sampler(&wgpu::SamplerDescriptor {
                address_mode_u: wgpu::AddressMode::Repeat,
                address_mode_v: wgpu::AddressMode::Repeat,
                mag_filter: wgpu::FilterMode::Linear,
                min_filter: wgpu::FilterMode::Linear,
                mipmap_filter: wgpu::MipmapFilterMode::Linear,
                ..Default::default()
            }),
            white: white.create_view(&Default::default()),
            counts_work: false,
            device,
            queue,
        }
    }

    /// The layout of a shape's buffers and of this many images for its materials.
    pub fn shape_layout(&self, images: usize) -> BindGroupLayout {
        let mut entries = vec![storage_buffer_read_only_sized(false, None); 3];
        entries.push(sampler(wgpu::SamplerBindingType::Filtering));
        let image = texture_2d(wgpu::TextureSampleType::Float { filterable: true });
        entries.resize(entries.len() + images, image);
        layout(&self.device, &entries)
    }

    /// Binds `resources` in order.
    pub fn bind<'a>(
        &self,
        layout: &BindGroupLayout,
        resources: impl IntoIterator<Item = BindingResource<'a>>,
    ) -> BindGroup {
        let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("sdf"),
            layout,
            entries: &Vec::from_iter((0..).zip(resources).map(entry)),
        })
    }

    pub fn buffer(&self, bytes: u64, usage: BufferUsages) -> Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("sdf"),
            size: bytes.max(16),
            usage: usage | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        })
    }

    /// Writes `bytes` to `buffer`, making a larger one first if need be.
    pub fn upload(&self, buffer: &mut Option<Buffer>, usage: BufferUsages, bytes: &[u8]) -> Buffer {
        let needed = bytes.len() as u64;
        buffer.take_if(|buffer| buffer.size() < needed);
        let buffer = buffer.get_or_insert_with(|| self.buffer(needed.next_power_of_two(), usage));
        self.queue.write_buffer(buffer, 0, bytes);
        buffer.clone()
    }

    /// The most words that one binding can have, and that a tape's address can reach.
    pub fn max_words(&self) -> u32 {
        let limits = self.device.limits();
        let bytes = (limits.max_buffer_size).min(limits.max_storage_buffer_binding_size);
        (bytes / 4).min(1 << 28) as u32
    }
}

fn layout(device: &wgpu::Device, entries: &[BindGroupLayoutEntryBuilder]) -> BindGroupLayout {
    let entries = (0..).zip(entries);
    let entries = entries.map(|(index, entry)| entry.build(index, ShaderStages::COMPUTE));
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: Some("sdf"),
        entries: &Vec::from_iter(entries),
    })
}
