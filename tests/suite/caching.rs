//! Only what has changed is drawn again.

use std::time::Duration;

use bevy::{
    anti_alias::taa::TemporalAntiAliasing,
    asset::uuid_handle,
    camera::{RenderTarget, visibility::RenderLayers},
    core_pipeline::{Core3d, Core3dSystems},
    image::ToExtents,
    pbr::{ExtendedMaterial, MaterialExtension},
    prelude::*,
    render::{
        RenderApp, RenderPlugin,
        render_resource::{AsBindGroup, LoadOp},
        renderer::{RenderContext, ViewQuery},
        view::ViewTarget,
    },
    shader::ShaderRef,
    time::TimeUpdateStrategy,
    window::{RequestRedraw, WindowEvent},
};
use bevy_egui::PrimaryEguiContext;
use bevy_strata::{gpu::color_pass, headless, prelude::*, runtime::Outcome};

use crate::{parity, rig::*};

impl Rig {
    /// Why one of a camera's nodes was drawn in the last frame, if it was.
    fn redrew(&self, camera: Entity, node: &str) -> Option<Reason> {
        let ((plan, outcomes), (_, reasons)) = (self.status().outcomes(), self.status().reasons());
        let step = plan
            .steps
            .iter()
            .position(|step| *step.name == format!("{camera}/{node}"))
            .unwrap();
        (outcomes[step] != Outcome::Cached).then(|| reasons[step].clone().unwrap())
    }

    /// How many of the next frames draw a camera's scene.
    fn draws(&mut self, camera: Entity, frames: usize) -> usize {
        (0..frames)
            .filter(|_| self.frame_draws(camera).is_some())
            .count()
    }

    fn frame_draws(&mut self, camera: Entity) -> Option<Reason> {
        self.update();
        self.redrew(camera, "capture")
    }

    /// Runs frames until all has compiled and settled.
    pub fn rest(&mut self) -> Picture {
        self.picture();
        (0..10).for_each(|_| self.update());
        self.last_picture()
    }

    pub fn recolor(&mut self, entity: Entity, change: impl FnOnce(&mut StandardMaterial)) {
        let handle = self
            .world()
            .get::<MeshMaterial3d<StandardMaterial>>(entity)
            .unwrap()
            .id();
        change(
            &mut self
                .world_mut()
                .resource_mut::<Assets<StandardMaterial>>()
                .get_mut(handle)
                .unwrap(),
        );
    }

    fn run_clock(&mut self) {
        self.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(
            100,
        )));
    }
}

pub fn swatch(color: [u8; 4]) -> Image {
    Image::new_fill(
        default(),
        wgpu::TextureDimension::D2,
        &color,
        wgpu::TextureFormat::Rgba8UnormSrgb,
        default(),
    )
}

#[test]
fn a_layer_on_demand_is_drawn_once_and_kept() {
    let mut rig = Rig::new();
    let warm_up = rig.camera(());
    let quad = rig.quad(RED, 1.0, ());
    rig.picture();
    rig.entity(warm_up).despawn();
    let camera = rig.camera(Redraw::OnDemand);
    assert_eq!(rig.draws(camera, 100), 1);
    rig.recolor(quad, |material| material.base_color = GREEN);
    assert_eq!(rig.draws(camera, 5), 0);
    rig.last_picture().expect(128, 128, [255, 0, 0]);
    rig.entity(camera).insert(Invalidate);
    assert_eq!(rig.draws(camera, 100), 1);
    rig.last_picture().expect(128, 128, [0, 255, 0]);

    let target = rig.target.clone();
    rig.world_mut()
        .resource_mut::<Assets<Image>>()
        .get_mut(&target)
        .unwrap()
        .resize(UVec2::splat(100).to_extents());
    assert_eq!(rig.draws(camera, 20), 1);
    rig.last_picture().expect(50, 50, [0, 255, 0]);
}

#[test]
fn the_other_policies_draw_always_and_at_a_rate() {
    let mut rig = Rig::new();
    let camera = rig.camera(Redraw::Always);
    let quad = rig.quad(RED, 1.0, ());
    rig.rest();
    assert_eq!(rig.draws(camera, 5), 5);
    rig.run_clock();
    rig.entity(camera)
        .insert(Redraw::Every(Duration::from_millis(500)));
    let moving = (0..20).filter(|_| {
        rig.get_mut::<Transform>(quad).translation.x += 0.05;
        rig.frame_draws(camera).is_some()
    });
    assert_eq!(moving.count(), 4);
    rig.get_mut::<Transform>(quad).translation.x = -1.0;
    assert_eq!(rig.draws(camera, 20), 1);
    rig.last_picture().expect(64, 128, [255, 0, 0]);
}

#[test]
fn an_unfinished_frame_is_never_kept() {
    for policy in [Redraw::OnChange, Redraw::OnDemand] {
        let mut rig = Rig::custom(
            |plugins| plugins.set(RenderPlugin::default()),
            |app| _ = app.add_plugins(StrataPlugin::default()),
        );
        let camera = rig.camera(policy);
        let late = rig.world().resource::<Assets<Image>>().reserve_handle();
        rig.quad(RED, 1.0, Transform::from_xyz(-1.0, 0.0, 0.0));
        let textured = rig.quad(Color::WHITE, 1.0, Transform::from_xyz(1.0, 0.0, 0.0));
        rig.recolor(textured, |material| {
            material.base_color_texture = Some(late.clone())
        });
        rig.rest()
            .expect(64, 128, [255, 0, 0])
            .expect(192, 128, [0; 3]);
        rig.world_mut()
            .resource_mut::<Assets<Image>>()
            .insert(&late, swatch([0, 255, 0, 255]))
            .unwrap();
        rig.rest().expect(192, 128, [0, 255, 0]);
        assert_eq!(rig.draws(camera, 10), 0);
    }
}

#[test]
fn a_missing_shader_lets_the_scene_rest_and_wakes_it_if_it_comes() {
    let mut rig = Rig::custom(
        |plugins| plugins.set(RenderPlugin::default()),
        |app| {
            parity::other_plugins(app.add_plugins(StrataPlugin::default()));
        },
    );
    // Only a frame that may be unfinished is drawn again under this policy.
    let camera = rig.camera((Redraw::OnDemand, Msaa::Off));
    let mut shaders = rig.world_mut().resource_mut::<Assets<Shader>>();
    let late = shaders.remove(&parity::STRIPES).unwrap();
    let material = MeshMaterial3d(rig.add::<parity::Stripes>(parity::Stripes {}));
    let mesh = Mesh3d(rig.add(Rectangle::from_length(2.0)));
    rig.spawn((mesh, material, Transform::from_xyz(0.0, 0.0, 0.5 / 3.0)));
    rig.rest().expect(128, 128, [0; 3]);
    assert_eq!(rig.draws(camera, 10), 0);

    let mut shaders = rig.world_mut().resource_mut::<Assets<Shader>>();
    shaders.insert(&parity::STRIPES, late).unwrap();
    // The stripes' blue is three times the depth.
    let blue = rig.rest().at(128, 128)[2];
    assert!(blue.abs_diff(188) <= 2, "{blue}");
    assert_eq!(rig.draws(camera, 10), 0);
}

#[cfg(feature = "ui")]
#[test]
fn the_ui_and_the_world_are_drawn_apart() {
    use bevy::{render::render_phase::ViewSortedRenderPhases, ui_render::TransparentUi};
    let mut rig = Rig::new();
    let camera = rig.camera(());
    let cube = rig.quad(BLUE, 1.0, ());
    let nodes: Vec<_> = (0..1000)
        .map(|index| rig.panel(camera, RED, [index % 50 * 5, index / 50 * 3, 4, 2]))
        .collect();
    let label = rig.panel(camera, Color::NONE, [0, 200, 200, 50]);
    rig.entity(label).insert(Text::new("one"));
    rig.rest();
    for _ in 0..5 {
        rig.get_mut::<Transform>(cube).rotate_z(0.1);
        assert_eq!(
            rig.frame_draws(camera),
            Some(Reason::Component(cube, "GlobalTransform".into()))
        );
        assert_eq!(rig.redrew(camera, "UiModule Layer"), None);
        let phases = rig
            .render_world()
            .resource::<ViewSortedRenderPhases<TransparentUi>>();
        assert!(
            phases.values().all(|phase| phase.items.is_empty()),
            "a still UI was extracted"
        );
    }
    let before = rig.rest();
    before.expect(1, 1, [255, 0, 0]);

    rig.get_mut::<Text>(label).0 = "two".into();
    assert_eq!(rig.frame_draws(camera), None);
    let relabelled = rig.last_picture();
    assert!(relabelled.differences(&before) > 50);
    rig.entity(label).insert(Invalidate);
    rig.next_picture().expect_same(&relabelled, "new glyphs");
    rig.get_mut::<BackgroundColor>(nodes[0]).0 = GREEN;
    rig.next_picture().expect(1, 1, [0, 255, 0]);
    rig.entity(nodes[999]).despawn();
    rig.next_picture().expect(246, 58, [0; 3]);
    assert_eq!(rig.redrew(camera, "capture"), None);
}

#[test]
fn a_change_dirties_only_the_layers_that_can_see_it() {
    let mut rig = Rig::new();
    let half = |order: u32| Camera {
        viewport: viewport([order * 128, 0, 128, 256]),
        ..clearing(order as isize, BLUE)
    };
    let left = rig.camera((half(0), Transform::from_xyz(-500.0, 0.0, 5.0)));
    let right = rig.camera(half(1));
    let near = parity::solid(&mut rig, Sphere::new(0.5), RED, Vec3::ZERO);
    parity::solid(
        &mut rig,
        Plane3d::new(Vec3::Z, Vec2::splat(2.0)),
        RED,
        Vec3::NEG_Z,
    );
    let unseen = parity::solid(&mut rig, Sphere::new(0.5), RED, Vec3::new(0.0, 3.0, 2.0));
    rig.spawn((
        PointLight {
            shadow_maps_enabled: true,
            range: 12.0,
            ..default()
        },
        Transform::from_xyz(0.0, 6.0, 5.0),
    ));
    let far = parity::solid(&mut rig, Sphere::new(0.5), RED, Vec3::Y * 900.0);
    let mut dirtied_by_moving = |entity| {
        rig.rest();
        rig.get_mut::<Transform>(entity).translation.x += 0.2;
        [
            rig.frame_draws(left).is_some(),
            rig.redrew(right, "capture").is_some(),
        ]
    };
    assert_eq!(dirtied_by_moving(near), [false, true]);
    assert_eq!(
        dirtied_by_moving(unseen),
        [false, true],
        "only its shadow is in view"
    );
    assert_eq!(dirtied_by_moving(far), [false, false]);
    assert_eq!(dirtied_by_moving(left), [true, false]);
}

#[test]
fn a_still_image_target_is_not_even_composited_and_one_that_feeds_another_wakes_it() {
    let mut rig = Rig::new();
    let screen = headless::target(rig.world_mut(), UVec2::splat(32));
    let shower = rig.camera(());
    let monitor = rig.quad(Color::WHITE, 2.0, ());
    rig.recolor(monitor, |material| {
        material.base_color_texture = Some(screen.clone())
    });
    // Drawn after the camera that shows it, so it arrives a frame late, as in stock Bevy.
    let feeder = rig.camera((
        clearing(1, RED),
        RenderTarget::from(screen),
        RenderLayers::layer(1),
    ));
    rig.rest().expect(128, 128, [255, 0, 0]);
    assert_eq!(rig.redrew(shower, "compositor"), None);
    rig.get_mut::<Camera>(feeder).clear_color = GREEN.into();
    rig.next_picture().expect(128, 128, [255, 0, 0]);
    rig.next_picture().expect(128, 128, [0, 255, 0]);
    assert_eq!(rig.draws(shower, 5), 0);
}

#[test]
fn adding_changing_and_removing_an_effect_each_redraw_once() {
    const SHADER: Handle<Shader> = uuid_handle!("0a3f5c0e-51c5-4a3e-9d6f-6f1f0b1c2d22");
    #[derive(Component, bevy::render::render_resource::ShaderType)]
    struct Paint {
        color: Vec4,
    }
    impl Effect for Paint {
        fn shader() -> ShaderRef {
            SHADER.into()
        }
    }
    let mut rig = Rig::with(|app| {
        let source = "@group(0) @binding(0) var<uniform> color: vec4f;
            @fragment fn fragment() -> @location(0) vec4f { return color; }";
        app.world_mut()
            .resource_mut::<Assets<Shader>>()
            .insert(&SHADER, Shader::from_wgsl(source, "paint.wgsl"))
            .unwrap();
        app.add_effect::<Paint>();
    });
    let camera = rig.camera(clearing(0, BLUE));
    rig.rest();
    for paint in [Some(RED), Some(GREEN), None] {
        match paint {
            Some(color) => rig
                .entity(camera)
                .insert(Paint {
                    color: color.to_linear().to_vec4(),
                })
                .id(),
            None => rig.entity(camera).remove::<Paint>().id(),
        };
        rig.next_picture()
            .expect(5, 5, paint.unwrap_or(BLUE).to_srgba().to_u8_array());
        assert_eq!(rig.draws(camera, 3), 0);
    }
}

const PULSE: Handle<Shader> = uuid_handle!("0a3f5c0e-51c5-4a3e-9d6f-6f1f0b1c2d21");

#[derive(Asset, TypePath, AsBindGroup, Clone)]
struct Pulse {}

impl Material for Pulse {
    fn fragment_shader() -> ShaderRef {
        PULSE.into()
    }
}

fn pulsing(declared_still: bool) -> (Rig, Entity) {
    let mut rig = Rig::with(|app| {
        let source = "#import bevy_pbr::mesh_view_bindings::globals
            @fragment fn fragment() -> @location(0) vec4f { return vec4f(fract(globals.time), 0.0, 0.0, 1.0); }";
        app.world_mut()
            .resource_mut::<Assets<Shader>>()
            .insert(&PULSE, Shader::from_wgsl(source, "pulse.wgsl"))
            .unwrap();
        app.add_plugins(MaterialPlugin::<Pulse>::default());
        if declared_still {
            app.declare_still_material::<Pulse>();
        }
    });
    let camera = rig.camera(());
    let quad = (
        Mesh3d(rig.add(Rectangle::default())),
        MeshMaterial3d::<Pulse>(rig.add(Pulse {})),
    );
    rig.spawn(quad);
    rig.rest();
    rig.run_clock();
    (rig, camera)
}

fn red_at(rig: &Rig) -> [u8; 3] {
    Srgba::from(LinearRgba::rgb(
        rig.world().resource::<Time>().elapsed_secs().fract(),
        0.0,
        0.0,
    ))
    .to_u8_array_no_alpha()
}

#[test]
fn a_custom_material_is_drawn_in_every_frame_and_verify_mode_catches_a_false_promise() {
    let (mut rig, camera) = pulsing(false);
    for _ in 0..4 {
        assert!(
            matches!(rig.frame_draws(camera), Some(Reason::Unproved(name)) if name.ends_with("Pulse"))
        );
        rig.last_picture().expect(128, 128, red_at(&rig));
    }

    let (mut rig, camera) = pulsing(true);
    assert_eq!(rig.draws(camera, 3), 0);
    rig.world_mut().resource_mut::<CacheSettings>().verify = true;
    rig.update();
    let errors = rig.status().errors();
    assert!(
        errors.len() == 1
            && errors[0].contains(&format!("`{camera}/capture`"))
            && errors[0].contains("stale"),
        "{errors:?}"
    );
}

mod flash {
    use super::*;

    /// Another plugin's effect, which paints the time over the picture.
    pub struct FlashPlugin;

    impl Plugin for FlashPlugin {
        fn build(&self, app: &mut App) {
            app.sub_app_mut(RenderApp)
                .add_systems(Core3d, flash.in_set(Core3dSystems::PostProcess));
        }
    }

    pub fn flash(view: ViewQuery<&ViewTarget>, time: Res<Time>, mut context: RenderContext) {
        let color = LinearRgba::rgb(time.elapsed_secs().fract(), 0.0, 0.0);
        color_pass(
            context.command_encoder(),
            "flash",
            view.into_inner().main_texture_view(),
            LoadOp::Clear(color.into()),
        );
    }
}

#[test]
fn another_plugins_pass_is_drawn_in_every_frame_until_it_is_declared_still() {
    let declarations: [fn(&mut App); 3] = [
        |_| {},
        |app| _ = app.declare_still_plugin::<flash::FlashPlugin>(),
        |app| _ = app.declare_still_system(flash::flash),
    ];
    for (index, declare) in declarations.into_iter().enumerate() {
        let mut rig = Rig::with(|app| declare(app.add_plugins(flash::FlashPlugin)));
        let camera = rig.camera(());
        rig.rest();
        rig.run_clock();
        assert_eq!(rig.draws(camera, 4), if index == 0 { 4 } else { 0 });
        if index == 0 {
            rig.last_picture().expect(5, 5, red_at(&rig));
        }
    }
}

#[test]
fn a_real_app_rests_too() {
    #[derive(Asset, TypePath, AsBindGroup, Clone)]
    struct Plain {}
    impl MaterialExtension for Plain {}
    type Extended = ExtendedMaterial<StandardMaterial, Plain>;
    #[derive(Resource)]
    struct Cells(u32);

    let mut rig = Rig::with(|app| {
        parity::egui_window(app);
        app.add_plugins(MaterialPlugin::<Extended>::default())
            .declare_still_material::<Extended>()
            .insert_resource(Cells(4));
        app.add_systems(Update, |mut gizmos: Gizmos, cells: Res<Cells>| {
            _ = gizmos.grid(Vec3::Y, UVec2::splat(cells.0), Vec2::splat(0.3), GREEN)
        });
    });
    let camera = parity::lit_scene(&mut rig, PrimaryEguiContext);
    parity::lamps(&mut rig);
    parity::skinned(&mut rig);
    let extended = MeshMaterial3d::<Extended>(rig.add(Extended {
        base: RED.into(),
        extension: Plain {},
    }));
    let ball = Mesh3d(rig.add(Sphere::new(0.3)));
    rig.spawn((ball, extended));
    let before = rig.rest();
    assert_eq!(rig.frame_draws(camera), None);
    rig.last_picture().expect_same(&before, "at rest");
    rig.insert_resource(Cells(6));
    assert_eq!(
        rig.frame_draws(camera),
        Some(Reason::Asset("GizmoAsset".into()))
    );
    assert!(rig.last_picture().differences(&before) > 50);
}

#[test]
fn temporal_effects_run_on_unless_they_are_frozen() {
    let mut rig = Rig::new();
    let camera = parity::lit_scene(&mut rig, (Msaa::Off, TemporalAntiAliasing::default()));
    rig.rest();
    assert_eq!(rig.draws(camera, 4), 4);
    rig.entity(camera)
        .insert(FreezeTemporal { after_frames: 6 });
    rig.rest();
    rig.get_mut::<Transform>(camera).translation.x += 0.1;
    assert_eq!(rig.draws(camera, 20), 7);
}

#[test]
fn frames_are_asked_for_while_there_is_work_and_none_after() {
    let mut rig = Rig::custom(
        |plugins| plugins.set(RenderPlugin::default()),
        |app| _ = app.add_plugins(StrataPlugin::default()),
    );
    rig.camera(());
    rig.quad(RED, 1.0, ());
    let mut requests = rig
        .world()
        .resource::<Messages<RequestRedraw>>()
        .get_cursor();
    // As a reactive event loop would: one frame for an event, and then only those asked for.
    let mut wake = |rig: &mut Rig| {
        let mut frames = 0;
        rig.run_until(|rig| {
            frames += 1;
            frames > 1
                && requests
                    .read(rig.world().resource::<Messages<RequestRedraw>>())
                    .count()
                    == 0
        });
        frames - 1
    };
    wake(&mut rig);
    rig.last_picture().expect(128, 128, [255, 0, 0]);
    assert_eq!(
        wake(&mut rig),
        1,
        "a frame that Bevy adds by itself must not start more"
    );
    rig.quad(
        GREEN.with_alpha(0.999),
        1.0,
        Transform::from_xyz(0.0, 0.0, 1.0),
    );
    rig.world_mut()
        .write_message(WindowEvent::CursorEntered(CursorEntered {
            window: Entity::PLACEHOLDER,
        }));
    wake(&mut rig);
    assert!(rig.last_picture().at(128, 128)[1] > 250);
}
