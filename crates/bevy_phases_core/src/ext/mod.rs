//! The plugin and the public API on `App`, `World` and `Commands`.
//!
//! | Item | Purpose |
//! |---|---|
//! | [`PhasesCorePlugin`] | Installs the phases, the scheduler and the fixed loop |
//! | [`PhaseAppExt`] | Sets up an `App`, and runs frames manually |
//! | [`PhaseControl`] | Enables, runs, lists, saves and restores phases on a `World` or an `App` |
//! | [`PhaseWorldExt`] | Adds systems while the app runs |
//! | [`PhaseCommandsExt`] | Queues the same operations as commands |
//! | [`PhaseList`], [`SystemList`] | The phases and systems, as rows and as a printable tree |
//!
//! Control operations are forwarded to the app's [`Pipeline`]. [`DefaultPipeline`] implements it
//! with the default [`scheduler`](crate::scheduler), and the trait's provided methods call the
//! [`runner`](crate::runner) and [`snapshot`](crate::snapshot) modules.

mod app;
mod commands;
mod default_pipeline;
mod introspection;
mod pipeline;
mod plugin;
mod world;

pub use app::PhaseAppExt;
pub use commands::PhaseCommandsExt;
pub use default_pipeline::DefaultPipeline;
pub use introspection::{PhaseList, PhaseRow, SystemList};
pub use pipeline::Pipeline;
pub use plugin::PhasesCorePlugin;
pub use world::{PhaseControl, PhaseWorldExt};
