//! Accepting connections, and ending them.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use serde_json::json;
use tokio::io::{self, AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::Error;
use super::service::{Client, Service};

const MAX_HEAD_BYTES: usize = 64 << 10;
const LINGER: Duration = Duration::from_secs(1);

/// Changes when the server starts to shut down.
type Stopping = watch::Receiver<()>;

pub(super) async fn serve(address: SocketAddr, service: Arc<Service>) -> Result<(), Error> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let listener =
        TcpListener::bind(address).await.map_err(|cause| Error::Listen(address, cause))?;
    service.announce(listener.local_addr()?);

    let (stop, stopping) = watch::channel(());
    let mut open = JoinSet::new();
    loop {
        service.metrics.set_connections(open.len());
        tokio::select! {
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            Some(_) = open.join_next() => {}
            accepted = listener.accept(), if open.len() < service.limits.connections.into() => {
                match accepted {
                    Ok((stream, peer)) => {
                        open.spawn(greet(stream, peer, Arc::clone(&service), stopping.clone()));
                    }
                    Err(error) => {
                        service.log.warn("cannot accept", json!({"error": error.to_string()}));
                        // Out of descriptors, the next try would fail at once.
                        sleep(Duration::from_millis(100)).await;
                    }
                }
            }
        }
    }
    drop(listener);
    stop.send_replace(());
    service.log.info("stopping", json!({"connections": open.len()}));
    while open.join_next().await.is_some() {}
    Ok(())
}

async fn greet(stream: TcpStream, peer: SocketAddr, service: Arc<Service>, stopping: Stopping) {
    // It fails only for a connection that is gone, which the first read finds out.
    let _ = stream.set_nodelay(true);
    let Some(tls) = service.credentials().tls.clone() else {
        return converse(stream, Client { peer, is_certified: false }, &service, stopping).await;
    };
    let handshake = timeout(service.limits.time, TlsAcceptor::from(tls).accept(stream));
    match handshake.await.unwrap_or_else(|elapsed| Err(elapsed.into())) {
        Ok(stream) => {
            let is_certified = stream.get_ref().1.peer_certificates().is_some();
            converse(stream, Client { peer, is_certified }, &service, stopping).await;
        }
        Err(error) => {
            let fields = json!({"peer": peer, "error": error.to_string()});
            service.log.warn("TLS handshake failed", fields);
        }
    }
}

async fn converse(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    client: Client,
    service: &Service,
    mut stopping: Stopping,
) {
    let (time, answered) = (service.limits.time, Notify::new());
    let answer = service_fn(|request| async {
        let reply = service.answer(request, client).await;
        answered.notify_one();
        Ok::<_, Infallible>(reply)
    });
    // hyper has no time limit for a client that does not read. Between two answers lie the sending
    // of the first, and the head, the body and the work of the second.
    let stalled = async { while timeout(time * 4, answered.notified()).await.is_ok() {} };
    {
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(time).max_buf_size(MAX_HEAD_BYTES);
        // A client may close its side once it has sent its request.
        builder.half_close(true);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(&mut stream), answer));
        let served = async {
            tokio::select! {
                // A request that has arrived is read before the connection counts as idle.
                biased;
                _ = connection.as_mut() => return,
                _ = stopping.changed() => connection.as_mut().graceful_shutdown(),
            }
            let _ = connection.await;
        };
        tokio::select! {
            () = served => {}
            () = stalled => return,
        }
    }
    // Closing with bytes unread resets the connection, and the client would lose its 413.
    let _ = timeout(LINGER, io::copy(&mut stream, &mut io::sink())).await;
}
