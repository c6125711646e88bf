//! The grammar of expressions.

use winnow::{
    Parser,
    combinator::{opt, repeat, terminated},
    stream::Stream,
};

use super::{
    Input, Parsed, any, bracketed, expect, is_definition, mark, name, next, starts_statement,
    unexpected,
};
use crate::sdf::lang::{
    diagnostic::Problem,
    lex::{Kind, Token},
    syntax::{Argument, ArgumentList, Expr, ExprId, ExprKind, Name, Span},
};

fn unlabelled(value: ExprId) -> Argument {
    Argument { label: None, value }
}

fn span_of(input: &Input, expr: ExprId) -> Span {
    input.state.syntax.expr(expr).span
}

pub(super) fn expression(input: &mut Input) -> Parsed<ExprId> {
    let mut value = binary(input, 0)?;
    while opt(mark("|>")).parse_next(input)?.is_some() {
        if starts_statement(input) {
            return Err(unexpected(input, "an operator").into());
        }
        let mut callee = expect(input, "an operator", name).map(|name| named(input, name))?;
        if opt(mark(".")).parse_next(input)?.is_some() {
            callee = member(input, callee)?;
        }
        value = call(input, callee, Some(value))?;
    }
    Ok(value)
}

/// The binary signs, from the loosest to the tightest.
const SIGNS: [(&str, u8); 13] = [
    ("||", 0),
    ("&&", 1),
    ("==", 2),
    ("!=", 2),
    ("<", 2),
    ("<=", 2),
    (">", 2),
    (">=", 2),
    ("+", 3),
    ("-", 3),
    ("*", 4),
    ("/", 4),
    ("%", 4),
];

fn binary(input: &mut Input, loosest: u8) -> Parsed<ExprId> {
    let mut left = prefixed(input)?;
    loop {
        let kind = next(input).kind;
        let is_next = |&&(sign, level): &&(&str, u8)| level >= loosest && Kind::mark(sign) == kind;
        let Some(&(sign, level)) = SIGNS.iter().find(is_next) else {
            return Ok(left);
        };
        input.next_token();
        let right = binary(input, level + 1)?;
        let span = span_of(input, left).to(span_of(input, right));
        let syntax = &mut *input.state.syntax;
        let operands = syntax.add_arguments([left, right].map(unlabelled));
        left = syntax.add(ExprKind::Sign(sign, operands), span);
    }
}

fn prefixed(input: &mut Input) -> Parsed<ExprId> {
    let is_prefix = |token: &Token| matches!(token.kind, Kind::Mark([b'-' | b'!' | b'+', 0]));
    let prefixes = repeat::<_, _, (), _, _>(0.., any.verify(is_prefix));
    let prefixes = prefixes.take().parse_next(input)?;
    let mut value = postfixed(input)?;
    let syntax = &mut *input.state.syntax;
    for prefix in prefixes.iter().rev() {
        let operand = syntax.expr(value);
        let span = prefix.span.to(operand.span);
        let kind = match (prefix.kind, operand.kind) {
            (Kind::Mark([b'+', _]), _) => continue,
            (Kind::Mark([b'-', _]), ExprKind::Constant(parts, width)) => {
                let kind = ExprKind::Constant(parts.map(|part| -part), width);
                syntax.exprs[value.0 as usize] = Expr { kind, span };
                continue;
            }
            (Kind::Mark([b'-', _]), _) => {
                ExprKind::Sign("-", syntax.add_arguments([unlabelled(value)]))
            }
            _ => ExprKind::Sign("!", syntax.add_arguments([unlabelled(value)])),
        };
        value = syntax.add(kind, span);
    }
    Ok(value)
}

fn postfixed(input: &mut Input) -> Parsed<ExprId> {
    let mut value = atom(input)?;
    loop {
        let token = next(input);
        let kind = input.state.syntax.expr(value).kind;
        let callable = matches!(kind, ExprKind::Name(_) | ExprKind::Member(..));
        value = if opt(mark(".")).parse_next(input)?.is_some() {
            member(input, value)?
        } else if callable && token.kind == Kind::mark("(") && !token.starts_line {
            call(input, value, None)?
        } else {
            return Ok(value);
        };
    }
}

fn named(input: &mut Input, name: Name) -> ExprId {
    (input.state.syntax).add(ExprKind::Name(name.symbol), name.span)
}

fn member(input: &mut Input, owner: ExprId) -> Parsed<ExprId> {
    let name = expect(input, "a name", name)?;
    let span = span_of(input, owner).to(name.span);
    Ok(input.state.syntax.add(ExprKind::Member(owner, name), span))
}

/// Reads the arguments of a call. After `|>` the brackets may be left out.
fn call(input: &mut Input, callee: ExprId, piped: Option<ExprId>) -> Parsed<ExprId> {
    let mut arguments: ArgumentList = piped.map(unlabelled).into_iter().collect();
    let mut span = span_of(input, callee);
    if let Some(open) = opt(mark("(")).parse_next(input)? {
        span = span.to(bracketed(input, open, ")", |input| {
            if is_definition(input) && !next(input).starts_line {
                let problem = Problem::new(input[1].span, "expected `:`, found `=`");
                return Err(problem.note("name an input as `radius: 1`").into());
            }
            let label = opt(terminated(name, mark(":"))).parse_next(input)?;
            expression(input).map(|value| arguments.push(Argument { label, value }))
        })?);
    }
    let syntax = &mut *input.state.syntax;
    let arguments = syntax.add_arguments(arguments);
    Ok(syntax.add(ExprKind::Call(callee, arguments), span))
}

fn atom(input: &mut Input) -> Parsed<ExprId> {
    let Token { kind, span, .. } = next(input);
    let kind = match kind {
        Kind::Number(value) if value.is_finite() => ExprKind::Constant([value; 3], 1),
        Kind::Number(_) => return Err(Problem::new(span, "this number is too large").into()),
        Kind::Text(symbol) => ExprKind::Text(symbol),
        Kind::Name(symbol) if !starts_statement(input) => ExprKind::Name(symbol),
        Kind::Mark([b'(', 0]) => return group(input, ")"),
        Kind::Mark([b'[', 0]) => return group(input, "]"),
        _ => return Err(unexpected(input, "a value").into()),
    };
    input.next_token();
    Ok(input.state.syntax.add(kind, span))
}

/// Reads a list, a vector, or an expression in brackets.
fn group(input: &mut Input, close: &'static str) -> Parsed<ExprId> {
    let open = any.parse_next(input)?.span;
    let first = input.state.syntax.exprs.len();
    let mut items = ArgumentList::new();
    let span = bracketed(input, open, close, |input| {
        expression(input).map(|value| items.push(unlabelled(value)))
    })?;
    let syntax = &mut *input.state.syntax;
    let kind = match items.len() {
        _ if close == "]" => ExprKind::List(syntax.add_arguments(items)),
        1 => return Ok(items[0].value),
        width @ (2 | 3) => {
            let mut parts = [0.0; 3];
            let plain = items.iter().zip(&mut parts).all(|(item, part)| {
                let ExprKind::Constant([number, ..], 1) = syntax.expr(item.value).kind else {
                    return false;
                };
                *part = number;
                true
            });
            if plain {
                syntax.exprs.truncate(first);
                ExprKind::Constant(parts, width as u8)
            } else {
                ExprKind::Vector(syntax.add_arguments(items))
            }
        }
        count => {
            let message = format!("a vector has 2 or 3 components, and this has {count}");
            return Err(Problem::new(span, message).into());
        }
    };
    Ok(syntax.add(kind, span))
}
