//! The part of Go's template language that AgentBaker's scripts use: calls with at most one
//! argument, `if`, `else if`, `else`, `not`, `eq`, comments and trim marks.

use nodesmith_model::quoted;

/// A function and its text argument, if it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Call<'t> {
    pub function: &'t str,
    pub argument: &'t str,
}

/// What a function gives. Text is inserted as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Output {
    Bool(bool),
    Text(String),
}

/// `None` for a function that is not known.
type Functions<'f> = &'f dyn Fn(Call<'_>) -> Option<Output>;

/// One `if` that has not ended.
struct Branch {
    is_taken: bool,
    /// This branch or an earlier one was taken, or the whole `if` is passed over.
    is_settled: bool,
}

/// Fails with a phrase that follows the template's name.
pub(super) fn expand(template: &str, functions: Functions<'_>) -> Result<String, String> {
    let mut output = String::with_capacity(template.len());
    let mut branches: Vec<Branch> = Vec::new();
    let mut rest = template;
    while let Some((mut text, after)) = rest.split_once("{{") {
        let (mut action, after) = after.split_once("}}").ok_or("has a `{{` without its `}}`")?;
        rest = after;
        if let Some(inner) = action.strip_prefix("- ") {
            (text, action) = (text.trim_ascii_end(), inner);
        }
        if let Some(inner) = action.strip_suffix(" -") {
            (rest, action) = (rest.trim_ascii_start(), inner);
        }
        if is_live(&branches) {
            output.push_str(text);
        }
        act(action.trim(), &mut branches, &mut output, functions).ok_or_else(|| {
            format!("has the action {}, which nodesmith cannot expand", quoted(action.trim()))
        })?;
    }
    if branches.is_empty() {
        Ok(output + rest)
    } else {
        Err("has an `if` without its `end`".into())
    }
}

fn is_live(branches: &[Branch]) -> bool {
    branches.last().is_none_or(|branch| branch.is_taken)
}

fn act(
    action: &str,
    branches: &mut Vec<Branch>,
    output: &mut String,
    functions: Functions<'_>,
) -> Option<()> {
    let enter = |branches: &mut Vec<Branch>, is_settled: bool, condition: Option<&str>| {
        let is_taken = !is_settled && condition.map_or(Some(true), |it| holds(it, functions))?;
        branches.push(Branch { is_taken, is_settled: is_settled || is_taken });
        Some(())
    };
    match first_word(action) {
        _ if action.starts_with("/*") => Some(()),
        ("if", condition) => enter(branches, !is_live(branches), Some(condition)),
        ("else", rest) => {
            let condition = if rest.is_empty() { None } else { Some(rest.strip_prefix("if ")?) };
            let earlier = branches.pop()?;
            enter(branches, earlier.is_settled, condition)
        }
        ("end", "") => branches.pop().map(drop),
        ("range" | "with" | "define" | "block", _) => None,
        _ if !is_live(branches) => Some(()),
        _ => {
            match evaluate(action, functions)? {
                Output::Bool(value) => output.push_str(if value { "true" } else { "false" }),
                Output::Text(text) => output.push_str(&text),
            }
            Some(())
        }
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

fn holds(condition: &str, functions: Functions<'_>) -> Option<bool> {
    let (is_negated, condition) = match first_word(condition) {
        ("not", rest) => {
            (true, rest.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(rest))
        }
        _ => (false, condition),
    };
    let value = match first_word(condition) {
        ("eq", operands) => {
            let (left, right) = first_word(operands);
            evaluate(left, functions)? == evaluate(right, functions)?
        }
        _ => match evaluate(condition, functions)? {
            Output::Bool(value) => value,
            Output::Text(text) => !text.is_empty(),
        },
    };
    Some(value != is_negated)
}

fn evaluate(expression: &str, functions: Functions<'_>) -> Option<Output> {
    if let Some(text) = literal(expression) {
        return Some(Output::Text(text.into()));
    }
    match first_word(expression) {
        (function, "" | ".") => functions(Call { function, argument: "" }),
        (function, argument) => functions(Call { function, argument: literal(argument)? }),
    }
}

fn literal(text: &str) -> Option<&str> {
    text.strip_prefix('"')?.strip_suffix('"').filter(|inner| !inner.contains(['"', '\\']))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(template: &str) -> Result<String, String> {
        expand(template, &|call| match call.function {
            "Yes" | "No" => Some(Output::Bool(call.function == "Yes")),
            "Get" => Some(Output::Text(format!("<{}>", call.argument))),
            _ => None,
        })
    }

    #[test]
    fn actions_expand_as_in_go() {
        for (template, text) in [
            (r#"a {{ Get "x" }} {{Get .}} {{Yes}}{{/* note */}}"#, "a <x> <> true"),
            ("a \n{{- Yes -}}\n b", "atrueb"),
            ("{{if No}}1{{if Yes}}2{{else}}3{{end}}{{else if Yes}}4{{else}}5{{end}}", "4"),
            (r#"{{if eq Get "<>"}}1{{end}}{{if not (Get "x")}}2{{else}}3{{end}}"#, "13"),
        ] {
            assert_eq!(expanded(template).unwrap(), text);
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for template in
            ["{{Other}}", "{{Yes", "{{end}}", "{{if Yes}}", "{{range .}}{{end}}", "{{Get 1}}"]
        {
            assert!(expanded(template).is_err(), "{template}");
        }
    }
}
