//! Bind groups from a declaration.

use std::{borrow::Cow, num::NonZero};

use bevy::{
    prelude::*,
    render::{
        render_resource::{binding_types::*, *},
        renderer::RenderDevice,
        texture::FallbackImageZero,
    },
};

use smallvec::SmallVec;

use super::{NodeError, NodeResult, checked};

/// The kind of one binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// A uniform buffer of at least this many bytes.
    Uniform(u64),
    /// A storage buffer that shaders read.
    Storage,
    /// A storage buffer that shaders read and write.
    StorageMut,
    /// A `texture_2d<f32>` that can be sampled.
    Texture,
    /// A `texture_2d<f32>` that is only loaded, so of any float or depth format.
    UnfilteredTexture,
    /// A `texture_multisampled_2d<f32>`.
    MultisampledTexture,
    /// A `texture_storage_2d` that shaders write.
    StorageTexture(TextureFormat),
    /// A filtering sampler.
    Sampler,
    /// A `binding_array<texture_2d<f32>>` of up to this many textures. It needs the adapter feature
    /// `TEXTURE_BINDING_ARRAY`, and wgpu allows no uniform buffer in the same group.
    TextureArray(NonZero<u32>),
}

impl Binding {
    /// A uniform buffer that holds a `T`.
    pub fn uniform<T: ShaderType>() -> Self {
        Self::Uniform(T::min_size().get())
    }

    fn entry(self) -> BindGroupLayoutEntryBuilder {
        let float = |filterable| TextureSampleType::Float { filterable };
        match self {
            Self::Uniform(size) => uniform_buffer_sized(false, NonZero::new(size)),
            Self::Storage => storage_buffer_read_only_sized(false, None),
            Self::StorageMut => storage_buffer_sized(false, None),
            Self::Texture => texture_2d(float(true)),
            Self::UnfilteredTexture => texture_2d(float(false)),
            Self::MultisampledTexture => texture_2d_multisampled(float(false)),
            Self::StorageTexture(format) => {
                texture_storage_2d(format, StorageTextureAccess::WriteOnly)
            }
            Self::Sampler => sampler(SamplerBindingType::Filtering),
            Self::TextureArray(most) => texture_2d(float(true)).count(most),
        }
    }
}

/// What is bound to one [`Binding`].
#[derive(Clone)]
pub enum Bound<'a> {
    /// A whole buffer.
    Buffer(&'a Buffer),
    /// A texture.
    Texture(&'a TextureView),
    /// A sampler.
    Sampler(&'a Sampler),
    /// Any number of textures, up to the length of the array. The rest are transparent black.
    Textures(&'a [&'a TextureView]),
    /// Anything else, such as part of a buffer.
    Other(BindingResource<'a>),
}

/// One bind group's layout: the bindings are numbered from 0 in the order given.
#[derive(Clone, Debug, PartialEq)]
pub struct Bindings(BindGroupLayoutDescriptor);

impl Bindings {
    /// Bindings that the shaders of `stages` can see.
    pub fn new(
        label: impl Into<Cow<'static, str>>,
        stages: ShaderStages,
        bindings: &[Binding],
    ) -> Self {
        let entries: Vec<_> = (0..)
            .zip(bindings)
            .map(|(index, binding)| binding.entry().build(index, stages))
            .collect();
        Self(BindGroupLayoutDescriptor::new(label, &entries))
    }

    /// The layout, for a pipeline descriptor.
    pub fn layout(&self) -> BindGroupLayoutDescriptor {
        self.0.clone()
    }

    /// A bind group with one resource for each binding. A resource that does not fit is an error.
    pub fn bind(&self, world: &World, resources: &[Bound]) -> NodeResult<BindGroup> {
        let BindGroupLayoutDescriptor { label, entries } = &self.0;
        if resources.len() != entries.len() {
            let (declared, given) = (entries.len(), resources.len());
            return Err(NodeError::failed(format!(
                "`{label}` declares {declared} bindings, but got {given}"
            )));
        }
        // Filling an array up spares the adapter from needing partially bound ones.
        let arrays: Vec<Vec<&wgpu::TextureView>> = entries
            .iter()
            .zip(resources)
            .map(|(entry, resource)| match (resource, entry.count) {
                (Bound::Textures(views), Some(most)) => {
                    let filler = &world.resource::<FallbackImageZero>().texture_view;
                    let missing = (most.get() as usize).saturating_sub(views.len());
                    views
                        .iter()
                        .copied()
                        .chain(std::iter::repeat_n(filler, missing))
                        .map(|view| &**view)
                        .collect()
                }
                _ => Vec::new(),
            })
            .collect();
        let entries: Vec<_> = (0..)
            .zip(resources.iter().zip(&arrays))
            .map(|(binding, (resource, array))| BindGroupEntry {
                binding,
                resource: match resource {
                    Bound::Buffer(buffer) => buffer.as_entire_binding(),
                    Bound::Texture(view) => BindingResource::TextureView(view),
                    Bound::Sampler(sampler) => BindingResource::Sampler(sampler),
                    Bound::Textures(_) => BindingResource::TextureViewArray(array),
                    Bound::Other(resource) => resource.clone(),
                },
            })
            .collect();
        let device = world.resource::<RenderDevice>();
        checked(device, || {
            let layout = world
                .resource::<PipelineCache>()
                .get_bind_group_layout(&self.0);
            device.create_bind_group(&**label, &layout, &entries)
        })
    }
}

/// Keeps the bind groups of the last two calls, since a canvas has two textures that take turns.
#[derive(Default)]
pub struct BindGroups([Option<(Identities, BindGroup)>; 2]);

type Identities = SmallVec<[Identity; 12]>;

#[derive(Clone, PartialEq)]
enum Identity {
    Buffer(BufferId),
    Texture(TextureViewId),
    Sampler(SamplerId),
}

impl BindGroups {
    /// [`Bindings::bind`], unless a recent call had the same resources. Use it with one `bindings`
    /// only. A group with a [`Bound::Other`] is made anew each time.
    pub fn bind(
        &mut self,
        bindings: &Bindings,
        world: &World,
        resources: &[Bound],
    ) -> NodeResult<BindGroup> {
        let mut key = Identities::new();
        for resource in resources {
            match resource {
                Bound::Buffer(buffer) => key.push(Identity::Buffer(buffer.id())),
                Bound::Texture(view) => key.push(Identity::Texture(view.id())),
                Bound::Sampler(sampler) => key.push(Identity::Sampler(sampler.id())),
                Bound::Textures(views) => {
                    key.extend(views.iter().map(|view| Identity::Texture(view.id())))
                }
                Bound::Other(_) => return bindings.bind(world, resources),
            }
        }
        let group = match self.0.iter().flatten().find(|(kept, _)| *kept == key) {
            Some((_, group)) => group.clone(),
            None => bindings.bind(world, resources)?,
        };
        self.0.swap(0, 1);
        self.0[0] = Some((key, group.clone()));
        Ok(group)
    }
}
