//! `deserialize_with` functions that reject an oversized list, map or value before allocating it.

use core::fmt;
use core::marker::PhantomData;
use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::limits::{MAX_NAMES, MAX_VALUE_BYTES};

/// Deserializes a list, and fails if it has more than `MAX_LEN` items.
pub(super) fn deserialize_list<
    'de,
    const MAX_LEN: usize,
    T: Deserialize<'de>,
    D: Deserializer<'de>,
>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    deserializer.deserialize_seq(ListVisitor::<T, MAX_LEN>(PhantomData))
}

/// The visitor of [`deserialize_list`].
struct ListVisitor<T, const MAX_LEN: usize>(PhantomData<T>);

impl<'de, T: Deserialize<'de>, const MAX_LEN: usize> Visitor<'de> for ListVisitor<T, MAX_LEN> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element()? {
            if list.len() == MAX_LEN {
                let message = format!("a list has more than {MAX_LEN} items");
                return Err(Error::custom(message));
            }
            list.push(item);
        }
        Ok(list)
    }
}

/// Deserializes a map with string keys, and fails on a duplicate key or more than [`MAX_NAMES`].
pub(super) fn deserialize_map<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, T>, D::Error> {
    deserializer.deserialize_map(MapVisitor(PhantomData))
}

/// The visitor of [`deserialize_map`].
struct MapVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for MapVisitor<T> {
    type Value = BTreeMap<String, T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map with string keys")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut map = BTreeMap::new();
        while let Some(name) = entries.next_key::<String>()? {
            if map.contains_key(&name) {
                return Err(Error::custom(format_args!("duplicate key `{name}`")));
            }
            if map.len() == MAX_NAMES {
                let message = format!("a map has more than {MAX_NAMES} keys");
                return Err(Error::custom(message));
            }
            map.insert(name, entries.next_value()?);
        }
        Ok(map)
    }
}

/// Deserializes any value, and fails if its JSON is longer than [`MAX_VALUE_BYTES`].
pub(super) fn deserialize_value<'de, T: DeserializeOwned, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    let json = <&RawValue>::deserialize(deserializer)?.get();
    check_value_size(json).map_err(Error::custom)?;
    serde_json::from_str(json).map_err(Error::custom)
}

/// Fails if `json` is longer than [`MAX_VALUE_BYTES`].
pub(super) fn check_value_size(json: &str) -> Result<(), String> {
    match json.len() {
        ..=MAX_VALUE_BYTES => Ok(()),
        size => Err(format!(
            "a value has {size} bytes, more than the limit of {MAX_VALUE_BYTES}"
        )),
    }
}
