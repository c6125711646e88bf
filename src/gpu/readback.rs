//! Brings bytes back from the GPU.

use bevy::{
    image::TextureFormatPixelInfo,
    prelude::*,
    render::renderer::{RenderDevice, RenderQueue},
};

/// Waits for the rows of a texture's first layer, after all that has been submitted. None if it is
/// compressed or lacks `COPY_SRC`, or the device is lost.
pub(crate) fn read_texture(world: &World, texture: &wgpu::Texture) -> Option<Vec<u8>> {
    if texture.format().pixel_size().is_err()
        || !texture.usage().contains(wgpu::TextureUsages::COPY_SRC)
    {
        return None;
    }
    let device = world.resource::<RenderDevice>().wgpu_device();
    let mut encoder = device.create_command_encoder(&default());
    let (sender, rows) = std::sync::mpsc::channel();
    request_texture(device, &mut encoder, texture, move |read| {
        _ = sender.send(read)
    });
    world.resource::<RenderQueue>().submit([encoder.finish()]);
    device.poll(wgpu::PollType::wait_indefinitely()).ok()?;
    rows.recv().ok()?.ok()
}

/// Has `fill` record a copy into a new buffer, and gives `receive` the bytes in a later frame.
pub(crate) fn request_buffer(
    device: &wgpu::Device,
    encoder: &mut wgpu::CommandEncoder,
    size: u64,
    fill: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    receive: impl FnOnce(Result<&[u8], String>) + Send + 'static,
) {
    if size > device.limits().max_buffer_size {
        return receive(Err("it is larger than the adapter can copy".into()));
    }
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("strata readback"),
        size,
        usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
        mapped_at_creation: false,
    });
    fill(encoder, &buffer);
    let mapped = buffer.clone();
    encoder.map_buffer_on_submit(
        &buffer,
        wgpu::MapMode::Read,
        ..,
        move |result| match result {
            Ok(()) => receive(Ok(&mapped.get_mapped_range(..))),
            Err(error) => receive(Err(error.to_string())),
        },
    );
}

/// As [`request_buffer`], for the first layer of an uncompressed texture, in rows from the top.
pub(crate) fn request_texture(
    device: &wgpu::Device,
    encoder: &mut wgpu::CommandEncoder,
    texture: &wgpu::Texture,
    receive: impl FnOnce(Result<Vec<u8>, String>) + Send + 'static,
) {
    let row = texture.width() * texture.format().block_copy_size(None).unwrap_or(0);
    let padded = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
    let fill = |encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer| {
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(padded),
            ..default()
        };
        let destination = wgpu::TexelCopyBufferInfo { buffer, layout };
        let size = wgpu::Extent3d {
            depth_or_array_layers: 1,
            ..texture.size()
        };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), destination, size);
    };
    let size = u64::from(padded) * u64::from(texture.height());
    request_buffer(device, encoder, size, fill, move |bytes| {
        receive(bytes.map(|bytes| {
            let rows = bytes.chunks(padded as usize);
            Vec::from_iter(rows.map(|padded| &padded[..row as usize])).concat()
        }));
    });
}
