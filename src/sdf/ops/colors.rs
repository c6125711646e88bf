//! Colours. All give linear RGB.

use std::f32::consts::TAU;

use super::{geometry::*, *};

fn linear(srgb: V3) -> V3 {
    srgb.map(|c| {
        c.greater(0.04045)
            .choose(((c + 0.055) / 1.055).pow(2.4), c / 12.92)
    })
}

operators! {
    pub(super) static COLORS;

    /// Runs through `colors` in equal steps as `at` goes from 0 to 1.
    #[example = "color_ramp(p.x * 0.5 + 0.5, [(0.02, 0, 0.2), (0.9, 0.1, 0.05), (1, 0.9, 0.3)])"]
    fn color_ramp(cx, at: Number, colors: List<Vector3>) -> Vector3 {
        let place = at * (colors.len() - 1) as f32;
        let later = colors[1..].iter().enumerate();
        later.fold(colors[0], |earlier, (index, &color)| earlier.mix(color, (place - index as f32).saturate()))
    }

    /// A colour as a picker's sRGB gives it, with components from 0 to 1.
    #[example = "srgb((1, 0.5, 0.2) * (p.x * 0.5 + 0.5))"]
    fn srgb(cx, color: Vector3) -> Vector3 {
        linear(color)
    }

    /// A colour by hue, saturation and value, as in a picker. Hue goes round once from 0 to 1.
    #[example = "hsv(p.x * 0.5, saturation: p.y * 0.5 + 0.5)"]
    fn hsv(cx, hue: Number; saturation: Number = 1, value: Number = 1) -> Vector3 {
        let pure = (v3(0.0, -1.0, -2.0) / 3.0 + hue).map(|x| (2.0 - from_multiple(x, Num::ONE) * 6.0).saturate());
        linear(V3::from(1.0).mix(pure, saturation.saturate()) * value)
    }

    /// A smooth loop of colours: `base + amplitude * cos(TAU * (frequency * at + phase))`.
    #[example = "palette(p.x * 0.5)"]
    fn palette(
        cx,
        at: Number;
        base: Vector3 = 0.5,
        amplitude: Vector3 = 0.5,
        frequency: Vector3 = 1,
        phase: Vector3 = (0, 0.15, 0.3)
    ) -> Vector3 {
        base + amplitude * ((frequency * at + phase) * TAU).map(Num::cos)
    }

    /// How bright a colour looks.
    #[example = "luminance(hsv(p.x * 0.5))"]
    fn luminance(cx, color: Vector3) -> Number {
        color.dot(v3(0.2126, 0.7152, 0.0722))
    }
}
