//! References: pulling, analysing and remixing.
