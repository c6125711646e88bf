//! Shapes as Bevy assets.
//!
//! With default settings, a loader builds each `.sdf` file as it is loaded. With
//! `AssetMode::Processed`, a processor runs the same build ahead of time, and the game loads the
//! result.

mod built;
mod failures;
mod source;

use std::sync::{Arc, PoisonError, RwLock};

use bevy::{
    asset::{AssetPath, LoadContext},
    prelude::*,
};

pub use self::failures::SdfErrors;
use super::{Compiled, Diagnostics, Operators, compile, ops::Operator};

/// A shape, from a `.sdf` file or built in code.
#[derive(Asset, TypePath, Clone, Debug)]
pub struct Sdf {
    /// What the compiler made.
    pub compiled: Arc<Compiled>,
    /// An image for each of [`Compiled::textures`]. One that is missing is white.
    #[dependency]
    pub textures: Vec<Handle<Image>>,
}

impl Sdf {
    /// Compiles source that uses no libraries.
    pub fn from_source(source: &str) -> Result<Self, Diagnostics> {
        compile(source).map(Self::from)
    }

    /// The asset for a shape that is being loaded, with its images on their way.
    fn loading(compiled: Compiled, context: &mut LoadContext) -> Self {
        let paths = compiled.textures.iter();
        let textures = paths
            .map(|path| context.load(beside(context.path(), path)))
            .collect();
        let compiled = Arc::new(compiled);
        Self { compiled, textures }
    }
}

impl From<Compiled> for Sdf {
    fn from(compiled: Compiled) -> Self {
        Self {
            compiled: Arc::new(compiled),
            textures: Vec::new(),
        }
    }
}

/// The asset at `path` from the root of the source that `file` is in. It is not parsed, so a `#`
/// in a file's name stays part of the name.
fn beside(file: &AssetPath, path: &str) -> AssetPath<'static> {
    AssetPath::from_path_buf(path.into()).with_source(file.source().clone_owned())
}

/// The operators that files may call. Loaders hold it, and the app adds to it while it is built.
#[derive(Resource, Clone, Default)]
struct SharedOperators(Arc<RwLock<Operators>>);

/// Loads and processes `.sdf` files. [`SdfPlugin`](super::SdfPlugin) adds it; on its own it
/// suits a server or a tool that draws nothing.
#[derive(Default)]
pub struct SdfAssetPlugin;

impl Plugin for SdfAssetPlugin {
    fn build(&self, app: &mut App) {
        let operators = app
            .world_mut()
            .get_resource_or_init::<SharedOperators>()
            .clone();
        let builder = source::Builder {
            operators,
            processor: app.world().get_resource().cloned(),
        };
        app.init_asset::<Sdf>()
            .init_asset::<source::SdfLibrary>()
            .register_asset_loader(source::SdfLibraryLoader)
            .register_asset_loader(source::SdfBuildLoader(builder.clone()))
            .register_asset_loader(built::SdfBuiltLoader)
            .register_asset_loader(source::SdfSourceLoader(builder))
            .set_sdf_revision::<0>()
            .add_plugins(failures::build);
    }
}

/// Extends the SDF language for an app.
pub trait SdfApp {
    /// Lets `.sdf` files call these [`operators!`](crate::operators). Do it before any is loaded.
    fn add_sdf_operators(&mut self, operators: &'static [Operator]) -> &mut Self;

    /// Numbers the version of the app's own operators. When the number changes, the asset
    /// processor rebuilds every shape. Call it after adding the plugin.
    fn set_sdf_revision<const REVISION: u32>(&mut self) -> &mut Self;
}

impl SdfApp for App {
    fn add_sdf_operators(&mut self, operators: &'static [Operator]) -> &mut Self {
        let shared = self
            .world_mut()
            .get_resource_or_init::<SharedOperators>()
            .clone();
        (shared.0.write().unwrap_or_else(PoisonError::into_inner)).add(operators);
        self
    }

    fn set_sdf_revision<const REVISION: u32>(&mut self) -> &mut Self {
        let unwritten = self
            .world_mut()
            .get_resource_or_init::<failures::Unwritten>()
            .clone();
        // The processor's type name is part of what Bevy hashes.
        self.register_asset_processor(built::SdfProcessor::<REVISION>(unwritten))
            .set_default_asset_processor::<built::SdfProcessor<REVISION>>("sdf")
    }
}
