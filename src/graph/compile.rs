//! From a graph to a plan: check, sort, drop, order hazards, share textures.

use std::hash::{DefaultHasher, Hash, Hasher};

use petgraph::visit::{EdgeRef, IntoEdgeReferences, NodeIndexable};

use super::{
    Body, DroppedNode, Graph, GraphError, KeepReason, NodeId, Plan, PlannedInput, PlannedOutput,
    PlannedTexture, SlotReason, Step, TextureUse, ValueId,
    edit::Entry,
    port::Arity,
    sort::{Lists, Reach, Sorted, sort},
    textures::{self, ResourceKind, Resources},
};

/// Switches for the compiler's optimisations. None of them may change the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CompileOptions {
    /// Leave out the nodes that nothing uses.
    pub drop_unused: bool,
    /// Let transient textures whose lives do not overlap share memory.
    pub share_textures: bool,
    /// Pick another valid order by this seed, to bring out missing edges.
    pub shuffle: Option<u64>,
}

impl Default for CompileOptions {
    fn default() -> Self {
        Self {
            drop_unused: true,
            share_textures: true,
            shuffle: None,
        }
    }
}

struct Link {
    from: usize,
    to: usize,
    /// The value and the position of the input.
    data: Option<(usize, usize)>,
}

/// The graph with its nodes numbered in order of creation, and its outputs numbered as values.
pub(super) struct Flat<'a, B: Body> {
    ids: Vec<NodeId>,
    pub nodes: Vec<&'a Entry<B>>,
    first_value: Vec<usize>,
    links: Vec<Link>,
    links_into: Lists,
}

impl<B: Body> Graph<B> {
    /// Checks the graph and plans its execution. The same edits always give the same plan.
    pub fn compile(&self, options: CompileOptions) -> Result<Plan<B::Shape>, GraphError> {
        let flat = Flat::new(self)?;
        flat.check_inputs()?;
        let mut edges: Vec<_> = flat.links.iter().map(|link| (link.from, link.to)).collect();
        let mut sorted = flat.sort(&edges, options)?;
        let resources = textures::resolve(&flat, &sorted.order)?;
        let reasons = flat.keep_reasons(&sorted.order, &resources, options);

        edges.extend(flat.readers_before_writers(&resources, &reasons));
        if edges.len() > flat.links.len() {
            sorted = flat.sort(&edges, options)?;
        }
        flat.check_writers(&sorted, &resources, &reasons)?;
        Ok(flat.plan(&sorted, &resources, &reasons, options))
    }
}

impl<'a, B: Body> Flat<'a, B> {
    fn new(graph: &'a Graph<B>) -> Result<Self, GraphError> {
        let graph = &graph.nodes;
        let mut ids: Vec<_> = graph
            .node_indices()
            .map(|index| NodeId {
                index,
                serial: graph[index].serial,
            })
            .collect();
        ids.sort_unstable_by_key(|id| id.serial);
        let nodes: Vec<_> = ids.iter().map(|id| &graph[id.index]).collect();
        let mut number = vec![0; graph.node_bound()];
        let mut first_value = vec![0];
        for (node, id) in ids.iter().enumerate() {
            number[id.index.index()] = node;
            first_value.push(first_value[node] + nodes[node].declaration.outputs.len());
        }

        let mut edges: Vec<_> = graph.edge_references().collect();
        edges.sort_unstable_by_key(|edge| edge.weight().serial);
        let mut links = Vec::with_capacity(edges.len());
        for edge in edges {
            let (from, to) = (number[edge.source().index()], number[edge.target().index()]);
            // Checked again because new options can change a node's ports.
            let ports = edge.weight().ports;
            let ports = ports.map(|(output, input)| nodes[from].link(output, nodes[to], input));
            let data = ports
                .transpose()?
                .map(|(output, input)| (first_value[from] + output, input));
            links.push(Link { from, to, data });
        }
        let links_into = Lists::group(
            nodes.len(),
            links
                .iter()
                .enumerate()
                .map(|(index, link)| (link.to, index)),
        );
        Ok(Self {
            ids,
            nodes,
            first_value,
            links,
            links_into,
        })
    }

    pub fn value_count(&self) -> usize {
        self.first_value[self.nodes.len()]
    }

    pub fn value(&self, node: usize, output: usize) -> usize {
        self.first_value[node] + output
    }

    /// The first value connected to the named input.
    pub fn value_at(&self, node: usize, input: &str) -> Result<Option<usize>, GraphError> {
        Ok(self.values_at(node, self.nodes[node].input(input)?).next())
    }

    fn values_of(&self, node: usize) -> std::ops::Range<usize> {
        self.first_value[node]..self.first_value[node + 1]
    }

    fn incoming(&self, node: usize) -> impl Iterator<Item = &Link> {
        self.links_into
            .of(node)
            .iter()
            .map(|&link| &self.links[link])
    }

    fn values_at(&self, node: usize, input: usize) -> impl Iterator<Item = usize> {
        self.incoming(node)
            .filter_map(move |link| link.data.filter(|data| data.1 == input))
            .map(|(value, _)| value)
    }

    fn check_inputs(&self) -> Result<(), GraphError> {
        for (node, entry) in self.nodes.iter().enumerate() {
            for (position, input) in entry.declaration.inputs.iter().enumerate() {
                match (input.arity, self.values_at(node, position).count()) {
                    (Arity::One, 0) => {
                        return Err(GraphError::MissingInput {
                            node: entry.name.clone(),
                            input: input.name,
                            expected: input.data,
                        });
                    }
                    (Arity::One | Arity::Optional, 2..) => {
                        return Err(GraphError::CrowdedInput {
                            node: entry.name.clone(),
                            input: input.name,
                        });
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn sort(
        &self,
        edges: &[(usize, usize)],
        options: CompileOptions,
    ) -> Result<Sorted, GraphError> {
        let ranks = self
            .nodes
            .iter()
            .map(|entry| entry.declaration.rank)
            .collect();
        let tie = |node: usize| {
            options.shuffle.map_or(node as u64, |seed| {
                let mut hasher = DefaultHasher::new();
                (seed, node).hash(&mut hasher);
                hasher.finish()
            })
        };
        sort(ranks, edges, tie).map_err(|cycle| GraphError::Cycle {
            path: cycle
                .iter()
                .map(|&node| self.nodes[node].name.clone())
                .collect(),
        })
    }

    /// By node: why it is kept, if it is. `NeededBy` holds a node here, not a step.
    fn keep_reasons(
        &self,
        order: &[usize],
        resources: &Resources<B::Shape>,
        options: CompileOptions,
    ) -> Vec<Option<KeepReason>> {
        let mut reasons = vec![None; self.nodes.len()];
        for &node in order.iter().rev() {
            let draws_outside = self
                .written_by(node, resources)
                .any(|resource| resources.all[resource].kind == ResourceKind::Imported);
            if draws_outside || self.nodes[node].declaration.always_runs {
                reasons[node] = Some(KeepReason::Output);
            } else if reasons[node].is_none() && !options.drop_unused {
                reasons[node] = Some(KeepReason::DroppingOff);
            }
            if reasons[node].is_some() {
                for link in self.incoming(node) {
                    reasons[link.from] = Some(KeepReason::NeededBy(node));
                }
            }
        }
        reasons
    }

    fn written_by(
        &self,
        node: usize,
        resources: &Resources<B::Shape>,
    ) -> impl Iterator<Item = usize> {
        resources.backing[self.values_of(node)]
            .iter()
            .filter_map(|backing| backing.replaces.and(backing.resource))
    }

    /// Drawing in place destroys a value, so its other readers must come first.
    fn readers_before_writers(
        &self,
        resources: &Resources<B::Shape>,
        reasons: &[Option<KeepReason>],
    ) -> Vec<(usize, usize)> {
        let writes = (0..self.nodes.len())
            .filter(|&node| reasons[node].is_some())
            .flat_map(|node| {
                resources.backing[self.values_of(node)]
                    .iter()
                    .filter_map(move |backing| {
                        Some((backing.resource.and(backing.replaces)?, node))
                    })
            });
        let writers = Lists::group(self.value_count(), writes);
        let mut edges = Vec::new();
        for link in self.links.iter().filter(|link| reasons[link.to].is_some()) {
            let writers = link.data.map_or(&[][..], |(value, _)| writers.of(value));
            if writers.binary_search(&link.to).is_err() {
                edges.extend(writers.iter().map(|&writer| (link.to, writer)));
            }
        }
        edges
    }

    fn check_writers(
        &self,
        sorted: &Sorted,
        resources: &Resources<B::Shape>,
        reasons: &[Option<KeepReason>],
    ) -> Result<(), GraphError> {
        let position = positions(&sorted.order, self.nodes.len());
        let mut reach = Reach::new(&sorted.successors, &position);
        let mut last_writer = vec![None; resources.all.len()];
        for &node in sorted.order.iter().filter(|&&node| reasons[node].is_some()) {
            for resource in self.written_by(node, resources) {
                if let Some(earlier) = last_writer[resource].replace(node)
                    && !reach.leads(earlier, node)
                {
                    let (owner, output) = resources.all[resource].origin;
                    return Err(GraphError::UnorderedWriters {
                        first: self.nodes[earlier].name.clone(),
                        second: self.nodes[node].name.clone(),
                        owner: self.nodes[owner].name.clone(),
                        output: self.nodes[owner].declaration.outputs[output].name,
                    });
                }
            }
        }
        Ok(())
    }

    fn plan(
        &self,
        sorted: &Sorted,
        resources: &Resources<B::Shape>,
        reasons: &[Option<KeepReason>],
        options: CompileOptions,
    ) -> Plan<B::Shape> {
        let (kept, dropped): (Vec<_>, Vec<_>) = sorted
            .order
            .iter()
            .partition(|&&node| reasons[node].is_some());
        let step_of = positions(&kept, self.nodes.len());
        let mut plan = Plan::default();
        plan.steps.reserve(kept.len());
        plan.inputs.reserve(self.links.len());
        plan.outputs.reserve(self.value_count());
        let mut value_ids = vec![ValueId(0); self.value_count()];
        let mut texture_of = vec![None; resources.all.len()];
        let mut import_of = texture_of.clone();
        let mut needs = Vec::new();

        for (step, &node) in kept.iter().enumerate() {
            let entry = self.nodes[node];
            let (first_input, first_output) = (plan.inputs.len(), plan.outputs.len());
            let mut touch =
                |textures: &mut Vec<PlannedTexture>, value: usize, id: ValueId, usage: u32| {
                    let resource = resources.backing[value].resource.filter(|&resource| {
                        resources.all[resource].kind == ResourceKind::Transient
                    })?;
                    let texture = *texture_of[resource].get_or_insert_with(|| {
                        needs.push((&resources.all[resource].shape, 0));
                        textures.push(PlannedTexture {
                            value: id,
                            first: step,
                            last: step,
                            slot: 0,
                            reason: SlotReason::NoneFree,
                        });
                        textures.len() - 1
                    });
                    textures[texture].last = step;
                    needs[texture].1 |= usage;
                    Some(texture)
                };
            for link in self.incoming(node) {
                let port = link.data.map(|(value, input)| {
                    let input = &entry.declaration.inputs[input];
                    touch(&mut plan.textures, value, value_ids[value], input.usage);
                    (input.name, value_ids[value])
                });
                let from = step_of[link.from];
                plan.inputs.push(PlannedInput { from, port });
            }
            for (value, output) in self.values_of(node).zip(&entry.declaration.outputs) {
                let id = ValueId(plan.outputs.len());
                value_ids[value] = id;
                let replaces = resources.backing[value]
                    .replaces
                    .map(|earlier| value_ids[earlier]);
                let texture = touch(&mut plan.textures, value, id, output.usage);
                let imported = resources.backing[value]
                    .resource
                    .filter(|&resource| resources.all[resource].kind == ResourceKind::Imported);
                let import = imported.map(|resource| {
                    *import_of[resource].get_or_insert_with(|| {
                        plan.imports.push(resources.all[resource].shape.clone());
                        plan.imports.len() - 1
                    })
                });
                plan.outputs.push(PlannedOutput {
                    import,
                    port: output.name,
                    data: output.data,
                    value: id,
                    replaces,
                    texture: texture.map(|texture| TextureUse {
                        texture,
                        load: replaces.is_some(),
                        store: false,
                    }),
                });
            }
            plan.steps.push(Step {
                node: self.ids[node],
                name: entry.name.clone(),
                kind: entry.declaration.kind,
                rank: sorted.ranks[node],
                reason: match reasons[node] {
                    Some(KeepReason::NeededBy(reader)) => KeepReason::NeededBy(step_of[reader]),
                    reason => reason.unwrap_or(KeepReason::DroppingOff),
                },
                inputs: first_input..plan.inputs.len(),
                outputs: first_output..plan.outputs.len(),
            });
        }

        for (position, step) in plan.steps.iter().enumerate() {
            for output in &mut plan.outputs[step.outputs.clone()] {
                if let Some(used) = &mut output.texture {
                    used.store = plan.textures[used.texture].last > position;
                }
            }
        }
        plan.slots = textures::assign_slots(
            &mut plan.textures,
            &needs,
            kept.len(),
            options.share_textures,
        );
        plan.dropped = dropped
            .into_iter()
            .map(|node| DroppedNode {
                node: self.ids[node],
                name: self.nodes[node].name.clone(),
                reader: sorted
                    .successors
                    .of(node)
                    .first()
                    .map(|&reader| self.nodes[reader].name.clone()),
            })
            .collect();
        plan
    }
}

/// By node: where it stands in `order`.
fn positions(order: &[usize], node_count: usize) -> Vec<usize> {
    let mut positions = vec![0; node_count];
    for (position, &node) in order.iter().enumerate() {
        positions[node] = position;
    }
    positions
}
