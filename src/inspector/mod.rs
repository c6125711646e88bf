//! A live view of the frame, in one egui panel: the graph, the layers, every texture, the time
//! that each node takes, what lies under a pixel, and each SDF's operators.
//!
//! ```no_run
//! # use bevy::prelude::*;
//! # use bevy_strata::{inspector::InspectorPlugin, prelude::*};
//! App::new()
//!     .add_plugins((DefaultPlugins, StrataPlugin::default(), InspectorPlugin::default()))
//!     .run();
//! ```

mod camera;
mod diagram;
mod export;
mod frame;
mod hit;
mod link;
mod pace;
mod panel;
mod previews;
mod render;
mod stack;
mod tabs;
mod theme;
mod timings;
mod widgets;

use std::path::PathBuf;

use bevy::{camera::RenderTarget, prelude::*};

pub use self::{export::plan_to_json, panel::show, timings::Clock};

/// Adds the inspector. Add it after [`StrataPlugin`](crate::StrataPlugin), and after bevy_egui's
/// `EguiPlugin` if the app has one of its own.
#[derive(Clone, Debug, Default)]
pub struct InspectorPlugin {
    /// The first value of the [`Inspector`] resource.
    pub settings: Inspector,
}

/// Whether, where and how the inspector shows.
#[derive(Resource, Clone, Debug)]
pub struct Inspector {
    /// Whether the panel is open.
    pub open: bool,
    /// The page that it shows.
    pub tab: Tab,
    /// The key that opens and closes it. The default is F12.
    pub key: Option<KeyCode>,
    /// The window or image that it is drawn on, and whose pixels it probes. The default is the
    /// primary window.
    pub target: RenderTarget,
    /// Where it saves pictures and plans. The default is the working directory.
    pub folder: PathBuf,
    /// Time the nodes, for the `DiagnosticsStore`, even while the panel is closed.
    pub always_time: bool,
}

impl Default for Inspector {
    fn default() -> Self {
        Self {
            open: false,
            tab: Tab::Graph,
            key: Some(KeyCode::F12),
            target: default(),
            folder: ".".into(),
            always_time: false,
        }
    }
}

/// A page of the panel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tab {
    /// The nodes, and what became of each.
    Graph,
    /// The stack of layers.
    Layers,
    /// Any node's output, and the lives of the textures.
    Textures,
    /// CPU and GPU time.
    Time,
    /// What lies under a pixel.
    Probe,
    /// The operators, parameters and cost of each shape.
    #[cfg(feature = "sdf")]
    Sdf,
    /// The optimisations, and export.
    Switches,
}

impl Plugin for InspectorPlugin {
    fn build(&self, app: &mut App) {
        let link = link::Link::default();
        app.insert_resource(self.settings.clone())
            .insert_resource(link.clone())
            .init_resource::<panel::Panel>();
        timings::build(app);
        if app.get_sub_app(bevy::render::RenderApp).is_some() {
            camera::build(app);
            render::build(app, link);
        }
    }
}
