//! CRC-32C. Without AVX-512 the library spends longer joining its lanes than reading a short
//! input, so short inputs use constants that are computed at compile time instead.

pub fn crc32c(bytes: &[u8]) -> u32 {
    #[cfg(target_arch = "x86_64")]
    if bytes.len() <= short::MAX_LEN
        && is_x86_feature_detected!("sse4.2")
        && is_x86_feature_detected!("pclmulqdq")
    {
        // SAFETY: the processor has both features.
        return unsafe { short::crc32c(bytes) };
    }
    #[cfg(target_arch = "aarch64")]
    if bytes.len() <= 256 && std::arch::is_aarch64_feature_detected!("crc") {
        // SAFETY: the processor has that feature.
        return unsafe { in_one_lane(bytes) };
    }
    crc_fast::crc32_iscsi(bytes)
}

/// The library uses the same instruction for longer inputs, in several lanes.
#[cfg(target_arch = "aarch64")]
#[target_feature(enable = "crc")]
fn in_one_lane(bytes: &[u8]) -> u32 {
    use std::arch::aarch64::{__crc32cb, __crc32cd};

    let (words, tail) = bytes.as_chunks();
    let crc = words.iter().fold(u32::MAX, |crc, &word| __crc32cd(crc, u64::from_le_bytes(word)));
    !tail.iter().fold(crc, |crc, &byte| __crc32cb(crc, byte))
}

#[cfg(target_arch = "x86_64")]
mod short {
    use std::arch::x86_64::{
        _mm_clmulepi64_si128, _mm_crc32_u8, _mm_crc32_u64, _mm_cvtsi64_si128, _mm_cvtsi128_si64,
    };

    pub const MAX_LEN: usize = 2048;
    const POLYNOMIAL: u32 = 0x82f6_3b78;
    /// With shorter lanes, joining them costs more than it saves.
    const MIN_LANE_WORDS: usize = 4;

    /// Entry `n` is x^(64 (n + 1) - 33), reflected. Multiplying and reducing add the other 33.
    static SHIFTS: [u32; MAX_LEN / 8] = {
        let (mut shifts, mut power, mut bit) = ([0; MAX_LEN / 8], 1, 0);
        while bit < MAX_LEN * 8 {
            if bit % 64 == 0 {
                shifts[bit / 64] = power;
            }
            power = (power >> 1) ^ ((power & 1) * POLYNOMIAL);
            bit += 1;
        }
        shifts
    };

    /// The instruction takes three cycles, so three lanes keep it busy.
    #[target_feature(enable = "sse4.2,pclmulqdq")]
    pub fn crc32c(bytes: &[u8]) -> u32 {
        let add = |crc, word: &[u8; 8]| _mm_crc32_u64(crc, u64::from_le_bytes(*word));
        let (mut words, tail) = bytes.as_chunks();
        let (mut crc, lane) = (u64::from(u32::MAX), words.len() / 3);
        if lane >= MIN_LANE_WORDS {
            let (mut first, mut second, mut third) = (crc, 0, 0);
            for ((a, b), c) in words[..lane].iter().zip(&words[lane..]).zip(&words[2 * lane..]) {
                (first, second, third) = (add(first, a), add(second, b), add(third, c));
            }
            crc = append_zeros(first, 2 * lane) ^ append_zeros(second, lane) ^ third;
            words = &words[3 * lane..];
        }
        let crc = words.iter().fold(crc, add) as u32;
        !tail.iter().fold(crc, |crc, &byte| _mm_crc32_u8(crc, byte))
    }

    #[target_feature(enable = "sse4.2,pclmulqdq")]
    fn append_zeros(crc: u64, words: usize) -> u64 {
        let shift = _mm_cvtsi64_si128(SHIFTS[words - 1].into());
        let product = _mm_clmulepi64_si128::<0>(_mm_cvtsi64_si128(crc as i64), shift);
        _mm_crc32_u64(0, _mm_cvtsi128_si64(product) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_and_alignment_agrees_with_the_library() {
        let bytes: Vec<_> =
            (0..2200u32).map(|n| (n.wrapping_mul(0x9e37_79b9) >> 13) as u8).collect();
        for start in 0..8 {
            for end in start..bytes.len() {
                let part = &bytes[start..end];
                assert_eq!(crc32c(part), crc_fast::crc32_iscsi(part), "{start}..{end}");
            }
        }
    }
}
