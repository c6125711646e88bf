//! From a file's bytes to a checked subgraph.

use std::{collections::HashMap, sync::Arc};

use bevy::{
    asset::{AssetLoader, LoadContext, io::Reader},
    prelude::*,
    reflect::TypeRegistryArc,
    tasks::futures_lite::AsyncReadExt,
};

use super::{
    GraphAsset, GraphFileError, NodeFile, NodeTypes,
    check::check,
    error::Fault,
    format::{Document, Placed, Text},
    subgraph::{Link, Origin, Part, Subgraph},
};

#[derive(TypePath)]
#[type_path = "bevy_strata"]
pub(super) struct GraphLoader {
    nodes: NodeTypes,
    types: TypeRegistryArc,
}

impl FromWorld for GraphLoader {
    fn from_world(world: &mut World) -> Self {
        Self {
            nodes: world.get_resource_or_init::<NodeTypes>().clone(),
            types: world.get_resource_or_init::<AppTypeRegistry>().0.clone(),
        }
    }
}

impl AssetLoader for GraphLoader {
    type Asset = GraphAsset;
    type Settings = ();
    type Error = GraphFileError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        _: &(),
        context: &mut LoadContext<'_>,
    ) -> Result<GraphAsset, GraphFileError> {
        let mut bytes = Vec::new();
        let mut reader = reader.take(GraphAsset::MAX_BYTES as u64 + 1);
        let subgraph = match reader.read_to_end(&mut bytes).await {
            Ok(_) => self.build(&bytes, context),
            Err(error) => Err(Fault::new(1, error)),
        };
        let subgraph = subgraph.map_err(|fault| fault.in_file(context.path()))?;
        Ok(GraphAsset(Arc::new(subgraph)))
    }

    fn extensions(&self) -> &[&str] {
        &["graph.ron"]
    }
}

impl GraphLoader {
    fn build(&self, bytes: &[u8], context: &mut LoadContext) -> Result<Subgraph, Fault> {
        if bytes.len() > GraphAsset::MAX_BYTES {
            let (size, nodes) = (GraphAsset::MAX_BYTES >> 20, GraphAsset::MAX_NODES);
            let cause =
                format!("the file is too long: the limits are {size} MiB and {nodes} nodes");
            return Err(Fault::new(1, cause));
        }
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let text = Text::new(&text);
        let document = text.document()?;
        let names = Names::of(&document)?;

        let mut file = NodeFile {
            context,
            types: &self.types.read(),
            needs: Vec::new(),
            reads_normals: false,
            line: 1,
        };
        let mut nodes = Vec::new();
        for node in &document.nodes {
            nodes.push(Part {
                name: node.name.clone(),
                line: node.line,
                recipe: Some(self.nodes.read(&text, node, &mut file)?),
            });
        }
        let data = document.edges.iter().map(|edge| {
            resolve(edge, |edge| {
                let (from, (to, input)) = (names.origin(&edge.from)?, names.port(&edge.to)?);
                Ok(Link::Data { from, to, input })
            })
        });
        let order = document.order.iter().map(|order| {
            resolve(order, |order| {
                let (first, then) = (names.node(&order.first)?, names.node(&order.then)?);
                Ok(Link::Order { first, then })
            })
        });
        let mut subgraph = Subgraph {
            after: document.after,
            nodes,
            edges: data.chain(order).collect::<Result<_, _>>()?,
            output: resolve(&document.output, |output| names.origin(output))?,
            reads_normals: file.reads_normals,
            needs: file.needs,
        };
        check(&mut subgraph)?;
        Ok(subgraph)
    }
}

fn resolve<T, U>(
    &Placed { ref value, line }: &Placed<T>,
    look_up: impl FnOnce(&T) -> Result<U, String>,
) -> Result<Placed<U>, Fault> {
    let value = look_up(value).map_err(|cause| Fault::new(line, cause))?;
    Ok(Placed { value, line })
}

/// The position of each node.
struct Names<'a>(HashMap<&'a str, usize>);

impl<'a> Names<'a> {
    fn of(document: &'a Document) -> Result<Self, Fault> {
        let mut positions = HashMap::new();
        for (position, node) in document.nodes.iter().enumerate() {
            let name = node.name.as_str();
            if name.is_empty() || name.contains('.') {
                let cause = format!("`{name}` cannot be a node's name: it is empty or has a dot");
                return Err(Fault::new(node.line, cause));
            }
            if let Some(earlier) = positions.insert(name, position) {
                let earlier = document.nodes[earlier].line;
                let cause = format!("there is a node `{name}` already, on line {earlier}");
                return Err(Fault::new(node.line, cause));
            }
        }
        Ok(Self(positions))
    }

    fn node(&self, name: &str) -> Result<usize, String> {
        let position = self.0.get(name).copied();
        position.ok_or_else(|| format!("there is no node `{name}`"))
    }

    fn port(&self, path: &str) -> Result<(usize, String), String> {
        let parts = path.split_once('.');
        let (node, port) =
            parts.ok_or_else(|| format!("`{path}` is not of the form `node.port`"))?;
        Ok((self.node(node)?, port.to_owned()))
    }

    fn origin(&self, path: &str) -> Result<Origin, String> {
        match path {
            "camera" => Ok(Origin::Camera),
            "canvas" => Ok(Origin::Canvas),
            _ => (self.port(path)).map(|(node, port)| Origin::Output(node, port)),
        }
    }
}
