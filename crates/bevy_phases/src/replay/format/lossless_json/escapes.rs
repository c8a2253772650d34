//! The keys of the escape objects, and the nesting limit.

/// The key of an `f32`'s bits, as a hexadecimal string.
pub(super) const F32_KEY: &str = "$f32";
/// The key of an `f64`'s bits, as a hexadecimal string.
pub(super) const F64_KEY: &str = "$f64";
/// The key of a map, as a list of key-value pairs in iteration order.
pub(super) const MAP_KEY: &str = "$map";
/// The key of the contents of a `Some` that would otherwise decode as `None`.
pub(super) const SOME_KEY: &str = "$some";

/// The key of [`ABSENT_VALUE`].
pub(super) const ABSENT_KEY: &str = "$absent";
/// The entry of a recorded resource that does not exist in the world.
pub(crate) const ABSENT_VALUE: &str = r#"{"$absent":true}"#;

/// The maximum nesting depth of a value. It is slightly below the recursion limit of `serde_json`.
pub(super) const MAX_DEPTH: usize = 120;

/// Creates the error for a value that is nested deeper than [`MAX_DEPTH`].
pub(super) fn create_depth_error() -> serde_json::Error {
    let message = format!("the value is nested too deeply: the limit is {MAX_DEPTH} levels");
    serde::de::Error::custom(message)
}

/// Returns `false` if `json` certainly has no escape, so that `serde_json` decodes it correctly.
pub(super) fn may_contain_escape(json: &str) -> bool {
    let keys = [F32_KEY, F64_KEY, MAP_KEY, SOME_KEY];
    json.contains('$') && keys.iter().any(|key| json.contains(key))
}
