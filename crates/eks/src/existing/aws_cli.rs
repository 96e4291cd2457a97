//! The user data in what the AWS CLI and nodesmith itself print.

use nodesmith_formats::Value;
use nodesmith_formats::terraform::Attribute;
use nodesmith_model::{Sourced, Table};

use super::{Completion, Instance};

pub(super) fn recognises(document: Value<'_>) -> bool {
    !instances(document).is_empty()
}

pub(super) fn instances(document: Value<'_>) -> Vec<Instance> {
    let list = |key| document.get(key).into_iter().flat_map(Value::items);
    let versions = list("LaunchTemplateVersions").chain(document.items()).chain([document]);
    let found = versions.filter_map(launch_template).chain(list("pools").filter_map(rendered));
    found.chain(instance_attribute(document)).collect()
}

/// One entry of `describe-launch-template-versions`, or a request to create a template.
fn launch_template(version: Value<'_>) -> Option<Instance> {
    let data = Attribute::plain(version.get("LaunchTemplateData")?);
    let name = version.get("LaunchTemplateName").or(version.get("LaunchTemplateId"));
    let mut name = name
        .and_then(|name| Attribute::plain(name).text())
        .unwrap_or_else(|| version.origin().of("launch template".into()));
    if let Some(number) = version.get("VersionNumber") {
        name.value += &format!(":{}", number.as_written());
    }
    let image = data.get("ImageId").text();
    let specifications = data.get("TagSpecifications").value().into_iter().flat_map(Value::items);
    let tags = specifications
        .filter_map(|one| one.get("Tags"))
        .flat_map(Value::items)
        .map(Attribute::plain);
    let tag = |tag: Attribute<'_>| {
        Some((tag.get("Key").text()?, tag.get("Value").text().unwrap_or_default()))
    };
    Some(Instance {
        name,
        user_data: data.get("UserData").packed("user data", true),
        completion: if image.is_some() { Completion::Nobody } else { Completion::Unknown },
        image,
        types: data.get("InstanceType").text().into_iter().collect(),
        tags: tags.filter_map(tag).collect::<Table<Sourced<String>>>(),
        attributes: [("launch".into(), data.settings(&["UserData"]))].into_iter().collect(),
        may_be_unrelated: true,
        ..Instance::default()
    })
}

/// `describe-instance-attribute --attribute userData`, which includes what EKS has added.
fn instance_attribute(document: Value<'_>) -> Option<Instance> {
    let user_data = Attribute::plain(document.get("UserData")?).get("Value");
    Some(Instance {
        name: Attribute::plain(document).get("InstanceId").text()?,
        user_data: user_data.packed("user data", true),
        completion: Completion::Nobody,
        ..Instance::default()
    })
}

/// One pool of `nodesmith render`.
fn rendered(pool: Value<'_>) -> Option<Instance> {
    let user_data = Attribute::plain(pool.get("userData")?).packed("user data", true);
    let pool = Attribute::plain(pool);
    let family = pool.get("os").text().and_then(|os| Some(os.origin.of(os.parse().ok()?)));
    Some(Instance {
        name: pool.get("name").text()?,
        user_data,
        completion: if pool.get("image").value().is_some() {
            Completion::Unknown
        } else {
            Completion::AsRendered
        },
        family,
        image: pool.get("image").get("id").text(),
        ..Instance::default()
    })
}
