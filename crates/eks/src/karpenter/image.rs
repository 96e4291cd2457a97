//! A class's family, and the image that a machine gets.

use std::str::FromStr;

use nodesmith_formats::Textual;
use nodesmith_karpenter::{Choice, Chooser, Pool};
use nodesmith_model::input_rules::CONFLICTING_SETTINGS;
use nodesmith_model::{Field, Invalid, Report, Sourced, keywords, one_of, quoted};

use super::Class;
use super::class::{ImageTerm, Spec};
use crate::Context;
use crate::catalog::{InstanceType, InstanceTypes};
use crate::family::Family;
use crate::image::{Image, Variant};

keywords! {
    /// An image family, as Karpenter spells it.
    pub(super) enum AmiFamily as "an `amiFamily`" {
        Al2023 = "AL2023",
        Al2 = "AL2",
        Bottlerocket = "Bottlerocket",
        Windows2019 = "Windows2019",
        Windows2022 = "Windows2022",
        Windows2025 = "Windows2025",
        Custom = "Custom",
    }
}

impl Textual for AmiFamily {}

impl From<AmiFamily> for Family {
    fn from(family: AmiFamily) -> Self {
        match family {
            AmiFamily::Al2023 => Self::AmazonLinux2023,
            AmiFamily::Al2 => Self::AmazonLinux2,
            AmiFamily::Bottlerocket => Self::Bottlerocket,
            AmiFamily::Windows2019 => Self::Windows2019Core,
            AmiFamily::Windows2022 => Self::Windows2022Core,
            AmiFamily::Windows2025 => Self::Windows2025Core,
            AmiFamily::Custom => Self::Custom,
        }
    }
}

/// `family@release`, which names one of the images that AWS publishes.
#[derive(Clone, Debug)]
pub(super) struct Alias {
    family: AmiFamily,
    /// `None` for `latest`.
    pub(super) release: Option<String>,
}

impl Textual for Alias {}

impl FromStr for Alias {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        const NAMES: [&str; 6] =
            ["al2023", "al2", "bottlerocket", "windows2019", "windows2022", "windows2025"];
        let invalid =
            |help: &str| Invalid::new(format!("{} is not an image alias", quoted(text)), help);
        let is_release = |release: &str| {
            !release.is_empty()
                && release.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
        };
        let (name, release) = (text.split_once('@').filter(|(_, release)| is_release(release)))
            .ok_or_else(|| invalid("write it as in `al2023@v20260209` or `al2023@latest`"))?;
        let spells = |family: &&AmiFamily| {
            NAMES.contains(&name) && family.as_str().eq_ignore_ascii_case(name)
        };
        let family =
            *AmiFamily::ALL.iter().find(spells).ok_or_else(|| invalid(&one_of(name, &NAMES)))?;
        let release = (release != "latest").then(|| release.to_owned());
        if release.is_some() && Family::from(family).os().is_windows() {
            return Err(invalid(&format!("Windows has only `{name}@latest`")));
        }
        Ok(Self { family, release })
    }
}

impl Spec {
    pub(super) fn image_terms(&self) -> &[ImageTerm] {
        self.images.as_ref().map_or(&[], |terms| terms)
    }

    pub(super) fn alias(&self) -> Option<&Sourced<Alias>> {
        self.image_terms().iter().find_map(|term| term.alias.as_ref())
    }
}

/// The family that decides the format of the user data.
pub(super) fn family(spec: &Spec, report: &mut Report) -> Field<Family> {
    let of_alias = spec.alias().map(|alias| alias.origin.of(alias.family));
    if let Some((written, of_alias)) = spec.family.as_ref().zip(of_alias.as_ref())
        && ![of_alias.value, AmiFamily::Custom].contains(written)
    {
        let message = format!("`amiFamily` is {written}, but the alias is for {of_alias}");
        report
            .error(&CONFLICTING_SETTINGS, &written.origin, message)
            .related(&of_alias.origin, "the alias")
            .help("remove `amiFamily`: the alias decides it");
        return None;
    }
    spec.family.clone().or(of_alias).map(|family| family.map(Into::into))
}

pub(super) struct Chosen {
    /// `None` if only the account can tell.
    pub(super) image: Option<Image>,
    pub(super) variant: Option<Variant>,
    /// Set unless it is one of the family's published images.
    pub(super) custom: Field<String>,
}

/// That of `--image`, else the one that the claim or the class's status records, else the one
/// that the class names.
pub(super) fn choose(
    pool: &Pool,
    class: &Class,
    machine: &Choice<InstanceType>,
    context: &Context<'_>,
    report: &mut Report,
) -> Chosen {
    let (terms, alias) = (class.spec.image_terms(), class.spec.alias());
    let os = alias.map_or(class.family.value, |alias| alias.family.into()).os();
    let is_published = alias.is_some() || terms.is_empty();
    let variant =
        machine.facts.as_ref().filter(|_| is_published).and_then(|it| Variant::new(os, it));
    let only = if let [term] = terms { Some(term) } else { None };
    let given = context.request.image.as_ref();
    let id = (given.or(pool.image.as_ref()).cloned())
        .or_else(|| recorded(class, machine.facts.as_ref()?, report))
        .or_else(|| only?.id.clone());
    let image = match (&id, only.and_then(|term| term.parameter.as_ref())) {
        (Some(id), _) => report.accept(&id.origin, Image::from_id(id)),
        (None, Some(parameter)) => Some(Image::SsmParameter(parameter.value.clone())),
        (None, None) => {
            variant.zip(context.facts.cluster.version.as_ref()).and_then(|(build, version)| {
                build.release(version.value, alias.and_then(|alias| alias.release.as_deref()))
            })
        }
    };
    let is_custom = given.is_some() || !is_published || class.family.value == Family::Custom;
    let unnamed = || class.family.origin.of("the image that the class selects".into());
    Chosen { image, variant, custom: is_custom.then(|| id.unwrap_or_else(unnamed)) }
}

fn recorded(class: &Class, machine: &InstanceType, report: &mut Report) -> Field<String> {
    let images = class.status.images.as_ref().filter(|images| !images.is_empty())?;
    let found = images.iter().find(|it| Chooser::<InstanceTypes>::fits(machine, &it.requirements));
    if found.is_none() {
        let message = format!("none of the class's images fits {}", machine.machine.name);
        report
            .error(&CONFLICTING_SETTINGS, &images.origin, message)
            .help("choose another machine type, or pass `--image`");
    }
    found.map(|image| image.origin.of(image.id.clone()))
}
