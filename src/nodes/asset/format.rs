//! The syntax of a graph file. Files of a released version must open in every later release, so a
//! version only ever gains optional fields.

use bevy::prelude::Deref;
use ron::{Options, extensions::Extensions, value::RawValue};
use serde::Deserialize;

use super::{GraphAsset, error::Fault};
use crate::nodes::Stage;

/// Its parts stay text until they are read, which is how they keep their lines.
#[derive(Deserialize)]
#[serde(rename = "Graph", deny_unknown_fields)]
struct RawDocument<'a> {
    version: &'a RawValue,
    #[serde(default)]
    after: Option<&'a RawValue>,
    #[serde(default, borrow)]
    nodes: Vec<&'a RawValue>,
    #[serde(default)]
    edges: Vec<&'a RawValue>,
    #[serde(default)]
    order: Vec<&'a RawValue>,
    output: &'a RawValue,
}

/// All that every version has in common.
#[derive(Deserialize)]
#[serde(rename = "Graph")]
struct AnyVersion<'a> {
    #[serde(borrow)]
    version: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Node<'a> {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default, borrow)]
    pub options: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Edge {
    pub from: String,
    pub to: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Order {
    pub first: String,
    pub then: String,
}

/// A value and the line that it starts on.
#[derive(Deref)]
pub(super) struct Placed<T> {
    #[deref]
    pub value: T,
    pub line: usize,
}

pub(super) struct Document<'a> {
    pub after: Stage,
    pub nodes: Vec<Placed<Node<'a>>>,
    pub edges: Vec<Placed<Edge>>,
    pub order: Vec<Placed<Order>>,
    pub output: Placed<String>,
}

pub(super) struct Text<'a> {
    whole: &'a str,
    line_ends: Vec<usize>,
    options: Options,
}

impl<'a> Text<'a> {
    pub fn new(whole: &'a str) -> Self {
        // Each part is parsed by itself, so it would not see the file's `#![enable(..)]`.
        let enabled = ron::Deserializer::from_str(whole)
            .map_or(Extensions::empty(), |start| start.extensions());
        Self {
            whole,
            line_ends: whole.match_indices('\n').map(|(at, _)| at).collect(),
            options: Options::default().with_default_extension(enabled | Extensions::IMPLICIT_SOME),
        }
    }

    pub fn document(&self) -> Result<Document<'a>, Fault> {
        let raw: RawDocument = self.parse(self.whole, 1).map_err(|fault| {
            // A later version's new fields are not what is wrong with it.
            let start = self.parse::<AnyVersion>(self.whole, 1).ok();
            let later = start.and_then(|start| self.check_version(start.version).err());
            later.unwrap_or(fault)
        })?;
        self.check_version(raw.version)?;
        if let Some(extra) = raw.nodes.get(GraphAsset::MAX_NODES) {
            let (count, most) = (raw.nodes.len(), GraphAsset::MAX_NODES);
            let cause = format!("the file has {count} nodes, and the limit is {most}");
            return Err(Fault::new(self.line_of(extra.trim()), cause));
        }
        Ok(Document {
            after: raw
                .after
                .map_or(Ok(Stage::Tonemapping), |after| self.stage(after))?,
            nodes: self.read_all(&raw.nodes)?,
            edges: self.read_all(&raw.edges)?,
            order: self.read_all(&raw.order)?,
            output: self.read(raw.output)?,
        })
    }

    /// A node's options. Leaving them out is the same as writing `()`.
    pub fn options_of<T: Deserialize<'a>>(
        &self,
        node: &Placed<Node<'a>>,
    ) -> Result<Placed<T>, Fault> {
        let line = node.line;
        match node.options {
            Some(options) => self.read(options),
            None => self.parse("()", line).map(|value| Placed { value, line }),
        }
    }

    fn check_version(&self, raw: &'a RawValue) -> Result<(), Fault> {
        let (Placed { value, line }, newest) = (self.read::<u32>(raw)?, GraphAsset::VERSION);
        if (1..=newest).contains(&value) {
            return Ok(());
        }
        let cause = format!("format version {value} is unknown; this release reads up to {newest}");
        Err(Fault::new(line, cause))
    }

    /// Any earlier, a file could draw meshes before the modules that belong among them.
    fn stage(&self, raw: &'a RawValue) -> Result<Stage, Fault> {
        let Placed { value, line } = self.read(raw)?;
        if (Stage::Prepass..=Stage::Tonemapping).contains(&value) {
            return Ok(value);
        }
        let cause = "`after` must be Prepass, Opaque, Transparent, PostProcess or Tonemapping";
        Err(Fault::new(line, cause))
    }

    fn read_all<T: Deserialize<'a>>(&self, raw: &[&'a RawValue]) -> Result<Vec<Placed<T>>, Fault> {
        raw.iter().map(|raw| self.read(raw)).collect()
    }

    fn read<T: Deserialize<'a>>(&self, raw: &'a RawValue) -> Result<Placed<T>, Fault> {
        // Without the comments around it.
        let raw = raw.trim();
        let line = self.line_of(raw);
        let value = self.parse(raw.get_ron(), line)?;
        Ok(Placed { value, line })
    }

    fn parse<T: Deserialize<'a>>(&self, part: &'a str, line: usize) -> Result<T, Fault> {
        let parsed = self.options.from_str(part);
        parsed.map_err(|error| Fault::new(line + error.span.end.line - 1, error.code))
    }

    fn line_of(&self, part: &RawValue) -> usize {
        let offset = part.get_ron().as_ptr().addr() - self.whole.as_ptr().addr();
        1 + self.line_ends.partition_point(|&end| end < offset)
    }
}
