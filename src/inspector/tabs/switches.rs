//! The optimisations' switches, export, and the graph's errors.

use bevy::{
    ecs::component::Mutable,
    prelude::{DetectChangesMut, Resource, World},
};
use egui::{DragValue, Grid, Ui};

use crate::{
    change::CacheSettings,
    inspector::{
        Inspector, export,
        link::Reply,
        panel::Common,
        theme,
        widgets::{self, caption},
    },
    runtime::{GraphSettings, GraphStatus},
};

pub(in crate::inspector) fn switches(ui: &mut Ui, world: &mut World, common: &mut Common) {
    widgets::scrolled(ui, "switches", |ui| {
        ui.weak("None of these may change the picture. If one does, a node is at fault.");
        Grid::new("switches").show(ui, |ui| {
            edit(ui, world, caches);
            edit(ui, world, compiler);
        });
        caption(ui, "THE PLAN");
        ui.horizontal(|ui| export_buttons(ui, world, common));
        let errors = world.get_resource::<GraphStatus>().map(GraphStatus::errors);
        if let Some(errors) = errors.filter(|errors| !errors.is_empty()) {
            caption(ui, "ERRORS, NEWEST FIRST");
            for error in errors.iter().rev().take(32) {
                ui.colored_label(theme::RED, error);
            }
        }
    });
}

fn edit<R: Resource<Mutability = Mutable> + Clone + PartialEq>(
    ui: &mut Ui,
    world: &mut World,
    rows: fn(&mut Ui, &mut R),
) {
    if let Some(mut settings) = world.get_resource_mut::<R>() {
        let mut edited = settings.clone();
        rows(ui, &mut edited);
        settings.set_if_neq(edited);
    }
}

fn switch(ui: &mut Ui, value: &mut bool, name: &str, meaning: &str) {
    ui.checkbox(value, name);
    ui.weak(meaning);
    ui.end_row();
}

fn caches(ui: &mut Ui, settings: &mut CacheSettings) {
    switch(
        ui,
        &mut settings.layers,
        "Cache layers",
        "Keep a layer until something that it shows changes.",
    );
    switch(
        ui,
        &mut settings.shadows,
        "Cache shadows",
        "Keep a shadow map until its light or a caster changes.",
    );
    switch(
        ui,
        &mut settings.verify,
        "Verify",
        "Redraw what would be kept, and report a layer that was stale.",
    );
    ui.label("Shadow budget");
    let mut mebibytes = (settings.shadow_budget >> 20).min(u32::MAX.into()) as u32;
    if ui
        .add(DragValue::new(&mut mebibytes).suffix(" MiB"))
        .changed()
    {
        settings.shadow_budget = u64::from(mebibytes) << 20;
    }
    ui.end_row();
}

fn compiler(ui: &mut Ui, settings: &mut GraphSettings) {
    let compile = &mut settings.compile;
    switch(
        ui,
        &mut compile.drop_unused,
        "Drop unused nodes",
        "Leave out what nothing reads.",
    );
    switch(
        ui,
        &mut compile.share_textures,
        "Share textures",
        "Textures whose lives do not overlap use one slot.",
    );
    switch(
        ui,
        &mut settings.fill_with_junk,
        "Fill with junk",
        "Brings out a node that reads a texture before it is drawn.",
    );
    let (mut shuffles, mut seed) = (compile.shuffle.is_some(), compile.shuffle.unwrap_or(1));
    ui.checkbox(&mut shuffles, "Shuffle the order");
    ui.horizontal(|ui| {
        ui.weak("Another valid order brings out a missing edge.");
        ui.add_enabled(shuffles, DragValue::new(&mut seed).prefix("seed "));
    });
    ui.end_row();
    compile.shuffle = shuffles.then_some(seed);
}

fn export_buttons(ui: &mut Ui, world: &World, common: &mut Common) {
    let (frame, folder) = (&common.frame, &world.resource::<Inspector>().folder);
    let mut save = |extension, text: String| {
        let saved = export::save_text(&export::path_in(folder, "plan", extension), &text);
        common.saved = Some(Reply::new(saved.into()));
    };
    if ui.button("Export DOT").clicked() {
        save("dot", frame.plan.to_dot());
    }
    if ui.button("Export JSON").clicked() {
        save(
            "json",
            export::plan_to_json(&frame.plan, &frame.outcomes, &frame.reasons),
        );
    }
    ui.weak(format!("into {}", folder.display()));
}
