//! A rig whose assets are real files, which a test saves as an editor would.

use bevy::prelude::*;
use bevy_strata::prelude::*;
use tempfile::TempDir;

use crate::rig::*;

#[derive(Deref, DerefMut)]
pub struct Saved {
    #[deref]
    rig: Rig,
    folder: TempDir,
}

impl Saved {
    pub fn new(files: &[(&str, &str)], setup: impl FnOnce(&mut App)) -> Self {
        let folder = TempDir::new().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let assets = AssetPlugin {
            file_path: folder.path().canonicalize().unwrap().display().to_string(),
            watch_for_changes_override: Some(true),
            ..default()
        };
        let rig = Rig::custom(
            |plugins| plugins.set(assets),
            |app| setup(app.add_plugins(StrataPlugin::default())),
        );
        Self { rig, folder }
    }

    pub fn expect_errors(mut self) -> Self {
        self.rig = self.rig.expect_errors();
        self
    }

    pub fn save(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join(name), content).unwrap();
    }

    /// Runs frames until the middle of the picture has this colour.
    pub fn wait_for(&mut self, color: [u8; 3]) {
        self.run_until(|rig| rig.next_picture().is(SIZE / 2, SIZE / 2, color));
    }

    /// The one error that `cause` leads to.
    #[track_caller]
    pub fn error_from(&mut self, cause: impl FnOnce(&mut Self)) -> String {
        let before = self.status().errors().len();
        cause(self);
        self.run_until(|rig| rig.status().errors().len() > before);
        (0..4).for_each(|_| self.update());
        let mut errors = self.status().errors().split_off(before);
        assert_eq!(errors.len(), 1, "{errors:#?}");
        errors.remove(0)
    }
}

/// An effect's shader that returns `result`, in terms of `uv`, the colour `c` and the uniform `u`.
pub fn fragment(imports: &str, result: &str) -> String {
    format!(
        "#import bevy_strata::effect::{{Pixel, color_at, {imports}}}
        @group(0) @binding(0) var<uniform> u: f32;
        @fragment fn fragment(pixel: Pixel) -> @location(0) vec4f {{
            let uv = pixel.uv;
            let c = color_at(uv);
            return {result};
        }}"
    )
}

/// The same as a compute shader.
pub fn compute(imports: &str, result: &str) -> String {
    format!(
        "#import bevy_strata::effect::{{color_at, store_at, uv_of, {imports}}}
        @group(0) @binding(0) var<uniform> u: f32;
        @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {{
            let uv = uv_of(id);
            let c = color_at(uv);
            store_at(id, {result});
        }}"
    )
}

pub const INVERT: &str = "vec4f(mix(c.rgb, c.a - c.rgb, u), c.a)";
pub const GAIN: &str = "vec4f(c.rgb * u, c.a)";
pub const TRAIL: &str = "max(c, history_at(uv))";

pub fn grey(linear: f32) -> Color {
    Color::linear_rgb(linear, linear, linear)
}

// Linear 0.25, 0.5 and 0.75, as sRGB bytes.
pub const QUARTER: [u8; 3] = [137; 3];
pub const HALF: [u8; 3] = [188; 3];
pub const THREE_QUARTERS: [u8; 3] = [225; 3];
