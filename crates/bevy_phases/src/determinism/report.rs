//! The result of a failed check, and its text.

use core::fmt;

use super::variation::Variation;
use crate::bevy_internals::is_engine_system;
use crate::replay::format::ReplayError;

/// The error of [`check_determinism`](crate::check_determinism). `Debug` prints the same report as
/// `Display`, so `unwrap` and `?` show it in a test.
#[doc(alias = "Desync")]
#[non_exhaustive]
pub enum Divergence {
    /// A run differs from the baseline run.
    Found(Box<Difference>),
    /// A run differs from the baseline run, but did not when both were repeated with tracing.
    #[doc(alias = "NotReproducible")]
    Elusive {
        /// The first step that differed, counted from the start of the recording.
        step: u32,
        /// The variation of the run that differed.
        variation: Variation,
    },
    /// All runs agree with each other, but not with the checksums in the recording.
    FromRecording(ReplayError),
    /// The playback of a run failed.
    #[doc(alias = "PlaybackFailed")]
    Unplayable {
        /// The variation of that run.
        variation: Variation,
        /// The error of the playback.
        cause: ReplayError,
    },
}

/// The first value in which a run differs from the baseline run, [`Variation::Steady`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The step, counted from the start of the recording.
    pub step: u32,
    /// The variation of the run that differs.
    pub variation: Variation,
    /// The system that wrote the value, and its schedule. `None` if no system wrote it.
    pub system: Option<String>,
    /// Other systems that may have written it. A Bevy schedule can only be traced as a whole.
    #[doc(alias = "candidate_systems")]
    pub suspects: Vec<String>,
    /// Whether the value was written in a frame before the step instead of in the step.
    pub is_outside_steps: bool,
    /// The entity's id in the baseline run, with its `Name` if it has one. `None` for a resource.
    pub entity: Option<String>,
    /// The short name of the value's type.
    pub type_name: String,
    /// The path to the field that differs, such as `.translation.x`.
    pub field: String,
    /// The value in the baseline run and in the run that differs.
    pub values: [String; 2],
    /// The fixed systems that read a frame clock and may have affected the value.
    pub(super) clock_readers: Vec<ClockReader>,
}

/// The name of a fixed system, and the type name of the frame clock that it reads.
pub(super) type ClockReader = (String, &'static str);

impl Difference {
    /// Describes the most likely cause of the difference, and its remedy.
    fn describe_cause(&self) -> String {
        let varies_frames = !matches!(
            self.variation,
            Variation::Steady | Variation::QueryOrder | Variation::ReversedQueries
        );
        let cause = match (&self.system, self.variation) {
            (None, Variation::Rollbacks) => {
                "No system wrote the value, so the rollback did not restore it. A write with \
                 `bypass_change_detection` needs `simulate_with::<Cloned<T, false>>()`."
            }
            (None, _) => {
                "The apps differ before they run. Build them identically, and seed random number \
                 generators from `ReplaySeed`."
            }
            _ if self.is_outside_steps && self.variation != Variation::Steady => {
                "A frame writes simulated state. Move the write into a fixed system, or write a \
                 type that is not simulated."
            }
            _ if varies_frames && !self.clock_readers.is_empty() => {
                let describe = |(name, clock): &ClockReader| format!("`{name}` reads `{clock}`");
                let reads = Vec::from_iter(self.clock_readers.iter().map(describe)).join(", and ");
                return reads + ", which advances per frame. In a fixed system, read `Time`.";
            }
            _ => self.variation.describe_likely_cause(),
        };
        cause.into()
    }
}

/// Appended to a report whose system is from Bevy, Rapier or this crate.
const ENGINE_SYSTEM_NOTE: &str = "This is an engine system, so the cause is in its input from user \
    code, or in an observer, a hook or a sequence that it runs.";

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let when = match self.is_outside_steps {
            true => format!("before step {}", self.step),
            false => format!("in step {}", self.step),
        };
        writeln!(f, "the simulation diverges {when}, {}\n", self.variation)?;
        if let Some(system) = &self.system {
            writeln!(f, "  system  {system}")?;
        }
        for candidate in &self.suspects {
            writeln!(f, "      or  {candidate}")?;
        }
        if let Some(entity) = &self.entity {
            writeln!(f, "  entity  {entity}")?;
        }
        writeln!(f, "  value   {}{}", self.type_name, self.field)?;
        let [expected, actual] = &self.values;
        let width = expected.chars().count().max(actual.chars().count());
        let indent = " ".repeat(12);
        writeln!(f, "{indent}{expected:width$}  with one step in each frame")?;
        writeln!(f, "{indent}{actual:width$}  {}\n", self.variation)?;
        f.write_str(&self.describe_cause())?;
        if self.system.as_deref().is_some_and(is_engine_system) {
            write!(f, "\n{ENGINE_SYSTEM_NOTE}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Found(difference) => difference.fmt(f),
            Self::Elusive { step, variation } => write!(
                f,
                "the simulation diverges in step {step}, {variation}, but not reproducibly. {}",
                Variation::Steady.describe_likely_cause()
            ),
            Self::FromRecording(error) => {
                let (step, checksums) = match error {
                    ReplayError::StateMismatch { step, types } => (step, types.join("`, `")),
                    ReplayError::Mismatch { step } => (step, "add_checksum".into()),
                    other => return other.fmt(f),
                };
                write!(
                    f,
                    "the runs agree with each other, but differ from the recording at step {step}, \
                     in `{checksums}`. The code has changed since the recording, the initial state \
                     differs, or fixed systems read input that is not recorded."
                )
            }
            Self::Unplayable { variation, cause } => match variation {
                Variation::Steady => write!(f, "the replay cannot be checked: {cause}"),
                Variation::Rollbacks => write!(
                    f,
                    "the replay cannot be played with rollbacks: {cause}\nIf the app never \
                     restores a checkpoint, use `DeterminismCheck::without_rollbacks`."
                ),
                _ => write!(f, "the replay cannot be played {variation}: {cause}"),
            },
        }
    }
}

impl fmt::Debug for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl core::error::Error for Divergence {}
