//! `strata operators`: the manual's reference and its pictures, from the definitions.

use std::{
    io::{self, Write},
    path::Path,
};

use bevy::math::UVec2;
use bevy_strata::sdf::{
    Operators, compile,
    ops::{FAMILIES, Input, Kind, Operator},
};

use crate::{
    Error, Lens, Live,
    render::{Job, Studio},
};

const INTRODUCTION: &str = "# SDF operators

<!-- `strata operators` writes this page, and `strata operators --gallery docs/gallery` its pictures. -->

[The SDF language](sdf-language.md) says how operators are called and how variables are read. Y is up, distances
are negative inside, and sizes are full extents. Every number and vector can be a field; counts are constants. A
*point* is a vector with as many components as the shape has dimensions.

An operator that is *steady* keeps a distance from changing faster than the position does, as long as its
inputs do not vary in space. Such shapes are the quickest to trace. A field's picture shows it as a colour over
the square from -1 to 1.
";

pub fn run(names: &[String], gallery: Option<&Path>) -> Result<(), Error> {
    let all = Operators::default();
    let find = |name: &String| {
        all.get(name)
            .ok_or_else(|| format!("there is no operator `{name}`"))
    };
    let named: Vec<_> = names.iter().map(find).collect::<Result<_, _>>()?;
    let out = &mut io::stdout().lock();
    match (gallery, named.is_empty()) {
        (Some(folder), true) => draw(all.iter(), folder)?,
        (Some(folder), false) => draw(named, folder)?,
        (None, true) => write_page(out)?,
        (None, false) => named
            .into_iter()
            .try_for_each(|operator| write_entry(out, operator, false))?,
    }
    Ok(())
}

fn draw(
    operators: impl IntoIterator<Item = &'static Operator>,
    folder: &Path,
) -> Result<(), Error> {
    std::fs::create_dir_all(folder)?;
    // The examples are written as if they were in this folder of the repository.
    let mut studio = Studio::new(&std::path::absolute("assets/sdf")?)?;
    for operator in operators {
        let job = Job {
            shape: compile(&operator.example_source())?,
            size: UVec2::splat(128),
            lens: Lens {
                eye: None,
                look_at: None,
                fov: 25.0,
            },
            live: Live::default(),
        };
        studio.shoot(job, &folder.join(operator.name).with_extension("png"), None)?;
    }
    Ok(())
}

fn write_page(out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{INTRODUCTION}\n| family | operators |\n|---|---|")?;
    for (family, operators) in FAMILIES {
        let links: Vec<_> = operators
            .iter()
            .map(|op| format!("[{0}](#{0})", op.name))
            .collect();
        writeln!(out, "| {family} | {} |", links.join(" "))?;
    }
    for (family, operators) in FAMILIES {
        writeln!(out, "\n## {family}")?;
        for operator in *operators {
            write_entry(out, operator, true)?;
        }
    }
    Ok(())
}

fn write_entry(out: &mut impl Write, operator: &Operator, with_picture: bool) -> io::Result<()> {
    let name = operator.name;
    writeln!(out, "\n### {name}\n")?;
    if with_picture {
        writeln!(out, "![](gallery/{name}.png)\n")?;
    }
    let doc: Vec<_> = operator.doc.lines().map(str::trim).collect();
    let steady = if operator.steady {
        " It is steady."
    } else {
        ""
    };
    writeln!(
        out,
        "{} Gives a {}.{steady}\n",
        doc.join(" "),
        kind_name(operator.output)
    )?;
    writeln!(out, "```\n{}\n```\n", operator.example.replace("; ", "\n"))?;
    writeln!(out, "| input | takes | default |\n|---|---|---|")?;
    for input in operator.inputs {
        let default = match input.default {
            None => String::new(),
            Some("none") => "not set".into(),
            Some(text) if text.contains(',') => format!("`{text}`"),
            Some(text) => format!("`{}`", text.trim_matches(['(', ')'])),
        };
        writeln!(
            out,
            "| `{}` | {} | {default} |",
            input.name,
            describe(input)
        )?;
    }
    if !operator.variables.is_empty() {
        writeln!(out, "\n| variable | is | read by |\n|---|---|---|")?;
    }
    for variable in operator.variables {
        let readers = operator
            .inputs
            .iter()
            .filter(|input| input.may_read(variable.name));
        let readers: Vec<_> = readers.map(|input| format!("`{}`", input.name)).collect();
        let readers = if readers.is_empty() {
            "materials".into()
        } else {
            readers.join(", ")
        };
        writeln!(
            out,
            "| `{}` | {}: {} | {readers} |",
            Vec::from_iter(variable.names()).join("` or `"),
            kind_name(variable.kind),
            variable.doc
        )?;
    }
    Ok(())
}

fn describe(input: &Input) -> String {
    let kind = kind_name(input.kind);
    let mut text = match input.kind {
        _ if input.is_variadic() => "shapes, one after another or in a list".into(),
        _ if input.list => format!("list of {kind}s"),
        Kind::Count => format!("{kind}, {} to {}", input.range.0, input.range.1),
        Kind::Choice => input
            .choices()
            .map(|choice| format!("`\"{choice}\"`"))
            .collect::<Vec<_>>()
            .join(", "),
        _ => kind.into(),
    };
    if input.solid_only {
        text += ", in 3D only";
    }
    if let Some(earlier) = input.after {
        text += &format!(", after `{earlier}`");
    }
    text
}

fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Number => "number",
        Kind::Vector2 => "2D vector",
        Kind::Vector3 => "3D vector",
        Kind::Point => "point",
        Kind::Any => "number or vector",
        Kind::Count => "count",
        Kind::Choice => "choice",
        Kind::ImagePath => "path of an image",
        Kind::Shape => "shape",
        Kind::Solid => "3D shape",
        Kind::Flat => "2D shape",
    }
}
