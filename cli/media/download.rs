//! Fetches a video through yt-dlp.
