//! A node's VM.

use nodesmith_model::Node;

use super::bodies::{
    AdditionalCapabilities, Attachment, BillingProfile, DiffDiskSettings, DiskSecurityProfile,
    Empty, HardwareProfile, Identity, ImageReference, InterfaceReference, LinuxConfiguration,
    ManagedDisk, NetworkProfile, OsDisk, OsProfile, PublicKey, Reference, Resource,
    SecurityProfile, Ssh, StorageProfile, UefiSettings, VirtualMachine, WindowsConfiguration,
};
use super::{Login, Particulars, Word, resource, word};
use crate::Aks;

/// Pay up to the regular price, so that the VM is never evicted for its price.
const ANY_PRICE: i32 = -1;

pub(super) fn of<W: Word>(
    node: &Node<Aks>,
    particulars: Particulars<W>,
) -> Resource<W, VirtualMachine<W>> {
    let (aks, vm) = (&node.platform, &node.platform.vm);
    let Particulars { name, interface, size, image, identities, login, custom_data, .. } =
        particulars;
    let attachment = Attachment { primary: true, delete_option: "Delete" };
    let properties = VirtualMachine {
        hardware_profile: HardwareProfile { vm_size: size },
        storage_profile: StorageProfile {
            image_reference: image_reference(aks, image),
            os_disk: disk(aks, name.clone()),
        },
        network_profile: NetworkProfile {
            network_interfaces: vec![InterfaceReference { id: interface, properties: attachment }],
        },
        os_profile: os_profile(aks, name, login, custom_data),
        priority: if *vm.is_spot { "Spot" } else { "Regular" },
        eviction_policy: vm.is_spot.then_some("Delete"),
        billing_profile: vm.is_spot.then_some(BillingProfile { max_price: ANY_PRICE }),
        security_profile: security_profile(aks),
        additional_capabilities: (vm.takes_ultra_disks)
            .then_some(AdditionalCapabilities { ultra_ssd_enabled: true }),
    };
    Resource {
        zones: vm.zone.iter().map(|zone| word(zone)).collect(),
        identity: identity(aks, identities),
        ..resource(aks, properties)
    }
}

fn identity<W: Word>(aks: &Aks, assigned: Vec<W>) -> Option<Identity<W>> {
    let uses_own = *aks.identity.is_managed && aks.vm.identities.is_none();
    let kind =
        if assigned.is_empty() { uses_own.then_some("SystemAssigned")? } else { "UserAssigned" };
    let user_assigned_identities = assigned.into_iter().map(|id| (id, Empty {})).collect();
    Some(Identity { kind, user_assigned_identities })
}

fn image_reference<W>(aks: &Aks, id: W) -> ImageReference<W> {
    let gallery = aks.image.as_ref().and_then(|image| image.id.split('/').nth(1));
    match gallery.map(str::to_ascii_lowercase).as_deref() {
        Some("communitygalleries") => ImageReference::CommunityGalleryImageId(id),
        Some("sharedgalleries") => ImageReference::SharedGalleryImageId(id),
        _ => ImageReference::Id(id),
    }
}

/// Whether the distro's name has this part: `tl` for trusted launch, `cvm` for confidential VMs.
fn is_image_for(aks: &Aks, part: &str) -> bool {
    aks.distro.as_ref().is_some_and(|distro| distro.name.split('-').any(|it| it == part))
}

fn disk<W: Word>(aks: &Aks, name: W) -> OsDisk<W> {
    let disk = &aks.vm.disk;
    // An ephemeral disk of no given size is as large as the image, which fits the most hosts.
    let usual_size = (!*disk.is_ephemeral).then_some(crate::OsDisk::USUAL_GIBIBYTES);
    let managed = ManagedDisk {
        disk_encryption_set: (!disk.encryption_set.is_empty())
            .then(|| Reference { id: word(&disk.encryption_set) }),
        security_profile: is_image_for(aks, "cvm")
            .then_some(DiskSecurityProfile { security_encryption_type: "VMGuestStateOnly" }),
    };
    OsDisk {
        name,
        create_option: "FromImage",
        delete_option: "Delete",
        disk_size_gb: disk.gibibytes.as_deref().copied().or(usual_size),
        caching: disk.is_ephemeral.then_some("ReadOnly"),
        diff_disk_settings: (disk.is_ephemeral)
            .then_some(DiffDiskSettings { option: "Local", placement: disk.placement }),
        managed_disk: Some(managed)
            .filter(|it| it.disk_encryption_set.is_some() || it.security_profile.is_some()),
    }
}

fn os_profile<W: Word>(aks: &Aks, name: W, login: Login<W>, custom_data: W) -> OsProfile<W> {
    let admin = &aks.linux.admin;
    let mut profile = OsProfile {
        computer_name: name,
        admin_username: word(admin),
        admin_password: None,
        custom_data,
        linux_configuration: None,
        windows_configuration: None,
    };
    match login {
        Login::Keys(keys) => {
            let path: W = word(&format!("/home/{admin}/.ssh/authorized_keys"));
            let keys = keys.into_iter().map(|key_data| PublicKey { path: path.clone(), key_data });
            let ssh = Ssh { public_keys: keys.collect() };
            profile.linux_configuration =
                Some(LinuxConfiguration { disable_password_authentication: true, ssh });
        }
        Login::Password { user, password } => {
            (profile.admin_username, profile.admin_password) = (user, Some(password));
            // An update would restart the node without draining it.
            profile.windows_configuration = Some(WindowsConfiguration {
                provision_vm_agent: true,
                enable_automatic_updates: false,
            });
        }
    }
    profile
}

fn security_profile(aks: &Aks) -> Option<SecurityProfile> {
    let security = &aks.vm.security;
    let launch = if is_image_for(aks, "cvm") {
        Some(("ConfidentialVM", true, true))
    } else if security.trusted_launch().is_some() {
        Some(("TrustedLaunch", *security.has_secure_boot, *security.has_tpm))
    } else {
        // Secure boot refuses the unsigned modules of a GPU driver.
        is_image_for(aks, "tl").then_some(("TrustedLaunch", !*aks.gpu.nvidia, true))
    };
    let encryption_at_host = security.encrypts_at_host.as_deref().copied();
    (launch.is_some() || encryption_at_host.is_some()).then(|| SecurityProfile {
        encryption_at_host,
        security_type: launch.map(|(kind, ..)| kind),
        uefi_settings: launch.map(|(_, secure_boot_enabled, v_tpm_enabled)| UefiSettings {
            secure_boot_enabled,
            v_tpm_enabled,
        }),
    })
}
