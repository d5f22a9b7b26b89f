//! Finds the cuts and dissolves in a video.
