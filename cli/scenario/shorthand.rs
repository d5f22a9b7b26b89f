//! Fields that take an object, or a word or boolean that stands for one.
//!
//! An untagged enum would do, but it loses the path and the line of a mistake inside the object.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeOwned, Error, IntoDeserializer, MapAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

/// For the JSON Schema alone: a field that takes either form.
#[derive(schemars::JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code)]
pub enum Either<A, B> {
    Short(A),
    Long(B),
}

pub trait Shorthand: DeserializeOwned {
    const EXPECTED: &str;

    fn from_word<E: Error>(word: &str) -> Result<Self, E>;

    fn from_bool(_: bool) -> Option<Self> {
        None
    }
}

/// Reads a unit enum from its name.
pub fn named<T: DeserializeOwned, E: Error>(word: &str) -> Result<T, E> {
    T::deserialize(word.into_deserializer())
}

pub fn read<'de, T: Shorthand, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    deserializer.deserialize_any(Reader(PhantomData))
}

pub fn read_optional<'de, T: Shorthand, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(transparent, bound = "T: Shorthand")]
    struct Present<T>(#[serde(deserialize_with = "read")] T);
    Ok(Option::<Present<T>>::deserialize(deserializer)?.map(|present| present.0))
}

struct Reader<T>(PhantomData<T>);

impl<'de, T: Shorthand> Visitor<'de> for Reader<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(T::EXPECTED)
    }

    fn visit_str<E: Error>(self, word: &str) -> Result<T, E> {
        T::from_word(word)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<T, E> {
        T::from_bool(value).ok_or_else(|| E::invalid_type(Unexpected::Bool(value), &self))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map))
    }
}
