//! Builds a shape from its source files.

use std::sync::PoisonError;

use bevy::{
    asset::{
        AssetLoader, AssetPath, LoadContext,
        io::Reader,
        meta::{AssetActionMinimal, AssetMetaMinimal},
        processor::AssetProcessor,
    },
    prelude::*,
    tasks::futures_lite::AsyncReadExt,
};

use super::{Sdf, SharedOperators, beside};
use crate::sdf::{Compiled, Diagnostics, Sources, limits};

/// A library that a build asked for.
#[derive(Clone, Debug)]
pub(super) struct Used {
    pub path: AssetPath<'static>,
    pub was_read: bool,
}

/// Source that did not build.
#[derive(Clone, Debug, thiserror::Error)]
#[error("\n{diagnostics}")]
pub(super) struct Failure {
    pub diagnostics: Diagnostics,
    pub libraries: Vec<Used>,
}

impl From<Diagnostics> for Failure {
    fn from(diagnostics: Diagnostics) -> Self {
        Self {
            diagnostics,
            libraries: Vec::new(),
        }
    }
}

/// The outcome of a build. Bevy notes which files an asset was made from only if it loads, so for
/// the processor a failure is an asset too.
#[derive(Asset, TypePath)]
pub(super) struct SdfBuild(pub Result<Compiled, Failure>);

/// What the loaders of source share.
#[derive(Clone)]
pub(super) struct Builder {
    pub operators: SharedOperators,
    pub processor: Option<AssetProcessor>,
}

impl Builder {
    /// Whether the processor passes over a file. Bevy would wait for ever to read such a one.
    async fn is_ignored(&self, path: &AssetPath<'_>) -> bool {
        let processor = self.processor.as_ref();
        let Some(source) = processor.and_then(|all| all.get_source(path.source()).ok()) else {
            return false;
        };
        let meta = source.reader().read_meta_bytes(path.path()).await;
        let meta = ron::de::from_bytes::<AssetMetaMinimal>(&meta.unwrap_or_default());
        meta.is_ok_and(|meta| matches!(meta.asset, AssetActionMinimal::Ignore))
    }
}

async fn build(
    builder: &Builder,
    reader: &mut dyn Reader,
    context: &mut LoadContext<'_>,
) -> std::io::Result<SdfBuild> {
    let mut bytes = Vec::new();
    reader
        .take(limits::FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .await?;
    let own = context.path().clone();
    let parts = own.path().iter().map(|part| part.to_string_lossy());
    let mut sources = Sources::new(&parts.collect::<Vec<_>>().join("/"), &bytes);
    let mut libraries = Vec::new();
    while let Some(path) = sources.wanted() {
        let path = beside(&own, &path);
        let bytes = match builder.is_ignored(&path).await {
            true => {
                Err("its `.meta` file says `Ignore`, so the asset processor cannot use it".into())
            }
            false => (context.read_asset_bytes(&path).await).map_err(|error| error.to_string()),
        };
        let was_read = bytes.is_ok();
        libraries.push(Used { path, was_read });
        sources.supply(bytes);
    }
    let compiled = sources.compile(
        &builder
            .operators
            .0
            .read()
            .unwrap_or_else(PoisonError::into_inner),
    );
    Ok(SdfBuild(compiled.map_err(|diagnostics| Failure {
        diagnostics,
        libraries,
    })))
}

/// Loads a `.sdf` file that has not been processed.
#[derive(TypePath)]
#[type_path = "bevy_strata::sdf"]
pub(super) struct SdfSourceLoader(pub Builder);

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
        let compiled = build(&self.0, reader, context).await?.0?;
        Ok(Sdf::loading(compiled, context))
    }

    fn extensions(&self) -> &[&str] {
        &["sdf"]
    }
}

/// Loads a `.sdf` file for the processor.
#[derive(TypePath)]
#[type_path = "bevy_strata::sdf"]
pub(super) struct SdfBuildLoader(pub Builder);

impl AssetLoader for SdfBuildLoader {
    type Asset = SdfBuild;
    type Settings = ();
    type Error = std::io::Error;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        _: &(),
        context: &mut LoadContext<'_>,
    ) -> std::io::Result<SdfBuild> {
        build(&self.0, reader, context).await
    }
}

/// Stands for a `.sdflib` file, which can then be watched. The processor would also skip a file
/// that had no loader, and a build that used it would wait for ever.
#[derive(Asset, TypePath)]
pub(super) struct SdfLibrary;

#[derive(TypePath)]
#[type_path = "bevy_strata::sdf"]
pub(super) struct SdfLibraryLoader;

impl AssetLoader for SdfLibraryLoader {
    type Asset = SdfLibrary;
    type Settings = ();
    type Error = BevyError;

    async fn load(
        &self,
        _: &mut dyn Reader,
        _: &(),
        _: &mut LoadContext<'_>,
    ) -> Result<SdfLibrary> {
        Ok(SdfLibrary)
    }

    fn extensions(&self) -> &[&str] {
        &["sdflib"]
    }
}
