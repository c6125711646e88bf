//! Places cards: each group in layers from left to right, and the groups in lanes.

use bevy::log::tracing::{Dispatch, dispatcher};
use egui::{Pos2, Rect, Vec2, pos2, vec2};
use rust_sugiyama::configure::{Config, RankingType};

pub const WIDTH: f32 = 132.0;
pub const LANE_TITLE: f32 = 22.0;
const PITCH: f32 = WIDTH + 26.0;
const GAP: f32 = 10.0;
/// A longer chain goes on in a row below.
const COLUMNS: usize = 20;
/// Sugiyama's method adds a vertex for each layer that an edge crosses, and recurses. Past this
/// many vertices it would stall the app, and plain columns are used.
const MOST_VERTICES: usize = 600;

/// All that a layout depends on.
#[derive(Default, PartialEq)]
pub struct Shape {
    /// The group and height of each card.
    pub cards: Vec<(usize, f32)>,
    /// Sorted and distinct. Each goes from a card to a later one.
    pub edges: Vec<(usize, usize)>,
    /// The group that goes to the right of the others.
    pub last: Option<usize>,
}

#[derive(Default)]
pub struct Layout {
    pub cards: Vec<Rect>,
    /// Each group that has cards.
    pub lanes: Vec<(usize, Rect)>,
    pub size: Vec2,
}

pub fn arrange(shape: &Shape) -> Layout {
    let mut order = Vec::from_iter(0..shape.cards.len());
    order.sort_by_key(|&card| (Some(shape.cards[card].0) == shape.last, shape.cards[card].0));
    let mut local = vec![0; order.len()];
    let groups = || order.chunk_by(|&a, &b| shape.cards[a].0 == shape.cards[b].0);
    for (index, &card) in groups().flat_map(|members| members.iter().enumerate()) {
        local[card] = index as u32;
    }

    let mut layout = Layout {
        cards: vec![Rect::ZERO; order.len()],
        ..Layout::default()
    };
    let mut shelf = Rect::from_min_size(pos2(0.0, -GAP), Vec2::ZERO);
    let mut placed = Vec::new();
    for members in groups() {
        let group = shape.cards[members[0]].0;
        let inside = |&&(from, to): &&(usize, usize)| {
            shape.cards[from].0 == group && shape.cards[to].0 == group
        };
        let edges = shape.edges.iter().filter(inside);
        let edges = Vec::from_iter(edges.map(|&(from, to)| (local[from], local[to])));
        let heights = Vec::from_iter(members.iter().map(|&card| shape.cards[card].1));
        let cards = place(&heights, &edges);
        let bounds = cards
            .iter()
            .fold(Rect::NOTHING, |all, card| all.union(*card));
        let mut lane = bounds.expand(GAP);
        lane.min.y -= LANE_TITLE - GAP / 2.0;
        placed.push((group, members, cards, lane));
    }
    let sizes = placed
        .iter()
        .map(|(.., lane)| lane.size() + Vec2::splat(GAP));
    let widest = sizes.clone().map(|size| size.x).fold(0.0, f32::max);
    // About three times as wide as high, as the panel is.
    let limit = widest.max((3.0 * sizes.map(|size| size.x * size.y).sum::<f32>()).sqrt());
    for (group, members, cards, lane) in placed {
        let corner = if Some(group) == shape.last {
            let top = (layout.size.y - lane.height()).max(0.0) / 2.0;
            pos2(layout.size.x + 2.0 * GAP, top)
        } else if shelf.width() > 0.0 && shelf.right() + GAP + lane.width() <= limit {
            shelf.right_top() + vec2(GAP, 0.0)
        } else {
            shelf = Rect::from_min_size(pos2(0.0, shelf.bottom() + GAP), Vec2::ZERO);
            shelf.min
        };
        let shift = corner - lane.min;
        for (&card, rect) in members.iter().zip(cards) {
            layout.cards[card] = rect.translate(shift);
        }
        let lane = lane.translate(shift);
        shelf = shelf.union(lane);
        layout.size = layout.size.max(lane.max.to_vec2());
        layout.lanes.push((group, lane));
    }
    layout
}

fn place(heights: &[f32], edges: &[(u32, u32)]) -> Vec<Rect> {
    let mut depths = vec![0; heights.len()];
    for &(from, to) in edges {
        depths[to as usize] = depths[to as usize].max(depths[from as usize] + 1);
    }
    let span = |&(from, to): &(u32, u32)| depths[to as usize] - depths[from as usize] - 1;
    let vertices = heights.len() + edges.iter().map(span).sum::<usize>();
    let mut places = match vertices <= MOST_VERTICES {
        true => layered(heights, edges),
        false => Vec::from_iter(depths.into_iter().map(|depth| (depth, 0.0))),
    };
    settle(&mut places, heights);

    let bands = places.iter().map(|(column, _)| column / COLUMNS + 1).max();
    let mut tops = vec![0.0_f32; bands.unwrap_or(0) + 1];
    for (&(column, top), height) in places.iter().zip(heights) {
        let next = &mut tops[column / COLUMNS + 1];
        *next = next.max(top + height + 3.0 * GAP);
    }
    for band in 1..tops.len() {
        tops[band] += tops[band - 1];
    }
    let rect = |(&(column, top), &height): (&(usize, f32), &f32)| {
        let corner = Pos2::new(
            (column % COLUMNS) as f32 * PITCH,
            tops[column / COLUMNS] + top,
        );
        Rect::from_min_size(corner, vec2(WIDTH, height))
    };
    places.iter().zip(heights).map(rect).collect()
}

/// The column of each card, and a key that orders it there so that few edges cross.
fn layered(heights: &[f32], edges: &[(u32, u32)]) -> Vec<(usize, f32)> {
    // The library's layers run downwards, and here each is 1 deep.
    let size = |height: &f32| (f64::from(*height), 0.0);
    let vertices = Vec::from_iter((0..).zip(heights.iter().map(size)));
    let config = Config {
        vertex_spacing: 1.0,
        ranking_type: RankingType::MinimizeEdgeLength,
        transpose: heights.len() < 100,
        ..Config::default()
    };
    let mut places = vec![(0, 0.0); heights.len()];
    // It logs hundreds of lines at the level that apps show.
    let mut parts = dispatcher::with_default(&Dispatch::none(), || {
        rust_sugiyama::from_vertices_and_edges(&vertices, edges, &config)
    });
    parts.sort_by_key(|(cards, ..)| std::cmp::Reverse(cards.len()));
    let (mut below, mut loose) = (0.0, 0);
    for (cards, ..) in parts {
        let start = below;
        for &(card, (across, along)) in &cards {
            places[card] = (along.round() as usize, start + across as f32);
            below = f32::max(below, places[card].1 + 1.0);
        }
        // Cards with no edges, as dropped nodes are, fill rows.
        if let [(card, _)] = cards[..] {
            places[card].0 = loose % (COLUMNS / 2);
            loose += 1;
        }
    }
    places
}

/// Turns each key into a top, packing every column and centring it on the tallest.
fn settle(places: &mut [(usize, f32)], heights: &[f32]) {
    let mut order = Vec::from_iter(places.iter().copied().enumerate());
    order.sort_by(|(_, a), (_, b)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let height = |column: &[(usize, _)]| -> f32 {
        column.iter().map(|&(card, _)| heights[card] + GAP).sum()
    };
    for band in order.chunk_by(|(_, a), (_, b)| a.0 / COLUMNS == b.0 / COLUMNS) {
        let columns = || band.chunk_by(|(_, a), (_, b)| a.0 == b.0);
        let tallest = columns().map(height).fold(0.0, f32::max);
        for column in columns() {
            let mut top = (tallest - height(column)) / 2.0;
            for &(card, _) in column {
                places[card].1 = top;
                top += heights[card] + GAP;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 48,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]
        #[test]
        fn cards_never_overlap_and_stay_in_their_lanes(
            cards in prop::collection::vec((0..4_usize, 30.0..140.0_f32), 1..60),
            pairs in prop::collection::vec((0..60_usize, 0..60_usize), 0..120),
        ) {
            let mut edges = pairs;
            edges.retain(|&(from, to)| from < to && to < cards.len());
            edges.sort_unstable();
            edges.dedup();
            let shape = Shape { cards, edges, last: Some(3) };
            let layout = arrange(&shape);
            for (index, card) in layout.cards.iter().enumerate() {
                let lane = layout.lanes.iter().find(|lane| lane.0 == shape.cards[index].0);
                prop_assert!(lane.unwrap().1.contains_rect(*card));
                prop_assert!(layout.cards[..index].iter().all(|other| !other.intersects(*card)));
            }
            for &(from, to) in shape.edges.iter().filter(|(a, b)| shape.cards[*a].0 == shape.cards[*b].0) {
                let (from, to) = (layout.cards[from], layout.cards[to]);
                prop_assert!(from.right() < to.left() || from.bottom() < to.top());
            }
        }
    }
}
