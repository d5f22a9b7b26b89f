//! Projects in and out: the importer, timelines for editors, and archives.
