//! Edits that make a new take from slots or files.
