//! Each example, run as it is.

#[path = "../../examples/bindless_sprites.rs"]
mod bindless_sprites;
#[path = "../../examples/common/mod.rs"]
#[expect(dead_code, reason = "the rig takes the place of its command line")]
mod common;
#[path = "../../examples/custom_graph.rs"]
mod custom_graph;
#[path = "../../examples/first_person.rs"]
mod first_person;
#[path = "../../examples/graph_asset.rs"]
mod graph_asset;
#[path = "../../examples/minimap.rs"]
mod minimap;
#[path = "../../examples/outline.rs"]
mod outline;
#[path = "../../examples/pixel_art.rs"]
mod pixel_art;
#[path = "../../examples/split_screen.rs"]
mod split_screen;

use bevy::{prelude::*, render::renderer::RenderDevice};
use bevy_strata::prelude::*;

use crate::rig::*;
use common::park::{self, BLUE_POST, GREEN_CUBE, RED_BALL};

const WIDE: UVec2 = UVec2::new(640, 360);

fn start(example: fn(&mut App)) -> Rig {
    let mut rig = Rig::with(|app| _ = app.add_plugins((park::plugin, example)));
    rig.target = common::draw_to_image(&mut rig, WIDE);
    rig
}

fn look(rig: &mut Rig) -> Picture {
    let picture = rig.picture();
    picture.save("picture");
    picture
}

/// The pixel in which the camera of this order sees a point.
fn seen_at(rig: &mut Rig, order: isize, point: Vec3) -> UVec2 {
    let mut cameras = rig.world_mut().query::<(&Camera, &GlobalTransform)>();
    let mut cameras = cameras.iter(rig.world());
    let (camera, place) = cameras.find(|(camera, _)| camera.order == order).unwrap();
    camera.world_to_viewport(place, point).unwrap().as_uvec2()
}

/// The channels that stand out from the weakest, such as "rg" for yellow and "" for grey.
fn hue(picture: &Picture, pixel: UVec2) -> String {
    let rgb = &picture.at(pixel.x, pixel.y)[..3];
    let (low, high) = (*rgb.iter().min().unwrap(), *rgb.iter().max().unwrap());
    let strong = "rgb"
        .chars()
        .zip(rgb)
        .filter(|&(_, &value)| high - low > 15 && value > low.midpoint(high));
    strong.map(|(name, _)| name).collect()
}

fn hues_of_solids(rig: &mut Rig, picture: &Picture, order: isize) -> [String; 3] {
    [RED_BALL, GREEN_CUBE, BLUE_POST].map(|solid| hue(picture, seen_at(rig, order, solid)))
}

fn white_pixels(picture: &Picture, left: u32) -> usize {
    let area = (left..left + 120).flat_map(|x| (0..24).map(move |y| (x, y)));
    area.filter(|&(x, y)| picture.is(x, y, [255; 3])).count()
}

#[test]
fn split_screen_shows_both_players() {
    let rig = &mut start(split_screen::plugin);
    let picture = look(rig);
    for half in 0..2 {
        assert_eq!(hues_of_solids(rig, &picture, half), ["r", "g", "b"]);
        assert!(white_pixels(&picture, half as u32 * 320) > 20);
    }
    assert_eq!(hue(&picture, UVec2::new(319, 40)), "r");
    picture.expect(320, 40, [26, 51, 128]);
}

#[test]
fn the_weapon_shows_where_it_is_inside_a_post() {
    let rig = &mut start(first_person::plugin);
    let picture = look(rig);
    let mut parts = rig
        .world_mut()
        .query_filtered::<&GlobalTransform, (With<Mesh3d>, With<ChildOf>)>();
    let centers = parts.iter(rig.world()).map(GlobalTransform::translation);
    let inside = centers.min_by(|a, b| a.z.total_cmp(&b.z)).unwrap();
    assert!(inside.xz().distance(BLUE_POST.xz()) < 0.4, "{inside}");
    assert_eq!(hue(&picture, seen_at(rig, 1, inside)), "rg");
    assert_eq!(hue(&picture, seen_at(rig, 0, inside + Vec3::Y * 0.3)), "b");
    assert_eq!(hue(&picture, seen_at(rig, 0, GREEN_CUBE)), "g");
}

#[test]
fn the_minimap_sees_through_the_roof() {
    let rig = &mut start(minimap::plugin);
    let picture = look(rig);
    assert_eq!(hues_of_solids(rig, &picture, 1), ["r", "g", "b"]);
    assert_eq!(
        hue(&picture, seen_at(rig, 0, Vec3::new(1.0, 1.75, 0.0))),
        "rg"
    );
}

#[test]
fn pixel_art_is_coarse_under_a_thin_line() {
    let rig = &mut start(pixel_art::plugin);
    let picture = look(rig);
    assert_eq!(hues_of_solids(rig, &picture, 0), ["r", "g", "b"]);
    for (x, y) in (0..WIDE.x).flat_map(|x| (80..WIDE.y).map(move |y| (x, y))) {
        picture.expect(x, y, picture.at(x / 8 * 8, y / 8 * 8));
    }
    let line = [19, 20, 21].map(|y| picture.is(60, y, [255; 3]));
    assert_eq!(line, [false, true, false]);
}

#[test]
fn the_outline_rings_what_is_selected_even_behind_the_cube() {
    let rig = &mut start(outline::plugin);
    let picture = look(rig);
    let (eye, ball) = (Vec3::new(0.0, 1.8, 5.0), Vec3::new(0.5, 0.7, -2.5));
    let focal = WIDE.y as f32 / 2.0 / 22.5_f32.to_radians().tan();
    let radius = focal * (0.7 / eye.distance(ball)).asin().tan();
    let center = seen_at(rig, 0, ball).as_vec2() + 0.5;
    for step in 0..16 {
        let direction = Vec2::from_angle(step as f32 * std::f32::consts::TAU / 16.0);
        let is_orange = |beyond: f32| {
            let pixel = (center + direction * (radius + beyond)).as_uvec2();
            picture.is(pixel.x, pixel.y, [255, 188, 0])
        };
        assert_eq!(
            [-3.0, 2.0, 7.0].map(is_orange),
            [false, true, false],
            "{direction}"
        );
    }
    assert_eq!(hue(&picture, seen_at(rig, 0, RED_BALL)), "r");
}

#[test]
fn bindless_sprites_draw_or_are_switched_off_with_one_message() {
    let rig = &mut start(bindless_sprites::plugin).expect_errors();
    let picture = look(rig);
    assert_eq!(hues_of_solids(rig, &picture, 0), ["r", "g", "b"]);
    let (features, errors) = (
        rig.world().resource::<RenderDevice>().features(),
        rig.status().errors(),
    );
    if !features.contains(bindless_sprites::BindlessSprites::REQUIREMENTS.features) {
        assert_eq!(errors.len(), 1, "{errors:?}");
        assert!(
            errors[0].contains("`BindlessSprites` is switched off"),
            "{errors:?}"
        );
        return;
    }
    assert_eq!(errors, [""; 0]);
    for degrees in (0..360).step_by(10).map(|degrees| degrees as f32) {
        let offset = Vec2::from_angle(-degrees.to_radians()) * 0.44 * WIDE.y as f32;
        let pixel = (WIDE.as_vec2() / 2.0 + offset).as_uvec2();
        picture.expect(
            pixel.x,
            pixel.y,
            Color::hsl(degrees, 1.0, 0.5).to_srgba().to_u8_array(),
        );
    }
}

#[test]
fn the_custom_graph_greys_the_left_half() {
    let rig = &mut start(custom_graph::plugin);
    let picture = look(rig);
    let [ball, _, post] = hues_of_solids(rig, &picture, 0);
    assert_eq!([ball, post], ["", "b"]);
    let is_grey = |x| hue(&picture, UVec2::new(x, 2)).is_empty();
    assert_eq!([319, 320].map(is_grey), [true, false]);
    assert_eq!(rig.status().plan().steps.len(), 7);
}

#[test]
fn the_graph_asset_inks_the_edges() {
    let rig = &mut start(graph_asset::plugin);
    let picture = look(rig);
    assert_eq!(hues_of_solids(rig, &picture, 0), ["r", "g", "b"]);
    let crease = seen_at(rig, 0, GREEN_CUBE + Vec3::new(0.0, 0.5, 0.5));
    let inked = (crease.y - 5..crease.y + 5).filter(|&y| picture.is(crease.x, y, [0; 3]));
    assert_eq!(inked.count(), 2);
}
