//! A `NodeConfig`'s `spec.cluster`, in which an empty value is as good as none.

use ipnet::IpNet;
use nodesmith_formats::{Read, Reader, Schema, Value, shape};
use nodesmith_model::{Cluster, Field, Origin, Table};

use crate::facts::{ClusterName, Endpoint, Pem};

/// The fields that nodeadm demands once all documents are merged.
pub(crate) const REQUIRED: [&str; 4] =
    ["name", "apiServerEndpoint", "certificateAuthority", "cidr"];

#[derive(Clone, Debug, Default)]
pub struct ClusterDetails {
    pub(crate) origin: Option<Origin>,
    pub(crate) name: Field<ClusterName>,
    pub(crate) endpoint: Field<Endpoint>,
    pub(crate) certificate_authority: Field<Pem>,
    pub(crate) service_range: Field<IpNet>,
    pub(crate) on_outpost: Field<bool>,
    pub(crate) id: Field<ClusterName>,
    /// Each key that was written, and whether it has a value, be it a faulty one.
    pub(crate) written: Table<bool>,
}

impl Read for ClusterDetails {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        const SCHEMA: Schema = Schema {
            used: &[
                "name",
                "apiServerEndpoint",
                "certificateAuthority",
                "cidr",
                "enableOutpost",
                "id",
            ],
            required: &[],
            unused: shape!({}),
        };
        let is_filled = |field: Value<'_>| !field.is_null() && field.as_text() != Some("");
        let written =
            value.entries().map(|field| (field.sourced_key(), is_filled(field))).collect();
        let mut details = Self { origin: Some(value.key_origin()), written, ..Self::default() };
        SCHEMA.read(value, reader, &mut |key, field, reader| match key {
            _ if !is_filled(field) => {}
            "name" => details.name = Read::read(field, reader),
            "apiServerEndpoint" => details.endpoint = Read::read(field, reader),
            "certificateAuthority" => details.certificate_authority = Read::read(field, reader),
            "cidr" => details.service_range = Read::read(field, reader),
            "enableOutpost" => details.on_outpost = Read::read(field, reader),
            _ => details.id = Read::read(field, reader),
        })?;
        Some(details)
    }
}

impl ClusterDetails {
    pub(crate) fn has(&self, key: &str) -> bool {
        self.written.get(key) == Some(&true)
    }

    pub(super) fn merge(&mut self, over: Self) {
        self.origin = over.origin.or(self.origin.take());
        self.name = over.name.or(self.name.take());
        self.endpoint = over.endpoint.or(self.endpoint.take());
        self.certificate_authority =
            over.certificate_authority.or(self.certificate_authority.take());
        self.service_range = over.service_range.or(self.service_range.take());
        self.on_outpost = over.on_outpost.or(self.on_outpost.take());
        self.id = over.id.or(self.id.take());
        for (key, is_filled) in over.written {
            if !self.has(&key) {
                self.written.insert(key, is_filled);
            }
        }
    }

    pub(crate) fn to_cluster(&self) -> Cluster {
        let Self { name, endpoint, certificate_authority, service_range, .. } = self.clone();
        Cluster {
            name: name.map(|name| name.map(|name| name.0)),
            endpoint: endpoint.map(|url| url.map(|url| url.0)),
            certificate_authority: certificate_authority.map(|pem| pem.map(|pem| pem.0)),
            authority_field: Some("certificateAuthority"),
            service_ranges: service_range.into_iter().collect(),
            ..Cluster::default()
        }
    }
}
