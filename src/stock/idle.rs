//! Runs Bevy's `Render` schedule on one thread while no scene is being drawn.
//!
//! Its systems then have next to nothing to do, and waking a pool of threads for them takes longer
//! than they do.

use bevy::{
    ecs::{
        error::{BevyError, ErrorContext},
        schedule::{SingleThreadedExecutor, SystemExecutor, SystemSchedule, default_executor},
    },
    prelude::*,
    render::Render,
};
use fixedbitset::FixedBitSet;

use super::StockPasses;

struct IdleAware {
    idle: SingleThreadedExecutor,
    busy: Box<dyn SystemExecutor>,
}

pub(super) fn build(render_app: &mut SubApp) {
    // Apple's surfaces must be made on the main thread, which only the threaded executor can reach.
    if !cfg!(target_vendor = "apple") {
        let executor = || IdleAware {
            idle: SingleThreadedExecutor::new(),
            busy: default_executor(),
        };
        render_app.edit_schedule(Render, |schedule| _ = schedule.set_executor(executor()));
    }
}

impl SystemExecutor for IdleAware {
    fn init(&mut self, schedule: &SystemSchedule) {
        self.idle.init(schedule);
        self.busy.init(schedule);
    }

    fn run(
        &mut self,
        schedule: &mut SystemSchedule,
        world: &mut World,
        skip: Option<&FixedBitSet>,
        on_error: fn(BevyError, ErrorContext),
    ) {
        let executor = if world.resource::<StockPasses>().was_idle() {
            &mut self.idle
        } else {
            &mut *self.busy
        };
        executor.run(schedule, world, skip, on_error);
    }

    fn set_apply_final_deferred(&mut self, apply: bool) {
        self.idle.set_apply_final_deferred(apply);
        self.busy.set_apply_final_deferred(apply);
    }
}
