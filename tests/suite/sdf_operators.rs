//! One set of checks, run over every operator in the library.

use bevy::math::{Vec3, Vec3A, Vec4, bounding::Aabb3d};
use bevy_strata::sdf::{
    Compiled, GpuSampler, Operators, compile,
    ir::{Evaluator, Hit, Uniforms},
    ops::{Input, Kind, Operator},
};

use crate::{
    sdf_language::{assert_near, evaluator, scattered},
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
pub fn assert_none(mut failures: Vec<(&str, String)>) {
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
fn a_module_that_is_outlined_and_cut_into_parts_means_the_same() {
    let beads = "beads = instance(box(0.2 + hash(beads.index) / 4) |> rotate((1, 2, 3), beads.index * 1.13 + 1)
        |> translate(hash_vector(beads.index) * 4 - 2) |> material(color: hash_vector(beads.index, 1)), 320, smooth: 0.2)";
    let source = format!(
        "{beads}\nrender union(beads, {}) |> material(roughness: beads.fraction)",
        Random(5).shape(40)
    );
    let shape = compile(&source).unwrap();
    for function in ["sdf_shape_100", "sdf_distance_1", "sdf_surface_1"] {
        assert!(shape.wgsl.contains(function), "{function}");
    }
    let points: Vec<_> = scattered(100, 2.0).collect();
    let hits: Vec<_> = points.iter().copied().map(hit).collect();
    let mut sampler = GpuSampler::new(&DEVICE.0, &DEVICE.1, &shape);
    let distances = sampler.distances(&points, Uniforms::default()).unwrap();
    let surfaces = sampler.surfaces(&hits, Uniforms::default()).unwrap();
    let mut evaluator = evaluator(&shape);
    for ((hit, distance), surface) in hits.iter().zip(distances).zip(surfaces) {
        assert_near(distance, evaluator.distance(hit.position));
        let errors = surface.zip(&evaluator.surface(hit, &|_, _| Vec4::ONE), |a, b| {
            (a - b).abs()
        });
        assert!(
            errors.channels().iter().all(|&error| error < 1e-4),
            "{errors:?}"
        );
    }
}
