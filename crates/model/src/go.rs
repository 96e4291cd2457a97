//! Text as Go's libraries read it, which decides what the kubelet and the clouds' tools accept.

use std::net::IpAddr;
use std::ops::RangeInclusive;

pub fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// An integer, in which a prefix chooses the base: `0644` is octal.
pub fn integer(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ => (if unsigned.starts_with('0') { 8 } else { 10 }, unsigned),
    };
    if digits.is_empty() || unsigned.as_bytes().split(|it| *it == b'_').any(<[_]>::is_empty) {
        return None;
    }
    let size = digits.chars().filter(|digit| *digit != '_').try_fold(0_i128, |size, digit| {
        size.checked_mul(radix.into())?.checked_add(digit.to_digit(radix)?.into())
    })?;
    i64::try_from(if text.starts_with('-') { -size } else { size }).ok()
}

/// A duration such as `1m30s`, in nanoseconds.
pub fn duration(text: &str) -> Option<i64> {
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total = 0_i64;
    loop {
        let (number, after) = rest.split_at(rest.find(|next| !is_numeric(next))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit = match unit {
            "ns" => 1e0,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1e3,
            "ms" => 1e6,
            "s" => 1e9,
            "m" => 60e9,
            "h" => 3600e9,
            _ => return None,
        };
        let nanoseconds = number.parse::<f64>().ok()? * unit;
        #[expect(clippy::cast_possible_truncation, reason = "too large a part fails below")]
        let part = i64::try_from(nanoseconds.round() as i128).ok()?;
        total = total.checked_add(part)?;
        rest = after;
        if rest.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
    }
}

/// An address as Kubernetes reads it, which takes leading zeros in IPv4.
pub fn address(text: &str) -> Option<IpAddr> {
    text.parse().ok().or_else(|| {
        let octets = text.split('.').map(|octet| unsigned(octet)?.try_into().ok());
        <[u8; 4]>::try_from(octets.collect::<Option<Vec<u8>>>()?).ok().map(IpAddr::from)
    })
}

/// Decimal digits and nothing else.
pub fn unsigned(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

/// A list of CPUs such as `0-3,8`.
pub fn cpu_set(text: &str) -> Option<Vec<RangeInclusive<u32>>> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(first.parse().ok()?..=last.parse().ok()?).filter(|range| !range.is_empty())
    };
    text.split(',').map(range).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_take_their_base_from_a_prefix() {
        for (text, value) in [("0", 0), ("-17", -17), ("010", 8), ("0x1F", 31), ("1_000", 1000)] {
            assert_eq!(integer(text), Some(value), "{text}");
        }
        for text in ["", "089", "0x", "1.0", "_1", "1__0", "--1", "9223372036854775808"] {
            assert_eq!(integer(text), None, "{text}");
        }
    }

    #[test]
    fn durations_need_a_unit() {
        assert_eq!(duration("1m30s"), duration("1.5m"));
        assert_eq!(duration("-.5us"), Some(-500));
        assert_eq!(duration("+0"), Some(0));
        for text in ["", "30", "1d", "s", "1m 30s", "1m30", "1..2s", "3000000h"] {
            assert_eq!(duration(text), None, "{text}");
        }
    }
}
