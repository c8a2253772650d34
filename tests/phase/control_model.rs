//! Compares random sequences of `PhaseControl` calls with a reference model of the schedule.

use std::collections::BTreeMap;

use bevy::ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use proptest::prelude::*;

use crate::support::*;

/// Phases are identified by index: two built-in leaves, then custom labels that a case may
/// register.
const FIXED: usize = 0;
const UPDATE: usize = 1;
const PHASE_COUNT: usize = 6;

fn get_label(phase: usize) -> InternedScheduleLabel {
    match phase {
        FIXED => Phase::FixedUpdate.intern(),
        UPDATE => Phase::Update.intern(),
        _ => Custom((b'a' + phase as u8).into()).intern(),
    }
}

/// An operation that is applied to both the app and the model.
#[derive(Clone, Debug)]
enum Call {
    /// Runs a frame with this number of steps.
    Frame(u64),
    Step,
    Dispatch(usize),
    TogglePhase(usize, bool),
    /// Registers a group with these children, or a leaf for `None`.
    Register(usize, Option<Vec<usize>>),
    Add(SystemSpec),
    ToggleSystem(usize, bool),
    Remove(usize),
    Save,
    Restore,
    RollBack,
}

fn generate_call() -> impl Strategy<Value = Call> {
    let children = prop::option::weighted(0.4, prop::collection::vec(0..PHASE_COUNT, 0..3));
    prop_oneof![
        4 => (0..3u64).prop_map(Call::Frame),
        1 => Just(Call::Step),
        4 => (0..PHASE_COUNT).prop_map(Call::Dispatch),
        2 => (0..PHASE_COUNT, prop::bool::weighted(0.6))
            .prop_map(|(phase, enabled)| Call::TogglePhase(phase, enabled)),
        2 => (0..PHASE_COUNT, children).prop_map(|(id, children)| Call::Register(id, children)),
        5 => (0..PHASE_COUNT, 1..4u32, any::<bool>())
            .prop_map(|(phase, period, once)| Call::Add(SystemSpec { phase, period, once })),
        2 => (0..10usize, any::<bool>()).prop_map(|(id, enabled)| Call::ToggleSystem(id, enabled)),
        1 => (0..10usize).prop_map(Call::Remove),
        1 => Just(Call::Save),
        1 => Just(Call::Restore),
        1 => Just(Call::RollBack),
    ]
}

/// The parameters of an added system.
#[derive(Clone, Copy, Debug)]
struct SystemSpec {
    phase: usize,
    period: u32,
    once: bool,
}

struct SystemModel {
    spec: SystemSpec,
    enabled: bool,
    removed: bool,
}

/// The state of a leaf that a snapshot stores. The ticks of the built-in leaves are the step count
/// and the frame count.
#[derive(Clone, Default)]
struct LeafModel {
    disabled: bool,
    tick: u64,
    finished: Vec<usize>,
}

/// The reference implementation of the phase tree and its systems.
#[derive(Default)]
struct Model {
    /// The children of each registered group, or `None` for a leaf.
    tree: BTreeMap<usize, Option<Vec<usize>>>,
    systems: Vec<SystemModel>,
    leaves: [LeafModel; PHASE_COUNT],
    saved: [LeafModel; PHASE_COUNT],
    executed_ids: Vec<usize>,
}

impl Model {
    /// Returns the leaves under `phase` in execution order, or `None` if `phase` is not registered.
    fn collect_leaves(&self, phase: usize) -> Option<Vec<usize>> {
        let Some(children) = self.tree.get(&phase)? else {
            return Some(vec![phase]);
        };
        let leaves = children
            .iter()
            .flat_map(|child| self.collect_leaves(*child));
        Some(leaves.flatten().collect())
    }

    /// Runs the due systems of the leaf `phase`. Advances the tick of a custom leaf only.
    fn run_leaf(&mut self, phase: usize) {
        let leaf = &mut self.leaves[phase];
        if leaf.disabled {
            return;
        }
        for (id, system) in self.systems.iter().enumerate() {
            let is_active = system.enabled && !system.removed && !leaf.finished.contains(&id);
            let is_due = leaf.tick.is_multiple_of(system.spec.period.into());
            if system.spec.phase == phase && is_active && is_due {
                self.executed_ids.push(id);
                leaf.finished.extend(system.spec.once.then_some(id));
            }
        }
        leaf.tick += u64::from(phase > UPDATE);
    }

    /// Runs a built-in leaf as a step or a frame does: the tick advances even if the leaf is
    /// disabled.
    fn run_and_advance_tick(&mut self, phase: usize) {
        self.run_leaf(phase);
        self.leaves[phase].tick += 1;
    }

    fn find_system(&mut self, id: usize) -> Option<&mut SystemModel> {
        self.systems.get_mut(id).filter(|system| !system.removed)
    }

    /// Applies `call`. Returns `None` if the app is expected to return an error.
    fn apply_call(&mut self, call: &Call) -> Option<()> {
        match *call {
            Call::Frame(steps) => {
                (0..steps).for_each(|_| self.run_and_advance_tick(FIXED));
                self.run_and_advance_tick(UPDATE);
            }
            Call::Step => self.run_and_advance_tick(FIXED),
            Call::Dispatch(phase) => {
                for leaf in self.collect_leaves(phase)? {
                    self.run_leaf(leaf);
                }
            }
            Call::TogglePhase(phase, enabled) => {
                for leaf in self.collect_leaves(phase)? {
                    self.leaves[leaf].disabled = !enabled;
                }
            }
            Call::Register(phase, ref children) => {
                let child_list = children.clone().unwrap_or_default();
                let is_invalid = |child| {
                    !self.tree.contains_key(child)
                        || child_list.iter().filter(|other| *other == child).count() > 1
                };
                if self.tree.contains_key(&phase) || child_list.iter().any(is_invalid) {
                    return None;
                }
                self.tree.insert(phase, children.clone());
            }
            Call::Add(spec) => {
                if self.tree.get(&spec.phase)?.is_some() {
                    return None;
                }
                self.systems.push(SystemModel {
                    spec,
                    enabled: true,
                    removed: false,
                });
            }
            Call::ToggleSystem(id, enabled) => self.find_system(id)?.enabled = enabled,
            Call::Remove(id) => self.find_system(id)?.removed = true,
            Call::Save => self.saved = self.leaves.clone(),
            Call::Restore => self.leaves = self.saved.clone(),
            Call::RollBack => {
                let disabled = self.leaves[FIXED].disabled;
                self.leaves[FIXED] = self.saved[FIXED].clone();
                self.leaves[FIXED].disabled = disabled;
            }
        }
        Some(())
    }
}

/// The app under test, the ids of the systems that it ran, and its latest snapshot.
struct TestHarness {
    app: App,
    trace: Trace<usize>,
    saved: ScheduleSnapshot,
}

impl TestHarness {
    fn apply_call(&mut self, call: &Call, next_id: usize) -> Result<(), PhaseError> {
        let Self { app, trace, saved } = self;
        match *call {
            Call::Frame(steps) => app.run_frames([steps * 10]),
            Call::Step => app.step_fixed(1)?,
            Call::Dispatch(phase) => app.run_phase(get_label(phase), ms(1))?,
            Call::TogglePhase(phase, true) => app.enable_phase(get_label(phase))?,
            Call::TogglePhase(phase, false) => app.disable_phase(get_label(phase))?,
            Call::Register(phase, None) => app.register_phase(PhaseSpec::leaf(get_label(phase)))?,
            Call::Register(phase, Some(ref children)) => {
                let children = children.iter().copied().map(get_label);
                app.register_phase(PhaseSpec::group(get_label(phase), children))?;
            }
            Call::Add(spec) => {
                let system = match spec.once {
                    true => trace.push_system(next_id).map(Some).once(),
                    false => trace.push_system(next_id).into_configs(),
                };
                let system = system.every(spec.period).named(next_id.to_string());
                app.world_mut().add_system(get_label(spec.phase), system)?;
            }
            Call::ToggleSystem(id, enabled) => app.set_system_enabled(&id.to_string(), enabled)?,
            Call::Remove(id) => app.world_mut().remove_system(&id.to_string())?,
            Call::Save => *saved = app.save_schedule(),
            Call::Restore => app.restore_schedule(saved)?,
            Call::RollBack => app.rollback_schedule(saved)?,
        }
        Ok(())
    }
}

proptest! {
    #![proptest_config(create_seeded_config(128))]

    #[test]
    fn control_calls_match_the_model(calls in prop::collection::vec(generate_call(), 1..80)) {
        let app = create_app();
        let mut harness = TestHarness { saved: app.save_schedule(), app, trace: Trace::new() };
        let mut model = Model { tree: [(FIXED, None), (UPDATE, None)].into(), ..default() };
        for call in &calls {
            let result = harness.apply_call(call, model.systems.len());
            prop_assert_eq!(result.ok(), model.apply_call(call), "{:?}", call);
            let expected_ids = std::mem::take(&mut model.executed_ids);
            prop_assert_eq!(harness.trace.take(), expected_ids, "{:?}", call);
            prop_assert_eq!(harness.app.step_count(), model.leaves[FIXED].tick);
        }
    }
}
