//! The kinds of fault that nodesmith reports.

/// One kind of fault. Its page in the rule reference is generated from these fields.
#[derive(Debug)]
pub struct Rule {
    /// The kebab-case name that diagnostics show and `--allow` takes.
    pub name: &'static str,
    /// What goes wrong on a node, in a sentence or two.
    pub reason: &'static str,
    /// A whole input file that breaks the rule, as a test confirms. Empty if none is short enough.
    pub example: &'static str,
    /// False where no right payload can be made in spite of the fault.
    pub can_be_allowed: bool,
}

/// A rule's example: an eksctl file for a Kubernetes version, with one node group that holds the
/// given lines.
#[macro_export]
macro_rules! node_group_example {
    ($version:literal $(, $line:literal)* $(,)?) => {
        concat!(
            "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\n",
            "metadata: {name: shop, region: us-west-2, version: \"", $version, "\"}\n",
            "nodeGroups:\n  - name: workers\n",
            $("    ", $line, "\n",)*
        )
    };
}

/// A rule's example: a nodeadm `NodeConfig` whose `spec` holds the given lines.
#[macro_export]
macro_rules! node_config_example {
    ($($line:literal),* $(,)?) => {
        concat!("apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n", $("  ", $line, "\n",)*)
    };
}
