//! Makes a reference of a video's address, a product page or a file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;
use url::Url;

use super::page::{self, Page};
use crate::calls::Context;
use crate::error::{Error, Exit, Result, excerpt};
use crate::hash::Hash;
use crate::id::Id;
use crate::media::download::{self, Download};
use crate::media::{MediaInfo, inspect, subtitles};
use crate::providers::web::{self, Fetched};
use crate::scenario::Kind;
use crate::workspace::refs::{Reference, Transcript};
use crate::workspace::{Enclosures, Noun, Scratch, disk};
use crate::{clock, textfile};

const MAX_PAGE_BYTES: u64 = 8_000_000;
const MAX_PICTURE_BYTES: u64 = 25_000_000;
const MAX_PICTURES: usize = 12;
const MAX_TRIES: usize = 36;
/// Anything smaller is an icon or a tracking pixel.
const LEAST_PICTURE_SIDE: u32 = 200;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Wanted {
    Video,
    Page,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub bytes: u64,
    pub seconds: f64,
}

impl Limits {
    fn admit(self, bytes: u64, seconds: f64) -> Result<()> {
        if seconds > self.seconds {
            let message = format!("it lasts {:.1} minutes, over the limit of {}", seconds / 60.0, self.seconds / 60.0);
            return Err(Error::input("too_long", message).hint("raise --max-minutes"));
        }
        (bytes <= self.bytes).then_some(()).ok_or_else(|| download::too_large(self.bytes))
    }
}

pub struct Pulling<'a> {
    context: &'a Context,
    limits: Limits,
    scratch: Scratch,
    record: Reference,
    files: Enclosures,
    /// What could not be had, and why.
    pub skipped: Vec<String>,
}

impl<'a> Pulling<'a> {
    pub fn new(context: &'a Context, limits: Limits, source: String) -> Result<Self> {
        let record = Reference { source, pulled_at: clock::timestamp(), ..Reference::default() };
        Ok(Self {
            context,
            limits,
            scratch: context.workspace.scratch()?,
            record,
            files: Enclosures::default(),
            skipped: Vec::new(),
        })
    }

    fn enclose(&mut self, file: &Path, stem: &str, media: &MediaInfo) -> String {
        let name = format!("{stem}.{}", media.format);
        self.files.0.push((file.into(), name.clone()));
        name
    }

    pub fn file(&mut self, file: &Path) -> Result<()> {
        self.limits.admit(fs_err::metadata(file)?.len(), 0.0)?;
        let media = inspect(file, None)?.info;
        if !matches!(media.kind(), Kind::Video | Kind::Audio | Kind::Image) {
            return Err(Error::input("wrong_kind", format!("it holds {}", media.kind()))
                .hint("give a video, a sound or a picture"));
        }
        self.limits.admit(0, media.duration_s)?;
        self.record.file = Some(self.enclose(file, "source", &media));
        self.record.media = Some(media);
        Ok(())
    }

    /// A page that says it is a product's is taken as one, even if it also shows a video.
    pub fn address(
        &mut self,
        url: &Url,
        wanted: Option<Wanted>,
        item: Option<u32>,
        cookies: Option<&Path>,
    ) -> Result<()> {
        let page = match (wanted != Some(Wanted::Video) && item.is_none()).then(|| web::get(url, url)) {
            Some(Ok(found)) if found.content_type.starts_with("image/") => {
                return self.save(found, "picture").and_then(|file| self.file(&file));
            }
            Some(found) => Some(found.and_then(read_page)),
            None => None,
        };
        match page {
            Some(page) if wanted == Some(Wanted::Page) || page.as_ref().is_ok_and(|page| page.is_product) => {
                self.page(page?, url)
            }
            page => match (self.video(url, item, cookies), page) {
                (Err(error), Some(Ok(page))) if error.code == "no_video" => self.page(page, url),
                (Err(error), Some(Ok(_))) if error.code == "tool_missing" => {
                    Err(error.hint("pipx install yt-dlp; or for the page's text and pictures, add --as page"))
                }
                (pulled, _) => pulled,
            },
        }
    }

    fn video(&mut self, url: &Url, item: Option<u32>, cookies: Option<&Path>) -> Result<()> {
        let (dir, jar) = (self.scratch.path(""), self.scratch.path("cookies.txt"));
        cookies.iter().try_for_each(|cookies| {
            disk::fill(&jar, textfile::read(cookies).map_err(|error| error.at(cookies.display()))?)
        })?;
        let progress = &self.context.progress;
        let download = Download { dir: &dir, cookies: cookies.map(|_| jar), max_bytes: self.limits.bytes, progress };
        let info = match &download.describe(url.as_str(), item)?[..] {
            [info] => info.clone(),
            [] => {
                return Err(Error::input("not_found", "there is no such video at that address")
                    .hint("check the address and --item"));
            }
            _ => {
                return Err(Error::input("several_videos", "there are several videos at that address")
                    .hint("give one video's address, or add --item 1"));
            }
        };
        if info["is_live"] == true {
            return Err(Error::input("too_long", "it is a live stream").hint("pull it once it has ended"));
        }
        self.limits.admit(info["filesize"].as_u64().unwrap_or(0), info["duration"].as_f64().unwrap_or(0.0))?;
        let described = self.scratch.path("described.json");
        disk::fill(&described, info.to_string())?;
        let (file, subtitles) = download.fetch(&described, subtitle_language(&info))?;
        self.file(&file)?;
        match subtitles.map(|file| subtitles::parse(&textfile::read(&file)?)).transpose() {
            Ok(words) => self.record.transcript = words.map(|words| Transcript { from: "site".into(), words }),
            Err(error) => self.skipped.push(format!("its subtitles: {error}")),
        }
        let (record, text) = (&mut self.record, |name: &str| info[name].as_str().map(|text| excerpt(text, 4000)));
        (record.title, record.description, record.author) = (text("title"), text("description"), text("uploader"));
        record.published =
            text("upload_date").and_then(|day| Some(format!("{}-{}-{}", day.get(..4)?, day.get(4..6)?, day.get(6..)?)));
        (record.views, record.likes) = (info["view_count"].as_u64(), info["like_count"].as_u64());
        Ok(())
    }

    fn save(&self, found: Fetched, name: &str) -> Result<PathBuf> {
        let file = self.scratch.path(name);
        found.save(&mut disk::create(&file)?, MAX_PICTURE_BYTES.min(self.limits.bytes)).map(|()| file)
    }

    /// Up to `most` different pictures of at least `least_side`, from the first of `links` that give one.
    fn pictures(
        &mut self,
        links: &[Url],
        typed: &Url,
        stem: &str,
        most: usize,
        least_side: u32,
    ) -> Result<Vec<String>> {
        let (mut names, mut tried, mut held) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for (index, link) in links.iter().filter(|link| tried.insert(*link)).take(MAX_TRIES).enumerate() {
            self.context.progress.check()?;
            let file = web::get(link, typed).and_then(|found| self.save(found, &format!("{stem}-{index}")));
            match file.and_then(|file| Ok((inspect(&file, Some(Kind::Image))?.info, file))) {
                Ok((media, file))
                    if media.width.min(media.height) >= least_side && held.insert(Hash::of_file(&file)?) =>
                {
                    let numbered = if most > 1 { format!("{stem}-{}", names.len() + 1) } else { stem.into() };
                    names.push(self.enclose(&file, &numbered, &media));
                }
                Ok(_) => {}
                Err(error) if error.code == "disk_full" => return Err(error),
                Err(error) => self.skipped.push(format!("{}: {error}", excerpt(link.path(), 100))),
            }
            if names.len() == most {
                break;
            }
        }
        Ok(names)
    }

    fn page(&mut self, page: Page, typed: &Url) -> Result<()> {
        self.record.pictures = self.pictures(&page.pictures, typed, "picture", MAX_PICTURES, LEAST_PICTURE_SIDE)?;
        self.record.logo = self.pictures(&page.logos, typed, "logo", 1, 0)?.pop();
        if page.title.is_none() && page.description.is_none() && self.record.pictures.is_empty() {
            return Err(Error::new(Exit::Input, "empty_page", "the page has no video, title, description or picture")
                .hint("it may be drawn by scripts; save the pictures from a browser, and `ralphy asset add` them"));
        }
        let record = &mut self.record;
        (record.title, record.description, record.author, record.price) =
            (page.title, page.description, page.brand, page.price);
        Ok(())
    }

    /// Shelves it as `id`, or else under a name made from its title.
    pub fn keep(&self, id: Option<Id>) -> Result<Id> {
        let (shelf, Reference { title, source, .. }) = (self.context.workspace.shelf(Noun::Ref), &self.record);
        let id = id.unwrap_or_else(|| {
            let stem = Path::new(source).file_stem().unwrap_or_default().to_string_lossy();
            let name = Id::slug(&format!("{:.40}", &*Id::slug(title.as_deref().unwrap_or(&stem))));
            let numbered = (2..).map(|number| Id::slug(&format!("{name}-{number}")));
            [name.clone()].into_iter().chain(numbered).find(|id| !shelf.has(id)).unwrap_or(name.clone())
        });
        shelf.create(&id, &self.record, &self.files).map(|()| id)
    }
}

fn read_page(found: Fetched) -> Result<Page> {
    let (url, content_type, mut bytes) = (found.url.clone(), found.content_type.clone(), Vec::new());
    if !content_type.contains("html") {
        return Err(Error::input("wrong_kind", format!("it is {content_type}, not a page")).hint("leave out --as page"));
    }
    found.save(&mut bytes, MAX_PAGE_BYTES)?;
    Ok(Page::read(&page::decode(&bytes, &content_type), &url))
}

/// The subtitles in the video's own language, else the first that the site lists.
fn subtitle_language(info: &Value) -> Option<&str> {
    // yt-dlp reads the name as a pattern.
    let plain = |name: &&String| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let offered: Vec<&String> = info["subtitles"].as_object()?.keys().filter(plain).collect();
    let own = offered.iter().find(|name| name.starts_with(info["language"].as_str().unwrap_or("en")));
    own.or(offered.first()).map(|name| name.as_str())
}
