//! SRT, WebVTT and word-timing files, in and out.

use std::ops::Range;

use super::words::{self, Word};
use crate::error::{Error, Result, excerpt};
use crate::textfile;

const LINE_LETTERS: usize = 42;
const LONGEST_CUE: usize = 20_000;

pub fn resembles(text: &str) -> bool {
    text.starts_with('[') || text.starts_with("WEBVTT") || text.contains("-->")
}

pub fn format_of(text: &str) -> &'static str {
    match text.trim_start() {
        text if text.starts_with('[') && !text.lines().any(|line| times(line).is_some()) => "json",
        text if text.starts_with("WEBVTT") => "vtt",
        _ => "srt",
    }
}

/// The words of any of the three, in order and not overlapping.
pub fn parse(text: &str) -> Result<Vec<Word>> {
    let mut words = if format_of(text) == "json" { word_timings(text)? } else { cues(text)? };
    words.retain(|word| !word.text.is_empty());
    Ok(words)
}

fn word_timings(text: &str) -> Result<Vec<Word>> {
    let mut entries: Vec<Word> = textfile::parse_json(text)?;
    textfile::check_pieces(entries.iter().flat_map(|entry| entry.text.split_whitespace()), "words")?;
    for (index, entry) in entries.iter().enumerate() {
        check_length(&entry.text).map_err(|error| textfile::locate(error.at(format!("[{index}]")), text, None))?;
    }
    entries.sort_by_key(|entry| entry.start_ms);
    // An entry may hold a whole phrase, and run into the next.
    let words = entries.iter().enumerate().flat_map(|(index, entry)| {
        let end_s = entries.get(index + 1).map_or(f64::MAX, Word::start_s).min(entry.end_s());
        timed(&entry.text, entry.start_s()..end_s, entry.ends_line, entry.space_after)
    });
    Ok(words.collect())
}

fn check_length(cue: &str) -> Result<()> {
    let refusal = |_| Error::input("too_large", "a caption may have 20,000 characters at most").hint("split it");
    Error::any(cue.chars().nth(LONGEST_CUE).map(refusal))
}

fn timed(text: &str, span: Range<f64>, ends_line: bool, space_after: Option<bool>) -> Vec<Word> {
    let mut words = words::spread_over(text, span);
    if let Some(last) = words.last_mut() {
        (last.ends_line, last.space_after) = (ends_line, space_after);
    }
    words
}

fn cues(text: &str) -> Result<Vec<Word>> {
    textfile::check_pieces(text.split(char::is_whitespace), "words and lines")?;
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    let mut cues: Vec<(Range<f64>, String)> = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if !line.contains("-->") || !line.starts_with(|c: char| c.is_ascii_digit()) {
            continue;
        }
        let span = times(line).ok_or_else(|| {
            Error::input("bad_captions", format!("line {}: `{}` is not a time range", index + 1, excerpt(line, 60)))
                .hint("write times as 00:00:01,500 --> 00:00:03,000")
        })?;
        let is_times = |at: usize| lines.get(at).is_some_and(|line| times(line).is_some());
        let opens_cue = |at: usize| is_times(at) || (is_times(at + 1) && lines[at].parse::<u32>().is_ok());
        // Some editors leave an empty row after every line.
        let first = index + 1 + usize::from(lines.get(index + 1) == Some(&"") && !is_times(index + 3));
        let body = (first..lines.len()).take_while(|at| !lines[*at].is_empty() && !opens_cue(*at));
        let body = body.map(|at| lines[at]).collect::<Vec<_>>().join(" ");
        check_length(&body).map_err(|error| error.at(format!("line {}", index + 1)))?;
        cues.push((span, plain(&body)));
    }
    if cues.is_empty() {
        return Err(Error::input("bad_captions", format!("it has no timed captions: {}", excerpt(text, 80)))
            .hint(r#"give SRT, WebVTT, or [{"text", "startMs", "endMs"}]"#));
    }
    cues.sort_by(|a, b| a.0.start.total_cmp(&b.0.start));
    let together: Vec<_> = cues.chunk_by(|a, b| a.0.start == b.0.start).collect();
    let words = together.iter().enumerate().flat_map(|(index, group)| {
        let end = group.iter().map(|cue| cue.0.end).fold(0.0, f64::max);
        let end = together.get(index + 1).map_or(end, |next| end.min(next[0].0.start));
        timed(&group.iter().map(|cue| cue.1.as_str()).collect::<Vec<_>>().join(" "), group[0].0.start..end, true, None)
    });
    Ok(words.collect())
}

fn times(line: &str) -> Option<Range<f64>> {
    let seconds = |time: &str| {
        let parts: Vec<f64> = time.replace(',', ".").split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
        let valid = (2..=3).contains(&parts.len()) && parts.iter().all(|part| (0.0..1000.0).contains(part));
        valid.then(|| parts.iter().fold(0.0, |total, part| total * 60.0 + part))
    };
    let (start, rest) = line.split_once("-->")?;
    Some(seconds(start.trim())?..seconds(rest.split_whitespace().next()?)?).filter(|span| span.start <= span.end)
}

/// Drops `<i>` and `{\an8}` markup, but not a `<` that is just a sign.
fn plain(mut rest: &str) -> String {
    let mut text = String::new();
    while let Some(at) = rest.find(['<', '{']) {
        text += &rest[..at];
        let (opener, after) = rest[at..].split_at(1);
        let end = match opener {
            "{" if after.starts_with('\\') => after.find('}'),
            "<" if after.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/') || after.get(2..3) == Some(":") => {
                after.find('>')
            }
            _ => None,
        };
        text += end.map_or(opener, |_| if after.starts_with("br") { " " } else { "" });
        rest = end.map_or(after, |end| &after[end + 1..]);
    }
    html_escape::decode_html_entities(&(text + rest).replace("\\N", " ")).into_owned()
}

pub fn to_srt(words: &[Word]) -> String {
    let cues = write_cues(words, ',').enumerate();
    cues.map(|(index, (times, text))| format!("{}\n{times}\n{}\n\n", index + 1, text.replace("-->", "→"))).collect()
}

pub fn to_vtt(words: &[Word]) -> String {
    let cues = write_cues(words, '.').map(|(times, text)| format!("{times}\n{}\n\n", html_escape::encode_text(&text)));
    format!("WEBVTT\n\n{}", cues.collect::<String>())
}

fn write_cues(words: &[Word], point: char) -> impl Iterator<Item = (String, String)> {
    let time = move |ms: u64| {
        format!("{:02}:{:02}:{:02}{point}{:03}", ms / 3_600_000, ms / 60_000 % 60, ms / 1000 % 60, ms % 1000)
    };
    words::lines(words, LINE_LETTERS).into_iter().map(move |line| {
        (format!("{} --> {}", time(line[0].start_ms), time(line[line.len() - 1].end_ms)), words::text_of(line))
    })
}
