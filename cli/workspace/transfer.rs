//! Writes for importing and exporting.
