//! Booleans, and the ways to blend them.

use super::*;

/// Evaluates shapes and joins them from the left.
fn fold(
    cx: &mut Context,
    shapes: Vec<Later<Body>>,
    join: impl Fn(&mut Context, Body, Body) -> Body,
) -> Body {
    let mut whole = None;
    for shape in shapes {
        let body = cx.shape(shape);
        whole = Some(whole.map_or(body, |whole| join(cx, whole, body)));
    }
    whole.unwrap_or(Num::from(FAR).into())
}

operators! {
    pub(super) static BOOLEANS;

    /// Everything that is in any of the shapes, folded from the left. Seams are filled where the
    /// distances differ by less than `smooth`.
    #[example = "union(box(1.2), sphere(0.6) |> translate(0.5), smooth: 0.3)"]
    #[steady = true]
    fn union(cx, shapes: Shapes; smooth: Number = 0) -> Shape {
        fold(cx, shapes, |cx, a, b| cx.union(a, b, smooth))
    }

    /// What is in all of the shapes.
    #[example = "intersect(box(1.5), sphere(1), smooth: 0.1)"]
    #[steady = true]
    fn intersect(cx, shapes: Shapes; smooth: Number = 0) -> Shape {
        fold(cx, shapes, |cx, a, b| cx.subtract(a, b.inverted(), smooth))
    }

    /// The first shape, with the others cut out of it.
    #[example = "subtract(box(1.5), sphere(0.95), smooth: 0.05)"]
    #[steady = true]
    fn subtract(cx, shapes: Shapes; smooth: Number = 0) -> Shape {
        fold(cx, shapes, |cx, a, b| cx.subtract(a, b, smooth))
    }
}
