//! Brings bytes back from the GPU without waiting for it.

use bevy::prelude::*;

/// Has `fill` record a copy into a new buffer, and gives `receive` the bytes in a later frame.
pub(super) fn read_buffer(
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
        label: Some("strata inspector readback"),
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

/// As [`read_buffer`], for the texels of an uncompressed texture, in rows from the top.
pub(super) fn read_texture(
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
        encoder.copy_texture_to_buffer(texture.as_image_copy(), destination, texture.size());
    };
    let size = u64::from(padded) * u64::from(texture.height());
    read_buffer(device, encoder, size, fill, move |bytes| {
        receive(bytes.map(|bytes| {
            let rows = bytes.chunks(padded as usize);
            Vec::from_iter(rows.map(|padded| &padded[..row as usize])).concat()
        }));
    });
}
