//! Bad source gets an error that names the cause and the place, and never a crash.

use std::fmt::Write;

use bevy::math::Vec3;
use bevy_strata::sdf::{Diagnostic, compile, limits};

use crate::sdf_language::{assert_near, compile_files, distance};

/// The one error in `source`, which must be where `source` has a `§`.
#[track_caller]
fn error(source: &str, cause: &str) -> Diagnostic {
    let errors = compile(&source.replace('§', ""))
        .map(drop)
        .expect_err(source);
    assert!(
        errors.0.len() == 1 && errors.0[0].report.contains(cause),
        "{source}{errors:?}"
    );
    let before = &source[..source.find('§').unwrap()];
    let line = before.split('\n').count();
    let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
    assert!(
        errors.0[0]
            .report
            .contains(&format!("source.sdf:{line}:{column}")),
        "{source}{errors:?}"
    );
    errors.0[0].clone()
}

#[test]
fn syntax_errors_point_at_the_token() {
    error("render sphere(1 §2)", "expected `,` or `)`");
    error("a = sphere(§1\nrender a", "opened here");
    error("a = 1 §+\nrender sphere(a)", "expected a value");
    error(
        "größe = §$\nrender sphere(größe)",
        "unexpected character '$'",
    );
    error("§# note\nrender sphere(1)", "comments start with `//`");
    error("render sphere(radius §= 1)", "`radius: 1`");
    error("render sphere(§1e99)", "too large");
    error("render box(§(1, 2, 3, 4))", "2 or 3 components");
    error("use §\"open\nrender sphere(1)", "no closing");
    error(
        "fn f(a) = { b = §; b }\nrender sphere(f(1))",
        "expected a value",
    );
    error("render sphere(1) §sphere(2)", "the end of the line");
    error("§", "no `render`");
    error(
        "render sphere(1)\n§render sphere(2)",
        "exactly one `render`",
    );
}

#[test]
fn misspelt_names_get_suggestions() {
    error(
        "radius = 1\nrender sphere(§raduis)",
        "did you mean `radius`?",
    );
    error("render §spere(1)", "did you mean `sphere`?");
    error(
        "render sphere(§smothstep(0, 1, 2))",
        "did you mean `smoothstep`?",
    );
    error("render sphere(§radios: 1)", "did you mean `radius`?");
    error(
        "r = torus(1, §r.normangel)\nrender r",
        "did you mean `normangle`?",
    );
    error("render sphere(1) |> mirror(§\"xw\")", "must be one of");
    error("render sphere(§pi)", "did you mean `PI`?");
    error(
        "fn unused(size) = sphere(§sise)\nrender box(1)",
        "did you mean `size`?",
    );
    error(
        "r = torus(1, §r.angle) |> translate(1)\nrender r",
        "names its last operator",
    );
}

#[test]
fn wrong_calls_and_types_are_named() {
    error("render §torus(1)", "missing its input `thickness`");
    error("render sphere(1, §2)", "too many inputs");
    error("render sphere(1, §radius: 2)", "given twice");
    error("render sphere(§sin(1, 2))", "takes 1 argument");
    error("fn f(a, b) = a\nrender §f(box(1))", "missing its input `b`");
    error(
        "v = (1, 2, 3)\nrender sphere(§v)",
        "takes a number, but this is a 3D vector",
    );
    error(
        "render box(§(1, 2))",
        "takes a 3D vector, but this is a 2D vector",
    );
    error("render box(p + §p.xy)", "cannot combine");
    error(
        "render union(sphere(1), §circle(1))",
        "`extrude` and `revolve`",
    );
    error("render union(sphere(1), §2)", "takes a 3D shape");
    error("render extrude(§sphere(1), 1)", "takes a 2D shape");
    error(
        "render extrude(circle(§p.z), 1)",
        "where `p` is a 2D vector",
    );
    error(
        "render circle(1) |> rotate(axis: §1, degrees: 2)",
        "no `axis` in 2D",
    );
    error("render §sphere(1) * 2", "but this is a 3D shape");
    error("render §1", "takes a shape");
    error(
        "unused = sphere(§\"one\")\nrender box(1)",
        "this is a string",
    );
    error("render polygon(§[0, 1])", "at least 3");
    error(
        "param n = 3\nrender instance(box(1), §n)",
        "must be a constant",
    );
    error("render instance(box(1), §2.5)", "whole number");
    error("render instance(box(1), §-1)", "whole number");
    error("param a = §time\nrender sphere(a)", "must be a constant");
    error("param a = §a\nrender sphere(a)", "must be a constant");
    error("param a = 1 in §2..1\nrender sphere(a)", "lesser number");
    error("a = 1\n§a = 2\nrender sphere(a)", "defined twice");
}

#[test]
fn cycles_and_recursion_show_their_path() {
    error("a = translate(§a, by: 1)\nrender a", "cycle a -> a");
    error(
        "a = b + 1\nb = c\nc = §a\nrender sphere(a)",
        "a -> b -> c -> a",
    );
    error(
        "fn f(x) = g(x)\nfn g(x) = §f(x)\nrender sphere(1)",
        "recursion",
    );
    assert_near(
        distance("fn f(x) = x * 2\nrender sphere(f(f(1)))", Vec3::ZERO),
        -4.0,
    );
}

#[test]
fn one_bad_path_to_render_is_an_error() {
    let source = "ripple = wave(§ring.normangle)\nring = torus(1, ripple)\nball = sphere(ripple)\nrender union(ring, ball)";
    let found = error(source, "does not pass through `ring`");
    assert_eq!(found.related[0].0.line, 2);
    let path = "ring.normangle -> ripple (`at` of wave) -> ball (`radius` of sphere) -> union (`shapes`) -> render";
    assert!(found.notes[0].ends_with(path), "{found:?}");

    error(
        "ring = torus(1, 0.2)\nrender ring + §ring.angle",
        "does not pass through",
    );
    error(
        "ring = torus(1, 0.2)\nrender union(ring, sphere(§ring.angle))",
        "does not pass through",
    );
    error(
        "ring = torus(1, 0.2)\nrender union(ring, box(1) |> material(color: §ring.angle))",
        "does not pass through",
    );
    error(
        "fn f() = torus(1, §a.angle)\na = f()\nrender union(a, f())",
        "does not pass through",
    );
}

#[test]
fn only_permitted_inputs_read_a_variable() {
    error(
        "m = reflect(box(1), (1, 0, 0), §m.side)\nrender m",
        "input `offset` of `m`",
    );
    error(
        "r = repeat(box(1), §r.cell)\nrender r",
        "lets only `shape` read it",
    );
    error(
        "e = extrude(circle(1), §e.normoffset)\nrender e",
        "input `height`",
    );
    error(
        "r = repeat(sphere(§r.cell), 1)\nrender r",
        "takes a number, but this is a 3D vector",
    );
    error(
        "render sphere(§normal.x)",
        "only by the inputs of a material",
    );
    error(
        "toy = shade(box(1), 1)\nrender displace(toy, §toy.ao)",
        "belongs to a material",
    );
    error(
        "render sphere(§facing(1))",
        "only by the inputs of a material",
    );
    error(
        "render box(texture(§\"a.png\", 0))",
        "only by the inputs of a material",
    );
}

#[test]
fn a_later_input_reads_an_earlier_one_that_is_evaluated_once() {
    let ring = "ring = torus(1, 0.25)\nrender";
    let moved = format!("{ring} ring |> translate((0, 0, 5)) |> displace(ring.normangle)");
    assert_near(distance(&moved, [1.0, 0.0, 5.0]), -0.25 - 0.75);
    let twice = "more than one value";
    error(
        &format!("{ring} union(ring, ring |> translate(1)) |> displace(§ring.angle)"),
        twice,
    );
    error(
        &format!("{ring} instance(ring, 2) |> displace(§ring.angle)"),
        twice,
    );
    error(
        "row = instance(box(1), 2)\nrender displace(row, §row.index)",
        twice,
    );
    compile(&format!("{ring} instance(ring |> displace(ring.angle), 2)")).unwrap();
}

#[test]
fn provide_makes_any_field_a_variable() {
    let source = "here = provide(sphere(here.value.x) |> translate((9, 0, 0)), p)\nrender here |> translate((1, 0, 0))";
    assert_near(distance(source, [3.0, 0.0, 0.0]), 7.0 - 2.0);
    error(
        "v = provide(sphere(§v.value), p)\nrender v",
        "takes a number",
    );
    error(
        "v = provide(sphere(1), §v.value)\nrender v",
        "input `value`",
    );
}

#[test]
fn one_run_reports_every_error() {
    let source = "a = sphere(1 +)\nb = spere(1)\nc = box((1, 2))\nd = torus(1, 1)\ne = e\nrender union(a, b, c, sphere(d.angle), nope)";
    let errors = compile(source).map(drop).unwrap_err();
    let lines: Vec<_> = errors.0.iter().map(|error| error.location.line).collect();
    assert_eq!(lines, [1, 2, 3, 5, 6, 6], "{errors}");
}

#[test]
fn libraries_cannot_clash_loop_or_escape() {
    let failure = |main: &str| {
        let files = [
            ("in/main.sdf", main),
            ("in/a.sdflib", "use \"b.sdflib\"\nsize = 1"),
            ("in/b.sdflib", "hidden = 2"),
            ("in/loop.sdflib", "use \"./sub/../pool.sdflib\""),
            ("in/pool.sdflib", "use \"loop.sdflib\""),
            ("in/drawn.sdflib", "\nrender box(1)"),
        ];
        compile_files(&files).map(drop).unwrap_err().to_string()
    };
    for (start, cause) in [
        ("use \"a.sdflib\"\nsize = 2", "`size` clashes"),
        ("use \"a.sdflib\"\nx = hidden", "unknown name `hidden`"),
        ("use \"a.sdflib\" as a\nx = a.sise", "did you mean `size`?"),
        (
            "use \"loop.sdflib\"",
            "in/loop.sdflib -> in/pool.sdflib -> in/loop.sdflib",
        ),
        ("use \"../../x.sdflib\"", "leaves the asset folder"),
        ("use \"/x.sdflib\"", "must be relative"),
        ("use \"other.sdf\"", "only `.sdflib` files"),
        ("use \"gone.sdflib\"", "cannot read `gone.sdflib`"),
        ("use \"drawn.sdflib\"", "in/drawn.sdflib:2:1"),
        ("x = texture(\"../../a.png\", 0)", "leaves the asset folder"),
    ] {
        let report = failure(&format!("{start}\nrender box(1)"));
        assert!(
            report.contains(cause) && report.matches("error:").count() == 1,
            "{report}"
        );
    }
}

/// `first`, then `count` lines made from each number and the one before it, then `last`.
fn chain(first: &str, line: &str, count: usize, last: &str) -> String {
    let mut source = format!("{first}\n");
    for index in 1..=count {
        let line = line
            .replace('@', &index.to_string())
            .replace('#', &(index - 1).to_string());
        _ = writeln!(source, "{line}");
    }
    source + &last.replace('@', &count.to_string())
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    let operators = "100,000 operators";
    let nested = |depth| format!("render sphere{}1{}", "(".repeat(depth), ")".repeat(depth));
    compile(&nested(256)).unwrap();
    compile("render instance(box(1), 99999)").unwrap();
    for (source, limit) in [
        (
            format!("render box(1{})", "+1".repeat(2_600_000)),
            operators,
        ),
        (nested(257), "256"),
        (
            "a = instance(sphere(worley(seed: a.index)), 40000)\nrender a".into(),
            "4,000,000 instructions",
        ),
        (nested(100_000), "256"),
        (" ".repeat(limits::FILE_BYTES) + "render box(1)", "16 MiB"),
        ("render instance(box(1), 100000)".into(), operators),
        ("render instance(box(1), 1e30)".into(), operators),
        (
            "render box(1) |> instance(1000) |> instance(1000)".into(),
            operators,
        ),
        (
            "render clone_grid(box(1), 9999, 9999, 9999, 1)".into(),
            operators,
        ),
        (
            chain("a0 = box(1)", "a@ = union(a#, a#)", 40, "render a@"),
            operators,
        ),
        (
            chain("a0 = p.x", "a@ = a# + a#", 40, "render sphere(a@)"),
            operators,
        ),
        (
            chain("a0 = 1", "a@ = a# * a#", 40, "render instance(box(1), a@)"),
            operators,
        ),
        (
            chain(
                "fn f0(s) = s",
                "fn f@(s) = union(f#(s), f#(s))",
                40,
                "render f@(box(1))",
            ),
            operators,
        ),
        (
            chain(
                "fn f0(s) = s",
                "fn f@(s) = f#(f#(s))",
                40,
                "render f@(box(1))",
            ),
            operators,
        ),
    ] {
        let errors = compile(&source).map(drop).unwrap_err();
        assert!(errors.0[0].message.contains(limit), "{errors}");
        assert!(errors.to_string().len() < 2000);
    }
}

#[test]
fn long_chains_do_not_overflow_a_small_stack() {
    let moves = chain(
        "a0 = sphere(1)",
        "a@ = translate(a#, (0.001, 0, 0))",
        50_000,
        "render a@",
    );
    let backwards = moves.lines().rev().collect::<Vec<_>>().join("\n");
    let sums = chain(
        "a0 = 0 * time",
        "a@ = a# + 0.5",
        50_000,
        "render sphere(a@)",
    );
    let calls = chain(
        "fn f0(r) = sphere(r)",
        "fn f@(r) = f#(r)",
        50_000,
        "render f@(2)",
    );
    let piped = format!(
        "render sphere(1){}",
        " |> material(color: p)".repeat(50_000)
    );
    let negated = format!("render sphere({}1)", "- ".repeat(100_000));
    let cases = [
        (moves, 49.0),
        (backwards, 49.0),
        (sums, -25_000.0),
        (calls, -2.0),
        (piped, -1.0),
        (negated, -1.0),
    ];
    let check = move || {
        for (source, wanted) in cases {
            assert_near(distance(&source, Vec3::ZERO), wanted);
        }
    };
    std::thread::Builder::new()
        .stack_size(256 << 10)
        .spawn(check)
        .unwrap()
        .join()
        .unwrap();
}
