//! The parts of an eksctl file that have no bearing on a node's payload or launch template.

use nodesmith_formats::{Shape, shape};

const WELL_KNOWN_POLICIES: Shape = shape!({
    autoScaler: bool, awsLoadBalancerController: bool, certManager: bool, ebsCSIController: bool,
    efsCSIController: bool, externalDNS: bool, imageBuilder: bool,
});

const POD_IDENTITY: Shape = shape!({
    createServiceAccount: bool, disableSessionTags: bool, namespace: text,
    permissionPolicy: (map any), permissionPolicyARNs: [text], permissionPolicyName: text,
    permissionsBoundaryARN: text, policy: text, roleARN: text, roleName: text,
    serviceAccountName: text, tags: (map text), targetRoleARN: text,
    wellKnownPolicies: WELL_KNOWN_POLICIES,
});

const ACCESS_POLICY: Shape = shape!({
    accessScope: { namespaces: [text], type: text }, policyARN: text,
});

const SUBNETS: Shape = shape!((map { az: text, cidr: text, id: text }));

pub(super) const ACCESS: Shape = shape!({
    accessEntries: [{
        accessPolicies: [ACCESS_POLICY], kubernetesGroups: [text], kubernetesUsername: text,
        principalARN: text, type: text,
    }],
    authenticationMode: text, bootstrapClusterCreatorAdminPermissions: bool,
});

pub(super) const ADDON: Shape = shape!({
    attachPolicy: (map any), attachPolicyARNs: [text], configurationValues: text, name: text,
    namespaceConfig: { namespace: text }, owners: [text], permissionsBoundary: text,
    podIdentityAssociations: [POD_IDENTITY], publishers: [text], resolveConflicts: text,
    serviceAccountRoleARN: text, tags: (map text), types: [text],
    useDefaultPodIdentityAssociations: bool, version: text, wellKnownPolicies: WELL_KNOWN_POLICIES,
});

pub(super) const CAPABILITY: Shape = shape!({
    accessPolicies: [ACCESS_POLICY], attachPolicy: (map any), attachPolicyARNs: [text],
    configuration: {
        argocd: {
            awsIdc: { idcInstanceArn: text, idcRegion: text }, namespace: text,
            networkAccess: { vpceIds: [text] },
            rbacRoleMappings: [{ identities: [{ id: text, type: text }], role: text }],
        },
    },
    deletePropagationPolicy: text, name: text, permissionsBoundary: text, roleArn: text,
    tags: (map text), type: text,
});

pub(super) const FARGATE_PROFILE: Shape = shape!({
    name: text, podExecutionRoleARN: text, selectors: [{ labels: (map text), namespace: text }],
    status: text, subnets: [text], tags: (map text),
});

pub(super) const CLUSTER_IAM: Shape = shape!({
    fargatePodExecutionRoleARN: text, fargatePodExecutionRolePermissionsBoundary: text,
    podIdentityAssociations: [POD_IDENTITY],
    serviceAccounts: [{
        attachPolicy: (map any), attachPolicyARNs: [text], attachRoleARN: text,
        metadata: {
            annotations: (map text), labels: (map text), name: text, namespace: text,
        },
        permissionsBoundary: text, roleName: text, roleOnly: bool,
        status: {
            capabilities: [text], roleARN: text, stackName: text, tags: (map text),
        },
        subjectPattern: text, tags: (map text), wellKnownPolicies: WELL_KNOWN_POLICIES,
    }],
    serviceRoleARN: text, serviceRolePermissionsBoundary: text, vpcResourceControllerPolicy: bool,
    withOIDC: bool,
});

pub(super) const IDENTITY_MAPPING: Shape = shape!({
    account: text, arn: text, groups: [text], namespace: text, noDuplicateARNs: bool,
    serviceName: text, username: text,
});

pub(super) const IDENTITY_PROVIDER: Shape = shape!({
    type: text, clientID: text, groupsClaim: text, groupsPrefix: text, issuerURL: text, name: text,
    requiredClaims: (map text), tags: (map text), usernameClaim: text, usernamePrefix: text,
});

pub(super) const REMOTE_NETWORKS: Shape = shape!({
    iam: { caBundleCert: text, provider: text, roleARN: text },
    remoteNodeNetworks: [{ cidrs: [text] }], remotePodNetworks: [{ cidrs: [text] }],
    vpcGatewayID: text,
});

pub(super) const VPC_SUBNETS: Shape = shape!({ private: SUBNETS, public: SUBNETS });

pub(super) const NODE_REPAIR: Shape = shape!({
    enabled: bool, maxParallelNodesRepairedCount: integer,
    maxParallelNodesRepairedPercentage: integer, maxUnhealthyNodeThresholdCount: integer,
    maxUnhealthyNodeThresholdPercentage: integer,
    nodeRepairConfigOverrides: [{
        minRepairWaitTimeMins: integer, nodeMonitoringCondition: text, nodeUnhealthyReason: text,
        repairAction: text,
    }],
});

pub(super) const ADDON_POLICIES: Shape = shape!({
    albIngress: bool, appMesh: bool, appMeshPreview: bool, autoScaler: bool,
    awsLoadBalancerController: bool, certManager: bool, cloudWatch: bool, ebs: bool, efs: bool,
    externalDNS: bool, fsx: bool, imageBuilder: bool, xRay: bool,
});

pub(super) const INSTANCE_SELECTOR: Shape = shape!({
    allow: text, cpuArchitecture: text, deny: text, gpus: integer, memory: text,
    neuron_devices: integer, vCPUs: integer,
});
