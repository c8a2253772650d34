//! Finds the field in which two reflected values differ, and formats values for the report.

use bevy_reflect::{PartialReflect, ReflectRef};
use bevy_utils::prelude::ShortName;

use crate::checksum::hash_reflected;

/// The number of characters after which a formatted value is truncated.
const MAX_VALUE_CHARS: usize = 160;

/// Returns the path to the first field in which `values` differ, such as `.translation.x`, and the
/// two formatted values of that field. If one list is a prefix of the other, returns their lengths.
pub(super) fn find_first_difference(mut values: [&dyn PartialReflect; 2]) -> (String, [String; 2]) {
    let mut path = String::new();
    let hash = |value| hash_reflected(value, &mut |_| 0);
    loop {
        let [left_fields, right_fields] = values.map(list_fields);
        let lengths = [left_fields.len(), right_fields.len()];
        let mut pairs = left_fields.into_iter().zip(right_fields);
        match pairs.find(|(left, right)| left.0 != right.0 || hash(left.1) != hash(right.1)) {
            Some(((left_path, left), (right_path, right))) if left_path == right_path => {
                path += &left_path;
                values = [left, right];
            }
            None if lengths[0] != lengths[1] && values[0].reflect_ref().as_list().is_ok() => {
                return (path + ".len()", lengths.map(|length| length.to_string()));
            }
            _ => return (path, values.map(format_value)),
        }
    }
}

/// Returns the fields or elements of `value`, each with its path segment. Map entries are sorted by
/// key. Enums, sets and opaque values have none, so they are reported whole.
fn list_fields(value: &dyn PartialReflect) -> Vec<(String, &dyn PartialReflect)> {
    let named = |(name, field)| (format!(".{name}"), field);
    let numbered = |(index, field)| (format!(".{index}"), field);
    let indexed = |(index, element)| (format!("[{index}]"), element);
    let keyed = |(key, entry)| (format!("[{}]", format_value(key)), entry);
    match value.reflect_ref() {
        ReflectRef::Struct(value) => value.iter_fields().map(named).collect(),
        ReflectRef::TupleStruct(value) => value.iter_fields().enumerate().map(numbered).collect(),
        ReflectRef::Tuple(tuple) => tuple.iter_fields().enumerate().map(numbered).collect(),
        ReflectRef::List(list) => list.iter().enumerate().map(indexed).collect(),
        ReflectRef::Array(array) => array.iter().enumerate().map(indexed).collect(),
        ReflectRef::Map(map) => {
            let mut entries = Vec::from_iter(map.iter().map(keyed));
            entries.sort_by(|left, right| left.0.cmp(&right.0));
            entries
        }
        _ => Vec::new(),
    }
}

/// Formats `value` with `Debug`, without module paths, truncated to [`MAX_VALUE_CHARS`].
pub(super) fn format_value(value: &dyn PartialReflect) -> String {
    let mut text = format!("{value:?}");
    if !matches!(value.reflect_ref(), ReflectRef::Opaque(_)) {
        text = ShortName(&text).to_string();
    }
    if let Some((end, _)) = text.char_indices().nth(MAX_VALUE_CHARS) {
        text.replace_range(end.., "...");
    }
    text
}
