"""Times Ralphy beside ffmpeg by hand, on the same job."""
