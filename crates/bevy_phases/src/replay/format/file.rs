//! [`Replay`]: read access to a recording, and loading and saving its file.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::error::ReplayError;
use super::limits;
use super::lossless_json::{decode, is_absent};
use super::replay_data::{ReplayData, Version};
use crate::input::StepInput;

/// The maximum length of a chain of symbolic links. Linux has the same limit.
const MAX_SYMLINK_DEPTH: usize = 40;

/// A recording of a simulation: each step's input, the fixed clock, a seed and checksums. It is
/// reference-counted, so cloning is cheap.
#[doc(alias("Recording", "Demo", "file_format"))]
#[derive(Clone, Debug)]
pub struct Replay(pub(crate) Arc<ReplayData>);

/// The fields that are parsed first, so that a newer version or too many steps is reported in
/// preference to any other error in the file.
#[derive(Deserialize)]
struct Header {
    #[expect(dead_code, reason = "deserializing the field validates the version")]
    version: Version,
    steps: Option<u64>,
}

impl Replay {
    /// The maximum file size: 256 MiB. A recording stops when it reaches this limit.
    pub const MAX_BYTES: usize = limits::MAX_BYTES;
    /// The maximum number of steps: 43 hours at Bevy's default timestep. A recording stops when it
    /// reaches this limit.
    pub const MAX_STEPS: u32 = limits::MAX_STEPS;

    /// Returns the seed that the recording was started with.
    pub fn seed(&self) -> u64 {
        self.0.seed
    }

    /// Returns the number of recorded steps.
    #[doc(alias("step_count", "len"))]
    pub fn steps(&self) -> u32 {
        self.0.steps
    }

    /// Returns whether the replay has checksums. A last step that never completed has none.
    pub fn has_checksums(&self) -> bool {
        !self.0.v1_checksums.is_empty() || !self.0.checksum_tracks.is_empty()
    }

    /// Returns the input of `step`, counted from the start of the recording, or `None` if `step` is
    /// out of range.
    pub fn input(&self, step: u32) -> Option<StepInput> {
        (step < self.steps()).then(|| self.0.input.input_at(step))
    }

    /// Returns the value that the [recorded resource](crate::ReplayAppExt::record_resource) `name`
    /// had at the start of `step`, such as the position of a ghost car. Returns `None` if the
    /// resource did not exist in that step, or `step` is out of range.
    ///
    /// # Errors
    /// [`ReplayError::Incompatible`] if the replay has no resource `name`, or its value does not
    /// deserialize as `R`.
    pub fn resource<R: DeserializeOwned>(
        &self,
        name: &str,
        step: u32,
    ) -> Result<Option<R>, ReplayError> {
        let track = self.0.resources.get(name);
        let track = track.ok_or_else(|| ReplayError::missing_track(name))?;
        let latest = track.latest_entry(step).filter(|_| step < self.steps());
        let Some((entry_step, entry)) = latest.filter(|(_, entry)| !is_absent(entry)) else {
            return Ok(None);
        };
        decode(entry).map(Some).map_err(|cause| {
            let type_name = core::any::type_name::<R>();
            let message = format!("`{name}` at step {entry_step} is not a `{type_name}`: {cause}");
            ReplayError::incompatible(message)
        })
    }

    /// Reads and validates the file at `path`.
    ///
    /// # Errors
    /// [`ReplayError::File`], which wraps an I/O error or an error of [`Self::from_bytes`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ReplayError> {
        with_path_context(path.as_ref(), |path| {
            let file = File::open(path)?;
            let file_size = file.metadata()?.len();
            check_file_size(file_size)?;
            let mut bytes = Vec::with_capacity(file_size as usize);
            // A pipe reports no length and may never end, so the read is bounded too.
            let read_limit = Self::MAX_BYTES as u64 + 1;
            file.take(read_limit).read_to_end(&mut bytes)?;
            Self::from_bytes(&bytes)
        })
    }

    /// Writes the replay to `path` atomically: on failure, an existing file is unchanged. A
    /// replaced file keeps its permissions. If `path` is a symbolic link, its target is written.
    ///
    /// # Errors
    /// [`ReplayError::File`], which wraps an I/O error or an error of [`Self::to_bytes`].
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), ReplayError> {
        with_path_context(path.as_ref(), |path| {
            let bytes = self.to_bytes()?;
            let path = resolve_symlinks(path)?;
            let directory = path.parent().unwrap_or(&path);
            // A default temporary file would be readable by its owner only.
            let create_file = |path: &Path| File::create_new(path);
            let mut file = tempfile::Builder::new().make_in(directory, create_file)?;
            if let Ok(replaced) = fs::metadata(&path) {
                file.as_file().set_permissions(replaced.permissions())?;
            }
            file.write_all(&bytes)?;
            file.as_file().sync_all()?;
            file.persist(&path).map_err(|failure| failure.error)?;
            Ok(())
        })
    }

    /// Parses and validates the contents of a file: UTF-8, or UTF-16 with a byte order mark.
    ///
    /// # Errors
    /// [`ReplayError::TooLarge`] or [`ReplayError::TooLong`] if the data exceeds a limit,
    /// [`ReplayError::Format`] if it does not parse, and [`ReplayError::Invalid`] if it is not text
    /// or fails validation.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ReplayError> {
        check_file_size(bytes.len() as u64)?;
        let (encoding, bom_len) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
        let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[bom_len..]);
        let text = text.ok_or_else(|| ReplayError::Invalid("the data is not UTF-8 text".into()))?;
        let header: Header = serde_json::from_str(&text).map_err(ReplayError::from_json)?;
        if let Some(steps) = header.steps.filter(|steps| *steps > Self::MAX_STEPS.into()) {
            return Err(ReplayError::TooLong(steps));
        }
        let data: ReplayData = serde_json::from_str(&text).map_err(ReplayError::from_json)?;
        data.validate().map_err(ReplayError::invalid)?;
        Ok(Self(Arc::new(data)))
    }

    /// Serializes the replay in the latest version of the file format.
    ///
    /// # Errors
    /// [`ReplayError::TooLarge`] if the result exceeds [`Self::MAX_BYTES`].
    pub fn to_bytes(&self) -> Result<Vec<u8>, ReplayError> {
        let bytes = serde_json::to_vec(&*self.0)?;
        check_file_size(bytes.len() as u64)?;
        Ok(bytes)
    }
}

/// Returns the absolute path of the file that `path` links to. Unlike `fs::canonicalize`, it also
/// resolves a link whose target does not exist yet.
fn resolve_symlinks(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_SYMLINK_DEPTH {
        if !path.is_symlink() {
            return Ok(path);
        }
        path = path.with_file_name("").join(fs::read_link(&path)?);
    }
    Err(io::Error::other("the symbolic links form a loop"))
}

/// Fails if `byte_count` exceeds [`Replay::MAX_BYTES`].
fn check_file_size(byte_count: u64) -> Result<(), ReplayError> {
    let is_within_limit = byte_count <= Replay::MAX_BYTES as u64;
    is_within_limit.ok_or(ReplayError::TooLarge)
}

/// Runs `operation` on `path`, and wraps its error in [`ReplayError::File`].
fn with_path_context<T>(
    path: &Path,
    operation: impl FnOnce(&Path) -> Result<T, ReplayError>,
) -> Result<T, ReplayError> {
    operation(path).map_err(|cause| ReplayError::File {
        path: path.into(),
        cause: Box::new(cause),
    })
}
