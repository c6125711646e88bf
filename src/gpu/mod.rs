//! Bindings and pipelines that turn a user's mistakes into errors, where wgpu would quit the app.

mod bindings;
mod pipeline;
mod readback;
mod shaders;
mod waiting;

use bevy::{prelude::*, render::renderer::RenderDevice, tasks::futures::now_or_never};

pub use bindings::{BindGroups, Binding, Bindings, Bound};
pub use pipeline::{LiveComputePipeline, LivePipeline, LiveRenderPipeline};
pub(crate) use readback::read_texture;
#[cfg(feature = "inspector")]
pub(crate) use readback::{request_buffer, request_texture};
pub(crate) use shaders::Shaders;
pub(crate) use waiting::WaitingPipelines;

/// Why a node or a module drew nothing in this frame. The rest of the frame goes on.
///
/// Any error converts into it with `?`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeError {
    /// Something that it needs is not there yet. This is not reported.
    NotReady,
    /// It failed. The message is logged once, with the node's name.
    Failed(String),
}

impl NodeError {
    /// A failure with this message.
    pub fn failed(message: impl ToString) -> Self {
        Self::Failed(message.to_string())
    }
}

impl<E: std::error::Error> From<E> for NodeError {
    fn from(error: E) -> Self {
        Self::failed(error)
    }
}

/// What nodes and modules return.
pub type NodeResult<T = ()> = Result<T, NodeError>;

/// Runs `create`, and returns wgpu's objection to it, if any, before Bevy's error handler sees it.
pub fn checked<T>(device: &RenderDevice, create: impl FnOnce() -> T) -> NodeResult<T> {
    let scope = device
        .wgpu_device()
        .push_error_scope(wgpu::ErrorFilter::Validation);
    let created = create();
    match now_or_never(scope.pop()).flatten() {
        Some(error) => Err(error.into()),
        None => Ok(created),
    }
}

pub(crate) fn build(render_app: &mut SubApp) {
    shaders::build(render_app);
    pipeline::build(render_app);
}

/// Begins a pass that draws into one texture and stores it.
pub fn color_pass<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    label: &str,
    view: &wgpu::TextureView,
    load: wgpu::LoadOp<wgpu::Color>,
) -> wgpu::RenderPass<'a> {
    let attachment = wgpu::RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target: None,
        ops: wgpu::Operations {
            load,
            store: wgpu::StoreOp::Store,
        },
    };
    attachment_pass(encoder, label, attachment)
}

/// Begins a pass with one colour attachment.
pub fn attachment_pass<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    label: &str,
    attachment: wgpu::RenderPassColorAttachment,
) -> wgpu::RenderPass<'a> {
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        label: Some(label),
        color_attachments: &[Some(attachment)],
        ..default()
    })
}

/// The shader definitions whose flag is set.
pub(crate) fn defs<const N: usize>(flags: [(&str, bool); N]) -> Vec<bevy::shader::ShaderDefVal> {
    flags
        .into_iter()
        .filter(|(_, set)| *set)
        .map(|(name, _)| name.into())
        .collect()
}
