//! The size limits of a replay. They keep the memory needed to read a file close to its size.

/// The maximum size of a file.
pub(super) const MAX_BYTES: usize = MAX_MEBIBYTES << 20;
/// [`MAX_BYTES`] in MiB, for error messages.
pub(super) const MAX_MEBIBYTES: usize = 256;
/// The maximum number of steps in a replay.
pub(super) const MAX_STEPS: u32 = 10_000_000;

/// The maximum number of keys in a map of named tracks.
pub(super) const MAX_NAMES: usize = 4096;
/// The maximum number of gamepads, and of one device's buttons, axes or touches. The cost of a step
/// is quadratic in the last three.
pub(super) const MAX_CONTROLS: usize = 256;

/// The maximum size of one step's encoded buttons or touches, and of the encoded schedule state.
pub(super) const MAX_VALUE_BYTES: usize = 1 << 20;
