//! The values at the top of an existing Windows setup script.

use std::sync::Arc;

use nodesmith_formats::powershell;
use nodesmith_model::{Cluster, Form, Node, Origin, Piece, Report};

use super::linux;
use super::values::Values;
use crate::{Aks, Family, Mode};

const FLAGS: &str = "KubeletConfigArgs";

/// The variables, if this is the setup script. A list's items are joined by spaces.
pub(super) fn values(piece: &Piece) -> Option<Values> {
    if piece.form != Form::PowerShell || piece.is_file() || !piece.text.contains(FLAGS) {
        return None;
    }
    let (mut values, host) = (Values::default(), Arc::new(piece.text.clone()));
    let is_archive =
        |name: &str| piece.inner.iter().any(|file| file.name.strip_prefix('$') == Some(name));
    for statement in
        powershell::trace(&piece.text).into_iter().filter(|statement| statement.is_certain)
    {
        let (Some(name), Some(first), Some(last)) =
            (&statement.target, statement.words.first(), statement.words.last())
        else {
            continue;
        };
        if name != "zippedFiles" || !is_archive(name) {
            let items: Vec<_> = statement.words.iter().map(|word| word.text.as_str()).collect();
            let place = first.place.start..last.place.end;
            let origin = if items.len() == 1 {
                first.text.origin.clone()
            } else {
                Origin::embedded(Arc::clone(&host), place.clone())
            };
            values.add(name, origin.of(items.join(" ")), place);
        }
    }
    Some(values)
}

pub(super) fn lift(
    values: &Values,
    script: &Origin,
    node: &mut Node<Aks>,
    report: &mut Report,
) -> Mode {
    node.kubernetes = values.parsed("KubeBinariesVersion", report);
    node.cluster = Arc::new(Cluster {
        endpoint: values.text("MasterIP", report),
        certificate_authority: values.decoded("CACertificate", report),
        service_ranges: values.ranges("KubeServiceCIDR"),
        ..Cluster::default()
    });
    node.bootstrap_token = values.secret("TLSBootstrapToken", report);
    node.kubelet.payload = linux::arguments(values, ["KubeletNodeLabels", FLAGS], report);
    let aks = &mut node.platform;
    aks.family = script.derive("the custom data is PowerShell").of(Family::Windows);
    // The script computes its switches, and its key is in the CSE command.
    aks.credentials.secure_bootstrap.enabled = script.of(node.bootstrap_token.is_none());
    linux::network(
        values,
        ["TargetEnvironment", "SubnetName", "NetworkPlugin", "NetworkPolicy"],
        aks,
    );
    Mode::Windows(Box::default())
}
