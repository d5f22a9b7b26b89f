//! Content hashes and cache keys.

use std::path::Path;
use std::time::UNIX_EPOCH;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

/// The first 128 bits of a BLAKE3 digest, in hex. Safe to use as a file name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Hash(String);

const HEX_DIGITS: usize = 32;

impl Hash {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }

    pub fn of_file(path: &Path) -> io::Result<Self> {
        Ok(blake3::Hasher::new().update_reader(fs_err::File::open(path)?)?.finalize().into())
    }

    /// Hashes a value's JSON with sorted keys, so that field order never changes a key.
    pub fn of(value: &impl Serialize) -> Self {
        let mut value = serde_json::to_value(value).expect("key material has only string map keys");
        value.sort_all_objects();
        Self::of_bytes(value.to_string().as_bytes())
    }

    /// Tells one version of an installed program or font from another without reading it.
    pub fn of_installed(path: &Path) -> io::Result<Self> {
        let metadata = fs_err::metadata(path)?;
        let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        Ok(Self::of(&(metadata.len(), modified)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..6]
    }
}

impl From<blake3::Hash> for Hash {
    fn from(digest: blake3::Hash) -> Self {
        Self(digest.to_hex()[..HEX_DIGITS].to_owned())
    }
}

impl TryFrom<String> for Hash {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let valid = text.len() == HEX_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if valid { Ok(Self(text)) } else { Err("not a hash") }
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}
