//! What `+`, `-` and `select` mean for shapes. They are not called by name.

use super::*;

const SHAPE: Input = Input::new::<Shape>("shape", None);
const AMOUNT: Input = Input::new::<Number>("amount", None);

const fn sign(
    name: &'static str,
    inputs: &'static [Input],
    build: fn(&mut Context) -> Outcome,
) -> Operator {
    Operator {
        name,
        doc: "",
        example: "",
        inputs,
        variables: &[],
        output: Kind::Shape,
        steady: true,
        build,
    }
}

fn shape(cx: &mut Context, index: usize) -> Body {
    cx.shape(cx.later(index))
}

fn displaced(cx: &mut Context, sign: f32) -> Outcome {
    let amount = Number::read(cx, 1) * sign;
    Outcome::Shape(shape(cx, 0).map(|distance| distance + amount))
}

pub(crate) static PLUS: Operator = sign("+", &[SHAPE, AMOUNT], |cx| displaced(cx, 1.0));
pub(crate) static MINUS: Operator = sign("-", &[SHAPE, AMOUNT], |cx| displaced(cx, -1.0));
pub(crate) static SELECT: Operator = sign(
    "select",
    &[
        SHAPE,
        Input::new::<Shape>("other", None),
        Input::new::<Number>("condition", None),
    ],
    |cx| {
        let (no, yes, condition) = (shape(cx, 0), shape(cx, 1), Number::read(cx, 2));
        Outcome::Shape(cx.choose(condition, yes, no))
    },
);
