//! The values of variables while a graph is lowered. One that nothing reads is not kept.

use std::ops::Range;

use bevy::platform::collections::HashMap;

use super::skin::{SkinId, Skins};
use crate::sdf::{
    lang::graph::{Graph, NodeId, NodeKind},
    ops::Value,
};

/// One value that a variable has had.
pub(super) struct Occurrence {
    pub value: Value,
    /// The ordinals of the leaf shapes that were evaluated under it.
    pub leaves: Range<u32>,
    /// Its place among all occurrences.
    order: usize,
}

/// An input that has been evaluated, and whose providers the current one may read.
#[derive(Clone)]
pub(super) struct Earlier {
    pub orders: Range<usize>,
    pub skin: Option<SkinId>,
}

#[derive(Default)]
struct History {
    occurrences: Vec<Occurrence>,
    /// Whether the provider is being evaluated, so that the last occurrence is the current value.
    is_open: bool,
    /// The last answer from an earlier input, with that input's orders.
    nearest: Option<(Range<usize>, Value)>,
}

#[derive(Default)]
pub(super) struct Variables {
    /// By provider and the index of the variable.
    histories: HashMap<(NodeId, u8), History>,
    pub orders: usize,
    pub earlier: Vec<Earlier>,
}

impl Variables {
    pub fn new(graph: &Graph) -> Self {
        Self::keeping(graph.nodes.iter().filter_map(|node| match node.kind {
            NodeKind::Variable(provider, index) => Some((provider, index)),
            _ => None,
        }))
    }

    /// Keeps the values of these variables, by provider and index.
    pub fn keeping(variables: impl Iterator<Item = (NodeId, u8)>) -> Self {
        Self {
            histories: variables.map(|key| (key, History::default())).collect(),
            ..Self::default()
        }
    }

    pub fn is_kept(&self, provider: NodeId, index: u8) -> bool {
        self.histories.contains_key(&(provider, index))
    }

    /// Every value that a variable has had.
    pub fn occurrences(&self, provider: NodeId, index: u8) -> &[Occurrence] {
        let history = self.histories.get(&(provider, index));
        history.map_or(&[], |history| &history.occurrences)
    }

    /// Sets a variable. `leaves` is how many leaf shapes there were when the operator began, and
    /// how many there are now.
    pub fn provide(&mut self, provider: NodeId, index: u8, value: Value, leaves: Range<u32>) {
        let Some(history) = self.histories.get_mut(&(provider, index)) else {
            return;
        };
        let first = if history.is_open {
            leaves.end
        } else {
            leaves.start
        };
        history.close(first);
        history.is_open = true;
        history.occurrences.push(Occurrence {
            value,
            leaves: first..first,
            order: self.orders,
        });
        self.orders += 1;
    }

    /// Notes that an operator with this many variables is done, and how many leaves there are.
    pub fn leave(&mut self, provider: NodeId, variables: usize, leaves: u32) {
        for index in 0..variables as u8 {
            if let Some(history) = self.histories.get_mut(&(provider, index)) {
                history.close(leaves);
            }
        }
    }

    pub fn read(&mut self, provider: NodeId, index: u8, skins: &Skins) -> Option<Value> {
        let history = self.histories.get_mut(&(provider, index))?;
        let all = &history.occurrences;
        if history.is_open {
            return all.last().map(|occurrence| occurrence.value);
        }
        self.earlier.iter().rev().find_map(|earlier| {
            let before = |order| all.partition_point(|occurrence| occurrence.order < order);
            let inside = &all[before(earlier.orders.start)..before(earlier.orders.end)];
            let value = match (inside, earlier.skin, &history.nearest) {
                ([], ..) => return None,
                ([only], ..) | ([only, ..], None, _) => return Some(only.value),
                (_, _, Some((orders, value))) if *orders == earlier.orders => return Some(*value),
                (_, Some(skin), _) => skins.nearest(skin, inside).0,
            };
            history.nearest = Some((earlier.orders.clone(), value));
            Some(value)
        })
    }
}

impl History {
    fn close(&mut self, leaves: u32) {
        if let Some(last) = self.occurrences.last_mut().filter(|_| self.is_open) {
            last.leaves.end = leaves;
        }
        self.is_open = false;
    }
}
