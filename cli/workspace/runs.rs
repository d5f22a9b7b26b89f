//! What agent runs write.
