//! Shapes as Bevy assets.

mod source;

use std::sync::Arc;

use bevy::prelude::*;

use super::{Compiled, Diagnostics, Operators, SdfClock, SdfParameters, compile};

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
}

impl From<Compiled> for Sdf {
    fn from(compiled: Compiled) -> Self {
        Self {
            compiled: Arc::new(compiled),
            textures: Vec::new(),
        }
    }
}

/// Loads `.sdf` files.
#[derive(Default)]
pub struct SdfAssetPlugin;

impl Plugin for SdfAssetPlugin {
    fn build(&self, app: &mut App) {
        app.init_asset::<Sdf>()
            .register_type::<SdfParameters>()
            .register_type::<SdfClock>()
            .register_asset_loader(source::SdfSourceLoader {
                operators: Operators::default(),
            });
    }
}
