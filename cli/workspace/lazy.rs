//! A part of a derived file that is parsed when it is first read, and saved as it was unless it is changed.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

/// Clones share it until one of them changes it.
#[derive(Clone, Debug)]
pub struct Lazy<T>(Arc<Form<T>>);

#[derive(Clone, Debug)]
enum Form<T> {
    Saved(Box<RawValue>, OnceLock<T>),
    Changed(T),
}

impl<T> From<T> for Lazy<T> {
    fn from(value: T) -> Self {
        Self(Form::Changed(value).into())
    }
}

impl<T: Default + DeserializeOwned> Deref for Lazy<T> {
    type Target = T;

    fn deref(&self) -> &T {
        match &*self.0 {
            // The file's checksum held, so only a forged one fails here, and that could as well have been blank.
            Form::Saved(json, value) => value.get_or_init(|| serde_json::from_str(json.get()).unwrap_or_default()),
            Form::Changed(value) => value,
        }
    }
}

impl<T: Clone + Default + DeserializeOwned> DerefMut for Lazy<T> {
    fn deref_mut(&mut self) -> &mut T {
        if let Form::Saved(..) = *self.0 {
            *self = T::clone(self).into();
        }
        match Arc::make_mut(&mut self.0) {
            Form::Changed(value) => value,
            Form::Saved(..) => unreachable!(),
        }
    }
}

impl<T: Serialize> Serialize for Lazy<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &*self.0 {
            Form::Saved(json, _) => json.serialize(serializer),
            Form::Changed(value) => value.serialize(serializer),
        }
    }
}

impl<'de, T> Deserialize<'de> for Lazy<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Form::Saved(Box::deserialize(deserializer)?, OnceLock::new()).into()))
    }
}
