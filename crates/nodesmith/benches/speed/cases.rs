//! What is timed.

macro_rules! example {
    ($path:literal) => {
        include_str!(concat!("../../../../examples/", $path))
    };
}

const EKS: Option<&str> = Some(example!("eks/cluster.json"));

#[derive(Clone, Copy)]
pub(crate) enum Work {
    Render,
    Check,
    Explain,
}

impl Work {
    fn command(self) -> &'static str {
        match self {
            Self::Render => "render",
            Self::Check => "check",
            Self::Explain => "explain",
        }
    }
}

pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) work: Work,
    pub(crate) input: String,
    pub(crate) cluster: Option<&'static str>,
    pub(crate) machine: Option<&'static str>,
}

impl Case {
    fn new(
        work: Work,
        what: &str,
        input: impl Into<String>,
        cluster: Option<&'static str>,
    ) -> Self {
        Self {
            name: format!("{} {what}", work.command()),
            work,
            input: input.into(),
            cluster,
            machine: None,
        }
    }

    fn on(self, machine: &'static str) -> Self {
        Self { machine: Some(machine), ..self }
    }

    pub(crate) fn arguments(&self) -> Vec<&str> {
        let cluster = self.cluster.map(|_| ["--cluster", "cluster"]);
        let machine = self.machine.map(|machine| ["--machine", machine]);
        [[self.work.command(), "input"]]
            .into_iter()
            .chain(cluster)
            .chain(machine)
            .flatten()
            .collect()
    }
}

pub(crate) fn all() -> Vec<Case> {
    use Work::{Check, Explain, Render};
    let family =
        |name, family| Case::new(Render, &format!("eksctl {name}"), eksctl(1, &[family]), EKS);
    let mixed = |pools| eksctl(pools, &["AmazonLinux2023", "Ubuntu2404", "Bottlerocket"]);
    vec![
        family("AL2023", "AmazonLinux2023"),
        family("AL2", "AmazonLinux2"),
        family("Ubuntu", "Ubuntu2404"),
        family("Bottlerocket", "Bottlerocket"),
        family("Windows", "WindowsServer2022CoreContainer"),
        Case::new(Render, "Karpenter on AWS", example!("eks/karpenter.yaml"), EKS).on("m7i.large"),
        Case::new(Render, "AgentBaker scriptless", example!("aks/agentbaker.json"), None),
        Case::new(Render, "AgentBaker Ignition", example!("aks/agentbaker-flatcar.json"), None),
        Case::new(Render, "AgentBaker nbc-cmd", example!("aks/agentbaker-nbc-cmd.json"), None),
        Case::new(
            Render,
            "AgentBaker Windows variables",
            example!("aks/agentbaker-windows.json"),
            None,
        ),
        Case::new(Render, "aksnodeconfig", example!("aks/aksnodeconfig.json"), None),
        Case::new(Check, "eksctl AL2023", eksctl(1, &["AmazonLinux2023"]), EKS),
        Case::new(Check, "Karpenter on AWS, any machine", example!("eks/karpenter.yaml"), EKS),
        Case::new(Explain, "eksctl AL2023", eksctl(1, &["AmazonLinux2023"]), EKS),
        Case::new(Render, "10,000 eksctl pools", mixed(10_000), EKS),
        Case::new(Check, "1,000 eksctl pools", mixed(1000), EKS),
        Case::new(Check, "10,000 eksctl pools", mixed(10_000), EKS),
        Case::new(Check, "1,000 Karpenter pools", karpenter(1000), EKS),
        Case::new(Check, "10,000 Karpenter pools", karpenter(10_000), EKS),
    ]
}

/// Self-managed groups with labels and taints, in the families by turns.
fn eksctl(pools: usize, families: &[&str]) -> String {
    let group = |(index, family)| {
        format!(
            "  - name: pool-{index}\n    amiFamily: {family}\n    instanceType: m6i.large\n    desiredCapacity: 3\n    \
             labels:\n      role: workers\n      example.com/team: team-{index}\n    taints:\n      \
             - {{key: dedicated, value: team-{index}, effect: NoSchedule}}\n      \
             - {{key: example.com/starting, effect: NoExecute}}\n"
        )
    };
    let groups: String = families.iter().cycle().enumerate().take(pools).map(group).collect();
    format!(
        "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata:\n  name: shop\n  \
         region: us-west-2\n  version: \"1.32\"\nnodeGroups:\n{groups}"
    )
}

/// The example's class, and many copies of its pool.
fn karpenter(pools: usize) -> String {
    let is_pool = |document: &&str| document.contains("\nkind: NodePool");
    let (pool, class): (Vec<_>, Vec<_>) =
        example!("eks/karpenter.yaml").split("\n---\n").partition(is_pool);
    let copy = |index| pool.concat().replacen("  name: ", &format!("  name: copy-{index}-"), 1);
    (0..pools).map(copy).chain([class.concat()]).collect::<Vec<_>>().join("\n---\n")
}
