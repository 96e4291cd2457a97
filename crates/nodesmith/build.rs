//! Links the program so that it starts quickly: loading it takes longer than its work.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The functions that common commands run, as `tools/hot_code.py` finds them.
const HOT_CODE: &str = include_str!("hot-code.txt");

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    if setting("CARGO_CFG_TARGET_OS") != "linux" || setting("CARGO_CFG_TARGET_ENV") != "gnu" {
        return Ok(());
    }
    if !setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        // At a fixed address there are no relocations to apply, and with the unwinder linked in
        // there is one library less to open.
        link_with("-no-pie");
        link_with("-Wl,--whole-archive,-lgcc_eh,--no-whole-archive");
    }
    if setting("PROFILE") == "release" && env::var_os("CARGO_FEATURE_CLI").is_some() {
        gather_hot_code(&PathBuf::from(setting("OUT_DIR")))?;
    }
    Ok(())
}

/// Puts the functions that common commands run side by side, so that few pages must be mapped.
fn gather_hot_code(folder: &Path) -> io::Result<()> {
    let names = HOT_CODE.lines().filter(|line| !line.starts_with('#'));
    let sections: String =
        names.map(|name| format!("*(.text.{name} .text.unlikely.{name})\n")).collect();
    let script = folder.join("hot-code.ld");
    fs::write(
        &script,
        format!("SECTIONS {{ .text.hot : {{\n{sections}}} }} INSERT BEFORE .text;\n"),
    )?;
    let argument = format!("-T{}", script.display());
    // mold and gold take no such script.
    if links_with(&argument, folder)? {
        link_with(&argument);
    }
    link_with("-Wl,--sort-section=name");
    Ok(())
}

/// Whether an empty program can be linked with this argument, as this build is set up.
fn links_with(argument: &str, folder: &Path) -> io::Result<bool> {
    fs::write(folder.join("empty.rs"), "fn main() {}")?;
    let mut rustc = Command::new(setting("RUSTC"));
    rustc.arg(folder.join("empty.rs")).arg("--out-dir").arg(folder);
    rustc.args(["--target", &setting("TARGET"), &format!("-Clink-arg={argument}")]);
    rustc.args(setting("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc.output()?.status.success())
}

fn link_with(argument: &str) {
    println!("cargo::rustc-link-arg-bins={argument}");
}

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_default()
}
