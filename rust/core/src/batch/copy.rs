//! Copying into a batch, which is too large to stay in the cache.

/// Copies `from` to `to`, which has the same length.
#[inline]
pub(super) fn copy_uncached(from: &[u8], to: &mut [u8]) {
    /// Shorter rows make a batch that may fit the cache after all.
    #[cfg(target_arch = "x86_64")]
    const STREAMED_FROM: usize = 32 << 10;
    #[cfg(target_arch = "x86_64")]
    if from.len() >= STREAMED_FROM {
        return stream(from, to);
    }
    to.copy_from_slice(from);
}

/// Non-temporal stores do not fetch the lines that they overwrite.
#[cfg(target_arch = "x86_64")]
fn stream(from: &[u8], to: &mut [u8]) {
    use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128};

    // SAFETY: any bytes make a valid vector, and the reverse.
    let (head, vectors, tail) = unsafe { to.align_to_mut::<__m128i>() };
    let (from_head, from) = from.split_at(head.len());
    let (from_vectors, from_tail) = from.split_at(size_of_val(vectors));
    head.copy_from_slice(from_head);
    tail.copy_from_slice(from_tail);
    // SAFETY: SSE2 is part of x86-64. Each load spans 16 bytes and each store one aligned vector,
    // and the fence orders the stores before any other access to that memory.
    unsafe {
        for (vector, bytes) in vectors.iter_mut().zip(from_vectors.as_chunks::<16>().0) {
            _mm_stream_si128(vector, _mm_loadu_si128(bytes.as_ptr().cast()));
        }
        _mm_sfence();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_alignment_and_length_is_copied_exactly() {
        let from: Vec<u8> = (0..40_000u32).map(|at| (at % 251) as u8 + 1).collect();
        for (start, len) in (0..17).flat_map(|start| (39_983..40_000).map(move |len| (start, len)))
        {
            let mut to = vec![0; start + len + 1];
            copy_uncached(&from[..len], &mut to[start..][..len]);
            assert_eq!(to, [&vec![0; start], &from[..len], &[0][..]].concat());
        }
    }
}
