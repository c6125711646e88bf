//! The node types that graph files can name.

use std::{
    collections::BTreeMap,
    sync::{Arc, PoisonError, RwLock},
};

use bevy::{asset::LoadContext, prelude::*, reflect::TypeRegistry};
use serde::de::DeserializeOwned;

use super::{
    error::Fault,
    format::{Node, Placed, Text},
};
use crate::{
    gpu::{NodeError, NodeResult},
    graph::NodeId,
    layer::Tag,
    runtime::{GraphNode, NodeGraph},
};

/// Ensures a node, with its options, under the given name.
pub(super) type Recipe = Box<dyn Fn(&mut NodeGraph, String) -> NodeId + Send + Sync>;

type ReadNode = dyn for<'a> Fn(&Text<'a>, &Placed<Node<'a>>, &mut NodeFile) -> Result<Recipe, Fault>
    + Send
    + Sync;

/// Shared with the loader, which is made before the app's own types are registered.
#[derive(Resource, Clone, Default)]
pub(crate) struct NodeTypes(Arc<RwLock<BTreeMap<String, Box<ReadNode>>>>);

impl NodeTypes {
    pub fn register<O: DeserializeOwned, N: GraphNode + Clone>(
        app: &mut App,
        name: &str,
        make: impl Fn(O, &mut NodeFile) -> NodeResult<N> + Send + Sync + 'static,
    ) {
        let read: Box<ReadNode> = Box::new(move |text, node, file| {
            let Placed { value, line } = text.options_of(node)?;
            file.line = line;
            let node = make(value, file).map_err(|error| match error {
                NodeError::Failed(cause) => Fault::new(line, cause),
                NodeError::NotReady => Fault::new(line, "it cannot be made yet"),
            })?;
            Ok(Box::new(move |graph, name| {
                graph.ensure(name, node.clone()).id()
            }))
        });
        let this = app.world_mut().get_resource_or_init::<Self>();
        let mut types = this.0.write().unwrap_or_else(PoisonError::into_inner);
        types.insert(name.to_owned(), read);
    }

    pub(super) fn read<'a>(
        &self,
        text: &Text<'a>,
        node: &Placed<Node<'a>>,
        file: &mut NodeFile,
    ) -> Result<Recipe, Fault> {
        let types = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let Some(read) = types.get(&node.kind) else {
            let known: Vec<_> = types.keys().map(String::as_str).collect();
            let (kind, known) = (&node.kind, known.join(", "));
            let cause = format!("there is no node type `{kind}`; the registered ones are: {known}");
            return Err(Fault::new(node.line, cause));
        };
        read(text, node, file).map_err(|Fault { line, cause }| {
            Fault::new(line, format!("node `{}`: {cause}", node.name))
        })
    }
}

/// The graph file that a node is being read from.
pub struct NodeFile<'a, 'load> {
    pub(super) context: &'a mut LoadContext<'load>,
    pub(super) types: &'a TypeRegistry,
    /// What the file's nodes have loaded.
    pub(super) needs: Vec<Placed<UntypedHandle>>,
    pub(super) reads_normals: bool,
    /// The line of the options being read.
    pub(super) line: usize,
}

impl NodeFile<'_, '_> {
    /// Loads an asset by a path relative to the file or, after a `/`, to the asset folder. The
    /// file takes effect once the asset has loaded.
    pub fn load<A: Asset>(&mut self, path: &str) -> NodeResult<Handle<A>> {
        if path.is_empty() {
            return Err(NodeError::failed("a path is empty"));
        }
        let path = self.context.path().resolve_embed_str(path)?;
        if path.is_unapproved() {
            return Err(NodeError::failed(format!(
                "`{path}` is outside the asset folder"
            )));
        }
        let handle = self.context.load(path);
        let (value, line) = (handle.clone().untyped(), self.line);
        self.needs.push(Placed { value, line });
        Ok(handle)
    }

    /// The tag for a reflected component, by its short name or its whole path.
    pub fn tag(&self, name: &str) -> NodeResult<Tag> {
        let found = (self.types.get_with_type_path(name))
            .or_else(|| self.types.get_with_short_type_path(name))
            .filter(|found| found.contains::<ReflectComponent>());
        let cause = match found {
            Some(found) => return Ok(Tag(found.type_id())),
            None if self.types.is_ambiguous(name) => "names several types; write its whole path",
            None => "is not a registered type with `#[reflect(Component)]`",
        };
        Err(NodeError::failed(format!("tag `{name}` {cause}")))
    }
}
