//! Compiles the compute shaders for a tape.
//!
//! They bypass Bevy's pipeline cache, which never frees a pipeline and would keep one for every
//! save of a file.

use std::{
    fmt::Write,
    sync::{Arc, OnceLock},
};

use bevy::{
    log::error,
    math::UVec2,
    tasks::{AsyncComputeTaskPool, TaskPool},
};
use wgpu::{BindGroup, BindGroupLayout, ComputePass, ComputePipeline};

use super::gpu::Gpu;
use crate::sdf::{limits, prune::Tape, wgsl};

/// A pipeline that may still be compiling, or may have failed to.
#[derive(Clone, Default)]
pub(super) struct Kernel(Arc<OnceLock<Option<ComputePipeline>>>);

impl Kernel {
    fn compile(
        gpu: &Gpu,
        source: String,
        entry_point: &'static str,
        layouts: Vec<BindGroupLayout>,
    ) -> Self {
        let (kernel, device) = (Self::default(), gpu.device.clone());
        let result = kernel.0.clone();
        let compile = move || {
            result.get_or_init(|| pipeline(&device, source, entry_point, &layouts));
        };
        // Bevy does not compile on other threads on these platforms either.
        if cfg!(any(target_arch = "wasm32", target_os = "macos")) {
            compile();
        } else {
            let pool = AsyncComputeTaskPool::get_or_init(TaskPool::new);
            pool.spawn(async move { compile() }).detach();
        }
        kernel
    }

    pub fn get(&self) -> Option<&ComputePipeline> {
        self.0.get()?.as_ref()
    }

    /// Runs a kernel that has one group of bindings, if it has compiled.
    pub fn dispatch(&self, pass: &mut ComputePass, bindings: &BindGroup, groups: UVec2) {
        if let Some(pipeline) = self.get() {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, bindings, &[]);
            pass.dispatch_workgroups(groups.x, groups.y, 1);
        }
    }

    /// Whether compiling is over, one way or the other. With `wait`, it soon is.
    pub fn is_settled(&self, wait: bool) -> bool {
        while wait && self.0.get().is_none() {
            // With one thread, Bevy's pool runs its tasks only when it is asked to.
            AsyncComputeTaskPool::get().with_local_executor(|executor| executor.try_tick());
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        self.0.get().is_some()
    }
}

fn pipeline(
    device: &wgpu::Device,
    source: String,
    entry_point: &str,
    layouts: &[BindGroupLayout],
) -> Option<ComputePipeline> {
    // Checked here because the device would answer with an error that ends the app, and its error
    // scopes are shared between threads.
    if let Err(cause) = validate(&source) {
        error!("An SDF cannot be drawn, because its `{entry_point}` shader is invalid: {cause}");
        return None;
    }
    let module = wgpu::ShaderModuleDescriptor {
        label: Some(entry_point),
        source: wgpu::ShaderSource::Wgsl(source.into()),
    };
    // SAFETY: every loop in these shaders has a bound that no number from a shape can lift, and
    // every index is clamped or was written by this crate. Bevy runs its own shaders unchecked too.
    #[allow(unsafe_code)]
    let module = unsafe {
        device.create_shader_module_trusted(module, wgpu::ShaderRuntimeChecks::unchecked())
    };
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: Some(entry_point),
        bind_group_layouts: &Vec::from_iter(layouts.iter().map(Some)),
        immediate_size: 0,
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some(entry_point),
        layout: Some(&layout),
        module: &module,
        entry_point: Some(entry_point),
        compilation_options: wgpu::PipelineCompilationOptions {
            constants: &[],
            zero_initialize_workgroup_memory: false,
        },
        cache: None,
    });
    Some(pipeline)
}

fn validate(source: &str) -> Result<(), String> {
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    let module =
        naga::front::wgsl::parse_str(source).map_err(|error| error.emit_to_string(source))?;
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::default());
    validator
        .validate(&module)
        .map(drop)
        .map_err(|error| error.emit_to_string(source))
}

/// The kernels of `primitives.wgsl`, which serve every shape.
#[derive(Clone)]
pub(super) struct ListKernels([Kernel; 3]);

impl ListKernels {
    pub fn new(gpu: &Gpu) -> Self {
        let source = concat!(include_str!("primitives.wgsl"), include_str!("hit.wgsl"));
        let compile =
            |name| Kernel::compile(gpu, source.into(), name, vec![gpu.list_layout.clone()]);
        Self(["find_edges", "find_points", "find_patches"].map(compile))
    }

    /// Those that find edges, points and patches.
    pub fn all(&self) -> [&Kernel; 3] {
        self.0.each_ref()
    }
}

/// The kernels for every tape with one text.
pub(super) struct Kernels {
    pub sift: Kernel,
    pub prune: Kernel,
    pub march: Kernel,
    pub shape_layout: BindGroupLayout,
}

impl Kernels {
    /// Those for `unbounded` fields are slower, and serve no others.
    pub fn new(gpu: &Gpu, tape: &Tape, unbounded: bool) -> Self {
        let with_helpers = |code: String| {
            format!(
                "const UNBOUNDED = {unbounded};\nconst COUNTS_WORK = {};\n{}{code}",
                gpu.counts_work,
                wgsl::helpers(&code)
            )
        };
        let build = with_helpers(tape.build_wgsl.clone() + include_str!("build.wgsl"));
        let march = concat!(
            include_str!("hit.wgsl"),
            include_str!("ray.wgsl"),
            include_str!("surface.wgsl"),
            include_str!("march.wgsl")
        );
        let images = image_count(tape);
        let march = with_helpers(tape.march_wgsl.clone() + march + &image_bindings(images));
        let shape_layout = gpu.shape_layout(images);
        let march_layouts = vec![gpu.march_layout.clone(), shape_layout.clone()];
        let build_layouts = vec![gpu.build_layout.clone()];
        Self {
            march: Kernel::compile(gpu, march, "march", march_layouts),
            prune: Kernel::compile(gpu, build.clone(), "prune", build_layouts.clone()),
            sift: Kernel::compile(gpu, build, "sift", build_layouts),
            shape_layout,
        }
    }

    pub fn all(&self) -> [&Kernel; 3] {
        [&self.sift, &self.prune, &self.march]
    }
}

/// How many of a tape's images are bound.
pub(super) fn image_count(tape: &Tape) -> usize {
    tape.compiled.textures.len().min(limits::TEXTURES)
}

/// The images, and `image_at`, which takes coordinates at a spot and at those beside it.
fn image_bindings(count: usize) -> String {
    let (mut bindings, mut cases) = (String::new(), String::new());
    for index in 0..count {
        let binding = 4 + index;
        _ = writeln!(
            bindings,
            "@group(1) @binding({binding}) var image{index}: texture_2d<f32>;"
        );
        let sample = format!("textureSampleGrad(image{index}, repeating, uv, dx, dy)");
        _ = writeln!(cases, "case {index}u: {{ return {sample}; }}");
    }
    format!(
        "{bindings}fn image_at(index: u32, uv: vec2f, across: vec2f, down: vec2f) -> vec4f {{\n\
         let dx = image_slope(uv, across);\nlet dy = image_slope(uv, down);\n\
         switch index {{\n{cases}default: {{ return vec4f(1f); }}\n}}\n}}\n"
    )
}
