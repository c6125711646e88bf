//! One set of checks, run over every operator in the library.

use bevy::math::{Vec2, Vec3, Vec3A, Vec4, bounding::Aabb3d, vec2, vec3};
use bevy_strata::sdf::{
    Compiled, GpuSampler, Operators, compile,
    ir::{Evaluator, Hit, Uniforms},
    ops::{Input, Kind, Operator},
};

use crate::{
    sdf_language::{
        assert_field, assert_near, cuboid, distance, evaluator, field, scattered, surface,
    },
    trace_reference::{DEVICE, Random},
};

/// Source that calls an operator with a live parameter for every numeric input, so that nothing
/// is folded away. `field` may give another expression for an input.
fn live_call(
    operator: &Operator,
    flat: bool,
    choice: usize,
    field: impl Fn(&Input) -> Option<String>,
) -> String {
    let mut params = String::new();
    let mut count = 0;
    let mut one = |input: &Input| {
        count += 1;
        let width = match input.kind {
            Kind::Count => return input.range.0.max(2).to_string(),
            Kind::Choice => return format!("{:?}", input.choices().nth(choice).unwrap()),
            Kind::ImagePath => return "\"white.png\"".into(),
            Kind::Flat => return format!("rectangle((1, 0.{count}))"),
            Kind::Shape if flat => return format!("rectangle((1, 0.{count}))"),
            Kind::Shape | Kind::Solid => return format!("box((1, 0.{count}, 0.7))"),
            Kind::Number => 1,
            Kind::Vector2 => 2,
            Kind::Point if flat => 2,
            Kind::Vector3 | Kind::Point | Kind::Any => 3,
        };
        params += &format!("param x{count} = ({})\n", vec!["1"; width].join(", "));
        match field(input) {
            Some(field) => format!("x{count} + {field}"),
            // Of a plain position this is all jumps.
            None if operator.name == "hash_vector" && count == 1 => format!("floor(x{count} + p)"),
            None if input.name == "at" || !operator.output.is_shape() && count == 1 => {
                let lanes = &"xyz"[..if flat { width.min(2) } else { width }];
                format!("x{count} + p.{lanes}")
            }
            None => format!("x{count}"),
        }
    };
    let inputs = operator
        .inputs
        .iter()
        .filter(|input| !(flat && input.solid_only));
    let arguments = inputs.map(|input| match input.list {
        true => format!(
            "{}: [{}, {}, {}]",
            input.name,
            one(input),
            one(input),
            one(input)
        ),
        false => format!("{}: {}", input.name, one(input)),
    });
    let arguments = arguments.collect::<Vec<_>>().join(", ");
    format!(
        "{params}node = {}({arguments})\nrender {}",
        operator.name,
        shown(operator, "node")
    )
}

/// A shape that shows a node: itself, or a ball whose colour it is.
fn shown(operator: &Operator, node: &str) -> String {
    match operator.output {
        Kind::Number | Kind::Vector3 => format!("sphere(1) |> material(color: {node})"),
        Kind::Vector2 => format!("sphere(1) |> material(color: {node}.xyy)"),
        _ => node.into(),
    }
}

/// Every operator, in each space that it works in and with each of its choices.
fn live_calls() -> impl Iterator<Item = (&'static Operator, String)> {
    let operators: Vec<_> = Operators::default().iter().collect();
    operators.into_iter().flat_map(|operator| {
        let choices = operator.inputs.iter().map(|input| input.choices().count());
        let spaces = match operator.output {
            Kind::Shape => &[false, true][..],
            Kind::Flat => &[true],
            _ => &[false],
        };
        let variants = (0..choices.max().unwrap_or(0).max(1))
            .flat_map(|c| spaces.iter().map(move |&s| (s, c)));
        variants.map(move |(flat, choice)| (operator, live_call(operator, flat, choice, |_| None)))
    })
}

/// Values for a shape's parameters: ordinary ones, some of them negative, and then zeros.
fn settings(shape: &Compiled) -> Vec<Vec<f32>> {
    let (slots, mut random) = (shape.defaults().len(), Random(7));
    let mut draw = |low, high| {
        (0..slots)
            .map(|_| random.between(low, high))
            .collect::<Vec<f32>>()
    };
    let mut settings = vec![
        draw(0.2, 1.5),
        draw(0.2, 1.5),
        draw(-2.0, 2.0),
        vec![0.0; slots],
    ];
    for parameter in &shape.parameters {
        let mut one_zero = settings[0].clone();
        one_zero[parameter.slot as usize..][..parameter.default.components().len()].fill(0.0);
        settings.push(one_zero);
    }
    settings
}

/// The centre, and points on the axes and diagonals.
fn special_points() -> Vec<Vec3> {
    let corner = |index: i32| Vec3::from([1, 3, 9].map(|stride| (index / stride % 3 - 1) as f32));
    [0.5, 1.0, 1000.0]
        .iter()
        .flat_map(|&size| (0..27).map(move |i| corner(i) * size))
        .collect()
}

fn hit(point: Vec3) -> Hit {
    Hit::new(point, point.normalize_or(Vec3::Y))
}

/// What an operator gives at a point: a shape's distance, or a field's first component.
fn on_cpu(operator: &Operator, evaluator: &mut Evaluator, point: Vec3) -> f32 {
    match operator.output.is_shape() {
        true => evaluator.distance(point),
        false => evaluator
            .surface(&hit(point), &|_, _| Vec4::ONE)
            .color
            .iter()
            .sum(),
    }
}

#[track_caller]
fn assert_none(mut failures: Vec<(&str, String)>) {
    failures.dedup_by_key(|(name, _)| *name);
    let lines: Vec<_> = failures
        .iter()
        .map(|(name, what)| format!("{name}: {what}"))
        .collect();
    assert!(lines.is_empty(), "\n{}", lines.join("\n"));
}

#[test]
fn the_library_is_large_and_documented() {
    let listed: usize = bevy_strata::sdf::ops::FAMILIES
        .iter()
        .map(|(_, all)| all.len())
        .sum();
    assert_eq!(
        Operators::default().iter().count(),
        listed,
        "two operators share a name"
    );
    assert!(listed >= 120);
    for operator in Operators::default().iter() {
        assert!(operator.doc.trim_end().ends_with('.'), "{}", operator.name);
        assert!(
            operator.example.contains(operator.name),
            "{}",
            operator.name
        );
        compile(&operator.example_source()).unwrap();
    }
}

#[test]
fn the_gpu_agrees_with_the_cpu_and_nothing_is_nan() {
    let special = special_points();
    let points: Vec<_> = scattered(150, 2.0).chain(special.iter().copied()).collect();
    let hits: Vec<_> = points.iter().copied().map(hit).collect();
    let mut failures = Vec::new();
    for (operator, source) in live_calls() {
        let shape = compile(&source).unwrap();
        let mut sampler = GpuSampler::new(&DEVICE.0, &DEVICE.1, &shape);
        for params in &settings(&shape) {
            let uniforms = Uniforms { params, time: 0.0 };
            let mut evaluator = Evaluator::new(&shape.program, uniforms);
            let on_gpu = match operator.output.is_shape() {
                true => sampler.distances(&points, uniforms).unwrap(),
                false => (sampler.surfaces(&hits, uniforms).unwrap().iter())
                    .map(|s| s.color.iter().sum())
                    .collect(),
            };
            for (index, (&point, gpu)) in points.iter().zip(on_gpu).enumerate() {
                let cpu = on_cpu(operator, &mut evaluator, point);
                // Where the field is very steep, the last bits of the position may decide.
                let mut agrees = || {
                    let near = [0.0, -2e-5, 2e-5]
                        .map(|shift| on_cpu(operator, &mut evaluator, point + shift));
                    let spread = near
                        .iter()
                        .map(|near| (near - cpu).abs())
                        .fold(0.0, f32::max);
                    (gpu - cpu).abs() <= 2e-4 * cpu.abs().max(1.0) + spread
                };
                // Special points lie on seams, where either side is right.
                let is_special = index >= points.len() - special.len();
                if !(cpu.is_finite() && gpu.is_finite() && (is_special || agrees())) {
                    failures.push((
                        operator.name,
                        format!("{cpu} and {gpu} at {point} with {params:?}"),
                    ));
                }
            }
        }
    }
    assert_none(failures);
}

/// What breaks a shape's promised slope, its intervals, or its bounds.
fn broken_promise(shape: &Compiled, params: &[f32]) -> Option<String> {
    let (program, uniforms) = (&shape.program, Uniforms { params, time: 0.0 });
    let mut evaluator = Evaluator::new(program, uniforms);
    let bounds = program.bounds(uniforms);
    let mut random = Random(3);
    for point in scattered(400, 2.0).chain(scattered(100, 8.0)) {
        let value = evaluator.distance(point);
        let slack = 1e-4 * value.abs().max(1.0);
        let is_within = |bounds: Aabb3d| bounds.closest_point(point).distance(point.into()) < 1e-3;
        if value < -slack && !bounds.is_some_and(is_within) {
            return Some(format!("{point} is inside the shape, but not {bounds:?}"));
        }

        let reach = Vec3::from([(); 3].map(|()| random.between(-1.0, 1.0).powi(3)));
        let (a, b) = (Vec3A::from(point - reach * 0.3), Vec3A::from(point + reach));
        let range = evaluator.interval(Aabb3d::from_min_max(a.min(b), a.max(b)));
        if value < range.lo - slack || value > range.hi + slack {
            return Some(format!("{value} at {point} is not in {range:?}"));
        }
        let change = (evaluator.distance(b.into()) - value).abs();
        let is_promised =
            program.is_steady(program.distance) && program.is_seamless(program.distance);
        if is_promised && change > reach.length() * 1.001 + slack {
            return Some(format!("it changes by {change} from {point} to {b}"));
        }

        // A jump can be on one side of a point, but hardly on both.
        let step = reach.normalize_or(Vec3::X) * 0.004;
        let changes = [step, -step].map(|step| (evaluator.distance(point + step) - value).abs());
        let slope = evaluator.slope(Aabb3d::new(point, step.abs()));
        if changes[0].min(changes[1]) > slope * 0.004 * 1.01 + slack * 0.1 {
            return Some(format!(
                "it changes by {changes:?} near {point}, with a slope of {slope}"
            ));
        }
    }
    None
}

#[test]
fn slopes_intervals_and_bounds_hold() {
    let mut failures = Vec::new();
    for (operator, source) in live_calls() {
        let source = match operator.output {
            _ if operator
                .inputs
                .iter()
                .any(|input| input.kind == Kind::ImagePath) =>
            {
                continue;
            }
            Kind::Number | Kind::Vector2 | Kind::Vector3 => {
                source.replace(&shown(operator, "node"), "solid(dot(node, 1) - 0.5)")
            }
            _ => source,
        };
        let shape = compile(&source).unwrap();
        let program = &shape.program;
        assert!(
            !operator.steady || program.is_steady(program.distance),
            "{source}"
        );
        for params in settings(&shape).iter().take(4) {
            failures.extend(
                broken_promise(&shape, params)
                    .map(|why| (operator.name, format!("{why}, with {params:?}"))),
            );
        }
    }
    for operator in Operators::default().iter() {
        let shape = compile(&operator.example_source()).unwrap();
        failures.extend(broken_promise(&shape, &[]).map(|why| (operator.name, why)));
    }
    assert_none(failures);
}

#[test]
fn every_example_is_found_to_be_bounded() {
    let mut failures = Vec::new();
    for operator in Operators::default().iter() {
        let program = compile(&operator.example_source()).unwrap().program;
        let bounds = program.bounds(Uniforms::default()).expect(operator.name);
        let reach = bounds.max.max(-bounds.min);
        let reach = if program.flat {
            reach.x.max(reach.y)
        } else {
            reach.max_element()
        };
        if !(0.5..2.5).contains(&reach) {
            failures.push((operator.name, format!("{bounds:?}")));
        }
    }
    assert_none(failures);
}

#[test]
fn each_variable_can_be_read_exactly_where_it_is_permitted() {
    for operator in Operators::default().iter() {
        let flat = operator.output == Kind::Flat;
        for variable in operator.variables {
            let read = format!("length(node.{})", variable.name);
            let numeric = |input: &&Input| {
                matches!(
                    input.kind,
                    Kind::Number | Kind::Vector2 | Kind::Vector3 | Kind::Point | Kind::Any
                )
            };
            for input in operator.inputs.iter().filter(numeric) {
                let source = live_call(operator, flat, 0, |other| {
                    (other.name == input.name).then(|| read.clone())
                });
                assert_eq!(
                    compile(&source).is_ok(),
                    input.may_read(variable.name),
                    "{source}"
                );
            }
            let source = live_call(operator, flat, 0, |_| None);
            compile(&format!("{source} |> material(color: {read})")).unwrap();
            for input in operator.inputs.iter().filter(|input| input.kind.is_shape()) {
                let label = format!("{}: ", input.name);
                let source = source.replace(&label, &format!("{label}{read} + "));
                assert_eq!(
                    compile(&source).is_ok(),
                    input.may_read(variable.name),
                    "{source}"
                );
            }
        }
    }
}

#[test]
fn a_triangles_sign_agrees_with_three_tests_for_a_point_in_it() {
    let shape =
        compile("param a = (0, 0)\nparam b = (0, 0)\nparam c = (0, 0)\nrender triangle(a, b, c)")
            .unwrap();
    let mut random = Random(11);
    let mut inside = 0;
    for _ in 0..60 {
        let [a, b, c] =
            [(); 3].map(|()| vec2(random.between(-2.0, 2.0), random.between(-2.0, 2.0)));
        let params = &[a, b, c].map(|corner| corner.to_array()).concat();
        let mut evaluator = Evaluator::new(&shape.program, Uniforms { params, time: 0.0 });
        // A ray from a point that is level with a corner is the hard case for counting crossings.
        let level = |p: Vec3| [p.truncate(), vec2(p.x, a.y), vec2(p.x, c.y)];
        for p in scattered(100, 2.0).flat_map(level) {
            let distance = evaluator.distance(p.extend(0.0));
            let edges = [(a, b), (b, c), (c, a)];
            let to_edge = |(from, to): (Vec2, Vec2)| {
                (0..=500)
                    .map(|i| p.distance(from.lerp(to, i as f32 / 500.0)))
                    .fold(f32::MAX, f32::min)
            };
            assert!(
                (distance.abs() - edges.map(to_edge).into_iter().fold(f32::MAX, f32::min)).abs()
                    < 6e-3
            );
            if distance.abs() < 0.01 {
                continue;
            }
            // The angles that the lines to the corners make with the sides sum to a half turn.
            let angle = |corner: Vec2, along: Vec2| {
                (p - corner)
                    .as_dvec2()
                    .angle_to((along - corner).as_dvec2())
                    .abs()
            };
            let angles: f64 = edges
                .iter()
                .map(|&(from, to)| angle(from, to) + angle(to, from))
                .sum();
            let by_angles = angles < std::f64::consts::PI + 1e-5;
            let sides = edges.map(|(from, to)| (to - from).perp_dot(p - from) > 0.0);
            let by_sides = sides == [true; 3] || sides == [false; 3];
            let Vec2 { x: u, y: v } = bevy::math::Mat2::from_cols(c - a, b - a).inverse() * (p - a);
            let by_weights = u >= 0.0 && v >= 0.0 && u + v <= 1.0;
            assert_eq!(
                [distance < 0.0; 3],
                [by_angles, by_sides, by_weights],
                "{p} in {a} {b} {c}"
            );
            inside += usize::from(by_sides);
        }
    }
    assert!(inside > 300);
}

#[test]
fn surfaces_pass_through_the_points_that_define_them() {
    let golden = std::f32::consts::GOLDEN_RATIO;
    let root = |x: f32| x.sqrt();
    let on_surface = [
        ("box(2, 0.5)", [0.5 + root(1.0 / 12.0); 3]),
        ("box_frame(2, 0.25)", [0.0, 0.75, 0.9]),
        ("slab(1)", [5.0, -0.5, 5.0]),
        ("torus_arc(1, 0.25, 180)", [1.0, 0.0, -0.25]),
        ("cylinder(1, 4)", [0.6, 2.0, 0.8]),
        ("capsule(0, (1, 0, 0), 0.5)", [1.5, 0.0, 0.0]),
        ("cone(1, 2)", [0.0, 0.0, 0.5]),
        ("round_cone(0, (0, 0, 3), 1, 0.5)", [0.0, 0.0, 3.5]),
        (
            "round_cone(0, (0, 0, 2), 1, 0)",
            [root(1.0 / 3.0), 0.0, 1.0],
        ),
        ("ellipsoid((2, 4, 6))", [0.6, 0.0, 2.4]),
        ("dome(1)", [0.5, 0.0, 0.0]),
        ("bowl(1, 0.2)", [0.0, -0.9, 0.0]),
        ("tetrahedron(sqrt(3))", [1.0, -1.0, -1.0]),
        ("tetrahedron(sqrt(3))", [-1.0 / 3.0; 3]),
        ("octahedron(3)", [1.0; 3]),
        ("dodecahedron(sqrt(3))", [1.0; 3]),
        ("dodecahedron(sqrt(3))", [0.0, 0.0, golden]),
        ("icosahedron(length((1, 1.618034)))", [0.0, golden, 0.0]),
        ("pyramid(2, 2)", [0.5, 0.0, -0.5]),
        ("prism(4, 1, 2)", [0.5, 0.0, 0.5]),
        ("link(2, 1, 0.25)", [0.0, 2.25, 0.0]),
        ("helix(1, 0.1, 2)", [1.1, 0.5, 0.0]),
        ("gyroid(1, 0)", [0.0; 3]),
        ("schwarz(1, 0)", [0.25; 3]),
        (
            "bezier((-1, 0, 0), (0, 2, 0), (1, 0, 0), 0.1)",
            [0.0, 1.1, 0.0],
        ),
        ("menger_sponge(3, 1)", [0.5, 0.0, 1.0]),
        ("menger_sponge(3, 2)", [1.0 + 1.0 / 6.0, 1.0, 1.4]),
        ("sierpinski_carpet(3, 1)", [0.5, 0.2, 0.0]),
        ("sierpinski_tetrahedron(sqrt(3))", [1.0, 0.0, 0.0]),
        ("koch_snowflake(1, 2)", [root(0.75), 0.5, 0.0]),
        ("julia(0)", [0.6, 0.0, 0.8]),
        ("star(4, 2, sqrt(2))", [1.0, -1.0, 0.0]),
        ("gear(8, 1, 0.5)", [1.5, 0.0, 0.0]),
        ("arc(1, 0.5, 180)", [-1.0, -0.25, 0.0]),
        ("pie(1, 90)", [0.5, 0.5, 0.0]),
        ("rhombus((2, 4))", [-0.5, 1.0, 0.0]),
        ("trapezoid(4, 2, 1)", [1.5, 0.0, 0.0]),
        ("plus(4, 2)", [1.0, -1.0, 0.0]),
        (
            "heart(2)",
            [1.0, root(2.0) - 1.0 - 0.14 / (1.0 + root(0.5)), 0.0],
        ),
        ("crescent(1, 0.5)", [-0.5, 0.0, 0.0]),
        ("vesica((1, 3))", [0.5, 0.0, 0.0]),
        ("vesica((1, 3))", [0.0, -1.5, 0.0]),
        ("teardrop(1, 3)", [0.0, 3.0, 0.0]),
        ("spiral(1, 0)", [1.25, 0.0, 0.0]),
        ("sweep(rectangle(2), circle(0.5))", [1.0, 0.5, 0.3]),
        ("loft(circle(1), circle(3), 2)", [2.0, 0.0, 0.0]),
        ("cross_section(sphere(5), 3)", [0.0, 4.0, 0.0]),
        ("heightfield(p.x + p.y)", [2.0, 2.0, 0.0]),
        (
            "sphere(0) |> translate((PI / 2, 0, 0)) |> bend(1)",
            [1.0, 1.0, 0.0],
        ),
        (
            "sphere(0) |> translate((PI, 0, 1)) |> wrap(2)",
            [3.0, 0.0, 0.0],
        ),
        (
            "sphere(0) |> translate((1, 1, 0)) |> taper(0.5)",
            [1.5, 1.0, 0.0],
        ),
        (
            "sphere(0) |> translate((0, 2, 0)) |> shear((0.5, 0, 1))",
            [1.0, 2.0, 2.0],
        ),
        (
            "sphere(0) |> translate((0, 3, 0)) |> aim((2, -1, 2))",
            [2.0, -1.0, 2.0],
        ),
        (
            "sphere(0) |> translate((0, 3, 0)) |> aim((0, -1, 0))",
            [0.0, -3.0, 0.0],
        ),
        (
            "sphere(0) |> translate((0, 1, 0)) |> transform((1, 0, 0), (90, 90, 0), 2)",
            [3.0, 0.0, 0.0],
        ),
        (
            "sphere(0) |> iterate_transform(2, (1, 0, 0), scale: 0.5)",
            [-1.5, 0.0, 0.0],
        ),
        ("sphere(1) |> elongate((2, 0, 0))", [2.0, 0.0, 0.0]),
        ("sphere(1) |> onion(0.1, 2)", [0.75, 0.0, 0.0]),
        ("sphere(1) |> knife((0, 1, 0), 0.5)", [0.0, 0.5, 0.0]),
        ("sphere(0) |> mirror(\"xz\", (1, 2, 3))", [-1.0, 2.0, -3.0]),
        (
            "circle(0) |> translate((2, 1)) |> mirror_octant",
            [-1.0, 2.0, 0.0],
        ),
        (
            "circle(0) |> translate((1, 2)) |> kaleidoscope(4)",
            [-2.0, -1.0, 0.0],
        ),
        ("circle(0) |> repeat_limited(2, (4, 1))", [-3.0, 0.0, 0.0]),
        (
            "circle(0) |> translate((0.25, 0)) |> repeat_mirrored((1, 0))",
            [2.75, 0.0, 0.0],
        ),
        ("circle(0) |> repeat_hexagonal(2)", [3.0, root(3.0), 0.0]),
        ("sphere(0) |> repeat_polar(4, 2)", [-2.0, 0.0, 0.0]),
        (
            "sphere(0) |> clone_radial(2, 2, degrees: 180)",
            [2.0, 0.0, 0.0],
        ),
        (
            "circle(0) |> clone_radial(2, 2, degrees: 180)",
            [2.0, 0.0, 0.0],
        ),
        ("circle(0) |> clone_grid(2, 3, (1, 2))", [-0.5, 2.0, 0.0]),
    ];
    let walls = "half_plane((1, 0)), half_plane((0, 1))";
    let fillets = [
        (
            format!("union_round({walls}, 1)"),
            [1.0 - root(0.5), 1.0 - root(0.5), 0.0],
        ),
        (
            format!("intersect_chamfer({walls}, 1)"),
            [-0.25, -0.75, 0.0],
        ),
        (
            format!("union_stairs({walls}, 3, steps: 2)"),
            [1.0, 2.0, 0.0],
        ),
        (
            format!("union_stairs({walls}, 3, steps: 2)"),
            [1.0, 1.0, 0.0],
        ),
        (
            format!("union_columns({walls}, 1, columns: 1)"),
            [1.0, 1.0, 0.0],
        ),
        (
            format!("union_columns({walls}, 1, columns: 2)"),
            [1.0, 0.5, 0.0],
        ),
        (
            format!("subtract_round({walls}, 1)"),
            [root(0.5) - 1.0, 1.0 - root(0.5), 0.0],
        ),
        (format!("groove({walls}, 1, 2)"), [-2.0, 0.3, 0.0]),
        (format!("ridge({walls}, 1, 2)"), [1.0, 0.5, 0.0]),
        (format!("engrave({walls}, 1)"), [-1.0, 0.0, 0.0]),
    ];
    let on_surface = on_surface.map(|(shape, point)| (shape.to_owned(), point));
    let mut failures = Vec::new();
    for (shape, point) in on_surface.iter().chain(&fillets) {
        let found = distance(&format!("render {shape}"), *point);
        if found.abs() > 1e-4 {
            failures.push((shape.as_str(), format!("{found} at {point:?}")));
        }
    }
    assert_none(failures);
}

#[test]
fn operators_that_overlap_agree() {
    let size = vec3(1.0, 2.0, 1.0);
    assert_field("render extrude(ngon(4, sqrt(0.5)) |> rotate(45), 2)", |p| {
        cuboid(p, size)
    });
    assert_field(
        "render extrude(polygon([0.5, (0.5, -0.5), -0.5, (-0.5, 0.5)]), 2)",
        |p| cuboid(p, size),
    );
    assert_field("render extrude(trapezoid(1, 1, 1), 2)", |p| cuboid(p, size));
    assert_field("render ellipsoid(2)", |p| p.length() - 1.0);
    for (a, b) in [
        ("cone(1, 2, 1)", "cylinder(1, 2)"),
        ("torus_arc(1, 0.2, 360)", "torus(1, 0.2)"),
        ("round_cone(0, 1, 0.3, 0.3)", "capsule(0, 1, 0.3)"),
        (
            "sphere(0.3) |> repeat_limited(1, (3, 2, 1))",
            "sphere(0.3) |> clone_grid(3, 2, 1, 1)",
        ),
        (
            "sphere(0.3) |> repeat_overlapping((1, 0, 2))",
            "sphere(0.3) |> repeat((1, 0, 2))",
        ),
        (
            "sphere(0.3) |> repeat_along((0, 2, 0))",
            "sphere(0.3) |> repeat((0, 2, 0))",
        ),
        (
            "sphere(0.3) |> repeat_polar(5, 1)",
            "sphere(0.3) |> clone_radial(5, 1)",
        ),
        (
            "box(1) |> transform(1, (20, 30, 40))",
            "box(1) |> rotate((1, 0, 0), 20) |> rotate((0, 1, 0), 30) |> rotate((0, 0, 1), 40) |> translate(1)",
        ),
        ("box(1) |> bend(0)", "morph(box(1), sphere(1), 0)"),
        (
            "switch(box(1), sphere(1), box(2), 1.2)",
            "sphere(0.5) |> inflate(0.5)",
        ),
    ] {
        let other = compile(&format!("render {b}")).unwrap();
        assert_field(&format!("render {a}"), |p| evaluator(&other).distance(p));
    }
}

#[test]
fn fields_have_their_stated_values() {
    let at = vec3(0.3, 0.0, 1.4);
    for (expression, wanted) in [
        (
            "triangle_wave(p.x, 1.2, 2, 1) + triangle_wave(p.x, 2.4)",
            3.5,
        ),
        ("square_wave(p.x) + square_wave(p.z, 2) * 4", -3.0),
        ("saw_wave(p.x) + saw_wave(p.z, 2) * 2", -0.6),
        (
            "point_distance((0.3, 3, 5.4)) + axis_distance((1, 0, 0))",
            6.4,
        ),
        (
            "ramp(0, (0, 0, 2)) + threshold(p.x, 0.3, 0.2) + pulse(p.x, 0.3, 1)",
            2.2,
        ),
        ("remap(p.x, (0, 0.6), (10, 20))", 15.0),
        (
            "limit(p.z, 0, 1) + limit(p.z, 0, 1, \"wrap\") * 10 + limit(p.z, 0, 1, \"mirror\") * 100",
            65.0,
        ),
        (
            "quantize(p.z, 0.5) + ease(p.x, \"in\") + pick([1, 20, 300], p.z)",
            21.59,
        ),
        (
            "checker() + checker(size: 0.5) * 2 + stripes(p.x, fill: 0.7) * 4",
            5.0,
        ),
        (
            "grid_lines() + grid_lines(p.xz) * 2 + dots(radius: 0.51) * 4",
            5.0,
        ),
        ("bricks(p.xz, (0.6, 1)) + bricks(p.xz, (0.6, 2)) * 2", 2.0),
        ("hexagons(p.xy, 0.6) + hexagons(p.xy, 0.3) * 2", 2.0),
        (
            "dot(hsv(2 / 3), (1, 2, 4)) + dot(hsv(1 / 6), (8, 16, 32))",
            28.0,
        ),
        ("srgb(0.5).x + luminance(1)", 1.214_041),
        ("color_ramp(p.x, [0, (0, 1, 0), 0]).y", 0.6),
        ("noise(floor(p))", 0.0),
        ("distance_to(sphere(1), (0, 0, 3)) + spherical_uv().y", 2.5),
    ] {
        let found = field(expression, at);
        assert!(
            (found - wanted).abs() < 1e-4,
            "{expression}: {found} is not {wanted}"
        );
    }
    assert_near(
        surface("render box(1) |> material(color: facing((0, 1, 0)))", at).color[0],
        1.0,
    );
    assert_near(
        surface("render box(1) |> material(color: facing((1, 1, 0)))", at).color[0],
        0.5,
    );
}

#[test]
fn noise_is_continuous_and_fills_its_range() {
    for (noise, low) in [
        ("noise()", -1.0),
        ("value_noise()", -1.0),
        ("fractal_noise()", -1.0),
        ("ridged_noise()", 0.0),
        ("worley()", 0.0),
    ] {
        let shape = compile(&format!("render solid({noise})")).unwrap();
        let mut evaluator = evaluator(&shape);
        let (mut least, mut most) = (f32::MAX, f32::MIN);
        for point in scattered(1500, 9.0) {
            // The seam between two cells is the place where it could jump.
            let seam = point.with_x(point.x.round());
            let jump = evaluator.distance(seam + Vec3::X * 1e-4)
                - evaluator.distance(seam - Vec3::X * 1e-4);
            assert!(jump.abs() < 5e-3, "{noise} jumps at {seam}");
            let value = evaluator.distance(point);
            (least, most) = (least.min(value), most.max(value));
        }
        assert!(
            least >= low && most <= 1.0 && most - least > (1.0 - low) * 0.5,
            "{noise}: {least}..{most}"
        );
    }
}

#[test]
fn images_are_read_where_the_operators_say() {
    let source = r#"render box(2) |> material(color: triplanar("a.png", size: 2), emissive: texture("b.png", p.zx))"#;
    let shape = compile(source).unwrap();
    assert_eq!(shape.textures, ["a.png", "b.png"]);
    let sample = |index: usize, uv: Vec2| Vec4::new(uv.x, uv.y, index as f32, 1.0);
    let found = evaluator(&shape).surface(&Hit::new(vec3(0.5, 1.0, 0.25), Vec3::Y), &sample);
    assert_eq!(
        (found.color, found.emissive),
        ([0.25, 0.125, 0.0], [0.25, 0.5, 1.0])
    );
}
