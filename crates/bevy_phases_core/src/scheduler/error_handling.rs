//! Handles the errors and panics of systems and run conditions.

use core::any::Any;

use bevy_ecs::component::ComponentId;
use bevy_ecs::error::ErrorContext;
use bevy_ecs::prelude::*;
use bevy_ecs::system::{RunSystemError, SystemParamValidationError};

use super::executor::Executor;
use super::registry::Scheduler;
use crate::clock::FrameStatus;
use crate::error::PhaseError;
use crate::system::{ProvidedResources, is_finish_signal};

impl Executor<'_> {
    /// Handles `error` from the condition at `position` in the condition group `group`, which was
    /// evaluated for the entry `index`.
    #[cold]
    pub(super) fn handle_condition_error(
        &mut self,
        group: usize,
        position: usize,
        index: u32,
        error: RunSystemError,
    ) {
        if let RunSystemError::Failed(error) = error {
            let condition = &self.condition_groups[group].conditions[position];
            let context = ErrorContext::RunCondition {
                name: condition.get().name(),
                last_run: condition.get().get_last_run(),
                system: self.systems[index as usize].get().name(),
                on_set: !self.condition_groups[group].node.is_system(),
            };
            let missing = ProvidedResources::find_missing(self.world, condition.access());
            self.handle_failure(index, error, context, missing);
            self.condition_groups[group].awaited = self.entries[index as usize].awaited.clone();
        }
    }

    /// Handles `error` from the system of the entry `index`: a finish signal, a skip or a failure.
    #[cold]
    pub(super) fn handle_system_error(&mut self, index: u32, error: RunSystemError) {
        match error {
            RunSystemError::Skipped(skip) if is_finish_signal(&skip) => {
                let id = self.entries[index as usize].id;
                let step = self.world.resource::<FrameStatus>().current_step;
                let mut scheduler = self.world.resource_mut::<Scheduler>();
                scheduler.finish_system(id, step);
                self.is_index_stale = true;
                self.progress.ran_a_system = true;
                self.progress.finished_a_system = true;
            }
            RunSystemError::Skipped(_) => {}
            RunSystemError::Failed(error) => {
                let has_run = error.downcast_ref::<SystemParamValidationError>().is_none();
                self.progress.ran_a_system |= has_run;
                let access = self.systems[index as usize].access();
                let missing = ProvidedResources::find_missing(self.world, access);
                self.handle_failure(index, error, self.create_error_context(index), missing);
            }
        }
    }

    fn create_error_context(&self, index: u32) -> ErrorContext {
        let system = self.systems[index as usize].get();
        let (name, last_run) = (system.name(), system.get_last_run());
        ErrorContext::System { name, last_run }
    }

    /// Makes the entry `index` wait if `error` is a validation error and one of the `missing`
    /// resources is declared with `provides`. Passes any other failure to the error handler.
    #[cold]
    fn handle_failure(
        &mut self,
        index: u32,
        mut error: BevyError,
        context: ErrorContext,
        (missing, is_declared): (Vec<ComponentId>, bool),
    ) {
        if let Some(validation) = error.downcast_ref::<SystemParamValidationError>()
            && !missing.is_empty()
        {
            if is_declared {
                return self.set_awaited(index, missing);
            }
            error = BevyError::from(PhaseError::MissingResource {
                phase: self.leaf.label(),
                system: self.entries[index as usize].name.to_string(),
                parameter: format!("{}{}", validation.param.shortname(), validation.field),
            });
        }
        (self.error_handler)(error, context);
    }

    /// Makes the entry `index` wait for any of `resources`. An empty list ends the wait.
    #[cold]
    pub(super) fn set_awaited(&mut self, index: u32, resources: Vec<ComponentId>) {
        let entry = &mut self.entries[index as usize];
        let mut scheduler = self.world.resource_mut::<Scheduler>();
        scheduler.phases[self.leaf.index].is_retry_complete = false;
        match resources.is_empty() {
            true => scheduler.flags.awaited.remove(&entry.id),
            false => (scheduler.flags.awaited).insert(entry.id, resources.clone()),
        };
        entry.awaited = resources;
        self.is_index_stale = true;
    }

    /// Logs which system panicked and passes `panic` to the error handler, as Bevy's executors do.
    /// The default handler resumes the panic.
    #[cold]
    pub(super) fn report_panic(&mut self, panic: Box<dyn Any + Send>) {
        // In a wave, a panic that the error handler resumed is caught again and passed here.
        if self.is_reporting_panic {
            std::panic::resume_unwind(panic);
        }
        let index = self.applying.or(self.panic_source.take());
        let index = index.unwrap_or(self.next_index.saturating_sub(1));
        let name = &self.entries[index as usize].name;
        log::error!("phase `{:?}` panicked at `{name}`", self.leaf.label());
        let context = self.create_error_context(index);
        self.is_reporting_panic = true;
        (self.error_handler)(BevyError::panic("the system panicked", panic), context);
        self.is_reporting_panic = false;
        // As in Bevy, the commands that the system queued before the panic are applied.
        if self.applying.take().is_none() && self.entries[index as usize].flags.queues_commands {
            self.unapplied.push_back(index);
        }
    }
}
