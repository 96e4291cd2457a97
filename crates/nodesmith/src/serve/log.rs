//! JSON lines on standard error, written by a thread so that a slow reader holds up no request.

use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, SystemTime};

use serde::Serialize;

const QUEUED_LINES: usize = 4096;
/// Lines gather for this long, so that a busy server makes one system call for many.
const PAUSE: Duration = Duration::from_millis(10);

pub(super) struct Log {
    lines: SyncSender<Vec<u8>>,
    dropped: AtomicU64,
}

/// The writing thread, which hangs up when it ends.
pub(super) struct Writer(Receiver<()>);

#[derive(Serialize)]
struct Line<Fields> {
    /// Seconds since 1970.
    time: f64,
    level: &'static str,
    message: &'static str,
    #[serde(flatten)]
    fields: Fields,
}

pub(super) fn start() -> io::Result<(Log, Writer)> {
    let (lines, queue) = mpsc::sync_channel::<Vec<u8>>(QUEUED_LINES);
    let (running, ended) = mpsc::channel();
    thread::Builder::new().name("log".into()).spawn(move || {
        let mut out = BufWriter::new(io::stderr());
        while let Ok(first) = queue.recv() {
            let mut batch = [first].into_iter().chain(queue.try_iter());
            // If standard error fails, nobody can be told.
            let _ = batch.try_for_each(|line| out.write_all(&line)).and_then(|()| out.flush());
            thread::sleep(PAUSE);
        }
        drop(running);
    })?;
    Ok((Log { lines, dropped: AtomicU64::new(0) }, Writer(ended)))
}

impl Log {
    pub(super) fn info(&self, message: &'static str, fields: impl Serialize) {
        self.write("info", message, fields);
    }

    pub(super) fn warn(&self, message: &'static str, fields: impl Serialize) {
        self.write("warning", message, fields);
    }

    /// How many lines were lost because standard error did not keep up.
    pub(super) fn dropped(&self) -> u64 {
        self.dropped.load(Ordering::Relaxed)
    }

    fn write(&self, level: &'static str, message: &'static str, fields: impl Serialize) {
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        let queued =
            serde_json::to_vec(&Line { time, level, message, fields }).ok().and_then(|mut line| {
                line.push(b'\n');
                self.lines.try_send(line).ok()
            });
        self.dropped.fetch_add(queued.is_none().into(), Ordering::Relaxed);
    }
}

impl Writer {
    /// Waits for the last lines once the [`Log`] is gone, but not for a reader that has stopped.
    pub(super) fn finish(self) {
        let _ = self.0.recv_timeout(Duration::from_secs(1));
    }
}
