//! Reads a `.sdf` file and its libraries from the disk.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use bevy_strata::sdf::{Compiled, Operators, Sources, limits};

use crate::Error;

pub struct SdfFile {
    sources: Sources,
    /// The folder that paths may not leave.
    root: PathBuf,
    path: PathBuf,
    /// The deepest folder that holds the file and its libraries.
    holder: PathBuf,
}

/// No more of a file than shows that it is too large.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(limits::FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl SdfFile {
    pub fn open(given: &Path, assets: Option<&Path>) -> Result<Self, Error> {
        let unreadable = |path: &Path, error| format!("cannot read {}: {error}", path.display());
        let bytes = read(given).map_err(|error| unreadable(given, error))?;
        let resolved = |path: &Path| path.canonicalize().map_err(|error| unreadable(path, error));
        let folder = given.parent().filter(|folder| *folder != Path::new(""));
        let mut holder = resolved(folder.unwrap_or(Path::new(".")))?;
        let path = holder.join(given.file_name().unwrap_or_default());
        let root = match assets {
            Some(assets) => resolved(assets)?,
            None => {
                let is_root =
                    |folder: &&Path| folder.ends_with("assets") || folder.parent().is_none();
                holder
                    .ancestors()
                    .find(is_root)
                    .unwrap_or(&holder)
                    .to_owned()
            }
        };
        let outside = |_| format!("{} is not in {}", given.display(), root.display());
        let parts = path.strip_prefix(&root).map_err(outside)?.iter();
        let parts: Vec<_> = parts.map(|part| part.to_string_lossy()).collect();
        let mut sources = Sources::named(&parts.join("/"), &given.to_string_lossy(), &bytes);
        while let Some(library) = sources.wanted() {
            let library = root.join(library);
            while !library.starts_with(&holder) && holder.pop() {}
            sources.supply(read(&library));
        }
        Ok(Self {
            sources,
            root,
            path,
            holder,
        })
    }

    pub fn check(self) -> Result<(), Error> {
        Ok(self.sources.check(&Operators::default())?)
    }

    /// The shape, and the folder that its images' paths start from.
    pub fn compile(self) -> Result<(Compiled, PathBuf), Error> {
        Ok((self.sources.compile(&Operators::default())?, self.root))
    }

    /// A folder to watch, and the file's path in it. Without an asset folder, it is the deepest
    /// that holds all that the shape now reads, and not the whole disk.
    pub fn into_asset(self) -> (PathBuf, PathBuf) {
        let has_assets = self.root.parent().is_some();
        let mut folder = if has_assets {
            self.root.clone()
        } else {
            self.holder
        };
        let shape = self.sources.compile(&Operators::default());
        for image in shape.iter().flat_map(|shape| &shape.textures) {
            while !self.root.join(image).starts_with(&folder) && folder.pop() {}
        }
        let path = self
            .path
            .strip_prefix(&folder)
            .unwrap_or(&self.path)
            .to_owned();
        (folder, path)
    }
}
