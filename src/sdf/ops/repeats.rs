//! Mirrors and repeats. However many shapes they seem to make, most evaluate only one.

use std::f32::consts::TAU;

use super::{geometry::*, *};

fn cell_of(p: V3, size: V3) -> V3 {
    (p / size).map(Num::nearest)
}

/// Provides the variables of a grid, in which `p` is measured from the middle of cell 0.
fn provide_cell(cx: &mut Context, p: V3, cell: V3, size: V3) {
    let parity = cell.map(|index| (index * 0.5).fract() * 2.0);
    let kinds = size.map(|size| size.choose(2.0, 1.0));
    cx.provide("cell", cell);
    cx.provide("local", p / size - cell);
    cx.provide("parity", parity);
    cx.provide("tile", parity.x + (parity.y + parity.z * kinds.y) * kinds.x);
}

/// `p - size * cell` for the nearest cell, in a form whose range interval arithmetic can see.
fn within_cell(p: V3, size: V3, cell: V3) -> V3 {
    let half = size.abs() * 0.5;
    let clamped = (p - size * cell).max(-half).min(half);
    let axis = |i: usize| size.to_array()[i].choose(clamped.to_array()[i], p.to_array()[i]);
    [0, 1, 2].map(axis).into()
}

/// The plane in which a shape goes round: about Y in 3D, and about the origin in 2D.
fn round_plane(cx: &Context) -> V2 {
    if cx.is_flat() { cx.p.xy() } else { cx.p.xz() }
}

/// `p`, with its coordinates in the [`round_plane`] replaced.
fn with_round_plane(cx: &Context, q: V2) -> V3 {
    if cx.is_flat() {
        q.into()
    } else {
        v3(q.x, cx.p.y, q.y)
    }
}

/// Evaluates a shape at a point that has gone round, and no nearer to the axis.
fn shape_round(cx: &mut Context, shape: Later<Body>, q: V2) -> Body {
    let axes = [true, cx.is_flat(), !cx.is_flat()];
    cx.shape_turned(
        shape,
        with_round_plane(cx, q),
        axes,
        round_plane(cx).length(),
    )
}

operators! {
    pub(super) static REPEATS;

    /// Mirrors the side of a plane that `normal` points to onto the other side.
    #[example = "pair = reflect(sphere(0.45 + 0.1 * pair.side) |> translate((0.6, 0, 0)), (1, 0, 0)); render pair"]
    #[steady = true]
    #[provides(side | sign: Number = "1 on the side that `normal` points to, and -1 on the other")]
    #[provides(index: Number = "0 on that side, and 1 on the other")]
    fn reflect(cx, shape: Shape [reads("side index")], normal: Point; offset: Number = 0) -> Shape {
        let normal = unit(normal);
        let height = cx.p.dot(normal) - offset;
        cx.provide("side", height.side());
        cx.provide("index", height.less(0.0));
        // For a plane across an axis this folds to a plain `abs`, whose bounds are tight.
        let along = times(identity().map(|row| row - normal * normal.dot(row)), cx.p);
        let mirrored = along + normal * (height.abs() + offset);
        match normal.abs().greatest().constant() {
            Some(1.0) => cx.shape_at(shape, mirrored),
            _ => cx.shape_turned(shape, mirrored, ALL_AXES, cx.p.length() - offset.abs() * 2.0),
        }
    }

    /// Mirrors the positive side of each of `axes` onto the negative one, after moving the shape
    /// by `offset`.
    #[example = "cone(0.35, 0.9) |> mirror(\"xz\", offset: (0.6, 0, 0.6))"]
    #[steady = true]
    #[provides(sides: Point = "1 or -1 on each axis that is mirrored, and 1 on the others")]
    fn mirror(
        cx,
        shape: Shape [reads("sides")];
        axes: Choice = "x" [of("x y z xy xz yz xyz")],
        offset: Point = 0
    ) -> Shape {
        let is_mirrored = V3::from(['x', 'y', 'z'].map(|axis| f32::from(axes.contains(axis))));
        cx.provide("sides", cx.p.zip(is_mirrored, |x, is| is.choose(x.side(), 1.0)));
        cx.shape_at(shape, cx.p.zip(is_mirrored, |x, is| is.choose(x.abs(), x)) - offset)
    }

    /// Mirrors one quarter of the ground plane, or of a 2D shape, into the other three.
    #[example = "four = mirror_quadrant(circle(0.25 + 0.06 * four.index) |> translate(0.5)); render four"]
    #[steady = true]
    #[provides(index: Number = "the quarter, from 0 to 3: 1 more if X is negative, and 2 more if the other axis is")]
    #[provides(sides | sign: Vector2 = "1 or -1 on each of the two axes")]
    fn mirror_quadrant(cx, shape: Shape [reads("index sides")]) -> Shape {
        let q = round_plane(cx);
        cx.provide("index", q.x.less(0.0) + q.y.less(0.0) * 2.0);
        cx.provide("sides", q.map(Num::side));
        cx.shape_at(shape, with_round_plane(cx, q.abs()))
    }

    /// Mirrors in the axes and diagonals of the ground plane, or of a 2D shape. The eighth that is
    /// kept lies along +X.
    #[example = "heart(0.55) |> translate((0.8, 0.33)) |> mirror_octant"]
    #[steady = true]
    #[provides(index: Number = "the eighth, from 0 to 7: as for `mirror_quadrant`, and 4 more past the diagonal")]
    #[provides(sides | sign: Vector2 = "1 or -1 on each of the two axes")]
    fn mirror_octant(cx, shape: Shape [reads("index sides")]) -> Shape {
        let q = round_plane(cx);
        cx.provide("index", q.x.less(0.0) + q.y.less(0.0) * 2.0 + q.x.abs().less(q.y.abs()) * 4.0);
        cx.provide("sides", q.map(Num::side));
        cx.shape_at(shape, with_round_plane(cx, v2(q.abs().greatest(), q.abs().least())))
    }

    /// Mirrors half a wedge `count` times round Y, or round the origin in 2D. What is kept starts
    /// on +Z, or +Y in 2D, and opens towards +X.
    #[example = "polyline([(0, 0.2), (0.25, 0.6), (0, 1), (0, 0.5)], 0.07) |> kaleidoscope(6)"]
    #[steady = true]
    fn kaleidoscope(cx, shape: Shape, count: Count [within(1, 4096)]) -> Shape {
        shape_round(cx, shape, folded_wedge(round_plane(cx), count))
    }

    /// Repeats a shape without end, in cells of `size`. A size of 0 leaves that axis alone.
    #[example = "grid = repeat(sphere(0.1 + 0.1 * hash(grid.cell)), 0.5); render intersect(grid, box(1.5))"]
    #[steady = true]
    #[provides(cell | cellcoord | normcoord | shiftedcellcoord: Point = "`floor(p / size + 0.5)`, or 0 on an axis that is left alone")]
    #[provides(local: Point = "the place in the cell, from -0.5 to 0.5")]
    #[provides(parity: Point = "0 where `cell` is even, and 1 where it is odd")]
    #[provides(tile | tiledquad: Number = "`parity` as a binary number, over the axes that repeat: 0 to 3 for two")]
    fn repeat(cx, shape: Shape [reads("cell local parity tile")], size: Point) -> Shape {
        let cell = cell_of(cx.p, size);
        provide_cell(cx, cx.p, cell, size);
        cx.has_seams();
        cx.shape_at(shape, within_cell(cx.p, size, cell))
    }

    /// Repeats a shape `count` times on each axis, `size` apart, about the origin.
    #[example = "bars = repeat_limited(box((0.3, 0.3 + bars.normcell.x, 0.3)), 0.45, (4, 1, 3)); render bars"]
    #[steady = true]
    #[provides(cell | shiftedcellcoord: Point = "the number of the cell on each axis, from 0")]
    #[provides(normcell | normcoord: Point = "0 in the first cell to 1 in the last")]
    #[provides(centered | cellcoord: Point = "the middle of the cell, over `size`")]
    #[provides(local: Point = "`p / size - centered`")]
    #[provides(parity: Point = "0 where `cell` is even, and 1 where it is odd")]
    #[provides(tile | tiledquad: Number = "`parity` as a binary number, over the axes that repeat: 0 to 3 for two")]
    fn repeat_limited(
        cx,
        shape: Shape [reads("cell normcell centered local parity tile")],
        size: Point,
        count: Point
    ) -> Shape {
        let last = (count.floor() - 1.0).max(0.0);
        let from_first = cx.p + size * last * 0.5;
        let cell = cell_of(from_first, size).max(0.0).min(last);
        provide_cell(cx, from_first, cell, size);
        cx.provide("normcell", cell / last);
        cx.provide("centered", cell - last * 0.5);
        cx.has_seams();
        cx.shape_at(shape, from_first - size * cell)
    }

    /// Repeats a shape without end, mirrored in every other cell, so that the cells always meet.
    #[example = "intersect(segment(-0.3, 0.3, 0.08) |> repeat_mirrored(0.4), circle(1))"]
    #[steady = true]
    #[provides(cell | cellcoord | normcoord | shiftedcellcoord: Point = "`floor(p / size + 0.5)`, or 0 on an axis that is left alone")]
    #[provides(local: Point = "the place in the cell, from -0.5 to 0.5, before mirroring")]
    #[provides(parity: Point = "0 where `cell` is even, and 1 where it is odd")]
    #[provides(tile | tiledquad: Number = "`parity` as a binary number, over the axes that repeat: 0 to 3 for two")]
    fn repeat_mirrored(cx, shape: Shape [reads("cell local parity tile")], size: Point) -> Shape {
        provide_cell(cx, cx.p, cell_of(cx.p, size), size);
        let zigzag = |x: Num, size: Num| {
            size.choose(from_multiple(x + size.abs() * 0.5, size * 2.0) - size.abs() * 0.5, x)
        };
        cx.shape_at(shape, cx.p.zip(size, zigzag))
    }

    /// Repeats a shape without end, and lets it reach half way into the neighbouring cells. It
    /// evaluates two cells on each axis that repeats.
    #[example = "foam = repeat_overlapping(sphere(0.12 + 0.2 * hash(foam.cell)), (0.4, 0, 0.4), smooth: 0.05); render intersect(foam, box(2))"]
    #[steady = true]
    #[provides(cell: Point = "the cell that the copy belongs to")]
    fn repeat_overlapping(cx, shape: Shape [reads("cell"), repeats(8)], size: Point; smooth: Number = 0) -> Shape {
        let first = (cx.p / size).floor();
        let repeats = size.to_array().map(|size| size.constant() != Some(0.0));
        let corners = (0..8).map(|corner| [0, 1, 2].map(|axis| corner >> axis & 1 == 1));
        let corners = corners.filter(|corner| (0..3).all(|axis| repeats[axis] || !corner[axis]));
        cx.has_seams();
        let copy = |cx: &mut Context, corner: [bool; 3]| {
            let step = size.zip(corner.map(f32::from), |size, step| size.choose(step, 0.0));
            cx.provide("cell", first + step);
            cx.shape_at(shape, cx.p - size * (first + step))
        };
        fold(cx, corners, copy, |cx, a, b| cx.union(a, b, smooth))
    }

    /// Repeats a shape without end along a line, each copy `step` from the last.
    #[example = "intersect(box((0.5, 0.1, 1)) |> repeat_along((0.3, 0.25, 0)), sphere(1.3))"]
    #[steady = true]
    #[provides(cell: Number = "the number of the copy")]
    fn repeat_along(cx, shape: Shape [reads("cell")], step: Point) -> Shape {
        let cell = (cx.p.dot(step) / step.dot(step)).nearest();
        cx.provide("cell", cell);
        cx.has_seams();
        cx.shape_at(shape, cx.p - step * cell)
    }

    /// Repeats a shape without end on a honeycomb, `size` apart, over the ground plane or in 2D.
    #[example = "comb = repeat_hexagonal(prism(6, 0.2, 0.2 + 0.5 * hash(comb.cell)), 0.4); render intersect(comb, pillar(1))"]
    #[steady = true]
    #[provides(cell: Vector2 = "two whole numbers that identify the cell")]
    fn repeat_hexagonal(cx, shape: Shape [reads("cell")], size: Number) -> Shape {
        let q = round_plane(cx);
        let (cell, local) = honeycomb(q / size);
        cx.provide("cell", cell);
        cx.has_seams();
        cx.shape_at(shape, with_round_plane(cx, q.unless(size, local * size)))
    }

    /// Repeats a wedge `count` times round Y, or round the origin in 2D. The wedge is centred on
    /// +Z, or +Y in 2D, and the shape is moved `radius` that way.
    #[example = "crown = repeat_polar(box((0.25, 0.3 + crown.normindex, 0.25)), 12, radius: 0.9); render crown"]
    #[steady = true]
    #[provides(index | step: Number = "the number of the wedge, from 0, towards +X")]
    #[provides(normindex | normstep: Number = "`index / max(count - 1, 1)`")]
    #[provides(angle | globalangle: Number = "the angle of `p` from the middle of the first wedge")]
    #[provides(normangle | normglobalangle: Number = "`angle / TAU + 0.5`")]
    #[provides(local: Number = "the place across the wedge, from -0.5 to 0.5")]
    #[provides(normlocalangle: Number = "`local + 0.5`")]
    #[provides(centerdist: Number = "the distance from the axis")]
    fn repeat_polar(
        cx,
        shape: Shape [reads("index normindex angle normangle local normlocalangle centerdist")],
        count: Count [within(1, 4096)];
        radius: Lazy<Number> = 0 [reads("index normindex angle normangle local normlocalangle centerdist")]
    ) -> Shape {
        let (q, wedge) = (round_plane(cx), TAU / count as f32);
        let wedges = provide_angles(cx, q) / wedge;
        let local = (wedges - wedges.nearest()).clamp(-0.5, 0.5);
        let index = wedges.nearest() + wedges.nearest().less(0.0) * count as f32;
        let index = index.less(count as f32).choose(index, 0.0);
        cx.provide("index", index);
        cx.provide("normindex", normalised(index, count));
        cx.provide("local", local);
        cx.provide("normlocalangle", local + 0.5);
        cx.provide("centerdist", q.length());
        cx.has_seams();
        let (direction, radius) = (V2::from_angle(local * wedge), cx.get(radius));
        let seen = v2(direction.y, direction.x) * q.length() - v2(0.0, radius);
        let axes = [true, cx.is_flat(), !cx.is_flat()];
        cx.shape_turned(shape, with_round_plane(cx, seen), axes, q.length() - radius.abs())
    }
}
