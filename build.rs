//! Gives a debug build its crash points, and links the binary so that a small verb touches few of its pages.
#![expect(clippy::disallowed_methods)]

use std::env::var;
use std::process::Command;

const ORDER: &str = "assets/startup.ld";

/// Whether a program links and runs with this option. Some linkers lack it, and older C libraries refuse the result.
fn works(option: &str) -> Option<bool> {
    let (source, program) = (format!("{}/probe.rs", var("OUT_DIR").ok()?), format!("{}/probe", var("OUT_DIR").ok()?));
    std::fs::write(&source, "fn main() {}").ok()?;
    let mut rustc = Command::new(var("RUSTC").ok()?);
    rustc.args(var("CARGO_ENCODED_RUSTFLAGS").ok()?.split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    let linked = rustc.args([&source, "-o", &program, &format!("-Clink-arg={option}")]).output().ok()?;
    Some(linked.status.success() && Command::new(program).output().ok()?.status.success())
}

fn main() {
    println!("cargo::rustc-check-cfg=cfg(crash_points)");
    if var("PROFILE").is_ok_and(|profile| profile == "debug") {
        println!("cargo::rustc-cfg=crash_points");
    }
    println!("cargo::rerun-if-changed={ORDER}");
    if ["HOST", "TARGET"].iter().all(|name| var(name).is_ok_and(|triple| triple == "x86_64-unknown-linux-gnu")) {
        let order = format!("-T{}/{ORDER}", var("CARGO_MANIFEST_DIR").unwrap_or_default());
        for option in [&order, "-Wl,-z,pack-relative-relocs"].into_iter().filter(|option| works(option) == Some(true)) {
            println!("cargo::rustc-link-arg-bins={option}");
        }
    }
}
