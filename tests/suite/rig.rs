//! A headless app that draws to a small image, on a clock that stands still.

use std::{
    path::PathBuf,
    sync::{Mutex, Once},
    time::Duration,
};

use bevy::{
    app::PluginGroupBuilder,
    camera::{RenderTarget, ScalingMode, Viewport, visibility::RenderLayers},
    core_pipeline::tonemapping::{DebandDither, Tonemapping},
    light::{DirectionalLightShadowMap, PointLightShadowMap},
    log::{Level, LogPlugin, tracing_subscriber},
    prelude::*,
    render::{
        RenderApp,
        error_handler::{RenderErrorHandler, RenderErrorPolicy},
    },
    time::TimeUpdateStrategy,
    winit::WinitPlugin,
};
use bevy_strata::{headless, prelude::*};

pub const SIZE: u32 = 256;
pub const RED: Color = Color::linear_rgb(1.0, 0.0, 0.0);
pub const GREEN: Color = Color::linear_rgb(0.0, 1.0, 0.0);
pub const BLUE: Color = Color::linear_rgb(0.0, 0.0, 1.0);

#[derive(Deref, DerefMut)]
pub struct Rig {
    #[deref]
    pub app: App,
    pub target: Handle<Image>,
    /// Whether the test looks at the graph's errors itself.
    errors_expected: bool,
}

/// Marks what [`Rig::clear`] despawns.
#[derive(Component)]
struct Spawned;

impl Rig {
    /// An app with the plugin.
    pub fn new() -> Self {
        Self::with(|_| {})
    }

    /// An app with the plugin, and what `setup` adds.
    pub fn with(setup: impl FnOnce(&mut App)) -> Self {
        Self::custom(std::convert::identity, |app| {
            app.add_plugins(StrataPlugin::default());
            setup(app);
        })
    }

    /// An app without the plugin.
    pub fn stock(setup: impl FnOnce(&mut App)) -> Self {
        Self::custom(std::convert::identity, setup)
    }

    /// An app with edited `DefaultPlugins` and only what `setup` adds. Any GPU error panics.
    pub fn custom(
        edit: impl FnOnce(PluginGroupBuilder) -> PluginGroupBuilder,
        setup: impl FnOnce(&mut App),
    ) -> Self {
        static LOG: Once = Once::new();
        LOG.call_once(|| {
            _ = tracing_subscriber::fmt()
                .with_max_level(Level::WARN)
                .with_test_writer()
                .try_init()
        });
        // The Vulkan loader is not safe to start on two threads at once.
        static STARTING: Mutex<()> = Mutex::new(());
        let starting = STARTING.lock();

        let plugins = DefaultPlugins
            .build()
            .disable::<WinitPlugin>()
            .disable::<LogPlugin>()
            .disable::<bevy::app::TerminalCtrlCHandlerPlugin>()
            .set(AssetPlugin {
                watch_for_changes_override: Some(false),
                ..default()
            });
        let mut app = App::new();
        app.add_plugins(edit(headless::plugins(plugins)))
            .insert_resource(RenderErrorHandler(|error, _, _| -> RenderErrorPolicy {
                panic!("GPU error: {}", error.description)
            }))
            .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO))
            .insert_resource(DirectionalLightShadowMap { size: 512 })
            .insert_resource(PointLightShadowMap { size: 128 })
            .insert_resource(ClearColor(Color::BLACK));
        setup(&mut app);
        headless::start(&mut app);
        drop(starting);
        let target = headless::target(app.world_mut(), UVec2::splat(SIZE));
        Self {
            app,
            target,
            errors_expected: false,
        }
    }

    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world_mut().spawn((bundle, Spawned)).id()
    }

    pub fn entity(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        self.world_mut().entity_mut(entity)
    }

    pub fn get_mut<C: Component<Mutability = bevy::ecs::component::Mutable>>(
        &mut self,
        entity: Entity,
    ) -> Mut<'_, C> {
        self.world_mut().get_mut(entity).unwrap()
    }

    pub fn add<A: Asset>(&mut self, asset: impl Into<A>) -> Handle<A> {
        self.world_mut().resource_mut::<Assets<A>>().add(asset)
    }

    /// Despawns all that the test has spawned, so that one app serves many scenes.
    pub fn clear(&mut self) {
        let world = self.world_mut();
        let spawned: Vec<_> = world
            .query_filtered::<Entity, With<Spawned>>()
            .iter(world)
            .collect();
        for entity in spawned {
            _ = world.try_despawn(entity);
        }
        self.update();
    }

    /// A 3D camera on +z that sees 4 units across, 64 pixels to a unit, with no tonemapping and no
    /// dither. `bundle` overrides any of that.
    pub fn camera(&mut self, bundle: impl Bundle) -> Entity {
        let projection = OrthographicProjection {
            scaling_mode: ScalingMode::Fixed {
                width: 4.0,
                height: 4.0,
            },
            ..OrthographicProjection::default_3d()
        };
        let lens = (
            Camera3d::default(),
            Projection::from(projection),
            Transform::from_xyz(0.0, 0.0, 5.0),
        );
        self.camera_with(lens, bundle)
    }

    /// A 2D camera with a pixel to a unit.
    pub fn camera_2d(&mut self, bundle: impl Bundle) -> Entity {
        self.camera_with(Camera2d, bundle)
    }

    fn camera_with(&mut self, lens: impl Bundle, bundle: impl Bundle) -> Entity {
        let target = RenderTarget::from(self.target.clone());
        let camera = self.spawn((lens, target, Tonemapping::None, DebandDither::Disabled));
        self.entity(camera).insert(bundle).id()
    }

    /// An unlit square, `size` across, that faces +z from the origin. `bundle` overrides any of that.
    pub fn quad(&mut self, color: Color, size: f32, bundle: impl Bundle) -> Entity {
        let mesh = Mesh3d(self.add(Rectangle::from_length(size)));
        let material = MeshMaterial3d::<StandardMaterial>(self.add(StandardMaterial {
            unlit: true,
            ..color.into()
        }));
        let quad = self.spawn((mesh, material));
        self.entity(quad).insert(bundle).id()
    }

    /// A UI rectangle on `camera`, in pixels.
    pub fn panel(
        &mut self,
        camera: Entity,
        color: Color,
        [x, y, width, height]: [u32; 4],
    ) -> Entity {
        let node = Node {
            position_type: PositionType::Absolute,
            left: px(x),
            top: px(y),
            width: px(width),
            height: px(height),
            ..default()
        };
        self.spawn((node, BackgroundColor(color), UiTargetCamera(camera)))
    }

    /// The picture once nothing is loading or compiling.
    pub fn picture(&mut self) -> Picture {
        headless::settle(self).unwrap();
        self.last_picture()
    }

    /// The picture of the very next frame.
    pub fn next_picture(&mut self) -> Picture {
        self.update();
        self.last_picture()
    }

    pub fn last_picture(&self) -> Picture {
        self.picture_of(&self.target)
    }

    pub fn picture_of(&self, image: &Handle<Image>) -> Picture {
        if let Some(status) = self
            .world()
            .get_resource::<GraphStatus>()
            .filter(|_| !self.errors_expected)
        {
            assert_eq!(status.errors(), [""; 0]);
        }
        Picture(headless::read(self, image).unwrap())
    }

    pub fn status(&self) -> GraphStatus {
        self.world().resource::<GraphStatus>().clone()
    }

    /// Stops errors in the graph from failing the test.
    pub fn expect_errors(mut self) -> Self {
        self.errors_expected = true;
        self
    }

    pub fn render_world(&self) -> &World {
        self.sub_app(RenderApp).world()
    }

    /// Runs frames until `done`, for as long as a file may take to load.
    pub fn run_until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        let start = std::time::Instant::now();
        while !done(self) {
            assert!(
                start.elapsed() < Duration::from_secs(120),
                "it never happened"
            );
            self.update();
        }
    }
}

/// If it is not, this runs the calling test in one, and fails if that does.
pub fn is_in_a_process_of_its_own() -> bool {
    const MARK: &str = "STRATA_TEST_ALONE";
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let test = std::thread::current();
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", test.name().unwrap()])
        .env(MARK, "")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
    false
}

/// A camera that draws render layer `order` above the others, and does not clear.
pub fn overlay(order: usize) -> (Camera, RenderLayers) {
    let camera = Camera {
        order: order as isize,
        clear_color: ClearColorConfig::None,
        ..default()
    };
    (camera, RenderLayers::layer(order))
}

pub fn clearing(order: isize, color: Color) -> Camera {
    Camera {
        order,
        clear_color: color.into(),
        ..default()
    }
}

pub fn viewport([x, y, width, height]: [u32; 4]) -> Option<Viewport> {
    Some(Viewport {
        physical_position: UVec2::new(x, y),
        physical_size: UVec2::new(width, height),
        ..default()
    })
}

/// An 8-bit RGBA image.
#[derive(Clone)]
pub struct Picture(pub Image);

fn distance(a: &[u8], b: &[u8]) -> u8 {
    a.iter()
        .zip(b)
        .map(|(a, b)| a.abs_diff(*b))
        .max()
        .unwrap_or(0)
}

impl Picture {
    pub fn pixels(&self) -> &[[u8; 4]] {
        self.0.data.as_ref().unwrap().as_chunks().0
    }

    pub fn at(&self, x: u32, y: u32) -> [u8; 4] {
        self.pixels()[(y * self.0.width() + x) as usize]
    }

    /// Whether a pixel is within 2/255 of `color`, which is RGB or RGBA.
    pub fn is<const N: usize>(&self, x: u32, y: u32, color: [u8; N]) -> bool {
        distance(&self.at(x, y), &color) <= 2
    }

    #[track_caller]
    pub fn expect<const N: usize>(&self, x: u32, y: u32, color: [u8; N]) -> &Self {
        assert!(
            self.is(x, y, color),
            "({x}, {y}) is {:?}, not {color:?}; see {:?}",
            self.at(x, y),
            self.save("failed")
        );
        self
    }

    /// How many pixels are within 2/255 of `color`.
    pub fn count(&self, color: [u8; 3]) -> usize {
        self.pixels()
            .iter()
            .filter(|pixel| distance(*pixel, &color) <= 2)
            .count()
    }

    /// How many pixels differ by more than 2/255.
    pub fn differences(&self, other: &Self) -> usize {
        assert_eq!(self.0.size(), other.0.size());
        self.pixels()
            .iter()
            .zip(other.pixels())
            .filter(|(a, b)| distance(*a, *b) > 2)
            .count()
    }

    #[track_caller]
    pub fn expect_same(&self, expected: &Self, what: &str) {
        let differences = self.differences(expected);
        assert!(
            differences == 0,
            "{what}: {differences} pixels differ; see {:?} and {:?}",
            self.save("actual"),
            expected.save("expected")
        );
    }

    /// Writes a PNG, named after the test, under the build folder.
    pub fn save(&self, name: &str) -> PathBuf {
        let test = std::thread::current()
            .name()
            .unwrap_or("test")
            .replace("::", "-");
        let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("{test}-{name}.png"));
        self.0
            .clone()
            .try_into_dynamic()
            .unwrap()
            .save(&path)
            .unwrap();
        path
    }
}
