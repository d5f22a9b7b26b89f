//! Imports and exports.

mod archive;
mod export;
mod original;

use std::path::Path;

/// Writes files below `dir`, making their folders.
fn lay(dir: &Path, files: &[(&str, &[u8])]) {
    for (name, content) in files {
        std::fs::create_dir_all(dir.join(name).parent().unwrap()).unwrap();
        std::fs::write(dir.join(name), content).unwrap();
    }
}
