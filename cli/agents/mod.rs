//! Agent CLIs: installing Ralphy into them, launching them, and loops, recipes and teams.
