//! Mirrors and repeats, which evaluate their shape once, and copies, which evaluate each.

use super::{geometry::*, *};

/// The union of `count` copies, each with its variables and made by `place`.
fn copies(
    cx: &mut Context,
    count: u32,
    smooth: Num,
    mut place: impl FnMut(&mut Context, f32) -> Body,
) -> Body {
    let mut whole = None;
    for index in (0..count).map(|index| index as f32) {
        cx.provide("index", index);
        cx.provide("normindex", index / (count.max(2) - 1) as f32);
        cx.provide("fraction", index / count as f32);
        let copy = place(cx, index);
        whole = Some(whole.map_or(copy, |whole| cx.union(whole, copy, smooth)));
    }
    whole.unwrap_or(Num::from(FAR).into())
}

fn cell_of(p: V3, size: V3) -> V3 {
    (p / size).map(Num::nearest)
}

operators! {
    pub(super) static REPEATS;

    /// Mirrors the side of a plane that `normal` points to onto the other side.
    #[example = "pair = reflect(sphere(0.45 + 0.1 * pair.side) |> translate((0.6, 0, 0)), (1, 0, 0)); render pair"]
    #[steady = true]
    #[provides(side: Number = "1 on the side that `normal` points to, and -1 on the other")]
    #[provides(index: Number = "0 on that side, and 1 on the other")]
    fn reflect(cx, shape: Shape [reads("side index")], normal: Point; offset: Number = 0) -> Shape {
        let normal = unit(normal);
        let height = cx.p.dot(normal) - offset;
        cx.provide("side", height.side());
        cx.provide("index", height.less(0.0));
        // For a plane across an axis this folds to a plain `abs`, whose bounds are tight.
        let along = V3::from(IDENTITY.map(|row| (V3::from(row) - normal * normal.dot(row.into())).dot(cx.p)));
        cx.shape_at(shape, along + normal * (height.abs() + offset))
    }

    /// Repeats a shape without end, in cells of `size`. A size of 0 leaves that axis alone.
    #[example = "grid = repeat(sphere(0.1 + 0.1 * hash(grid.cell)), 0.5); render intersect(grid, box(1.5))"]
    #[steady = true]
    #[provides(cell: Point = "`floor(p / size + 0.5)`, or 0 on an axis that is left alone")]
    #[provides(local: Point = "the place in the cell, from -0.5 to 0.5")]
    fn repeat(cx, shape: Shape [reads("cell local")], size: Point) -> Shape {
        let cell = cell_of(cx.p, size);
        cx.provide("cell", cell);
        cx.provide("local", cx.p / size - cell);
        cx.shape_at(shape, cx.p - size * cell)
    }

    /// The union of `count` copies of a shape, which tell themselves apart by the variables.
    #[example = "row = instance(sphere(0.15 + 0.2 * row.normindex) |> translate((row.index * 0.5 - 1, 0, 0)), 5); render row"]
    #[steady = true]
    #[provides(index: Number = "the number of the copy, from 0")]
    #[provides(normindex: Number = "`index / max(count - 1, 1)`")]
    #[provides(fraction: Number = "`index / count`")]
    fn instance(
        cx,
        shape: Shape [reads("index normindex fraction"), times("count")],
        count: Count;
        smooth: Number = 0
    ) -> Shape {
        copies(cx, count, smooth, |cx, _| cx.shape(shape))
    }
}
