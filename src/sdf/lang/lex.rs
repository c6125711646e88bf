//! Text to tokens.

use winnow::{
    Parser,
    ascii::{digit0, digit1},
    combinator::{alt, dispatch, empty, not, opt, peek, preceded, terminated},
    error::EmptyError,
    token::{any, one_of, take_till, take_while},
};

use super::syntax::{Span, Symbol, Symbols};

type Lexed<T> = Result<T, EmptyError>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Name(Symbol),
    Number(f32),
    Text(Symbol),
    /// Punctuation of one or two characters; the second byte is 0 for one.
    Mark([u8; 2]),
    UnclosedText,
    Stray(char),
    End,
}

impl Kind {
    pub const fn mark(text: &str) -> Self {
        match *text.as_bytes() {
            [first, second] => Self::Mark([first, second]),
            [first, ..] => Self::Mark([first, 0]),
            [] => Self::End,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub span: Span,
    pub starts_line: bool,
}

/// The tokens of `text`, whose first byte is at offset `base`. The last is always [`Kind::End`].
/// If there are more than `most`, gives the place of the first that is too many.
pub(super) fn lex(
    text: &str,
    base: u32,
    most: usize,
    symbols: &mut Symbols,
) -> Result<Vec<Token>, Span> {
    let offset = |rest: &str| base + (text.len() - rest.len()) as u32;
    let mut rest = text;
    let mut tokens = Vec::with_capacity(text.len() / 4);
    let mut end = base;
    loop {
        let starts_line = gap(&mut rest).unwrap_or(false) || tokens.is_empty();
        let start = offset(rest);
        let Ok(kind) = token(&mut rest, symbols) else {
            tokens.push(Token {
                kind: Kind::End,
                span: Span { start: end, end },
                starts_line: true,
            });
            return Ok(tokens);
        };
        end = offset(rest);
        if tokens.len() >= most {
            return Err(Span { start, end });
        }
        tokens.push(Token {
            kind,
            span: Span { start, end },
            starts_line,
        });
    }
}

/// Skips space and comments, and says whether a line ended among them.
fn gap(input: &mut &str) -> Lexed<bool> {
    let mut line_ended = false;
    loop {
        // A byte-order mark turns up mid-file when files are joined.
        let space = take_while(0.., |c: char| c.is_whitespace() || c == '\u{feff}');
        line_ended |= { space }.parse_next(input)?.contains(['\n', '\r']);
        let comment = ("//", take_till(0.., ['\n', '\r']));
        if opt(comment).parse_next(input)?.is_none() {
            return Ok(line_ended);
        }
    }
}

fn token(input: &mut &str, symbols: &mut Symbols) -> Lexed<Kind> {
    let first = peek(any).parse_next(input)?;
    if first == '"' {
        let text = preceded('"', take_till(0.., ['"', '\n', '\r'])).parse_next(input)?;
        return Ok(match opt('"').parse_next(input)? {
            Some(_) => Kind::Text(symbols.intern(text)),
            None => Kind::UnclosedText,
        });
    }
    if let Some(name) = opt(name).parse_next(input)? {
        return Ok(Kind::Name(symbols.intern(name)));
    }
    alt((number.map(Kind::Number), mark, any.map(Kind::Stray))).parse_next(input)
}

fn name<'a>(input: &mut &'a str) -> Lexed<&'a str> {
    let first = one_of(|c| c == '_' || unicode_ident::is_xid_start(c));
    let rest = take_while(0.., unicode_ident::is_xid_continue);
    (first, rest).take().parse_next(input)
}

fn number(input: &mut &str) -> Lexed<f32> {
    // The dot of `0.` is not the first of `0..1`.
    let fraction = (terminated('.', not('.')), digit0);
    let digits = alt(((digit1, opt(fraction)).void(), ('.', digit1).void()));
    let exponent = (one_of(['e', 'E']), opt(one_of(['+', '-'])), digit1);
    let text = (digits, opt(exponent)).take();
    text.parse_to().parse_next(input)
}

fn mark(input: &mut &str) -> Lexed<Kind> {
    let mark = dispatch! { any;
        '(' | ')' | '[' | ']' | '{' | '}' | ',' | ':' | ';' | '+' | '-' | '*' | '/' | '%' => empty,
        '=' | '<' | '>' | '!' => opt('=').void(),
        '.' => opt('.').void(),
        '|' => one_of(['>', '|']).void(),
        '&' => '&'.void(),
        _ => winnow::combinator::fail,
    };
    mark.take().map(Kind::mark).parse_next(input)
}
