//! Compares random additions, removals, toggles, saves and restores of systems with a reference
//! model. Calls are made both inside phases and between frames.

use std::collections::BTreeSet;
use std::sync::Arc;

use proptest::prelude::*;

use crate::support::*;

const LEAVES: [Phase; 2] = [Phase::FixedUpdate, Phase::Update];
const FIXED: usize = 0;

/// The parameters of an added system. `leaf` is an index into `LEAVES`.
#[derive(Clone, Copy, Debug)]
struct SystemSpec {
    leaf: usize,
    name: Option<u8>,
    once: bool,
    period: u32,
}

/// An operation that is applied to both the app and the model. Snapshot indices wrap around.
#[derive(Clone, Copy, Debug)]
enum Call {
    Add(SystemSpec),
    Remove(u8),
    Toggle(u8, bool),
    Save,
    DropOldestSnapshot,
    Restore(usize),
    RollBack(usize),
}

/// A call and its site, in a frame of one step. The site is the index of the leaf at whose start
/// the call is made, or `None` for a call before the frame.
type Action = (Call, Option<usize>);

fn generate_actions() -> impl Strategy<Value = Vec<Action>> {
    let name = prop::option::weighted(0.6, 0..4u8);
    let spec = (0..2usize, name, any::<bool>(), 1..5u32);
    let system_call = prop_oneof![
        4 => spec.prop_map(|(leaf, name, once, period)| {
            Call::Add(SystemSpec { leaf, name, once, period })
        }),
        2 => (0..4u8).prop_map(Call::Remove),
        1 => (0..4u8, any::<bool>()).prop_map(|(name, enabled)| Call::Toggle(name, enabled)),
    ];
    let snapshot_call = prop_oneof![
        3 => Just(Call::Save),
        1 => (0..9usize).prop_map(Call::Restore),
        3 => (0..9usize).prop_map(Call::RollBack),
    ];
    let action = prop_oneof![
        8 => (system_call, prop_oneof![Just(None), Just(Some(0)), Just(Some(0)), Just(Some(1))]),
        4 => (snapshot_call, prop::option::of(Just(1))),
        1 => Just((Call::DropOldestSnapshot, None)),
    ];
    prop::collection::vec(action, 1..60)
}

/// A system in the model. `added_in` and `removed_in` are set only for changes made by a step.
#[derive(Clone, Debug)]
struct SystemModel {
    id: usize,
    spec: SystemSpec,
    enabled: bool,
    finished: bool,
    added_in: Option<u64>,
    removed_in: Option<u64>,
}

/// The part of the model that a snapshot stores.
#[derive(Clone, Default)]
struct ScheduleState {
    ticks: [u64; 2],
    /// For each leaf, the names of finished once-systems. In `Model::current`, only the names that
    /// no present system has.
    finished: [BTreeSet<u8>; 2],
}

/// The reference implementation. `runs` lists the ids of the executed systems.
#[derive(Default)]
struct Model {
    current: ScheduleState,
    systems: Vec<SystemModel>,
    snapshots: Vec<ScheduleState>,
    runs: Vec<usize>,
}

impl Model {
    /// Returns the system called `name`, unless it was removed.
    fn find_system(&mut self, name: u8) -> Option<&mut SystemModel> {
        let is_match =
            |system: &SystemModel| system.removed_in.is_none() && system.spec.name == Some(name);
        self.systems.iter_mut().find(|system| is_match(system))
    }

    /// Removes the system `id`. A system that a step removes is retained for a rollback.
    fn remove_system(&mut self, id: usize, step: Option<u64>) {
        if step.is_none() {
            self.systems.retain(|system| system.id != id);
        } else if let Some(system) = self.systems.iter_mut().find(|system| system.id == id) {
            system.removed_in = step;
        }
    }

    /// Restores the tick of `leaf` and the finished flags of its once-systems from `saved`.
    fn restore_leaf(&mut self, leaf: usize, saved: &ScheduleState) {
        let mut names = saved.finished[leaf].clone();
        for system in &mut self.systems {
            if system.spec.leaf == leaf && system.spec.once && system.removed_in.is_none() {
                system.finished = system.spec.name.is_some_and(|name| names.remove(&name));
            }
        }
        self.current.finished[leaf] = names;
        self.current.ticks[leaf] = saved.ticks[leaf];
    }

    /// Applies `call`, made during `step` if that is set, and returns whether the call succeeds. An
    /// added system gets the identifier `id`.
    fn apply_call(&mut self, id: usize, call: Call, step: Option<u64>) -> bool {
        match call {
            Call::Add(spec) => {
                if spec.name.and_then(|name| self.find_system(name)).is_some() {
                    return false;
                }
                let finished_names = &mut self.current.finished[spec.leaf];
                let finished =
                    spec.once && spec.name.is_some_and(|name| finished_names.remove(&name));
                self.systems.push(SystemModel {
                    id,
                    spec,
                    enabled: true,
                    finished,
                    added_in: step,
                    removed_in: None,
                });
            }
            Call::Remove(name) => match self.find_system(name).map(|system| system.id) {
                Some(id) => self.remove_system(id, step),
                None => return false,
            },
            Call::Toggle(name, enabled) => match self.find_system(name) {
                Some(system) => system.enabled = enabled,
                None => return false,
            },
            Call::Save => {
                let mut saved = self.current.clone();
                for system in &self.systems {
                    if system.finished && system.removed_in.is_none() {
                        saved.finished[system.spec.leaf].extend(system.spec.name);
                    }
                }
                self.snapshots.push(saved);
            }
            Call::DropOldestSnapshot => _ = self.snapshots.drain(..self.snapshots.len().min(1)),
            Call::Restore(_) | Call::RollBack(_) if self.snapshots.is_empty() => {}
            Call::Restore(index) => {
                let saved = self.snapshots[index % self.snapshots.len()].clone();
                self.systems.retain(|system| system.removed_in.is_none());
                for system in &mut self.systems {
                    system.added_in = None;
                }
                (0..2).for_each(|leaf| self.restore_leaf(leaf, &saved));
            }
            Call::RollBack(index) => {
                let saved = self.snapshots[index % self.snapshots.len()].clone();
                if saved.ticks[FIXED] > self.current.ticks[FIXED] {
                    return true;
                }
                let first_undone = Some(saved.ticks[FIXED]);
                self.systems.retain(|system| system.added_in < first_undone);
                let mut removed = self.systems.clone();
                removed.retain(|system| system.removed_in >= first_undone);
                // Reinstate each system that an undone step removed, unless its name was reused.
                for SystemModel { id, spec, .. } in removed {
                    let is_name_reused =
                        spec.name.and_then(|name| self.find_system(name)).is_some();
                    self.systems.retain_mut(|system| {
                        system.removed_in.take_if(|_| system.id == id).is_none() || !is_name_reused
                    });
                }
                self.restore_leaf(FIXED, &saved);
            }
        }
        true
    }

    /// Runs a frame of one step, applies `call` at `site`, and returns whether the call succeeds.
    fn run_frame(&mut self, id: usize, (call, site): Action) -> bool {
        let mut succeeds = site.is_none() && self.apply_call(id, call, None);
        for leaf in 0..2 {
            let step = (leaf == FIXED).then_some(self.current.ticks[FIXED]);
            let is_active = |system: &SystemModel| {
                system.spec.leaf == leaf && system.removed_in.is_none() && !system.finished
            };
            let active = self.systems.iter().filter(|system| is_active(system));
            let queue = Vec::from_iter(active.map(|system| system.id));
            let tick = self.current.ticks[leaf];
            succeeds |= site == Some(leaf) && self.apply_call(id, call, step);
            for id in queue {
                let Some(system) = self.systems.iter_mut().find(|system| system.id == id) else {
                    continue;
                };
                let is_due = leaf != FIXED || tick.is_multiple_of(system.spec.period.into());
                if !(is_active(system) && system.enabled && is_due) {
                    continue;
                }
                self.runs.push(id);
                match (system.spec.once, system.spec.name) {
                    (true, None) => self.remove_system(id, step),
                    (once, _) => system.finished = once,
                }
            }
            self.current.ticks[leaf] += 1;
        }
        // Retain a removed system only while a snapshot exists from a step in its lifetime.
        self.systems.retain(|system| {
            let mut saved_steps = self.snapshots.iter().map(|saved| Some(saved.ticks[FIXED]));
            system.removed_in.is_none()
                || saved_steps.any(|step| system.added_in < step && step <= system.removed_in)
        });
        succeeds
    }
}

/// The pending action of the app under test, its result, and the state that calls share.
#[derive(Resource)]
struct TestDriver {
    action: Option<(usize, Action)>,
    succeeded: bool,
    snapshots: Vec<ScheduleSnapshot>,
    runs: Trace<usize>,
    ref_counter: Arc<()>,
}

/// Applies the pending call of the [`TestDriver`] to `world` if its site is `site`.
fn apply_pending_call(world: &mut World, site: Option<usize>) {
    let mut driver = world.resource_mut::<TestDriver>();
    let pending = driver.action.take_if(|(_, action)| action.1 == site);
    let Some((id, (call, _))) = pending else {
        return;
    };
    let snapshots = &driver.snapshots;
    let get_snapshot = |index: usize| snapshots.get(index % snapshots.len().max(1)).cloned();
    let result = match call {
        Call::Add(spec) => {
            let (run, ref_counter) = (driver.runs.push_system(id), driver.ref_counter.clone());
            let run = move || (Arc::strong_count(&ref_counter) > 0).then(&run);
            let mut system = match spec.once {
                true => run.once(),
                false => run.map(drop).into_configs(),
            };
            if let Some(name) = spec.name {
                system = system.named(name.to_string());
            }
            let period = if spec.leaf == FIXED { spec.period } else { 1 };
            world.add_system(LEAVES[spec.leaf], system.every(period))
        }
        Call::Remove(name) => PhaseControl::remove_system(world, &name.to_string()),
        Call::Toggle(name, enabled) => world.set_system_enabled(&name.to_string(), enabled),
        Call::Save => {
            let snapshot = world.save_schedule();
            world.resource_mut::<TestDriver>().snapshots.push(snapshot);
            Ok(())
        }
        Call::DropOldestSnapshot => {
            let oldest = driver.snapshots.len().min(1);
            driver.snapshots.drain(..oldest);
            Ok(())
        }
        Call::Restore(index) => {
            get_snapshot(index).map_or(Ok(()), |saved| world.restore_schedule(&saved))
        }
        Call::RollBack(index) => get_snapshot(index)
            .filter(|saved| saved.steps() <= world.resource::<FixedStepCount>().get())
            .map_or(Ok(()), |saved| world.rollback_schedule(&saved)),
    };
    world.resource_mut::<TestDriver>().succeeded = result.is_ok();
}

proptest! {
    #![proptest_config(create_seeded_config(300))]

    #[test]
    fn runtime_system_changes_match_model(actions in generate_actions()) {
        let (mut app, mut model) = (create_app(), Model::default());
        let (runs, ref_counter) = (Trace::new(), Arc::new(()));
        use_single_threaded_executors(&mut app).insert_resource(TestDriver {
            action: None,
            succeeded: false,
            snapshots: Vec::new(),
            runs: runs.clone(),
            ref_counter: ref_counter.clone(),
        });
        for (site, leaf) in LEAVES.into_iter().enumerate() {
            app.add_systems(leaf, move |world: &mut World| apply_pending_call(world, Some(site)));
        }
        app.run_startup();

        for (id, action) in actions.into_iter().enumerate() {
            app.world_mut().resource_mut::<TestDriver>().action = Some((id, action));
            apply_pending_call(app.world_mut(), None);
            app.run_frames([10]);
            let succeeded = app.world().resource::<TestDriver>().succeeded;
            prop_assert_eq!(succeeded, model.run_frame(id, action));
            prop_assert_eq!(runs.take(), std::mem::take(&mut model.runs), "action {}", id);
            // The test and the `TestDriver` own two references, and each system owns one.
            let system_count = Arc::strong_count(&ref_counter) - 2;
            prop_assert_eq!(system_count, model.systems.len(), "action {}", id);
        }
    }
}
