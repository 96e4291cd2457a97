//! What an unquoted YAML scalar means to Kubernetes tools, which read YAML 1.1 through Go.

use nodesmith_model::go;

use super::Data;

/// The scalar's value, or `None` if it is text.
pub(super) fn resolve(text: &str) -> Option<Data> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Data::Null,
        "true" | "True" | "TRUE" | "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => {
            Data::Bool(true)
        }
        "false" | "False" | "FALSE" | "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
            Data::Bool(false)
        }
        ".nan" | ".NaN" | ".NAN" => Data::float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Data::float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Data::float(f64::NEG_INFINITY),
        _ if text.starts_with(|c: char| matches!(c, '0'..='9' | '+' | '-' | '.')) => {
            let digits = if text.contains('_') { &text.replace('_', "") } else { text };
            let float = || digits.parse().ok().filter(|number: &f64| number.is_finite());
            return go::integer(digits).map(Data::integer).or_else(|| float().map(Data::float));
        }
        _ => return None,
    })
}
