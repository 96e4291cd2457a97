//! Writing every pool's files into a folder.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::Path;

use nodesmith::Pool;
use tempfile::NamedTempFile;

use crate::failure::Failure;
use crate::terminal;

/// Writes `POOL.ENDING` for each file. All are complete before the first replaces an old one, and
/// only their owner can read them.
pub(crate) fn write(
    folder: &Path,
    pools: &[Pool],
    files_of: impl Fn(&Pool) -> Vec<(String, Vec<u8>)>,
) -> Result<(), Failure> {
    check_names(pools)?;
    fs::create_dir_all(folder).map_err(Failure::file("create", folder))?;
    let mut staged = Vec::new();
    for pool in pools {
        for (ending, content) in files_of(pool) {
            let target = folder.join(format!("{}.{ending}", pool.name));
            let written = NamedTempFile::new_in(folder)
                .and_then(|mut file| file.write_all(&content).map(|()| file));
            staged
                .push((written.map_err(Failure::file("write", &target))?.into_temp_path(), target));
        }
    }
    for (file, target) in staged {
        file.persist(&target).map_err(Failure::file("write", &target))?;
    }
    terminal::print(summary(pools))
}

/// Names are compared in lower case, because some file systems do that.
fn check_names(pools: &[Pool]) -> Result<(), Failure> {
    let mut seen = HashSet::new();
    for Pool { name, .. } in pools {
        if name.contains(['/', '\\']) {
            return Err(Failure::Usage(format!("the pool name `{name}` cannot name a file")));
        }
        if !seen.insert(name.to_lowercase()) {
            let message =
                format!("two pools are called `{name}`: render their files one at a time");
            return Err(Failure::Usage(message));
        }
    }
    Ok(())
}

fn summary(pools: &[Pool]) -> String {
    let row = |pool: &Pool| {
        let size = pool.boot_data().map(|data| format!("{} of {}", data.len(), pool.limit()));
        let digest = pool.digest.chars().take("sha256:".len() + 12).collect();
        [pool.name.clone(), pool.os().into(), size.unwrap_or("none needed".into()), digest]
    };
    let header = ["POOL", "SYSTEM", "BYTES", "DIGEST"].map(String::from);
    terminal::table(&std::iter::once(header).chain(pools.iter().map(row)).collect::<Vec<_>>())
}
