//! What real apps have besides meshes: an egui window, a gizmo grid, a custom material, and the
//! glTF model given with `--file`.

use bevy::{
    pbr::{ExtendedMaterial, MaterialExtension},
    prelude::*,
    render::render_resource::AsBindGroup,
};
use bevy_egui::{EguiContexts, EguiPlugin, EguiPrimaryContextPass, egui};
use bevy_strata::prelude::*;

use crate::frames::Stage;

#[derive(Asset, TypePath, AsBindGroup, Clone)]
struct Plain {}

impl MaterialExtension for Plain {}

type Extended = ExtendedMaterial<StandardMaterial, Plain>;

pub fn add(app: &mut App) {
    app.add_plugins((EguiPlugin::default(), MaterialPlugin::<Extended>::default()))
        .add_systems(Startup, spawn)
        .add_systems(Update, grid)
        .add_systems(EguiPrimaryContextPass, window);
    if app.is_plugin_added::<StrataPlugin>() {
        app.declare_still_material::<Extended>();
    }
}

fn spawn(mut commands: Commands, assets: Res<AssetServer>, stage: Res<Stage>) -> Result {
    let material = Extended {
        base: Color::WHITE.into(),
        extension: Plain {},
    };
    commands.spawn((
        Mesh3d(assets.add(Cuboid::from_length(6.0).into())),
        MeshMaterial3d(assets.add(material)),
    ));
    let is_model = |file: &&std::path::PathBuf| {
        file.extension()
            .is_some_and(|extension| extension == "glb" || extension == "gltf")
    };
    if let Some(file) = stage.file.as_ref().filter(is_model) {
        let scene = assets.load(GltfAssetLabel::Scene(0).from_asset(std::path::absolute(file)?));
        commands.spawn((
            WorldAssetRoot(scene),
            Transform::from_xyz(8.0, 0.0, 0.0).with_scale(Vec3::splat(0.1)),
        ));
    }
    Ok(())
}

fn grid(mut gizmos: Gizmos) {
    let flat = Isometry3d::new(
        Vec3::Y * 0.1,
        Quat::from_rotation_x(std::f32::consts::FRAC_PI_2),
    );
    gizmos.grid(flat, UVec2::splat(20), Vec2::splat(3.0), Color::WHITE);
}

fn window(mut contexts: EguiContexts) -> Result {
    egui::Window::new("Tools").show(contexts.ctx_mut()?, |ui| {
        ui.label("A window that is drawn in every frame.")
    });
    Ok(())
}
