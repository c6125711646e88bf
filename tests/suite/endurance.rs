//! Thousands of frames of random changes leave the picture and the GPU's memory as they were.

use std::collections::BTreeMap;

use bevy::{
    camera::{Hdr, RenderTarget},
    image::ToExtents,
    light::DirectionalLightShadowMap,
    prelude::*,
    render::{render_resource::PipelineCache, renderer::RenderDevice},
};
use bevy_strata::{headless, prelude::*};
use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};

use crate::{caching::swatch, parity, rig::*};

/// The same frames are run twice, since Bevy keeps every pipeline that it has once needed.
const FRAMES: isize = 2500;
const WIDTH: u32 = 24;

fn resize(rig: &mut Rig, image: &Handle<Image>, size: UVec2) {
    let mut images = rig.world_mut().resource_mut::<Assets<Image>>();
    images.get_mut(image).unwrap().resize(size.to_extents());
}

fn churn(rig: &mut Rig) {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[3; 32]);
    let mut below = |bound: u32| random.next_u32() % bound;
    let targets = [
        rig.target.clone(),
        headless::target(rig.world_mut(), UVec2::splat(WIDTH)),
    ];
    let (mut cameras, mut props): (Vec<Entity>, Vec<Entity>) = default();
    for order in 1..=FRAMES {
        if cameras.len() < 1 + below(3) as usize {
            let lens = (
                Camera {
                    order,
                    ..overlay(1).0
                },
                Msaa::Off,
            );
            let camera = if below(3) == 0 {
                rig.camera(lens)
            } else {
                rig.camera_2d(lens)
            };
            let panel = rig.panel(camera, GREEN, [2, 2, 4, 4]);
            props.push(panel);
            cameras.push(camera);
        }
        let index = below(cameras.len() as u32) as usize;
        let target = &targets[below(2) as usize];
        let mut camera = rig.entity(cameras[index]);
        let mut lens = camera.get_mut::<Camera>().unwrap();
        match below(32) {
            0..3 => rig.entity(cameras.swap_remove(index)).despawn(),
            3..8 => lens.viewport = viewport([(); 4].map(|()| below(WIDTH + 4))),
            8..11 => lens.is_active ^= true,
            11..13 => lens.clear_color = RED.with_alpha(below(3) as f32 / 2.0).into(),
            13..15 => _ = camera.insert([Msaa::Off, Msaa::Sample4][below(2) as usize]),
            15 => _ = camera.insert(Hdr),
            16 => _ = camera.remove::<(Hdr, ShareLayer, StockCamera)>(),
            17..19 => _ = camera.insert(RenderScale::nearest(below(8) as f32 / 4.0)),
            19..22 => _ = camera.insert(Layer::at(below(9) as isize - 4)),
            22 => _ = camera.insert(ShareLayer),
            23..25 => _ = camera.insert(RenderTarget::from(target.clone())),
            25..27 => resize(rig, target, UVec2::new(1 + below(WIDTH), 1 + below(WIDTH))),
            27..29 => {
                let texture = rig.add::<Image>(swatch([below(256) as u8; 4]));
                props.push(parity::solid(
                    rig,
                    Cuboid::from_length(0.5),
                    texture,
                    Vec3::Y,
                ));
            }
            29..31 => props.drain(..).for_each(|prop| rig.entity(prop).despawn()),
            _ if below(4) == 0 => rig
                .world_mut()
                .resource_mut::<ActiveGraph>()
                .set(DefaultGraph::default()),
            _ => {}
        }
        rig.update();
    }
    (cameras.into_iter().chain(props)).for_each(|entity| rig.entity(entity).despawn());
    resize(rig, &targets[0], UVec2::splat(WIDTH));
}

/// How many textures and buffers of each name there are, once the caches have let go.
fn allocations(rig: &mut Rig) -> BTreeMap<String, usize> {
    (0..330).for_each(|_| rig.update());
    let device = rig.world().resource::<RenderDevice>().wgpu_device();
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    let report = device.generate_allocator_report();
    let mut counts = BTreeMap::new();
    for allocation in report.expect("the back end keeps an account").allocations {
        *counts.entry(allocation.name).or_default() += 1;
    }
    // Bevy's pool of these grows when the GPU happens to be late.
    counts.remove("clustering metadata staging buffer");
    counts
}

#[test]
fn five_thousand_restless_frames_leave_nothing_behind() {
    let mut rig = Rig::new();
    let target = rig.target.clone();
    resize(&mut rig, &target, UVec2::splat(WIDTH));
    rig.insert_resource(DirectionalLightShadowMap { size: 32 });
    parity::lit_scene(&mut rig, Msaa::Off);
    let first = rig.rest();
    let at_first = allocations(&mut rig);
    let [once, twice] = [(); 2].map(|()| {
        churn(&mut rig);
        rig.rest()
            .expect_same(&first, "with the first camera alone again");
        let allocations = allocations(&mut rig);
        let world = rig.render_world();
        let pipelines = world.resource::<PipelineCache>().pipelines().count();
        (allocations, pipelines, world.entity_count())
    });
    assert_eq!(once, twice);
    // Bevy keeps some buffers from their first use on, and so does a compositor that has blended.
    let ours = |all: &BTreeMap<String, usize>| {
        let ours = all.iter().filter(|&(name, &count)| {
            name.starts_with("strata") && (name.as_str(), count) != ("strata uniforms", 1)
        });
        Vec::from_iter(ours.map(|(name, &count)| (name.clone(), count)))
    };
    assert!(!ours(&at_first).is_empty());
    assert_eq!(ours(&twice.0), ours(&at_first));
}
