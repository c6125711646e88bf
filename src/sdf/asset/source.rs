//! Builds a shape from its source files.

use bevy::{
    asset::{AssetLoader, AssetPath, LoadContext, io::Reader},
    prelude::*,
};

use super::Sdf;
use crate::sdf::{Operators, Sources};

#[derive(TypePath)]
pub(super) struct SdfSourceLoader {
    pub operators: Operators,
}

impl AssetLoader for SdfSourceLoader {
    type Asset = Sdf;
    type Settings = ();
    type Error = BevyError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        _: &(),
        context: &mut LoadContext<'_>,
    ) -> Result<Sdf> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        let own = context.path().clone();
        let beside = |path: &str| {
            AssetPath::from_path_buf(path.into()).with_source(own.source().clone_owned())
        };
        let mut sources = Sources::new(&own.path().to_string_lossy(), &bytes);
        while let Some(path) = sources.wanted() {
            sources.supply(context.read_asset_bytes(beside(&path)).await);
        }
        let mut sdf = Sdf::from(sources.compile(&self.operators)?);
        sdf.textures = sdf
            .compiled
            .textures
            .iter()
            .map(|path| context.load(beside(path)))
            .collect();
        Ok(sdf)
    }

    fn extensions(&self) -> &[&str] {
        &["sdf"]
    }
}
