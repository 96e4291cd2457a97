//! `nodesmith.toml`: which files of a repository belong to which cluster.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use glob::{MatchOptions, Pattern};
use nodesmith::{Cgroups, ImageContents, Options, Rule, Version};
use serde::{Deserialize, Deserializer};

use crate::failure::Failure;
use crate::files;

const FILE_NAME: &str = "nodesmith.toml";

/// The settings of a repository. Without a file, all are empty.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Project {
    /// The folder of the file, to which its paths are relative.
    #[serde(skip)]
    pub(crate) root: PathBuf,
    exclude: Vec<Parsed<Pattern>>,
    allow: Vec<Parsed<Allowed>>,
    #[serde(rename = "cluster")]
    pub(crate) clusters: Vec<Cluster>,
    images: BTreeMap<String, Image>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Cluster {
    paths: Vec<Parsed<Pattern>>,
    facts: Option<PathBuf>,
    kubernetes_version: Option<Parsed<Version>>,
    #[serde(default)]
    allow: Vec<Parsed<Allowed>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Image {
    kubelet: Option<Parsed<Version>>,
    containerd: Option<Parsed<Version>>,
    cgroups: Option<Parsed<Cgroups>>,
}

impl Project {
    /// Reads the named file, or else the nearest one in or above the working folder.
    pub(crate) fn load(named: Option<&Path>) -> Result<Self, Failure> {
        let nearest = || {
            let here = std::env::current_dir().ok()?;
            here.ancestors().map(|folder| folder.join(FILE_NAME)).find(|path| path.is_file())
        };
        let Some(path) = named.map(Path::to_owned).or_else(nearest) else {
            return Ok(Self::default());
        };
        let input = files::read(&path)?;
        let project: Self = toml::from_str(&nodesmith_formats::text::decode(&input.bytes))
            .map_err(|error| Failure::Usage(format!("in {}: {error}", input.name)))?;
        let mut root = path.canonicalize().map_err(Failure::file("find", &path))?;
        root.pop();
        Ok(Self { root, ..project })
    }

    /// A file's path from the root, if it is below it and patterns can apply.
    pub(crate) fn locate(&self, file: &Path) -> Option<PathBuf> {
        let absolute = (!self.root.as_os_str().is_empty()).then(|| file.canonicalize().ok())??;
        absolute.strip_prefix(&self.root).ok().map(Path::to_owned)
    }

    pub(crate) fn excludes(&self, located: &Path) -> bool {
        any_matches(&self.exclude, located)
    }

    /// Adds the project's and a cluster's settings to those of the command line, which win.
    pub(crate) fn complete(
        &self,
        options: &mut Options,
        cluster: Option<&Cluster>,
    ) -> Result<(), Failure> {
        let allowed = self.allow.iter().chain(cluster.iter().flat_map(|cluster| &cluster.allow));
        options.allow.extend(allowed.map(|Parsed(Allowed(rule))| *rule));
        options.custom_images =
            self.images.iter().map(|(id, image)| (id.clone(), image.contents())).collect();
        let Some(cluster) = cluster else { return Ok(()) };
        options.cluster_version = cluster.kubernetes_version.as_ref().map(|version| version.0);
        if let Some(facts) = cluster.facts.as_ref().filter(|_| options.cluster.is_none()) {
            options.cluster = Some(files::read(&files::nearby(&self.root.join(facts)))?);
        }
        Ok(())
    }
}

impl Cluster {
    pub(crate) fn holds(&self, located: &Path) -> bool {
        any_matches(&self.paths, located)
    }
}

/// A pattern that matches a folder matches all that is in it.
fn any_matches(patterns: &[Parsed<Pattern>], path: &Path) -> bool {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let spellings = path.ancestors().flat_map(|part| [part.to_owned(), part.join("")]);
    spellings
        .flat_map(|part| [Path::new(".").join(&part), part])
        .any(|part| patterns.iter().any(|pattern| pattern.0.matches_path_with(&part, options)))
}

impl Image {
    fn contents(&self) -> ImageContents {
        let mut contents = ImageContents::default();
        contents.kubelet = self.kubelet.as_ref().map(|version| version.0);
        contents.containerd = self.containerd.as_ref().map(|version| version.0);
        contents.cgroups = self.cgroups.as_ref().map(|version| version.0);
        contents
    }
}

struct Allowed(&'static Rule);

impl FromStr for Allowed {
    type Err = nodesmith::Invalid;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        nodesmith::allowable_rule(name).map(Self)
    }
}

/// A value that is written as a string.
struct Parsed<T>(T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(serde::de::Error::custom)
    }
}
