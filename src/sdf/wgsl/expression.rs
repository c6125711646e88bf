//! The WGSL for single instructions.

use std::fmt::Write;

use crate::sdf::ir::{Axis, Op};

/// A finite number as WGSL.
pub fn literal(value: f32) -> String {
    let mut text = String::new();
    write_literal(&mut text, value);
    text
}

/// The WGSL for one instruction. Each operand must be a name, a literal, a call, or in brackets;
/// the result is one of those too.
pub fn expression(op: Op, args: &[&str]) -> String {
    let mut text = String::new();
    write_pattern(
        &mut text,
        |text| text,
        op,
        pattern(op),
        |text, index| {
            text.push_str(args[index]);
        },
    );
    if precedence(op) == Precedence::Primary {
        text
    } else {
        format!("({text})")
    }
}

/// The definitions of the helper functions that `code` calls.
pub fn helpers(code: &str) -> String {
    let mut text = String::new();
    for helper in include_str!("helpers.wgsl").split("\n\n") {
        let call = helper.trim_start_matches("fn ").split_inclusive('(').next();
        if call.is_some_and(|call| code.contains(call)) {
            text.extend([helper.trim_end(), "\n\n"]);
        }
    }
    text
}

/// How tightly an expression holds together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
    Sum,
    Product,
    Prefix,
    Primary,
}

pub(super) fn precedence(op: Op) -> Precedence {
    match op {
        Op::Add | Op::Sub => Precedence::Sum,
        Op::Mul | Op::Square => Precedence::Product,
        Op::Neg => Precedence::Prefix,
        _ => Precedence::Primary,
    }
}

/// The text of an instruction, with `$0` to `$2` for its operands and `#` for what the operation
/// itself carries.
pub(super) fn pattern(op: Op) -> &'static str {
    match op {
        Op::Const(_) => "#",
        Op::Position(_) => "p.#",
        Op::Time => "sdf_time()",
        Op::Param(_) => "sdf_param(#)",
        Op::WorldPosition(_) => "world_p.#",
        Op::Normal(_) => "normal.#",
        Op::WorldNormal(_) => "world_normal.#",
        Op::ToEye(_) => "to_eye.#",
        Op::Texture { channel, .. } => match channel {
            0 => "sdf_texture(#, vec2f($0, $1)).r",
            1 => "sdf_texture(#, vec2f($0, $1)).g",
            2 => "sdf_texture(#, vec2f($0, $1)).b",
            _ => "sdf_texture(#, vec2f($0, $1)).a",
        },
        Op::Neg => "-$0",
        Op::Abs => "abs($0)",
        Op::Floor => "floor($0)",
        Op::Square => "$0 * $0",
        Op::Sqrt => "sqrt(max($0, 0f))",
        Op::Sin => "sin($0)",
        Op::Cos => "cos($0)",
        Op::Exp => "exp(min($0, 88f))",
        Op::Log => "log(max($0, 1e-37f))",
        Op::Add => "$0 + $1",
        Op::Sub => "$0 - $1",
        Op::Mul => "$0 * $1",
        Op::Div => "sdf_div($0, $1)",
        Op::Min => "min($0, $1)",
        Op::Max => "max($0, $1)",
        Op::Atan2 => "sdf_atan2($0, $1)",
        Op::Less => "f32($1 > $0)",
        Op::Select => "select($2, $1, $0 != 0f)",
        Op::Mix => "sdf_mix($0, $1, $2)",
        Op::Length => "length(vec3f($0, $1, $2))",
        Op::Hash => "sdf_hash($0, $1, $2)",
        Op::Union => "sdf_union($0, $1, $2)",
        Op::Share => "sdf_share($0, $1, $2)",
    }
}

/// Writes a pattern into the text that `writer` holds.
pub(super) fn write_pattern<W>(
    writer: &mut W,
    text: fn(&mut W) -> &mut String,
    op: Op,
    pattern: &str,
    mut write_operand: impl FnMut(&mut W, usize),
) {
    let letter = |axis: Axis| ['x', 'y', 'z'][axis as usize];
    let mut bytes = pattern.bytes();
    while let Some(byte) = bytes.next() {
        if byte == b'$' {
            write_operand(writer, bytes.next().map_or(0, |digit| digit - b'0').into());
            continue;
        }
        let text = text(writer);
        match (byte, op) {
            (b'#', Op::Const(bits)) => write_literal(text, bits.get()),
            (b'#', Op::Param(slot)) => _ = write!(text, "{slot}u"),
            (b'#', Op::Texture { index, .. }) => _ = write!(text, "{index}u"),
            (
                b'#',
                Op::Position(axis)
                | Op::WorldPosition(axis)
                | Op::Normal(axis)
                | Op::WorldNormal(axis)
                | Op::ToEye(axis),
            ) => text.push(letter(axis)),
            _ => text.push(byte.into()),
        }
    }
}

pub(super) fn write_literal(text: &mut String, value: f32) {
    // The shortest digits for the largest `f32` are a little more than it, which WGSL refuses.
    let value = value.clamp(-3.402_823e38, 3.402_823e38);
    _ = write!(text, "{value:?}f");
}
