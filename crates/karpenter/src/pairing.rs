//! Finding each pool's node class among all documents.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use nodesmith_formats::{Inputs, Value};
use nodesmith_model::input_rules::{DUPLICATE, INVALID_VALUE, MISSING_FIELD};
use nodesmith_model::{Origin, Purpose, Report, Request, Severity, SourceId, closest, quoted};

use crate::labels::NODE_POOL;
use crate::resources::{Kind, at, text_at};
use crate::rules::UNUSED_NODE_CLASS;
use crate::{Pool, Provider};

/// Hands each wanted pool and claim of `provider` to `take`, in the order of the documents.
///
/// `read_class` reads each class that is needed, once. Only `check` goes on without a class: it
/// takes a pool whose class is absent or unreadable with `None`, and a class that no pool uses
/// with a blank pool. For `render`, claims take the place of the `NodePool` that they come from,
/// and an only claim takes its name too.
pub fn read<Class>(
    provider: Provider,
    inputs: Inputs<'_>,
    report: &mut Report,
    mut read_class: impl FnMut(Value<'_>, &mut Report) -> Option<Class>,
    mut take: impl FnMut(Pool, Option<&Class>, &mut Report),
) {
    let request = inputs.request;
    let is_check = request.purpose == Purpose::Check;
    let objects = objects(provider, inputs, report);
    let mut classes = Classes::new(&objects);
    let mut claim_counts: HashMap<&str, usize> = HashMap::new();
    for owner in objects.iter().filter_map(Object::owner) {
        *claim_counts.entry(owner).or_default() += 1;
    }
    let is_wanted = |object: &&Object<'_>| {
        request.wants(object.name) || object.owner().is_some_and(|owner| request.wants(owner))
    };
    for object in objects.iter().filter(is_wanted) {
        let pool = match object.kind {
            Kind::Class => continue,
            Kind::Pool if !is_check && claim_counts.contains_key(object.name) => continue,
            Kind::Pool => Pool::from_pool(provider, object.document, report),
            Kind::Claim => Pool::from_claim(provider, object.document, report),
        };
        let Some(mut pool) = pool else { continue };
        let is_only_claim = object.owner().and_then(|owner| claim_counts.get(owner)) == Some(&1);
        if let Some(owner) = pool.labels.get(NODE_POOL).filter(|_| is_only_claim && !is_check) {
            pool.name = owner.clone();
        }
        let slot = classes.find(provider, &pool, object.file(), request, report);
        let class = slot.and_then(|slot| slot.get(&mut read_class, report));
        if is_check || class.is_some() {
            take(pool, class, report);
        }
    }
    let is_unused =
        |slot: &Slot<'_, Class>| slot.class.is_none() && request.wants(slot.object.name);
    for mut slot in classes.slots.into_iter().filter(is_unused) {
        let name = slot.object.name_origin.of(slot.object.name.to_owned());
        let message = format!("no NodePool or NodeClaim among the inputs uses {}", quoted(&name));
        if request.pool.is_none() {
            report
                .note(&UNUSED_NODE_CLASS, &name.origin, message)
                .help("add the file with its NodePool to the inputs");
        }
        if is_check && let Some(class) = slot.get(&mut read_class, report) {
            take(Pool::of_class(name), Some(class), report);
        }
    }
}

/// A document of which only the outline has been read.
struct Object<'d> {
    kind: Kind,
    name: &'d str,
    name_origin: Origin,
    document: Value<'d>,
}

impl<'d> Object<'d> {
    /// The pool that a claim comes from.
    fn owner(&self) -> Option<&'d str> {
        text_at(self.document, &["metadata", "labels", NODE_POOL])
            .filter(|_| self.kind == Kind::Claim)
    }

    fn file(&self) -> Option<SourceId> {
        if let Origin::Input(span) = self.name_origin { Some(span.source) } else { None }
    }
}

/// The provider's documents. One that has no name is reported and left out.
fn objects<'d>(provider: Provider, inputs: Inputs<'d>, report: &mut Report) -> Vec<Object<'d>> {
    let mut names = HashMap::new();
    let mut objects = Vec::new();
    for &document in inputs.documents {
        let Some(kind) = provider.readable_kind(document) else { continue };
        let right = kind.name(provider);
        if let Some(wrong) = document.get("kind").filter(|kind| kind.as_text() != Some(right)) {
            let message = format!("{} is not a kind of Karpenter's", quoted(wrong.as_written()));
            report.error(&INVALID_VALUE, &wrong.origin(), message).help(format!("write `{right}`"));
        }
        let written = at(document, &["metadata", "name"]).filter(|name| !name.is_null());
        let Some(name) = written.or(at(document, &["metadata", "generateName"])) else {
            report
                .error(&MISSING_FIELD, &document.origin(), "the resource has no `metadata.name`")
                .help("add `name` under `metadata`");
            continue;
        };
        let name_origin = name.origin();
        let name = name.as_text().unwrap_or(name.as_written());
        let object = Object { kind, name, name_origin, document };
        match names.entry((kind, name)) {
            Entry::Vacant(first) => drop(first.insert(objects.len())),
            Entry::Occupied(first) if kind == Kind::Class || inputs.request.wants(name) => {
                if let Some(first) = objects.get(*first.get()) {
                    report_twins(first, &object, inputs.request, report);
                }
            }
            Entry::Occupied(_) => {}
        }
        objects.push(object);
    }
    objects
}

/// Separate files may be for separate clusters, which `check` can take together.
fn report_twins(first: &Object<'_>, second: &Object<'_>, request: &Request, report: &mut Report) {
    let may_be_apart = request.purpose == Purpose::Check && first.file() != second.file();
    let severity = if may_be_apart { Severity::Note } else { Severity::Error };
    let kind = text_at(second.document, &["kind"]).unwrap_or_default();
    let message = format!("there is another {kind} named {}", quoted(second.name));
    report
        .add(severity, &DUPLICATE, &second.name_origin, message)
        .related(&first.name_origin, "first named here")
        .help(
            "a cluster keeps only one of them: rename one, or give each cluster a run of its own",
        );
}

struct Classes<'d, Class> {
    slots: Vec<Slot<'d, Class>>,
    /// Each slot by name and file, and the first of each name under `None`.
    index: HashMap<(String, Option<SourceId>), usize>,
}

struct Slot<'d, Class> {
    object: &'d Object<'d>,
    /// What came of reading it, once it has been needed.
    class: Option<Option<Class>>,
}

impl<Class> Slot<'_, Class> {
    fn get(
        &mut self,
        read: &mut impl FnMut(Value<'_>, &mut Report) -> Option<Class>,
        report: &mut Report,
    ) -> Option<&Class> {
        self.class.get_or_insert_with(|| read(self.object.document, report)).as_ref()
    }
}

impl<'d, Class> Classes<'d, Class> {
    fn new(objects: &'d [Object<'d>]) -> Self {
        let classes = objects.iter().filter(|object| object.kind == Kind::Class);
        let mut index = HashMap::new();
        for (position, class) in classes.clone().enumerate() {
            for file in [class.file(), None] {
                index.entry((class.name.to_owned(), file)).or_insert(position);
            }
        }
        Self { slots: classes.map(|object| Slot { object, class: None }).collect(), index }
    }

    /// Among classes of one name, that in the pool's own file comes first.
    fn find(
        &mut self,
        provider: Provider,
        pool: &Pool,
        file: Option<SourceId>,
        request: &Request,
        report: &mut Report,
    ) -> Option<&mut Slot<'d, Class>> {
        // Enough for a real cluster, and few enough to compare with for every pool.
        const SUGGESTIONS: usize = 50;
        let name = pool.class.as_ref()?;
        let position = |file| self.index.get(&(name.value.clone(), file));
        if let Some(&position) = position(file).or_else(|| position(None)) {
            return self.slots.get_mut(position);
        }
        let names = self.slots.iter().take(SUGGESTIONS).map(|slot| slot.object.name);
        let how = match closest(name, names) {
            Some(meant) => format!("did you mean {}?", quoted(meant)),
            None => "add the file that holds it to the inputs".to_owned(),
        };
        let class = format!("the {} {}", provider.class_kind(), quoted(name));
        request.lacks(report, &name.origin, &class, &how);
        None
    }
}
