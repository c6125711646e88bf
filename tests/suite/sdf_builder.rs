//! Shapes built in Rust, and operators that an app adds.

use bevy::{
    color::Color,
    math::{Vec2, Vec3},
};
use bevy_strata::sdf::{Operators, Sources, builder::*, compile};

use crate::sdf_language::{RING, assert_field, assert_near, evaluator};

pub mod mine {
    use bevy_strata::sdf::ops::*;

    operators! {
        pub static MINE;

        /// A ball whose radius may depend on the height.
        #[example = "pear(1)"]
        #[provides(height: Number = "`p.y`")]
        fn pear(cx, radius: Lazy<Number> [reads("height")]; lift: Number = (-1)) -> Solid {
            cx.provide("height", cx.p.y);
            (cx.p - v3(0.0, lift, 0.0)).length() - cx.get(radius)
        }
    }
}

#[test]
fn the_builder_makes_the_same_program_as_the_text() {
    let label = Label::new("ring");
    let ripple = wave(torus::normangle(&label))
        .period(0.125)
        .amplitude(0.05)
        .offset(param("thickness", 0.2));
    let ring = rotate(torus(1.0, ripple).named(&label), Vec3::X, 30.0);
    let shape = material(ring)
        .color(Color::linear_rgb(0.9, 0.5, 0.1))
        .metallic(1.0)
        .expr();
    let (built, written) = (shape.compile().unwrap(), compile(RING).unwrap());
    assert_eq!(built.program.insts, written.program.insts);
    assert_eq!(built.parameters, written.parameters);
}

#[test]
fn a_saved_graph_means_the_same() {
    let row = Label::new("row");
    let size = param_in("size", 0.25, 0.0..=1.0);
    let radius = size.clone() * (1.0 + instance::index(&row)) - (-flat_p().y()).abs().min(0.0);
    let disc = translate(circle(radius), vector2(instance::index(&row), 0.0));
    let discs = rotate(instance(disc, 2).named(&row), (), 90.0).expr();
    let shape = union([discs.clone(), translate(discs, Vec2::X).expr()])
        .expr()
        .offset(size);
    assert_field(&shape.to_source(), |p| {
        let to = |x: f32, y: f32| p.truncate().distance(Vec2::new(x, y)) - 0.25 * y;
        to(0.0, 0.0)
            .min(to(0.0, 1.0))
            .min(to(1.0, 0.0))
            .min(to(1.0, 1.0))
    });
    assert_eq!(
        shape.compile().unwrap().parameters[0].range,
        Some(0.0..=1.0)
    );
}

#[test]
fn names_and_strings_stay_what_they_are() {
    let labels = ["p", "a b\nrender box(9)", "", "twin", "twin", "render"].map(Label::new);
    let balls = labels
        .iter()
        .map(|label| sphere(p().y() * 0.0 + 1.0).named(label));
    let shape = material(union(balls.collect::<Vec<_>>())).color(texture("a\", 0))\n.png", 0.0));
    let shape = shape.expr().compile().unwrap();
    assert_near(evaluator(&shape).distance(Vec3::ZERO), -1.0);
    assert!(shape.textures[0].ends_with(".png"));
}

#[test]
fn the_rules_for_variables_apply_to_built_graphs() {
    let label = Label::new("ring");
    let ring = torus(1.0, 0.2).named(&label);
    let errors = union([ring, sphere(torus::angle(&label)).expr()])
        .expr()
        .compile()
        .unwrap_err();
    assert!(
        errors.0[0].message.contains("does not pass through `ring`"),
        "{errors}"
    );
}

#[test]
fn a_long_built_chain_is_saved_and_dropped() {
    let shape = (0..50_000).fold(sphere(1.0).expr(), |shape, _| {
        translate(shape, Vec3::X * 0.001).expr()
    });
    assert_near(
        evaluator(&shape.compile().unwrap()).distance(Vec3::ZERO),
        49.0,
    );
}

#[test]
fn an_added_operator_works_in_text_and_in_the_builder() {
    let label = Label::new("fruit");
    let built = mine::pear(mine::pear::height(&label) / 2.0).named(&label);
    for source in [
        "fruit = pear(fruit.height / 2)\nrender fruit".into(),
        built.to_source(),
    ] {
        let shape = Sources::new("pear.sdf", source.as_bytes())
            .compile(Operators::default().add(mine::MINE));
        assert_near(
            evaluator(&shape.unwrap()).distance(Vec3::Y * 4.0),
            5.0 - 2.0,
        );
        assert!(compile(&source).is_err());
    }
}
