//! Uniforms that the graph sets once a frame and any node's shader reads.

use bevy::{
    prelude::*,
    render::{
        render_resource::{encase::internal::WriteInto, *},
        renderer::{RenderDevice, RenderQueue},
    },
};

use crate::gpu::Binding;

/// The render world's buffer of global uniforms, set by
/// [`FrameStart::set_globals`](super::FrameStart::set_globals). It holds zeros until then.
#[derive(Resource)]
pub struct GlobalUniforms {
    buffer: Buffer,
    bytes: Vec<u8>,
    revision: u64,
}

impl GlobalUniforms {
    /// The most bytes that it holds.
    pub const SIZE: u64 = 4096;
    /// Its declaration. A shader may read any struct of up to [`SIZE`](Self::SIZE) bytes from it.
    pub const BINDING: Binding = Binding::Uniform(Self::SIZE);

    /// The buffer to bind.
    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    /// A number that grows whenever the values change.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub(crate) fn encode<T: ShaderType + WriteInto>(value: &T) -> Vec<u8> {
        let mut bytes = encase::StorageBuffer::new(Vec::new());
        // Writing into a `Vec` fails only when memory runs out.
        let _ = bytes.write(value);
        bytes.into_inner()
    }

    pub(super) fn write(&mut self, queue: &RenderQueue, mut bytes: Vec<u8>) {
        bytes.resize(Self::SIZE as usize, 0);
        if bytes != self.bytes {
            queue.write_buffer(&self.buffer, 0, &bytes);
            self.bytes = bytes;
            self.revision += 1;
        }
    }
}

impl FromWorld for GlobalUniforms {
    fn from_world(world: &mut World) -> Self {
        let buffer = world
            .resource::<RenderDevice>()
            .create_buffer(&BufferDescriptor {
                label: Some("strata globals"),
                size: Self::SIZE,
                usage: BufferUsages::UNIFORM | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            });
        let bytes = vec![0; Self::SIZE as usize];
        Self {
            buffer,
            bytes,
            revision: 0,
        }
    }
}
