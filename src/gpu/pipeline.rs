//! Pipelines that follow their shaders, and keep the last good version when a save breaks one.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use bevy::{
    platform::time::Instant,
    prelude::*,
    render::{
        RenderStartup,
        render_resource::*,
        renderer::{RenderAdapter, RenderDevice},
    },
    shader::ShaderCacheError,
};

use super::{
    NodeError, NodeResult, Shaders, checked,
    shaders::{Incomplete, PATIENCE},
};

/// A pipeline that is compiled when it is first used, and again when its shaders change.
///
/// Unlike one in Bevy's `PipelineCache`, it is ready in the frame that asks for it, and a shader
/// that does not fit its bindings is a message and not a GPU error. Equal descriptors share one.
pub struct LivePipeline<P> {
    shared: Arc<Shared>,
    select: fn(&Pipeline) -> Option<&P>,
}

/// A [`LivePipeline`] for render passes.
pub type LiveRenderPipeline = LivePipeline<RenderPipeline>;
/// A [`LivePipeline`] for compute passes.
pub type LiveComputePipeline = LivePipeline<ComputePipeline>;

#[derive(PartialEq)]
enum Descriptor {
    Render(Box<RenderPipelineDescriptor>),
    Compute(ComputePipelineDescriptor),
}

struct Shared {
    descriptor: Descriptor,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_good: Option<Pipeline>,
    fault: Option<NodeError>,
    /// [`Shaders::revision`] when the shaders were last found complete.
    checked_at: Option<u64>,
    /// The newest revision among the shaders last compiled.
    compiled_at: Option<u64>,
    waiting_since: Option<Instant>,
}

#[derive(Resource, Default)]
struct LivePipelines(Mutex<Vec<Weak<Shared>>>);

pub(super) fn build(render_app: &mut SubApp) {
    render_app.add_systems(RenderStartup, |world: &mut World| {
        world.insert_resource(LivePipelines::default())
    });
}

impl LiveRenderPipeline {
    /// The render pipeline of this description.
    pub fn render(world: &World, descriptor: RenderPipelineDescriptor) -> Self {
        Self::new(
            world,
            Descriptor::Render(Box::new(descriptor)),
            |pipeline| match pipeline {
                Pipeline::RenderPipeline(pipeline) => Some(pipeline),
                Pipeline::ComputePipeline(_) => None,
            },
        )
    }
}

impl LiveComputePipeline {
    /// The compute pipeline of this description.
    pub fn compute(world: &World, descriptor: ComputePipelineDescriptor) -> Self {
        Self::new(
            world,
            Descriptor::Compute(descriptor),
            |pipeline| match pipeline {
                Pipeline::ComputePipeline(pipeline) => Some(pipeline),
                Pipeline::RenderPipeline(_) => None,
            },
        )
    }
}

impl<P: Clone> LivePipeline<P> {
    fn new(world: &World, descriptor: Descriptor, select: fn(&Pipeline) -> Option<&P>) -> Self {
        let mut all = world
            .resource::<LivePipelines>()
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        all.retain(|shared| shared.strong_count() > 0);
        let equal = all
            .iter()
            .filter_map(Weak::upgrade)
            .find(|shared| shared.descriptor == descriptor);
        let shared = equal.unwrap_or_else(|| {
            let shared = Arc::new(Shared {
                descriptor,
                state: default(),
            });
            all.push(Arc::downgrade(&shared));
            shared
        });
        Self { shared, select }
    }

    /// The newest version that compiled. It is an error only if none ever has.
    pub fn get(&self, world: &World) -> NodeResult<P> {
        let mut state = self
            .shared
            .state
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        state.refresh(world, &self.shared.descriptor);
        let pipeline = state.last_good.as_ref().and_then(self.select).cloned();
        pipeline.ok_or_else(|| state.fault.clone().unwrap_or(NodeError::NotReady))
    }

    /// What is wrong with the shaders as last saved. Return it after drawing, to have it reported.
    pub fn health(&self) -> NodeResult {
        let state = self
            .shared
            .state
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        state.fault.clone().map_or(Ok(()), Err)
    }
}

impl State {
    fn refresh(&mut self, world: &World, descriptor: &Descriptor) {
        let shaders = world.resource::<Shaders>();
        if self.checked_at == Some(shaders.revision) {
            return;
        }
        let roots = match descriptor {
            Descriptor::Render(render) => {
                let fragment = render.fragment.iter().map(|fragment| fragment.shader.id());
                fragment.chain([render.vertex.shader.id()]).collect()
            }
            Descriptor::Compute(compute) => vec![compute.shader.id()],
        };
        let sources = match shaders.with_imports(&roots) {
            Ok(sources) => sources,
            Err(incomplete) => {
                let waited = self
                    .waiting_since
                    .get_or_insert_with(Instant::now)
                    .elapsed();
                let failed = roots.iter().find_map(|&id| {
                    match world.resource::<AssetServer>().load_state(id) {
                        bevy::asset::LoadState::Failed(error) => Some(NodeError::failed(error)),
                        _ => None,
                    }
                });
                self.fault = Some(failed.unwrap_or_else(|| match incomplete {
                    Incomplete::NotLoaded => NodeError::NotReady,
                    Incomplete::MissingImport { .. } if waited < PATIENCE => NodeError::NotReady,
                    _ => incomplete.into(),
                }));
                self.compiled_at = None;
                return;
            }
        };
        self.checked_at = Some(shaders.revision);
        self.waiting_since = None;
        let newest = sources.iter().map(|&(_, _, revision)| revision).max();
        if std::mem::replace(&mut self.compiled_at, newest) != newest {
            // The first root is the fragment or compute shader.
            let main = sources.iter().find(|(id, ..)| Some(id) == roots.first());
            let path = main.map_or("", |(_, shader, _)| &shader.path);
            let sources = sources
                .into_iter()
                .map(|(id, shader, _)| (id, shader.clone()));
            self.fault = compile(world, descriptor, sources)
                .map(|pipeline| self.last_good = Some(pipeline))
                .map_err(|error| match error {
                    NodeError::Failed(cause) => {
                        NodeError::failed(format!("`{path}` does not compile: {cause}"))
                    }
                    NodeError::NotReady => error,
                })
                .err();
        }
    }
}

/// A cache of our own compiles on this thread, which is where the error scope is.
fn compile(
    world: &World,
    descriptor: &Descriptor,
    sources: impl Iterator<Item = (AssetId<Shader>, Shader)>,
) -> NodeResult<Pipeline> {
    let device = world.resource::<RenderDevice>();
    let mut cache = PipelineCache::new(
        device.clone(),
        world.resource::<RenderAdapter>().clone(),
        true,
    );
    for (id, mut shader) in sources {
        let storage_buffers = device.limits().max_storage_buffers_per_shader_stage;
        let defined_by_bevy = bevy::shader::ShaderDefVal::UInt(
            "AVAILABLE_STORAGE_BUFFER_BINDINGS".into(),
            storage_buffers,
        );
        shader.shader_defs.push(defined_by_bevy);
        cache.set_shader(id, shader);
    }
    match descriptor {
        Descriptor::Render(render) => drop(cache.queue_render_pipeline((**render).clone())),
        Descriptor::Compute(compute) => drop(cache.queue_compute_pipeline(compute.clone())),
    }
    checked(device, || cache.process_queue())?;
    let result = match cache.pipelines().next().map(|cached| &cached.state) {
        Some(CachedPipelineState::Ok(Pipeline::RenderPipeline(pipeline))) => {
            Ok(Pipeline::RenderPipeline(pipeline.clone()))
        }
        Some(CachedPipelineState::Ok(Pipeline::ComputePipeline(pipeline))) => {
            Ok(Pipeline::ComputePipeline(pipeline.clone()))
        }
        Some(CachedPipelineState::Err(error)) => Err(match error {
            ShaderCacheError::CreateShaderModule(cause) => NodeError::failed(cause),
            _ => NodeError::failed(undecorated(&error.to_string())),
        }),
        _ => Err(NodeError::NotReady),
    };
    if result.is_err() {
        // On its second look at a failed pipeline, Bevy logs the source line.
        cache.process_queue();
    }
    result
}

/// Bevy's composer appends its module, in base 32, to each imported name.
fn undecorated(message: &str) -> String {
    let mut parts = message.split("X_naga_oil_mod_X");
    let first = parts.next().unwrap_or_default();
    let is_code = |letter: char| letter.is_ascii_uppercase() || letter.is_ascii_digit();
    let rest = parts.map(|part| part.trim_start_matches(is_code));
    std::iter::once(first).chain(rest).collect()
}
