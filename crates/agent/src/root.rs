//! The file system of this machine, or of an image that is being built.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

pub(crate) const SECRET: u32 = 0o600;
pub(crate) const PUBLIC: u32 = 0o644;

/// As many links as the kernel follows in one path.
const MOST_LINKS: usize = 40;
const PROGRAM_FOLDERS: &[&str] =
    &["/opt/bin", "/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Content {
    File { bytes: Vec<u8>, mode: u32 },
    Link(PathBuf),
}

impl Content {
    pub(crate) fn file(bytes: impl Into<Vec<u8>>, mode: u32) -> Self {
        Self::File { bytes: bytes.into(), mode }
    }
}

/// Paths are given as the node sees them.
pub(crate) struct Root {
    image: Option<PathBuf>,
}

impl Root {
    pub(crate) fn new(image: Option<&Path>) -> Self {
        Self { image: image.map(Into::into) }
    }

    pub(crate) fn image(&self) -> Option<&Path> {
        self.image.as_deref()
    }

    /// Where a path leads. An image's links lead to places in the image, never out of it.
    pub(crate) fn follow(&self, path: impl AsRef<Path>) -> io::Result<PathBuf> {
        let Some(image) = &self.image else { return Ok(path.as_ref().into()) };
        let steps = |path: &Path| -> Vec<OsString> {
            path.components().rev().map(|step| step.as_os_str().into()).collect()
        };
        let (mut reached, mut ahead, mut links) = (PathBuf::new(), steps(path.as_ref()), 0);
        while let Some(step) = ahead.pop() {
            match Path::new(&step).components().next() {
                Some(Component::RootDir) => reached.clear(),
                Some(Component::ParentDir) => drop(reached.pop()),
                Some(Component::Normal(name)) => {
                    match fs::read_link(image.join(&reached).join(name)) {
                        Ok(_) if links == MOST_LINKS => return Err(rustix::io::Errno::LOOP.into()),
                        Ok(target) => {
                            links += 1;
                            ahead.extend(steps(&target));
                        }
                        Err(_) => reached.push(name),
                    }
                }
                _ => {}
            }
        }
        Ok(image.join(reached))
    }

    /// The folder that holds a path's last part, and that part, which may be a link.
    fn locate<'p>(&self, path: &'p str) -> io::Result<(PathBuf, &'p str)> {
        let (folder, name) = path.rsplit_once('/').ok_or(io::ErrorKind::InvalidInput)?;
        Ok((self.follow(format!("{folder}/"))?, name))
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.follow(path).is_ok_and(|path| path.exists())
    }

    /// The path of a program that is installed in one of the usual folders.
    pub(crate) fn program(&self, name: &str) -> Option<String> {
        if name.contains('/') {
            return self.has(name).then(|| name.into());
        }
        PROGRAM_FOLDERS.iter().map(|folder| format!("{folder}/{name}")).find(|path| self.has(path))
    }

    pub(crate) fn read(&self, path: &str) -> Result<Option<Content>, String> {
        let read = || {
            let (folder, name) = self.locate(path)?;
            let place = folder.join(name);
            let about = fs::symlink_metadata(&place)?;
            if about.is_symlink() {
                return fs::read_link(place).map(Content::Link);
            }
            Ok(Content::file(fs::read(place)?, about.permissions().mode() & 0o7777))
        };
        unless_absent(read()).map_err(|error| format!("cannot read {path}: {error}"))
    }

    /// Replaces a file in one step, so that nobody sees a part of it, not even after a crash.
    pub(crate) fn write(&self, path: &str, content: &Content) -> Result<(), String> {
        let write = || {
            let (folder, name) = self.locate(path)?;
            fs::create_dir_all(&folder)?;
            let draft = draft_of(&folder, name);
            unless_absent(fs::remove_file(&draft))?;
            match content {
                Content::Link(target) => symlink(target, &draft)?,
                Content::File { bytes, mode } => {
                    let mut options = File::options();
                    let mut file =
                        options.write(true).create_new(true).mode(SECRET).open(&draft)?;
                    file.write_all(bytes)?;
                    file.set_permissions(Permissions::from_mode(*mode))?;
                    file.sync_all()?;
                }
            }
            fs::rename(draft, folder.join(name))
        };
        write().map_err(|error| format!("cannot write {path}: {error}"))
    }

    pub(crate) fn remove(&self, path: &str) -> Result<(), String> {
        let remove = || {
            let (folder, name) = self.locate(path)?;
            unless_absent(fs::remove_file(draft_of(&folder, name)))?;
            unless_absent(fs::remove_file(folder.join(name)))
        };
        remove().map(drop).map_err(|error| format!("cannot remove {path}: {error}"))
    }
}

/// The name is fixed, so the next run removes what a killed one left.
fn draft_of(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!(".{name}.nodesmith"))
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
