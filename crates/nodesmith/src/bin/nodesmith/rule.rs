//! `nodesmith rule`.

use clap::Args;
use nodesmith::Rule;

use crate::failure::Failure;
use crate::{Verdict, terminal};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The rule, as a diagnostic names it
    #[arg(value_name = "NAME", value_parser = nodesmith::rule)]
    rule: Option<&'static Rule>,
    /// Describe every rule, as a Markdown page
    #[arg(long, conflicts_with = "rule")]
    all: bool,
}

const PAGE_HEAD: &str = "# Rules\n\n`nodesmith rule --all` writes this page, and `nodesmith rule NAME` \
prints one entry.\nThe tests check that each example breaks its rule.\n";

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict, Failure> {
    let rules = nodesmith::rules().into_iter();
    terminal::print(match arguments.rule {
        Some(rule) => describe(rule),
        None if arguments.all => {
            rules.fold(PAGE_HEAD.into(), |page: String, rule| page + "\n" + &describe(rule))
        }
        None => terminal::table(
            &rules.map(|rule| [rule.name.into(), first_sentence(rule.reason)]).collect::<Vec<_>>(),
        ),
    })?;
    Ok(Verdict::Fine)
}

fn describe(rule: &Rule) -> String {
    let mut entry = format!("## {}\n\n{}\n", rule.name, rule.reason);
    if !rule.can_be_allowed {
        entry.push_str("\nIt cannot be allowed.\n");
    }
    if !rule.example.is_empty() {
        entry.extend(["\n```yaml\n", rule.example.trim_end(), "\n```\n"]);
    }
    entry
}

fn first_sentence(text: &str) -> String {
    text.split_inclusive(". ").next().unwrap_or_default().trim_end().into()
}
