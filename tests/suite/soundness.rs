//! After any change, the cached picture is the one that redrawing everything gives.

use bevy::{
    camera::{Exposure, Hdr, RenderTarget, visibility::RenderLayers},
    core_pipeline::{prepass::MotionVectorPrepass, tonemapping::Tonemapping},
    light::{DirectionalLightShadowMap, NotShadowCaster, NotShadowReceiver},
    mesh::morph::MeshMorphWeights,
    prelude::*,
};
use bevy_strata::{headless, prelude::*, runtime::Outcome};
use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};

use crate::{caching::swatch, parity, rig::*};

/// Two 3D viewports, a camera that feeds a texture in their scene, sprites and a UI.
struct Stage {
    rig: Rig,
    cameras: [Entity; 2],
    props: Vec<Entity>,
    lights: Vec<Entity>,
    joint: Entity,
    morph: Entity,
    sprite: Entity,
    panel: Entity,
    span: Entity,
    fed: Entity,
    texture: Handle<Image>,
}

type Dice<'a> = &'a mut dyn FnMut() -> f32;

fn pick(entities: &[Entity], dice: Dice) -> Entity {
    entities[(dice() * entities.len() as f32) as usize]
}

fn any_color(dice: Dice) -> Color {
    Color::hsl(dice() * 360.0, 0.9, 0.5)
}

fn toggle<C: Component>(rig: &mut Rig, entity: Entity, component: C) {
    if rig.entity(entity).take::<C>().is_none() {
        rig.entity(entity).insert(component);
    }
}

impl Stage {
    fn new(settings: CacheSettings) -> Self {
        let mut rig = Rig::new();
        rig.insert_resource(settings)
            .insert_resource(DirectionalLightShadowMap { size: 256 });
        let half = |order: u32| Camera {
            viewport: viewport([order * 96, 0, 96, 96]),
            ..clearing(order as isize, BLUE)
        };
        let first = parity::lit_scene(&mut rig, (half(0), Msaa::Off));
        let second = rig.camera((
            half(1),
            Msaa::Off,
            Projection::default(),
            Transform::from_xyz(3.0, 3.0, 3.0).looking_at(Vec3::ZERO, Vec3::Y),
        ));
        let (joint, morph) = (parity::skinned(&mut rig), parity::morphed(&mut rig));
        let texture = rig.add(swatch([255; 4]));
        let screen = headless::target(rig.world_mut(), UVec2::splat(16));
        rig.camera((
            clearing(-1, GREEN),
            Msaa::Off,
            RenderTarget::from(screen.clone()),
            RenderLayers::layer(2),
        ));
        let fed = rig.quad(RED, 2.0, RenderLayers::layer(2));
        let props = [texture.clone(), screen]
            .into_iter()
            .zip([-1.5, 1.5])
            .map(|(image, x)| {
                parity::solid(
                    &mut rig,
                    Cuboid::from_length(0.7),
                    image,
                    Vec3::new(x, 0.6, 1.0),
                )
            })
            .collect();
        let lamp = PointLight {
            shadow_maps_enabled: true,
            ..default()
        };
        rig.spawn((lamp, Transform::from_xyz(0.0, 2.5, 1.5)));
        let world = rig.world_mut();
        let lights = world
            .query_filtered::<Entity, Or<(With<PointLight>, With<DirectionalLight>)>>()
            .iter(world)
            .collect();
        let top = rig.camera_2d((overlay(3), Msaa::Off));
        let sprite = Sprite {
            custom_size: Some(Vec2::splat(40.0)),
            ..Sprite::from_image(texture.clone())
        };
        let sprite = rig.spawn((sprite, RenderLayers::layer(3)));
        let panel = rig.panel(top, RED, [10, 170, 120, 60]);
        let span = rig.spawn((TextSpan::new("span"), ChildOf(panel)));
        rig.entity(panel).insert(Text::new("a "));
        rig.picture();
        Self {
            rig,
            cameras: [first, second],
            props,
            lights,
            joint,
            morph,
            sprite,
            panel,
            span,
            fed,
            texture,
        }
    }
}

type Change = fn(&mut Stage, Dice);

const CHANGES: &[(&str, Change)] = &[
    ("move a mesh", |stage, dice| {
        stage
            .rig
            .get_mut::<Transform>(pick(&stage.props, dice))
            .translation = Vec3::new(dice() * 4.0 - 2.0, dice() * 3.0, dice() * 2.0)
    }),
    ("spawn a mesh", |stage, dice| {
        let at = Vec3::new(dice() * 4.0 - 2.0, 1.0 + dice(), dice() * 2.0);
        stage.props.push(parity::solid(
            &mut stage.rig,
            Cuboid::from_length(0.5),
            any_color(dice),
            at,
        ));
    }),
    ("despawn a mesh", |stage, _| {
        if let Some(last) = stage.props.split_off(stage.props.len().max(3) - 1).pop() {
            stage.rig.entity(last).despawn();
        }
    }),
    ("hide a mesh", |stage, dice| {
        stage
            .rig
            .get_mut::<Visibility>(pick(&stage.props, dice))
            .toggle_inherited_hidden()
    }),
    ("stop casting", |stage, dice| {
        toggle(&mut stage.rig, pick(&stage.props, dice), NotShadowCaster)
    }),
    ("stop receiving", |stage, dice| {
        toggle(&mut stage.rig, pick(&stage.props, dice), NotShadowReceiver)
    }),
    ("change layers", |stage, dice| {
        toggle(
            &mut stage.rig,
            pick(&stage.props, dice),
            RenderLayers::layer(5),
        )
    }),
    ("recolour a material", |stage, dice| {
        stage.rig.recolor(pick(&stage.props, dice), |material| {
            material.base_color = any_color(dice)
        })
    }),
    ("swap a material", |stage, dice| {
        let material = MeshMaterial3d::<StandardMaterial>(stage.rig.add(any_color(dice)));
        stage
            .rig
            .entity(pick(&stage.props[1..], dice))
            .insert(material);
    }),
    ("edit a mesh", |stage, dice| {
        let mesh = stage
            .rig
            .world()
            .get::<Mesh3d>(pick(&stage.props, dice))
            .unwrap()
            .id();
        stage
            .rig
            .world_mut()
            .resource_mut::<Assets<Mesh>>()
            .insert(mesh, Cuboid::new(0.3 + dice(), 0.6, 0.6).into())
            .unwrap();
    }),
    ("edit an image", |stage, dice| {
        let mut images = stage.rig.app.world_mut().resource_mut::<Assets<Image>>();
        images.get_mut(&stage.texture).unwrap().data =
            Some(any_color(dice).to_srgba().to_u8_array().into());
    }),
    ("change the fed image", |stage, dice| {
        stage
            .rig
            .recolor(stage.fed, |material| material.base_color = any_color(dice))
    }),
    ("turn a joint", |stage, dice| {
        stage
            .rig
            .get_mut::<Transform>(stage.joint)
            .rotate_z(0.3 + dice())
    }),
    ("morph", |stage, dice| {
        _ = stage
            .rig
            .entity(stage.morph)
            .insert(MeshMorphWeights::Value {
                weights: vec![dice() * 2.0],
            })
    }),
    ("move a light", |stage, dice| {
        *stage.rig.get_mut::<Transform>(pick(&stage.lights, dice)) =
            Transform::from_xyz(dice() * 2.0 - 1.0, 3.0, 1.0 + dice())
                .looking_at(Vec3::ZERO, Vec3::Y);
    }),
    ("hide a light", |stage, dice| {
        stage
            .rig
            .get_mut::<Visibility>(pick(&stage.lights, dice))
            .toggle_inherited_hidden()
    }),
    ("add or remove a spot light", |stage, dice| {
        match stage.lights.split_off(2).pop() {
            Some(spot) => stage.rig.entity(spot).despawn(),
            None => {
                let spot = SpotLight {
                    shadow_maps_enabled: true,
                    color: any_color(dice),
                    ..default()
                };
                stage.lights.push(stage.rig.spawn((
                    spot,
                    Transform::from_xyz(-2.0, 3.0, 1.0).looking_at(Vec3::ZERO, Vec3::Y),
                )));
            }
        }
    }),
    ("ambient light", |stage, dice| {
        stage
            .rig
            .world_mut()
            .resource_mut::<GlobalAmbientLight>()
            .brightness = dice() * 900.0
    }),
    ("clear colour", |stage, dice| {
        _ = stage.rig.insert_resource(ClearColor(any_color(dice)))
    }),
    ("a camera's clear colour", |stage, dice| {
        stage
            .rig
            .get_mut::<Camera>(pick(&stage.cameras, dice))
            .clear_color = any_color(dice).into()
    }),
    ("move a camera", |stage, dice| {
        stage
            .rig
            .get_mut::<Transform>(pick(&stage.cameras, dice))
            .rotate_around(Vec3::ZERO, Quat::from_rotation_y(dice() - 0.5))
    }),
    ("zoom", |stage, dice| {
        *stage.rig.get_mut::<Projection>(pick(&stage.cameras, dice)) = PerspectiveProjection {
            fov: 0.6 + dice() * 0.4,
            ..default()
        }
        .into()
    }),
    ("exposure", |stage, dice| {
        stage
            .rig
            .get_mut::<Exposure>(pick(&stage.cameras, dice))
            .ev100 = 9.0 + dice() * 2.0
    }),
    ("tonemapping", |stage, _| {
        let mut tonemapping = stage.rig.get_mut::<Tonemapping>(stage.cameras[0]);
        *tonemapping = if tonemapping.is_enabled() {
            Tonemapping::None
        } else {
            Tonemapping::TonyMcMapface
        };
    }),
    ("fog", |stage, dice| {
        toggle(
            &mut stage.rig,
            stage.cameras[1],
            DistanceFog {
                color: any_color(dice),
                falloff: FogFalloff::Exponential { density: 0.2 },
                ..default()
            },
        )
    }),
    ("hdr and motion", |stage, _| {
        _ = (
            toggle(&mut stage.rig, stage.cameras[1], Hdr),
            toggle(&mut stage.rig, stage.cameras[1], MotionVectorPrepass),
        )
    }),
    ("slide a viewport", |stage, dice| {
        stage.rig.get_mut::<Camera>(stage.cameras[1]).viewport =
            viewport([96 + (dice() * 50.0) as u32, 0, 96, 96])
    }),
    ("pause a camera", |stage, _| {
        stage.rig.get_mut::<Camera>(stage.cameras[0]).is_active ^= true
    }),
    ("fade a layer", |stage, dice| {
        toggle(
            &mut stage.rig,
            stage.cameras[1],
            Layer {
                opacity: dice(),
                ..default()
            },
        )
    }),
    ("cull", |stage, dice| {
        let hidden = pick(&stage.props, dice);
        toggle(
            &mut stage.rig,
            stage.cameras[1],
            Cull::all(Filter::default().when(move |entity, _| entity.id() != hidden)),
        );
    }),
    ("tint a sprite", |stage, dice| {
        stage.rig.get_mut::<Sprite>(stage.sprite).color = any_color(dice)
    }),
    ("move a sprite", |stage, dice| {
        stage.rig.get_mut::<Transform>(stage.sprite).translation.x = dice() * 100.0
    }),
    ("round a panel", |stage, dice| {
        stage.rig.get_mut::<Node>(stage.panel).border_radius = BorderRadius::all(px(dice() * 30.0))
    }),
    ("outline a panel", |stage, dice| {
        toggle(
            &mut stage.rig,
            stage.panel,
            Outline::new(px(3), px(1), any_color(dice)),
        )
    }),
    ("hide a panel", |stage, _| {
        stage
            .rig
            .get_mut::<Visibility>(stage.panel)
            .toggle_inherited_hidden()
    }),
    ("colour a span", |stage, dice| {
        stage.rig.get_mut::<TextColor>(stage.span).0 = any_color(dice)
    }),
    ("scale the ui", |stage, dice| {
        _ = stage.rig.insert_resource(UiScale(0.7 + dice() * 0.4))
    }),
];

#[test]
fn every_frame_equals_an_uncached_one_after_random_changes() {
    // The budget has room for one camera's own cascades, and for four pictures of still casters.
    let cached = CacheSettings {
        shadow_budget: 2 << 20,
        ..default()
    };
    // Verify mode draws every shadow map again, in the same place.
    let uncached = CacheSettings {
        layers: false,
        verify: true,
        ..cached.clone()
    };
    let mut stages = [cached, uncached].map(Stage::new);
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    for round in 0..CHANGES.len() * 3 {
        // Each change once in turn, and then at random.
        let (name, change) = CHANGES[if round < CHANGES.len() {
            round
        } else {
            random.next_u32() as usize % CHANGES.len()
        }];
        for stage in &mut stages {
            let mut random = random.clone();
            change(stage, &mut || {
                (random.next_u32() >> 8) as f32 / (1 << 24) as f32
            });
        }
        random = TestRng::from_seed(RngAlgorithm::ChaCha, &[round as u8; 32]);
        for frame in 0..2 {
            let [cached, uncached] = stages.each_mut().map(|stage| stage.rig.next_picture());
            cached.expect_same(
                &uncached,
                &format!("round {round}, frame {frame} after `{name}`"),
            );
        }
        // Idle frames, until the cached app rests. Only that one has anything to forget.
        let rig = &mut stages[0].rig;
        let redraws = |rig: &Rig| {
            let ((plan, outcomes), (_, reasons)) =
                (rig.status().outcomes(), rig.status().reasons());
            let is_drawn = |&step: &usize| {
                plan.steps[step].name.ends_with("capture") && outcomes[step] != Outcome::Cached
            };
            (0..plan.steps.len())
                .find(is_drawn)
                .map(|step| reasons[step].clone())
        };
        for _ in 0..12 {
            if redraws(rig).is_some() {
                rig.update();
            }
        }
        assert_eq!(
            redraws(rig),
            None,
            "no rest in round {round}, after `{name}`"
        );
    }
}
