//! Waiting for a file without polling.

use std::io;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;

/// Returns once `path` exists. Its folders need not exist yet.
pub(crate) fn until_exists(path: &Path) -> Result<(), String> {
    let nearest_folder = || path.ancestors().skip(1).find(|folder| folder.is_dir());
    let wait = || -> io::Result<()> {
        let events = inotify::init(CreateFlags::CLOEXEC)?;
        while !path.exists() {
            let folder = nearest_folder().ok_or(io::ErrorKind::NotFound)?;
            let changes = WatchFlags::CREATE | WatchFlags::MOVED_TO | WatchFlags::DELETE_SELF;
            inotify::add_watch(&events, folder, changes)?;
            // What appeared before the watch began sends no event.
            if !path.exists() && nearest_folder() == Some(folder) {
                match rustix::io::read(&events, &mut [0; 4096]) {
                    Ok(_) | Err(Errno::INTR) => {}
                    Err(error) => return Err(error.into()),
                }
            }
        }
        // Closing waits tens of milliseconds for the kernel, which the caller need not.
        std::thread::spawn(move || drop(events));
        Ok(())
    };
    if path.exists() {
        return Ok(());
    }
    wait().map_err(|error| format!("cannot wait for {}: {error}", path.display()))
}
