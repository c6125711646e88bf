//! The builder's graph without its types, and that graph as text.

use std::{fmt::Write, sync::Arc};

use bevy::platform::collections::{HashMap, HashSet};

use crate::sdf::lang::is_builtin;

/// How many brackets may nest in one line before a node gets a line of its own.
const NESTING: u8 = 4;

pub(super) enum Form {
    Absent,
    /// A literal or a built-in name.
    Word(String),
    /// The operands are its default, then any ends of its range.
    Param,
    /// A label, which is known by its address, and one of its variables.
    Variable(Arc<str>, &'static str),
    Member(&'static str),
    Sign(&'static str),
    /// With no name, it is a vector.
    Function(&'static str),
    List,
    /// With the name of each operand.
    Operator(&'static str, Vec<&'static str>),
}

pub(super) struct Term {
    pub form: Form,
    operands: Vec<Arc<Term>>,
    label: Option<Arc<str>>,
}

impl Term {
    pub fn new(
        form: Form,
        operands: impl IntoIterator<Item = Arc<Term>>,
        label: Option<Arc<str>>,
    ) -> Arc<Self> {
        let operands = operands.into_iter().collect();
        Arc::new(Self {
            form,
            operands,
            label,
        })
    }

    /// The text of this term, given its operands'.
    fn text(&self, operands: &[String], names: &mut Names) -> String {
        match &self.form {
            Form::Absent => String::new(),
            Form::Word(word) => word.clone(),
            Form::Param => match operands {
                [default, low, high] => format!("{default} in {low}..{high}"),
                _ => operands.concat(),
            },
            Form::Variable(label, variable) => format!("{}.{variable}", names.of(label)),
            Form::Member(member) => format!("{}.{member}", operands[0]),
            Form::Sign(sign) => format!("({} {sign} {})", operands[0], operands[1]),
            Form::Function("-") => format!("(-{})", operands[0]),
            Form::Function(name) => format!("{name}({})", operands.join(", ")),
            Form::List => format!("[{}]", operands.join(", ")),
            Form::Operator(name, inputs) => {
                let named = inputs
                    .iter()
                    .zip(operands)
                    .map(|(input, text)| format!("{input}: {text}"));
                format!("{name}({})", named.collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// A long chain must not be dropped by recursion.
impl Drop for Term {
    fn drop(&mut self) {
        while let Some(operand) = self.operands.pop() {
            if let Some(mut last) = Arc::into_inner(operand) {
                self.operands.append(&mut last.operands);
            }
        }
    }
}

#[derive(Default)]
struct Names {
    of_labels: HashMap<*const u8, String>,
    taken: HashSet<String>,
    suffix: u32,
}

impl Names {
    fn of(&mut self, label: &Arc<str>) -> String {
        if let Some(name) = self.of_labels.get(&label.as_ptr()) {
            return name.clone();
        }
        let name = self.fresh(label);
        self.of_labels.insert(label.as_ptr(), name.clone());
        name
    }

    /// A valid name like `wanted` that nothing else has.
    fn fresh(&mut self, wanted: &str) -> String {
        let mut stem = wanted.replace(|c| !unicode_ident::is_xid_continue(c), "_");
        if !stem.starts_with(|c| c == '_' || unicode_ident::is_xid_start(c)) {
            stem.insert(0, '_');
        }
        let mut name = stem.clone();
        while is_builtin(&name) || !self.taken.insert(name.clone()) {
            self.suffix += 1;
            name = format!("{stem}_{}", self.suffix);
        }
        name
    }
}

/// The file that renders `root`.
pub(super) fn source(root: &Arc<Term>) -> String {
    // Every term once, after its operands, and how often each is used.
    let mut uses = HashMap::<*const Term, u32>::default();
    let mut order = Vec::new();
    let mut pending = vec![(root, false)];
    while let Some((term, is_ready)) = pending.pop() {
        if is_ready {
            order.push(term);
        } else if *uses
            .entry(Arc::as_ptr(term))
            .and_modify(|uses| *uses += 1)
            .or_insert(1)
            == 1
        {
            pending.push((term, true));
            pending.extend(term.operands.iter().rev().map(|operand| (operand, false)));
        }
    }

    // Parameters are set by name, so they choose first, and then the other labels.
    let mut names = Names::default();
    let (params, nodes): (Vec<_>, Vec<_>) = order
        .iter()
        .partition(|term| matches!(term.form, Form::Param));
    for label in params
        .into_iter()
        .chain(nodes)
        .flat_map(|term: &&Arc<Term>| &term.label)
    {
        names.of(label);
    }

    let mut file = String::new();
    let mut written = HashMap::<*const Term, (String, u8)>::default();
    for term in order {
        let operands = term
            .operands
            .iter()
            .map(|operand| written[&Arc::as_ptr(operand)].clone());
        let (operands, depths): (Vec<_>, Vec<_>) = operands.unzip();
        let depth = depths.into_iter().max().map_or(0, |depth| depth + 1);
        let text = term.text(&operands, &mut names);
        let is_shared = uses[&Arc::as_ptr(term)] > 1 && depth > 0;
        let name = match (&term.label, &term.form) {
            (Some(label), _) => Some(names.of(label)),
            _ if !is_shared && depth < NESTING => None,
            (None, Form::Operator(operator, _)) => Some(names.fresh(operator)),
            (None, _) => Some(names.fresh("value")),
        };
        if let Some(name) = &name {
            let keyword = if matches!(term.form, Form::Param) {
                "param "
            } else {
                ""
            };
            _ = writeln!(file, "{keyword}{name} = {text}");
        }
        written.insert(
            Arc::as_ptr(term),
            name.map_or((text, depth), |name| (name, 0)),
        );
    }
    format!("{file}render {}\n", written[&Arc::as_ptr(root)].0)
}
