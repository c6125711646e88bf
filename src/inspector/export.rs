//! Writes plans and pictures to files.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use bevy::{
    asset::RenderAssetUsages,
    image::ToExtents,
    prelude::*,
    render::render_resource::{TextureDimension, TextureFormat},
};
use serde_json::json;

use super::frame::{State, keep_reason, slot_bytes, slot_reason};
use crate::{
    change::Reason,
    runtime::{FramePlan, Outcome},
};

/// A plan as JSON, with the outcome and reason of each step as
/// [`GraphStatus`](crate::runtime::GraphStatus) gives them. Steps, textures
/// and slots refer to each other by position.
pub fn plan_to_json(plan: &FramePlan, outcomes: &[Outcome], reasons: &[Option<Reason>]) -> String {
    let steps = plan.steps.iter().enumerate().map(|(position, step)| {
        let inputs = plan.inputs(step).iter().map(|input| {
            json!({
                "from": input.from,
                "output": input.port.map(|(_, value)| plan.output(value).port),
                "port": input.port.map(|(name, _)| name),
            })
        });
        let outputs = plan.outputs(step).iter().map(|output| {
            json!({
                "port": output.port,
                "type": output.data.to_string(),
                "texture": output.texture.map(|used| used.texture),
            })
        });
        let outcome = outcomes.get(position);
        json!({
            "name": &*step.name,
            "type": step.kind.to_string(),
            "rank": step.rank,
            "kept": keep_reason(plan, step),
            "state": outcome.map(|outcome| State::of(outcome).name()),
            "why": outcome.and_then(super::frame::cause),
            "change": reasons.get(position).and_then(|reason| Some(reason.as_ref()?.to_string())),
            "inputs": Vec::from_iter(inputs),
            "outputs": Vec::from_iter(outputs),
        })
    });
    let dropped = (plan.dropped.iter())
        .map(|node| json!({"name": &*node.name, "reader": node.reader.as_deref()}));
    let textures = plan.textures.iter().map(|texture| {
        json!({
            "first": texture.first,
            "last": texture.last,
            "slot": texture.slot,
            "why": slot_reason(texture.reason),
        })
    });
    let slots = plan.slots.iter().map(|slot| {
        json!({
            "size": slot.shape.size.to_array(),
            "format": format!("{:?}", slot.shape.format),
            "samples": slot.shape.samples,
            "bytes": slot_bytes(&slot.shape),
        })
    });
    let all = json!({
        "steps": Vec::from_iter(steps),
        "dropped": Vec::from_iter(dropped),
        "textures": Vec::from_iter(textures),
        "slots": Vec::from_iter(slots),
    });
    format!("{all:#}\n")
}

/// A file in `folder`. Whatever `name` holds, it stays one plain file name.
pub(super) fn path_in(folder: &Path, name: &str, extension: &str) -> PathBuf {
    let words = name.split(|c: char| !c.is_alphanumeric());
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    let stem: String = words.join("-").chars().take(48).collect();
    folder.join(format!("strata-{stem}.{extension}"))
}

/// Makes a new file at `wanted`, or with a number added if that is taken, and returns its path.
fn create(
    wanted: &Path,
    write: impl FnOnce(File, &Path) -> io::Result<()>,
) -> Result<PathBuf, String> {
    let extension = wanted.extension().unwrap_or_default().to_string_lossy();
    let mut path = wanted.to_owned();
    let mut number = 1;
    let created = loop {
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                number += 1;
                path = wanted.with_extension(format!("{number}.{extension}"));
            }
            created => break created,
        }
    };
    match created.and_then(|file| write(file, &path)) {
        Ok(()) => Ok(path),
        Err(error) => Err(format!("cannot write {}: {error}", path.display())),
    }
}

pub(super) fn save_text(wanted: &Path, text: &str) -> Result<PathBuf, String> {
    create(wanted, |mut file, _| file.write_all(text.as_bytes()))
}

/// `texels` are sRGB, and premultiplied in linear light. A PNG is not premultiplied.
pub(super) fn save_png(wanted: &Path, size: UVec2, mut texels: Vec<u8>) -> Result<PathBuf, String> {
    let (pixels, _) = texels.as_chunks_mut::<4>();
    for pixel in pixels
        .iter_mut()
        .filter(|pixel| (1..255).contains(&pixel[3]))
    {
        let color = LinearRgba::from(Srgba::from_u8_array(*pixel));
        *pixel = Srgba::from((color / color.alpha).with_alpha(color.alpha)).to_u8_array();
    }
    let image = Image::new(
        size.to_extents(),
        TextureDimension::D2,
        texels,
        TextureFormat::Rgba8UnormSrgb,
        RenderAssetUsages::MAIN_WORLD,
    );
    let image = image
        .try_into_dynamic()
        .map_err(|error| error.to_string())?;
    create(wanted, |_, path| image.save(path).map_err(io::Error::other))
}
