//! Starting VMs, each with its interface and extensions.

use std::collections::HashMap;

use nodesmith_aks::arm::{Particulars, Resources};
use nodesmith_model::{Report, Secret};
use serde_json::{Value, json};

use super::arm::{Arm, Resource, state};
use super::config::Client;
use super::network::name_of;
use super::pool::Pool;
use crate::http::text_at;
use crate::launch::{check_host_name, words};
use crate::{Control, Error, Launch, Leftover, Outcome, POOL_TAG, Result, Step, Wish, pace};

const DIGEST_TAG: &str = "nodesmith:payload";
/// Tells a VM of this run from one that another run made meanwhile.
const RUN_TAG: &str = "nodesmith:run";
const SECRETS: [&str; 3] = [
    "/properties/osProfile/customData",
    "/properties/osProfile/adminPassword",
    "/properties/protectedSettings/commandToExecute",
];

struct Plan {
    arm: Arm,
    pool: Pool,
    run: String,
    nodes: Vec<Planned>,
}

struct Planned {
    name: String,
    step: Step,
    /// Whether an earlier run made its VM, which may have pods by now.
    had_machine: bool,
    /// How many of its parts are known to be ready.
    ready: usize,
}

/// One resource of a node.
struct Part {
    resource: Resource,
    body: Value,
}

/// Finds what exists of the nodes, and so what is left to do.
///
/// # Errors
///
/// If a call fails, or if something that nodesmith did not create has one of the names.
pub fn plan_launch(arm: &Arm, mut pool: Pool, wish: &Wish) -> Result<Box<dyn Launch>> {
    if wish.subnets.iter().any(|subnet| !subnet.eq_ignore_ascii_case(&pool.particulars.subnet)) {
        return Err(Error::unusable(
            "an AKS payload is for one subnet: change the input's, not `--subnet`",
        ));
    }
    let (start, longest) = if pool.node.system.is_windows { ("", 15) } else { ("aks-", 63) };
    let names = wish.names(&format!("{start}{}", pool.name()).to_lowercase());
    names.iter().try_for_each(|name| check_host_name(name, longest))?;
    let group = pool.group();
    pool.particulars.backend_pools = match &pool.node.platform.vm.backend_pools {
        Some(given) => given.iter().map(|id| id.value.clone()).collect(),
        None => group.backend_pools(arm)?,
    };
    let by_name = |client| -> Result<HashMap<_, _>> {
        Ok(arm.list(&group.all(client))?.into_iter().map(|it| (name_of(&it), it)).collect())
    };
    let (interfaces, machines) = (by_name(Client::Interfaces)?, by_name(Client::Machines)?);
    let run = format!("{:08x}{:08x}", pace::random(), pace::random());
    let mut plan = Plan { arm: arm.clone(), pool, run, nodes: Vec::new() };
    for name in names {
        let (interface, machine) = (interfaces.get(&name), machines.get(&name));
        interface.into_iter().chain(machine).try_for_each(|found| plan.check_owner(found))?;
        let (step, ready) = match (interface, machine) {
            (None, None) => (Step::Create, 0),
            (_, None) => (Step::Finish, 0),
            (_, Some(machine)) => plan.survey(&name, machine)?,
        };
        plan.nodes.push(Planned { name, step, had_machine: machine.is_some(), ready });
    }
    Ok(Box::new(plan))
}

impl Plan {
    fn resource(&self, client: Client, name: &str) -> Resource {
        self.pool.group().all(client).child(name)
    }

    /// The interface, the VM and the extensions, in the order of their creation.
    fn parts(&self, name: &str) -> Vec<Part> {
        let [interface, machine] =
            [Client::Interfaces, Client::Machines].map(|it| self.resource(it, name));
        let particulars = Particulars {
            name: name.into(),
            interface: interface.id.clone(),
            ..self.pool.particulars.clone()
        };
        let mut bodies = Resources::new(&self.pool.node, particulars, &mut Report::default());
        let marks =
            [(POOL_TAG, self.pool.name()), (DIGEST_TAG, &self.pool.digest), (RUN_TAG, &self.run)];
        for tags in [&mut bodies.interface.tags, &mut bodies.machine.tags] {
            tags.extend(marks.map(|(key, value)| (key.into(), value.into())));
        }
        let placed = |mut body: Value| {
            if let Some((members, site)) = body.as_object_mut().zip(self.arm.extended_location()) {
                members.insert("extendedLocation".into(), site.clone());
            }
            body
        };
        let mut parts = vec![
            Part { resource: interface, body: placed(json!(bodies.interface)) },
            Part { resource: machine.clone(), body: placed(json!(bodies.machine)) },
        ];
        parts.extend(bodies.extensions.iter().map(|(name, body)| Part {
            resource: machine.child(&format!("extensions/{name}")),
            body: json!(body),
        }));
        parts
    }

    /// What to do about a VM that exists, and how many of its parts are ready.
    fn survey(&self, name: &str, machine: &Value) -> Result<(Step, usize)> {
        let parts = self.parts(name);
        if state(machine) == "Deleting" {
            return Err(Error::unusable(format!(
                "{name} is being deleted: run this again when it is gone"
            )));
        }
        // This payload's command must not run on a VM that booted from another.
        if tag(machine, DIGEST_TAG) != Some(&self.pool.digest) {
            return Ok((Step::Outdated, parts.len()));
        }
        for (index, part) in parts.iter().enumerate().skip(1) {
            let found =
                if index == 1 { Some(machine.clone()) } else { self.arm.find(&part.resource)? };
            if found.is_none_or(|found| state(&found) != "Succeeded") {
                return Ok((Step::Finish, index));
            }
        }
        Ok((Step::Keep, parts.len()))
    }

    fn check_owner(&self, found: &Value) -> Result<()> {
        if tag(found, POOL_TAG) == Some(self.pool.name()) {
            return Ok(());
        }
        Err(Error::unusable(format!(
            "{} exists, and nodesmith did not create it for this pool: choose other names with `--name`",
            text_at(found, "/id").unwrap_or("a resource")
        )))
    }

    /// Creates each part that is missing. `asked` counts the parts that may now exist.
    fn build(&self, node: &Planned, control: &Control<'_>, asked: &mut usize) -> Result<()> {
        let arm = self.arm.until(&control.interrupt);
        for (index, Part { resource, body }) in
            self.parts(&node.name).iter().enumerate().skip(node.ready)
        {
            // The plan is as old as the user took to agree, and a `PUT` replaces what it finds.
            let mut found = arm.find(resource)?;
            let is_tagged = index < 2;
            found.iter().filter(|_| is_tagged).try_for_each(|found| self.check_owner(found))?;
            *asked = index + 1;
            // An interface without a VM, from another payload, may be in another subnet.
            if found
                .take_if(|it| index == 0 && tag(it, DIGEST_TAG) != Some(&self.pool.digest))
                .is_some()
            {
                (control.progress)(&node.name, &format!("removing {}", resource.short()));
                arm.delete(resource)?;
            }
            if found.is_some() {
                (control.progress)(&node.name, &format!("waiting for {}", resource.short()));
                arm.settle(resource)?;
                continue;
            }
            (control.progress)(&node.name, &format!("creating {}", resource.short()));
            match arm.create(resource, body) {
                // It exists after all: most often, the answer to an earlier attempt was lost.
                Err(error) if matches!(error.status(), Some(409 | 412)) => {
                    let found = arm.find(resource)?.ok_or(error)?;
                    if is_tagged {
                        self.check_owner(&found)?;
                    }
                    arm.settle(resource)?;
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// Removes a failed node's VM and interface, and returns what may be left.
    fn remove(&self, node: &Planned, asked: usize, control: &Control<'_>) -> Vec<Leftover> {
        let [interface, machine] =
            [Client::Interfaces, Client::Machines].map(|it| self.resource(it, &node.name));
        if node.had_machine {
            return vec![leftover(&machine, "an earlier run made it, so it may have pods")];
        }
        // Deleting a VM deletes its disk and its interface too.
        if asked >= 2
            && let Err(cause) = self.remove_own(&machine, node, control)
        {
            return vec![
                leftover(&machine, &cause.to_string()),
                leftover(&interface, "its VM is left"),
            ];
        }
        let may_exist = asked >= 1 || node.step == Step::Finish;
        let failure = may_exist.then(|| self.remove_own(&interface, node, control).err()).flatten();
        failure.map(|cause| leftover(&interface, &cause.to_string())).into_iter().collect()
    }

    fn remove_own(&self, resource: &Resource, node: &Planned, control: &Control<'_>) -> Result<()> {
        let Some(found) = self.arm.find(resource)?.filter(|it| self.check_owner(it).is_ok()) else {
            return Ok(());
        };
        if control.keeps_failed {
            return Err(Error::unusable("`--keep-failed` was given"));
        }
        // ARM refuses to delete an interface that a VM uses.
        if resource.client == Client::Machines && tag(&found, RUN_TAG) != Some(&self.run) {
            return Err(Error::unusable("another run made it"));
        }
        (control.progress)(&node.name, &format!("removing {}", resource.short()));
        self.arm.delete(resource)
    }
}

fn tag<'v>(resource: &'v Value, key: &str) -> Option<&'v str> {
    resource.get("tags")?.get(key)?.as_str()
}

fn removal(resource: &Resource) -> Vec<String> {
    match resource.client {
        Client::Machines => words(["az", "vm", "delete", "--ids", &resource.id]),
        _ => words(["az", "network", "nic", "delete", "--ids", &resource.id]),
    }
}

fn leftover(resource: &Resource, reason: &str) -> Leftover {
    Leftover { id: resource.id.clone(), reason: reason.into(), removal: removal(resource) }
}

impl Launch for Plan {
    fn summary(&self) -> String {
        let Particulars { size, backend_pools, .. } = &self.pool.particulars;
        let way_out = match backend_pools.len() {
            0 => "in no backend pool: they need a NAT gateway or a route to reach out".into(),
            count => format!("in {count} of its backend pools"),
        };
        format!("{size} VMs in {}, {way_out}", self.pool.group().0)
    }

    fn steps(&self) -> Vec<(&str, Step)> {
        self.nodes.iter().map(|node| (node.name.as_str(), node.step)).collect()
    }

    fn requests(&self) -> Vec<Value> {
        let parts =
            self.nodes.iter().flat_map(|node| self.parts(&node.name).into_iter().skip(node.ready));
        let masked = |Part { resource, mut body }| {
            for pointer in SECRETS {
                body.pointer_mut(pointer).into_iter().for_each(|it| *it = Secret::MASK.into());
            }
            json!({"method": "PUT", "url": self.arm.url(&resource), "body": body})
        };
        parts.map(masked).collect()
    }

    fn start(&self, index: usize, control: &Control<'_>) -> Option<Outcome> {
        let (node, mut asked) = (self.nodes.get(index)?, 0);
        Some(match self.build(node, control, &mut asked) {
            Ok(()) => {
                (control.progress)(&node.name, "ready");
                let removal = removal(&self.resource(Client::Machines, &node.name));
                Outcome::Started { node: node.name.clone(), removal }
            }
            Err(error) => {
                (control.progress)(&node.name, &error.to_string());
                Outcome::Failed { error, left: self.remove(node, asked, control) }
            }
        })
    }
}
