//! The language means what its manual says. Expected values are worked out from the formulas.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use bevy::math::{Vec2, Vec3, Vec4, vec2, vec3};
use bevy_strata::sdf::{
    Compiled, Diagnostics, Operators, ParameterValue, SdfParameters, Sources, compile,
    ir::{Evaluator, Hit, Op, Surface, Uniforms},
};

pub fn evaluator<'a>(shape: &'a Compiled) -> Evaluator<'a> {
    let params = &shape.defaults();
    Evaluator::new(&shape.program, Uniforms { params, time: 0.0 })
}

pub fn distance(source: &str, point: impl Into<Vec3>) -> f32 {
    evaluator(&compile(source).unwrap()).distance(point.into())
}

pub fn surface(source: &str, point: impl Into<Vec3>) -> Surface<f32> {
    let hit = Hit::new(point.into(), Vec3::Y);
    evaluator(&compile(source).unwrap()).surface(&hit, &|_, _| Vec4::ONE)
}

#[track_caller]
pub fn assert_near(found: f32, wanted: f32) {
    let tolerance = 2e-5 * wanted.abs().max(1.0);
    assert!(
        (found - wanted).abs() <= tolerance,
        "{found} is not {wanted}"
    );
}

/// The value of a field at a point.
pub fn field(expression: &str, point: impl Into<Vec3>) -> f32 {
    let source = format!("render plane((0, 1, 0)) + (({expression}) - p.y)");
    distance(&source, point)
}

/// Compiles the first of some files, which may use the others.
pub fn compile_files(files: &[(&str, &str)]) -> Result<Compiled, Diagnostics> {
    let mut sources = Sources::new(files[0].0, files[0].1.as_bytes());
    while let Some(wanted) = sources.wanted() {
        let found = files.iter().find(|(path, _)| *path == wanted);
        sources.supply(found.map(|(_, text)| text).ok_or("there is no such file"));
    }
    sources.compile(&Operators::default())
}

/// Points spread through a cube about the origin.
pub fn scattered(count: usize, half_size: f32) -> impl Iterator<Item = Vec3> {
    // The powers of this root make the most even sequence in three dimensions.
    let step = [1, 2, 3].map(|power| 1.220_744_084_605_759_5_f64.powi(-power));
    (1..=count).map(move |index| {
        let unit = step.map(|step| (0.5 + step * index as f64).fract() as f32);
        (Vec3::from(unit) * 2.0 - 1.0) * half_size
    })
}

#[track_caller]
pub fn assert_field(source: &str, wanted: impl Fn(Vec3) -> f32) {
    let shape = compile(source).unwrap();
    let mut evaluator = evaluator(&shape);
    for point in scattered(200, 2.5) {
        let (found, wanted) = (evaluator.distance(point), wanted(point));
        assert!(
            (found - wanted).abs() < 1e-4,
            "{source} at {point}: {found} is not {wanted}"
        );
    }
}

/// Measured to the nearest point of the box, unlike the operator.
pub fn cuboid(p: Vec3, size: Vec3) -> f32 {
    let outside = p.distance(p.clamp(-size / 2.0, size / 2.0));
    match outside > 0.0 {
        true => outside,
        false => -(size / 2.0 - p.abs()).min_element(),
    }
}

fn rectangle(p: Vec2, size: Vec2) -> f32 {
    cuboid(p.extend(0.0), size.extend(1e3))
}

fn smooth_min(a: f32, b: f32, k: f32) -> f32 {
    a.min(b) - (k - (a - b).abs()).max(0.0).powi(2) / (4.0 * k)
}

pub const RING: &str = "// A ring whose thickness ripples around it, wherever the ring is placed.
param thickness = 0.2

ripple = wave(ring.normangle, period: 0.125, amplitude: 0.05, offset: thickness)
ring   = torus(radius: 1, thickness: ripple)

render ring |> rotate(axis: (1, 0, 0), degrees: 30) |> material(color: (0.9, 0.5, 0.1), metallic: 1)
";

#[test]
fn the_ring_ripples_in_its_own_space() {
    assert_field(RING, |p| {
        let p = bevy::math::Quat::from_rotation_x(-30_f32.to_radians()) * p;
        let normangle = p.x.atan2(p.z) / TAU + 0.5;
        let thickness = 0.2 + 0.05 * (TAU * normangle / 0.125).sin();
        vec2(p.x.hypot(p.z) - 1.0, p.y).length() - thickness
    });
    let wanted = Surface {
        color: [0.9, 0.5, 0.1],
        metallic: 1.0,
        ..Surface::PLAIN
    };
    assert_eq!(surface(RING, Vec3::X), wanted);
}

#[test]
fn shapes_match_their_formulas() {
    let size = vec3(1.0, 2.0, 3.0);
    assert_field("render sphere(1.5)", |p| p.length() - 1.5);
    assert_field("render box((1, 2, 3))", |p| cuboid(p, size));
    assert_field("box = box(1)\nrender box", |p| cuboid(p, Vec3::ONE));
    assert_field("render plane((0, 3, 4), 1)", |p| {
        0.6 * p.y + 0.8 * p.z - 1.0
    });
    assert_field("render circle(1)", |p| p.x.hypot(p.y) - 1.0);
    assert_field("render rectangle((2, 3), 0.25)", |p| {
        rectangle(p.truncate(), vec2(1.5, 2.5)) - 0.25
    });
    assert_field("render extrude(rectangle((1, 3)), 2)", |p| cuboid(p, size));
    assert_field("render extrude(circle(1), 2, rounding: 1)", |p| {
        p.length() - 1.0
    });
    assert_field("render revolve(rectangle((1, 2)), 1.5)", |p| {
        rectangle(vec2(p.x.hypot(p.z) - 1.5, p.y), vec2(1.0, 2.0))
    });
}

#[test]
fn transforms_are_right_handed() {
    let ball = "sphere(0.5) |> translate((1, 0, 0))";
    let at = |centre: Vec3| move |p: Vec3| p.distance(centre) - 0.5;
    assert_field(
        &format!("render {ball} |> rotate((0, 0, 2), 90)"),
        at(Vec3::Y),
    );
    assert_field(
        &format!("render {ball} |> rotate((0, 1, 0), 90)"),
        at(-Vec3::Z),
    );
    assert_field(&format!("render {ball} |> rotate(1, 120)"), at(Vec3::Y));
    assert_field(
        &format!("param a = 90\nrender {ball} |> rotate((0, 1, 0), a)"),
        at(-Vec3::Z),
    );
    assert_field(&format!("render {ball} |> scale((-1, 1, 1))"), at(-Vec3::X));
    assert_field(&format!("render {ball} |> scale((2, 4, -3))"), |p| {
        at(Vec3::X)(p / vec3(2.0, 4.0, -3.0)) * 2.0
    });
    for turn in ["rotate(90)", "rotate(degrees: 90)"] {
        let source = format!("render circle(0.5) |> translate((1, 0)) |> {turn} |> scale(2)");
        assert_field(&source, |p| p.truncate().distance(vec2(0.0, 2.0)) - 1.0);
    }
    // A quarter turn at this height takes +X to -Z.
    let twisted = "render sphere(0.1) |> translate((1, 1, 0)) |> twist(PI / 2)";
    assert_near(distance(twisted, [0.0, 1.0, -1.0]), -0.1);
    assert!(distance("render sphere(1) |> scale(0)", Vec3::ZERO) > 1e6);
    assert!(
        distance(
            "param s = 0\nrender sphere(1) |> scale((1, s, 1))",
            Vec3::ZERO
        ) > 1e6
    );
}

#[test]
fn booleans_fold_from_the_left() {
    let parts = "a = sphere(1.5)\nb = box(2)\nc = plane((0, 1, 0))\nrender";
    let of = |p: Vec3| (p.length() - 1.5, cuboid(p, Vec3::splat(2.0)), p.y);
    for call in [
        "union(a, b, c, smooth: 0.5)",
        "union([a, b, c], 0.5)",
        "a |> union(b, c, 0.5)",
    ] {
        assert_field(&format!("{parts} {call}"), |p| {
            let (a, b, c) = of(p);
            smooth_min(smooth_min(a, b, 0.5), c, 0.5)
        });
    }
    assert_field(&format!("{parts} intersect(a, b, smooth: 0.3)"), |p| {
        -smooth_min(-of(p).0, -of(p).1, 0.3)
    });
    assert_field(&format!("{parts} subtract(b: b, a: a)"), |p| {
        of(p).0.max(-of(p).1)
    });
    assert_field(
        &format!("param k = 0\n{parts} union(a, b, smooth: k)"),
        |p| of(p).0.min(of(p).1),
    );
    assert_field(&format!("{parts} union(a, a, smooth: 1)"), |p| {
        of(p).0 - 0.25
    });
    assert_field(&format!("{parts} 0.1 + a - p.x"), |p| of(p).0 + 0.1 - p.x);
    assert_field(&format!("{parts} select(a, b, p.x > 0)"), |p| {
        match p.x > 0.0 {
            true => of(p).1,
            false => of(p).0,
        }
    });
}

#[test]
fn providers_give_their_variables() {
    let mirrored =
        "m = reflect(sphere(1 + m.side / 4) |> translate((1, 0, 0)), (2, 0, 0), 0.5)\nrender m";
    assert_field(mirrored, |p| match p.x >= 0.5 {
        true => p.distance(Vec3::X) - 1.25,
        false => p.length() - 0.75,
    });
    let grid = "g = repeat(sphere(dot(g.cell, (0.1, 1, 0.01))), (1, 0, 2))\nrender g";
    assert_field(grid, |p| {
        let (x, z) = ((p.x + 0.5).floor(), (p.z / 2.0 + 0.5).floor());
        p.distance(vec3(x, 0.0, 2.0 * z)) - 0.1 * x - 0.01 * z
    });
    let row =
        "r = instance(sphere(r.normindex) |> translate((r.index, r.fraction, 0)), 2 * 2)\nrender r";
    assert_field(row, |p| {
        let copy = |i: f32| p.distance(vec3(i, i / 4.0, 0.0)) - i / 3.0;
        [0.0, 1.0, 2.0, 3.0]
            .map(copy)
            .into_iter()
            .fold(f32::MAX, f32::min)
    });
    assert_field("r = instance(sphere(1 + r.normindex), 1)\nrender r", |p| {
        p.length() - 1.0
    });
    let cone = "e = extrude(circle(e.normoffset), 4 + 0 * e.axispos)\nrender e";
    assert_near(distance(cone, [2.0, 1.0, 0.0]), 1.25);
    let horn = "r = revolve(circle(r.normangle), r.angle)\nrender r";
    assert_near(distance(horn, [3.0, 0.0, 0.0]), 3.0 - FRAC_PI_2 - 0.75);
}

#[test]
fn a_field_is_evaluated_where_it_is_consumed() {
    let source = "r = 1 + p.x / 4\nfn ball(size) = sphere(size)
        render union(ball(r) |> translate((1, 0, 0)), extrude(circle(r + p.y / 8), 100), smooth: 0)";
    assert_field(source, |p| {
        let ball = p.distance(Vec3::X) - 1.0 - (p.x - 1.0) / 4.0;
        ball.min(p.x.hypot(p.z) - 1.0 - p.x / 4.0 - p.z / 8.0)
    });
}

#[test]
fn each_call_has_its_own_providers() {
    let source = "fn ring(size) = { wobble = t.normangle / 10; t = torus(size, wobble); t }
        fn thin(of) = of.normangle / 20
        outer = ring(2 + 0 * outer.angle)
        third = torus(0.5, thin(third))
        render union(ring(size: 1), outer, third)";
    assert_field(source, |p| {
        let around = p.x.atan2(p.z) / TAU + 0.5;
        let ring = |r: f32, t: f32| vec2(p.x.hypot(p.z) - r, p.y).length() - around * t;
        ring(1.0, 0.1).min(ring(2.0, 0.1)).min(ring(0.5, 0.05))
    });
}

#[test]
fn arithmetic_follows_wgsl() {
    let at = vec3(0.7, 0.0, -2.5);
    let x = at.x;
    let cases = [
        ("1 + 2 * 3 - 4 / 8", 6.5),
        ("7 / 2 + .5 + 1e-1 + 2.", 6.1),
        ("-7 % 3", -1.0),
        ("p.z % 2", -0.5),
        ("2 - -p.x", 2.7),
        ("1 - (2 - p.x)", -0.3),
        (
            "(p.x < 1) + (p.x >= 1) * 2 + (p.z == -2.5) * 4 + (p.z != -2.5) * 8",
            5.0,
        ),
        ("p.x > 0 && p.z > 0 || !p.y", 1.0),
        ("select(1, 2, p.x <= 0.7)", 2.0),
        ("(p * 2 + (1, 2, 3)).z", -2.0),
        ("length(p.xz) + distance(p, 0)", 2.0 * at.length()),
        ("dot(cross(p, (0, 1, 0)), (1, 0, 2))", 3.9),
        ("normalize(p.zx).y", x / at.length()),
        ("reflect(p, (1, 0, 0)).x", -x),
        ("round(p.z) + round(p.z - 1) * 10 + round(p.x) * 100", 58.0),
        (
            "floor(p.z) + ceil(p.z) * 10 + trunc(p.z) * 100 + fract(p.z)",
            -222.5,
        ),
        ("sign(p.z) + sign(p.y) + step(0, p.y) * 4", 3.0),
        (
            "pow(p.z, 3) + pow(p.x, 1.5) + pow(2, p.z)",
            -15.625 + x.powf(1.5) + 2_f32.powf(-2.5),
        ),
        (
            "exp2(p.x) + log2(p.x) + inverseSqrt(p.x)",
            x.exp2() + x.log2() + 1.0 / x.sqrt(),
        ),
        (
            "tan(p.x) + asin(p.x) * 2 + acos(p.x) + atan(p.z)",
            x.tan() + x.asin() + FRAC_PI_2 + at.z.atan(),
        ),
        (
            "sinh(p.x) + cosh(p.z) + tanh(p.x)",
            x.sinh() + at.z.cosh() + x.tanh(),
        ),
        (
            "asinh(p.z) + acosh(-p.z) * 2 + atanh(p.x)",
            at.z.asinh() + 2.5_f32.acosh() * 2.0 + x.atanh(),
        ),
        (
            "smoothstep(0, 1, p.x) + mix(2, 4, p.x) + clamp(p.z, -1, 1)",
            0.784 + 3.4 - 1.0,
        ),
        (
            "degrees(PI) + radians(180) + TAU + atan2(0, p.z)",
            180.0 + 4.0 * PI,
        ),
    ];
    for (expression, wanted) in cases {
        let found = field(expression, at);
        assert!(
            (found - wanted).abs() < 1e-4,
            "{expression}: {found} is not {wanted}"
        );
    }
}

#[test]
fn hash_is_even_and_ignores_the_last_bits() {
    let shape = compile("render plane((0, 1, 0)) + hash(p.xz)").unwrap();
    let mut evaluator = evaluator(&shape);
    let mut tenths = [0; 10];
    for (x, z) in (-50..50).flat_map(|x| (-50..50).map(move |z| (x as f32, z as f32))) {
        let value = evaluator.distance(vec3(x, 0.0, z));
        assert_eq!(
            value,
            evaluator.distance(vec3(x.next_down(), 0.0, z.next_up()))
        );
        tenths[(value * 10.0) as usize] += 1;
    }
    // Four standard deviations of a binomial count.
    assert!(
        tenths.iter().all(|count| (880..1120).contains(count)),
        "{tenths:?}"
    );
}

#[test]
fn layout_and_encoding_make_no_difference() {
    let wanted = compile(RING).unwrap().program;
    let spread = RING
        .replace("it, w", "it w")
        .replace(" |> ", "\n\t|> ")
        .replace(", ", ", // größe 大\n ")
        .replace("30)", "30,\n)");
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [Vec<u8>; 5] = [
        format!("\u{feff}{}", spread.replace('\n', "\r\n")).into(),
        spread.replace('\n', "\r").into(),
        RING.trim_end().replace(' ', "\u{a0}").into(),
        [b"// gr\xf6\xdfe\n", RING.as_bytes()].concat(),
        utf16(&format!("\u{feff}{spread}")),
    ];
    for bytes in files {
        let shape = Sources::new("ring.sdf", &bytes).compile(&Operators::default());
        assert_eq!(shape.unwrap().program, wanted);
    }
}

#[test]
fn parameters_are_listed_and_live() {
    let source = "param size = (1, 2, 1 + 2) in -1..2 * 2\nparam grow = .5 in 0..1\nrender box(size) - grow - time";
    let shape = compile(source).unwrap();
    assert_eq!(
        shape.parameters[0].default,
        ParameterValue::Vec3(vec3(1.0, 2.0, 3.0))
    );
    assert_eq!(shape.parameters[0].range, Some(-1.0..=4.0));
    assert_eq!(shape.parameters[1].range, Some(0.0..=1.0));
    let set = SdfParameters::default()
        .with("size", 4.0)
        .with("grow", Vec2::ONE)
        .with("sise", 1.0);
    let params = &set.values(&shape);
    let mut evaluator = Evaluator::new(&shape.program, Uniforms { params, time: 0.25 });
    assert_near(evaluator.distance(Vec3::Z * 5.0), 3.0 - 0.5 - 0.25);
    let errors: Vec<_> = set.errors(&shape).iter().map(ToString::to_string).collect();
    assert!(
        errors[0].contains("`grow` has 1 component(s), and was given 2"),
        "{errors:?}"
    );
    assert!(
        errors[1].contains("no parameter `sise`; the shape has `size`, `grow`"),
        "{errors:?}"
    );
}

#[test]
fn libraries_bring_in_their_own_names() {
    let shape = compile_files(&[
        (
            "scenes/main.sdf",
            r#"use "../lib/bolts.sdflib" as b
               use "..\lib\sizes.sdflib"
               hidden = 3
               render union(b.bolt(unit), b.nut |> b.lifted(hidden))"#,
        ),
        (
            "lib/bolts.sdflib",
            r#"use "sizes.sdflib"
               param play = 0.25
               fn bolt(r) = sphere(r + play)
               fn lifted(s, y) = translate(s, (0, y, 0))
               nut = sphere(unit)"#,
        ),
        ("lib/sizes.sdflib", "unit = 0.5"),
    ]);
    let shape = shape.unwrap();
    assert_eq!(shape.parameters[0].name, "b.play");
    assert_near(evaluator(&shape).distance(Vec3::ZERO), -0.75);
    assert_near(evaluator(&shape).distance(Vec3::Y * 3.0), -0.5);
}

#[test]
fn a_files_own_names_hide_the_built_in_ones() {
    let source = "fn torus(p) = sphere(p)\nnormal = 2\nrender = torus(normal)\nrender render";
    assert_field(source, |p| p.length() - 2.0);
}

#[test]
fn the_innermost_setting_of_each_property_wins() {
    let source = "a = sphere(1) |> material(color: (1, 0, 0))
        b = sphere(1) |> translate((2, 0, 0))
        render union(a, b, smooth: 1) |> material(color: (0, 0, 1), roughness: 0.1)";
    assert_eq!(surface(source, -Vec3::X).color, [1.0, 0.0, 0.0]);
    assert_eq!(surface(source, Vec3::X * 3.0).color, [0.0, 0.0, 1.0]);
    assert_eq!(surface(source, [1.0, 0.7, 0.0]).color, [0.5, 0.0, 0.5]);
    assert_eq!(surface(source, -Vec3::X).roughness, 0.1);
}

#[test]
fn a_cut_takes_the_cutters_material_if_it_has_one() {
    let source = "hole = sphere(0.5) |> translate((1, 0, 0))
        other = hole |> scale(-1) |> material(metallic: 1)
        render subtract(box(2) |> material(color: (1, 0, 0)), hole, other)";
    assert_eq!(surface(source, Vec3::X * 0.5).color, [1.0, 0.0, 0.0]);
    let cut = surface(source, Vec3::X * -0.5);
    assert_eq!((cut.color, cut.metallic), ([1.0; 3], 1.0));
}

#[test]
fn a_material_reads_the_nearest_occurrence_unblended() {
    let source = "row = instance(ring |> translate((row.index * 3, 0, 0)), 4, smooth: 2)
        ring = torus(1, 0.2)
        floor = plane((0, 1, 0), -1)
        render union(floor, row, smooth: 1) |> material(color: (row.index, ring.angle, p.x))";
    for copy in [0.0, 1.0, 2.0, 3.0] {
        for y in [0.2, -1.0] {
            let x = copy * 3.0 + 1.2;
            assert_eq!(surface(source, [x, y, 0.0]).color, [copy, FRAC_PI_2, x]);
        }
    }
    let twice =
        "ring = torus(1, 0.2)\nfar = union(ring |> translate((9, 0, 0)), plane((0, 1, 0), -1))
        render union(far, ring) |> material(color: ring.angle)";
    assert_eq!(surface(twice, [2.0, -1.0, 0.0]).color[0], FRAC_PI_2);
    assert_eq!(surface(twice, [7.0, -1.0, 0.0]).color[0], -FRAC_PI_2);
}

#[test]
fn materials_see_the_hit() {
    let source = "render sphere(1) |> material(color: (p.x, object_p.x, world_p.x), emissive: normal + world_normal * 2)
        |> translate((1, 0, 0))";
    let shape = compile(source).unwrap();
    let hit = Hit {
        position: Vec3::X * 2.0,
        world_position: Vec3::X * 7.0,
        normal: Vec3::X,
        world_normal: Vec3::Z,
        to_eye: Vec3::Z,
    };
    let found = evaluator(&shape).surface(&hit, &|_, _| Vec4::ONE);
    assert_eq!(
        (found.color, found.emissive),
        ([1.0, 2.0, 7.0], [1.0, 0.0, 2.0])
    );
}

#[test]
fn parts_have_their_innermost_names() {
    let shape =
        compile("head = sphere(1)\nall = union(head, box(1) |> translate(3))\nrender all").unwrap();
    let part = |point| {
        evaluator(&shape)
            .part(point)
            .map(|part| shape.parts[part].as_str())
    };
    assert_eq!(
        (part(Vec3::Y), part(Vec3::splat(3.0))),
        (Some("head"), Some("all"))
    );
}

#[test]
fn what_nothing_reads_is_not_in_the_wgsl() {
    let plain = compile("ring = torus(1, 0.2)\nunused = sin(ring.angle)\nrender ring")
        .unwrap()
        .wgsl;
    assert!(
        !plain.contains("atan") && !plain.contains("angle") && !plain.contains("sin"),
        "{plain}"
    );
    assert!(compile(RING).unwrap().wgsl.contains("let ring_normangle_"));

    let painted =
        compile("ring = torus(1, 0.2)\nrender ring |> material(color: ring.angle)").unwrap();
    let distance = painted.program.extract(painted.program.distance);
    assert!(distance.insts.iter().all(|inst| inst.op != Op::Atan2));
}

#[test]
fn constants_fold_and_common_work_is_shared() {
    let size = |source: &str| compile(source).unwrap().program.insts.len();
    assert_eq!(
        size("render sphere(sqrt(16) / 2 + cos(0))"),
        size("render sphere(3)")
    );
    assert_eq!(
        size("render union(box(2), box(2), box(1 + 1))"),
        size("render box(2)")
    );
    let chain = " |> rotate((1, 2, 3), 20) |> translate((1, 2, 3))";
    assert_eq!(
        size(&format!("render box(2){}", chain.repeat(30))),
        size(&format!("render box(2){chain}")),
    );
}

#[test]
fn any_name_is_safe_in_the_wgsl() {
    let names = [
        "loop",
        "größe",
        "f32",
        "__x",
        "_",
        "min",
        "v1",
        "sdf_shape",
        "a0",
        "形",
        "vec3f",
    ];
    let mut source = String::from("start = p.x * 3\n");
    let mut last = "start";
    for name in names {
        source += &format!("{name} = sin({last})\n");
        last = name;
    }
    let wgsl = compile(&format!("{source}render sphere({last})"))
        .unwrap()
        .wgsl;
    for name in names {
        assert!(
            wgsl.contains(&format!("{name}_")),
            "{name} is not in {wgsl}"
        );
    }
}
