//! What is wrong with a graph file, and where.

use bevy::asset::AssetPath;

/// Why a `.graph.ron` file was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}:{line}: {cause}")]
pub struct GraphFileError {
    /// The file.
    pub path: AssetPath<'static>,
    /// From 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: String,
}

/// An error before it is given its file.
#[derive(Debug)]
pub(super) struct Fault {
    pub line: usize,
    pub cause: String,
}

impl Fault {
    pub fn new(line: usize, cause: impl ToString) -> Self {
        let cause = cause.to_string();
        Self { line, cause }
    }

    pub fn in_file(self, path: &AssetPath) -> GraphFileError {
        GraphFileError {
            path: path.clone_owned(),
            line: self.line,
            cause: self.cause,
        }
    }
}
