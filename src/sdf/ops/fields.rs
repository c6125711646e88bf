//! Fields: numbers and vectors that vary.

use std::f32::consts::TAU;

use super::{geometry::*, *};

operators! {
    pub(super) static FIELDS;

    /// `offset + amplitude * sin(TAU * at / period)`.
    #[example = "wave(p.x, period: 0.5, amplitude: 0.5, offset: 0.5)"]
    fn wave(cx, at: Number; period: Number = 1, amplitude: Number = 1, offset: Number = 0) -> Number {
        offset + amplitude * (at / period * TAU).sin()
    }

    /// As `wave`, with straight lines between the same crests.
    #[example = "triangle_wave(p.x, period: 0.5, amplitude: 0.5, offset: 0.5)"]
    fn triangle_wave(cx, at: Number; period: Number = 1, amplitude: Number = 1, offset: Number = 0) -> Number {
        offset + amplitude * (1.0 - from_multiple(at / period - 0.25, Num::ONE) * 4.0)
    }

    /// As `wave`, but at its crest for the first half of each period, and its trough for the second.
    #[example = "square_wave(p.x, period: 0.5, amplitude: 0.5, offset: 0.5)"]
    fn square_wave(cx, at: Number; period: Number = 1, amplitude: Number = 1, offset: Number = 0) -> Number {
        offset + amplitude * (at / period).fract().less(0.5).choose(1.0, -1.0)
    }

    /// As `wave`, but rising steadily, and dropping half way through each period.
    #[example = "saw_wave(p.x, period: 0.5, amplitude: 0.5, offset: 0.5)"]
    fn saw_wave(cx, at: Number; period: Number = 1, amplitude: Number = 1, offset: Number = 0) -> Number {
        offset + amplitude * ((at / period + 0.5).fract() * 2.0 - 1.0)
    }

    /// The distance from `at` to a point.
    #[example = "point_distance((0.3, 0.3, 0))"]
    fn point_distance(cx, point: Vector3; at: Any = p) -> Number {
        (at.padded() - point).length()
    }

    /// The distance from `at` to the line along `axis` through the point `through`.
    #[example = "axis_distance((1, 2, 0))"]
    fn axis_distance(cx, axis: Vector3; through: Vector3 = 0, at: Any = p) -> Number {
        (at.padded() - through).cross(unit(axis)).length()
    }

    /// Rises from 0 at the point `from` to 1 at the point `to`, and stays level beyond them.
    #[example = "ramp((-0.8, -0.5, 0), (0.8, 0.5, 0))"]
    fn ramp(cx, from: Vector3, to: Vector3; at: Any = p) -> Number {
        at.padded().along_segment(from, to)
    }

    /// 0 below `edge` and 1 above it, easing over a range of `softness`.
    #[example = "threshold(length(p), 0.7, softness: 0.3)"]
    fn threshold(cx, value: Number, edge: Number; softness: Number = 0) -> Number {
        value.smoothstep(edge - softness * 0.5, edge + softness * 0.5)
    }

    /// A smooth hump: 1 at `center`, and 0 from half of `width` away.
    #[example = "pulse(length(p), 0.6, 0.5)"]
    fn pulse(cx, value: Number, center: Number, width: Number) -> Number {
        1.0 - (value - center).abs().smoothstep(0.0, width.abs() * 0.5)
    }

    /// Takes the range `from`, given as `(low, high)`, to the range `to`, in a straight line.
    #[example = "remap(p.x, (-1, 1), (0, 1))"]
    fn remap(cx, value: Number, from: Vector2, to: Vector2) -> Number {
        to.x.mix(to.y, (value - from.x) / (from.y - from.x))
    }

    /// Keeps a value between `low` and `high`: by stopping at them, starting again, or bouncing.
    #[example = "limit(length(p) * 4, 0, 1, \"mirror\")"]
    fn limit(
        cx,
        value: Number,
        low: Number,
        high: Number;
        mode: Choice = "clamp" [of("clamp wrap mirror")]
    ) -> Number {
        let width = high - low;
        match mode {
            "wrap" => low + ((value - low) / width).fract() * width,
            "mirror" => low + from_multiple(value - low, width * 2.0),
            _ => value.clamp(low, high),
        }
    }

    /// Rounds to the nearest multiple of `step`. With `softness`, up to 1, the steps become slopes.
    #[example = "quantize(length(p), 0.2)"]
    fn quantize(cx, value: Number, step: Number; softness: Number = 0) -> Number {
        let (steps, half) = (value / step, softness.saturate() * 0.5);
        let rounded = steps.floor() + steps.fract().smoothstep(0.5 - half, 0.5 + half);
        step.choose(rounded * step, value)
    }

    /// Bends the range from 0 to 1, so that it starts gently, ends gently, or both.
    #[example = "ease(p.x * 0.5 + 0.5)"]
    fn ease(cx, value: Number; mode: Choice = "both" [of("in out both")]) -> Number {
        match mode {
            "in" => value.saturate().square(),
            "out" => 1.0 - (1.0 - value.saturate()).square(),
            _ => value.smoothstep(0.0, 1.0),
        }
    }

    /// One of `values`, by an `index` from 0 that is rounded to the nearest.
    #[example = "pick([0.1, 0.9, 0.4, 0.7], p.x * 2 + 1.5)"]
    fn pick(cx, values: List<Number>, index: Number) -> Number {
        let later = values.iter().enumerate().skip(1);
        later.fold(values[0], |earlier, (place, &value)| {
            index.less(place as f32 - 0.5).choose(earlier, value)
        })
    }
}
