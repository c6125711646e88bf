//! What can be wrong with a graph.

use std::sync::Arc;

use thiserror::Error;

use super::{DataType, NodeId};

/// Why an edit or a compile was refused. Nodes are given by name.
#[derive(Clone, Debug, Error, PartialEq)]
#[expect(missing_docs, reason = "each message describes its variant and fields")]
pub enum GraphError {
    #[error("{0} is stale: the node was destroyed, or belongs to another graph")]
    StaleNode(NodeId),
    #[error("node `{node}` has no {side} `{port}`; its {side}s are: {}", known.join(", "))]
    UnknownPort {
        node: Arc<str>,
        side: &'static str,
        port: String,
        known: Vec<&'static str>,
    },
    #[error(
        "input `{input}` of node `{to}` takes {expected}, but output `{output}` of node `{from}` gives {found}"
    )]
    TypeMismatch {
        from: Arc<str>,
        output: &'static str,
        found: DataType,
        to: Arc<str>,
        input: &'static str,
        expected: DataType,
    },
    #[error("input `{input}` of node `{node}` needs a {expected}, but nothing is connected to it")]
    MissingInput {
        node: Arc<str>,
        input: &'static str,
        expected: DataType,
    },
    #[error("input `{input}` of node `{node}` takes one edge, but has several")]
    CrowdedInput { node: Arc<str>, input: &'static str },
    #[error("node `{node}` sizes output `{output}` by input `{input}`, which describes no texture")]
    NoShape {
        node: Arc<str>,
        output: &'static str,
        input: &'static str,
    },
    #[error("these nodes form a cycle: {}", path.join(" -> "))]
    Cycle { path: Vec<Arc<str>> },
    #[error(
        "nodes `{first}` and `{second}` both draw into output `{output}` of node `{owner}`, and no edge orders them"
    )]
    UnorderedWriters {
        first: Arc<str>,
        second: Arc<str>,
        owner: Arc<str>,
        output: &'static str,
    },
}

impl GraphError {
    /// The name of the node to look at first, if it still has one.
    pub fn node(&self) -> Option<&str> {
        match self {
            Self::StaleNode(_) => None,
            Self::UnknownPort { node, .. }
            | Self::TypeMismatch { to: node, .. }
            | Self::MissingInput { node, .. }
            | Self::CrowdedInput { node, .. }
            | Self::NoShape { node, .. }
            | Self::UnorderedWriters { second: node, .. } => Some(node),
            Self::Cycle { path } => path.first().map(AsRef::as_ref),
        }
    }
}
