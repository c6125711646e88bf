//! The panel: its header, and what its pages share.

use std::path::PathBuf;

use bevy::prelude::{Mut, Resource, World};
use egui::{Align, Context, Layout, Rect, RichText, Ui, Window, WindowDrag, vec2};

use super::{
    Clock, Inspector, Tab,
    frame::{Frame, cameras},
    link::{Reply, Tap},
    previews::Previews,
    tabs, theme,
    widgets::milliseconds,
};
use crate::{graph::NodeId, layer::Invalidate};

/// Timestamps cost CPU time, so away from the page on time only some frames get them.
const FRAMES_BETWEEN_TIMESTAMPS: u64 = 7;

const TABS: &[(Tab, &str)] = &[
    (Tab::Graph, "Graph"),
    (Tab::Layers, "Layers"),
    (Tab::Textures, "Textures"),
    (Tab::Time, "Time"),
    (Tab::Probe, "Probe"),
    #[cfg(feature = "sdf")]
    (Tab::Sdf, "SDF"),
    (Tab::Switches, "Switches"),
];

#[derive(Resource, Default)]
pub(super) struct Panel {
    common: Common,
    /// Where the window was last.
    place: Option<Rect>,
    graph: tabs::GraphTab,
    layers: tabs::LayersTab,
    textures: tabs::TexturesTab,
    time: tabs::TimeTab,
    probe: tabs::ProbeTab,
    #[cfg(feature = "sdf")]
    sdf: tabs::SdfTab,
}

#[derive(Default)]
pub(super) struct Common {
    pub frame: Frame,
    pub previews: Previews,
    pub selected: Option<NodeId>,
    /// The output in the texture viewer.
    pub viewed: Option<Tap>,
    /// The last file that was saved, or is being.
    pub saved: Option<Reply<PathBuf>>,
    frames: u64,
}

impl Common {
    fn follow(&mut self, world: &mut World, now: f64) {
        let revision = self.frame.revision;
        self.frame.update(world, now);
        if revision != self.frame.revision {
            self.previews.keep_only(&self.frame);
        }
    }

    fn send(&mut self, world: &World) {
        self.frames += 1;
        self.previews.requests.time_gpu = world.resource::<Inspector>().tab == Tab::Time
            || self.frames.is_multiple_of(FRAMES_BETWEEN_TIMESTAMPS);
        self.previews.send(&self.frame);
    }

    pub fn open_in_viewer(&mut self, world: &mut World, tap: Tap) {
        self.viewed = Some(tap);
        world.resource_mut::<Inspector>().tab = Tab::Textures;
    }
}

/// The panel never has anything redrawn but by this.
pub(super) fn redraw_button(ui: &mut Ui, world: &mut World) {
    let button = ui.button("Redraw once");
    if button
        .on_hover_text("A cached node has no picture to show until it is drawn")
        .clicked()
    {
        for camera in cameras(world) {
            world.entity_mut(camera).insert(Invalidate);
        }
    }
}

/// Builds the inspector in an egui `Ui` of your own, such as a tab of an editor, whether or not
/// [`Inspector::open`] is set. Call it in every frame in which it should show.
pub fn show(ui: &mut Ui, world: &mut World) {
    let shown = world.try_resource_scope(|world, mut panel: Mut<Panel>| {
        ui.scope(|ui| {
            theme::apply(ui.style_mut());
            panel.show(ui, world, false);
        });
    });
    if shown.is_none() {
        ui.label("Add `InspectorPlugin` to the app.");
    }
}

pub(super) fn window(context: &Context, world: &mut World) {
    // The window is placed by the screen's size and scale, which bevy_egui learns a frame apart.
    if context.cumulative_frame_nr() < 2 {
        return context.request_repaint();
    }
    world.try_resource_scope(|world, mut panel: Mut<Panel>| {
        let screen = context.content_rect().shrink(10.0);
        let lower_part = screen.with_min_y(screen.top() + screen.height() * 0.42);
        let place = panel.place.unwrap_or(lower_part);
        let shown = Window::new("Strata inspector")
            .title_bar(false)
            .drag_area(WindowDrag::Anywhere)
            .fade_in(false)
            .default_rect(place)
            .min_size(vec2(480.0, 240.0))
            .max_size(screen.size().max(vec2(480.0, 240.0)))
            .show(context, |ui| panel.show(ui, world, true));
        panel.place = shown.map(|shown| shown.response.rect);
    });
}

/// Follows a frame in which the window is not built, so that nothing brief is missed.
pub(super) fn watch(world: &mut World, now: f64) {
    world.try_resource_scope(|world, mut panel: Mut<Panel>| {
        panel.common.follow(world, now);
        panel.common.send(world);
    });
}

pub(super) fn needs_every_frame(world: &World) -> bool {
    world.resource::<Panel>().layers.flashes.is_on
}

impl Panel {
    fn show(&mut self, ui: &mut Ui, world: &mut World, can_close: bool) {
        let common = &mut self.common;
        common.previews.begin(world);
        common.follow(world, ui.input(|input| input.time));
        let tab = header(ui, world, common, can_close);
        ui.separator();
        let page = ui.available_rect_before_wrap();
        // In a child, so that a page that is too large is cut off and does not widen the window.
        let mut inner = ui.new_child(egui::UiBuilder::new().id_salt(tab as u8).max_rect(page));
        inner.shrink_clip_rect(page.expand(4.0));
        ui.advance_cursor_after_rect(page);
        let ui = &mut inner;
        match tab {
            Tab::Graph => self.graph.show(ui, world, common),
            Tab::Layers => self.layers.show(ui, world, common),
            Tab::Textures => self.textures.show(ui, world, common),
            Tab::Time => self.time.show(ui, world, common),
            Tab::Probe => self.probe.show(ui, world, common),
            #[cfg(feature = "sdf")]
            Tab::Sdf => self.sdf.show(ui, world, common),
            Tab::Switches => tabs::switches(ui, world, common),
        }
        self.layers.flashes.show(ui.ctx(), world, &common.frame);
        common.previews.take_turns();
        common.send(world);
        // Answers come some frames later, also in an app that draws only on input.
        ui.ctx().request_repaint();
    }
}

fn header(ui: &mut Ui, world: &mut World, common: &mut Common, can_close: bool) -> Tab {
    let Inspector {
        mut tab, mut open, ..
    } = *world.resource::<Inspector>();
    let before = (tab, open);
    ui.horizontal(|ui| {
        ui.label(RichText::new("strata").size(18.0).color(theme::BLUE));
        ui.spacing_mut().item_spacing.x = 4.0;
        ui.add_space(4.0);
        for &(value, name) in TABS {
            ui.selectable_value(&mut tab, value, name);
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            ui.spacing_mut().item_spacing.x = 12.0;
            open &= !(can_close && ui.button("Close").clicked());
            for (clock, name) in [(Clock::Gpu, "GPU"), (Clock::Cpu, "CPU")] {
                if ui.available_width() > 110.0 {
                    let time = milliseconds(common.frame.totals[clock as usize]);
                    ui.colored_label(theme::of_clock(clock), format!("{name} {time}"));
                }
            }
            let (color, notice) = match common.saved.as_ref().map(|saved| saved.get()) {
                None => return,
                Some(None) => (theme::FAINT, "Saving…".into()),
                Some(Some(Ok(path))) => (theme::GREEN, format!("Saved {}", path.display())),
                Some(Some(Err(error))) => (theme::RED, format!("Not saved: {error}")),
            };
            ui.add(egui::Label::new(RichText::new(notice).color(color)).truncate());
        });
    });
    if (tab, open) != before {
        let mut inspector = world.resource_mut::<Inspector>();
        (inspector.tab, inspector.open, common.saved) = (tab, open, None);
    }
    tab
}
