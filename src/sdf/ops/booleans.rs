//! Booleans, and the ways to blend them.

use std::f32::consts::{FRAC_1_SQRT_2, SQRT_2};

use super::{geometry::*, *};

/// Evaluates shapes and joins them from the left.
fn joined(
    cx: &mut Context,
    shapes: Vec<Later<Body>>,
    join: impl FnMut(&mut Context, Body, Body) -> Body,
) -> Body {
    fold(cx, shapes, |cx, shape| cx.shape(shape), join)
}

#[derive(Clone, Copy)]
enum Boolean {
    Union,
    Intersect,
    Subtract,
}

/// What fills the seam of a union, out to a given size.
#[derive(Clone, Copy)]
enum Fillet {
    Round,
    Chamfer,
    Stairs(u32),
    Columns(u32),
}

impl Fillet {
    fn union(self, a: Num, b: Num, size: Num) -> Num {
        let to_chamfer = (a + b - size) * FRAC_1_SQRT_2;
        match self {
            Self::Round => a.min(b).max(size) - (V2::from(size) - v2(a, b)).max(0.0).length(),
            Self::Chamfer => a.min(b).min(to_chamfer),
            Self::Stairs(steps) => {
                let rise = size / (steps + 1) as f32;
                let zigzag = from_multiple(a - b + size, rise * 2.0);
                a.min(b).min((a + b - size + zigzag) * 0.5)
            }
            Self::Columns(columns) => {
                let (half, width) = (size * FRAC_1_SQRT_2, size * SQRT_2 / columns as f32);
                let along = ((a - b) * FRAC_1_SQRT_2).abs();
                let past_last = (along - half + width * 0.5).max(0.0);
                let across = from_multiple(along + half + width * 0.5, width).max(past_last);
                a.min(b)
                    .min(to_chamfer)
                    .min(v2(across, to_chamfer).length() - width * 0.5)
            }
        }
    }

    fn join(self, cx: &mut Context, boolean: Boolean, shapes: Vec<Later<Body>>, size: Num) -> Body {
        let size = size.max(0.0);
        let union = |cx: &mut Context, a: Body, b: Body, is_cut| {
            cx.join(a, b, self.union(a.distance, b.distance, size), size, is_cut)
        };
        joined(cx, shapes, |cx, a, b| match boolean {
            Boolean::Union => union(cx, a, b, false),
            Boolean::Intersect => union(cx, a.inverted(), b.inverted(), true).inverted(),
            Boolean::Subtract => union(cx, a.inverted(), b, true).inverted(),
        })
    }
}

operators! {
    pub(super) static BOOLEANS;

    /// Everything that is in any of the shapes, folded from the left. Seams are filled where the
    /// distances differ by less than `smooth`.
    #[example = "union(box(1.2), sphere(0.6) |> translate(0.5), smooth: 0.3)"]
    #[steady = true]
    fn union(cx, shapes: Shapes; smooth: Number = 0) -> Shape {
        joined(cx, shapes, |cx, a, b| cx.union(a, b, smooth))
    }

    /// What is in all of the shapes.
    #[example = "intersect(box(1.5), sphere(1), smooth: 0.1)"]
    #[steady = true]
    fn intersect(cx, shapes: Shapes; smooth: Number = 0) -> Shape {
        joined(cx, shapes, |cx, a, b| cx.subtract(a, b.inverted(), smooth))
    }

    /// The first shape, with the others cut out of it.
    #[example = "subtract(box(1.5), sphere(0.95), smooth: 0.05)"]
    #[steady = true]
    fn subtract(cx, shapes: Shapes; smooth: Number = 0) -> Shape {
        joined(cx, shapes, |cx, a, b| cx.subtract(a, b, smooth))
    }

    /// A union whose edges are filled by a quarter circle, reaching `size` along each surface.
    #[example = "union_round(box((1.8, 0.4, 1.8)), cylinder(0.35, 1.2) |> translate((0, 0.4, 0)), size: 0.3)"]
    fn union_round(cx, shapes: Shapes, size: Number) -> Shape {
        Fillet::Round.join(cx, Boolean::Union, shapes, size)
    }

    /// An intersection whose edges are trimmed to a quarter circle, reaching `size` along each surface.
    #[example = "intersect_round(pillar(1), slab(1.2), size: 0.3)"]
    fn intersect_round(cx, shapes: Shapes, size: Number) -> Shape {
        Fillet::Round.join(cx, Boolean::Intersect, shapes, size)
    }

    /// A subtraction whose edges are trimmed to a quarter circle, reaching `size` along each surface.
    #[example = "subtract_round(box((1.8, 0.9, 1.8)), pillar(0.35), size: 0.3)"]
    fn subtract_round(cx, shapes: Shapes, size: Number) -> Shape {
        Fillet::Round.join(cx, Boolean::Subtract, shapes, size)
    }

    /// A union whose edges are filled by a flat bevel, reaching `size` along each surface.
    #[example = "union_chamfer(box((1.8, 0.4, 1.8)), cylinder(0.35, 1.2) |> translate((0, 0.4, 0)), size: 0.3)"]
    fn union_chamfer(cx, shapes: Shapes, size: Number) -> Shape {
        Fillet::Chamfer.join(cx, Boolean::Union, shapes, size)
    }

    /// An intersection whose edges are trimmed to a flat bevel, reaching `size` along each surface.
    #[example = "intersect_chamfer(pillar(1), slab(1.2), size: 0.3)"]
    fn intersect_chamfer(cx, shapes: Shapes, size: Number) -> Shape {
        Fillet::Chamfer.join(cx, Boolean::Intersect, shapes, size)
    }

    /// A subtraction whose edges are trimmed to a flat bevel, reaching `size` along each surface.
    #[example = "subtract_chamfer(box((1.8, 0.9, 1.8)), pillar(0.35), size: 0.3)"]
    fn subtract_chamfer(cx, shapes: Shapes, size: Number) -> Shape {
        Fillet::Chamfer.join(cx, Boolean::Subtract, shapes, size)
    }

    /// A union whose edges are filled by `steps` steps, reaching `size` along each surface.
    #[example = "union_stairs(box((1.8, 0.4, 1.8)), cylinder(0.35, 1.2) |> translate((0, 0.4, 0)), size: 0.3)"]
    #[steady = true]
    fn union_stairs(cx, shapes: Shapes, size: Number; steps: Count = 3 [within(1, 64)]) -> Shape {
        Fillet::Stairs(steps).join(cx, Boolean::Union, shapes, size)
    }

    /// An intersection whose edges are trimmed to `steps` steps, reaching `size` along each surface.
    #[example = "intersect_stairs(pillar(1), slab(1.2), size: 0.3)"]
    #[steady = true]
    fn intersect_stairs(cx, shapes: Shapes, size: Number; steps: Count = 3 [within(1, 64)]) -> Shape {
        Fillet::Stairs(steps).join(cx, Boolean::Intersect, shapes, size)
    }

    /// A subtraction whose edges are trimmed to `steps` steps, reaching `size` along each surface.
    #[example = "subtract_stairs(box((1.8, 0.9, 1.8)), pillar(0.35), size: 0.3)"]
    #[steady = true]
    fn subtract_stairs(cx, shapes: Shapes, size: Number; steps: Count = 3 [within(1, 64)]) -> Shape {
        Fillet::Stairs(steps).join(cx, Boolean::Subtract, shapes, size)
    }

    /// A union whose edges are filled by a row of `columns` beads, reaching `size` along each surface.
    #[example = "union_columns(box((1.8, 0.4, 1.8)), cylinder(0.35, 1.2) |> translate((0, 0.4, 0)), size: 0.3)"]
    fn union_columns(cx, shapes: Shapes, size: Number; columns: Count = 3 [within(1, 64)]) -> Shape {
        Fillet::Columns(columns).join(cx, Boolean::Union, shapes, size)
    }

    /// An intersection whose edges are trimmed to a row of `columns` beads, reaching `size` along each surface.
    #[example = "intersect_columns(pillar(1), slab(1.2), size: 0.3)"]
    fn intersect_columns(cx, shapes: Shapes, size: Number; columns: Count = 3 [within(1, 64)]) -> Shape {
        Fillet::Columns(columns).join(cx, Boolean::Intersect, shapes, size)
    }

    /// A subtraction whose edges are trimmed to a row of `columns` beads, reaching `size` along each surface.
    #[example = "subtract_columns(box((1.8, 0.9, 1.8)), pillar(0.35), size: 0.3)"]
    fn subtract_columns(cx, shapes: Shapes, size: Number; columns: Count = 3 [within(1, 64)]) -> Shape {
        Fillet::Columns(columns).join(cx, Boolean::Subtract, shapes, size)
    }

    /// What is in one shape or the other, but not in both.
    #[example = "exclusive(circle(0.7) |> translate((-0.35, 0)), rectangle(1.1) |> translate((0.4, 0)))"]
    #[steady = true]
    fn exclusive(cx, a: Shape, b: Shape) -> Shape {
        let (a, b) = (cx.shape(a), cx.shape(b));
        cx.union(a, b, 0.0).map(|either| either.max(-a.distance.max(b.distance)))
    }

    /// From the shape and material of `a`, where `amount` is 0, to those of `b`, where it is 1.
    #[example = "morph(box(1.4), torus(0.8, 0.3), 0.5)"]
    #[steady = true]
    fn morph(cx, a: Shape, b: Shape, amount: Number) -> Shape {
        let (a, b) = (cx.shape(a), cx.shape(b));
        cx.morph(a, b, amount.saturate())
    }

    /// One of the shapes, by an `index` from 0 that is rounded to the nearest.
    #[example = "row = clone_linear(switch(sphere(0.35), box(0.6), cone(0.35, 0.7), index: row.index), 3, (0.8, 0, 0)); render row"]
    #[steady = true]
    fn switch(cx, shapes: Shapes, index: Number) -> Shape {
        let mut place = 0.0;
        joined(cx, shapes, |cx, earlier, later| {
            place += 1.0;
            cx.choose(index.less(place - 0.5), earlier, later)
        })
    }

    /// Cuts a square channel in `shape` where the surface of `along` crosses it.
    #[example = "groove(sphere(1), box((3, 0.7, 3)), 0.15, 0.12)"]
    #[steady = true]
    fn groove(cx, shape: Shape, along: Shape, width: Number, depth: Number) -> Shape {
        let (body, along) = (cx.shape(shape), cx.shape(along));
        let cutter = along.map(|to| (to.abs() - width * 0.5).max(-body.distance - depth));
        cx.subtract(body, cutter, 0.0)
    }

    /// Raises a square ridge on `shape` where the surface of `along` crosses it.
    #[example = "ridge(sphere(0.9), box((3, 0.7, 3)), 0.15, 0.1)"]
    #[steady = true]
    fn ridge(cx, shape: Shape, along: Shape, width: Number, height: Number) -> Shape {
        let (body, along) = (cx.shape(shape), cx.shape(along));
        let raised = along.map(|to| (to.abs() - width * 0.5).max(body.distance - height));
        cx.union(body, raised, 0.0)
    }

    /// Cuts a V in `shape` where the surface of `along` crosses it.
    #[example = "engrave(box(1.5), sphere(0.92), 0.08)"]
    fn engrave(cx, shape: Shape, along: Shape, depth: Number) -> Shape {
        let (body, along) = (cx.shape(shape), cx.shape(along));
        let cutter = along.map(|to| (to.abs() - body.distance - depth) * FRAC_1_SQRT_2);
        cx.subtract(body, cutter, 0.0)
    }

    /// A tube along the line where two surfaces cross, with the material of the first.
    #[example = "pipe(box(1.5), sphere(0.98), 0.07)"]
    fn pipe(cx, a: Shape, b: Shape, radius: Number) -> Shape {
        let (a, b) = (cx.shape(a), cx.shape(b));
        a.map(|distance| v2(distance, b.distance).length() - radius)
    }

    /// `shape`, which must lie inside `bound`. It changes no surface, but gives bounds to a shape
    /// whose own cannot be worked out.
    #[example = "bounded(solid(length(p + 0.1 * sin(p.yzx * 6)) - 0.8), sphere(1.1))"]
    #[steady = true]
    fn bounded(cx, shape: Shape, bound: Shape) -> Shape {
        let (body, bound) = (cx.shape(shape), cx.shape(bound));
        cx.subtract(body, Body::from(-bound.distance), 0.0)
    }
}
