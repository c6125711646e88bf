//! Times `fidget-wgpu` on the shapes and views that `./dev bench --pictures FOLDER` writes as
//! `.vm` files: `cargo run --release -- FOLDER/*.vm`.

use std::{error::Error, time::Instant};

use fidget_core::{Context, vm::VmShape};
use fidget_wgpu::{
    Gpu, RenderShape,
    voxel::{self, RenderConfig, RenderSize},
};
use nalgebra::Matrix4;

/// The numbers on each comment line that starts with `label`.
fn rows(text: &str, label: &str) -> Vec<Vec<f32>> {
    let numbers = |line: &str| line.split_whitespace().flat_map(str::parse).collect();
    text.lines()
        .filter_map(|line| line.strip_prefix(label))
        .map(numbers)
        .collect()
}

fn time(gpu: &Gpu, renderer: &voxel::Context, text: &str) -> Result<String, Box<dyn Error>> {
    let (context, root) = Context::from_text(text.as_bytes())?;
    let shape = RenderShape::new(&VmShape::new(&context, root)?)?;
    let size = rows(text, "# size").pop().ok_or("the file gives no size")?;
    // Voxels are cubes, so the depth is the lesser side.
    let image_size = RenderSize::new(size[0] as u32, size[1] as u32, size[0].min(size[1]) as u32);
    let views = Vec::from_iter(rows(text, "# view").iter().map(|view| RenderConfig {
        image_size,
        world_to_model: Matrix4::from_column_slice(view),
    }));

    // The first picture also compiles the shaders.
    let (mut workspace, mut output) = (renderer.workspace(), gpu.read_buffer("picture"));
    let first = *views.first().ok_or("the file gives no view")?;
    let picture = renderer.run(&shape, &mut workspace, &mut output, first)?;
    let covered =
        picture.iter().filter(|pixel| pixel.depth > 0).count() as f32 / (size[0] * size[1]);

    let mut times = Vec::new();
    for view in &views {
        let start = Instant::now();
        renderer.submit(&shape, &mut workspace, view)?;
        gpu.device.poll(wgpu::PollType::wait_indefinitely())?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    times.sort_by(f64::total_cmp);
    Ok(format!(
        "{:.3} ms, covering {covered:.4}",
        times[times.len() / 2]
    ))
}

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = pollster::block_on(Gpu::init())?;
    let renderer = voxel::Context::new(&gpu);
    for path in std::env::args().skip(1) {
        let outcome = time(&gpu, &renderer, &std::fs::read_to_string(&path)?);
        println!(
            "{path}: {}",
            outcome.unwrap_or_else(|error| error.to_string())
        );
    }
    Ok(())
}
