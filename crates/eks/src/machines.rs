//! From the instance types that a pool names to their facts.

use std::sync::Arc;

use nodesmith_model::{MachineChoice, Machines, Origin, Report, Sourced, closest, quoted};

use crate::Context;
use crate::catalog::InstanceType;
use crate::rules::UNKNOWN_INSTANCE_TYPE;

/// Types that the catalog lacks are left out with a warning, since they may be newer than it.
pub(crate) fn look_up(
    names: &[Sourced<String>],
    pool: &Origin,
    context: &Context<'_>,
    report: &mut Report,
) -> (Machines, Arc<[InstanceType]>) {
    let mut find = |name: &Sourced<String>| {
        let found = context.instance_types.find(name);
        if found.is_none() {
            let newer =
                "if it is new, pass `--machines` what `aws ec2 describe-instance-types` prints";
            let meant = closest(name, context.instance_types.names());
            let help =
                meant.map_or(newer.into(), |meant| format!("did you mean `{meant}`? Or, {newer}"));
            let message = format!("{} is not an instance type that nodesmith knows", quoted(name));
            report.warning(&UNKNOWN_INSTANCE_TYPE, &name.origin, message).help(help);
        }
        found
    };
    let known: Arc<[InstanceType]> = names.iter().filter_map(&mut find).collect();
    let machines = Machines {
        types: known.iter().map(|known| known.machine.clone()).collect(),
        choice: MachineChoice::Blind,
        origin: names.first().map_or(pool, |name| &name.origin).clone(),
    };
    (machines, known)
}
