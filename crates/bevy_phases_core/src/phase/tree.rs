//! The phase tree: which phases exist, how they nest, and which are enabled or running.

use core::time::Duration;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy_platform::collections::{HashMap, HashSet};
use bevy_platform::time::Instant;

use super::hook::Hook;
use super::label::{
    AllGroups, FixedUpdateGroup, MainGroup, Phase, RenderGroup, ShutdownGroup, StartupGroup,
};
use super::leaf::{Leaf, LeafState};
use super::name_deduplication::NameDeduplicator;
use super::spec::PhaseSpec;
use crate::error::PhaseError;
use crate::unwind::holding;

/// The app's phases and their enabled flags, for systems to read. Modify them through
/// [`PhaseControl`](crate::PhaseControl).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_phases_core::*;
/// fn steps_are_stopped(tree: Res<PhaseTree>) -> bool {
///     !tree.is_enabled(FixedUpdateGroup)
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, PhasesCorePlugin));
/// app.disable_phase(Phase::FixedUpdate)?;
/// assert!(app.world_mut().run_system_cached(steps_are_stopped)?);
/// # Ok::<(), BevyError>(())
/// ```
#[derive(Resource, Clone, Debug)]
pub struct PhaseTree {
    /// The state of each leaf and hook, indexed by `Leaf::index`.
    pub(crate) leaves: Vec<LeafState>,
    /// The leaves and groups. Hooks have no node.
    pub(crate) nodes: HashMap<InternedScheduleLabel, PhaseNode>,
    /// The top-level rows of a listing.
    pub(crate) roots: Vec<InternedScheduleLabel>,
    /// The leaves that run in steps, and that a rollback therefore covers.
    pub(crate) simulated: Vec<Leaf>,
    names: NameDeduplicator,
    /// The leaves that are running, outermost first.
    running: Vec<Leaf>,
    /// Whether the current frame is being profiled.
    pub(crate) is_timed: bool,
    /// Whether the previous frame was profiled.
    pub(crate) has_times: bool,
}

/// A leaf or a group in the [`PhaseTree`].
#[derive(Clone, Debug)]
pub(crate) struct PhaseNode {
    pub(crate) name: Arc<str>,
    /// The children of a group, or `None` for a leaf.
    pub(crate) children: Option<Vec<InternedScheduleLabel>>,
    /// The leaves that running this node runs. A shared leaf appears once for each path to it.
    pub(crate) leaves: Arc<[Leaf]>,
    /// The groups in this node's subtree, including the node itself.
    groups: Vec<InternedScheduleLabel>,
}

/// Enables profiling of phases and systems, starting with the next frame. Times appear in listings
/// and in [`PhaseTimes`](crate::PhaseTimes). Profiling reads the clock twice for each system that
/// runs.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[doc(alias = "ProfilingEnabled")]
pub struct PhaseTimings(pub bool);

impl PhaseTree {
    /// Returns whether `label` is a phase whose leaves are all enabled.
    pub fn is_enabled(&self, label: impl ScheduleLabel) -> bool {
        self.node(label.intern())
            .is_ok_and(|node| node.leaves.iter().all(|leaf| !self.state(*leaf).disabled))
    }

    /// A faster [`is_enabled`](Self::is_enabled) for a built-in leaf.
    pub fn is_leaf_enabled(&self, phase: Phase) -> bool {
        !self.leaves[phase as usize].disabled
    }

    /// Creates the tree of built-in phases and hooks.
    pub(crate) fn new() -> Self {
        let labels = |phases: &[Phase]| phases.iter().map(Phase::intern).collect::<Vec<_>>();
        let mut tree = Self {
            leaves: Vec::new(),
            nodes: HashMap::default(),
            roots: [vec![AllGroups.intern()], labels(&Phase::SYNC)].concat(),
            simulated: Vec::new(),
            names: NameDeduplicator::default(),
            running: Vec::new(),
            is_timed: false,
            has_times: false,
        };
        for phase in Phase::ALL {
            tree.insert(phase.intern(), None);
        }
        for hook in Hook::ALL {
            tree.add_leaf(hook.intern(), format!("Hook::{hook:?}").into());
        }
        tree.insert(StartupGroup.intern(), Some(labels(&Phase::STARTUP)));
        tree.insert(FixedUpdateGroup.intern(), Some(labels(&Phase::FIXED)));
        tree.insert(RenderGroup.intern(), Some(labels(&Phase::RENDER)));
        tree.insert(ShutdownGroup.intern(), Some(labels(&Phase::SHUTDOWN)));
        let main_children = [
            labels(&[Phase::Ingress, Phase::First, Phase::PreUpdate]),
            vec![FixedUpdateGroup.intern()],
            labels(&[Phase::Update, Phase::PostUpdate]),
            vec![RenderGroup.intern(), Phase::Last.intern()],
        ];
        tree.insert(MainGroup.intern(), Some(main_children.concat()));
        let (startup, shutdown) = (StartupGroup.intern(), ShutdownGroup.intern());
        let root_children = vec![startup, MainGroup.intern(), shutdown];
        tree.insert(AllGroups.intern(), Some(root_children));
        tree
    }

    pub(crate) fn state(&self, leaf: Leaf) -> &LeafState {
        &self.leaves[leaf.index]
    }

    pub(crate) fn built_in(&self, phase: Phase) -> Leaf {
        self.leaves[phase as usize].leaf
    }

    /// Returns the leaf or group with this label, or [`PhaseError::UnknownPhase`].
    pub(crate) fn node(&self, label: InternedScheduleLabel) -> Result<&PhaseNode, PhaseError> {
        let node = self.nodes.get(&label);
        node.ok_or(PhaseError::UnknownPhase(label))
    }

    /// Returns the leaf or hook with this label. Fails if `label` is a group or is unknown.
    pub(crate) fn leaf(&self, label: InternedScheduleLabel) -> Result<Leaf, PhaseError> {
        let hooks = Hook::ALL.map(|hook| self.leaves[hook.index()].leaf);
        if let Some(hook) = hooks.into_iter().find(|hook| hook.label == label) {
            return Ok(hook);
        }
        let node = self.node(label)?;
        match node.children {
            None => Ok(node.leaves[0]),
            Some(_) => Err(PhaseError::SystemInGroup {
                group: label,
                leaves: node.leaves.iter().map(Leaf::label).collect(),
            }),
        }
    }

    /// Returns [`PhaseError::SystemInGroup`] if Bevy's `add_systems` has added systems to a group
    /// in the subtree of `label`.
    pub(crate) fn check_groups_are_empty(
        &self,
        label: InternedScheduleLabel,
        schedules: &Schedules,
    ) -> Result<(), PhaseError> {
        for &group in self.node(label)?.groups.iter() {
            if schedules.get(group).map_or(0, Schedule::systems_len) > 0 {
                self.leaf(group)?;
            }
        }
        Ok(())
    }

    /// Enables or disables every leaf of the phase `label`.
    pub(crate) fn set_enabled(
        &mut self,
        label: InternedScheduleLabel,
        enabled: bool,
    ) -> Result<(), PhaseError> {
        for leaf in self.node(label)?.leaves.clone().iter() {
            self.leaves[leaf.index].disabled = !enabled;
        }
        Ok(())
    }

    /// Returns [`PhaseError::PhaseRunning`] if a running leaf matches `predicate`.
    pub(crate) fn check_not_running(
        &self,
        predicate: impl Fn(&Leaf) -> bool,
    ) -> Result<(), PhaseError> {
        match self.running.iter().find(|leaf| predicate(leaf)) {
            Some(leaf) => Err(PhaseError::PhaseRunning(leaf.label)),
            None => Ok(()),
        }
    }

    /// Validates `spec` and adds its phase. The children of a new group, other than [`AllGroups`],
    /// stop being top-level rows.
    pub(crate) fn register(&mut self, spec: PhaseSpec) -> Result<(), PhaseError> {
        self.check_not_running(|leaf| leaf.hook().is_none())?;
        if self.leaf(spec.label) != Err(PhaseError::UnknownPhase(spec.label)) {
            return Err(PhaseError::DuplicatePhase(spec.label));
        }
        let mut children = HashSet::new();
        for &child in spec.children.iter().flatten() {
            if !self.nodes.contains_key(&child) {
                return Err(PhaseError::UnknownChild(child));
            }
            if !children.insert(child) {
                return Err(PhaseError::RepeatedChild(child));
            }
        }
        let last = self.roots.len();
        let position = spec.position.unwrap_or(last);
        if position > last {
            return Err(PhaseError::PositionOutOfRange { position, last });
        }

        self.insert(spec.label, spec.children);
        self.roots.insert(position, spec.label);
        children.remove(&AllGroups.intern());
        if !children.is_empty() {
            self.roots.retain(|root| !children.contains(root));
        }
        Ok(())
    }

    /// Adds a node: a group if `children` is `Some`, otherwise a leaf.
    fn insert(
        &mut self,
        label: InternedScheduleLabel,
        children: Option<Vec<InternedScheduleLabel>>,
    ) {
        let name = self.names.allocate(&format!("{label:?}").into()).name;
        let (mut leaves, mut groups) = (Vec::new(), Vec::new());
        for child in children.iter().flatten() {
            leaves.extend_from_slice(&self.nodes[child].leaves);
            groups.extend_from_slice(&self.nodes[child].groups);
        }
        match children {
            Some(_) => groups.push(label),
            None => leaves.push(self.add_leaf(label, name.clone())),
        }
        let node = PhaseNode {
            name,
            children,
            leaves: leaves.into(),
            groups,
        };
        self.nodes.insert(label, node);
    }

    /// Allocates the index and the state of a new leaf or hook.
    fn add_leaf(&mut self, label: InternedScheduleLabel, name: Arc<str>) -> Leaf {
        let index = self.leaves.len();
        let leaf = Leaf { index, label };
        self.leaves.push(LeafState {
            leaf,
            name,
            disabled: false,
            simulated: leaf.runs_every_step(),
            runs: 0,
            time_this_frame: Duration::ZERO,
            time_last_frame: Duration::ZERO,
        });
        self.simulated
            .extend(leaf.runs_every_step().then_some(leaf));
        leaf
    }

    /// Records that `leaf` runs in steps. Returns `true` if it was not recorded before.
    pub(crate) fn mark_simulated(&mut self, leaf: Leaf) -> bool {
        let is_new = !core::mem::replace(&mut self.leaves[leaf.index].simulated, true);
        self.simulated.extend(is_new.then_some(leaf));
        is_new
    }

    /// Moves each leaf's `time_this_frame` to `time_last_frame`.
    pub(crate) fn end_timed_frame(&mut self) {
        for state in &mut self.leaves {
            state.time_last_frame = core::mem::take(&mut state.time_this_frame);
        }
    }
}

/// Calls `body` as one run of `leaf`: marks the leaf as running, then records its run count and
/// execution time, even if `body` panics. Returns `None` without calling `body` if the leaf is
/// disabled.
#[inline]
pub(crate) fn run_in_leaf<T>(
    world: &mut World,
    leaf: Leaf,
    body: impl FnOnce(&mut World) -> T,
) -> Option<T> {
    let mut tree = world.resource_mut::<PhaseTree>();
    let tree = tree.bypass_change_detection();
    if tree.state(leaf).disabled {
        return None;
    }
    tree.running.push(leaf);
    let start = tree.is_timed.then(Instant::now);
    let exit_leaf = |world: &mut World, start: Option<Instant>| {
        let mut tree = world.resource_mut::<PhaseTree>();
        let tree = tree.bypass_change_detection();
        tree.running.pop();
        let state = &mut tree.leaves[leaf.index];
        state.runs = state.runs.wrapping_add(leaf.is_custom().into());
        if let Some(start) = start {
            state.time_this_frame += start.elapsed();
        }
    };
    Some(holding(world, start, |world, _| body(world), exit_leaf))
}
