//! Materials, and the fields that only they can read.

use super::*;

operators! {
    pub(super) static MATERIALS;

    /// Sets what a shape is made of. The inputs mean what `StandardMaterial`'s do, and colours are
    /// linear RGB. Of each property, the innermost setting wins. The inputs may read any provider
    /// inside `shape`, and get the values of its occurrence nearest to the hit.
    #[example = "sphere(1) |> material(color: (0.9, 0.5, 0.1), metallic: 0.5, roughness: 0.3)"]
    #[steady = true]
    fn material(
        cx,
        shape: Shape;
        color: Maybe<Lazy<Vec3>> = none [paints("shape")],
        metallic: Maybe<Lazy<Number>> = none [paints("shape")],
        roughness: Maybe<Lazy<Number>> = none [paints("shape")],
        emissive: Maybe<Lazy<Vec3>> = none [paints("shape")],
        reflectance: Maybe<Lazy<Number>> = none [paints("shape")],
        clearcoat: Maybe<Lazy<Number>> = none [paints("shape")],
        clearcoat_roughness: Maybe<Lazy<Number>> = none [paints("shape")]
    ) -> Shape {
        let body = cx.shape(shape);
        let [color, emissive] = [color, emissive].map(|colour| {
            colour.map_or([None; 3], |colour| cx.get(colour).to_array().map(Some))
        });
        let mut number = |input: Option<Later<Number>>| input.map(|input| cx.get(input));
        let paint = Surface {
            color,
            metallic: number(metallic),
            roughness: number(roughness),
            emissive,
            reflectance: number(reflectance),
            clearcoat: number(clearcoat),
            clearcoat_roughness: number(clearcoat_roughness),
        };
        cx.paint(body, paint)
    }
}
