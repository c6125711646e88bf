//! Operators against values that are worked out from geometry.

use bevy::math::{Vec2, Vec3, Vec4, vec2, vec3};
use bevy_strata::sdf::{
    compile,
    ir::{Evaluator, Hit, Uniforms},
};

use crate::{
    sdf_language::{
        assert_field, assert_near, cuboid, distance, evaluator, field, scattered, surface,
    },
    sdf_operators::assert_none,
    trace_reference::Random,
};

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

#[test]
fn repeats_and_clones_have_the_variables_that_raytk_names() {
    // The radius of a point is what is taken off its distance.
    let read = |operator: &str, variable: &str, at: Vec3| {
        let [plain, grown] = ["0", variable]
            .map(|radius| distance(&format!("n = sphere({radius}) |> {operator}\nrender n"), at));
        plain - grown
    };
    let (grid, row, ring) = (
        "repeat((1, 0, 1))",
        "repeat_limited(2, (5, 1, 1))",
        "repeat_polar(4)",
    );
    for (operator, variable, at, wanted) in [
        ("reflect((1, 0, 0))", "n.sign", [-1.0, 0.0, 0.0], -1.0),
        ("mirror_octant", "n.sign.y", [1.0, 0.0, -2.0], -1.0),
        (grid, "n.cellcoord.z", [1.0, 7.0, -2.0], -2.0),
        (grid, "n.tiledquad", [1.0, 7.0, -2.0], 1.0),
        (grid, "n.tiledquad", [2.0, 7.0, -1.0], 2.0),
        ("repeat(1)", "n.tile", [1.0, 0.0, 3.0], 5.0),
        (row, "n.cellcoord.x", [2.5, 0.0, 0.0], 1.0),
        (row, "n.shiftedcellcoord.x", [2.5, 0.0, 0.0], 3.0),
        (row, "n.normcoord.x", [2.5, 0.0, 0.0], 0.75),
        (row, "n.local.x", [2.5, 0.0, 0.0], 0.25),
        (ring, "n.step + n.normstep", [-2.0, 0.0, 0.0], 4.0),
        (ring, "n.normglobalangle", [2.0, 0.0, 0.0], 0.75),
        (
            ring,
            "n.normlocalangle",
            [1.0, 0.0, 3_f32.sqrt()],
            5.0 / 6.0,
        ),
        (
            "clone_radial(4, 9)",
            "n.normrotaccum + n.rotaccum / PI",
            [9.0, 0.0, 0.0],
            0.75,
        ),
    ] {
        assert_near(read(operator, variable, at.into()), wanted);
    }

    let source =
        "both = union(attribute(sphere(1), 2), attribute(box(1), 5) |> translate((4, 0, 0)))
        tag = attribute(both, tag.previous.y * 10 + tag.sdf)
        render tag |> material(color: tag.value)";
    assert_near(surface(source, Vec3::X).color[0], 20.0);
    assert_near(surface(source, Vec3::X * 5.0).color[0], 50.5);
}

#[test]
fn a_loop_of_no_iterations_is_at_step_zero() {
    for shape in [
        "menger_sponge(1, iterations: 0)",
        "iterate_transform(box(1), 0)",
    ] {
        let source = format!("n = {shape}\nrender n |> material(color: n.step + n.normstep + 0.5)");
        assert_near(surface(&source, Vec3::X * 0.5).color[0], 0.5);
    }
}

#[test]
fn shading_sees_the_light_the_eye_and_the_rest_of_the_shape() {
    // A red floor that ends at a green wall, at `x = 1`, with a ball over the origin.
    let shaded = |color: &str, position: Vec3, to_eye: Vec3| {
        let source = format!(
            "floor = plane((0, 1, 0)) |> material(color: (1, 0, 0))
            wall = plane((-1, 0, 0), -1) |> material(color: (0, 1, 0))
            room = union(attribute(floor, p.xz * 2), wall, sphere(0.5) |> translate((0, 2, 0)))
            toy = shade(room, {color}, light: (0, 4, 0), light_color: 3, reach: 0.4)
            render toy |> material(emissive: 9)"
        );
        let hit = Hit {
            to_eye,
            ..Hit::new(position, Vec3::Y)
        };
        let found = evaluator(&compile(&source).unwrap()).surface(&hit, &|_, _| Vec4::ONE);
        assert_eq!((found.color, found.reflectance), ([0.0; 3], 0.0));
        Vec3::from(found.emissive)
    };
    let (open, corner, slant) = (Vec3::X * -3.0, Vec3::X * 0.9, vec3(-0.6, 0.8, 0.0));
    for (color, position, to_eye, wanted) in [
        (
            "toy.surfacecolor * toy.lightcolor",
            open,
            Vec3::Y,
            Vec3::X * 3.0,
        ),
        (
            "toy.lightpos + toy.normal + toy.sdf",
            open,
            Vec3::Y,
            Vec3::Y * 5.0,
        ),
        ("toy.surfaceuv.xyy", open, Vec3::Y, Vec3::X * -6.0),
        ("diffuse(toy.lightdir)", open, Vec3::Y, Vec3::splat(0.8)),
        (
            "diffuse(toy.lightdir, bands: 8)",
            open,
            Vec3::Y,
            Vec3::splat(0.875),
        ),
        ("specular(toy.lightdir)", open, slant, Vec3::ONE),
        (
            "specular(toy.lightdir, shininess: 2)",
            open,
            Vec3::Y,
            Vec3::splat(0.9),
        ),
        ("rim(power: 2)", open, slant, Vec3::splat(0.04)),
        ("reflected()", open, slant, vec3(0.6, 0.8, 0.0)),
        ("toy.ao * toy.shadedlevel", open, Vec3::Y, Vec3::ONE),
        // The wall is 0.1 from samples that are 0.1 to 0.4 up.
        (
            "toy.ao",
            corner,
            Vec3::Y,
            Vec3::splat((1.0 + 0.5 + 1.0 / 3.0 + 0.25) / 4.0),
        ),
        ("toy.shadedlevel", Vec3::ZERO, Vec3::Y, Vec3::ZERO),
        ("toy.reflectcolor", corner, slant, Vec3::Y),
        ("toy.reflectcolor", open, vec3(0.6, 0.8, 0.0), Vec3::ZERO),
    ] {
        let found = shaded(color, position, to_eye);
        assert!(
            found.abs_diff_eq(wanted, 1e-3),
            "{color}: {found} is not {wanted}"
        );
    }
}
