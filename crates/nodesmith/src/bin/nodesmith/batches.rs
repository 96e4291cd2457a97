//! Sorting the inputs by the cluster that they belong to.

use std::collections::HashSet;
use std::path::PathBuf;

use nodesmith::{Input, Options, Role};

use crate::failure::Failure;
use crate::files;
use crate::project::{Cluster, Project};

/// The inputs of one cluster.
pub(crate) struct Batch {
    pub(crate) inputs: Vec<Input>,
    pub(crate) options: Options,
}

struct File {
    path: PathBuf,
    role: Role,
    /// Its path in the project.
    located: Option<PathBuf>,
}

/// One batch for each of the project's clusters that has inputs, and one for the other inputs. A
/// file that several clusters share is in each of their batches.
pub(crate) fn split(
    paths: &[PathBuf],
    project: &Project,
    options: &Options,
) -> Result<Vec<Batch>, Failure> {
    let files = list(paths, project)?;
    let mut batches = Vec::new();
    let mut everything = None;
    for cluster in project.clusters.iter().map(Some).chain([None]) {
        let belongs = |file: &&File| match cluster {
            Some(cluster) => file.is_in(cluster),
            None => !project.clusters.iter().any(|cluster| file.is_in(cluster)),
        };
        let members: Vec<_> = files.iter().filter(belongs).collect();
        if members.is_empty() && (cluster.is_some() || !batches.is_empty()) {
            continue;
        }
        let mut inputs =
            members.iter().map(|file| file.read(file.role)).collect::<Result<Vec<_>, _>>()?;
        if cluster.is_some() && inputs.iter().any(may_refer_to_others) {
            let everything = match &mut everything {
                Some(listed) => listed,
                None => everything.insert(list(&[files::nearby(&project.root)], project)?),
            };
            let named: HashSet<_> = members.iter().map(|file| &file.located).collect();
            let is_other =
                |file: &&File| file.role != Role::Excluded && !named.contains(&file.located);
            for file in everything.iter().filter(belongs).filter(is_other) {
                inputs.push(file.read(Role::Context)?);
            }
        }
        let mut options = options.clone();
        project.complete(&mut options, cluster)?;
        batches.push(Batch { inputs, options });
    }
    Ok(batches)
}

impl File {
    fn read(&self, role: Role) -> Result<Input, Failure> {
        let input = match role {
            Role::Excluded => Input::new(self.path.display().to_string(), []),
            _ => files::read(&self.path)?,
        };
        Ok(input.with_role(role))
    }

    fn is_in(&self, cluster: &Cluster) -> bool {
        self.located.as_ref().is_some_and(|located| cluster.holds(located))
    }
}

fn list(paths: &[PathBuf], project: &Project) -> Result<Vec<File>, Failure> {
    let file = |(path, role): (PathBuf, Role)| {
        let located = project.locate(&path);
        let is_excluded = located.as_ref().is_some_and(|located| project.excludes(located));
        File { role: if is_excluded { Role::Excluded } else { role }, path, located }
    };
    Ok(files::find(paths)?.into_iter().map(file).collect())
}

fn may_refer_to_others(input: &Input) -> bool {
    nodesmith_formats::text::decode(&input.bytes).contains("karpenter")
}
