//! The bodies of Azure's requests, with its own names. Some hold secrets, so none has a `Debug`.

#![allow(missing_docs, reason = "Azure's REST reference describes each field under this name")]

use std::collections::BTreeMap;

use serde::Serialize;

use crate::sizes::Placement;

/// A type of resource, and the version of its API that the body is written for.
pub trait Kind {
    const TYPE: &str;
    const API_VERSION: &str;
}

const COMPUTE_API: &str = "2024-07-01";

impl<W> Kind for NetworkInterface<W> {
    const TYPE: &str = "Microsoft.Network/networkInterfaces";
    const API_VERSION: &str = "2024-05-01";
}

impl<W> Kind for VirtualMachine<W> {
    const TYPE: &str = "Microsoft.Compute/virtualMachines";
    const API_VERSION: &str = COMPUTE_API;
}

impl<W> Kind for Extension<W> {
    const TYPE: &str = "Microsoft.Compute/virtualMachines/extensions";
    const API_VERSION: &str = COMPUTE_API;
}

/// Declares structs whose keys are in camel case. `where not F` leaves a field out if `F` holds.
macro_rules! bodies {
    ($(
        $name:ident $(<$($generic:ident),*>)? {
            $($field:ident $(as $key:literal)?: $type:ty $(where not $is_absent:literal)?,)*
        }
    )*) => {$(
        #[derive(Clone, Serialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $name $(<$($generic),*>)? {$(
            $(#[serde(rename = $key)])?
            $(#[serde(skip_serializing_if = $is_absent)])?
            pub $field: $type,
        )*}
    )*};
}

bodies! {
    Resource<W, P> {
        location: W,
        tags: BTreeMap<W, W> where not "BTreeMap::is_empty",
        zones: Vec<W> where not "Vec::is_empty",
        identity: Option<Identity<W>> where not "Option::is_none",
        properties: P,
    }
    Identity<W> {
        kind as "type": &'static str,
        user_assigned_identities: BTreeMap<W, Empty> where not "BTreeMap::is_empty",
    }
    Reference<W> { id: W, }
    Empty {}

    NetworkInterface<W> {
        ip_configurations: Vec<IpConfiguration<W>>,
        network_security_group: Option<Reference<W>> where not "Option::is_none",
        enable_accelerated_networking: bool,
        enable_ip_forwarding as "enableIPForwarding": bool,
    }
    IpConfiguration<W> { name: W, properties: Address<W>, }
    Address<W> {
        primary: bool,
        allocation_method as "privateIPAllocationMethod": &'static str,
        version as "privateIPAddressVersion": Option<&'static str> where not "Option::is_none",
        subnet: Reference<W>,
        load_balancer_backend_address_pools: Vec<Reference<W>> where not "Vec::is_empty",
    }

    VirtualMachine<W> {
        hardware_profile: HardwareProfile<W>,
        storage_profile: StorageProfile<W>,
        network_profile: NetworkProfile<W>,
        os_profile: OsProfile<W>,
        priority: &'static str,
        eviction_policy: Option<&'static str> where not "Option::is_none",
        billing_profile: Option<BillingProfile> where not "Option::is_none",
        security_profile: Option<SecurityProfile> where not "Option::is_none",
        additional_capabilities: Option<AdditionalCapabilities> where not "Option::is_none",
    }
    HardwareProfile<W> { vm_size: W, }
    StorageProfile<W> { image_reference: ImageReference<W>, os_disk: OsDisk<W>, }
    OsDisk<W> {
        name: W,
        create_option: &'static str,
        delete_option: &'static str,
        disk_size_gb as "diskSizeGB": Option<u32> where not "Option::is_none",
        caching: Option<&'static str> where not "Option::is_none",
        diff_disk_settings: Option<DiffDiskSettings> where not "Option::is_none",
        managed_disk: Option<ManagedDisk<W>> where not "Option::is_none",
    }
    DiffDiskSettings {
        option: &'static str,
        placement: Option<Placement> where not "Option::is_none",
    }
    ManagedDisk<W> {
        disk_encryption_set: Option<Reference<W>> where not "Option::is_none",
        security_profile: Option<DiskSecurityProfile> where not "Option::is_none",
    }
    DiskSecurityProfile { security_encryption_type: &'static str, }
    NetworkProfile<W> { network_interfaces: Vec<InterfaceReference<W>>, }
    InterfaceReference<W> { id: W, properties: Attachment, }
    Attachment { primary: bool, delete_option: &'static str, }
    OsProfile<W> {
        computer_name: W,
        admin_username: W,
        admin_password: Option<W> where not "Option::is_none",
        custom_data: W,
        linux_configuration: Option<LinuxConfiguration<W>> where not "Option::is_none",
        windows_configuration: Option<WindowsConfiguration> where not "Option::is_none",
    }
    LinuxConfiguration<W> { disable_password_authentication: bool, ssh: Ssh<W>, }
    Ssh<W> { public_keys: Vec<PublicKey<W>>, }
    PublicKey<W> { path: W, key_data: W, }
    WindowsConfiguration {
        provision_vm_agent as "provisionVMAgent": bool,
        enable_automatic_updates: bool,
    }
    BillingProfile { max_price: i32, }
    SecurityProfile {
        encryption_at_host: Option<bool> where not "Option::is_none",
        security_type: Option<&'static str> where not "Option::is_none",
        uefi_settings: Option<UefiSettings> where not "Option::is_none",
    }
    UefiSettings { secure_boot_enabled: bool, v_tpm_enabled: bool, }
    AdditionalCapabilities { ultra_ssd_enabled as "ultraSSDEnabled": bool, }

    Extension<W> {
        publisher: &'static str,
        kind as "type": &'static str,
        type_handler_version: &'static str,
        auto_upgrade_minor_version: bool,
        settings: Empty,
        protected_settings: Option<ProtectedSettings<W>> where not "Option::is_none",
    }
    ProtectedSettings<W> { command_to_execute: W, }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ImageReference<W> {
    Id(W),
    CommunityGalleryImageId(W),
    SharedGalleryImageId(W),
}
