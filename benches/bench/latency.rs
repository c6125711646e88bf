//! How long it takes, after something happens, until the picture is right.

use std::fmt::Write;

use bevy::{
    asset::io::embedded::EmbeddedAssetRegistry,
    camera::{RenderTarget, Viewport},
    image::ToExtents,
    prelude::*,
};
use bevy_strata::prelude::*;

use crate::{
    Case, Options, Outcome,
    frames::{Stage, Timed},
    layers::OUR_TINT,
    report::{Measurement, median, time},
    scenes::STILL,
};

pub const CASES: &[Case] = &[
    Case::new("start-up", start_up),
    Case::new("camera-added", |options| after(options, add_minimap)),
    Case::new("resize", |options| after(options, resize)),
    Case::new("graph-file-100", |options| graph_file(options, 100)),
    Case::new("graph-file-1000", |options| graph_file(options, 1000)),
];

/// The first round is not counted: it fills the driver's shader cache for both sides.
const ROUNDS: usize = 4;
/// The picture after so many frames is taken to be right.
const FRAMES: usize = 8;

type Failure = Box<dyn std::error::Error>;

/// The milliseconds of the frames up to the first whose picture is the last one's.
fn until_right(timed: &mut Timed) -> Result<f64, Failure> {
    let frames = [(); FRAMES].map(|()| (timed.frame(), timed.picture().and_then(|all| all.data)));
    let right = frames[FRAMES - 1].1.as_ref().ok_or("there is no picture")?;
    let wrong = frames
        .iter()
        .rposition(|frame| frame.1.as_ref() != Some(right));
    let needed = &frames[..=wrong.map_or(0, |wrong| wrong + 1)];
    Ok(needed.iter().map(|frame| frame.0).sum())
}

/// `round` is told the round, and whether to time our side or the baseline.
fn medians(
    baseline: &'static str,
    mut round: impl FnMut(usize, bool) -> Result<f64, Failure>,
) -> Outcome {
    let (mut ours, mut others) = (Vec::new(), Vec::new());
    for index in 0..ROUNDS {
        ours.push(round(index, true)?);
        others.push(round(index, false)?);
    }
    let [ours, others] = [ours, others].map(|mut times| median(times.split_off(1)));
    Ok(Measurement::new(ours, baseline, others))
}

fn start_up(options: &Options) -> Outcome {
    medians("stock Bevy", |_, is_ours| {
        let mut timed = None;
        let building =
            time(|| timed = Some(Timed::cold(options, is_ours, |app| STILL.add_to(app))));
        Ok(building + until_right(&mut timed.ok_or("there is no app")?)?)
    })
}

fn after(options: &Options, event: fn(&mut World, u32)) -> Outcome {
    let [stock, ours] =
        [false, true].map(|is_ours| Timed::new(options, is_ours, |app| STILL.add_to(app)));
    let mut apps = [stock?, ours?];
    medians("stock Bevy", |round, is_ours| {
        let timed = &mut apps[usize::from(is_ours)];
        event(timed.app.world_mut(), round as u32 + 1);
        until_right(timed)
    })
}

fn add_minimap(world: &mut World, number: u32) {
    let Stage { target, size, .. } = world.resource::<Stage>().clone();
    let camera = Camera {
        order: number as isize,
        viewport: Some(Viewport {
            physical_position: size / 5 * UVec2::new(number, 0),
            physical_size: size / 5,
            ..default()
        }),
        ..default()
    };
    let above = Transform::from_xyz(0.0, 60.0, 0.0).looking_at(Vec3::ZERO, Vec3::Z);
    world.spawn((
        Camera3d::default(),
        camera,
        RenderTarget::from(target),
        above,
    ));
}

fn resize(world: &mut World, number: u32) {
    let Stage { target, size, .. } = world.resource::<Stage>().clone();
    if let Some(mut image) = world.resource_mut::<Assets<Image>>().get_mut(&target) {
        image.resize((size - size / 16 * number).to_extents());
    }
}

/// A chain of effects from a file, against the same chain from Rust.
fn graph_file(options: &Options, effects: usize) -> Outcome {
    const TINT: [f32; 4] = [0.999, 1.0, 1.001, 1.0];
    let (mut nodes, mut edges, mut last) = (String::new(), String::new(), "canvas".to_owned());
    for name in 0..effects {
        let options = format!(r#"(shader: "tint.wgsl", uniform: {TINT:?})"#);
        writeln!(
            nodes,
            r#"(name: "{name}", type: "effect", options: {options}),"#
        )?;
        writeln!(edges, r#"(from: "{last}", to: "{name}.canvas"),"#)?;
        last = format!("{name}.drawn");
    }
    let text = format!(r#"(version: 1, nodes: [{nodes}], edges: [{edges}], output: "{last}")"#);

    medians("the same from Rust", |_, is_file| {
        let mut timed = Timed::new(options, true, |app| STILL.add_to(app))?;
        let world = timed.app.world_mut();
        let files = [("chain.graph.ron", text.as_str()), ("tint.wgsl", OUR_TINT)];
        let [file, shader] = files.map(|(name, text)| {
            let embedded = world.resource::<EmbeddedAssetRegistry>();
            embedded.insert_asset(name.into(), name.as_ref(), text.as_bytes().to_vec());
            format!("embedded://{name}")
        });
        let assets = world.resource::<AssetServer>().clone();
        let loaded = if is_file {
            let graph = assets.load(file);
            let camera = world
                .query_filtered::<Entity, With<Camera>>()
                .single(world)?;
            world.entity_mut(camera).insert(CameraGraph(graph.clone()));
            graph.id().untyped()
        } else {
            let shader = assets.load(shader);
            let id = shader.id().untyped();
            let effect = EffectNode::new(shader, EffectKind::Fragment, default());
            let chain = chain(effect.with_uniform(&Vec4::from(TINT)), effects);
            world.resource_mut::<ActiveGraph>().set(chain);
            id
        };
        let mut loading = 0.0;
        while !assets.is_loaded_with_dependencies(loaded) {
            if assets.recursive_dependency_load_state(loaded).is_failed() {
                return Err("the file does not load".into());
            }
            loading += timed.frame();
        }
        Ok(loading + until_right(&mut timed)?)
    })
}

fn chain(effect: EffectNode, length: usize) -> DefaultGraph {
    DefaultGraph::default().with(bevy_strata::nodes::Stage::Tonemapping, move |graph, at| {
        (0..length).try_fold(at.canvas, |canvas, name| {
            let node = graph.ensure(at.info.node_name(&name.to_string()), effect.clone());
            graph.connect(canvas, node, EffectNode::CANVAS)?;
            Ok(node.output(EffectNode::DRAWN))
        })
    })
}
