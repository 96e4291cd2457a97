//! Reading request bodies within the limits on size, time and memory.

use std::ops::Deref;
use std::sync::Arc;

use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body as _, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::Limits;
use super::reply::Reply;

/// What all bodies together may hold.
const BUDGET_BYTES: usize = 64 << 20;

pub(super) struct Bodies {
    limits: Limits,
    /// A permit for each byte.
    budget: Arc<Semaphore>,
}

/// A whole body, which counts against the budget until it is dropped.
pub(super) struct Body {
    bytes: Vec<u8>,
    share: OwnedSemaphorePermit,
}

impl Deref for Body {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Bodies {
    pub(super) fn new(limits: Limits) -> Self {
        Self { limits, budget: Arc::new(Semaphore::new(BUDGET_BYTES)) }
    }

    pub(super) async fn read(&self, incoming: Incoming) -> Result<Body, Reply> {
        let time = self.limits.time;
        timeout(time, self.collect(incoming)).await.map_err(|_| {
            let message = format!("the body did not arrive within the limit of {time:?}");
            Reply::refusal(StatusCode::REQUEST_TIMEOUT, message)
        })?
    }

    async fn collect(&self, mut incoming: Incoming) -> Result<Body, Reply> {
        self.check_size(incoming.size_hint().lower())?;
        let mut body = Body { bytes: Vec::new(), share: self.take(0)? };
        while let Some(frame) = incoming.frame().await {
            let frame =
                frame.map_err(|_| Reply::bad_request("the body is cut off or malformed"))?;
            let Ok(data) = frame.into_data() else { continue };
            self.check_size((body.len() + data.len()) as u64)?;
            body.share.merge(self.take(data.len())?);
            body.bytes.extend_from_slice(&data);
        }
        Ok(body)
    }

    fn check_size(&self, bytes: u64) -> Result<(), Reply> {
        let limit = self.limits.body_bytes;
        if bytes > limit.into() {
            let message = format!("the body is over the limit of {limit} bytes");
            return Err(Reply::refusal(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        Ok(())
    }

    fn take(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Reply> {
        let permits = bytes.try_into().unwrap_or(u32::MAX);
        Arc::clone(&self.budget).try_acquire_many_owned(permits).map_err(|_| {
            Reply::busy(format!(
                "the limit of {} MiB for all bodies is reached",
                BUDGET_BYTES >> 20
            ))
        })
    }
}
