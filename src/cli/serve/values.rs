//! Reads the values of flags: sizes, durations, origins and host names.

use std::time::Duration;

use anyhow::ensure;

use crate::model::Span;
use crate::server;

pub(super) fn size(text: &str) -> Result<usize, &'static str> {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number: Option<f64> = text[..text.len() - unit.len()].parse().ok();
    let scale = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "b" => Some(1_u64),
        "k" | "ki" | "kib" => Some(1 << 10),
        "m" | "mi" | "mib" => Some(1 << 20),
        "g" | "gi" | "gib" => Some(1 << 30),
        "t" | "ti" | "tib" => Some(1 << 40),
        "kb" => Some(1000),
        "mb" => Some(1000_u64.pow(2)),
        "gb" => Some(1000_u64.pow(3)),
        "tb" => Some(1000_u64.pow(4)),
        _ => None,
    };
    match number.zip(scale).map(|(number, scale)| number * scale as f64) {
        Some(bytes) if (1.0..1e15).contains(&bytes) => Ok(bytes as usize),
        _ => Err("write a size above 0 and below 1000TB, such as 4096, 64MiB or 1.5GB"),
    }
}

pub(in crate::cli) fn duration(text: &str) -> anyhow::Result<Duration> {
    let millis = text.parse::<Span>()?.millis();
    ensure!(millis > 0, "use 1ms or more");
    Ok(Duration::from_millis(millis.unsigned_abs()))
}

/// Spells an origin as browsers do.
pub(super) fn origin(text: &str) -> Result<String, &'static str> {
    let text = text.trim().trim_end_matches('/').to_ascii_lowercase();
    let (scheme, authority) = text.split_once("://").unwrap_or_default();
    if scheme.is_empty() || authority.contains('*') || server::host_name(authority).is_none() {
        return Err("name one site, without a path, such as https://app.example:8443");
    }
    let default_port = if scheme == "https" { ":443" } else { ":80" };
    Ok(text.strip_suffix(default_port).unwrap_or(&text).into())
}

pub(super) fn host(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        text if text == "*" || text.parse::<std::net::IpAddr>().is_ok() => Ok(text.to_lowercase()),
        text => server::host_name(text)
            .filter(|name| !name.contains('*'))
            .ok_or("write a name such as graphs.internal, an address, or * for any"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_binary_and_decimal_units() {
        for (text, bytes) in [("7", 7), ("8GiB", 8 << 30), ("1.5 kb", 1500), ("64M", 64 << 20)] {
            assert_eq!(size(text), Ok(bytes));
        }
        for text in ["", "0", "-1", "GiB", "1e3", "5 apples", "1.2.3", "99999999TiB"] {
            assert!(size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn origins_are_spelled_as_browsers_send_them() {
        assert_eq!(origin("HTTPS://App.Example:443/").unwrap(), "https://app.example");
        assert_eq!(origin("http://[::1]:8080").unwrap(), "http://[::1]:8080");
        for text in ["*", "null", "app.example", "https://*.example", "https://app.example/page"] {
            assert!(origin(text).is_err(), "{text}");
        }
    }
}
