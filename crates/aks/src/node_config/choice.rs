//! Protobuf's enums, which JSON gives by name or by number.

use nodesmith_formats::{Content, Read, Reader, Value};
use nodesmith_model::input_rules::INEFFECTIVE_SETTING;
use nodesmith_model::{Field, one_of};

use crate::{NetworkPlugin, NetworkPolicy, VmType};

/// An enum of aksnodeconfig, under the type that stands for it in a node.
pub(super) trait Choice: Copy + PartialEq + 'static {
    /// Its names in the order of their numbers, which start at 0 with "unspecified".
    const NAMES: &[(&str, Option<Self>)];

    fn name(self) -> Option<&'static str> {
        Self::NAMES.iter().find(|(_, value)| *value == Some(self)).map(|(name, _)| *name)
    }
}

/// A field that holds a [`Choice`].
#[derive(Clone, Debug)]
pub(super) struct Chosen<T>(pub Field<T>);

impl<T> Default for Chosen<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Choice> Read for Chosen<T> {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        let found = match value.content() {
            Content::Integer(number) => {
                usize::try_from(number).ok().and_then(|it| T::NAMES.get(it))
            }
            _ => {
                let written = reader.text(value)?;
                T::NAMES.iter().find(|(name, _)| *name == written)
            }
        };
        if found.is_none() {
            let names: Vec<_> = T::NAMES.iter().map(|(name, _)| *name).collect();
            let message = format!("aks-node-controller ignores this value of {}", value.name());
            let help = one_of(value.as_text().unwrap_or_default(), &names);
            reader.report.warning(&INEFFECTIVE_SETTING, &value.origin(), message).help(help);
        }
        Some(Self(found.and_then(|(_, choice)| *choice).map(|choice| value.origin().of(choice))))
    }
}

macro_rules! choice {
    ($type:ident as $prefix:literal { $($variant:ident = $name:literal),+ }) => {
        impl Choice for $type {
            const NAMES: &[(&str, Option<Self>)] = &[
                (concat!($prefix, "_UNSPECIFIED"), None),
                $((concat!($prefix, "_", $name), Some(Self::$variant))),+
            ];
        }
    };
    (new $type:ident as $prefix:literal { $($variant:ident = $name:literal),+ }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum $type { $($variant),+ }
        choice!($type as $prefix { $($variant = $name),+ });
    };
}

choice!(VmType as "VM_TYPE" { Standard = "STANDARD", ScaleSet = "VMSS" });
choice!(NetworkPlugin as "NETWORK_PLUGIN" { None = "NONE", Azure = "AZURE", Kubenet = "KUBENET" });
choice!(NetworkPolicy as "NETWORK_POLICY" { None = "NONE", Azure = "AZURE", Calico = "CALICO" });
choice!(new BalancerSku as "LOAD_BALANCER_SKU" { Basic = "BASIC", Standard = "STANDARD" });
choice!(new KubeletDisk as "KUBELET_DISK" { Os = "OS_DISK", Temporary = "TEMP_DISK" });
choice!(new AuthMethod as "BOOTSTRAPPING_AUTH_METHOD" {
    Token = "BOOTSTRAP_TOKEN",
    SecureTls = "SECURE_TLS_BOOTSTRAPPING",
    ArcIdentity = "ARC_MSI",
    AzureIdentity = "AZURE_MSI"
});

impl BalancerSku {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Basic => "basic",
            Self::Standard => "standard",
        }
    }
}
