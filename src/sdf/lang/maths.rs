//! The signs and the functions of plain arithmetic, which follow WGSL's.

use std::f32::consts::{LN_2, LOG2_E, PI};

use crate::sdf::{
    ir::{Num, V3, v3},
    ops::Value,
};

#[derive(Clone, Copy)]
pub(super) enum Rule {
    /// Applied to each component. Numbers widen to the width of any vector.
    Each(fn([Num; 3]) -> Num),
    /// From vectors of one width to a number.
    Measure(fn([V3; 3]) -> Num),
    /// From vectors of one width to another.
    Whole(fn([V3; 3]) -> V3),
    /// From two vectors of three components to a third.
    Cross,
    /// From a number or vector, and a number as a seed, to a number.
    Hash,
}

pub(super) struct Function {
    pub name: &'static str,
    /// How many arguments it takes, at least and at most.
    pub arity: (usize, usize),
    pub rule: Rule,
}

impl Function {
    pub fn find(name: &str, arguments: usize) -> Option<&'static Self> {
        let mut named = FUNCTIONS.iter().filter(|function| function.name == name);
        let first = named.next()?;
        Some(
            named
                .find(|other| other.arity.0 == arguments)
                .unwrap_or(first),
        )
    }

    /// The names that can be written as calls.
    pub fn names() -> impl Iterator<Item = &'static str> {
        let names = FUNCTIONS.iter().map(|function| function.name);
        names.filter(|name| name.starts_with(char::is_alphabetic))
    }

    pub fn apply(&self, args: &[Value]) -> Value {
        let width = args.iter().map(|arg| arg.width()).max().unwrap_or(1);
        let arg = |index: usize| args.get(index).copied().unwrap_or(Num::ZERO.into());
        let vectors = || [0, 1, 2].map(|index| arg(index).widened(width).padded());
        match self.rule {
            Rule::Each(each) => Value::from_fn(width, |lane| {
                each([0, 1, 2].map(|index| arg(index).lane(lane)))
            }),
            Rule::Measure(measure) => measure(vectors()).into(),
            Rule::Whole(whole) => Value::from(whole(vectors())).narrowed(width),
            Rule::Cross => (arg(0).widened(3).padded().cross(arg(1).widened(3).padded())).into(),
            Rule::Hash => seeded_hash(arg(0).padded(), arg(1).lane(0)).into(),
        }
    }
}

/// A pseudo-random number in `0..1`. Each whole `seed` gives an unrelated set of them.
pub(crate) fn seeded_hash(at: V3, seed: impl Into<Num>) -> Num {
    (at + v3(157.0, 113.0, 271.0) * seed.into()).hash()
}

fn trunc(x: Num) -> Num {
    x.abs().floor() * x.side()
}

/// It has the sign of `a`, as in WGSL, and is 0 where `b` is.
fn remainder(a: Num, b: Num) -> Num {
    // The clamp also tells interval arithmetic the range.
    (a - b * trunc(a / b)).clamp(-b.abs(), b.abs())
}

/// Halves go to the even neighbour, as in WGSL.
fn round(x: Num) -> Num {
    let up = x.nearest();
    (up - x - 0.5).choose(up, (up * 0.5).floor() * 2.0)
}

fn differs(a: Num, b: Num) -> Num {
    a.less(b) + b.less(a)
}

fn truth(x: Num) -> Num {
    x.choose(1.0, 0.0)
}

fn tanh(x: Num) -> Num {
    1.0 - 2.0 / ((x.clamp(-20.0, 20.0) * 2.0).exp() + 1.0)
}

fn refract([ray, normal, ratio]: [V3; 3]) -> V3 {
    let (cosine, ratio) = (normal.dot(ray), ratio.x);
    let k = 1.0 - ratio.square() * (1.0 - cosine.square());
    (ray * ratio - normal * (ratio * cosine + k.sqrt())).unless(k.less(0.0), V3::ZERO)
}

const fn function(name: &'static str, arguments: usize, rule: Rule) -> Function {
    let arity = (arguments, arguments);
    Function { name, arity, rule }
}

const fn each(name: &'static str, arguments: usize, each: fn([Num; 3]) -> Num) -> Function {
    function(name, arguments, Rule::Each(each))
}

static FUNCTIONS: &[Function] = &[
    each("+", 2, |[a, b, _]| a + b),
    each("-", 2, |[a, b, _]| a - b),
    each("-", 1, |[a, ..]| -a),
    each("*", 2, |[a, b, _]| a * b),
    each("/", 2, |[a, b, _]| a / b),
    each("%", 2, |[a, b, _]| remainder(a, b)),
    each("<", 2, |[a, b, _]| a.less(b)),
    each(">", 2, |[a, b, _]| b.less(a)),
    each("<=", 2, |[a, b, _]| 1.0 - b.less(a)),
    each(">=", 2, |[a, b, _]| 1.0 - a.less(b)),
    each("==", 2, |[a, b, _]| 1.0 - differs(a, b)),
    each("!=", 2, |[a, b, _]| differs(a, b)),
    each("&&", 2, |[a, b, _]| a.choose(truth(b), 0.0)),
    each("||", 2, |[a, b, _]| a.choose(1.0, truth(b))),
    each("!", 1, |[a, ..]| a.choose(0.0, 1.0)),
    each("abs", 1, |[x, ..]| x.abs()),
    each("acos", 1, |[x, ..]| x.acos()),
    each("acosh", 1, |[x, ..]| (x + (x.square() - 1.0).sqrt()).ln()),
    each("asin", 1, |[x, ..]| x.atan2(((1.0 - x) * (1.0 + x)).sqrt())),
    each("asinh", 1, |[x, ..]| {
        (x.abs() + (x.square() + 1.0).sqrt()).ln() * x.side()
    }),
    each("atan", 1, |[x, ..]| x.atan2(1.0)),
    each("atan2", 2, |[y, x, _]| y.atan2(x)),
    each("atanh", 1, |[x, ..]| {
        ((1.0 + x).ln() - (1.0 - x).ln()) * 0.5
    }),
    each("ceil", 1, |[x, ..]| -(-x).floor()),
    each("clamp", 3, |[x, low, high]| x.clamp(low, high)),
    each("cos", 1, |[x, ..]| x.cos()),
    each("cosh", 1, |[x, ..]| (x.exp() + (-x).exp()) * 0.5),
    function("cross", 2, Rule::Cross),
    each("degrees", 1, |[x, ..]| x * (180.0 / PI)),
    function("distance", 2, Rule::Measure(|[a, b, _]| (a - b).length())),
    function("dot", 2, Rule::Measure(|[a, b, _]| a.dot(b))),
    each("exp", 1, |[x, ..]| x.exp()),
    each("exp2", 1, |[x, ..]| match x.constant() {
        Some(power) => power.exp2().into(),
        None => (x * LN_2).exp(),
    }),
    each("floor", 1, |[x, ..]| x.floor()),
    each("fma", 3, |[a, b, c]| a * b + c),
    each("fract", 1, |[x, ..]| x.fract()),
    Function {
        name: "hash",
        arity: (1, 2),
        rule: Rule::Hash,
    },
    each("inverseSqrt", 1, |[x, ..]| 1.0 / x.sqrt()),
    function("length", 1, Rule::Measure(|[a, ..]| a.length())),
    each("log", 1, |[x, ..]| x.ln()),
    each("log2", 1, |[x, ..]| match x.constant() {
        Some(value) if value > 0.0 => value.log2().into(),
        _ => x.ln() * LOG2_E,
    }),
    each("max", 2, |[a, b, _]| a.max(b)),
    each("min", 2, |[a, b, _]| a.min(b)),
    each("mix", 3, |[a, b, t]| a.mix(b, t)),
    function("normalize", 1, Rule::Whole(|[a, ..]| a.normalize())),
    each("pow", 2, |[base, power, _]| base.pow(power)),
    each("radians", 1, |[x, ..]| x * (PI / 180.0)),
    function(
        "reflect",
        2,
        Rule::Whole(|[ray, normal, _]| ray - normal * (normal.dot(ray) * 2.0)),
    ),
    function("refract", 3, Rule::Whole(refract)),
    each("round", 1, |[x, ..]| round(x)),
    each("saturate", 1, |[x, ..]| x.saturate()),
    each("select", 3, |[no, yes, when]| when.choose(yes, no)),
    each("sign", 1, |[x, ..]| x.greater(0.0) - x.less(0.0)),
    each("sin", 1, |[x, ..]| x.sin()),
    each("sinh", 1, |[x, ..]| (x.exp() - (-x).exp()) * 0.5),
    each("smoothstep", 3, |[from, to, x]| x.smoothstep(from, to)),
    each("sqrt", 1, |[x, ..]| x.sqrt()),
    each("step", 2, |[edge, x, _]| 1.0 - x.less(edge)),
    each("tan", 1, |[x, ..]| x.sin() / x.cos()),
    each("tanh", 1, |[x, ..]| tanh(x)),
    each("trunc", 1, |[x, ..]| trunc(x)),
];
