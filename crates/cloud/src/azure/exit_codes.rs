//! What the exit code of a failed script extension means.

use nodesmith_model::catalog::Catalog;

use crate::Error;
use crate::error::one_line;

const CODES: Catalog = Catalog(include_str!("../../data/exit-codes.tsv"));

/// How each system's extension introduces the exit code.
const MARKERS: [(&str, &str); 2] =
    [("linux", "exit status="), ("windows", "non-zero exit code of: '")];

/// The error of a failed operation. A script's output, which may show secrets, is left out.
pub(super) fn explain(code: &str, message: &str) -> Error {
    let exit = MARKERS.iter().find_map(|(system, marker)| {
        let (_, rest) = message.split_once(marker)?;
        let status: u32 = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        let meaning = CODES.find(&format!("{system} {status}")).map(|row| match row.cells() {
            [_, name, ""] => format!(" ({name})"),
            [_, name, meaning] => format!(" ({name}): {meaning}"),
        });
        Some(format!("provisioning ended with exit code {status}{}", meaning.unwrap_or_default()))
    });
    let before_output = || one_line(message.split("[stdout]").next().unwrap_or_default());
    Error::Failed { code: one_line(code), message: exit.unwrap_or_else(before_output) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_system_has_its_own_codes() {
        assert!(CODES.is_sorted());
        let said = |message| explain("E", message).to_string();
        assert!(said("terminated with exit status=52\n[stdout]\nx").contains("cannot resolve"));
        assert!(said("it returned a non-zero exit code of: '4'").ends_with("FILE_NOT_EXIST)"));
        assert!(said("exit status=255").ends_with("exit code 255"));
        assert_eq!(said("timed out\n[stdout]\nTOKEN=x"), "E: timed out");
    }
}
