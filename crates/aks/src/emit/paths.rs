//! Where an AKS image keeps its provisioning scripts, and where they look for their inputs.

macro_rules! home {
    ($name:literal) => {
        concat!("/opt/azure/containers/", $name)
    };
}

pub(crate) const START: &str = home!("provision_start.sh");
pub(crate) const MAIN: &str = home!("provision.sh");
pub(crate) const HELPERS: &str = home!("provision_source.sh");
pub(crate) const DISTRO_HELPERS: &str = home!("provision_source_distro.sh");
pub(crate) const INSTALLS: &str = home!("provision_installs.sh");
pub(crate) const DISTRO_INSTALLS: &str = home!("provision_installs_distro.sh");
pub(crate) const CONFIGS: &str = home!("provision_configs.sh");
pub(crate) const CLOUD_SETUP: &str = home!("init-aks-cloud.sh");
pub(crate) const CLOUD_INIT_CHECK: &str = home!("cloud-init-status-check.sh");
pub(crate) const SEARCH_DOMAIN_SETUP: &str = home!("setup-custom-search-domains.sh");
pub(crate) const DHCP6_SETUP: &str = home!("enable-dhcpv6.sh");
pub(crate) const DHCP6_SERVICE: &str = "/etc/systemd/system/dhcpv6.service";
pub(crate) const SCRIPTLESS_MARKER: &str = home!("scriptless-cse-overrides.txt");

pub(crate) const CONTROLLER: &str = home!("aks-node-controller");
pub(crate) const CONTROLLER_COMMAND: &str = home!("aks-node-controller-nbc-cmd.sh");
pub(crate) const CONTROLLER_CONFIG: &str = home!("aks-node-controller-config.json");
pub(crate) const CONTROLLER_CLOUD_CONFIG: &str = home!("nodecustomdata.yml");
pub(crate) const CONTROLLER_FEATURES: &str = home!("enabled_features.sh");
pub(crate) const CONTROLLER_HOTFIX: &str = home!("aks-node-controller-hotfix.json");

pub(crate) const COMMAND_LOG: &str = "/var/log/azure/cluster-provision-cse-output.log";
pub(crate) const PROVISION_LOG: &str = "/var/log/azure/cluster-provision.log";
