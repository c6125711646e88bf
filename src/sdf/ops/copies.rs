//! True copies, each of which is evaluated. Unlike repeats, they may overlap and blend.

use std::f32::consts::TAU;

use super::{geometry::*, *};

/// The union of `count` copies, each with its variables and made by `place`.
fn copies(
    cx: &mut Context,
    count: u32,
    smooth: Num,
    mut place: impl FnMut(&mut Context, u32) -> Body,
) -> Body {
    let copy = |cx: &mut Context, index: u32| {
        cx.provide("index", index as f32);
        cx.provide("normindex", normalised(index as f32, count));
        cx.provide("fraction", index as f32 / count as f32);
        place(cx, index)
    };
    fold(cx, 0..count, copy, |cx, a, b| cx.union(a, b, smooth))
}

/// Where the copy with this index is, in steps from the middle of a row of `count`.
fn centred(index: u32, count: u32) -> f32 {
    index as f32 - (count - 1) as f32 * 0.5
}

operators! {
    pub(super) static COPIES;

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

    /// Copies in a row that is centred on the origin, each `step` from the last.
    #[example = "clone_linear(torus(0.5, 0.12), 4, (0.15, 0.35, 0), smooth: 0.1)"]
    #[steady = true]
    #[provides(index: Number = "the number of the copy, from 0")]
    #[provides(normindex: Number = "`index / max(count - 1, 1)`")]
    #[provides(fraction: Number = "`index / count`")]
    fn clone_linear(
        cx,
        shape: Shape [reads("index normindex fraction"), times("count")],
        count: Count,
        step: Point;
        smooth: Number = 0
    ) -> Shape {
        copies(cx, count, smooth, |cx, index| {
            cx.shape_mapped(shape, identity(), step * -centred(index, count))
        })
    }

    /// Copies spread over `degrees` round Y, or round the origin in 2D. The first is moved `radius`
    /// along +Z, or +Y in 2D, and the others follow towards +X.
    #[example = "clone_radial(ellipsoid((0.4, 0.2, 1)), 8, radius: 0.6, smooth: 0.08)"]
    #[steady = true]
    #[provides(index: Number = "the number of the copy, from 0")]
    #[provides(normindex: Number = "`index / max(count - 1, 1)`")]
    #[provides(fraction: Number = "`index / count`")]
    #[provides(angle | rotaccum: Number = "how far the copy is turned, in radians")]
    #[provides(turns | normrotaccum: Number = "`angle / TAU`")]
    fn clone_radial(
        cx,
        shape: Shape [reads("index normindex fraction angle turns"), times("count")],
        count: Count;
        radius: Lazy<Number> = 0 [reads("index normindex fraction angle turns"), times("count")],
        degrees: Number = 360,
        smooth: Number = 0
    ) -> Shape {
        let [_, y, z] = identity();
        let (axis, outwards) = if cx.is_flat() { (-z, y) } else { (y, z) };
        copies(cx, count, smooth, |cx, index| {
            let degrees = degrees * index as f32 / count as f32;
            cx.provide("angle", degrees * (TAU / 360.0));
            cx.provide("turns", degrees / 360.0);
            let offset = outwards * -cx.get(radius);
            cx.shape_mapped(shape, unrotation(axis, turn(degrees)), offset)
        })
    }

    /// Copies on a grid that is centred on the origin: `columns` along X, `rows` along Y and
    /// `layers` along Z, `step` apart.
    #[example = "clone_grid(sphere(0.26), 3, 3, 2, 0.6, smooth: 0.2)"]
    #[steady = true]
    #[provides(index: Number = "the number of the copy, from 0")]
    #[provides(normindex: Number = "0 for the first copy to 1 for the last")]
    #[provides(fraction: Number = "`index` over the number of copies")]
    #[provides(cell: Point = "the copy's column, row and layer, from 0")]
    fn clone_grid(
        cx,
        shape: Shape [reads("index normindex fraction cell"), times("columns rows layers")],
        columns: Count,
        rows: Count,
        layers: Maybe<Count> [in_3d()],
        step: Point;
        smooth: Number = 0
    ) -> Shape {
        let counts = [columns, rows, layers.unwrap_or(1)];
        copies(cx, counts.iter().product(), smooth, |cx, index| {
            let cell = [index % columns, index / columns % rows, index / columns / rows];
            cx.provide("cell", V3::from(cell.map(|index| index as f32)));
            let place = [0, 1, 2].map(|axis| centred(cell[axis], counts[axis]));
            cx.shape_mapped(shape, identity(), -step * place)
        })
    }

    /// A copy at each of `points`.
    #[example = "arrange(sphere(0.4), [(0, 0.5, 0), (-0.6, -0.3, 0), (0.6, -0.3, 0), (0, -0.3, 0.7)], smooth: 0.3)"]
    #[steady = true]
    #[provides(index: Number = "the number of the copy, from 0")]
    #[provides(normindex: Number = "0 for the first copy to 1 for the last")]
    #[provides(fraction: Number = "`index` over the number of copies")]
    fn arrange(
        cx,
        shape: Shape [reads("index normindex fraction"), times("points")],
        points: List<Point>;
        smooth: Number = 0
    ) -> Shape {
        copies(cx, points.len() as u32, smooth, |cx, index| {
            cx.shape_mapped(shape, identity(), -points[index as usize])
        })
    }
}
