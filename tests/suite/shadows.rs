//! The shadow caches give stock Bevy's shadows, and draw little.

use bevy::{camera::visibility::NoCpuCulling, prelude::*};
use bevy_strata::{change::ShadowWork, prelude::*};

use crate::{parity, rig::*};

const PILLARS: usize = 25;
const CASCADES: usize = 4;
/// A cascade of the rig's, at four bytes a texel.
const MAP_BYTES: u64 = 512 * 512 * 4;

impl Rig {
    /// Whatever has just been spawned is taken to be moving.
    pub fn let_casters_rest(&mut self) {
        self.picture();
        if self.world().contains_resource::<GraphStatus>() {
            (0..128).for_each(|_| self.update());
        }
    }
}

/// One scene in our app and in a stock one: pillars and a ball on a floor.
struct Pair {
    rigs: [Rig; 2],
    cameras: [Vec<Entity>; 2],
    pillars: [Vec<Entity>; 2],
    balls: [Entity; 2],
    frame: usize,
}

impl Pair {
    /// With a small viewport for each of `eyes`.
    fn new(eyes: &[Vec3], furnish: fn(&mut Rig)) -> Self {
        let mut rigs = [Rig::new(), Rig::stock(|_| {})];
        let cameras = rigs.each_mut().map(|rig| {
            let first = parity::lit_scene(rig, ());
            rig.entity(first).despawn();
            furnish(rig);
            let camera = |(order, &eye): (u32, &Vec3)| {
                let camera = Camera {
                    viewport: viewport([order * 80, 0, 80, 80]),
                    ..clearing(order as isize, BLUE)
                };
                let place = Transform::from_translation(eye).looking_at(Vec3::ZERO, Vec3::Y);
                rig.camera((camera, Msaa::Off, Projection::default(), place))
            };
            (0..).zip(eyes).map(camera).collect()
        });
        let pillars = rigs.each_mut().map(|rig| {
            let pillar = |index: usize| {
                let at = Vec3::new((index % 5) as f32 - 2.0, 0.4, (index / 5) as f32 - 2.0);
                parity::solid(rig, Cuboid::new(0.2, 0.8, 0.2), Color::WHITE, at)
            };
            (0..PILLARS).map(pillar).collect()
        });
        let balls = rigs.each_mut().map(|rig| {
            let ball = parity::solid(rig, Cuboid::from_length(0.6), RED, Vec3::Y * 1.5);
            rig.let_casters_rest();
            ball
        });
        Self {
            rigs,
            cameras,
            pillars,
            balls,
            frame: 0,
        }
    }

    fn turn(&mut self, entities: [Entity; 2], angle: f32) {
        for (rig, entity) in self.rigs.iter_mut().zip(entities) {
            rig.get_mut::<Transform>(entity)
                .rotate_around(Vec3::X * 0.5, Quat::from_rotation_y(angle));
        }
    }

    fn turn_cameras(&mut self, angle: f32) {
        for index in 0..self.cameras[0].len() {
            self.turn(self.cameras.each_ref().map(|cameras| cameras[index]), angle);
        }
    }

    /// Draws a frame in both, and compares them.
    #[track_caller]
    fn step(&mut self) -> ShadowWork {
        self.frame += 1;
        let [ours, stock] = self.rigs.each_mut().map(Rig::next_picture);
        // A texel on a triangle's very edge can round either way.
        assert!(
            ours.differences(&stock) < 4,
            "frame {}: {:?} {:?}",
            self.frame,
            ours.save("ours"),
            stock.save("stock")
        );
        self.rigs[0].status().shadows()
    }

    #[track_caller]
    fn roll_ball(&mut self, frames: usize) -> ShadowWork {
        let roll = |_| {
            self.turn(self.balls, 0.7);
            self.step()
        };
        (0..frames).map(roll).fold(default(), |_, last| last)
    }
}

const EYE: Vec3 = Vec3::new(0.0, 4.0, 5.0);
/// A turn that moves every cascade, and after which no slice of the view fills its own.
const ROOMY_TURN: f32 = 1.25;

#[test]
fn only_the_casters_that_move_are_drawn() {
    let mut pair = Pair::new(&[EYE], |_| {});
    assert_eq!(pair.step(), ShadowWork::default());
    let work = pair.roll_ball(3);
    assert!((1..=CASCADES).contains(&work.maps), "{work:?}");
    assert_eq!((work.copied_maps, work.casters), (work.maps, work.maps));
    assert_eq!(work.bytes, work.maps as u64 * MAP_BYTES);

    // A still caster that goes, one that starts to move, and a camera that leaves its cascades.
    for (rig, pillars) in pair.rigs.iter_mut().zip(&pair.pillars) {
        rig.entity(pillars[17]).despawn();
    }
    assert!(pair.roll_ball(1).casters >= PILLARS);
    pair.turn(pair.pillars.each_ref().map(|pillars| pillars[18]), 0.4);
    pair.roll_ball(1);
    pair.turn_cameras(2.0);
    let work = pair.roll_ball(2);
    assert!(work.casters <= 2 * CASCADES, "{work:?}");

    // Coming to rest moves casters between lists, which is no change.
    for _ in 0..330 {
        pair.rigs[0].update();
        assert_eq!(pair.rigs[0].status().shadows().maps, 0);
    }
    assert_eq!(pair.step().bytes, 0);
    pair.roll_ball(2);

    // Bevy keeps these in lists of another kind.
    for (rig, ball) in pair.rigs.iter_mut().zip(pair.balls) {
        rig.entity(ball).insert(NoCpuCulling);
    }
    pair.roll_ball(3);
}

#[test]
fn cameras_that_share_an_array_copy_their_cascades_into_it() {
    // A spot light's map is in that array.
    let mut pair = Pair::new(
        &[EYE, Vec3::new(5.0, 3.0, 0.0), -EYE.with_y(-6.0)],
        parity::lamps,
    );
    // The first move gives the cascades room.
    pair.turn_cameras(ROOMY_TURN);
    pair.roll_ball(3);
    for budget in [64, 3, 0] {
        pair.rigs[0].insert_resource(CacheSettings {
            shadow_budget: budget * MAP_BYTES,
            ..default()
        });
        pair.roll_ball(3);
        pair.turn_cameras(0.001);
        let work = pair.step();
        assert!(work.bytes <= budget * MAP_BYTES, "{work:?}");
        match budget {
            64 => assert!(work.casters <= 3 * CASCADES, "{work:?}"),
            _ => assert!(
                work.copied_maps >= budget as usize && work.casters > PILLARS,
                "{work:?}"
            ),
        }
    }
    for shadows in [false, true] {
        pair.rigs[0].insert_resource(CacheSettings {
            shadows,
            ..default()
        });
        pair.roll_ball(2);
    }
}

#[test]
fn viewports_near_each_other_share_their_still_casters() {
    let mut pair = Pair::new(&[EYE, EYE + Vec3::X * 0.1], |_| {});
    pair.turn_cameras(ROOMY_TURN);
    pair.step();
    // Spare textures are freed.
    (0..64).for_each(|_| pair.rigs[0].update());
    let work = pair.roll_ball(3);
    assert_eq!(work.copied_maps, work.maps);
    let own_array = CASCADES as u64 * MAP_BYTES;
    assert_eq!(work.bytes - own_array, work.maps as u64 / 2 * MAP_BYTES);

    // Not if one leaves a caster out.
    #[derive(Component)]
    struct Ghost;
    pair.rigs[0].entity(pair.pillars[0][4]).insert(Ghost);
    (0..130).for_each(|_| pair.rigs[0].update());
    let shadow_casters = Filter::default().without::<Ghost>();
    pair.rigs[0].entity(pair.cameras[0][1]).insert(Cull {
        shadow_casters,
        ..default()
    });
    pair.turn_cameras(1.5);
    let [ours, stock] = pair.rigs.each_mut().map(Rig::next_picture);
    let differs = |left: u32| {
        let pixels = (left..left + 80).flat_map(|x| (0..80).map(move |y| (x, y)));
        pixels
            .filter(|&(x, y)| !ours.is(x, y, stock.at(x, y)))
            .count()
    };
    assert!(differs(0) < 4 && differs(80) > 8, "{:?}", ours.save("ours"));
}

#[test]
fn held_cascades_and_kept_maps_give_stock_shadows_to_a_moving_camera() {
    let mut rigs = [Rig::new(), Rig::stock(|_| {})];
    let cameras = rigs.each_mut().map(|rig| {
        let camera = parity::lit_scene(rig, Msaa::Off);
        parity::lamps(rig);
        rig.picture();
        camera
    });
    let mut placements = Vec::new();
    for step in 0..24 {
        for (rig, camera) in rigs.iter_mut().zip(cameras) {
            rig.get_mut::<Transform>(camera).rotate_around(
                Vec3::ZERO,
                Quat::from_rotation_y(if step % 8 == 7 { 1.5 } else { 0.02 }),
            );
        }
        let [ours, stock] = rigs.each_mut().map(Rig::next_picture);
        // A texel on a triangle's very edge can round either way.
        assert!(
            ours.differences(&stock) < 40,
            "step {step}: {:?} {:?}",
            ours.save("ours"),
            stock.save("stock")
        );
        let world = rigs[0].world_mut();
        let cascades = world
            .query::<&bevy::light::Cascades>()
            .single(world)
            .unwrap();
        placements.push(cascades.cascades[&cameras[0]][0].clip_from_world);
    }
    placements.dedup();
    assert!(
        (3..10).contains(&placements.len()),
        "the nearest cascade moved {} times",
        placements.len()
    );
}
