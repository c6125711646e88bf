//! Fields: numbers and vectors that vary.

use std::f32::consts::TAU;

use super::*;

operators! {
    pub(super) static FIELDS;

    /// `offset + amplitude * sin(TAU * at / period)`.
    #[example = "wave(p.x, period: 0.5, amplitude: 0.5, offset: 0.5)"]
    fn wave(cx, at: Number; period: Number = 1, amplitude: Number = 1, offset: Number = 0) -> Number {
        offset + amplitude * (at / period * TAU).sin()
    }
}
