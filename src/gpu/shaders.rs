//! The render world's copy of every shader, with when each last changed.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use bevy::{
    asset::AssetPath,
    prelude::*,
    render::Extract,
    shader::{ShaderImport, Source},
};

/// Shaders load in their own time. One that is still missing after this is taken for a mistake.
pub(super) const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Resource, Default)]
pub(crate) struct Shaders {
    by_id: HashMap<AssetId<Shader>, (Shader, u64)>,
    by_import: HashMap<ShaderImport, AssetId<Shader>>,
    /// Grows whenever any shader changes.
    pub revision: u64,
}

/// Why a shader and its imports cannot be listed.
#[derive(Debug, thiserror::Error)]
pub(super) enum Incomplete {
    #[error("the shader has not loaded")]
    NotLoaded,
    #[error("`{importer}` imports `{import}`, which has not loaded")]
    MissingImport { importer: String, import: String },
    #[error("`{0}` imports itself")]
    Cycle(String),
}

pub(super) fn build(render_app: &mut SubApp) {
    render_app
        .init_resource::<Shaders>()
        .add_systems(ExtractSchedule, extract);
}

fn extract(
    mut shaders: ResMut<Shaders>,
    assets: Extract<Res<Assets<Shader>>>,
    server: Extract<Res<AssetServer>>,
    mut events: Extract<MessageReader<AssetEvent<Shader>>>,
) {
    for event in events.read() {
        match *event {
            AssetEvent::Added { id } | AssetEvent::Modified { id } => {
                if let Some(shader) = assets.get(id) {
                    shaders.revision += 1;
                    let revision = shaders.revision;
                    let copy = without_byte_order_mark(shader, &server);
                    shaders.by_import.insert(copy.import_path.clone(), id);
                    shaders.by_id.insert(id, (copy, revision));
                }
            }
            AssetEvent::Removed { id } => {
                shaders.by_id.remove(&id);
                shaders.by_import.retain(|_, imported| *imported != id);
            }
            _ => {}
        }
    }
}

/// Bevy's loader keeps the mark, which is no WGSL and hides an `#import` on the first line.
fn without_byte_order_mark(shader: &Shader, server: &AssetServer) -> Shader {
    let text = match &shader.source {
        Source::Wgsl(text) => text.strip_prefix('\u{feff}'),
        _ => None,
    };
    let Some(text) = text else {
        return shader.clone();
    };
    let defs = shader.shader_defs.clone();
    let mut clean = Shader::from_wgsl_with_defs(text.to_owned(), &shader.path, defs);
    let files = clean.imports.iter().filter_map(|import| match import {
        ShaderImport::AssetPath(path) => AssetPath::try_parse(path).ok(),
        ShaderImport::Custom(_) => None,
    });
    clean.file_dependencies = files.map(|path| server.load(path)).collect();
    clean
}

impl Shaders {
    /// `roots` and all that they import, each with the revision of its last change.
    pub(super) fn with_imports(
        &self,
        roots: &[AssetId<Shader>],
    ) -> Result<Vec<(AssetId<Shader>, &Shader, u64)>, Incomplete> {
        let mut found = Vec::new();
        let (mut entered, mut finished) = (HashSet::new(), HashSet::new());
        let mut stack: Vec<_> = roots.iter().map(|&id| (id, false)).collect();
        while let Some((id, leaving)) = stack.pop() {
            let (shader, revision) = self.by_id.get(&id).ok_or(Incomplete::NotLoaded)?;
            if leaving {
                finished.insert(id);
                found.push((id, shader, *revision));
            } else if entered.insert(id) {
                stack.push((id, true));
                for import in &shader.imports {
                    let imported =
                        self.by_import
                            .get(import)
                            .ok_or_else(|| Incomplete::MissingImport {
                                importer: shader.path.clone(),
                                import: import.module_name().into_owned(),
                            })?;
                    stack.push((*imported, false));
                }
            } else if !finished.contains(&id) {
                return Err(Incomplete::Cycle(shader.path.clone()));
            }
        }
        Ok(found)
    }
}
