//! Amounts as Kubernetes spells them, such as `250m`, `1.5Gi` or `1e3`.

use std::str::FromStr;

use crate::{Invalid, quoted};

/// An amount of CPU, memory or anything else. Amounts too large to hold become the largest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity {
    thousandths: i128,
}

impl Quantity {
    /// In thousandths, as CPU is counted, rounded away from zero.
    pub fn thousandths(self) -> i64 {
        saturate(self.thousandths)
    }

    /// In whole units, such as bytes, rounded away from zero.
    pub fn units(self) -> i64 {
        saturate(self.thousandths / 1000 + (self.thousandths % 1000).signum())
    }

    pub fn is_whole(self) -> bool {
        self.thousandths % 1000 == 0
    }
}

fn saturate(number: i128) -> i64 {
    i64::try_from(number).unwrap_or(if number < 0 { i64::MIN } else { i64::MAX })
}

/// What a suffix multiplies by, as a power of two and a power of ten.
fn scale(suffix: &str) -> Option<(u32, i64)> {
    const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    let binary = BINARY.into_iter().zip((0..).step_by(10)).map(|(name, twos)| (name, (twos, 0)));
    let decimal = DECIMAL.into_iter().zip((-9..).step_by(3)).map(|(name, tens)| (name, (0, tens)));
    match binary.chain(decimal).find(|(name, _)| *name == suffix) {
        Some((_, scale)) => Some(scale),
        None => Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)),
    }
}

fn leading_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn parse(text: &str) -> Option<Quantity> {
    /// Later decimals are less than a byte even of an exbibyte.
    const DECIMALS: usize = 19;
    let (whole, rest) = leading_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
    let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), leading_digits);
    let (twos, tens) = scale(suffix).filter(|_| !text.is_empty())?;
    let fraction = fraction.get(..DECIMALS).unwrap_or(fraction).trim_end_matches('0');
    let digits = whole.bytes().chain(fraction.bytes()).fold(0_u128, |number, digit| {
        number.saturating_mul(10).saturating_add(u128::from(digit - b'0'))
    });
    let tens = tens.saturating_add(3).saturating_sub_unsigned(fraction.len() as u64);
    let power = 10_u128.saturating_pow(u32::try_from(tens.unsigned_abs()).unwrap_or(u32::MAX));
    let scaled = digits.saturating_mul(1 << twos);
    let size = if tens < 0 { scaled.div_ceil(power) } else { scaled.saturating_mul(power) };
    let size = i128::try_from(size).unwrap_or(i128::MAX);
    Some(Quantity { thousandths: if text.starts_with('-') { -size } else { size } })
}

impl FromStr for Quantity {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        parse(text).ok_or_else(|| {
            let meant = text.replace(' ', "").to_uppercase();
            let meant = meant.strip_suffix('B').unwrap_or(&meant).trim_end_matches('I');
            let meant = format!("{meant}i");
            let help = match parse(&meant) {
                Some(amount) if amount.units() > 0 => format!("did you mean `{meant}`?"),
                _ => "write a number and a unit, as in `250m`, `512Mi` or `2Gi`".to_owned(),
            };
            Invalid::new(format!("{} is not a quantity", quoted(text)), help)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_exact() {
        let amount = |text: &str| text.parse::<Quantity>().unwrap();
        assert_eq!(amount("1.5Gi").units(), 3 << 29);
        assert_eq!(amount("0.07").thousandths(), 70);
        assert_eq!(amount("1n").thousandths(), 1);
        assert_eq!(amount("-1500m").units(), -2);
        assert_eq!(amount("+12e3"), amount("12k"));
        assert_eq!(amount("1E").units(), 10_i64.pow(18));
        assert_eq!(amount("9e999999999999").units(), i64::MAX);
        assert_eq!(amount("Mi"), Quantity::default());
    }

    #[test]
    fn other_spellings_of_a_unit_are_refused_with_the_right_one() {
        let help = |text: &str| text.parse::<Quantity>().unwrap_err().help;
        for wrong in ["500MB", "500 Mi", "500mi", "500MiB"] {
            assert_eq!(help(wrong), "did you mean `500Mi`?");
        }
        for wrong in ["", "10%", "1.2.3", "lots"] {
            assert!(help(wrong).starts_with("write a number"), "{wrong}");
        }
    }
}
