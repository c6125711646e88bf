//! Finds what is wrong with a graph. One that passes can be lowered.

mod size;
mod types;
mod variables;

use super::{diagnostic::Problems, graph::Graph};

pub(super) fn check(graph: &Graph, problems: &mut Problems) {
    // Sizes come first, as the other checks take time in proportion to them.
    if let Some(counts) = size::check(graph, problems) {
        types::check(graph, problems);
        variables::check(graph, &counts, problems);
    }
}
