//! The reader's findings, in the words of the command line.

use crate::input::{PARAMETERS, Report};

/// The settings that the reader's messages name.
const SETTINGS: [&str; 3] = ["max_delay", "max_future", "time_unit"];

/// The reader names its cures as query parameters: `on_error=skip` becomes `--on-error skip`.
pub(in crate::cli) fn as_flags(message: &str) -> String {
    let mut quoting = false;
    let words = message.split(' ').map(|word| {
        let flag = if quoting { None } else { as_flag(word) };
        quoting ^= word.replace("\\\"", "").matches('"').count() % 2 == 1;
        flag.unwrap_or_else(|| word.to_owned())
    });
    words.collect::<Vec<_>>().join(" ")
}

fn as_flag(word: &str) -> Option<String> {
    let after = word.trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '_');
    let name = &word[..word.len() - after.len()];
    let known = PARAMETERS.iter().any(|&(known, _)| known == name) || SETTINGS.contains(&name);
    let flag = known.then(|| format!("--{}", name.replace('_', "-")))?;
    match after.strip_prefix('=') {
        Some(end @ ("" | "," | ";")) => Some(flag + end),
        Some(value) => Some(format!("{flag} {value}")),
        // Without an underscore, a bare name is an ordinary word.
        None => name.contains('_').then(|| flag + after),
    }
}

/// What the reader guessed, such as `a table of src, dst, time with no header`.
pub(in crate::cli) fn describe(report: &Report) -> String {
    let read_as = &report.read_as;
    let mut words = match read_as.format.as_str() {
        "json" => "JSON".to_owned(),
        "matrix_market" => "a Matrix Market file".to_owned(),
        _ => {
            let header = if read_as.header == Some(true) { "a" } else { "no" };
            format!("a table of {} with {header} header", read_as.columns.join(", "))
        }
    };
    if let Some(charset) = &read_as.charset {
        words += &format!(", in {charset}");
    }
    if let Some(note) = &read_as.note {
        words += &format!(" ({})", as_flags(note));
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cures_are_spelled_as_flags_and_quotations_are_kept() {
        assert_eq!(
            as_flags(r#"the time "a src=1 b" is odd; give time_format, time=, or on_error=skip"#),
            r#"the time "a src=1 b" is odd; give --time-format, --time, or --on-error skip"#
        );
    }
}
