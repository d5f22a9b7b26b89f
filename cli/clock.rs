//! The time of day, in UTC. The only user of chrono.

use chrono::{DateTime, NaiveDate, SecondsFormat, Utc};

#[expect(clippy::disallowed_methods)]
fn now() -> DateTime<Utc> {
    Utc::now()
}

pub fn timestamp() -> String {
    now().to_rfc3339_opts(SecondsFormat::Millis, true)
}

pub fn today() -> String {
    now().date_naive().to_string()
}

/// Microseconds since 1970.
pub fn micros() -> u64 {
    now().timestamp_micros() as u64
}

/// Reads a day that a user typed, in the form that sorts against timestamps.
pub fn parse_day(text: &str) -> Result<String, String> {
    let day = text.trim().parse::<NaiveDate>().ok().map(|day| day.to_string());
    day.filter(|day| !day.starts_with('0')).ok_or("expected a date as YYYY-MM-DD".into())
}

/// Seconds from now until the date in an HTTP header.
pub fn seconds_until(http_date: &str) -> Option<f64> {
    let then = DateTime::parse_from_rfc2822(http_date).ok()?;
    Some((then.to_utc() - now()).as_seconds_f64().max(0.0))
}

/// Seconds to the millisecond, for reports.
pub fn rounded(seconds: f64) -> f64 {
    (seconds * 1000.0).round() / 1000.0
}
