//! A node group's volumes, with eksctl's defaults and bounds.

use nodesmith_model::input_rules::{CONFLICTING_SETTINGS, INEFFECTIVE_SETTING, INVALID_VALUE};
use nodesmith_model::{Field, Report};

use super::group::{self, given};
use super::resolve::Pool;
use super::validate::Refusals;
use crate::family::Os;
use crate::launch::{Ebs, Volume, VolumeType};

const DEFAULT_GIB: u32 = 80;

impl Pool<'_> {
    pub(super) fn volumes(&self, os: Os, report: &mut Report) -> Vec<Volume> {
        let on_outpost = self.cluster.facts.outpost.is_some() || self.group.outpost.is_some();
        let device = |volume: &group::Volume| volume.name.clone().filter(|name| !name.is_empty());
        let default_device = match os {
            Os::Bottlerocket { .. } => "/dev/xvdb",
            Os::Windows { .. } | Os::Ubuntu { .. } => "/dev/sda1",
            Os::Al2 | Os::Al2023 | Os::Custom => "/dev/xvda",
        };
        let main = self.group.main_volume();
        let ebs = describe(&main, on_outpost, report);
        // Bottlerocket's system disk is encrypted with its data disk.
        let has_system_disk =
            os.is_bottlerocket() && device(&main).is_none() && ebs.encrypted == Some(true);
        let system_disk = has_system_disk.then(|| Volume {
            device_name: "/dev/xvda".into(),
            ebs: Ebs { volume_size: None, iops: None, throughput: None, ..ebs.clone() },
        });
        let mut volumes =
            vec![Volume { device_name: device(&main).unwrap_or(default_device.into()), ebs }];
        for volume in &self.group.additional_volumes {
            let Some(device_name) = device(volume) else {
                let message = "a volume without `volumeName` is not attached";
                report
                    .warning(&INEFFECTIVE_SETTING, &volume.origin, message)
                    .help("name its device, as in `/dev/xvdc`");
                continue;
            };
            volumes.push(Volume { device_name, ebs: describe(volume, on_outpost, report) });
        }
        volumes.extend(system_disk);
        volumes.retain(|volume| volume.ebs.volume_size != Some(0));
        volumes
    }
}

fn describe(volume: &group::Volume, on_outpost: bool, report: &mut Report) -> Ebs {
    let default_kind = if on_outpost { VolumeType::Gp2 } else { VolumeType::Gp3 };
    let kind = volume.kind.as_ref().map_or(default_kind, |kind| kind.value);
    let mut conflict = Refusals(&CONFLICTING_SETTINGS, report);
    let other_kind = given(&volume.kind).filter(|_| on_outpost && kind != VolumeType::Gp2);
    conflict.at(other_kind, "an Outpost has only gp2 volumes", "remove `volumeType`");
    let key = volume.key.as_ref().filter(|key| !key.is_empty());
    let unused_key = key.filter(|_| volume.encrypted != Some(true)).map(|key| &key.origin);
    conflict.at(unused_key, "`volumeKmsKeyID` needs encryption", "add `volumeEncrypted: true`");
    let (iops, throughput) = match kind {
        VolumeType::Gp3 => (Some((3000, 16_000)), Some((125, 1000))),
        VolumeType::Io1 => (Some((100, 64_000)), None),
        VolumeType::Io2 => (Some((100, 256_000)), None),
        _ => (None, None),
    };
    Ebs {
        volume_size: Some(volume.size.as_ref().map_or(DEFAULT_GIB, |size| size.value)),
        volume_type: Some(kind),
        iops: within("volumeIOPS", &volume.iops, iops, kind, report),
        throughput: within("volumeThroughput", &volume.throughput, throughput, kind, report),
        encrypted: volume.encrypted,
        kms_key_id: key.map(|key| key.value.clone()),
        snapshot_id: volume.snapshot.clone(),
        ..Ebs::default()
    }
}

/// A volume's performance figure, whose default is the least that its type takes.
fn within(
    name: &str,
    written: &Field<u32>,
    bounds: Option<(u32, u32)>,
    kind: VolumeType,
    report: &mut Report,
) -> Option<u32> {
    let Some(written) = written else { return bounds.map(|(least, _)| least) };
    match bounds {
        Some((least, most)) if (least..=most).contains(written) => {}
        Some((least, most)) => {
            let message = format!("`{name}` cannot be {written} on a {kind} volume");
            report
                .error(&INVALID_VALUE, &written.origin, message)
                .help(format!("use {least} to {most}"));
        }
        None => {
            let message = format!("a {kind} volume takes no `{name}`");
            report
                .error(&CONFLICTING_SETTINGS, &written.origin, message)
                .help("remove it, or use gp3");
        }
    }
    Some(written.value)
}
