//! Choosing a pool's machine type.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use nodesmith_model::input_rules::{CONFLICTING_SETTINGS, INEFFECTIVE_SETTING};
use nodesmith_model::{
    Field, Machine, MachineChoice, Machines, Origin, Purpose, Report, Request, Severity, Sourced,
    closest, quoted,
};

use crate::labels::{ARCHITECTURE, INSTANCE_TYPE};
use crate::requirements::{Condition, Requirement};
use crate::rules::NO_MACHINE_FITS;
use crate::{Pool, Requirements};

/// A cloud's machine types, as Karpenter's provider describes them.
pub trait MachineTypes {
    type Type: Clone;

    /// The command whose output `--machines` takes.
    const LISTING: &'static str;
    /// The labels whose value is the type's name.
    const NAME_LABELS: &'static [&'static str] = &[INSTANCE_TYPE];

    fn find(&self, name: &str) -> Option<Self::Type>;
    fn all(&self) -> Vec<Self::Type>;
    fn machine(of: &Self::Type) -> &Machine;
    /// Whether [`Self::fact`] answers for this label. Name and architecture need no answer.
    fn has_facts_on(label: &str) -> bool;
    fn fact<'t>(of: &'t Self::Type, label: &str) -> Fact<'t>;
}

/// What a machine type gives one label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact<'t> {
    /// It is not known, so it rules out nothing.
    Unknown,
    Absent,
    Is(Cow<'t, str>),
    /// It is chosen at launch.
    OneOf(&'t [&'t str]),
}

/// A pool's machine.
#[derive(Clone, Debug)]
pub struct Choice<Type> {
    /// The one type to render for. It is absent after an error, and when `check` takes many.
    pub name: Field<String>,
    /// That type's facts, unless it is unknown.
    pub facts: Option<Type>,
    /// The facts of each type in `machines`.
    pub candidates: Arc<[Type]>,
    pub machines: Machines,
}

/// Chooses for many pools, and searches the catalog once for each set of requirements.
pub struct Chooser<'a, Types: MachineTypes> {
    types: &'a Types,
    request: &'a Request,
    all: OnceCell<Vec<Types::Type>>,
    fitting: HashMap<Vec<(String, Condition)>, Fitting<Types::Type>>,
}

/// The types that meet some requirements, in both forms that a [`Choice`] has them.
type Fitting<Type> = (Arc<[Type]>, Arc<[Machine]>);

impl<'a, Types: MachineTypes> Chooser<'a, Types> {
    pub fn new(types: &'a Types, request: &'a Request) -> Self {
        Self { types, request, all: OnceCell::new(), fitting: HashMap::new() }
    }

    /// The type that the pool pins, else that of `--machine`, else all that fit, of which `render`
    /// needs exactly one.
    pub fn choose(&mut self, pool: &Pool, report: &mut Report) -> Choice<Types::Type> {
        let (asked, given) = (&pool.requirements, self.request.machine.as_ref());
        let pinned = Types::NAME_LABELS.iter().find_map(|label| asked.single(label));
        let pinned = pinned.map(|name| name.map(str::to_owned));
        if let Some((pinned, given)) = pinned.as_ref().zip(given).filter(|(a, b)| a != b) {
            let message = format!("the pool keeps to {}, not {}", quoted(pinned), quoted(given));
            report
                .note(&INEFFECTIVE_SETTING, &pinned.origin, message)
                .help("`--machine` chooses for pools that allow several types");
        }
        match pinned.or_else(|| given.cloned()) {
            Some(name) => self.named(name, pool, report),
            None => self.any(pool, report),
        }
    }

    /// Whether the type meets `requirements`, such as those of an image.
    pub fn fits(machine: &Types::Type, requirements: &Requirements) -> bool {
        Self::unmet(machine, requirements).is_none()
    }

    /// Reports that the facts of the chosen type are needed for `what`.
    pub fn lacks_facts(&self, name: &Sourced<String>, what: &str, report: &mut Report) {
        let names = self.all().iter().map(|known| &*Types::machine(known).name);
        let meant = closest(name, names).map(|meant| format!("did you mean `{meant}`? If not, "));
        let how = format!("{}{}", meant.unwrap_or_default(), Self::how_to_add());
        let fact = format!("{what} of the unknown machine type {}", quoted(name));
        self.request.lacks(report, &name.origin, &fact, &how);
    }

    fn how_to_add() -> String {
        format!("pass the output of `{}` to `--machines`", Types::LISTING)
    }

    fn all(&self) -> &[Types::Type] {
        self.all.get_or_init(|| self.types.all())
    }

    fn named(
        &mut self,
        name: Sourced<String>,
        pool: &Pool,
        report: &mut Report,
    ) -> Choice<Types::Type> {
        let (asked, facts) = (&pool.requirements, self.types.find(&name));
        let unmet = match &facts {
            _ if pool.is_launched => None,
            Some(facts) => Self::unmet(facts, asked),
            None => (Types::NAME_LABELS.iter().flat_map(|label| asked.on(label)))
                .find(|requirement| !requirement.condition.admits(Some(&name))),
        };
        if let Some(Requirement { key, condition }) = unmet {
            let message = format!(
                "{} does not meet the requirement on {}",
                quoted(&name),
                described(key, condition.listed())
            );
            let help = match (&name.origin, self.fitting(asked)) {
                (Origin::Argument(_), (_, fitting)) if !fitting.is_empty() => {
                    examples(&fitting) + ", or another pool with `--pool`"
                }
                _ => "change the type or the requirement".to_owned(),
            };
            report.error(&CONFLICTING_SETTINGS, &condition.origin, message).help(help);
        }
        let types = facts.iter().map(|facts| Types::machine(facts).clone()).collect();
        let machines =
            Machines { types, choice: MachineChoice::Blind, origin: name.origin.clone() };
        Choice { name: Some(name), candidates: facts.iter().cloned().collect(), facts, machines }
    }

    fn any(&mut self, pool: &Pool, report: &mut Report) -> Choice<Types::Type> {
        let asked = &pool.requirements;
        let (candidates, types) = self.fitting(asked);
        let first = Self::on_machines(asked).next();
        let origin = first.map_or(&pool.name.origin, |(_, first)| &first.condition.origin).clone();
        let listed = Types::NAME_LABELS.iter().find_map(|label| asked.values(label));
        let lists_unknown = || {
            listed.iter().flat_map(|names| names.iter()).any(|name| self.types.find(name).is_none())
        };
        match &*types {
            [] => self.report_none(pool, &origin, report),
            [only] if !lists_unknown() => {
                let origin = origin.derive("the only machine type that meets the requirements");
                return self.named(origin.of(only.name.to_string()), pool, report);
            }
            _ if self.request.purpose == Purpose::Check => {}
            _ => {
                let fact = format!("one machine type, and {} allows many", quoted(&pool.name));
                self.request.lacks(report, &origin, &fact, &examples(&types));
            }
        }
        let machines = Machines { types, choice: MachineChoice::Fitting, origin };
        Choice { name: None, facts: None, candidates, machines }
    }

    fn report_none(&self, pool: &Pool, origin: &Origin, report: &mut Report) {
        let culprit = Self::on_machines(&pool.requirements).find(|(label, requirement)| {
            !self.all().iter().any(|known| Self::meets(known, label, &requirement.condition))
        });
        let Some((_, Requirement { key, condition })) = culprit else {
            let message = "no known machine type meets all of the requirements together";
            let help = format!("loosen one of them, or {}", Self::how_to_add());
            report.error(&NO_MACHINE_FITS, origin, message).help(help);
            return;
        };
        let may_be_new = condition.listed().is_some() && key.value != ARCHITECTURE;
        let is_check = self.request.purpose == Purpose::Check;
        let severity = if may_be_new && is_check { Severity::Warning } else { Severity::Error };
        let message = format!(
            "no known machine type meets the requirement on {}",
            described(key, condition.listed())
        );
        let help = format!("check its values; for a new type, {}", Self::how_to_add());
        report.add(severity, &NO_MACHINE_FITS, &condition.origin, message).help(help);
    }

    fn fitting(&mut self, asked: &Requirements) -> Fitting<Types::Type> {
        // Bounds the memory where every pool asks for something else.
        const MOST_KEPT: usize = 200;
        let conditions = Self::on_machines(asked);
        let key: Vec<_> = conditions
            .map(|(label, one)| (label.to_owned(), one.condition.value.clone()))
            .collect();
        if let Some(fitting) = self.fitting.get(&key) {
            return fitting.clone();
        }
        let fits = |known: &Types::Type| {
            key.iter().all(|(label, condition)| Self::meets(known, label, condition))
        };
        let types: Arc<[_]> = match Types::NAME_LABELS.iter().find_map(|label| asked.values(label))
        {
            Some(names) => {
                names.iter().filter_map(|name| self.types.find(name)).filter(fits).collect()
            }
            None => self.all().iter().filter(|known| fits(known)).cloned().collect(),
        };
        let machines = types.iter().map(|known| Types::machine(known).clone()).collect();
        if self.fitting.len() == MOST_KEPT {
            self.fitting.clear();
        }
        self.fitting.entry(key).or_insert((types, machines)).clone()
    }

    fn on_machines(asked: &Requirements) -> impl Iterator<Item = (&str, &Requirement)> {
        asked.iter().filter(|(label, _)| {
            *label == ARCHITECTURE
                || Types::NAME_LABELS.contains(label)
                || Types::has_facts_on(label)
        })
    }

    fn unmet<'r>(machine: &Types::Type, asked: &'r Requirements) -> Option<&'r Requirement> {
        let mut all = Self::on_machines(asked);
        all.find(|(label, one)| !Self::meets(machine, label, &one.condition)).map(|(_, one)| one)
    }

    fn meets(known: &Types::Type, label: &str, condition: &Condition) -> bool {
        let machine = Types::machine(known);
        let fact = match label {
            ARCHITECTURE => Fact::Is(machine.architecture.as_str().into()),
            _ if Types::NAME_LABELS.contains(&label) => Fact::Is(Cow::Borrowed(&machine.name)),
            _ => Types::fact(known, label),
        };
        match fact {
            Fact::Unknown => true,
            Fact::Absent => condition.admits(None),
            Fact::Is(value) => condition.admits(Some(&value)),
            Fact::OneOf(values) => values.iter().any(|value| condition.admits(Some(value))),
        }
    }
}

/// Help that names a few everyday sizes among those that fit.
fn examples(fitting: &[Machine]) -> String {
    const SHOWN: usize = 4;
    let mut sorted: Vec<_> = fitting.iter().collect();
    sorted.sort_by_key(|machine| {
        (machine.gpus, machine.vcpus.abs_diff(4), machine.memory_mib.abs_diff(16 * 1024))
    });
    let names: Vec<_> = sorted.iter().take(SHOWN).map(|machine| quoted(&machine.name)).collect();
    let more = match fitting.len().saturating_sub(SHOWN) {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    format!("choose with `--machine` among {}{more}", names.join(", "))
}

/// A requirement's key, with the first few of the values that it lists.
fn described(key: &str, values: Option<&BTreeSet<String>>) -> String {
    let shown: Vec<_> = values.into_iter().flatten().take(5).map(|value| quoted(value)).collect();
    let more = if values.is_some_and(|all| all.len() > shown.len()) { ", …" } else { "" };
    match shown.is_empty() {
        true => quoted(key),
        false => format!("{} ({}{more})", quoted(key), shown.join(", ")),
    }
}
