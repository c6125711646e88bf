//! The syntax tree. Expressions sit in one flat list, so depth costs no stack to drop.

use std::{ops::Range, sync::Arc};

use bevy::platform::collections::HashMap;
use smallvec::SmallVec;

/// A stretch of source. Offsets run on from one file to the next, so they identify the file too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn to(self, last: Span) -> Span {
        Span {
            start: self.start,
            end: last.end,
        }
    }
}

/// A name or a string, stored once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Symbol(u32);

#[derive(Default)]
pub(super) struct Symbols {
    texts: Vec<Arc<str>>,
    known: HashMap<Arc<str>, Symbol>,
}

impl Symbols {
    pub fn intern(&mut self, text: &str) -> Symbol {
        if let Some(&symbol) = self.known.get(text) {
            return symbol;
        }
        let symbol = Symbol(self.texts.len() as u32);
        let text: Arc<str> = text.into();
        self.texts.push(text.clone());
        self.known.insert(text, symbol);
        symbol
    }

    pub fn text(&self, symbol: Symbol) -> &str {
        &self.texts[symbol.0 as usize]
    }

    /// The text, cut to a length that suits a message.
    pub fn brief(&self, symbol: Symbol) -> &str {
        let text = self.text(symbol);
        &text[..text.floor_char_boundary(96)]
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Name {
    pub symbol: Symbol,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ExprId(pub u32);

#[derive(Clone, Copy, Debug)]
pub(super) struct Argument {
    pub label: Option<Name>,
    pub value: ExprId,
}

/// A run of [`Syntax::arguments`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Arguments {
    start: u32,
    end: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum ExprKind {
    /// Stands in for something that did not parse.
    Error,
    /// A number, or a vector of plain numbers, with its number of components.
    Constant([f32; 3], u8),
    Text(Symbol),
    Name(Symbol),
    Member(ExprId, Name),
    Vector(Arguments),
    List(Arguments),
    /// A sign such as `+`, with its one or two operands.
    Sign(&'static str, Arguments),
    /// The callee is a name, or a member of one.
    Call(ExprId, Arguments),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Definition {
    pub name: Name,
    pub value: ExprId,
}

#[derive(Debug)]
pub(super) struct Function {
    pub name: Name,
    pub parameters: Vec<Name>,
    pub locals: Vec<Definition>,
    pub result: ExprId,
    /// Every expression of the body.
    pub body: Range<u32>,
    /// Whether it failed to parse, so that nothing is known but its name.
    pub broken: bool,
}

#[derive(Debug)]
pub(super) struct Param {
    pub definition: Definition,
    pub range: Option<[ExprId; 2]>,
}

#[derive(Debug)]
pub(super) struct Use {
    pub path: Name,
    pub alias: Option<Name>,
}

/// The statements of one file.
#[derive(Debug, Default)]
pub(super) struct Module {
    pub nodes: Vec<Definition>,
    pub params: Vec<Param>,
    pub functions: Vec<Function>,
    pub uses: Vec<Use>,
    /// The span of each keyword, and what follows it.
    pub renders: Vec<(Span, ExprId)>,
}

/// The expressions and names of every file of one compilation.
#[derive(Default)]
pub(super) struct Syntax {
    pub exprs: Vec<Expr>,
    arguments: Vec<Argument>,
    pub symbols: Symbols,
    /// How many tokens they were read from.
    pub tokens: usize,
}

impl Syntax {
    pub fn add(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.exprs.push(Expr { kind, span });
        ExprId(self.exprs.len() as u32 - 1)
    }

    pub fn add_arguments(&mut self, arguments: impl IntoIterator<Item = Argument>) -> Arguments {
        let start = self.arguments.len() as u32;
        self.arguments.extend(arguments);
        let end = self.arguments.len() as u32;
        Arguments { start, end }
    }

    pub fn expr(&self, id: ExprId) -> Expr {
        self.exprs[id.0 as usize]
    }

    pub fn arguments(&self, run: Arguments) -> &[Argument] {
        &self.arguments[run.start as usize..run.end as usize]
    }
}

/// Arguments that are still being collected.
pub(super) type ArgumentList = SmallVec<[Argument; 4]>;
