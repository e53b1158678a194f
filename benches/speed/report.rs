//! Figures as Markdown tables.

use std::time::Duration;

pub fn table(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}

pub fn row(cells: &[&dyn std::fmt::Display]) {
    println!("| {} |", cells.iter().map(ToString::to_string).collect::<Vec<_>>().join(" | "));
}

/// Updates a second. Under a full window each event is two updates: an insert and an expiry.
pub fn updates(events: u64, took: Duration) -> f64 {
    2.0 * events as f64 / took.as_secs_f64()
}

pub fn rate(per_second: f64) -> String {
    match per_second {
        1e6.. => format!("{:.2}M", per_second / 1e6),
        1e3.. => format!("{:.1}k", per_second / 1e3),
        _ => format!("{per_second:.0}"),
    }
}

pub fn ratio(ours: f64, theirs: f64) -> String {
    let times = ours / theirs;
    format!("{times:.*}×", usize::from(times < 100.0))
}

pub fn percent(part: f64, whole: f64) -> String {
    format!("{:.0}%", 100.0 * part / whole)
}

pub fn millis(took: Duration) -> String {
    let millis = took.as_secs_f64() * 1e3;
    format!("{millis:.*} ms", if millis < 10.0 { 2 } else { 0 })
}

/// The value below which a share `q` of the samples lie.
pub fn quantile<T: Copy + PartialOrd>(samples: &mut [T], q: f64) -> T {
    samples.sort_by(|a, b| a.partial_cmp(b).expect("samples are comparable"));
    samples[((samples.len() - 1) as f64 * q).round() as usize]
}
