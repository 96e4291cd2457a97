//! Which hosts make up the configured cloud.

use nodesmith_formats::text;
use nodesmith_model::quoted;
use serde_json::Value;
use ureq::http::Request;

use crate::http::{self, Endpoint, Http, text_at};
use crate::{Environment, Error, Result, refusal};

/// Each cloud's names, its ARM host and its login host.
const KNOWN: [(&[&str], &str, &str); 3] = [
    (&["", "AzurePublicCloud", "AzureCloud"], "management.azure.com", "login.microsoftonline.com"),
    (&["AzureChinaCloud"], "management.chinacloudapi.cn", "login.chinacloudapi.cn"),
    (
        &["AzureUSGovernmentCloud", "AzureUSGovernment"],
        "management.usgovcloudapi.net",
        "login.microsoftonline.us",
    ),
];

#[derive(Debug)]
pub(super) struct Cloud {
    pub(super) arm: Endpoint,
    pub(super) login: Endpoint,
    /// What a token for ARM is issued for.
    pub(super) audience: String,
}

impl Cloud {
    /// A name that is not known is an error, where the autoscaler would take the public cloud and
    /// send it another cloud's credentials.
    pub(super) fn find(
        name: &str,
        arm: Option<&str>,
        environment: &Environment,
        http: &Http,
    ) -> Result<Self> {
        let is_named = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        let known = KNOWN.iter().find(|(names, ..)| is_named(names));
        let file = environment.get("AZURE_ENVIRONMENT_FILEPATH").filter(|_| known.is_none());
        let mut cloud = match (file, arm, known) {
            (Some(path), ..) => Self::in_file(path)?,
            (_, Some(arm), _) => {
                let names = known.map_or(std::slice::from_ref(&name), |(names, ..)| names);
                Self::asked(Endpoint::secure(arm)?, names, http)?
            }
            (.., Some((_, arm, login))) => Self {
                arm: Endpoint::secure(&format!("https://{arm}"))?,
                login: Endpoint::secure(&format!("https://{login}"))?,
                audience: format!("https://{arm}/"),
            },
            _ => {
                return Err(Error::unusable(format!(
                    "the cloud {} is not known: use AzurePublicCloud, AzureChinaCloud or \
                     AzureUSGovernmentCloud, or set `resourceManagerEndpoint` or \
                     AZURE_ENVIRONMENT_FILEPATH",
                    quoted(name)
                )));
            }
        };
        if let Some(host) = environment.get("AZURE_AUTHORITY_HOST") {
            cloud.login = Endpoint::secure(host)?;
        }
        Ok(cloud)
    }

    fn in_file(path: &str) -> Result<Self> {
        let file: serde_json::Map<_, _> =
            serde_json::from_str(&text::decode(&http::read_file(path)?)).map_err(|cause| {
                Error::unusable(format!("{path} is not a JSON object: {cause}"))
            })?;
        let get = |name: &str| {
            let found = file.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            let text = found.and_then(|(_, value)| text_at(value, ""));
            text.ok_or_else(|| Error::unusable(format!("{path} lacks `{name}`")))
        };
        Ok(Self {
            arm: Endpoint::secure(get("resourceManagerEndpoint")?)?,
            login: Endpoint::secure(get("activeDirectoryEndpoint")?)?,
            audience: get("tokenAudience").or_else(|_| get("serviceManagementEndpoint"))?.into(),
        })
    }

    fn asked(arm: Endpoint, names: &[&str], http: &Http) -> Result<Self> {
        let request = Request::get(arm.join("/metadata/endpoints?api-version=2019-05-01"));
        let response = http.send(http::finish(request, Vec::new())?)?;
        let answer = http::json(&refusal::check("asking ARM for its endpoints", response)?);
        let is_named = |cloud: &&Value| {
            let name = text_at(cloud, "/name").unwrap_or_default();
            names.iter().any(|wanted| wanted.eq_ignore_ascii_case(name))
        };
        let cloud = match answer.as_array().map(Vec::as_slice) {
            None => Some(&answer),
            Some([only]) => Some(only),
            Some(clouds) => clouds.iter().find(is_named),
        };
        let get = |pointer| {
            let text = cloud.and_then(|cloud| text_at(cloud, pointer));
            text.ok_or_else(|| Error::lacks("the login host and audience of the configured cloud"))
        };
        Ok(Self {
            arm,
            login: Endpoint::secure(get("/authentication/loginEndpoint")?)?,
            audience: get("/authentication/audiences/0")?.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cloud_is_known_by_name_and_an_unknown_name_is_not_the_public_one() {
        let environment = Environment::from_iter([("NODESMITH_LOOPBACK_ONLY", "1")]);
        let http = Http::new(&environment, None).unwrap();
        let hosts = |name| {
            let cloud = Cloud::find(name, None, &environment, &http).ok()?;
            Some(format!("{} {}", cloud.arm.join(""), cloud.login.join("")).replace("https://", ""))
        };
        assert_eq!(hosts("").unwrap(), "management.azure.com login.microsoftonline.com");
        assert_eq!(
            hosts("AZURECHINACLOUD").unwrap(),
            "management.chinacloudapi.cn login.chinacloudapi.cn"
        );
        assert_eq!(
            hosts("AzureUSGovernment").unwrap(),
            "management.usgovcloudapi.net login.microsoftonline.us"
        );
        assert_eq!(hosts("AzureStackCloud"), None);
    }
}
