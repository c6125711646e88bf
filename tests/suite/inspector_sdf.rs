//! The inspector's view of SDF shapes.

use std::sync::Arc;

use bevy::{
    prelude::*,
    render::renderer::{RenderDevice, RenderQueue},
};
use bevy_strata::{
    inspector::InspectorPlugin,
    prelude::*,
    sdf::{
        ParameterValue, ProbeView, SdfProbe, compile,
        ir::{Hit, Uniforms},
    },
};

use crate::{
    inspector::{Desk, rig},
    rig::Rig,
};

/// Three beads, at x = -1, 0 and 1.
const BEADS: &str = "
param size = 0.25 in 0.1..0.4
bead = sphere(size) |> translate(by: (row.index - 1, 0, 0))
row = instance(bead, count: 3)
render row";

#[test]
fn visits_follow_the_copy_that_was_hit() {
    let shape = compile(BEADS).unwrap();
    let uniforms = Uniforms {
        params: &[0.25],
        time: 0.0,
    };
    for index in [0.0, 1.0, 2.0] {
        let hit = Hit::new(Vec3::new(index - 1.0, 0.25, 0.0), Vec3::Y);
        let visits = shape.visits(&hit, uniforms).unwrap();
        let operators = Vec::from_iter(visits.iter().map(|visit| visit.operator));
        assert_eq!(operators, ["instance", "translate", "sphere"]);
        assert!(
            visits[0].variables.contains(&("index", vec![index])),
            "{visits:?}"
        );
    }
}

#[test]
fn the_panel_shows_a_shapes_operators_and_sets_its_parameters() {
    let mut rig = rig();
    rig.camera(Msaa::Off);
    let shape = SdfShape(rig.add(Sdf::from_source(BEADS).unwrap()));
    let entity = rig.spawn((shape, Name::new("Beads")));
    let mut desk = Desk::new(rig);

    desk.press("Probe").click_at(egui::pos2(192.0, 128.0));
    for text in [
        "Beads",
        "row = instance",
        ".index = 2.000",
        "1.008, -0.008, 0.250",
    ] {
        desk.wait_for(text);
    }
    desk.press("SDF")
        .press("bead")
        .wait_for("by reads row.index");
    desk.slide("size", 0.0);
    let size = |desk: &Desk| {
        desk.state()
            .world()
            .get::<SdfParameters>(entity)?
            .get("size")
    };
    assert_eq!(size(&desk), Some(ParameterValue::Number(0.1)));
    desk.press("Reset size");
    assert_eq!(size(&desk), None);
    desk.press("WGSL").wait_for("fn sdf_distance");
    desk.press("Heat maps")
        .wait_for("Operators evaluated: mean");
}

#[test]
fn work_is_counted_where_the_shape_is_and_pruning_shows_in_it() {
    let rig = Rig::stock(|_| {});
    let (device, queue) = (
        rig.world().resource::<RenderDevice>(),
        rig.world().resource::<RenderQueue>(),
    );
    let view = ProbeView {
        transform: Transform::from_xyz(0.0, 0.0, 5.0),
        clip_from_view: Mat4::orthographic_rh(-2.0, 2.0, -2.0, 2.0, 100.0, 0.0),
        size: UVec2::splat(64),
    };
    let (shape, params) = (Arc::new(compile(BEADS).unwrap()), &[0.25]);
    let uniforms = Uniforms { params, time: 0.0 };
    let work = SdfProbe::count_work(device.wgpu_device(), queue, shape, view, uniforms).unwrap();
    for x in [16, 32, 48] {
        let (on, above) = (work[32 * 64 + x], work[8 * 64 + x]);
        // No step can need more than the three beads, and near one of them fewer will do.
        assert!(
            on.steps >= 1 && (on.steps..3 * on.steps).contains(&on.terms),
            "{on:?}"
        );
        assert_eq!(above, default());
    }
}

#[test]
fn a_file_that_does_not_build_shows_its_source_line() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("bad.sdf"), "a = 1\nrender spere(a)").unwrap();
    let assets = AssetPlugin {
        file_path: folder.path().to_string_lossy().into(),
        watch_for_changes_override: Some(false),
        ..default()
    };
    let mut rig = Rig::custom(
        |plugins| plugins.set(assets),
        |app| _ = app.add_plugins((StrataPlugin::default(), InspectorPlugin::default())),
    );
    let shape = SdfShape(rig.world().load_asset("bad.sdf"));
    rig.spawn(shape);
    rig.run_until(|rig| {
        rig.world()
            .resource::<bevy_strata::sdf::SdfErrors>()
            .iter()
            .next()
            .is_some()
    });
    let report = Desk::new(rig).press("SDF").wait_for("bad.sdf:2:8");
    assert!(report.contains("render spere(a)"), "{report}");
}
