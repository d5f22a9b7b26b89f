//! References, in `.ralph/refs/`.
