//! Decodes lossless JSON.

use std::collections::BTreeMap;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{
    Deserialize, DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor,
};
use serde_json::{Deserializer as PlainDeserializer, Error, Result, from_str, value::RawValue};

use super::escapes::*;

/// Decodes a `T` from lossless or plain `json`.
pub(crate) fn decode<T: DeserializeOwned>(json: &str) -> Result<T> {
    match may_contain_escape(json) {
        true => T::deserialize(ValueDeserializer { json, depth: 0 }),
        false => from_str(json),
    }
}

/// Returns whether `json` is [`ABSENT_VALUE`], allowing for added whitespace.
pub(crate) fn is_absent(json: &str) -> bool {
    json.len() < 256
        && json.contains(ABSENT_KEY)
        && from_str::<BTreeMap<&str, bool>>(json).is_ok_and(|map| map.into_keys().eq([ABSENT_KEY]))
}

/// Deserializes one JSON value. It recurses into lists and objects that may contain an escape, and
/// delegates all other values to `serde_json`.
#[derive(Clone, Copy)]
struct ValueDeserializer<'a> {
    json: &'a str,
    /// The number of lists and objects that enclose the value.
    depth: usize,
}

impl<'a> ValueDeserializer<'a> {
    /// Returns whether `serde_json` can decode the value by itself.
    fn is_plain(self) -> bool {
        !self.json.starts_with(['[', '{']) || !may_contain_escape(self.json)
    }

    /// Parses one level of a list or object into `T`, a collection of `RawValue`s. Fails at
    /// [`MAX_DEPTH`].
    fn parse_children<T: Deserialize<'a>>(self) -> Result<T> {
        (self.depth < MAX_DEPTH).ok_or_else(create_depth_error)?;
        from_str(self.json)
    }

    /// Creates the deserializer of `child`, a value nested in this one.
    fn descend(self, child: &'a RawValue) -> Self {
        let (json, depth) = (child.get(), self.depth + 1);
        Self { json, depth }
    }

    /// Parses an object into its keys and values, sorted by key.
    fn parse_fields(self) -> Result<Vec<(String, Self)>> {
        let fields: BTreeMap<String, &RawValue> = self.parse_children()?;
        let descend = |(key, value)| (key, self.descend(value));
        Ok(fields.into_iter().map(descend).collect())
    }

    /// Parses a hexadecimal string as the bits of a float.
    fn parse_bits<T: TryFrom<u64>>(self) -> Result<T> {
        let bits = u64::from_str_radix(from_str(self.json)?, 16).ok();
        bits.and_then(|bits| bits.try_into().ok())
            .ok_or_else(|| Error::custom("a float's bits are not hexadecimal, or are out of range"))
    }

    /// Passes a list, an object or the decoded form of an escape to `visitor`.
    fn visit_compound<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if self.json.starts_with('[') {
            let items: Vec<&RawValue> = self.parse_children()?;
            let items = items.into_iter().map(|item| self.descend(item));
            return SeqDeserializer::new(items).deserialize_any(visitor);
        }
        let fields = self.parse_fields()?;
        if let [(key, inner)] = &fields[..] {
            match key.as_str() {
                F32_KEY => return visitor.visit_f32(f32::from_bits(inner.parse_bits()?)),
                F64_KEY => return visitor.visit_f64(f64::from_bits(inner.parse_bits()?)),
                SOME_KEY => return visitor.visit_some(*inner),
                MAP_KEY => {
                    let pairs: Vec<(&RawValue, &RawValue)> = inner.parse_children()?;
                    let descend = |(key, value)| (inner.descend(key), inner.descend(value));
                    let pairs = MapDeserializer::new(pairs.into_iter().map(descend));
                    return pairs.deserialize_any(visitor);
                }
                _ => {}
            }
        }
        MapDeserializer::new(fields.into_iter()).deserialize_any(visitor)
    }
}

impl<'a> IntoDeserializer<'a, Error> for ValueDeserializer<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Implements `Deserializer` methods that delegate a plain value to `serde_json`, and decode any
/// other value according to its JSON type, ignoring the type hint.
macro_rules! forward_plain_values {
    ($($method:ident($($name:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'a>>(self, $($name: $type,)* visitor: V) -> Result<V::Value> {
            match self.is_plain() {
                true => PlainDeserializer::from_str(self.json).$method($($name,)* visitor),
                false => self.visit_compound(visitor),
            }
        }
    )*};
}

impl<'a> Deserializer<'a> for ValueDeserializer<'a> {
    type Error = Error;

    forward_plain_values! {
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_f32() deserialize_f64() deserialize_bool() deserialize_char() deserialize_str()
        deserialize_string() deserialize_bytes() deserialize_byte_buf() deserialize_identifier()
        deserialize_unit() deserialize_seq() deserialize_map() deserialize_any()
        deserialize_ignored_any() deserialize_tuple(length: usize)
        deserialize_unit_struct(name: &'static str)
        deserialize_tuple_struct(name: &'static str, length: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if self.is_plain() {
            return PlainDeserializer::from_str(self.json).deserialize_option(visitor);
        }
        match self.parse_fields().as_deref() {
            Ok([(key, inner)]) if key == SOME_KEY => visitor.visit_some(*inner),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        if self.is_plain() {
            let mut deserializer = PlainDeserializer::from_str(self.json);
            return deserializer.deserialize_enum(name, variants, visitor);
        }
        let fields = MapDeserializer::new(self.parse_fields()?.into_iter());
        visitor.visit_enum(MapAccessDeserializer::new(fields))
    }
}
