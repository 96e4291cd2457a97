//! The kubelet's arguments as a script holds them: in one string, and maybe computed in part.

use std::sync::Arc;

use nodesmith_model::{FlagArity, Kubelet, Origin, Report, Sourced};

use super::UNKNOWN;

/// Adds the `words` of `line`, leaving out what is computed. Of a list of labels or taints, the
/// other items stay.
pub fn add_kubelet_arguments(
    kubelet: &mut Kubelet,
    line: &Sourced<String>,
    words: Vec<String>,
    arity: FlagArity,
    report: &mut Report,
) {
    let (host, mut searched) = (Arc::new(line.clone()), 0);
    let mut words = words.into_iter().peekable();
    let mut known = Vec::new();
    while let Some(mut word) = words.next() {
        // Quotes have gone from the word, so its start is what can be found.
        let name = word.split('=').next().unwrap_or_default();
        let rest = line.get(searched..).unwrap_or_default();
        let start = rest.find(name).map_or(line.len(), |found| searched + found);
        searched = line.len().min(start + name.len());
        let origin = match start < line.len() {
            true => Origin::embedded(Arc::clone(&host), start..line.len().min(start + word.len())),
            false => line.origin.clone(),
        };
        if word.starts_with('-')
            && !word.contains('=')
            && let Some(value) =
                words.next_if(|next| next.contains(UNKNOWN) && !next.starts_with('-'))
        {
            word = format!("{word}={value}");
        }
        if word.contains(UNKNOWN) {
            report.unchecked("the kubelet's arguments that a script computes");
            match word.split_once('=') {
                Some((flag @ ("--node-labels" | "--register-with-taints"), list)) => {
                    let items: Vec<_> =
                        list.split(',').filter(|item| !item.contains(UNKNOWN)).collect();
                    word = format!("{flag}={}", items.join(","));
                }
                other => {
                    let name = other.and_then(|(flag, _)| flag.strip_prefix("--"));
                    kubelet.computed.extend(name.map(Into::into));
                    continue;
                }
            }
        }
        known.push(origin.of(word));
    }
    kubelet.add_arguments(known, arity, report);
}
