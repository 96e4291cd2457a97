//! The eight digits in a cluster's resource names, for an input that does not give them.

/// The id that AgentBaker derives: the first digits of the first number from Go's `math/rand`,
/// seeded with the FNV-1a hash of the DNS prefix.
pub(super) fn derive(dns_prefix: &str) -> String {
    let hash = dns_prefix.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    let mut digits = format!("{:08}", (first_number(hash.cast_signed()) >> 31) & 0xffff_ffff);
    digits.truncate(8);
    digits
}

/// Go's generator adds two of its 607 words, which start as fixed constants mixed with the output
/// of a Lehmer generator. So the first number needs only two of those constants.
fn first_number(seed: i64) -> i64 {
    const MODULUS: i64 = (1 << 31) - 1;
    const WORDS: [(usize, i64); 2] =
        [(333, -4_633_371_852_008_891_965), (606, 4_152_330_101_494_654_406)];
    const WARM_UP: usize = 21;

    let seed = Some(seed.rem_euclid(MODULUS)).filter(|seed| *seed != 0).unwrap_or(89_482_311);
    let lehmer = std::iter::successors(Some(seed), |state| Some(state * 48_271 % MODULUS));
    let word = |(index, constant): (usize, i64)| {
        let parts = lehmer.clone().skip(WARM_UP + 3 * index).zip([40, 20, 0]);
        parts.fold(constant, |word, (part, shift)| word ^ (part << shift))
    };
    WORDS.into_iter().map(word).fold(0, i64::wrapping_add)
}

#[cfg(test)]
mod tests {
    #[test]
    fn ids_are_those_that_agentbaker_derives() {
        for (prefix, id) in [
            ("", "12857252"),
            ("shop-dns", "16778980"),
            ("a", "41704259"),
            ("contoso-prod-1a2b3c", "26257731"),
        ] {
            assert_eq!(super::derive(prefix), id);
        }
    }
}
