//! A small HTTP server on loopback, which can also hang up.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rustls::{ServerConfig, ServerConnection, StreamOwned};

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) method: String,
    /// The path and the query, as they were sent.
    pub(crate) target: String,
    /// With names in lower case.
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) body: String,
}

fn parameter(encoded: &str, name: &str) -> String {
    let found = form_urlencoded::parse(encoded.as_bytes()).find(|(key, _)| key == name);
    found.map(|(_, value)| value.into()).unwrap_or_default()
}

impl Request {
    pub(crate) fn path(&self) -> String {
        parameter(&format!("p={}", self.target.split('?').next().unwrap()), "p")
    }

    pub(crate) fn query(&self, name: &str) -> String {
        parameter(self.target.split_once('?').unwrap_or_default().1, name)
    }

    pub(crate) fn form(&self, name: &str) -> String {
        parameter(&self.body, name)
    }

    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    headers: String,
    pub(crate) body: String,
}

impl Answer {
    pub(crate) fn new(status: u16, body: impl ToString) -> Self {
        Self { status, headers: String::new(), body: body.to_string() }
    }

    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }
}

/// A server that runs until the process ends.
pub(crate) struct Server {
    pub(crate) url: String,
    /// Each open connection holds a clone.
    connections: Arc<()>,
}

impl Server {
    /// Waits until the last request of a program that has ended has been handled.
    pub(crate) fn wait_for_silence(&self) {
        // Connections are accepted in order, so this one ends after all others have begun.
        let mut last = TcpStream::connect(self.url.rsplit('/').next().unwrap()).unwrap();
        last.shutdown(Shutdown::Write).and_then(|()| last.read_to_end(&mut Vec::new())).unwrap();
        while Arc::strong_count(&self.connections) > 1 {
            thread::sleep(Duration::from_millis(1));
        }
    }
}

/// Without an answer, the server hangs up.
pub(crate) fn serve(
    tls: Option<Arc<ServerConfig>>,
    handle: impl Fn(&Request) -> Option<Answer> + Send + Sync + 'static,
) -> Server {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let scheme = if tls.is_some() { "https" } else { "http" };
    let (url, handle) =
        (format!("{scheme}://{}", listener.local_addr().unwrap()), Arc::new(handle));
    let connections = Arc::new(());
    let counter = Arc::downgrade(&connections);
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let (tls, handle) = (tls.clone(), Arc::clone(&handle));
            socket.set_nodelay(true).unwrap();
            let open = counter.upgrade();
            thread::spawn(move || {
                let _open = open;
                match tls {
                    Some(tls) => converse(
                        StreamOwned::new(ServerConnection::new(tls).unwrap(), socket),
                        &*handle,
                    ),
                    None => converse(socket, &*handle),
                }
            });
        }
    });
    Server { url, connections }
}

fn converse(
    stream: impl Read + Write,
    handle: &dyn Fn(&Request) -> Option<Answer>,
) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    while let Some(Answer { status, headers, body }) = read(&mut stream).as_ref().and_then(handle) {
        let kind = if body.starts_with('<') { "text/xml" } else { "application/json" };
        let head =
            format!("HTTP/1.1 {status} \r\nContent-Type: {kind}\r\nContent-Length: {}", body.len());
        stream.get_mut().write_all(format!("{head}\r\n{headers}\r\n{body}").as_bytes())?;
    }
    Ok(())
}

fn read(stream: &mut impl BufRead) -> Option<Request> {
    let mut lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let [method, target, _] = first.split(' ').collect::<Vec<_>>().try_into().ok()?;
    let header = |line: String| {
        line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()))
    };
    let headers: BTreeMap<String, String> = lines.filter_map(header).collect();
    let mut body =
        vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut body).ok()?;
    Some(Request {
        method: method.into(),
        target: target.into(),
        headers,
        body: String::from_utf8(body).ok()?,
    })
}
