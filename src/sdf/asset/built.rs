//! The built form of a shape: the processor that writes it, and the loader that reads it.

use bevy::{
    asset::{
        AssetLoader, AsyncWriteExt, LoadContext,
        io::{Reader, Writer},
        processor::{Process, ProcessContext, ProcessError},
    },
    prelude::*,
};
use serde::{Deserialize, Serialize};

use super::{
    Sdf,
    failures::Unwritten,
    source::{Failure, SdfBuild, SdfBuildLoader},
};
use crate::sdf::{Compiled, Diagnostics};

/// The first line of a built file. The last number changes with the format or with an operator.
const HEADER: &str = concat!("bevy_strata sdf ", env!("CARGO_PKG_VERSION"), " 3\n");

/// Bevy hashes these with the source, so a new builder rebuilds everything.
#[derive(Serialize, Deserialize)]
pub(super) struct BuilderSettings {
    builder: String,
}

impl Default for BuilderSettings {
    fn default() -> Self {
        let builder = HEADER.trim_end().into();
        Self { builder }
    }
}

#[derive(TypePath)]
#[type_path = "bevy_strata::sdf"]
pub(super) struct SdfProcessor<const REVISION: u32>(pub Unwritten);

impl<const REVISION: u32> Process for SdfProcessor<REVISION> {
    type Settings = BuilderSettings;
    type OutputLoader = SdfBuiltLoader;

    async fn process(
        &self,
        context: &mut ProcessContext<'_>,
        _: &BuilderSettings,
        writer: &mut Writer,
    ) -> Result<(), ProcessError> {
        let loaded = context.load_source_asset::<SdfBuildLoader>(&()).await?;
        let SdfBuild(build) = loaded.take().ok_or(ProcessError::WrongMetaType)?;
        self.0.lock().remove(context.path());
        // Errors are written out, so that the app gets their text where it would otherwise get
        // "not found". But Bevy cannot depend on a missing file, and would keep that error for good.
        let build = match build {
            Err(failure) if failure.libraries.iter().any(|library| !library.was_read) => {
                (self.0.lock()).insert(context.path().clone(), failure.diagnostics.clone());
                return Err(ProcessError::AssetTransformError(failure.into()));
            }
            build => build.map_err(|failure| failure.diagnostics),
        };
        if let Err(diagnostics) = &build {
            warn!("{} did not build:\n{diagnostics}", context.path());
        }
        let save_error = |error: BevyError| ProcessError::AssetSaveError(error);
        let bytes = postcard::to_extend(&build, Vec::from(HEADER));
        let bytes = bytes.map_err(|error| save_error(error.to_string().into()))?;
        (writer.write_all(&bytes).await).map_err(|error| save_error(error.into()))
    }
}

/// Loads what the processor wrote. It parses no source.
#[derive(TypePath)]
#[type_path = "bevy_strata::sdf"]
pub(super) struct SdfBuiltLoader;

impl AssetLoader for SdfBuiltLoader {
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
        let body = (bytes.strip_prefix(HEADER.as_bytes())).ok_or(
            "this is not a shape that this version of bevy_strata built; process the assets again",
        )?;
        match postcard::from_bytes::<Result<Compiled, Diagnostics>>(body) {
            Ok(Ok(compiled)) if is_sound(&compiled) => Ok(Sdf::loading(compiled, context)),
            Ok(Err(diagnostics)) => Err(Failure::from(diagnostics).into()),
            _ => Err("this built shape is damaged; process the assets again".into()),
        }
    }
}

/// Whether nothing in a shape points outside it.
fn is_sound(shape: &Compiled) -> bool {
    (shape.program).is_well_formed(shape.defaults().len(), shape.textures.len())
}
