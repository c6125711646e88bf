//! Tokens to a syntax tree. A statement with an error is skipped, and the rest are still read.

mod expression;

use winnow::{
    Parser, Stateful,
    combinator::{opt, preceded, repeat, terminated},
    error::ParserError,
    stream::{Stream, TokenSlice},
};

use self::expression::expression;
use super::{
    diagnostic::{Problem, Problems},
    lex::{Kind, Token, lex},
    limits,
    syntax::*,
};
use crate::sdf::with_stack;

struct State<'a> {
    syntax: &'a mut Syntax,
    depth: usize,
}

impl std::fmt::Debug for State<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} brackets deep", self.depth)
    }
}

type Input<'a> = Stateful<TokenSlice<'a, Token>, State<'a>>;
type Parsed<T> = Result<T, Failure>;

enum Failure {
    /// Something else may still match here.
    Mismatch,
    Problem(Box<Problem>),
}

impl ParserError<Input<'_>> for Failure {
    type Inner = Self;

    fn from_input(_: &Input) -> Self {
        Self::Mismatch
    }

    fn is_backtrack(&self) -> bool {
        matches!(self, Self::Mismatch)
    }

    fn into_inner(self) -> Result<Self, Self> {
        Ok(self)
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Problem(Box::new(problem))
    }
}

/// Parses the file whose first byte is at offset `base`, unless it is refused as too long.
pub(super) fn parse(
    text: &str,
    base: u32,
    syntax: &mut Syntax,
    problems: &mut Problems,
) -> Result<Module, Problem> {
    let tokens = lex(
        text,
        base,
        limits::TOKENS.saturating_sub(syntax.tokens),
        &mut syntax.symbols,
    );
    let tokens = tokens.map_err(|span| Problem::new(span, limits::TOO_MANY_TOKENS))?;
    syntax.tokens += tokens.len();
    let input = &mut Input {
        input: TokenSlice::new(&tokens),
        state: State { syntax, depth: 0 },
    };
    let mut module = Module::default();
    while next(input).kind != Kind::End && !problems.is_full() {
        let start = input.checkpoint();
        if let Err(failure) = statement(input, &mut module) {
            if let Failure::Problem(problem) = failure {
                problems.push(*problem);
            }
            let remaining = input.len();
            input.reset(&start);
            skip_statement(input, remaining, &mut module);
        }
    }
    Ok(module)
}

fn next(input: &Input) -> Token {
    input[0]
}

fn any<'a>(input: &mut Input<'a>) -> Parsed<&'a Token> {
    winnow::token::any(input)
}

fn mark<'a>(text: &'static str) -> impl Parser<Input<'a>, Span, Failure> {
    let kind = Kind::mark(text);
    any.verify_map(move |token: &Token| (token.kind == kind).then_some(token.span))
}

fn name(input: &mut Input) -> Parsed<Name> {
    let named = |token: &Token| match token.kind {
        Kind::Name(symbol) => Some((symbol, token.span)),
        _ => None,
    };
    let (symbol, span) = any.verify_map(named).parse_next(input)?;
    Ok(Name { symbol, span })
}

/// The word that comes next, if a word does.
fn word<'a>(input: &'a Input) -> &'a str {
    match next(input).kind {
        Kind::Name(symbol) => input.state.syntax.symbols.text(symbol),
        _ => "",
    }
}

/// Makes a mismatch an error that says what was wanted.
fn expect<'a, T>(
    input: &mut Input<'a>,
    wanted: &str,
    parser: impl Parser<Input<'a>, T, Failure>,
) -> Parsed<T> {
    let found = opt(parser).parse_next(input)?;
    found.ok_or_else(|| unexpected(input, wanted).into())
}

fn unexpected(input: &Input, wanted: &str) -> Problem {
    let token = next(input);
    let found = match token.kind {
        Kind::Name(symbol) => format!("`{}`", input.state.syntax.symbols.brief(symbol)),
        Kind::Number(_) => "a number".into(),
        Kind::Text(_) => "a string".into(),
        Kind::Mark([first, 0]) => format!("`{}`", char::from(first)),
        Kind::Mark([first, second]) => format!("`{}{}`", char::from(first), char::from(second)),
        Kind::UnclosedText => return Problem::new(token.span, "this string has no closing `\"`"),
        Kind::Stray(c) => {
            let message = format!("unexpected character {c:?} (U+{:04X})", u32::from(c));
            let problem = Problem::new(token.span, message);
            return match c {
                '#' => problem.note("comments start with `//`"),
                '^' => problem.note("write powers as `pow(a, b)`"),
                '\u{fffd}' | '\0' => problem.note("save the file as UTF-8"),
                '\'' | '“' | '”' => problem.note("strings go between plain double quotes"),
                _ => problem,
            };
        }
        Kind::End => "the end of the file".into(),
    };
    // What is missing at the end of a line is reported there, not on the line that follows.
    let previous = input.previous_tokens().next();
    let span = match previous {
        Some(previous) if starts_statement(input) && wanted != A_STATEMENT => previous.span,
        _ => token.span,
    };
    Problem::new(span, format!("expected {wanted}, found {found}"))
}

const A_STATEMENT: &str = "`name = ...`, `param`, `fn`, `use` or `render`";

fn is_definition(input: &Input) -> bool {
    matches!(next(input).kind, Kind::Name(_)) && input[1].kind == Kind::mark("=")
}

fn starts_statement(input: &Input) -> bool {
    let keyword = || match (word(input), input[1].kind) {
        ("param" | "fn", Kind::Name(_)) | ("use", Kind::Text(_)) => true,
        ("render", following) => following != Kind::mark(":") && !input[1].starts_line,
        _ => false,
    };
    let token = next(input);
    token.kind == Kind::End || (token.starts_line && (is_definition(input) || keyword()))
}

/// Moves from the start of a broken statement to the next one after the error, keeping the
/// statement's name so that its uses are not reported too.
fn skip_statement(input: &mut Input, remaining_at_error: usize, module: &mut Module) {
    let span = next(input).span;
    let value = input.state.syntax.add(ExprKind::Error, span);
    let keyword = if is_definition(input) {
        ""
    } else {
        word(input)
    };
    let (is_function, is_param) = (keyword == "fn", keyword == "param");
    if keyword == "render" {
        module.renders.push((span, value));
    }
    let defines = is_definition(input) || is_function || is_param;
    let token = input[usize::from(is_function || is_param)];
    if let (true, Kind::Name(symbol)) = (defines, token.kind) {
        let span = token.span;
        let name = Name { symbol, span };
        if is_function {
            module.functions.push(Function {
                name,
                parameters: Vec::new(),
                locals: Vec::new(),
                result: value,
                body: 0..0,
                broken: true,
            });
        } else {
            module.nodes.push(Definition { name, value });
        }
    }
    let mut in_block = false;
    while let Some(token) = input.next_token() {
        in_block = token.kind == Kind::mark("{") || (in_block && token.kind != Kind::mark("}"));
        let is_local = in_block && is_definition(input);
        if input.len() <= remaining_at_error && starts_statement(input) && !is_local {
            return;
        }
    }
}

fn statement(input: &mut Input, module: &mut Module) -> Parsed<()> {
    let keyword = next(input).span;
    match word(input) {
        _ if is_definition(input) => {
            let definition = definition(input)?;
            end_of_statement(input)?;
            module.nodes.push(definition);
        }
        "param" => {
            let param = preceded(any, param).parse_next(input)?;
            end_of_statement(input)?;
            module.params.push(param);
        }
        "fn" => {
            let function = preceded(any, function).parse_next(input)?;
            end_of_statement(input)?;
            module.functions.push(function);
        }
        "use" => {
            module.uses.push(preceded(any, import).parse_next(input)?);
            end_of_statement(input)?;
        }
        "render" => {
            let shape = preceded(any, expression).parse_next(input)?;
            end_of_statement(input)?;
            module.renders.push((keyword, shape));
        }
        _ => return Err(unexpected(input, A_STATEMENT).into()),
    }
    Ok(())
}

fn end_of_statement(input: &mut Input) -> Parsed<()> {
    let semicolons: usize = repeat(0.., mark(";")).parse_next(input)?;
    if semicolons > 0 || next(input).starts_line || next(input).kind == Kind::mark("}") {
        return Ok(());
    }
    Err(unexpected(input, "an operator or the end of the line").into())
}

fn definition(input: &mut Input) -> Parsed<Definition> {
    let name = expect(input, "a name", name)?;
    expect(input, "`=`", mark("="))?;
    let value = expression(input)?;
    Ok(Definition { name, value })
}

fn param(input: &mut Input) -> Parsed<Param> {
    let definition = definition(input)?;
    let mut range = None;
    if word(input) == "in" && !is_definition(input) {
        let low = preceded(any, expression).parse_next(input)?;
        expect(input, "`..`", mark(".."))?;
        range = Some([low, expression(input)?]);
    }
    Ok(Param { definition, range })
}

fn import(input: &mut Input) -> Parsed<Use> {
    let quoted = any.verify_map(|token: &Token| match token.kind {
        Kind::Text(symbol) => Some((symbol, token.span)),
        _ => None,
    });
    let (symbol, span) = expect(input, "a path in double quotes", quoted)?;
    let mut alias = None;
    if word(input) == "as" && !is_definition(input) {
        input.next_token();
        alias = Some(expect(input, "a name", name)?);
    }
    let path = Name { symbol, span };
    Ok(Use { path, alias })
}

fn function(input: &mut Input) -> Parsed<Function> {
    let function_name = expect(input, "a name", name)?;
    let open = expect(input, "`(`", mark("("))?;
    let mut parameters = Vec::new();
    bracketed(input, open, ")", |input| {
        expect(input, "a name", name).map(|name| parameters.push(name))
    })?;
    let first = input.state.syntax.exprs.len() as u32;
    let mut locals = Vec::new();
    expect(input, "`=`", mark("="))?;
    let is_block = opt(mark("{")).parse_next(input)?.is_some();
    while is_block && is_definition(input) {
        locals.push(terminated(definition, end_of_statement).parse_next(input)?);
    }
    let result = expression(input)?;
    if is_block {
        expect(input, "`}`", preceded(opt(mark(";")), mark("}")))?;
    }
    Ok(Function {
        name: function_name,
        parameters,
        locals,
        result,
        body: first..input.state.syntax.exprs.len() as u32,
        broken: false,
    })
}

/// Reads items with commas between them, up to the bracket that closes the one at `open`.
fn bracketed<'a>(
    input: &mut Input<'a>,
    open: Span,
    close: &'static str,
    mut item: impl FnMut(&mut Input<'a>) -> Parsed<()>,
) -> Parsed<Span> {
    if input.state.depth == limits::BRACKET_DEPTH {
        return Err(Problem::new(open, limits::TOO_DEEP).into());
    }
    input.state.depth += 1;
    let items = with_stack(|| {
        let mut may_continue = true;
        loop {
            if let Some(end) = opt(mark(close)).parse_next(input)? {
                return Ok(open.to(end));
            }
            if !may_continue {
                let problem = unexpected(input, &format!("`,` or `{close}`"));
                return Err(problem.label(open, "opened here").into());
            }
            item(input)?;
            may_continue = opt(mark(",")).parse_next(input)?.is_some();
        }
    });
    input.state.depth -= 1;
    items
}
