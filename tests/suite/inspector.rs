//! The inspector, driven through egui_kittest against a real renderer.

use std::{path::Path, time::Duration};

use bevy::{
    camera::visibility::RenderLayers,
    diagnostic::DiagnosticsStore,
    mesh::{
        VertexAttributeValues,
        morph::{MeshMorphWeights, MorphAttributes},
        skinning::SkinnedMesh,
    },
    prelude::*,
    render::{
        RenderPlugin,
        render_resource::{LoadOp, PollType, TextureFormat},
        renderer::RenderDevice,
        settings::{WgpuFeatures, WgpuSettings},
    },
    time::TimeUpdateStrategy,
};
use bevy_strata::{
    gpu::color_pass,
    graph::Storage,
    inspector::{self, Clock, Inspector, InspectorPlugin, Tab},
    prelude::*,
    runtime::{Outcome, TextureShape},
};
use egui::{Event, PointerButton, accesskit::Role};
use egui_kittest::{
    Harness,
    kittest::{NodeT, Queryable},
};
use tempfile::TempDir;

use crate::rig::{BLUE, GREEN, Picture, RED, Rig, overlay, viewport};

pub fn rig() -> Rig {
    Rig::with(|app| _ = app.add_plugins(InspectorPlugin::default()))
}

/// The panel, in a window to the right of where the rig's picture would be.
#[derive(Deref, DerefMut)]
pub struct Desk {
    #[deref]
    harness: Harness<'static, Rig>,
    folder: TempDir,
}

impl Desk {
    pub fn new(mut rig: Rig) -> Self {
        let folder = TempDir::new().unwrap();
        let target = rig.target.clone().into();
        let mut inspector = rig.world_mut().resource_mut::<Inspector>();
        (inspector.target, inspector.folder) = (target, folder.path().into());
        bevy_strata::headless::settle(&mut rig).unwrap();
        let show = |ui: &mut egui::Ui, rig: &mut Rig| {
            let place =
                egui::Rect::from_min_size(egui::pos2(300.0, 0.0), egui::vec2(1500.0, 900.0));
            let window = egui::Window::new("desk").fixed_rect(place);
            window.show(ui.ctx(), |ui| inspector::show(ui, rig.world_mut()));
        };
        let builder = Harness::builder().with_size([1900.0, 1000.0]);
        let harness = builder.build_ui_state(show, rig);
        let mut desk = Self { harness, folder };
        desk.frames(2);
        desk
    }

    pub fn frames(&mut self, count: usize) {
        for _ in 0..count {
            self.step();
            self.state_mut().update();
            let device = self.state().world().resource::<RenderDevice>();
            device.poll(PollType::wait_indefinitely()).unwrap();
        }
    }

    /// Runs frames until some widget's label holds `text`, and returns that label.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> String {
        for _ in 0..40 {
            if let Some(node) = self.query_all_by_label_contains(text).next() {
                let node = node.accesskit_node();
                return node.label().or(node.value()).unwrap();
            }
            self.frames(1);
        }
        panic!("nothing says {text:?} in {:#?}", self.labels());
    }

    pub fn labels(&self) -> Vec<String> {
        let nodes = self.query_all_by_label_contains("");
        let label = |node: egui_kittest::Node| {
            node.accesskit_node()
                .label()
                .or(node.accesskit_node().value())
        };
        nodes.filter_map(label).collect()
    }

    #[track_caller]
    pub fn press(&mut self, label: &str) -> &mut Self {
        self.wait_for(label);
        self.get_by_label(label).click();
        self.frames(3);
        self
    }

    pub fn click_at(&mut self, pos: egui::Pos2) {
        self.hover_at(pos);
        for pressed in [true, false] {
            self.event(Event::PointerButton {
                pos,
                button: PointerButton::Primary,
                pressed,
                modifiers: default(),
            });
        }
        self.frames(2);
    }

    /// Clicks a slider's rail, this far along.
    pub fn slide(&mut self, label: &str, share: f32) {
        let rail = self.get_by_role_and_label(Role::Slider, label).rect();
        self.click_at(rail.left_center() + egui::vec2(1.0 + share * 98.0, 0.0));
    }

    fn picture(&mut self) -> Picture {
        self.state_mut().picture()
    }

    /// Presses a button that saves, and returns the file's path.
    fn save(&mut self, button: &str) -> String {
        let notice = self.press(button).wait_for("Saved ");
        let path = notice.strip_prefix("Saved ").unwrap();
        assert_eq!(Path::new(path).parent(), Some(self.folder.path()));
        path.to_owned()
    }

    fn save_png(&mut self) -> Picture {
        let bytes = std::fs::read(self.save("Save PNG")).unwrap();
        let (kind, none) = (
            bevy::image::ImageType::Extension("png"),
            bevy::image::CompressedImageFormats::NONE,
        );
        Picture(Image::from_buffer(&bytes, kind, none, true, default(), default()).unwrap())
    }
}

/// A red square in `World`, and a smaller green one over it in `Front`.
fn two_layers() -> (Desk, [Entity; 2]) {
    let mut rig = rig();
    let world = rig.camera(Name::new("World"));
    let front = rig.camera((Name::new("Front"), overlay(1)));
    rig.quad(RED, 2.0, Name::new("Wall"));
    rig.quad(GREEN, 1.0, RenderLayers::layer(1));
    (Desk::new(rig), [world, front])
}

#[test]
fn layer_controls_edit_the_real_components() {
    let (mut desk, [world, front]) = two_layers();
    desk.press("Layers");
    desk.picture()
        .expect(128, 128, [0, 255, 0])
        .expect(80, 128, [255, 0, 0]);
    assert!(desk.state().world().get::<Layer>(front).is_none());

    desk.press("Hide Front")
        .picture()
        .expect(128, 128, [255, 0, 0]);
    desk.wait_for("dropped: ");
    desk.press("Hide Front")
        .picture()
        .expect(128, 128, [0, 255, 0]);
    desk.press("Solo Front")
        .picture()
        .expect(128, 128, [0, 255, 0])
        .expect(80, 128, [0, 0, 0]);
    desk.press("Solo Front")
        .picture()
        .expect(80, 128, [255, 0, 0]);

    desk.press("Blend of Front").press("Add");
    desk.picture().expect(128, 128, [255, 255, 0]);
    desk.slide("Opacity of Front", 0.5);
    let opacity = desk.state().world().get::<Layer>(front).unwrap().opacity;
    assert!((0.3..0.7).contains(&opacity), "{opacity}");
    let green = Srgba::from(LinearRgba::GREEN * opacity).to_u8_array()[1];
    desk.picture().expect(128, 128, [255, green, 0]);

    desk.press("Raise World")
        .picture()
        .expect(128, 128, [255, 0, 0]);
    let order = |camera| desk.state().world().get::<Layer>(camera).unwrap().order;
    assert!(order(world) > order(front));
}

#[test]
fn the_probe_gives_each_layers_colour_and_the_triangle_under_a_pixel() {
    let mut rig = rig();
    let camera = rig.camera(Name::new("World"));
    rig.camera((Name::new("Front"), overlay(1), RenderScale::nearest(0.5)));
    rig.quad(GREEN, 3.0, (RenderLayers::layer(1), Name::new("Pane")));
    let triangle = Triangle3d::new(Vec3::ZERO, Vec3::X * 2.0, Vec3::Y * 2.0);
    let mesh = Mesh3d(rig.add(triangle));
    rig.quad(
        RED,
        1.0,
        (
            mesh,
            Name::new("Sail"),
            Transform::from_xyz(-1.0, -1.0, 1.0),
        ),
    );
    let badge = rig.panel(camera, BLUE, [90, 120, 20, 20]);
    rig.entity(badge).insert(Name::new("Badge"));
    let mut desk = Desk::new(rig);
    desk.press("Probe").click_at(egui::pos2(96.5, 130.5));

    for color in ["#ff0000ff", "#00ff00ff", "Sail", "Pane"] {
        desk.wait_for(color);
    }
    if cfg!(feature = "ui") {
        desk.wait_for("#0000ffff");
        desk.wait_for("Badge");
    }
    // 64 pixels to a unit, with the origin in the middle.
    let (x, y) = (96.5 / 64.0 - 2.0, 2.0 - 130.5 / 64.0);
    let (u, v) = ((x + 1.0) / 2.0, (y + 1.0) / 2.0);
    let barycentric = [1.0 - u - v, u, v];
    let (model, world, view) = ([x + 1.0, y + 1.0, 0.0], [x, y, 1.0], [x, y, -4.0]);
    let clip = [x / 2.0, y / 2.0, 1.0 - 4.0 / 1000.0];
    for [a, b, c] in [barycentric, model, world, view, clip] {
        desk.wait_for(&format!("{a:.3}, {b:.3}, {c:.3}"));
    }
}

#[test]
fn the_probe_follows_joints_morphs_and_the_cameras_filter() {
    #[derive(Component)]
    struct Roof;

    let mut rig = rig();
    rig.camera(Cull::all(Filter::default().without::<Roof>()));
    rig.quad(GREEN, 4.0, (Roof, Transform::from_xyz(0.0, 0.0, 2.0)));
    let shift = |by| [MorphAttributes::new(by, Vec3::ZERO, Vec3::ZERO); 3];
    let mesh = Mesh::from(Triangle3d::new(Vec3::ZERO, Vec3::X, Vec3::Y))
        .with_inserted_attribute(
            Mesh::ATTRIBUTE_JOINT_INDEX,
            VertexAttributeValues::Uint16x4(vec![[0, 1, 0, 0]; 3]),
        )
        .with_inserted_attribute(
            Mesh::ATTRIBUTE_JOINT_WEIGHT,
            vec![[0.5_f32, 0.5, 0.0, 0.0]; 3],
        )
        .with_morph_targets([shift(Vec3::X), shift(Vec3::Y)].concat());
    let skin = SkinnedMesh {
        inverse_bindposes: rig.add(vec![Mat4::IDENTITY, Mat4::from_translation(Vec3::X)]),
        joints: vec![
            rig.spawn(Transform::IDENTITY),
            rig.spawn(Transform::from_xyz(-4.0, 0.0, 0.0)),
        ],
    };
    let weights = MeshMorphWeights::Value {
        weights: vec![0.0, -0.5],
    };
    let mesh = Mesh3d(rig.add(mesh));
    rig.quad(RED, 1.0, (mesh, skin, weights, Name::new("Fin")));
    let mut desk = Desk::new(rig);
    desk.press("Probe").click_at(egui::pos2(48.5, 130.5));

    // The joints move it 1.5 to the left, and the morph 0.5 down.
    let (u, v) = (48.5 / 64.0 - 2.0 + 1.5, 2.0 - 130.5 / 64.0 + 0.5);
    for text in [
        "#ff0000ff",
        "Fin",
        &format!("{:.3}, {u:.3}, {v:.3}", 1.0 - u - v),
    ] {
        desk.wait_for(text);
    }
}

#[test]
fn only_a_layer_that_is_redrawn_flashes() {
    let mut rig = rig();
    let half = |x| Camera {
        viewport: viewport([x, 0, 128, 256]),
        order: x as isize,
        ..default()
    };
    rig.camera((half(0), Name::new("Still")));
    rig.camera((half(128), Name::new("Busy"), RenderLayers::layer(1)));
    let player = rig.quad(RED, 1.0, (RenderLayers::layer(1), Name::new("Player")));
    let mut desk = Desk::new(rig);
    // What is painted over the game's picture, to the left of the panel.
    let flashes = |desk: &Desk| {
        let (mut outlines, mut labels) = (Vec::new(), Vec::new());
        for clipped in &desk.output().shapes {
            match &clipped.shape {
                egui::Shape::Rect(shape) if shape.stroke.width == 3.0 => outlines.push(shape.rect),
                egui::Shape::Text(text) if text.pos.x < 256.0 => {
                    labels.push(text.galley.text().to_owned())
                }
                _ => {}
            }
        }
        (outlines, labels)
    };
    desk.press("Layers").press("Flash what is redrawn");
    assert_eq!(flashes(&desk), default());

    desk.state_mut().get_mut::<Transform>(player).translation.y = 1.0;
    desk.frames(2);
    let (outlines, labels) = flashes(&desk);
    assert_eq!(
        outlines,
        [egui::Rect::from_x_y_ranges(128.0..=256.0, 0.0..=256.0)]
    );
    assert!(
        labels[0].starts_with("Busy: ") && labels[0].ends_with("of Player changed"),
        "{labels:?}"
    );
    // The harness's frames are a quarter of a second long.
    desk.frames(6);
    assert_eq!(flashes(&desk), default());
}

#[test]
fn a_layer_says_why_it_redrew_and_obeys_its_policy() {
    let (mut desk, [world, _]) = two_layers();
    let wall = desk.state_mut().quad(
        BLUE,
        1.0,
        (Name::new("Player"), Transform::from_xyz(1.5, 0.0, 0.0)),
    );
    desk.picture();
    desk.press("Layers")
        .state_mut()
        .get_mut::<Transform>(wall)
        .translation
        .y = 1.5;
    let verdict = desk.wait_for("redrew: ");
    assert!(
        verdict.ends_with("Transform` of Player changed"),
        "{verdict}"
    );
    desk.wait_for("cached: last drawn when");

    desk.press("Redraw policy of World").press("On demand");
    assert_eq!(desk.state().world().get(world), Some(&Redraw::OnDemand));
    desk.state_mut().get_mut::<Transform>(wall).translation.y = -1.5;
    desk.picture().expect(224, 32, [0, 0, 255]);
    desk.press("Redraw once")
        .picture()
        .expect(224, 32, [0, 0, 0])
        .expect(224, 224, [0, 0, 255]);

    desk.press("Switches").press("Cache layers").press("Verify");
    let settings = desk.state().world().resource::<CacheSettings>();
    assert!(!settings.layers && settings.verify && settings.shadows);
    desk.press("Layers").wait_for("redrew: caching is off");
}

/// Fills a transient texture with one colour.
struct Fill(LinearRgba);

impl Fill {
    const AFTER: Input<Self, GraphTexture> = Input::new("after");
    const FILLED: Output<Self, GraphTexture> = Output::new("filled");
}

impl GraphNode for Fill {
    type State = ();

    fn ports(&self, ports: &mut NodePorts<Self>) {
        let shape = TextureShape::new(UVec2::new(20, 10), TextureFormat::Rgba16Float);
        let ports = ports.optional(Self::AFTER).always_runs();
        ports.stored(Self::FILLED, Storage::Transient(shape));
    }

    fn execute(&self, _: &mut (), cx: &mut NodeContext<Self>) -> NodeResult {
        if self.0.red.is_nan() {
            return Err(NodeError::failed("the paint is dry"));
        }
        let texture = cx.texture(Self::FILLED)?;
        color_pass(
            cx.encoder(),
            "fill",
            &texture.view,
            LoadOp::Clear(self.0.into()),
        );
        Ok(())
    }
}

struct Chain(Vec<(String, LinearRgba)>);

impl FrameGraph for Chain {
    fn on_active(&mut self, graph: &mut NodeGraph) -> Result<(), GraphError> {
        let mut last = None;
        for (name, color) in &self.0 {
            let node = graph.create(name.as_str(), Fill(*color));
            if let Some(earlier) = last.replace(node.output(Fill::FILLED)) {
                graph.connect(earlier, node, Fill::AFTER)?;
            }
        }
        Ok(())
    }

    fn on_cameras_change(
        &mut self,
        _: &mut NodeGraph,
        _: &[std::sync::Arc<CameraInfo>],
    ) -> Result<(), GraphError> {
        Ok(())
    }
}

fn chain(mut rig: Rig, fills: impl IntoIterator<Item = (impl Into<String>, LinearRgba)>) -> Desk {
    let fills = fills.into_iter().map(|(name, color)| (name.into(), color));
    rig.world_mut()
        .resource_mut::<ActiveGraph>()
        .set(Chain(fills.collect()));
    Desk::new(rig)
}

#[test]
fn a_pooled_texture_is_shown_as_it_was_at_its_node() {
    let fills = [
        ("../hot", LinearRgba::rgb(4.0, 0.5, 0.0)),
        ("half", LinearRgba::new(0.0, 0.5, 0.0, 0.5)),
        ("cold", LinearRgba::BLUE),
    ];
    let mut desk = chain(rig(), fills);
    let plan = desk.state().status().plan();
    assert_eq!(plan.textures[0].slot, plan.textures[2].slot);

    desk.press("Textures").press("Shared / ../hot.filled");
    // 0.5 is 188 in sRGB.
    desk.save_png().expect(19, 9, [255, 188, 0, 255]);
    desk.hover_at(egui::pos2(1200.0, 520.0));
    desk.wait_for(") = 4.000, 0.500, 0.000, 1.000");
    desk.press("G").press("B").press("A");
    desk.get_by_label("White").click();
    desk.frames(1);
    desk.key_press_modifiers(egui::Modifiers::COMMAND, egui::Key::A);
    desk.event(Event::Text("8".into()));
    desk.key_press(egui::Key::Enter);
    desk.save_png().expect(0, 0, [188, 188, 188, 255]);
    desk.press("Shared / half.filled")
        .save_png()
        .expect(0, 0, [0, 255, 0, 128]);

    desk.press("Lifetimes").wait_for("3 textures in 2 slots");
    desk.wait_for("cold.filled. In slot 0: it follows texture 0");
    desk.press("Switches").press("Share textures");
    desk.press("Textures").wait_for("3 textures in 3 slots");
}

#[test]
fn a_canvas_shows_its_colour_and_its_multisampled_depth() {
    let (mut desk, _) = two_layers();
    let before = desk.picture();
    desk.press("Textures")
        .press("World / mesh to Tonemapping.drawn")
        .press("Redraw once");
    desk.save_png()
        .expect(128, 128, [255, 0, 0])
        .expect(10, 10, [0, 0, 0]);
    desk.press("Picture")
        .press("depth")
        .press("Redraw once")
        .wait_for("sample 0 of 4");
    desk.hover_at(egui::pos2(1190.0, 520.0));
    // The wall is 5 from the camera, whose far plane is 1000 away, and depth is reversed.
    let label = desk.wait_for(") = ");
    let depth: f32 = label.rsplit(' ').next().unwrap().parse().unwrap();
    assert!((depth - 0.995).abs() < 1e-5, "{label}");
    desk.state().last_picture().expect_same(&before, "watched");
}

#[test]
fn among_500_nodes_search_finds_one_and_says_why_it_failed() {
    let hostile = "a \"quoted\"\n\\ <name>//";
    let fills = (0..499).map(|index| (format!("fill {index}"), LinearRgba::RED));
    let fills = fills.chain([(hostile.into(), LinearRgba::NAN)]);
    let mut desk = chain(rig().expect_errors(), fills);
    desk.wait_for("499 drawn");
    desk.get_by_role(Role::TextInput).click();
    desk.frames(1);
    desk.get_by_role(Role::TextInput).type_text("QUOTED");
    desk.key_press(egui::Key::Enter);
    desk.wait_for("failed: the paint is dry");
    // The diagram has moved to it, and builds only what is in view.
    desk.press("Shared / fill 498").wait_for("Fill · step 498");
    assert!(desk.labels().len() < 200);
    desk.press("List");
    let rows = desk
        .labels()
        .into_iter()
        .filter(|label| label.starts_with("Shared / "));
    assert_eq!(Vec::from_iter(rows), [format!("Shared / {hostile}")]);

    let json = desk.press("Switches").save("Export JSON");
    let json: serde_json::Value = serde_json::from_slice(&std::fs::read(json).unwrap()).unwrap();
    let last = &json["steps"][499];
    assert_eq!(
        (&last["name"], &last["state"]),
        (&hostile.into(), &"failed".into())
    );
    assert_eq!(last["inputs"][0]["from"], 498);
    assert_eq!(json["slots"][0]["bytes"], 20 * 10 * 8);
    let (first, second) = (desk.save("Export DOT"), desk.save("Export DOT"));
    assert_ne!(first, second);
    assert_eq!(
        std::fs::read_to_string(second)
            .unwrap()
            .matches(" -> ")
            .count(),
        499
    );

    desk.state_mut()
        .world_mut()
        .resource_mut::<Inspector>()
        .folder
        .push("missing");
    desk.press("Export DOT").wait_for("Not saved: cannot write");
}

fn samples(rig: &Rig, path: &bevy::diagnostic::DiagnosticPath) -> Vec<f64> {
    let found = rig.world().resource::<DiagnosticsStore>().get(path);
    found
        .into_iter()
        .flat_map(|found| found.values())
        .copied()
        .collect()
}

#[test]
fn times_reach_the_diagnostics_store_only_while_they_are_wanted() {
    let mut desk = chain(rig(), [("a", LinearRgba::RED), ("b", LinearRgba::RED)]);
    desk.press("Time").frames(4);
    let mut rig = desk.harness.into_state();
    (0..3).for_each(|_| _ = rig.next_picture());
    for clock in [Clock::Cpu, Clock::Gpu] {
        let [a, b, total] = [clock.node("a"), clock.node("b"), clock.total()]
            .map(|path| *samples(&rig, &path).last().unwrap());
        assert!(
            a > 0.0 && (a + b - total).abs() < 1e-9,
            "{clock:?}: {a} {b} {total}"
        );
    }
    let count = |rig: &mut Rig| {
        (0..3).for_each(|_| rig.update());
        samples(rig, &Clock::Cpu.total()).len()
    };
    let closed = count(&mut rig);
    assert_eq!(count(&mut rig), closed);
    rig.world_mut().resource_mut::<Inspector>().always_time = true;
    assert!(count(&mut rig) > closed);
}

#[test]
fn an_adapter_without_timestamps_is_named_as_the_cause() {
    let settings = WgpuSettings {
        disabled_features: Some(WgpuFeatures::TIMESTAMP_QUERY_INSIDE_ENCODERS),
        ..default()
    };
    let render = RenderPlugin {
        render_creation: settings.into(),
        synchronous_pipeline_compilation: true,
        ..default()
    };
    let rig = Rig::custom(
        |plugins| plugins.set(render),
        |app| _ = app.add_plugins((StrataPlugin::default(), InspectorPlugin::default())),
    );
    let mut desk = chain(rig, [("a", LinearRgba::RED)]);
    desk.press("Time").wait_for("no timestamp queries");
    assert!(samples(desk.state(), &Clock::Gpu.total()).is_empty());
    assert!(!samples(desk.state(), &Clock::Cpu.total()).is_empty());
}

fn press_f12(rig: &mut Rig) {
    use bevy::input::{ButtonState, keyboard::*};
    for state in [ButtonState::Pressed, ButtonState::Released] {
        rig.world_mut().write_message(KeyboardInput {
            key_code: KeyCode::F12,
            logical_key: Key::F12,
            state,
            text: None,
            repeat: false,
            window: Entity::PLACEHOLDER,
        });
    }
    (0..4).for_each(|_| rig.update());
}

#[derive(Resource, Default)]
struct CamerasSeen(usize);

#[test]
fn f12_opens_a_panel_that_leaves_the_game_alone() {
    let mut rig = Rig::with(|app| {
        app.add_plugins((bevy_egui::EguiPlugin::default(), InspectorPlugin::default()))
            .init_resource::<CamerasSeen>()
            .add_systems(bevy_egui::EguiPrimaryContextPass, || {})
            .add_systems(
                Update,
                |cameras: Query<&Camera>, mut seen: ResMut<CamerasSeen>| {
                    seen.0 = seen.0.max(cameras.iter().count())
                },
            );
    });
    rig.target = bevy_strata::headless::target(rig.world_mut(), UVec2::new(800, 600));
    let target = rig.target.clone().into();
    let mut inspector = rig.world_mut().resource_mut::<Inspector>();
    (inspector.target, inspector.tab) = (target, Tab::Switches);
    let camera = rig.camera((
        bevy::camera::Hdr,
        bevy::core_pipeline::tonemapping::Tonemapping::Reinhard,
    ));
    rig.quad(RED, 4.0, ());
    let (closed, plan) = (rig.picture(), rig.status().plan());

    press_f12(&mut rig);
    let open = rig.picture();
    // The panel's own colour, which tonemapping would have changed.
    assert!(
        open.count([22, 25, 34]) > 800 * 600 / 4,
        "{:?}",
        open.save("open")
    );
    assert_eq!(open.at(320, 60), closed.at(320, 60));
    rig.next_picture().expect(400, 596, open.at(400, 596));
    assert_eq!(rig.status().plan().to_string(), plan.to_string());
    assert_eq!(rig.world().resource::<CamerasSeen>().0, 1);
    assert!(
        rig.entity(camera)
            .contains::<bevy_egui::PrimaryEguiContext>()
    );

    for tab in [
        Tab::Graph,
        Tab::Layers,
        Tab::Textures,
        Tab::Time,
        Tab::Probe,
    ] {
        rig.world_mut().resource_mut::<Inspector>().tab = tab;
        for _ in 0..6 {
            rig.update();
            let (plan, outcomes) = rig.status().outcomes();
            let capture = plan
                .steps
                .iter()
                .position(|step| step.name.ends_with("/capture"));
            assert_eq!(
                outcomes[capture.unwrap()],
                Outcome::Cached,
                "{tab:?}: {:?}",
                rig.status().reasons().1
            );
        }
        let shows_the_wall = matches!(tab, Tab::Graph | Tab::Layers | Tab::Textures);
        let (picture, wall) = (rig.picture(), closed.at(320, 60));
        let inside = (290..570).flat_map(|y| (30..770).map(move |x| (x, y)));
        let count = inside.filter(|&(x, y)| picture.is(x, y, wall)).count();
        assert_eq!(
            count > 100,
            shows_the_wall,
            "{tab:?}: {:?}",
            picture.save("tab")
        );
    }
    press_f12(&mut rig);
    rig.picture().expect_same(&closed, "closed again");
}

#[test]
fn a_panel_that_nobody_touches_stays_in_view_without_being_built() {
    let mut rig = rig();
    rig.target = bevy_strata::headless::target(rig.world_mut(), UVec2::new(640, 480));
    let target = rig.target.clone().into();
    let mut inspector = rig.world_mut().resource_mut::<Inspector>();
    (inspector.target, inspector.tab, inspector.open) = (target, Tab::Probe, true);
    rig.camera(());
    (0..8).for_each(|_| rig.update());
    let built = rig.picture().count([22, 25, 34]);
    let builds_in_six_frames = |rig: &mut Rig| {
        let number = |rig: &mut Rig| {
            let world = rig.world_mut();
            let mut contexts = world.query::<&mut bevy_egui::EguiContext>();
            let mut context = contexts.single_mut(world).unwrap();
            context.get_mut().cumulative_frame_nr()
        };
        let before = number(rig);
        for _ in 0..6 {
            assert!(rig.next_picture().count([22, 25, 34]) > built * 9 / 10);
        }
        number(rig) - before
    };
    let step = |seconds| TimeUpdateStrategy::ManualDuration(Duration::from_secs_f32(seconds));
    rig.insert_resource(step(1.0)).update();
    rig.insert_resource(step(0.001));
    assert!(built > 640 * 480 / 4);
    assert_eq!(builds_in_six_frames(&mut rig), 1);

    let world = rig.world_mut();
    let mut inputs = world.query::<&mut bevy_egui::EguiInput>();
    let mut input = inputs.single_mut(world).unwrap();
    input
        .events
        .push(Event::PointerMoved(egui::pos2(320.0, 400.0)));
    assert_eq!(builds_in_six_frames(&mut rig), 6);
}

#[test]
fn the_open_panel_does_not_take_the_ui_camera() {
    let mut rig = rig();
    rig.spawn((Window::default(), bevy::window::PrimaryWindow));
    let camera = rig.spawn(Camera2d);
    let node = rig.spawn(Node::default());
    press_f12(&mut rig);
    let world = rig.world_mut();
    assert_eq!(world.query::<&Camera>().iter(world).count(), 2);
    assert_eq!(
        world.get::<ComputedUiTargetCamera>(node).unwrap().get(),
        Some(camera)
    );
}
