//! Compatibility of phases with Bevy's system stepping and tracing spans.

use std::thread::{self, ThreadId};

use bevy::ecs::schedule::Stepping;
use bevy::log::tracing::span::Id;
use bevy::log::tracing::subscriber::set_global_default;
use bevy::log::tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use bevy::log::tracing_subscriber::registry::Registry;

use crate::support::*;

#[test]
fn stepping_runs_phase_systems_in_registration_order() {
    let (mut app, trace) = (create_app(), Trace::new());
    let mut stepping = Stepping::new();
    stepping.add_schedule(Phase::Update).enable();
    app.insert_resource(stepping)
        .add_systems(
            Phase::Update,
            (
                trace.push_system(0),
                trace.push_system(1),
                trace.push_system(2),
            ),
        )
        .run_frames([1, 1]);
    assert!(trace.take().is_empty());
    app.world_mut().resource_mut::<Stepping>().step_frame();
    app.run_frames([1, 1]);
    assert_eq!(trace.take(), [0]);
    app.world_mut().resource_mut::<Stepping>().continue_frame();
    app.run_frames([1, 1]);
    assert_eq!(trace.take(), [1, 2]);
}

/// A tracing layer that records the name of each span that the thread `thread_id` enters.
struct SpanRecorder {
    thread_id: ThreadId,
    span_names: Trace<&'static str>,
}

impl Layer<Registry> for SpanRecorder {
    fn on_enter(&self, id: &Id, context: Context<'_, Registry>) {
        if thread::current().id() == self.thread_id {
            self.span_names.push(context.span(id).unwrap().name());
        }
    }
}

#[test]
fn phases_and_systems_enter_bevy_tracing_spans() {
    let trace = Trace::new();
    // The subscriber is global, because a thread-local one would miss the spans whose call sites
    // another test reached first.
    let layer = SpanRecorder {
        thread_id: thread::current().id(),
        span_names: trace.clone(),
    };
    set_global_default(Registry::default().with(layer)).unwrap();
    let mut app = create_app();
    app.add_systems(Phase::Render, trace.push_system("body"))
        .run_frames([1]);
    trace.take();
    app.run_phase(Phase::Render, ms(1)).unwrap();
    assert_eq!(trace.take(), ["schedule", "system", "body"]);
}
