//! Encodes values as lossless JSON.

use serde::Serialize;
use serde::ser::{self, Error as _};
use serde_json::{Error, Result};

use super::escapes::{F32_KEY, F64_KEY, MAP_KEY, MAX_DEPTH, SOME_KEY, create_depth_error};

/// The bits of the only `f32` magnitude that suffers from double rounding: its shortest decimal
/// form gives an adjacent value when it is parsed as an `f64` first, as it is in an untagged enum.
const DOUBLE_ROUNDING_BITS: u32 = 0x15AE_43FD;

/// Encodes `value`. Fails if it is nested deeper than [`MAX_DEPTH`], or its `Serialize` impl fails.
pub(crate) fn encode(value: &impl Serialize) -> Result<String> {
    let mut serializer = ValueSerializer {
        output: Vec::with_capacity(64),
        closing_brackets: Vec::new(),
    };
    value.serialize(&mut serializer)?;
    String::from_utf8(serializer.output).map_err(Error::custom)
}

/// Writes compact JSON, with escapes for the values that plain JSON cannot represent.
struct ValueSerializer {
    output: Vec<u8>,
    /// A stack with the closing bracket of each open list or object.
    closing_brackets: Vec<u8>,
}

/// Serializes the contents of an open list or object. The second field is the nesting depth outside
/// it, to which [`Compound::close`] returns.
struct Compound<'a>(&'a mut ValueSerializer, usize);

impl ValueSerializer {
    /// Writes `value` as `serde_json` does.
    fn write_plain(&mut self, value: &(impl Serialize + ?Sized)) -> Result<()> {
        serde_json::to_writer(&mut self.output, value)
    }

    /// Opens a list or object with the given pair of brackets. Fails at [`MAX_DEPTH`].
    fn open_bracket(&mut self, [opening, closing]: &[u8; 2]) -> Result<()> {
        (self.closing_brackets.len() < MAX_DEPTH).ok_or_else(create_depth_error)?;
        self.output.push(*opening);
        self.closing_brackets.push(*closing);
        Ok(())
    }

    /// Closes lists and objects until `depth` of them remain open.
    fn close_to_depth(&mut self, depth: usize) {
        let brackets = self.closing_brackets.drain(depth..);
        self.output.extend(brackets.rev());
    }

    /// Writes a comma, unless the next item is the first of its list or object.
    fn write_separator(&mut self) {
        if !matches!(self.output.last(), Some(b'[' | b'{')) {
            self.output.push(b',');
        }
    }

    /// Writes the `key` of an object's next field, and the colon after it.
    fn write_key(&mut self, key: &str) -> Result<()> {
        self.write_separator();
        self.write_plain(key)?;
        self.output.push(b':');
        Ok(())
    }

    /// Opens a list or object with `brackets`. With a `tag`, it is wrapped in `{tag: ...}`.
    fn open_compound(&mut self, tag: Option<&str>, brackets: &[u8; 2]) -> Result<Compound<'_>> {
        let outer_depth = self.closing_brackets.len();
        if let Some(tag) = tag {
            self.open_bracket(b"{}")?;
            self.write_key(tag)?;
        }
        self.open_bracket(brackets)?;
        Ok(Compound(self, outer_depth))
    }

    /// Writes `{tag: value}`.
    fn write_tagged(&mut self, tag: &str, value: &(impl Serialize + ?Sized)) -> Result<()> {
        let mut object = self.open_compound(None, b"{}")?;
        object.write_field(tag, value)?;
        object.close()
    }
}

/// Implements `Serializer` methods for primitives that need no escape.
macro_rules! serialize_primitives {
    ($($method:ident: $type:ty,)*) => {$(
        fn $method(self, value: $type) -> Result<()> {
            self.write_plain(&value)
        }
    )*};
}

/// Implements `Serializer` methods that open a compound value, given the tag and the brackets to
/// pass to [`ValueSerializer::open_compound`].
macro_rules! serialize_compounds {
    ($($method:ident($($name:tt: $type:ty),*) => $tag:expr, $brackets:literal;)*) => {$(
        fn $method(self, $($name: $type),*) -> Result<Compound<'a>> {
            self.open_compound($tag, $brackets)
        }
    )*};
}

impl<'a> ser::Serializer for &'a mut ValueSerializer {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Compound<'a>;
    type SerializeTuple = Compound<'a>;
    type SerializeTupleStruct = Compound<'a>;
    type SerializeTupleVariant = Compound<'a>;
    type SerializeMap = Compound<'a>;
    type SerializeStruct = Compound<'a>;
    type SerializeStructVariant = Compound<'a>;

    serialize_primitives! {
        serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64,
        serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64,
        serialize_i128: i128, serialize_u128: u128, serialize_bool: bool, serialize_char: char,
        serialize_str: &str, serialize_bytes: &[u8],
    }

    serialize_compounds! {
        serialize_seq(_: Option<usize>) => None, b"[]";
        serialize_tuple(_: usize) => None, b"[]";
        serialize_tuple_struct(_: &str, _: usize) => None, b"[]";
        serialize_tuple_variant(_: &str, _: u32, variant: &str, _: usize) => Some(variant), b"[]";
        serialize_map(_: Option<usize>) => Some(MAP_KEY), b"[]";
        serialize_struct(_: &str, _: usize) => None, b"{}";
        serialize_struct_variant(_: &str, _: u32, variant: &str, _: usize) => Some(variant), b"{}";
    }

    fn serialize_f32(self, value: f32) -> Result<()> {
        match value.is_finite() && value.abs().to_bits() != DOUBLE_ROUNDING_BITS {
            true => self.write_plain(&value),
            false => self.write_tagged(F32_KEY, &format!("{:08x}", value.to_bits())),
        }
    }

    fn serialize_f64(self, value: f64) -> Result<()> {
        match value.is_finite() {
            true => self.write_plain(&value),
            false => self.write_tagged(F64_KEY, &format!("{:016x}", value.to_bits())),
        }
    }

    fn serialize_none(self) -> Result<()> {
        self.write_plain(&())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<()> {
        let start = self.output.len();
        value.serialize(&mut *self)?;
        // Contents that are `null` or a `$some` escape would decode with one `Some` too few, so
        // they are written again inside an escape.
        let contents = &self.output[start..];
        let first_key = contents.strip_prefix(b"{\"").unwrap_or_default();
        if contents == b"null" || first_key.starts_with(SOME_KEY.as_bytes()) {
            self.output.truncate(start);
            self.write_tagged(SOME_KEY, value)?;
        }
        Ok(())
    }

    fn serialize_unit(self) -> Result<()> {
        self.write_plain(&())
    }

    fn serialize_unit_struct(self, _: &str) -> Result<()> {
        self.write_plain(&())
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<()> {
        self.write_plain(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result<()> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Result<()> {
        self.write_tagged(variant, value)
    }
}

impl Compound<'_> {
    /// Writes the next element of a list.
    fn write_element(&mut self, value: &(impl Serialize + ?Sized)) -> Result<()> {
        self.0.write_separator();
        value.serialize(&mut *self.0)
    }

    /// Writes the next field of an object.
    fn write_field(&mut self, key: &str, value: &(impl Serialize + ?Sized)) -> Result<()> {
        self.0.write_key(key)?;
        value.serialize(&mut *self.0)
    }

    /// Closes the list or object, and the tag object around it if there is one.
    fn close(self) -> Result<()> {
        self.0.close_to_depth(self.1);
        Ok(())
    }
}

/// Implements serde's compound traits for [`Compound`], by forwarding to an inherent method.
macro_rules! impl_compound_traits {
    ($($trait:ident::$method:ident = $target:ident($($key:ident)?);)*) => {$(
        impl ser::$trait for Compound<'_> {
            type Ok = ();
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, $($key: &str,)? value: &T) -> Result<()> {
                self.$target($($key,)? value)
            }

            fn end(self) -> Result<()> {
                self.close()
            }
        }
    )*};
}

impl_compound_traits! {
    SerializeSeq::serialize_element = write_element();
    SerializeTuple::serialize_element = write_element();
    SerializeTupleStruct::serialize_field = write_element();
    SerializeTupleVariant::serialize_field = write_element();
    SerializeStruct::serialize_field = write_field(key);
    SerializeStructVariant::serialize_field = write_field(key);
}

/// Writes each entry of a map as the list `[key, value]`.
impl ser::SerializeMap for Compound<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        self.0.write_separator();
        self.0.open_bracket(b"[]")?;
        self.write_element(key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.write_element(value)?;
        self.0.close_to_depth(self.0.closing_brackets.len() - 1);
        Ok(())
    }

    fn end(self) -> Result<()> {
        self.close()
    }
}
