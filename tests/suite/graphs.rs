//! Graphs and nodes of one's own, their life cycles and their errors.

use std::sync::{Arc, Mutex};

use bevy::{
    core_pipeline::{
        Core3d, Core3dSystems, prepass::node::early_prepass, tonemapping::tonemapping,
        upscaling::upscaling,
    },
    prelude::*,
    render::{RenderApp, camera::ExtractedCamera, render_resource::*, renderer::ViewQuery},
    ui_render::ui_pass,
};
use bevy_strata::{gpu::attachment_pass, prelude::*};

use crate::{parity, rig::*};

#[derive(Resource, Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn add(&self, line: impl Into<String>) {
        self.0.lock().unwrap().push(line.into());
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Logs its life, and hands its canvas on.
struct Witness(Log, String);

impl Witness {
    const CANVAS: Input<Self, Canvas> = Input::new("canvas");
    const SEEN: Output<Self, Canvas> = Output::new("seen");
}

impl GraphNode for Witness {
    type State = u32;

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports.in_place(Self::CANVAS, Self::SEEN);
    }

    fn init(&mut self) {
        self.0.add(format!("init {}", self.1));
    }

    fn active(&self, _: &mut u32, _: &mut World) -> NodeResult {
        self.0.add(format!("active {}", self.1));
        Ok(())
    }

    fn execute(&self, frames: &mut u32, _: &mut NodeContext<Self>) -> NodeResult {
        *frames += 1;
        self.0.add(format!("execute {} {frames}", self.1));
        Ok(())
    }

    fn disable(&self, _: u32) {
        self.0.add(format!("disable {}", self.1));
    }
}

/// The default graph with a witness on each camera, and a log of its own life.
struct Watched(DefaultGraph, Log);

impl Watched {
    fn new(log: &Log) -> Self {
        let node_log = log.clone();
        let graph = DefaultGraph::default().with(Stage::Opaque, move |graph, at| {
            let node = graph.ensure(
                at.info.node_name("witness"),
                Witness(node_log.clone(), at.info.order.to_string()),
            );
            graph.connect(at.canvas, node, Witness::CANVAS)?;
            Ok(node.output(Witness::SEEN))
        });
        Self(graph, log.clone())
    }
}

impl FrameGraph for Watched {
    fn on_active(&mut self, _: &mut NodeGraph) -> Result<(), GraphError> {
        self.1.add("graph active");
        Ok(())
    }

    fn on_cameras_change(
        &mut self,
        graph: &mut NodeGraph,
        cameras: &[Arc<CameraInfo>],
    ) -> Result<(), GraphError> {
        self.1.add(format!("{} cameras", cameras.len()));
        self.0.on_cameras_change(graph, cameras)
    }

    fn on_execute_begin(&mut self, _: &mut FrameStart) -> Result<(), GraphError> {
        self.1.add("begin");
        Ok(())
    }

    fn on_execute_done(&mut self, _: &mut World) {
        self.1.add("done");
    }

    fn on_disable(&mut self) {
        self.1.add("graph disable");
    }
}

fn swap(rig: &mut Rig, graph: impl FrameGraph) {
    rig.world_mut().resource_mut::<ActiveGraph>().set(graph);
}

#[test]
fn graphs_and_nodes_go_through_their_life_cycles() {
    #[derive(Component, Clone, PartialEq)]
    struct Mood(u8);
    let (mut rig, log) = (
        Rig::with(|app| _ = app.watch_camera_component::<Mood>()),
        Log::default(),
    );
    let frame = |rig: &mut Rig| {
        rig.update();
        log.take().join(", ")
    };
    let first = rig.camera(());
    rig.picture();
    swap(&mut rig, Watched::new(&log));
    assert_eq!(
        frame(&mut rig),
        "graph active, 1 cameras, init 0, begin, active 0, execute 0 1, done"
    );
    rig.get_mut::<Transform>(first).translation.x = 1.0;
    assert_eq!(frame(&mut rig), "begin, execute 0 2, done");
    let second = rig.camera(overlay(1));
    assert_eq!(
        frame(&mut rig),
        "2 cameras, init 1, begin, active 1, execute 0 3, execute 1 1, done"
    );
    rig.entity(second).insert(Mood(1));
    assert_eq!(
        frame(&mut rig),
        "2 cameras, begin, execute 0 4, execute 1 2, done"
    );
    rig.get_mut::<Camera>(second).is_active = false;
    assert_eq!(
        frame(&mut rig),
        "1 cameras, begin, disable 1, execute 0 5, done"
    );
    swap(&mut rig, DefaultGraph::default());
    assert_eq!(frame(&mut rig), "disable 0, graph disable");
}

/// A data type of one's own.
#[derive(Clone)]
struct Tint(Color);

/// Clears a transient texture, and says what colour it used.
struct Fill(Color);

impl Fill {
    const LIKE: Input<Self, CameraView> = Input::new("like");
    const TEXTURE: Output<Self, GraphTexture> = Output::new("texture");
    const TINT: Output<Self, Tint> = Output::new("tint");
}

impl GraphNode for Fill {
    type State = ();

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports.input(Self::LIKE).output(Self::TINT).texture(
            Self::TEXTURE,
            Self::LIKE,
            TextureFormat::Rgba8UnormSrgb,
        );
    }

    fn execute(&self, _: &mut (), cx: &mut NodeContext<Self>) -> NodeResult {
        let (texture, mut ops) = (cx.texture(Self::TEXTURE)?, cx.operations(Self::TEXTURE)?);
        ops.load = LoadOp::Clear(self.0.to_linear().into());
        let attachment = RenderPassColorAttachment {
            view: &texture.view,
            depth_slice: None,
            resolve_target: None,
            ops,
        };
        attachment_pass(cx.encoder(), "fill", attachment);
        cx.set(Self::TINT, Tint(self.0));
        Ok(())
    }
}

/// Copies a texture's corner onto the target, at a place that the tint's red decides.
struct Stamp;

impl Stamp {
    const TARGET: Input<Self, Target> = Input::new("target");
    const TEXTURE: Input<Self, GraphTexture> = Input::new("texture");
    const TINT: Input<Self, Tint> = Input::new("tint");
    const STAMPED: Output<Self, Target> = Output::new("stamped");
}

impl GraphNode for Stamp {
    type State = ();

    fn ports(&self, ports: &mut NodePorts<Self>) {
        ports
            .in_place(Self::TARGET, Self::STAMPED)
            .input(Self::TINT);
        ports.input(Self::TEXTURE).usage(TextureUsages::COPY_SRC);
    }

    fn execute(&self, _: &mut (), cx: &mut NodeContext<Self>) -> NodeResult {
        let (target, source, Tint(tint)) = (
            cx.input(Self::TARGET)?,
            cx.input(Self::TEXTURE)?,
            cx.input(Self::TINT)?,
        );
        if tint == BLUE {
            return Err(NodeError::failed("no blue stamps"));
        }
        let origin = Origin3d {
            x: (tint.to_linear().red * 16.0) as u32,
            y: 0,
            z: 0,
        };
        let dest = TexelCopyTextureInfo {
            origin,
            ..target.attachment.view.texture().as_image_copy()
        };
        let size = Extent3d {
            width: 16,
            height: 16,
            depth_or_array_layers: 1,
        };
        cx.encoder()
            .copy_texture_to_texture(source.texture.as_image_copy(), dest, size);
        Ok(())
    }
}

struct Parts {
    camera: NodeHandle<CameraNode>,
    cull: NodeHandle<CullNode>,
    clear: NodeHandle<ClearNode>,
    mesh: NodeHandle<MeshNode>,
    target: NodeHandle<TargetNode>,
    compositor: NodeHandle<CompositorNode>,
}

type Edit = fn(&mut NodeGraph, &Parts) -> Result<(), GraphError>;

/// Draws the first camera with the fewest nodes, and makes the edits that the test sends.
#[derive(Default)]
struct Minimal {
    parts: Option<Parts>,
    edits: Arc<Mutex<Vec<Edit>>>,
}

impl FrameGraph for Minimal {
    fn on_cameras_change(
        &mut self,
        graph: &mut NodeGraph,
        cameras: &[Arc<CameraInfo>],
    ) -> Result<(), GraphError> {
        let parts = Parts {
            camera: graph.ensure("camera", CameraNode(cameras[0].clone())),
            cull: graph.ensure("cull", CullNode::default()),
            clear: graph.ensure("clear", ClearNode::default()),
            mesh: graph.ensure("mesh", MeshNode::default()),
            target: graph.ensure("target", TargetNode(cameras[0].clone())),
            compositor: graph.ensure("compositor", CompositorNode),
        };
        let (camera, capture) = (
            parts.camera.output(CameraNode::CAMERA),
            graph.ensure("capture", CaptureNode),
        );
        graph.connect(camera, parts.cull, CullNode::CAMERA)?;
        graph.connect(camera, parts.clear, ClearNode::CAMERA)?;
        graph.connect(
            parts.clear.output(ClearNode::CANVAS),
            parts.mesh,
            MeshNode::CANVAS,
        )?;
        graph.connect(
            parts.cull.output(CullNode::LIST),
            parts.mesh,
            MeshNode::LIST,
        )?;
        graph.connect(
            parts.mesh.output(MeshNode::DRAWN),
            capture,
            CaptureNode::CANVAS,
        )?;
        graph.connect(
            capture.output(CaptureNode::LAYER),
            parts.compositor,
            CompositorNode::LAYERS,
        )?;
        graph.connect(
            parts.target.output(TargetNode::TARGET),
            parts.compositor,
            CompositorNode::TARGET,
        )?;
        self.parts = Some(parts);
        Ok(())
    }

    fn on_execute_begin(&mut self, frame: &mut FrameStart) -> Result<(), GraphError> {
        let parts = self.parts.as_ref().unwrap();
        self.edits
            .lock()
            .unwrap()
            .drain(..)
            .try_for_each(|edit| edit(frame.graph, parts))
    }
}

/// Swaps a [`Minimal`] in, and returns a way to edit it.
fn minimal(rig: &mut Rig) -> impl Fn(Edit) + use<> {
    let graph = Minimal::default();
    let edits = graph.edits.clone();
    swap(rig, graph);
    move |edit| edits.lock().unwrap().push(edit)
}

fn stamp(
    graph: &mut NodeGraph,
    parts: &Parts,
    color: Color,
    target: Source<Target>,
) -> Result<Source<Target>, GraphError> {
    let (fill, stamp) = (
        graph.create("fill", Fill(color)),
        graph.create("stamp", Stamp),
    );
    graph.connect(parts.camera.output(CameraNode::CAMERA), fill, Fill::LIKE)?;
    graph.connect(fill.output(Fill::TEXTURE), stamp, Stamp::TEXTURE)?;
    graph.connect(fill.output(Fill::TINT), stamp, Stamp::TINT)?;
    graph.connect(target, stamp, Stamp::TARGET)?;
    Ok(stamp.output(Stamp::STAMPED))
}

#[test]
fn a_graph_of_ones_own_draws_and_its_nodes_decide_the_pixels() {
    let mut rig = Rig::new().expect_errors();
    parity::lit_scene(&mut rig, ());
    parity::lamps(&mut rig);
    let expected = rig.picture();
    let edit = minimal(&mut rig);
    rig.picture().expect_same(&expected, "a minimal graph");
    assert_eq!(rig.status().plan().steps.len(), 7);

    edit(|graph, parts| {
        graph.modify(parts.cull, |cull| {
            cull.filter = Some(Filter::default().when(|_, _| false))
        })
    });
    edit(|graph, parts| graph.modify(parts.clear, |clear| clear.color = Some(BLUE)));
    assert_eq!(rig.next_picture().count([0, 0, 255]), 65536);

    edit(|graph, parts| {
        let drawn = parts.compositor.output(CompositorNode::DRAWN);
        [GREEN, BLUE, RED]
            .into_iter()
            .try_fold(drawn, |target, color| stamp(graph, parts, color, target))
            .map(drop)
    });
    rig.picture()
        .expect(8, 8, [0, 255, 0])
        .expect(24, 8, [255, 0, 0])
        .expect(40, 8, [0, 0, 255]);
    assert_eq!(
        rig.status().errors(),
        ["Node `stamp` failed: no blue stamps"]
    );
    let plan = rig.status().plan();
    assert_eq!((plan.textures.len(), plan.slots.len()), (4, 2), "{plan}");
}

#[test]
fn a_broken_graph_is_reported_once_and_the_last_good_plan_keeps_drawing() {
    let mut rig = Rig::new().expect_errors();
    rig.camera(());
    let quad = rig.quad(RED, 1.0, ());
    let faults: [(Edit, &str); 5] = [
        (
            |graph, parts| graph.destroy(parts.clear),
            "input `canvas` of node `mesh` needs a Canvas, but nothing is connected to it",
        ),
        (
            |graph, parts| {
                graph.connect_by_name(parts.cull.id(), "list", parts.clear.id(), "camera")
            },
            "input `camera` of node `clear` takes CameraView, but output `list` of node `cull` gives MeshList",
        ),
        (
            |graph, parts| graph.order(parts.mesh, parts.cull),
            "cycle: cull -> mesh -> cull",
        ),
        (
            |graph, parts| {
                graph
                    .destroy(parts.cull)
                    .and(graph.order(parts.cull, parts.mesh))
            },
            "is stale",
        ),
        (
            |graph, parts| {
                stamp(graph, parts, GREEN, parts.target.output(TargetNode::TARGET)).map(drop)
            },
            "nodes `compositor` and `stamp` both draw into output `target` of node `target`, and no edge orders them",
        ),
    ];
    for (earlier, (fault, message)) in faults.into_iter().enumerate() {
        let edit = minimal(&mut rig);
        rig.entity(quad).insert(Transform::IDENTITY);
        rig.picture().expect(128, 128, [255, 0, 0]);
        edit(fault);
        rig.entity(quad).insert(Transform::from_xyz(1.0, 0.0, 0.0));
        rig.picture()
            .expect(128, 128, [0; 3])
            .expect(192, 128, [255, 0, 0]);
        let errors = rig.status().errors();
        assert!(
            errors.len() == earlier + 1 && errors[earlier].contains(message),
            "{errors:?}"
        );
    }
}

#[test]
fn other_plugins_systems_and_conditions_run_once_for_each_camera() {
    #[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
    struct Spread;
    fn pass(name: &'static str) -> impl Fn(ViewQuery<&ExtractedCamera>, Res<Log>) {
        move |view, log| log.add(format!("{name} {}", view.into_inner().order))
    }
    fn asked(name: &'static str) -> impl Fn(Res<Log>) -> bool {
        move |log| {
            log.add(name);
            true
        }
    }
    let log = Log::default();
    let mut rig = Rig::with(|app| {
        let render_app = app.sub_app_mut(RenderApp);
        render_app
            .insert_resource(log.clone())
            .configure_sets(Core3d, Spread.run_if(asked("set condition")));
        render_app.add_systems(
            Core3d,
            (
                pass("loose"),
                pass("early").before(early_prepass).in_set(Spread),
                pass("main")
                    .in_set(Core3dSystems::MainPass)
                    .run_if(asked("condition")),
                pass("late")
                    .after(tonemapping)
                    .in_set(Core3dSystems::PostProcess)
                    .in_set(Spread),
                pass("overlay").after(ui_pass).before(upscaling),
                pass("finish").after(upscaling),
                pass("never").run_if(|| false),
            ),
        );
    });
    // An extension cuts the chain into more runs of Bevy's schedule.
    swap(&mut rig, Watched::new(&Log::default()));
    rig.camera(());
    rig.camera(overlay(1));
    rig.camera((overlay(2), StockCamera));
    rig.picture();
    rig.sub_app_mut(RenderApp)
        .add_systems(Core3d, pass("added later").in_set(Core3dSystems::Prepass));
    log.take();
    rig.update();
    let lines = log.take();
    let count = |wanted: &str| lines.iter().filter(|line| *line == wanted).count();
    for order in 0..3 {
        let in_order =
            ["early", "main", "late", "overlay", "finish"].map(|name| format!("{name} {order}"));
        assert!(
            in_order
                .iter()
                .map(|name| lines.iter().position(|line| line == name))
                .is_sorted(),
            "{lines:?}"
        );
        for name in in_order
            .into_iter()
            .chain([format!("loose {order}"), format!("added later {order}")])
        {
            assert_eq!(count(&name), 1, "{name} in {lines:?}");
        }
    }
    assert_eq!(
        [count("condition"), count("set condition"), count("never 0")],
        [3, 3, 0]
    );
}
