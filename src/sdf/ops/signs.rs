//! What `+`, `-` and `select` mean for shapes. They are not called by name.

use super::*;

operators! {
    pub(crate) static SIGNS;

    #[example = "sphere(1) + 0.1"]
    #[steady = true]
    fn plus(cx, shape: Shape, amount: Number) -> Shape {
        cx.shape(shape).map(|distance| distance + amount)
    }

    #[example = "sphere(1) - 0.1"]
    #[steady = true]
    fn minus(cx, shape: Shape, amount: Number) -> Shape {
        cx.shape(shape).map(|distance| distance - amount)
    }

    #[example = "select(sphere(1), box(1), time > 1)"]
    #[steady = true]
    fn select(cx, no: Shape, yes: Shape, condition: Number) -> Shape {
        let (no, yes) = (cx.shape(no), cx.shape(yes));
        cx.choose(condition, yes, no)
    }
}
