//! The token endpoint of Microsoft Entra ID, and the two metadata services.

use nodesmith_formats::base64;
use ring::signature::{RSA_PSS_2048_8192_SHA256, UnparsedPublicKey};
use serde_json::{Value, json};

use super::{SUBSCRIPTION, State};
use crate::server::{Answer, Request};

pub(crate) const TENANT: &str = "11111111-1111-1111-1111-111111111111";
pub(crate) const CLIENT: &str = "55555555-5555-5555-5555-555555555555";
pub(crate) const SECRET: &str = "s3cret+&=value";
pub(crate) const FEDERATED_TOKEN: &str = "federated-token";
pub(crate) const AUDIENCE: &str = "https://management.stand-in.example/";

fn refusal(status: u16, code: &str, description: &str) -> Answer {
    Answer::new(status, json!({"error": code, "error_description": description}))
}

impl State {
    pub(crate) fn issue(&mut self) -> String {
        let token = format!("access-token-{}", self.log.len());
        self.tokens.insert(token.clone());
        token
    }

    /// `None` for a request that is Resource Manager's.
    pub(super) fn log_in(&mut self, request: &Request) -> Option<Answer> {
        let (path, authority) = (request.path(), format!("{}/{TENANT}", self.url));
        let is_for_metadata =
            request.header("metadata") == "true" && !request.query("api-version").is_empty();
        Some(match (request.method.as_str(), path.replace(TENANT, "TENANT").as_str()) {
            ("GET", "/metadata/endpoints") if request.query("api-version") == "2019-05-01" => {
                let authentication = json!({"loginEndpoint": self.url, "audiences": [AUDIENCE]});
                let other = json!({"name": "AzureChinaCloud", "authentication": {}});
                Answer::new(
                    200,
                    json!([other, {"name": "AzureCloud", "authentication": authentication}]),
                )
            }
            (_, path) if path.starts_with("/metadata/") && !is_for_metadata => {
                refusal(400, "invalid_request", "the Metadata header and api-version are required")
            }
            ("GET", "/metadata/instance") => {
                Answer::new(200, json!({"compute": {"subscriptionId": SUBSCRIPTION}}))
            }
            ("GET", "/metadata/identity/oauth2/token") if request.query("resource") == AUDIENCE => {
                Answer::new(200, json!({"access_token": self.issue(), "expires_on": "4102444800"}))
            }
            ("GET", "/TENANT/v2.0/.well-known/openid-configuration") => Answer::new(
                200,
                json!({
                    "issuer": format!("{authority}/v2.0"),
                    "authorization_endpoint": format!("{authority}/oauth2/v2.0/authorize"),
                    "token_endpoint": format!("{authority}/oauth2/v2.0/token"),
                }),
            ),
            ("POST", "/TENANT/oauth2/v2.0/token") => self.token(request),
            _ => return None,
        })
    }

    fn token(&mut self, request: &Request) -> Answer {
        let assertion = request.form("client_assertion");
        let is_bearer = request.form("client_assertion_type")
            == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
        let is_proven = request.form("client_secret") == SECRET
            || is_bearer && (assertion == FEDERATED_TOKEN || self.is_signed(&assertion, request));
        if request.form("grant_type") != "client_credentials"
            || request.header("content-type") != "application/x-www-form-urlencoded"
        {
            refusal(400, "unsupported_grant_type", "AADSTS70003: not a client credentials form")
        } else if request.form("scope") != format!("{AUDIENCE}/.default") {
            refusal(400, "invalid_scope", "AADSTS70011: not this cloud's scope")
        } else if request.form("client_id") != CLIENT || !is_proven {
            refusal(401, "invalid_client", "AADSTS7000215: the credential is wrong")
        } else {
            Answer::new(
                200,
                json!({"token_type": "Bearer", "expires_in": 3599, "access_token": self.issue()}),
            )
        }
    }

    fn is_signed(&self, assertion: &str, request: &Request) -> bool {
        let decode = |part: &str| {
            let padding = "=".repeat(part.len().next_multiple_of(4) - part.len());
            base64::decode(&(part.replace('-', "+").replace('_', "/") + &padding)).unwrap()
        };
        let Some((signed, signature)) = assertion.rsplit_once('.') else { return false };
        let claims: Value =
            serde_json::from_slice(&decode(signed.split('.').nth(1).unwrap())).unwrap();
        let key = UnparsedPublicKey::new(&RSA_PSS_2048_8192_SHA256, &self.public_key);
        key.verify(signed.as_bytes(), &decode(signature)).is_ok()
            && claims["sub"] == CLIENT
            && claims["aud"] == format!("{}{}", self.url, request.path())
    }
}
