//! The benchmark suite. Times `bevy_phases` against Bevy and other plugins, mostly through
//! `app.update()`, and prints a Markdown table of the times and ratios.
//!
//! ```text
//! cargo bench -p benches
//! cargo bench -p benches -- replay  # only the rows that match a filter
//! ```

mod control;
#[cfg(feature = "default_plugins")]
mod default_plugins;
mod engine;
mod history;
mod motion;
mod on_demand;
mod physics;
mod replay;
mod systems;
mod table;

fn main() {
    let mut table = table::Table::from_args();
    systems::run_benchmarks(&mut table);
    control::run_benchmarks(&mut table);
    motion::run_benchmarks(&mut table);
    physics::run_benchmarks(&mut table);
    on_demand::run_benchmarks(&mut table);
    history::run_benchmarks(&mut table);
    engine::run_benchmarks(&mut table);
    replay::run_benchmarks(&mut table);
    #[cfg(feature = "default_plugins")]
    default_plugins::run_benchmarks(&mut table);
    table.print();
}
