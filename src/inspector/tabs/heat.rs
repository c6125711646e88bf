//! What each pixel of a shape costs the tracer.

use bevy::{
    prelude::{Camera, Camera3d, Entity, GlobalTransform, UVec2, With, World},
    render::renderer::{RenderDevice, RenderQueue},
};
use egui::{Color32, ComboBox, Mesh, Sense, Ui, vec2};

use crate::{
    gpu::{NodeError, NodeResult},
    inspector::{
        frame::entity_name,
        hit::shape::Instance,
        link::{Reply, Sheet},
        panel::Common,
        render::sheet_texture,
        theme,
    },
    sdf::{ProbeView, SdfProbe},
};

const MAPS: [(Sheet, &str); 2] = [
    (Sheet::Steps, "Steps"),
    (Sheet::Terms, "Operators evaluated"),
];

#[derive(Default)]
pub(super) struct Heat {
    camera: Option<Entity>,
    /// With the shape and the camera that it is of.
    measured: Option<([Entity; 2], Reply<Counts>)>,
    shown_in: u64,
}

struct Counts {
    size: UVec2,
    /// For each pixel, one for each of [`MAPS`].
    pixels: Vec<[u32; 2]>,
    most: [u32; 2],
    /// Over the pixels that cost anything.
    mean: [f64; 2],
}

impl Heat {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        world: &mut World,
        common: &mut Common,
        shape: Entity,
        instance: Instance,
    ) {
        let mut cameras = world.query_filtered::<(Entity, &Camera), With<Camera3d>>();
        let mut cameras =
            Vec::from_iter(cameras.iter(world).filter(|(_, camera)| camera.is_active));
        cameras.sort_by_key(|(_, camera)| camera.order);
        let chosen = cameras
            .iter()
            .find(|(entity, _)| Some(*entity) == self.camera);
        let Some(&(eye, camera)) = chosen.or(cameras.first()) else {
            ui.weak("There is no 3D camera to look from.");
            return;
        };
        // The maps are freed whenever the panel closes.
        let now = ui.ctx().cumulative_frame_nr();
        let is_current = self
            .measured
            .as_ref()
            .is_some_and(|(of, _)| *of == [shape, eye])
            && now.wrapping_sub(self.shown_in) <= 1;
        self.shown_in = now;
        let again = ui.horizontal(|ui| {
            let name = |camera| entity_name(world, camera, "Camera");
            ComboBox::from_id_salt("eye")
                .selected_text(name(eye))
                .show_ui(ui, |ui| {
                    for &(camera, _) in &cameras {
                        ui.selectable_value(&mut self.camera, Some(camera), name(camera));
                    }
                });
            ui.button("Measure again").clicked()
        });
        if let Some(placed) = world
            .get::<GlobalTransform>(eye)
            .filter(|_| again.inner || !is_current)
        {
            let view = ProbeView {
                transform: placed.reparented_to(&instance.transform),
                clip_from_view: camera.clip_from_view(),
                size: camera.physical_viewport_size().unwrap_or_default(),
            };
            let reply = self
                .measured
                .insert(([shape, eye], Reply::default()))
                .1
                .clone();
            common.previews.requests.chores.push(Box::new(move |world| {
                _ = reply.set(
                    measure(world, &instance, view).map_err(|error| match error {
                        NodeError::Failed(message) => message,
                        NodeError::NotReady => "the renderer is not ready".into(),
                    }),
                );
            }));
        }
        match self.measured.as_ref().and_then(|(_, reply)| reply.get()) {
            None => _ = ui.weak("Measuring…"),
            Some(Err(error)) => _ = ui.colored_label(theme::RED, error),
            Some(Ok(counts)) => ui.columns(MAPS.len(), |columns| {
                for (map, ui) in columns.iter_mut().enumerate() {
                    counts.show(ui, common, map);
                }
            }),
        }
    }
}

/// From cold at 0 to hot at 1.
fn ramp(share: f32) -> Color32 {
    let stops = [
        (16, 12, 48),
        (98, 26, 130),
        (206, 62, 98),
        (250, 150, 40),
        (252, 250, 190),
    ];
    let place = share.clamp(0.0, 1.0) * (stops.len() - 1) as f32;
    let index = (place as usize).min(stops.len() - 2);
    let [low, high] = [stops[index], stops[index + 1]].map(|(r, g, b)| Color32::from_rgb(r, g, b));
    low.lerp_to_gamma(high, place - index as f32)
}

/// A few pixels cost far more than the rest, so the scale is logarithmic.
fn heat(count: u32, most: u32) -> Color32 {
    match count {
        0 => theme::WELL,
        _ => ramp((count as f32).ln_1p() / (most as f32).ln_1p()),
    }
}

/// Traces the shape once more, with counters, and waits for it.
fn measure(world: &mut World, instance: &Instance, view: ProbeView) -> NodeResult<Counts> {
    let queue = world.resource::<RenderQueue>().clone();
    let device = world.resource::<RenderDevice>().wgpu_device();
    let pixels = SdfProbe::count_work(
        device,
        &queue,
        instance.compiled.clone(),
        view,
        instance.uniforms(),
    )?;
    let pixels = Vec::from_iter(pixels.iter().map(|work| [work.steps, work.terms]));
    let of = |map: usize| pixels.iter().map(move |pixel| pixel[map]);
    let most = [0, 1].map(|map| of(map).max().unwrap_or(0));
    let busy = of(0).filter(|&steps| steps > 0).count().max(1);
    let mean = [0, 1].map(|map| of(map).map(f64::from).sum::<f64>() / busy as f64);
    for (map, (sheet, _)) in MAPS.into_iter().enumerate() {
        let texture = sheet_texture(world, sheet, view.size)?.texture;
        let texels = Vec::from_iter(of(map).flat_map(|count| heat(count, most[map]).to_array()));
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(4 * view.size.x),
            ..Default::default()
        };
        queue.write_texture(texture.as_image_copy(), &texels, layout, texture.size());
    }
    let size = view.size;
    Ok(Counts {
        size,
        pixels,
        most,
        mean,
    })
}

impl Counts {
    fn show(&self, ui: &mut Ui, common: &Common, map: usize) {
        let (sheet, name) = MAPS[map];
        ui.label(format!(
            "{name}: mean {:.1}, most {}",
            self.mean[map], self.most[map]
        ));
        let (_, key) = ui.allocate_space(vec2(ui.available_width(), 6.0));
        let mut mesh = Mesh::default();
        for part in 0..48_u8 {
            let x = |part: u8| key.left() + key.width() * f32::from(part) / 48.0;
            let cell = egui::Rect::from_x_y_ranges(x(part)..=x(part + 1), key.y_range());
            mesh.add_colored_rect(cell, ramp(f32::from(part) / 47.0));
        }
        ui.painter().add(mesh);
        let (room, response) = ui.allocate_exact_size(ui.available_size(), Sense::hover());
        ui.painter().rect_filled(room, 0.0, theme::WELL);
        let Some(sprite) = common.previews.sheet(sheet, self.size) else {
            return;
        };
        let rect = sprite.fitted(room);
        sprite.paint(ui.painter(), rect);
        if let Some(at) = response.hover_pos().filter(|at| rect.contains(*at)) {
            let at = (at - rect.min) / rect.size() * sprite.size;
            let at = UVec2::new(at.x as u32, at.y as u32).min(self.size - 1);
            let [steps, terms] = self.pixels[(at.y * self.size.x + at.x) as usize];
            response.on_hover_text_at_pointer(format!("{steps} steps, {terms} operators"));
        }
    }
}
