//! A round minimap, and UI above it.

use bevy::{
    asset::RenderAssetUsages,
    camera::{ScalingMode, Viewport},
    image::ToExtents,
    prelude::*,
    render::render_resource::{TextureDimension, TextureFormat},
};
use bevy_strata::prelude::*;

use super::scene::{Eye, RIPPLE};

const SUBTITLE: &str = match cfg!(feature = "inspector") {
    true => "meshes, SDFs and UI in one graph\nF12 opens the inspector",
    false => "meshes, SDFs and UI in one graph",
};
/// The minimap's width and its distance from the corner, in hundredths of the window's shorter side.
const MAP: f32 = 28.0;
const MARGIN: f32 = 3.5;
const ACCENT: Color = Color::srgb(1.0, 0.72, 0.35);
const FAINT: Color = Color::srgba(1.0, 1.0, 1.0, 0.7);

#[derive(Component)]
struct Minimap;

#[derive(Component)]
struct PlanLabel;

#[derive(Component)]
struct RippleBar;

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, minimap)
        .add_systems(PostStartup, hud)
        .add_systems(Update, (place_minimap, show_plan, show_ripple));
}

fn minimap(mut commands: Commands, mut images: ResMut<Assets<Image>>) {
    let lens = OrthographicProjection {
        scaling_mode: ScalingMode::FixedVertical {
            viewport_height: 12.5,
        },
        ..OrthographicProjection::default_3d()
    };
    commands.spawn((
        Minimap,
        Name::new("Minimap"),
        Camera3d::default(),
        Camera {
            order: 1,
            ..default()
        },
        Projection::from(lens),
        Transform::from_xyz(0.0, 12.0, 0.0).looking_at(Vec3::ZERO, Vec3::NEG_Z),
        AmbientLight {
            brightness: 300.0,
            ..default()
        },
        Layer {
            mask: Some(LayerMask::Image(images.add(disc(256)))),
            ..default()
        },
    ));
}

fn disc(size: u32) -> Image {
    let radius = size as f32 / 2.0;
    let coverage = |index: u32| {
        let point = UVec2::new(index % size, index / size).as_vec2() + 0.5 - radius;
        ((radius - 0.5 - point.length()).clamp(0.0, 1.0) * 255.0) as u8
    };
    Image::new(
        UVec2::splat(size).to_extents(),
        TextureDimension::D2,
        (0..size * size).map(coverage).collect(),
        TextureFormat::R8Unorm,
        RenderAssetUsages::RENDER_WORLD,
    )
}

fn place_minimap(mut camera: Single<&mut Camera, With<Minimap>>) {
    let window = camera.physical_target_size().unwrap_or(UVec2::ONE);
    let pixels = |hundredths: f32| (window.min_element() as f32 * hundredths / 100.0) as u32;
    camera.viewport = Some(Viewport {
        physical_position: UVec2::new(window.x - pixels(MAP + MARGIN), pixels(MARGIN)),
        physical_size: UVec2::splat(pixels(MAP).max(1)),
        ..default()
    });
}

fn hud(mut commands: Commands, eye: Single<Entity, With<Eye>>) {
    // The eye's UI would lie just above the eye's own layer, and so under the minimap.
    commands.entity(*eye).insert(UiLayer(Layer::at(2)));
    let label = |text: &str, size: f32, color: Color| {
        let font = TextFont::from_font_size(size);
        (Text::new(text), font, TextColor(color))
    };
    let column = Node {
        position_type: PositionType::Absolute,
        left: vmin(MARGIN),
        flex_direction: FlexDirection::Column,
        row_gap: px(6),
        padding: px(14).all(),
        border_radius: BorderRadius::all(px(10)),
        ..default()
    };
    let panel = |node: Node| {
        let glass = BackgroundColor(Color::srgba(0.02, 0.03, 0.07, 0.7));
        (node, glass, UiTargetCamera(*eye))
    };
    commands.spawn((
        panel(Node {
            top: vmin(MARGIN),
            ..column.clone()
        }),
        children![
            label("bevy_strata", 30.0, Color::WHITE),
            label(SUBTITLE, 14.0, FAINT),
        ],
    ));
    let bar = |width: Val, color: Color| {
        let node = Node {
            width,
            height: px(6),
            border_radius: BorderRadius::MAX,
            ..default()
        };
        (node, BackgroundColor(color))
    };
    commands.spawn((
        panel(Node {
            bottom: vmin(MARGIN),
            ..column
        }),
        children![
            (label("", 14.0, FAINT), PlanLabel),
            label("param ripple", 14.0, ACCENT),
            (
                bar(percent(100), FAINT.with_alpha(0.1)),
                children![(bar(percent(0), ACCENT), RippleBar)]
            ),
        ],
    ));
    commands.spawn((
        Node {
            position_type: PositionType::Absolute,
            top: vmin(MARGIN - 0.2),
            right: vmin(MARGIN - 0.2),
            width: vmin(MAP + 0.3),
            height: vmin(MAP + 0.3),
            border: px(3).all(),
            border_radius: BorderRadius::MAX,
            ..default()
        },
        BorderColor::all(ACCENT),
        UiTargetCamera(*eye),
    ));
}

fn show_plan(status: Res<GraphStatus>, mut label: Single<&mut Text, With<PlanLabel>>) {
    let nodes = status.plan().steps.len();
    label.set_if_neq(Text(format!("{nodes} nodes in the plan")));
}

fn show_ripple(ring: Single<&SdfParameters>, mut bar: Single<&mut Node, With<RippleBar>>) {
    let depth = ring
        .get("ripple")
        .map_or(0.5, |depth| depth.components()[0] / RIPPLE);
    bar.width = percent(100.0 * depth);
}
