//! Running programs, and standing in for those of a node's image.

use std::fs;
use std::io::{Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

/// Runs a program with `input` as its standard input and returns what it printed. It must succeed.
pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> String {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_ref()).and_then(|()| file.rewind()).unwrap();
    let program = command.get_program().display().to_string();
    let output = command.stdin(file).output().unwrap_or_else(|error| panic!("{program}: {error}"));
    let [printed, said] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{program}: {}\n{printed}{said}", output.status);
    printed.into_owned()
}

/// A temporary folder of files and of programs that record their arguments.
pub struct Stubs(TempDir);

impl Default for Stubs {
    fn default() -> Self {
        Self(TempDir::new().unwrap())
    }
}

impl Stubs {
    /// Where an absolute path of the node is in this folder.
    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path.trim_start_matches('/'))
    }

    pub fn write(&self, path: &str, mode: u32, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
    }

    /// Adds a program that records its call and then runs `body` in bash.
    pub fn program(&self, path: &str, body: &str) {
        let log = self.path("calls");
        let record =
            format!("printf '%s\\0' \"$(($# + 1))\" '{path}' \"$@\" >>'{}'", log.display());
        self.write(path, 0o755, format!("#!/bin/bash\n{record}\n{body}\n"));
    }

    /// Each call so far, as the program's path and its arguments.
    pub fn calls(&self) -> Vec<Vec<String>> {
        let log = fs::read_to_string(self.path("calls")).unwrap_or_default();
        let mut words = log.split_terminator('\0').map(str::to_owned);
        let mut calls = Vec::new();
        while let Some(count) = words.next() {
            calls.push(words.by_ref().take(count.parse().unwrap()).collect());
        }
        calls
    }
}
