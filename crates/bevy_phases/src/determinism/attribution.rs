//! Compares the traces of two runs, and finds the first value that differs and the system that
//! wrote it.
//!
//! Each two-element array here has the baseline run at index 0 and the diverging run at index 1.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use bevy_phases_core::SystemFootprint;
use bevy_platform::collections::HashMap;

use super::report::{ClockReader, Difference};
use super::state_copy::{StateCopy, ValueCopy};
use super::trace_recorder::TraceEntry;
use super::value_diff::{find_first_difference, format_value};
use super::variation::Variation;
use crate::bevy_internals::{is_engine_system, strip_phase_suffix};

/// Consecutive entries of one run's trace. The first entry only supplies the initial state.
type Trace<'a> = &'a [TraceEntry];

/// One type on one entity whose value differs between the runs.
struct ValueMismatch<'a> {
    /// The entity in each run. `None` if it has no counterpart in that run.
    entities: [Option<Entity>; 2],
    /// The value in each run. `None` if the entity does not have the type.
    values: [Option<&'a ValueCopy>; 2],
    /// The last entry that changed the value, preferably in the diverging run, and that run's
    /// value.
    writer: Option<(&'a TraceEntry, Option<&'a ValueCopy>)>,
}

/// Builds the report for `traces`, which cover `step` and the frames before it. `clock_readers` are
/// all fixed systems that read a frame clock. Returns `None` if the traces do not differ.
pub(super) fn attribute_difference(
    traces: [Trace; 2],
    step: u32,
    variation: Variation,
    mut clock_readers: Vec<ClockReader>,
) -> Option<Difference> {
    let step_starts = traces.map(|trace| trace.partition_point(|entry| !entry.is_in_step));
    // The entries between the previous step, or a later restore, and this step.
    let frames = [0, 1].map(|run| {
        let entries = &traces[run][..step_starts[run]];
        let start = entries.iter().rposition(|entry| entry.source.is_none());
        &entries[start.unwrap_or(0)..]
    });
    let is_outside_steps = frames[0].last()?.state.digest != frames[1].last()?.state.digest;
    let ranges = match is_outside_steps {
        true => frames,
        false => narrow_to_divergence([0, 1].map(|run| &traces[run][step_starts[run] - 1..]))?,
    };

    // Select the root cause, which is the earliest write. A custom checksum, and a value that
    // differs only through an entity that it refers to, are consequences of another difference.
    let mismatch = find_mismatches(ranges).into_iter().min_by_key(|mismatch| {
        let ValueMismatch { values, writer, .. } = mismatch;
        let [expected, actual] = values.map(|value| Some(value?.shallow_hash));
        let is_checksum = values.iter().flatten().any(|value| value.id.is_none());
        let tick = writer.and_then(|(_, value)| Some(value?.tick.get()));
        (is_checksum, expected == actual, writer.is_none(), tick)
    })?;

    let any_value = mismatch.values[0].or(mismatch.values[1])?;
    let systems = match mismatch.writer {
        Some((entry, value)) => find_candidate_systems(entry, value.unwrap_or(any_value)),
        None => Vec::new(),
    };
    let describe = |value: &ValueCopy| format_value(&*value.reflected);
    let describe = |value: Option<_>| value.map_or("absent".into(), describe);
    let (field, values) = match mismatch.values {
        [Some(left), Some(right)] => find_first_difference([&*left.reflected, &*right.reflected]),
        values => (String::new(), values.map(describe)),
    };
    let find_label = |run: usize| {
        let (entity, mut entries) = (mismatch.entities[run]?, ranges[run].iter().rev());
        entries.find_map(|entry| entry.state.entities.get(&entity)?.label.clone())
    };
    // An engine system may propagate the output of any system, so then all readers are relevant.
    if systems.iter().any(|(name, _)| !is_engine_system(name)) {
        clock_readers.retain(|(reader, _)| systems.iter().any(|(name, _)| name == reader));
    }
    for (reader, _) in &mut clock_readers {
        *reader = strip_phase_suffix(reader).into();
    }
    let mut descriptions = Vec::from_iter(systems.into_iter().map(|(_, description)| description));
    Some(Difference {
        step,
        variation,
        system: descriptions.pop(),
        suspects: descriptions,
        is_outside_steps,
        entity: find_label(0).or_else(|| find_label(1)),
        type_name: any_value.type_name.clone(),
        field,
        values,
        clock_readers,
    })
}

/// Narrows `traces`, which start with equal states, to the first entry after which they differ and
/// its predecessor. A run that has no corresponding entry keeps only its initial state.
fn narrow_to_divergence(mut traces: [Trace; 2]) -> Option<[Trace; 2]> {
    loop {
        let digest = traces[0][0].state.digest;
        let is_changed = |entry: &TraceEntry| entry.state.digest != digest;
        let changes = traces.map(|trace| trace.iter().position(is_changed));
        let mut ranges = [0, 1].map(|run| match changes[run] {
            Some(index) => &traces[run][index - 1..=index],
            None => &traces[run][..1],
        });
        let [Some(left_index), Some(right_index)] = changes else {
            return (changes != [None, None]).then_some(ranges);
        };
        let (left, right) = (&traces[0][left_index], &traces[1][right_index]);
        if left.state.digest == right.state.digest {
            traces = [&traces[0][left_index..], &traces[1][right_index..]];
            continue;
        }
        // If different systems made the two changes, keep only the one that runs first.
        if left.source != right.source {
            let (before_left, after_right) = (&traces[0][1..left_index], &traces[1][right_index..]);
            let is_right_first = before_left.iter().any(|entry| entry.source == right.source)
                || after_right.iter().any(|entry| entry.source == left.source);
            let later_run = if is_right_first { 0 } else { 1 };
            ranges[later_run] = &traces[later_run][..1];
        }
        return Some(ranges);
    }
}

/// Returns the values that differ between the final states of `ranges`.
fn find_mismatches(ranges: [Trace<'_>; 2]) -> Vec<ValueMismatch<'_>> {
    let before = ranges.map(|range| &*range[0].state);
    let after = ranges.map(|range| &*range[range.len() - 1].state);
    let mut mismatches = Vec::new();
    for entities in pair_differing_entities(before, after) {
        let states = [0, 1].map(|run| after[run].entities.get(&entities[run]?));
        let present = states.into_iter().flatten();
        for &type_index in BTreeSet::from_iter(present.flat_map(|state| state.values.keys())) {
            let values = states.map(|state| Some(&**state?.values.get(&type_index)?));
            let [expected, actual] = values.map(|value| Some(value?.deep_hash));
            if expected != actual {
                let writer = [1, 0].into_iter().find_map(|run| {
                    let entry = find_last_write(ranges[run], entities[run]?, type_index)?;
                    Some((entry, values[run]))
                });
                mismatches.push(ValueMismatch {
                    entities,
                    values,
                    writer,
                });
            }
        }
    }
    mismatches
}

/// Pairs the entities that differ between the runs. Ids can differ too, so entities are matched by
/// their digest in `before`, and only then by id.
fn pair_differing_entities(
    before: [&StateCopy; 2],
    after: [&StateCopy; 2],
) -> Vec<[Option<Entity>; 2]> {
    let get_digests = |run: usize, entity: Entity| {
        [before[run], after[run]].map(|state| Some(state.entities.get(&entity)?.digest))
    };
    let [mut left, right] = [0, 1].map(|run| {
        let [old, new] = [before[run], after[run]].map(|state| state.entities.keys().copied());
        BTreeSet::from_iter(old.chain(new))
    });

    // Discard the pairs whose digests are equal both before and after.
    let mut by_digests = HashMap::<_, Vec<Entity>>::default();
    for entity in right.into_iter().rev() {
        let digests = get_digests(1, entity);
        by_digests.entry(digests).or_default().push(entity);
    }
    left.retain(|&entity| {
        let matches = by_digests.get_mut(&get_digests(0, entity));
        matches.and_then(Vec::pop).is_none()
    });
    let mut right = BTreeSet::from_iter(by_digests.into_values().flatten());

    let mut by_old_digest = HashMap::<_, Vec<Entity>>::default();
    for &entity in right.iter().rev() {
        let [old_digest, _] = get_digests(1, entity);
        by_old_digest.entry(old_digest).or_default().push(entity);
    }
    let mut pairs = Vec::new();
    for entity in left {
        let [old_digest, _] = get_digests(0, entity);
        let same_digest = by_old_digest.get_mut(&old_digest).and_then(Vec::pop);
        let mut candidates = same_digest.into_iter().chain([entity]);
        pairs.push([Some(entity), candidates.find(|other| right.remove(other))]);
    }
    pairs.extend(right.into_iter().map(|entity| [None, Some(entity)]));
    pairs
}

/// Returns the last entry of `trace` that changed, inserted or removed the type on `entity`.
fn find_last_write(trace: Trace<'_>, entity: Entity, type_index: usize) -> Option<&TraceEntry> {
    let get_hash = |entry: &TraceEntry| Some(entry.state.get_value(entity, type_index)?.deep_hash);
    let mut pairs = trace.array_windows().rev();
    pairs.find_map(|[previous, entry]| (get_hash(previous) != get_hash(entry)).then_some(entry))
}

/// Returns the systems of `entry` that may have written `value`, with the most likely one last.
/// Each item is the system's name and its description for the report.
fn find_candidate_systems(entry: &TraceEntry, value: &ValueCopy) -> Vec<(String, String)> {
    let writes_value = |system: &SystemFootprint| value.id.is_some_and(|id| system.writes(id));
    // The change tick identifies the last writer, if that system declares write access to the type.
    let mut runs = entry.bevy_systems.iter();
    let last_writer = runs.position(|(tick, system)| *tick == value.tick && writes_value(system));
    let run_count = last_writer.map_or(entry.bevy_systems.len(), |index| index + 1);
    let mut candidates: Vec<(String, String)> = Vec::new();
    for (_, system) in &entry.bevy_systems[..run_count] {
        // A custom checksum has no component id, and can depend on any type.
        let affects_checksum = value.id.is_none() && system.written_types().iter().count() > 0;
        let may_write_indirectly = system.is_open_ended() || affects_checksum;
        if writes_value(system) || last_writer.is_none() && may_write_indirectly {
            let name = system.name();
            candidates.push((name.into(), format!("{name}, in {:?}", system.schedule())));
        }
    }
    // Report engine systems only if no user system is a candidate.
    if candidates.iter().any(|(name, _)| !is_engine_system(name)) {
        candidates.retain(|(name, _)| !is_engine_system(name));
    }
    if let ([], Some(source)) = (&*candidates, &entry.source) {
        let name = source.system.as_deref().unwrap_or("a system");
        let mut description = format!("{}, in {:?}", strip_phase_suffix(name), source.schedule);
        if source.is_commands {
            description += ", by a command";
        }
        candidates.push((name.into(), description));
    }
    candidates
}
