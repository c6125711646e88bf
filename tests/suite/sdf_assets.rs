//! Shapes through a real `AssetServer`, on a real folder, with and without the processor.

use std::{
    fs,
    path::PathBuf,
    time::{Duration, Instant},
};

use bevy::{
    asset::{
        AssetLoadFailedEvent,
        processor::{AssetProcessor, FileTransactionLogFactory},
    },
    prelude::*,
};
use bevy_strata::{
    prelude::*,
    sdf::{SdfApp, SdfAssetPlugin, SdfErrors, ops::Operator},
};
use tempfile::TempDir;

use crate::sdf_language::evaluator;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    Unprocessed,
    /// With the processor running, as while a game is being made.
    Processing,
    /// With only what the processor left.
    Shipped,
}

struct Project(TempDir);

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        for (path, text) in files {
            project.save(path, text);
        }
        project
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn save(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.path("assets").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn start(&self, mode: Mode) -> Game {
        let assets = AssetPlugin {
            file_path: self.path("assets").to_string_lossy().into(),
            processed_file_path: self.path("built").to_string_lossy().into(),
            mode: if mode == Mode::Unprocessed {
                AssetMode::Unprocessed
            } else {
                AssetMode::Processed
            },
            use_asset_processor_override: Some(mode == Mode::Processing),
            watch_for_changes_override: Some(mode != Mode::Shipped),
            ..default()
        };
        let mut app = App::new();
        app.add_plugins((TaskPoolPlugin::default(), assets, SdfAssetPlugin))
            .init_asset::<Image>();
        if let Some(processor) = app.world().get_resource::<AssetProcessor>() {
            let file_path = self.path("log");
            processor
                .data()
                .set_log_factory(Box::new(FileTransactionLogFactory { file_path }))
                .unwrap();
        }
        Game(app)
    }
}

#[derive(Deref, DerefMut)]
struct Game(App);

impl Game {
    fn load(&mut self, path: &'static str) -> Handle<Sdf> {
        self.world().load_asset(path)
    }

    #[track_caller]
    fn wait_for<T>(&mut self, found: impl Fn(&World) -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            self.update();
            if let Some(found) = found(self.world()) {
                return found;
            }
            assert!(
                start.elapsed() < Duration::from_secs(60),
                "it never happened"
            );
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    #[track_caller]
    fn wait_for_radius(&mut self, ball: &Handle<Sdf>, wanted: f32) {
        self.wait_for(|world| (radius(world, ball)? == wanted).then_some(()));
    }

    #[track_caller]
    fn wait_for_error(&mut self, shape: &Handle<Sdf>, cause: &str) {
        self.wait_for(|world| {
            world
                .resource::<SdfErrors>()
                .get(shape)?
                .to_string()
                .find(cause)
        });
    }

    #[track_caller]
    fn wait_for_failure(&mut self) -> String {
        self.wait_for(|world| {
            let failures = world.resource::<Messages<AssetLoadFailedEvent<Sdf>>>();
            Some(
                failures
                    .iter_current_update_messages()
                    .next()?
                    .error
                    .to_string(),
            )
        })
    }
}

fn radius(world: &World, ball: &Handle<Sdf>) -> Option<f32> {
    Some(-evaluator(&world.resource::<Assets<Sdf>>().get(ball)?.compiled).distance(Vec3::ZERO))
}

const BALL: (&str, &str) = (
    "toys/ball.sdf",
    "use \"../sizes.sdflib\"\nparam grow = 0 in 0..1\nrender sphere(size + grow)",
);
const SIZES: (&str, &str) = ("sizes.sdflib", "size = 1");

fn saves_reload_and_broken_ones_keep_the_last_shape(mode: Mode) {
    let project = Project::new(&[BALL, SIZES]);
    let mut game = project.start(mode);
    let ball = game.load(BALL.0);
    game.wait_for_radius(&ball, 1.0);
    project.save(BALL.0, BALL.1.replace("size +", "2 * size +"));
    game.wait_for_radius(&ball, 2.0);
    project.save(SIZES.0, "size = 3");
    game.wait_for_radius(&ball, 6.0);

    project.save(SIZES.0, "\nsize = 4 +");
    game.wait_for_error(&ball, "sizes.sdflib:2:10");
    assert_eq!(radius(game.world(), &ball), Some(6.0));
    project.save(SIZES.0, "size = 4");
    game.wait_for_radius(&ball, 8.0);
    game.wait_for(|world| {
        world
            .resource::<SdfErrors>()
            .get(&ball)
            .is_none()
            .then_some(())
    });
}

#[test]
fn saves_reload_in_the_loader() {
    saves_reload_and_broken_ones_keep_the_last_shape(Mode::Unprocessed);
}

#[test]
fn saves_reload_through_the_processor() {
    saves_reload_and_broken_ones_keep_the_last_shape(Mode::Processing);
}

#[test]
fn mending_only_a_library_rescues_a_shape_that_never_loaded() {
    for mode in [Mode::Unprocessed, Mode::Processing] {
        let project = Project::new(&[BALL, (SIZES.0, "sise = 1")]);
        let mut game = project.start(mode);
        let ball = game.load(BALL.0);
        game.wait_for_error(&ball, "did you mean `sise`?");
        project.save(SIZES.0, SIZES.1);
        game.wait_for_radius(&ball, 1.0);
    }
}

#[test]
fn a_missing_library_is_found_once_it_is_there() {
    let project = Project::new(&[BALL]);
    let mut game = project.start(Mode::Processing);
    let ball = game.load(BALL.0);
    game.wait_for_error(&ball, "cannot read `../sizes.sdflib`");
    drop(game);

    let mut game = project.start(Mode::Unprocessed);
    let ball = game.load(BALL.0);
    game.wait_for_error(&ball, "cannot read `../sizes.sdflib`");
    project.save(SIZES.0, SIZES.1);
    game.wait_for_radius(&ball, 1.0);

    let mut game = project.start(Mode::Processing);
    let ball = game.load(BALL.0);
    game.wait_for_radius(&ball, 1.0);
}

#[test]
fn a_library_that_the_processor_ignores_is_an_error_and_no_hang() {
    let meta = (
        "sizes.sdflib.meta",
        "(meta_format_version: \"1.0\", asset: Ignore)",
    );
    let project = Project::new(&[BALL, SIZES, meta, ("toys/ball.v2.sdf", BALL.1)]);
    let mut game = project.start(Mode::Processing);
    for path in [BALL.0, "toys/ball.v2.sdf"] {
        let ball = game.load(path);
        game.wait_for_error(&ball, "says `Ignore`");
    }
    let mut game = project.start(Mode::Unprocessed);
    let ball = game.load(BALL.0);
    game.wait_for_radius(&ball, 1.0);
}

#[test]
fn cycles_and_escapes_are_errors_and_dotted_names_load() {
    for mode in [Mode::Unprocessed, Mode::Processing] {
        let project = Project::new(&[
            ("cycle.sdf", "use \"a.sdflib\"\nrender box(1)"),
            ("a.sdflib", "use \"b.sdflib\""),
            ("b.sdflib", "use \"a.sdflib\""),
            ("escape.sdf", "use \"../outside.sdflib\"\nrender box(1)"),
            ("../outside.sdflib", ""),
            ("toys/rock.v2.sdf", BALL.1),
            SIZES,
        ]);
        let mut game = project.start(mode);
        let [cycle, escape, rock] =
            ["cycle.sdf", "escape.sdf", "toys/rock.v2.sdf"].map(|path| game.load(path));
        game.wait_for_error(&cycle, "forms a cycle");
        game.wait_for_error(&escape, "leaves the asset folder");
        game.wait_for_radius(&rock, 1.0);
    }
}

#[test]
fn a_shipped_game_needs_no_source_and_refuses_a_damaged_build() {
    let painted = format!("{} |> material(color: triplanar(\"skin.png\"))", BALL.1);
    let project = Project::new(&[(BALL.0, &painted), SIZES]);
    let compiled = [Mode::Unprocessed, Mode::Processing, Mode::Shipped].map(|mode| {
        if mode == Mode::Shipped {
            fs::remove_dir_all(project.path("assets/toys")).ok();
            fs::remove_file(project.path("built/sizes.sdflib")).unwrap();
        }
        let mut game = project.start(mode);
        let ball = game.load(BALL.0);
        let sdf = game.wait_for(|world| world.resource::<Assets<Sdf>>().get(&ball).cloned());
        assert_eq!(sdf.textures[0].path().unwrap().to_string(), "toys/skin.png");
        sdf.compiled
    });
    assert!(compiled[0] == compiled[1] && compiled[0] == compiled[2]);

    let path = project.path("built").join(BALL.0);
    let built = fs::read(&path).unwrap();
    assert!(!String::from_utf8_lossy(&built).contains("sphere("));
    let older = [b"bevy_strata sdf 0.0.0", &built[21..]].concat();
    for (bytes, cause) in [
        (&built[..built.len() / 2], "damaged"),
        (&older, "this version"),
    ] {
        fs::write(&path, bytes).unwrap();
        let mut game = project.start(Mode::Shipped);
        let _ball = game.load(BALL.0);
        let failure = game.wait_for_failure();
        assert!(failure.contains(cause), "{failure}");
    }
}

macro_rules! version {
    ($name:ident, $radius:literal) => {
        mod $name {
            use bevy_strata::sdf::ops::*;

            operators! {
                pub static OPERATORS;

                /// A ball.
                #[example = "marble()"]
                fn marble(cx) -> Solid {
                    cx.p.length() - $radius
                }
            }
        }
    };
}
version!(first, 1.0);
version!(second, 2.0);

#[test]
fn only_a_new_builder_rebuilds_unchanged_source() {
    let project = Project::new(&[("marble.sdf", "render marble()")]);
    let run = |operators: &'static [Operator], is_revised: bool| {
        let mut game = project.start(Mode::Processing);
        game.add_sdf_operators(operators);
        if is_revised {
            game.set_sdf_revision::<2>();
        }
        let marble = game.load("marble.sdf");
        game.wait_for(|world| radius(world, &marble))
    };
    assert_eq!(run(first::OPERATORS, false), 1.0);
    assert_eq!(run(second::OPERATORS, false), 1.0);
    assert_eq!(run(second::OPERATORS, true), 2.0);
}
