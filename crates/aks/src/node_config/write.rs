//! Any Linux node as an aksnodeconfig.

use nodesmith_formats::base64;
use nodesmith_model::input_rules::{INEFFECTIVE_SETTING, UNSUPPORTED_SETTING};
use nodesmith_model::{Cgroups, Field, Node, Origin, Report, Request, Secret, Table};
use serde_json::{Map, Value, json};

use super::choice::{AuthMethod, BalancerSku, Choice, KubeletDisk};
use super::config_file;
use crate::emit::{Use, each_flag};
use crate::{Aks, AksPayload, Azure, Linux, LocalDns, Mode, Zone, check, emit, sysctls};

/// The aksnodeconfig from which aks-node-controller sets up the same node, and the payload that
/// carries it. Each setting that the format cannot hold is reported.
pub fn to_node_config(
    node: &Node<Aks>,
    request: &Request,
    report: &mut Report,
) -> Option<(AksPayload, Value)> {
    let mode = &node.platform.mode;
    let document = match &mode.value {
        Mode::NodeConfig(source) => serde_json::from_str(source.expose()).ok()?,
        Mode::Windows(_) => {
            let message = "aksnodeconfig describes only Linux nodes";
            report.error(&UNSUPPORTED_SETTING, &mode.origin, message).help("choose another output");
            return None;
        }
        _ => {
            report_losses(node, report);
            document(node, report)
        }
    };
    let mut converted = node.clone();
    converted.platform.mode.value = Mode::NodeConfig(Secret::new(document.to_string()));
    check(&converted, report);
    // The variables would foretell the settings that were lost too.
    let payload = AksPayload { variables: None, ..emit(&converted, request, None, report)? };
    Some((payload, document))
}

fn report_losses(node: &Node<Aks>, report: &mut Report) {
    let Aks { azure, network, outbound, downloads, .. } = &node.platform;
    let mut lost = |is_lost: bool, origin: &Origin, what: &str| {
        if is_lost {
            let message = format!("aksnodeconfig has no way to say {what}");
            let help = "render the pool in another mode if the node needs it";
            report.warning(&INEFFECTIVE_SETTING, origin, message).help(help);
        }
    };
    if let Some(plugin) = &network.plugin {
        lost(plugin.name().is_none(), &plugin.origin, "that this is the network plugin");
    }
    if let Some(policy) = &network.policy {
        lost(policy.name().is_none(), &policy.origin, "that this enforces network policies");
    }
    lost(!network.mode.is_empty(), &network.mode.origin, "which mode Azure CNI runs in");
    lost(*outbound.is_blocked, &outbound.is_blocked.origin, "that the node has no way out");
    lost(*outbound.is_under_test, &outbound.is_under_test.origin, "that this is a test");
    let registry = &downloads.microsoft_registry;
    let is_usual = ["", "mcr.microsoft.com"].contains(&registry.trim_end_matches('/'));
    lost(!is_usual, &registry.origin, "where Microsoft's images are");
    let is_custom = azure.custom_cloud.is_some();
    lost(
        !is_custom && !azure.cloud.is_known_to_controller(),
        &azure.cloud.origin,
        "which cloud this is",
    );
    lost(is_custom, &azure.resource_manager.origin, "where Azure Resource Manager is");
    let sku = &azure.provider.load_balancer_sku;
    lost(
        !sku.is_empty() && balancer_sku(sku).is_none(),
        &sku.origin,
        "that this is the load balancer",
    );
}

/// Drops what protobuf takes for "not set" anyway. `false` and 0 stay: they may be optional.
fn section(mut fields: Value) -> Value {
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|_, value| match value {
            Value::Null => false,
            Value::String(text) => !text.is_empty(),
            Value::Array(items) => !items.is_empty(),
            Value::Object(entries) => !entries.is_empty(),
            Value::Bool(_) | Value::Number(_) => true,
        });
    }
    fields
}

macro_rules! section {
    ($($fields:tt)*) => { section(json!({ $($fields)* })) };
}

/// For a switch that is off unless it is given.
fn on(is_on: &bool) -> Option<bool> {
    is_on.then_some(true)
}

fn name<T: Choice>(choice: &Field<T>) -> Option<&'static str> {
    choice.as_ref()?.name()
}

fn balancer_sku(word: &str) -> Option<BalancerSku> {
    [BalancerSku::Basic, BalancerSku::Standard]
        .into_iter()
        .find(|sku| sku.word().eq_ignore_ascii_case(word))
}

fn document(node: &Node<Aks>, report: &mut Report) -> Value {
    let aks = &node.platform;
    let Aks { azure, identity, network, outbound, downloads, gpu, linux, .. } = aks;
    let (proxy, pull, domain) = (&node.system.proxy, &identity.image_pull, &linux.search_domain);
    let authorities: Vec<_> =
        linux.authorities.iter().map(|pem| base64::encode(&pem.value)).collect();
    let mut document = section! {
        "version": "v1",
        "kubernetes_version": downloads.kubernetes_version,
        "kubernetes_ca_cert": node.cluster.certificate_authority.as_deref().map(base64::encode),
        "vm_size": aks.vm_size,
        "kube_proxy_url": downloads.kube_proxy_image,
        "azure_private_registry_server": downloads.private_registry,
        "linux_admin_username": linux.admin,
        "is_vhd": linux.is_prebuilt,
        "is_kata": on(&linux.runtime.has_kata),
        "needs_cgroupv2": node.system.cgroups.as_deref().map(|cgroups| *cgroups == Cgroups::V2),
        "enable_artifact_streaming": on(&linux.runtime.streams_images),
        "enable_ssh": linux.ssh.is_off.then_some(false),
        "disable_pubkey_auth": on(&linux.ssh.refuses_keys),
        "enable_unattended_upgrade": on(&linux.updates_itself),
        "message_of_the_day": linux.message_of_the_day,
        "custom_ca_certs": authorities,
        "enable_hosts_config_agent": on(&network.maintains_hosts_file),
        "ipv6_dual_stack_enabled": on(&network.is_dual_stack),
        "outbound_command": outbound.check,
        "private_egress_proxy_address": outbound.egress_proxy,
        "bootstrap_profile_container_registry_server": outbound.bootstrap_registry,
        "pre_provision_only": on(&aks.prepares_image_only),
        "cse_timeout": linux.timeout,
        "enabled_features": aks.controller_features,
    };
    let sections = section! {
        "bootstrapping_config": bootstrapping(node),
        "cluster_config": cluster(aks),
        "custom_cloud_config": custom_cloud(azure),
        "custom_linux_os_config": operating_system(node),
        "kubelet_config": kubelet(node, report),
        "local_dns_profile": local_dns(&linux.local_dns),
        "api_server_config": section! {
            "api_server_name": node.cluster.endpoint,
            "api_server_public_key": aks.credentials.api_server_certificate,
        },
        "auth_config": section! {
            "tenant_id": azure.tenant,
            "subscription_id": azure.subscription,
            "service_principal_id": identity.principal,
            "service_principal_secret": identity.principal_secret.expose(),
            "assigned_identity_id": identity.assigned_client,
            "use_managed_identity_extension": on(&identity.is_managed),
        },
        "service_account_image_pull_profile": section! {
            "enabled": on(&pull.enabled),
            "default_client_id": pull.default_client,
            "default_tenant_id": pull.default_tenant,
            "local_authority_sni": pull.authority,
        },
        "network_config": section! {
            "network_plugin": name(&network.plugin),
            "network_policy": name(&network.policy),
            "vnet_cni_plugins_url": downloads.azure_cni,
            "standard_secondary_nic_count": Some(*network.secondary_interfaces).filter(|count| *count > 0),
        },
        "imds_restriction_config": section! {
            "enable_imds_restriction": on(&network.restricts_metadata),
            "insert_imds_restriction_rule_to_mangle_table": on(&network.restricts_in_mangle_table),
        },
        "kube_binary_config": section! {
            "kube_binary_url": downloads.kubernetes,
            "custom_kube_binary_url": downloads.custom_kubernetes,
            "private_kube_binary_url": downloads.private_kubernetes,
            "pod_infra_container_image_url": downloads.pause_image,
            "linux_credential_provider_url": downloads.credential_provider,
        },
        "containerd_config": section! {
            "containerd_download_url_base": downloads.containerd_base,
            "containerd_version": downloads.containerd_version,
            "containerd_package_url": downloads.containerd_package,
        },
        "runc_config": section! {
            "runc_version": downloads.runc_version,
            "runc_package_url": downloads.runc_package,
        },
        "http_proxy_config": section! {
            "http_proxy": proxy.http.as_deref().map(Secret::expose),
            "https_proxy": proxy.https.as_deref().map(Secret::expose),
            "no_proxy_entries": proxy.exceptions,
            "proxy_trusted_ca": linux.proxy_authority.as_deref().map(base64::encode),
        },
        "custom_search_domain_config": section! {
            "domain_name": domain.name,
            "realm_user": domain.user,
            "realm_password": domain.password.expose(),
        },
        "gpu_config": section! {
            "enable_nvidia": on(&gpu.nvidia),
            "config_gpu_driver": on(&gpu.installs_driver),
            "gpu_device_plugin": on(&gpu.device_plugin),
            "managed_gpu_experience_afec_enabled": on(&gpu.managed_preview),
            "enable_managed_gpu": on(&gpu.managed),
            "enable_managed_gpu_dra": on(&gpu.managed_dra),
            "gpu_instance_profile": gpu.mig_profile,
            "mig_strategy": gpu.mig_strategy,
            "mig_profile_layout": gpu.mig_layout,
        },
    };
    if let (Some(document), Value::Object(sections)) = (document.as_object_mut(), sections) {
        document.extend(sections);
    }
    document
}

fn bootstrapping(node: &Node<Aks>) -> Value {
    let secure = &node.platform.credentials.secure_bootstrap;
    let with_token = node.bootstrap_token.as_ref().map(|_| AuthMethod::Token);
    let method = secure.enabled.then_some(AuthMethod::SecureTls).or(with_token);
    section! {
        "bootstrapping_auth_method": method.and_then(Choice::name),
        "tls_bootstrapping_token": node.bootstrap_token.as_deref().map(Secret::expose),
        "secure_tls_bootstrapping_aad_resource": secure.resource,
        "secure_tls_bootstrapping_user_assigned_identity_id": secure.identity,
        "secure_tls_bootstrapping_custom_client_download_url": secure.client_url,
        "secure_tls_bootstrapping_validate_kubeconfig_timeout": secure.validate_kubeconfig_timeout,
        "secure_tls_bootstrapping_get_access_token_timeout": secure.access_token_timeout,
        "secure_tls_bootstrapping_get_instance_data_timeout": secure.instance_data_timeout,
        "secure_tls_bootstrapping_get_nonce_timeout": secure.nonce_timeout,
        "secure_tls_bootstrapping_get_attested_data_timeout": secure.attested_data_timeout,
        "secure_tls_bootstrapping_get_credential_timeout": secure.credential_timeout,
    }
}

fn cluster(Aks { azure, network, linux, .. }: &Aks) -> Value {
    let provider = &azure.provider;
    section! {
        "resource_group": azure.resource_group,
        "location": azure.location,
        "vm_type": name(&azure.vm_type),
        "primary_availability_set": azure.primary_availability_set,
        "primary_scale_set": azure.primary_scale_set,
        "use_instance_metadata": on(&provider.uses_instance_metadata),
        "cluster_network_config": section! {
            "vnet_name": network.virtual_network,
            "vnet_resource_group": network.resource_group,
            "subnet": network.subnet,
            "security_group_name": network.security_group,
            "route_table": network.route_table,
            "core_dns_service_ip": linux.local_dns.cluster_dns,
        },
        "load_balancer_config": section! {
            "load_balancer_sku": balancer_sku(&provider.load_balancer_sku).and_then(Choice::name),
            "exclude_master_from_standard_load_balancer": provider.excludes_control_plane,
            "max_load_balancer_rule_count": provider.load_balancer_rules,
            "disable_outbound_snat": on(&provider.disables_outbound_snat),
        },
        "cloud_provider_config": section! {
            "backoff": provider.backoff,
            "backoff_mode": provider.backoff_mode,
            "backoff_retries": provider.backoff_retries,
            "backoff_exponent": provider.backoff_exponent,
            "backoff_duration": provider.backoff_duration,
            "backoff_jitter": provider.backoff_jitter,
            "rate_limit": provider.rate_limit,
            "rate_limit_qps": provider.read_rate,
            "rate_limit_qps_write": provider.write_rate,
            "rate_limit_bucket": provider.read_burst,
            "rate_limit_bucket_write": provider.write_burst,
        },
    }
}

fn custom_cloud(azure: &Azure) -> Option<Value> {
    let cloud = azure.custom_cloud.as_ref()?;
    Some(section! {
        "custom_cloud_env_name": cloud.name,
        "repo_depot_endpoint": cloud.package_depot,
        "custom_env_json_content": cloud.environment_file,
        "container_registry_dns_suffix": cloud.registry_suffix,
    })
}

fn kubelet(node: &Node<Aks>, report: &mut Report) -> Value {
    let (aks, kubelet) = (&node.platform, &node.kubelet.payload);
    let mut flags = Map::new();
    each_flag(kubelet, Use::Word, report, |name, value| {
        drop(flags.insert(format!("--{name}"), json!(value)))
    });
    let mut file = config_file::write(&kubelet.config, &mut flags);
    if let (true, Some(file)) = (*aks.rotates_serving_certificate, file.as_object_mut()) {
        // The controller looks for it here even when the file is off.
        file.insert("server_tls_bootstrap".into(), json!(true));
    }
    let disk = aks.linux.uses_temporary_disk.then_some(KubeletDisk::Temporary);
    section! {
        "kubelet_flags": flags,
        "kubelet_node_labels": kubelet.labels,
        "kubelet_disk_type": disk.and_then(Choice::name),
        "enable_kubelet_config_file": on(&aks.linux.has_kubelet_config_file),
        "kubelet_config_file_config": file,
        "kubelet_client_key": aks.credentials.client_key.expose(),
        "kubelet_client_cert_content": aks.credentials.client_certificate,
        "container_data_dir": aks.linux.runtime.data_folder,
    }
}

fn operating_system(node: &Node<Aks>) -> Value {
    let Linux { runtime, has_swap, swap_megabytes, huge_pages, huge_page_defrag, .. } =
        &node.platform.linux;
    let sysctls = sysctls::node_config_keys().filter_map(|(name, key)| {
        let value =
            node.system.sysctls.get(name).filter(|it| !matches!(it.origin, Origin::Default(_)))?;
        let value = match (name, value.parse::<i64>()) {
            (sysctls::REUSE_SOCKETS, Ok(number)) => json!(number != 0),
            (_, Ok(number)) => json!(number),
            (_, Err(_)) => json!(value),
        };
        Some((key.to_owned(), value))
    });
    section! {
        "sysctl_config": sysctls.collect::<Map<_, _>>(),
        "ulimit_config": runtime.ulimits.as_ref().map(|limits| section! {
            "max_locked_memory": limits.locked_memory,
            "no_file": limits.open_files,
        }),
        "enable_swap_config": on(has_swap),
        "swap_file_size": Some(**swap_megabytes).filter(|size| *size != 0),
        "transparent_hugepage_support": huge_pages,
        "transparent_defrag": huge_page_defrag,
    }
}

fn local_dns(dns: &LocalDns) -> Value {
    let zone = |zone: &Zone| {
        section! {
            "query_logging": zone.logging,
            "protocol": zone.protocol,
            "forward_destination": zone.destination,
            "forward_policy": zone.policy,
            "max_concurrent": zone.max_concurrent,
            "cache_duration_in_seconds": zone.cache_seconds,
            "serve_stale": zone.serve_stale,
            "serve_stale_duration_in_seconds": zone.stale_seconds,
            "failfast_all_unhealthy_upstreams": on(&zone.fails_fast),
            "health_check": section! {
                "duration": zone.health_interval,
                "no_rec": on(&zone.health_without_recursion),
                "domain": zone.health_domain,
            },
        }
    };
    let zones = |zones: &Table<Zone>| -> Map<_, _> {
        zones.iter().map(|(name, settings)| (name.value.clone(), zone(settings))).collect()
    };
    section! {
        "enable_local_dns": on(&dns.enabled),
        "enable_hosts_plugin": on(&dns.has_hosts_file),
        "cpu_limit_in_milli_cores": dns.millicores,
        "memory_limit_in_mb": dns.megabytes,
        "critical_fqdns": dns.critical_names,
        "hosts_plugin_refresh_interval_in_seconds": dns.hosts_refresh_seconds,
        "vnet_dns_overrides": zones(&dns.node_zones),
        "kube_dns_overrides": zones(&dns.cluster_zones),
    }
}
