//! Files that ship inside the binary.

pub static FONT_BOLD: &[u8] = include_bytes!("../assets/fonts/Montserrat-ExtraBold.ttf");
pub static FONT_MEDIUM: &[u8] = include_bytes!("../assets/fonts/Montserrat-SemiBold.ttf");
pub static CATALOGUE: &str = include_str!("../assets/models.json");
pub static PIPER_SCRIPT: &str = include_str!("../assets/piper_speak.py");
pub static REAL_NAMES: &str = include_str!("../assets/real-names.txt");
pub static REVIEW_PAGE: &str = include_str!("../assets/review.html");
