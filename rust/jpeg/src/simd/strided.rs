//! Evenly spaced chunks of a slice, checked against its bounds once rather than at each access.

pub struct Strided<Slice, const N: usize> {
    values: Slice,
    stride: usize,
    count: usize,
}

#[inline(always)]
fn assert_fits(len: usize, size: usize, stride: usize, count: usize) {
    let end = count.saturating_sub(1) as u128 * stride as u128 + size as u128;
    assert!(end <= len as u128);
}

impl<'a, T, const N: usize> Strided<&'a [T], N> {
    #[inline(always)]
    pub fn new(values: &'a [T], stride: usize, count: usize) -> Self {
        assert_fits(values.len(), N, stride, count);
        Self { values, stride, count }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &'a [T; N] {
        assert!(index < self.count);
        // SAFETY: `new` checked that each of the `count` chunks lies within the slice.
        unsafe { &*self.values.as_ptr().add(index * self.stride).cast() }
    }
}

impl<'a, T, const N: usize> Strided<&'a mut [T], N> {
    /// The chunks may overlap.
    #[inline(always)]
    pub fn new_mut(values: &'a mut [T], stride: usize, count: usize) -> Self {
        assert_fits(values.len(), N, stride, count);
        Self { values, stride, count }
    }

    #[inline(always)]
    pub fn get_mut(&mut self, index: usize) -> &mut [T; N] {
        assert!(index < self.count);
        // SAFETY: `new_mut` checked that each of the `count` chunks lies within the slice.
        unsafe { &mut *self.values.as_mut_ptr().add(index * self.stride).cast() }
    }
}
