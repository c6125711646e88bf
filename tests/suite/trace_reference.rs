//! The tracer's depth against a small-step march on the CPU, on a device with WebGPU's default
//! limits and no optional features.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use bevy::{
    math::bounding::{Aabb3d, BoundingVolume},
    prelude::*,
    tasks::block_on,
};
use bevy_strata::sdf::{
    self, Compiled, Operators, ProbeView, SdfProbe, Sources,
    ir::{Evaluator, Uniforms},
};

const SIZE: UVec2 = UVec2::new(80, 64);
const FOV: f32 = 0.7;
const NEAR: f32 = 0.05;

pub static DEVICE: LazyLock<(wgpu::Device, wgpu::Queue)> = LazyLock::new(|| {
    _ = bevy::log::tracing_subscriber::fmt()
        .with_max_level(bevy::log::Level::WARN)
        .try_init();
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = block_on(instance.request_adapter(&default())).expect("a GPU adapter");
    block_on(adapter.request_device(&default())).expect("a device")
});

/// A small generator, so that a seed means the same shape everywhere.
pub struct Random(pub u64);

impl Random {
    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        self.0 = (self.0.wrapping_mul(6_364_136_223_846_793_005))
            .wrapping_add(1_442_695_040_888_963_407);
        low + (high - low) * (self.0 >> 40) as f32 / (1 << 24) as f32
    }

    fn below(&mut self, count: u8) -> u8 {
        self.between(0.0, count.into()) as u8
    }

    fn vector(&mut self, low: f32, high: f32) -> String {
        let [x, y, z] = [(); 3].map(|()| self.between(low, high));
        format!("({x}, {y}, {z})")
    }

    /// A graph of about this many shapes, mostly within a unit of the origin.
    pub fn shape(&mut self, leaves: u32) -> String {
        if leaves == 1 {
            let solid = match self.below(4) {
                0 => format!("sphere({})", self.between(0.2, 0.5)),
                1 => format!("box({})", self.vector(0.2, 0.9)),
                2 => format!(
                    "torus({}, {})",
                    self.between(0.3, 0.5),
                    self.between(0.05, 0.15)
                ),
                _ => format!(
                    "extrude(circle({}), {})",
                    self.between(0.1, 0.3),
                    self.between(0.3, 1.2)
                ),
            };
            let (axis, degrees) = (self.vector(0.1, 1.0), self.between(0.0, 360.0));
            return format!(
                "({solid} |> rotate({axis}, {degrees}) |> translate({}))",
                self.vector(-0.6, 0.6)
            );
        }
        let first = (self.between(1.0, leaves as f32) as u32).max(1);
        let (a, b) = (self.shape(first), self.shape(leaves - first));
        let smooth = self.between(-0.1, 0.15).max(0.0);
        let boolean = match self.below(8) {
            0 | 1 if first >= leaves - first => format!("subtract({a}, {b}, smooth: {smooth})"),
            2 => format!("intersect({a}, {b} - 0.3, smooth: {smooth})"),
            _ => format!("union({a}, {b}, smooth: {smooth})"),
        };
        match self.below(14) {
            0 => format!("twist({boolean}, {})", self.between(-1.5, 1.5)),
            1 => format!("scale({boolean}, {})", self.vector(0.6, 1.2)),
            2 => format!("({boolean} + 0.03 * sin(9 * p.x) * sin(7 * p.y))"),
            3 => format!("reflect({boolean}, {})", self.vector(0.1, 1.0)),
            _ => boolean,
        }
    }
}

/// The first place where the ray is inside, in steps of a small fraction of the field's value.
fn small_steps(field: &mut Evaluator, bounds: Aabb3d, ray: Ray3d, longest: f32) -> f32 {
    let sides = [bounds.min - 0.01, bounds.max + 0.01]
        .map(|side| (Vec3::from(side) - ray.origin) / *ray.direction);
    let mut t = sides[0].min(sides[1]).max_element().max(0.0);
    let end = sides[0].max(sides[1]).min_element().min(200.0);
    let mut step = 0.0;
    while t <= end {
        let value = field.distance(ray.get_point(t));
        if value < 0.0 {
            for _ in 0..10 {
                step /= 2.0;
                t -= step * f32::from(field.distance(ray.get_point(t - step)) < 0.0);
            }
            return t;
        }
        step = (0.2 * value).min(longest * t.max(1.0)).max(2e-5 * t);
        t += step;
    }
    f32::INFINITY
}

struct Case {
    shape: Arc<Compiled>,
    probe: SdfProbe,
    /// The reference's longest step, over the distance from the eye.
    longest_step: f32,
}

impl Case {
    fn new(source: &str) -> Self {
        Self::of(sdf::compile(source).unwrap_or_else(|errors| panic!("{errors}")))
    }

    fn of(shape: Compiled) -> Self {
        let shape = Arc::new(shape);
        Self {
            probe: SdfProbe::new(&DEVICE.0, &DEVICE.1, shape.clone()).unwrap(),
            shape,
            longest_step: 0.05,
        }
    }

    /// Checks that under 0.1% of the pixels differ, and returns how many show the shape.
    fn check_at(&mut self, name: &str, eye: Vec3, target: Vec3, uniforms: Uniforms) -> usize {
        let transform = Transform::from_translation(eye).looking_at(target, Vec3::Y);
        let aspect = SIZE.x as f32 / SIZE.y as f32;
        let view = ProbeView {
            transform,
            clip_from_view: Mat4::perspective_infinite_reverse_rh(FOV, aspect, NEAR),
            size: SIZE,
        };
        self.probe.trace(view, uniforms).unwrap();
        let traced = self.probe.distances().unwrap();

        let program = &self.shape.program;
        let mut field = Evaluator::new(program, uniforms);
        let bounds = program
            .bounds(uniforms)
            .unwrap_or(Aabb3d::new(Vec3::ZERO, Vec3::ZERO));
        let pixel = 2.0 * (FOV / 2.0).tan() / SIZE.y as f32;
        let (mut wrong, mut shown) = (Vec::new(), 0);
        for (index, &found) in (0..).zip(&traced) {
            let place = UVec2::new(index % SIZE.x, index / SIZE.x);
            let offset = (place.as_vec2() + 0.5 - SIZE.as_vec2() / 2.0) * pixel;
            let direction = Dir3::new(Vec3::new(offset.x, -offset.y, -1.0)).unwrap();
            let ray = Ray3d::new(eye, transform.rotation * direction);
            let expected = match -eye.z / ray.direction.z {
                t if program.flat && field.distance(ray.get_point(t)) <= 0.0 => t,
                _ if program.flat => f32::INFINITY,
                _ => small_steps(&mut field, bounds, ray, self.longest_step),
            };
            shown += usize::from(expected.is_finite());
            if (found.min(200.0) - expected.min(200.0)).abs() > pixel * expected.min(200.0) {
                wrong.push((place.x, place.y, found, expected));
            }
        }
        let first = &wrong[..wrong.len().min(12)];
        assert!(
            wrong.len() * 1000 < traced.len(),
            "{} pixels differ, such as {first:?}, in {name}",
            wrong.len()
        );
        shown
    }

    /// Checks a shape of any size, at its defaults, from where its bounds fill the picture.
    fn check_framed(&mut self, name: &str, time: f32) -> usize {
        let params = self.shape.defaults();
        let uniforms = Uniforms {
            params: &params,
            time,
        };
        let bounds = self
            .shape
            .program
            .bounds(uniforms)
            .expect("a shape that is not empty");
        let (centre, reach) = match (bounds.center(), bounds.half_size().truncate().max_element()) {
            _ if self.shape.program.flat || !bounds.half_size().is_finite() => (Vec3::ZERO, 1.5),
            (centre, reach) => (centre.into(), reach.max(bounds.half_size().z)),
        };
        self.check_at(name, centre + EYE * reach, centre, uniforms)
    }

    fn check(&mut self, name: &str, eye: Vec3) {
        let params = self.shape.defaults();
        let shown = self.check_at(
            name,
            eye,
            Vec3::ZERO,
            Uniforms {
                params: &params,
                time: 0.0,
            },
        );
        assert!(shown > 50, "{name} covers only {shown} pixels");
    }
}

const EYE: Vec3 = Vec3::new(2.1, 1.6, 2.9);

#[test]
fn fields_that_are_no_true_distance_lose_nothing() {
    let cases = [
        ("thin twisted blade", "render box((2, 2, 0.03)) |> twist(4)"),
        (
            "uneven scale",
            "render torus(1, 0.2) |> scale((1.3, 0.1, 0.6))",
        ),
        (
            "rippled size",
            "ring = torus(1, wave(ring.normangle, 0.04, 0.12, 0.2)); render ring",
        ),
        (
            "steep displacement",
            "render sphere(1) + 0.12 * sin(20 * p.x) * sin(20 * p.y) * sin(20 * p.z)",
        ),
        (
            "thin shell, cut open",
            "render subtract(sphere(1), sphere(0.998), box(1.5) |> translate((0.7, 0.7, 0.7)))",
        ),
    ];
    for (name, source) in cases {
        Case::new(source).check(name, EYE);
    }
}

#[test]
fn repeated_cells_that_differ_from_their_neighbours_are_whole() {
    let towers = "town = repeat(box((0.3, 0.1 + 1.5 * hash(town.cell), 0.3)), (0.4, 0, 0.4))";
    for render in ["render intersect(town, box(2.5))", "render town"] {
        let mut case = Case::new(&format!("{towers}\n{render}"));
        case.longest_step = 0.002;
        case.check(render, Vec3::new(2.137, 2.619, 2.873));
    }
}

#[test]
fn unbounded_and_flat_shapes_are_traced() {
    Case::new("render union(plane((0, 1, 0), -0.5), sphere(0.7), smooth: 0.3)")
        .check("ground", EYE.with_y(0.8));
    Case::new("render subtract(circle(1), rectangle((1, 0.4)))").check("flat", EYE);
}

#[test]
fn a_shape_follows_its_parameters_and_its_clock() {
    let mut case = Case::new(
        "param size = 0.3
         row = instance(sphere(size) |> translate((row.index * 0.4 - 1, sin(time + row.index), 0)), 6, smooth: 0.2)
         render union(row, box(0.5) |> translate((time - 2, 0, 0.8)) |> rotate((0, 1, 0), time * 50))",
    );
    for (size, time) in [(0.3, 0.0), (0.3, 1.7), (0.12, 1.7), (0.6, 2.9), (0.3, 0.0)] {
        let uniforms = Uniforms {
            params: &[size],
            time,
        };
        assert!(case.check_at("live", EYE * 1.3, Vec3::ZERO, uniforms) > 50);
    }
}

#[test]
fn a_live_scale_over_booleans_is_pruned_down_to_nothing() {
    let mut case = Case::new(
        "param size = 1
         ring = instance(sphere(0.3) |> translate((0.8, 0, 0)) |> rotate((0, 1, 0), ring.fraction * 360), 9)
         render subtract(union(ring |> scale(size), box((3, 0.1, 1)), smooth: 0.1), ring |> scale(size / 2))",
    );
    for size in [1.0, 1.3, 0.0, -0.7] {
        let uniforms = Uniforms {
            params: &[size],
            time: 0.0,
        };
        assert!(case.check_at("scaled", EYE, Vec3::ZERO, uniforms) > 50);
    }
}

#[test]
fn morphs_and_choices_between_booleans_are_pruned_rightly() {
    let mut random = Random(11);
    let [a, b, c] = [4, 6, 2].map(|leaves| random.shape(leaves));
    let mut case = Case::new(&format!(
        "param amount = 0.5
         param which = 0
         changing = morph({a}, subtract(sphere(0.9), {b}), amount)
         chosen = switch(sphere(0.6), {c}, invert(changing), index: which)
         render union(subtract(box(1.2), chosen), changing |> translate((0, 0, 1)), smooth: 0.05)"
    ));
    for params in [[0.0, 0.0], [0.3, 1.0], [0.8, 2.0], [1.0, 2.0]] {
        let uniforms = Uniforms {
            params: &params,
            time: 0.0,
        };
        assert!(case.check_at(&format!("{params:?}"), EYE, Vec3::ZERO, uniforms) > 200);
    }
}

#[test]
fn hundreds_of_shapes_in_nested_booleans_are_pruned_rightly() {
    let place =
        "translate((hash(many.index), hash(many.index + 0.25), hash(many.index + 0.5)) * 2 - 1)";
    let bead = "subtract(sphere(0.2), box((0.5, 0.1, 0.1)), smooth: 0.02)";
    let source = format!(
        "many = instance({bead} |> {place}, 60, smooth: 0.05)\nrender subtract(many, sphere(0.8))"
    );
    Case::new(&source).check("beads", EYE);
    let source = format!(
        "many = instance(sphere(0.22) |> {place}, 150)\nrender subtract(box(1.7), many, smooth: 0.04)"
    );
    Case::new(&source).check("cheese", EYE);
}

#[test]
fn a_blend_too_wide_to_prune_overflows_the_grid_harmlessly() {
    let place =
        "translate((hash(fog.index), hash(fog.index + 0.25), hash(fog.index + 0.5)) * 1.4 - 0.7)";
    let source = format!("fog = instance(sphere(0.01) |> {place}, 70, smooth: 0.6)\nrender fog");
    Case::new(&source).check("fog", EYE);
}

#[test]
fn fillets_are_pruned_as_other_booleans_are() {
    let mut random = Random(5);
    let mut list = |count| Vec::from_iter((0..count).map(|_| random.shape(1))).join(", ");
    let source = format!(
        "render subtract_stairs(union_round(union_chamfer({}, size: 0.1), union({}), size: 0.15), {}, size: 0.1)",
        list(5),
        list(3),
        list(2)
    );
    Case::new(&source).check("fillets", EYE);
}

#[test]
fn seeded_random_graphs_match_the_reference() {
    let seeds = std::env::var("STRATA_SEEDS").map_or(8, |count| count.parse().unwrap());
    let mut shown = 0;
    for seed in 0..seeds {
        let source = format!("render {}", Random(seed).shape(4 + seed as u32 % 8 * 2));
        shown += Case::new(&source).check_at(&source, EYE, Vec3::ZERO, default());
    }
    assert!(
        shown > 200 * seeds as usize,
        "the shapes cover only {shown} pixels"
    );
}

#[test]
#[ignore = "takes over a minute on a software adapter"]
fn every_operator_that_makes_a_shape_matches_the_reference() {
    let fails = |operator: &&sdf::ops::Operator| {
        let check = || Case::new(&operator.example_source()).check_framed(operator.name, 0.0);
        !passes(check)
    };
    let operators = Operators::default();
    // The manual's limits name these: they have filaments far finer than a pixel.
    let is_dust = |name| ["mandelbox", "mandelbulb"].contains(&name);
    let shapes = operators
        .iter()
        .filter(|operator| operator.output.is_shape() && !is_dust(operator.name));
    assert_eq!(
        Vec::from_iter(shapes.filter(fails).map(|operator| operator.name)),
        [""; 0]
    );
}

fn shape_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let within = |path: PathBuf| {
        if path.is_dir() {
            shape_files(&path)
        } else {
            vec![path]
        }
    };
    let is_shape = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "sdf");
    paths.flat_map(within).filter(is_shape).collect()
}

#[test]
fn every_shape_in_the_assets_folder_matches_the_reference() {
    let root = std::env::var("STRATA_ASSETS").map_or(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("assets"),
        PathBuf::from,
    );
    let files = shape_files(&root);
    assert!(!files.is_empty());
    let fails = |file: &&PathBuf| {
        let name = file.strip_prefix(&root).unwrap().to_str().unwrap();
        let mut sources = Sources::new(name, &fs::read(file).unwrap());
        while let Some(library) = sources.wanted() {
            sources.supply(fs::read(root.join(library)));
        }
        let shape = sources.compile(&Operators::default()).unwrap();
        !passes(|| Case::of(shape).check_framed(name, 0.7))
    };
    assert_eq!(Vec::from_iter(files.iter().filter(fails)), [&root; 0]);
}

/// Whether a check holds and shows something. One failure does not hide the next.
fn passes(check: impl FnOnce() -> usize) -> bool {
    matches!(
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(check)),
        Ok(1..)
    )
}
