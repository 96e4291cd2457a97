//! The instance metadata service of the VM that nodesmith runs on.

use ureq::http::Request;

use crate::http::{self, Endpoint, Http};
use crate::{Environment, Error, Result, refusal};

pub(super) fn endpoint(environment: &Environment) -> Result<Endpoint> {
    Endpoint::new(
        environment.get("NODESMITH_METADATA_ENDPOINT").unwrap_or("http://169.254.169.254"),
    )
}

pub(super) fn subscription(environment: &Environment) -> Result<String> {
    let url = endpoint(environment)?.join("/metadata/instance?api-version=2021-10-01&format=json");
    let request = http::finish(Request::get(url).header("Metadata", "true"), Vec::new())?;
    let response = Http::new(environment, None)?.send(request)?;
    let instance = http::json(&refusal::check("asking the metadata service", response)?);
    let subscription = http::text_at(&instance, "/compute/subscriptionId");
    subscription.map(Into::into).ok_or_else(|| Error::lacks("`compute.subscriptionId`"))
}
