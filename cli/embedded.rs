//! Files that ship inside the binary.

pub const FONT_BOLD: &[u8] = include_bytes!("../assets/fonts/Montserrat-ExtraBold.ttf");
pub const FONT_MEDIUM: &[u8] = include_bytes!("../assets/fonts/Montserrat-SemiBold.ttf");
pub const CATALOGUE: &str = include_str!("../assets/models.json");
pub const PIPER_SCRIPT: &str = include_str!("../assets/piper_speak.py");
pub const REAL_NAMES: &str = include_str!("../assets/real-names.txt");
pub const REVIEW_PAGE: &str = include_str!("../assets/review.html");
