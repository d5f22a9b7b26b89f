//! Files that Ralphy keeps in the user's own folders.
