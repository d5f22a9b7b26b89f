//! A small HTTP server on loopback, which can also misbehave.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// The name and content of each part of a multipart body.
    pub fn parts(&self) -> Vec<(String, Vec<u8>)> {
        let Some((_, boundary)) = self.headers.get("content-type").and_then(|kind| kind.split_once("boundary=")) else {
            return Vec::new();
        };
        // One character for each byte, so that binary parts survive.
        let text: String = self.body.iter().map(|byte| char::from(*byte)).collect();
        let divider = format!("--{boundary}");
        let parts = text.split(&divider).filter_map(|part| {
            let (head, content) = part.split_once("\r\n\r\n")?;
            Some((head.split('"').nth(1)?.to_owned(), content.strip_suffix("\r\n")?.chars().map(|c| c as u8).collect()))
        });
        parts.collect()
    }

    pub fn part(&self, name: &str) -> Vec<u8> {
        self.parts().into_iter().find(|(own, _)| own == name).unwrap().1
    }
}

#[derive(Clone)]
pub struct Reply {
    /// Zero hangs up without a word.
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    /// Promise this many bytes more than are sent.
    pub withheld: usize,
}

impl Reply {
    pub fn bytes(kind: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, headers: vec![("content-type", kind.into())], body: body.into(), withheld: 0 }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self { status, ..Self::bytes("application/json", body.to_string()) }
    }

    pub fn hang_up() -> Self {
        Self::json(0, Value::Null)
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

pub struct Server {
    pub url: String,
    stopped: Arc<AtomicBool>,
}

impl Server {
    pub fn start(handle: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), stopped: Arc::default() };
        let (handle, stopped) = (Arc::new(handle), server.stopped.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::Relaxed)) {
                let handle = handle.clone();
                std::thread::spawn(move || receive(&stream).map(|request| send(&stream, &handle(&request))));
            }
        });
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
        let _ = TcpStream::connect(self.url.trim_start_matches("http://"));
    }
}

fn receive(stream: &TcpStream) -> Option<Request> {
    let (mut reader, mut head) = (BufReader::new(stream), Vec::new());
    while !head.ends_with(b"\r\n\r\n") {
        reader.read_until(b'\n', &mut head).ok().filter(|count| *count > 0)?;
    }
    let mut room = [httparse::EMPTY_HEADER; 32];
    let mut parsed = httparse::Request::new(&mut room);
    parsed.parse(&head).ok()?;
    let headers: HashMap<_, _> = parsed
        .headers
        .iter()
        .map(|header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into_owned()))
        .collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let (path, query) = parsed.path?.split_once('?').unwrap_or((parsed.path?, ""));
    Some(Request { method: parsed.method?.into(), path: path.into(), query: query.into(), headers, body })
}

fn send(mut stream: &TcpStream, reply: &Reply) {
    let headers: String = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!(
        "HTTP/1.1 {} X\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n",
        reply.status,
        reply.body.len() + reply.withheld
    );
    if reply.status > 0 {
        let _ = stream.write_all(&[head.as_bytes(), &reply.body].concat());
    }
}
