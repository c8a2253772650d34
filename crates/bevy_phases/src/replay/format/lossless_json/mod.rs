//! A JSON encoding that round-trips any value bit for bit.
//!
//! Plain JSON has no NaN or infinity, only strings as map keys, and the same `null` for `None` and
//! `Some(None)`. Each of these is written as an *escape*: an object with a single key that starts
//! with `$`. Everything else is encoded as `serde_json` encodes it, so plain JSON decodes
//! unchanged.

mod deserializer;
mod escapes;
mod serializer;

pub(crate) use deserializer::{decode, is_absent};
pub(crate) use escapes::ABSENT_VALUE;
pub(crate) use serializer::encode;
