//! The `strata` command, run as a shell would run it.

use std::{
    fs,
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use bevy::{
    asset::RenderAssetUsages,
    image::{CompressedImageFormats, ImageSampler, ImageType},
    prelude::*,
};
use bevy_strata::sdf::Operators;
use tempfile::TempDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

struct Run {
    code: i32,
    out: String,
    errors: String,
}

fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("in")).unwrap();
    for (path, text) in [
        ("sizes.sdflib", "param radius = 1\nparam at = (0, 0, 0)"),
        (
            "in/ball.sdf",
            "use \"../sizes.sdflib\"\nrender sphere(radius + time) |> translate(at) |> material(color: (1, 0, 0))",
        ),
        ("bad.sdf", "// A slip.\nrender spere(1)"),
    ] {
        fs::write(folder.path().join(path), text).unwrap();
    }
    folder
}

fn strata(folder: impl AsRef<Path>, arguments: &str, input: &str) -> Run {
    let mut child = Command::new(env!("CARGO_BIN_EXE_strata"))
        .args(arguments.split(' '))
        .current_dir(folder)
        .env_remove("DISPLAY")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    Run {
        code: output.status.code().unwrap(),
        out: String::from_utf8(output.stdout).unwrap(),
        errors: String::from_utf8(output.stderr).unwrap(),
    }
}

#[test]
fn check_is_silent_or_says_where_and_why() {
    let folder = folder();
    let good = strata(&folder, "check in/ball.sdf sizes.sdflib", "");
    assert_eq!((good.code, good.out + &good.errors), (0, String::new()));
    let bad = strata(&folder, "check bad.sdf in/ball.sdf gone.sdf", "");
    assert_eq!((bad.code, bad.out.as_str()), (1, ""));
    for part in [
        "bad.sdf:2:8",
        "render spere(1)",
        "unknown operator",
        "cannot read gone.sdf",
    ] {
        assert!(bad.errors.contains(part), "{}", bad.errors);
    }
}

#[test]
fn mistakes_have_exit_codes_and_causes() {
    let folder = folder();
    for (arguments, input, code, cause) in [
        ("check", "", 2, "<FILE>"),
        (
            "check in/ball.sdf --assets in",
            "",
            1,
            "leaves the asset folder",
        ),
        ("wgsl sizes.sdflib", "", 1, "no shape"),
        (
            "eval in/ball.sdf",
            "0 0 0\n1 2\n",
            1,
            "line 2 of the input: expected 3 numbers",
        ),
        (
            "eval in/ball.sdf",
            "0 nan 0\n",
            1,
            "`nan` is not a finite number",
        ),
        (
            "eval in/ball.sdf --set radios=1",
            "",
            1,
            "no parameter `radios`; the shape has `radius`",
        ),
        (
            "eval in/ball.sdf --set radius=1,2",
            "",
            1,
            "has 1 component",
        ),
        ("eval in/ball.sdf --set radius", "", 2, "NAME=VALUE"),
        ("render bad.sdf --out x.png", "", 1, "bad.sdf:2:8"),
        (
            "render in/ball.sdf --out x.png --size 0x5",
            "",
            2,
            "at least 1",
        ),
        (
            "render in/ball.sdf --out x.png --size 99999x5",
            "",
            1,
            "is limited to",
        ),
        ("render in/ball.sdf --out x.png --fov 180", "", 2, "179"),
        (
            "render in/ball.sdf --out x.png --eye 0,0,0",
            "",
            1,
            "looks at",
        ),
        ("operators spere", "", 1, "no operator `spere`"),
    ] {
        let run = strata(&folder, arguments, input);
        assert!(
            run.code == code && run.errors.contains(cause),
            "{arguments}: {} {}",
            run.code,
            run.errors
        );
    }
    assert!(strata(&folder, "--help", "").out.contains("Exit status"));
}

#[test]
fn wgsl_prints_a_whole_valid_module() {
    let folder = folder();
    let module =
        naga::front::wgsl::parse_str(&strata(&folder, "wgsl in/ball.sdf", "").out).unwrap();
    let mut validator = naga::valid::Validator::new(naga::valid::ValidationFlags::all(), default());
    validator.validate(&module).unwrap();
    assert!(
        module
            .functions
            .iter()
            .any(|(_, f)| f.name.as_deref() == Some("sdf_distance"))
    );
}

#[test]
fn eval_prints_distances_from_the_cpu_and_the_gpu() {
    let folder = folder();
    for back_end in ["", " --gpu"] {
        let arguments =
            format!("eval in/ball.sdf --set radius=2 --set at=-1,0,0 --time -0.5{back_end}");
        let run = strata(
            &folder,
            &arguments,
            "\u{feff}2 4 0\r\n\r\n# the centre\n-1,\t0, 0",
        );
        let found: Vec<f32> = run.out.lines().map(|line| line.parse().unwrap()).collect();
        assert!(
            Vec2::from_slice(&found).abs_diff_eq(Vec2::new(3.5, -1.5), 1e-5),
            "{found:?} {}",
            run.errors
        );
        assert_eq!((run.code, found.len()), (0, 2));
    }
}

fn read_png(path: &Path) -> Image {
    let (bytes, kind) = (fs::read(path).unwrap(), ImageType::Extension("png"));
    let formats = CompressedImageFormats::NONE;
    Image::from_buffer(
        &bytes,
        kind,
        formats,
        true,
        ImageSampler::Default,
        RenderAssetUsages::all(),
    )
    .unwrap()
}

fn is_red(picture: &Image, x: u32, y: u32) -> bool {
    let colour = picture.get_color_at(x, y).unwrap().to_srgba();
    colour.red > colour.blue + 0.05
}

#[test]
fn render_writes_a_picture_and_its_depth() {
    let folder = folder();
    let arguments = "render in/ball.sdf --out x.png --depth x.f32 --size 64x48 --eye -5,0,0 --look-at 1,0,0 --fov 40 --set at=0,0.5,0.75";
    let run = strata(&folder, arguments, "");
    assert_eq!(run.code, 0, "{}", run.errors);
    let picture = read_png(&folder.path().join("x.png"));
    let depths = fs::read(folder.path().join("x.f32")).unwrap();
    assert_eq!(
        (picture.size(), depths.len()),
        (UVec2::new(64, 48), 64 * 48 * 4)
    );
    let mut hits = 0;
    for (index, bytes) in (0..).zip(depths.as_chunks().0) {
        let (x, y, depth) = (index % 64, index / 64, f32::from_le_bytes(*bytes));
        let across =
            (Vec2::new(x as f32 - 31.5, 23.5 - y as f32) / 24.0) * 20_f32.to_radians().tan();
        let (ray, centre) = (
            Vec3::new(1.0, across.y, across.x).normalize(),
            Vec3::new(5.0, 0.5, 0.75),
        );
        let miss = centre.reject_from(ray).length();
        if miss < 0.9 {
            let wanted = centre.dot(ray) - (1.0 - miss * miss).sqrt();
            assert!(
                (depth - wanted).abs() < 0.01 && is_red(&picture, x, y),
                "({x}, {y}): {depth}, not {wanted}"
            );
            hits += 1;
        } else if miss > 1.1 {
            assert!(
                depth == f32::INFINITY && !is_red(&picture, x, y),
                "({x}, {y}): {depth}"
            );
        }
    }
    assert!(hits > 300);
}

#[test]
fn render_frames_a_shape_by_itself() {
    let folder = folder();
    let run = strata(
        &folder,
        "render in/ball.sdf --out x.png --size 32x48 --set at=90,-40,7 --time 20",
        "",
    );
    assert_eq!(run.code, 0, "{}", run.errors);
    let picture = read_png(&folder.path().join("x.png"));
    let row: Vec<_> = (0..32).map(|x| is_red(&picture, x, 24)).collect();
    assert!(
        !row[0] && !row[31] && row.iter().filter(|&&red| red).count() > 14,
        "{row:?}"
    );
}

#[test]
fn the_shipped_shapes_are_sound() {
    let files = fs::read_dir(Path::new(ROOT).join("assets/sdf")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let shapes: Vec<_> = names.filter(|name| name.ends_with(".sdf")).collect();
    let run = strata(
        Path::new(ROOT).join("assets/sdf"),
        &format!("check {}", shapes.join(" ")),
        "",
    );
    assert!(run.code == 0 && shapes.len() >= 12, "{}", run.errors);
}

#[test]
fn the_manual_is_up_to_date() {
    let docs = Path::new(ROOT).join("docs");
    let page = fs::read_to_string(docs.join("sdf-operators.md"))
        .unwrap()
        .replace('\r', "");
    assert!(
        strata(ROOT, "operators", "").out == page,
        "run `strata operators > docs/sdf-operators.md`"
    );
    for operator in Operators::default().iter() {
        let picture = docs
            .join("gallery")
            .join(operator.name)
            .with_extension("png");
        assert!(
            picture.exists(),
            "run `strata operators {} --gallery docs/gallery`",
            operator.name
        );
    }
    let language = fs::read_to_string(docs.join("sdf-language.md"))
        .unwrap()
        .replace('\r', "");
    let examples: Vec<_> = language.split("```sdf\n").skip(1).collect();
    assert!(examples.len() > 3);
    for example in examples {
        bevy_strata::sdf::compile(example.split("```").next().unwrap()).unwrap();
    }
}
