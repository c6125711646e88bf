//! Ordering of nodes, which are positions in `0..count` here.

use std::{cmp::Reverse, collections::BinaryHeap};

/// For each node, a list of numbers, all in one allocation.
pub(super) struct Lists {
    starts: Vec<usize>,
    items: Vec<usize>,
}

impl Lists {
    /// Groups `(node, item)` pairs by node, keeping their order.
    pub fn group(count: usize, pairs: impl Iterator<Item = (usize, usize)> + Clone) -> Self {
        let mut starts = vec![0; count + 1];
        for (node, _) in pairs.clone() {
            starts[node + 1] += 1;
        }
        for node in 0..count {
            starts[node + 1] += starts[node];
        }
        let mut next = starts.clone();
        let mut items = vec![0; starts[count]];
        for (node, item) in pairs {
            items[next[node]] = item;
            next[node] += 1;
        }
        Self { starts, items }
    }

    pub fn of(&self, node: usize) -> &[usize] {
        &self.items[self.starts[node]..self.starts[node + 1]]
    }
}

pub(super) struct Sorted {
    pub order: Vec<usize>,
    /// By node: its own rank, or the highest upstream of it.
    pub ranks: Vec<u32>,
    pub successors: Lists,
}

/// Sorts by edges, then rank, then `tie`. A cycle is returned as its path, with the first node
/// repeated at the end.
pub(super) fn sort(
    mut ranks: Vec<u32>,
    edges: &[(usize, usize)],
    tie: impl Fn(usize) -> u64,
) -> Result<Sorted, Vec<usize>> {
    let count = ranks.len();
    let successors = Lists::group(count, edges.iter().copied());
    let mut waiting_for = vec![0_usize; count];
    for &(_, to) in edges {
        waiting_for[to] += 1;
    }
    let mut ready: BinaryHeap<_> = (0..count)
        .filter(|&node| waiting_for[node] == 0)
        .map(|node| Reverse((ranks[node], tie(node), node)))
        .collect();
    let mut order = Vec::with_capacity(count);
    while let Some(Reverse((rank, _, node))) = ready.pop() {
        order.push(node);
        for &next in successors.of(node) {
            ranks[next] = ranks[next].max(rank);
            waiting_for[next] -= 1;
            if waiting_for[next] == 0 {
                ready.push(Reverse((ranks[next], tie(next), next)));
            }
        }
    }
    match waiting_for.iter().position(|&waiting| waiting > 0) {
        Some(stuck) => Err(cycle_above(stuck, edges, &waiting_for)),
        None => Ok(Sorted {
            order,
            ranks,
            successors,
        }),
    }
}

/// Each unsorted node waits for another unsorted one, so walking backwards must come round.
fn cycle_above(stuck: usize, edges: &[(usize, usize)], waiting_for: &[usize]) -> Vec<usize> {
    let mut blocker = vec![stuck; waiting_for.len()];
    for &(from, to) in edges.iter().filter(|edge| waiting_for[edge.0] > 0) {
        blocker[to] = from;
    }
    let mut seen_at = vec![None; waiting_for.len()];
    let mut walk = Vec::new();
    let mut node = stuck;
    let start = loop {
        if let Some(position) = seen_at[node] {
            break position;
        }
        seen_at[node] = Some(walk.len());
        walk.push(node);
        node = blocker[node];
    };
    walk.push(node);
    walk.drain(start..).rev().collect()
}

/// Answers whether one node is upstream of another, searching only the nodes sorted between them.
pub(super) struct Reach<'a> {
    successors: &'a Lists,
    position: &'a [usize],
    visited_in: Vec<usize>,
    searches: usize,
}

impl<'a> Reach<'a> {
    pub fn new(successors: &'a Lists, position: &'a [usize]) -> Self {
        Self {
            successors,
            position,
            visited_in: vec![0; position.len()],
            searches: 0,
        }
    }

    pub fn leads(&mut self, from: usize, to: usize) -> bool {
        self.searches += 1;
        let mut stack = smallvec::SmallVec::<[usize; 16]>::from_slice(&[from]);
        while let Some(node) = stack.pop() {
            if node == to {
                return true;
            }
            for &next in self.successors.of(node) {
                if self.position[next] <= self.position[to]
                    && self.visited_in[next] != self.searches
                {
                    self.visited_in[next] = self.searches;
                    stack.push(next);
                }
            }
        }
        false
    }
}
