//! The version field of serialized formats.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The version field of a serialized format. It serializes as `CURRENT`, and deserializes from any
/// version in `1..=CURRENT`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FormatVersion<const CURRENT: u32>;

impl<const CURRENT: u32> Serialize for FormatVersion<CURRENT> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(CURRENT)
    }
}

impl<'de, const CURRENT: u32> Deserialize<'de> for FormatVersion<CURRENT> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            version if (1..=CURRENT).contains(&version) => Ok(Self),
            version if version > CURRENT => Err(D::Error::custom(format_args!(
                "format version {version} is newer than version {CURRENT}, which this release of \
                 bevy_phases reads"
            ))),
            version => Err(D::Error::custom(format_args!(
                "there is no format version {version}: the first version is 1"
            ))),
        }
    }
}
