//! `.graph.ron` files.

use std::sync::{Arc, Mutex};

use bevy::{camera::visibility::RenderLayers, prelude::*};
use bevy_strata::prelude::*;
use serde::Deserialize;

use crate::{rig::*, saved::*};

/// Never edit this: it stands for the files that people have written in version 1.
const VERSION_1: &str = r#"
Graph(
    version: 1,
    after: Prepass,
    nodes: [
        (name: "seen", type: "cull", options: (mode: Forward, layers: [0], with: [], without: ["Hidden"])),
        (name: "early", type: "cull", options: (mode: Prepass)),
        (name: "casters", type: "cull", options: (mode: ShadowCaster, layers: Some([0]))),
        (name: "shadow", type: "shadow"),
        (name: "solid", type: "mesh", options: (until: Opaque)),
        (name: "plain", type: "capture"),
        (name: "invert", type: "effect", options: (shader: "/invert.wgsl", kind: Compute, uniform: [1])),
        (
            name: "split",
            type: "effect",
            options: (shader: "../split.wgsl", kind: Fragment, reads: (depth: true, normals: false, history: false)),
        ),
    ],
    edges: [
        (from: "camera", to: "seen.camera"),
        (from: "camera", to: "early.camera"),
        (from: "camera", to: "casters.camera"),
        (from: "canvas", to: "shadow.canvas"),
        (from: "casters.list", to: "shadow.casters"),
        (from: "shadow.lit", to: "solid.canvas"),
        (from: "seen.list", to: "solid.list"),
        (from: "early.list", to: "solid.prepass_list"),
        (from: "solid.drawn", to: "plain.canvas"),
        (from: "solid.drawn", to: "invert.canvas"),
        (from: "invert.drawn", to: "split.canvas"),
        (from: "plain.layer", to: "split.layer"),
    ],
    order: [(first: "plain", then: "invert")],
    output: "split.drawn",
)
"#;

#[derive(Component, Reflect)]
#[reflect(Component)]
struct Hidden;

/// A user's node, which notes its word whenever it runs.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Say {
    word: String,
}

#[derive(Resource, Clone, Default)]
struct Said(Arc<Mutex<Vec<String>>>);

impl Say {
    const AFTER: Input<Self, ()> = Input::new("after");
    const DONE: Output<Self, ()> = Output::new("done");
}

impl GraphNode for Say {
    type State = ();

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports.many(Self::AFTER).output(Self::DONE).always_runs();
    }

    fn extract(&self, _: &mut (), _: &mut NodeContext<Self>, main: &World) -> NodeResult {
        main.resource::<Said>()
            .0
            .lock()
            .unwrap()
            .push(self.word.clone());
        Ok(())
    }
}

fn rig() -> Saved {
    let files = [
        ("gain.wgsl", &*fragment("", GAIN)),
        ("trail.wgsl", &fragment("history_at", TRAIL)),
        ("invert.wgsl", &compute("", INVERT)),
        (
            "split.wgsl",
            &fragment("layer_at", "select(c, layer_at(uv), uv.y > 0.75)"),
        ),
        ("graphs/first.graph.ron", VERSION_1),
    ];
    Saved::new(&files, |app| {
        app.register_type::<Hidden>()
            .init_resource::<Said>()
            .register_node::<Say>("say");
    })
}

fn load(rig: &Rig, path: &str) -> CameraGraph {
    CameraGraph(rig.world().resource::<AssetServer>().load(path.to_owned()))
}

/// A file with a node on line 4 and an edge on line 7.
fn gain(factor: f32) -> String {
    format!(
        r#"(
    version: 1,
    nodes: [
        (name: "dim", type: "effect", options: (shader: "gain.wgsl", uniform: [{factor}])),
    ],
    edges: [
        (from: "canvas", to: "dim.canvas"),
    ],
    output: "dim.drawn",
)"#
    )
}

fn said_in_a_frame(rig: &mut Rig) -> Vec<String> {
    let Said(said) = rig.world().resource::<Said>().clone();
    said.lock().unwrap().clear();
    rig.update();
    said.lock().unwrap().clone()
}

#[test]
fn a_version_1_file_with_every_built_in_type_draws() {
    let rig = &mut rig();
    let at = |x: f32, y: f32| Transform::from_xyz(x, y, 0.0);
    rig.quad(RED, 1.0, at(-1.5, 0.0));
    rig.quad(RED, 1.0, at(-1.5, -1.5));
    rig.quad(RED, 1.0, (at(-0.5, 0.0), Hidden));
    rig.quad(RED, 1.0, (at(0.5, 0.0), RenderLayers::layer(1)));
    rig.quad(RED.with_alpha(0.5), 1.0, at(1.5, 0.0));
    let graph = load(rig, "graphs/first.graph.ron");
    let camera = rig.camera((graph, RenderLayers::from_layers(&[0, 1])));
    for msaa in [Msaa::Sample4, Msaa::Off] {
        rig.entity(camera).insert(msaa);
        let picture = rig.picture();
        picture
            .expect(32, 128, [0, 255, 255])
            .expect(32, 224, [255, 0, 0]);
        picture.expect(96, 128, [255; 3]).expect(160, 128, [255; 3]);
        // The transparent one comes after the effects.
        picture.expect(224, 128, [255, 188, 188]);
    }
    rig.entity(camera).remove::<CameraGraph>();
    rig.picture()
        .expect(96, 128, [255, 0, 0])
        .expect(160, 128, [255, 0, 0]);
}

#[test]
fn a_file_reloads_on_save_and_unchanged_nodes_keep_their_state() {
    let rig = &mut rig().expect_errors();
    let with_trail = |factor| {
        let trail = r#"nodes: [(name: "trail", type: "effect", options: (shader: "trail.wgsl", reads: (history: true))),"#;
        let edges = r#""trail.canvas"), (from: "trail.drawn", to: "dim.canvas""#;
        gain(factor)
            .replace("nodes: [", trail)
            .replace(r#""dim.canvas""#, edges)
    };
    rig.save("a.graph.ron", with_trail(0.25));
    let quad = rig.quad(Color::WHITE, 1.0, ());
    let graph = load(rig, "a.graph.ron");
    rig.camera(graph);
    rig.picture().expect(128, 128, QUARTER);
    // From here on, only the trail's history holds the quad.
    rig.entity(quad).despawn();
    rig.save("a.graph.ron", with_trail(0.5));
    rig.wait_for(HALF);

    let error = rig.error_from(|rig| rig.save("a.graph.ron", &with_trail(0.75)[..60]));
    assert!(error.starts_with("a.graph.ron:3: "), "{error}");
    rig.picture().expect(128, 128, HALF);
    // The rest of the frame's graph still follows the cameras.
    rig.camera(Camera {
        viewport: viewport([0, 0, 16, 16]),
        ..clearing(1, GREEN)
    });
    rig.picture()
        .expect(8, 8, [0, 255, 0])
        .expect(128, 128, HALF);

    let renamed = with_trail(0.75).replace("gain.wgsl", "later.wgsl");
    let error = rig.error_from(|rig| rig.save("a.graph.ron", renamed));
    assert!(
        error.starts_with("a.graph.ron:4: ") && error.contains("later.wgsl"),
        "{error}"
    );
    rig.picture().expect(128, 128, HALF);
    rig.save("later.wgsl", fragment("", GAIN));
    rig.wait_for(THREE_QUARTERS);
}

#[test]
fn files_open_as_editors_save_them() {
    let rig = &mut rig();
    let camera = rig.camera(clearing(0, Color::WHITE));
    let plain = gain(0.5);
    let windows = format!("\u{feff}{}\r\n\r\n", plain.replace('\n', "\r\n"));
    let remarks = plain
        .replace('\n', " // 暗く, тёмный, مظلم 🌒\n")
        .replace("options", "/* ) */ options");
    let forms: [Vec<u8>; _] = [
        windows.clone().into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [b"// caf\xe9\n", plain.as_bytes()].concat(),
        plain.replace("    ", "\t").into(),
        plain.replace('\n', "").into(),
        plain.replace("dim", "暗く する").into(),
        format!("#![enable(implicit_some)]\n{plain}\n// the end").into(),
        remarks.into(),
    ];
    for (index, form) in forms.iter().enumerate() {
        let name = format!("{index}.graph.ron");
        rig.save(&name, form);
        let graph = load(rig, &name);
        rig.entity(camera).insert(graph);
        rig.picture().expect(128, 128, HALF);
    }
}

#[test]
fn errors_give_the_file_the_line_and_the_cause() {
    let node = |text: &str| ("    ],\n    edges", format!("// note\n{text}],\n    edges"));
    let edge = |text: &str| ("    ],\n    output", format!("{text}],\n    output"));
    let swap = |from, to: &str| (from, to.to_owned());
    let second = r#"(name: "b", type: "mesh")"#;
    type Edits<'a> = &'a [(&'a str, String)];
    let cases: &[(Edits, usize, &str)] = &[
        (
            &[swap("version: 1", "version: 2")],
            2,
            "version 2 is unknown",
        ),
        (
            &[swap("version: 1", "version: 2, new: ()")],
            2,
            "version 2 is unknown",
        ),
        (&[swap("version: 1,", "")], 10, "version"),
        (&[swap("edges", "wires")], 6, "wires"),
        (
            &[swap("version: 1,", "version: 1, after: Ui,")],
            2,
            "`after` must be",
        ),
        (&[swap("[1]", "[1")], 4, "Expected"),
        (&[swap("[1]", "\n\n\"1\"")], 6, "node `dim`: Expected"),
        (
            &[swap("\"effect\"", "\"efect\"")],
            4,
            "no node type `efect`; the registered ones are: capture, cull",
        ),
        (&[swap("uniform", "unifrom")], 4, "unifrom"),
        (&[swap("gain.wgsl", "gain.png")], 4, "not a `.wgsl` file"),
        (
            &[swap("gain.wgsl", "../gain.wgsl")],
            4,
            "outside the asset folder",
        ),
        (&[swap("gain.wgsl", "none.wgsl")], 4, "none.wgsl"),
        (&[swap("gain.wgsl", "nowhere://gain.wgsl")], 4, "nowhere"),
        (&[swap("\"dim\"", "\"a.b\"")], 4, "has a dot"),
        (
            &[node(r#"(name: "dim", type: "mesh")"#)],
            6,
            "already, on line 4",
        ),
        (&[node(r#"(name: "b", type: "say")"#)], 6, "word"),
        (
            &[node(r#"(name: "b", type: "mesh", options: (until: Ui))"#)],
            6,
            "at most Tonemapping",
        ),
        (
            &[node(
                r#"(name: "b", type: "cull", options: (with: ["Roof"]))"#,
            )],
            6,
            "tag `Roof`",
        ),
        (
            &[node(second)],
            6,
            "input `canvas` of node `b` needs a Canvas",
        ),
        (&[swap("dim.canvas", "dun.canvas")], 7, "no node `dun`"),
        (&[swap("dim.canvas", "dim")], 7, "`node.port`"),
        (
            &[swap("dim.canvas", "dim.paper")],
            7,
            "no input `paper`; its inputs are: canvas, layer",
        ),
        (
            &[swap("\"canvas\"", "\"camera\"")],
            7,
            "takes Canvas, but output `camera`",
        ),
        (
            &[edge(r#"(from: "canvas", to: "dim.canvas")"#)],
            8,
            "has one on line 7",
        ),
        (
            &[swap("\"dim.drawn\"", "\"camera\"")],
            9,
            "gives CameraView",
        ),
        (
            &[
                node(second),
                swap("\"canvas\"", "\"b.drawn\""),
                edge(r#"(from: "dim.drawn", to: "b.canvas")"#),
            ],
            4,
            "cycle: dim -> b -> dim",
        ),
        (&[swap("dim.drawn", "dim.draw")], 9, "no output `draw`"),
        (
            &[swap(
                "output",
                r#"order: [(first: "b", then: "dim")], output"#,
            )],
            9,
            "no node `b`",
        ),
    ];
    let rig = &mut rig().expect_errors();
    let camera = rig.camera(clearing(0, RED));
    for (index, (edits, line, cause)) in cases.iter().enumerate() {
        let text = edits
            .iter()
            .fold(gain(1.0), |text, (from, to)| text.replace(from, to));
        let name = format!("{index}.graph.ron");
        rig.save(&name, text.replace('\n', "\r\n"));
        let error = rig.error_from(|rig| {
            let graph = load(rig, &name);
            rig.entity(camera).insert(graph);
        });
        assert!(error.starts_with(&format!("{name}:{line}: ")), "{error}");
        assert!(error.contains(cause), "{error}");
        rig.picture().expect(128, 128, [255, 0, 0]);
    }
}

/// Nodes that say their numbers. The edges, of both kinds, run against the order of the lines.
fn countdown(count: usize) -> String {
    let node = |n| format!("(name: \"{n}\", type: \"say\", options: (word: \"{n}\")),\n");
    let edge = |n| format!("(from: \"{n}.done\", to: \"{}.after\"),\n", n - 1);
    let order = |n| format!("(first: \"{n}\", then: \"{}\"),\n", n - 1);
    let nodes: String = (0..count).map(node).collect();
    let edges: String = (1..count).step_by(2).map(edge).collect();
    let order: String = (2..count).step_by(2).map(order).collect();
    format!(
        "(version: 1, output: \"canvas\", nodes: [\n{nodes}], edges: [{edges}], order: [{order}])"
    )
}

#[test]
fn ten_thousand_nodes_of_a_users_type_run_in_order_and_one_more_is_refused() {
    let rig = &mut rig().expect_errors();
    rig.save("most.graph.ron", countdown(10_000));
    rig.save("more.graph.ron", countdown(10_001));
    rig.save(
        "huge.graph.ron",
        " ".repeat(GraphAsset::MAX_BYTES) + &countdown(1),
    );
    rig.save(
        "deep.graph.ron",
        format!("(version: 1, nodes: {}", "[".repeat(100_000)),
    );
    let graph = load(rig, "most.graph.ron");
    let camera = rig.camera(graph);
    rig.picture();
    let expected: Vec<_> = (0..10_000).rev().map(|n| n.to_string()).collect();
    assert!(said_in_a_frame(rig) == expected);

    for (name, cause) in [
        (
            "more.graph.ron",
            ":10002: the file has 10001 nodes, and the limit is 10000",
        ),
        ("huge.graph.ron", "16 MiB"),
        ("deep.graph.ron", "recursion limit"),
        ("none.graph.ron", "not found"),
    ] {
        let error = rig.error_from(|rig| {
            let graph = load(rig, name);
            rig.entity(camera).insert(graph);
        });
        assert!(error.contains(name) && error.contains(cause), "{error}");
        assert_eq!(said_in_a_frame(rig), [""; 0]);
    }
}
