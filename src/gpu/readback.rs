//! Copies a texture to the CPU, and waits for it.

use bevy::{
    image::TextureFormatPixelInfo,
    prelude::*,
    render::{
        render_resource::*,
        renderer::{RenderDevice, RenderQueue},
    },
};

/// The rows of a texture's first layer after all that has been submitted. None if it is compressed
/// or lacks `COPY_SRC`, or the device is lost.
pub(crate) fn read_texture(world: &World, texture: &wgpu::Texture) -> Option<Vec<u8>> {
    let pixel = texture
        .format()
        .pixel_size()
        .ok()
        .filter(|_| texture.usage().contains(TextureUsages::COPY_SRC))?;
    let row = texture.width() as usize * pixel;
    let padded_row = RenderDevice::align_copy_bytes_per_row(row);
    let size = Extent3d {
        depth_or_array_layers: 1,
        ..texture.size()
    };

    let device = world.resource::<RenderDevice>();
    let buffer = device.create_buffer(&BufferDescriptor {
        label: Some("strata readback"),
        size: padded_row as u64 * u64::from(size.height),
        usage: BufferUsages::COPY_DST | BufferUsages::MAP_READ,
        mapped_at_creation: false,
    });
    let layout = TexelCopyBufferLayout {
        bytes_per_row: Some(padded_row as u32),
        ..default()
    };
    let mut encoder = device.create_command_encoder(&default());
    encoder.copy_texture_to_buffer(
        texture.as_image_copy(),
        TexelCopyBufferInfo {
            buffer: &buffer,
            layout,
        },
        size,
    );
    world.resource::<RenderQueue>().submit([encoder.finish()]);
    buffer.map_async(MapMode::Read, .., |_| {});
    device.poll(PollType::wait_indefinitely()).ok()?;
    let padded = buffer.get_mapped_range(..);
    Some(
        padded
            .chunks(padded_row)
            .flat_map(|padded| &padded[..row])
            .copied()
            .collect(),
    )
}
