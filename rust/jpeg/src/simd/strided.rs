//! Evenly spaced chunks of a slice, checked against its bounds once rather than at each access.

pub struct Strided<Slice> {
    values: Slice,
    /// A constant wherever this is inlined, so that no access checks it again.
    size: usize,
    stride: usize,
    count: usize,
}

#[inline(always)]
fn assert_fits(len: usize, size: usize, stride: usize, count: usize) {
    let end = count.saturating_sub(1) as u128 * stride as u128 + size as u128;
    assert!(end <= len as u128);
}

impl<'a, T> Strided<&'a [T]> {
    #[inline(always)]
    pub fn new(values: &'a [T], size: usize, stride: usize, count: usize) -> Self {
        assert_fits(values.len(), size, stride, count);
        Self { values, size, stride, count }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &'a [T] {
        assert!(index < self.count);
        // SAFETY: `new` checked that each of the `count` chunks lies within the slice.
        unsafe {
            std::slice::from_raw_parts(self.values.as_ptr().add(index * self.stride), self.size)
        }
    }
}

impl<'a, T> Strided<&'a mut [T]> {
    /// The chunks may overlap.
    #[inline(always)]
    pub fn new_mut(values: &'a mut [T], size: usize, stride: usize, count: usize) -> Self {
        assert_fits(values.len(), size, stride, count);
        Self { values, size, stride, count }
    }

    #[inline(always)]
    pub fn get_mut(&mut self, index: usize) -> &mut [T] {
        assert!(index < self.count);
        // SAFETY: `new_mut` checked that each of the `count` chunks lies within the slice.
        unsafe {
            std::slice::from_raw_parts_mut(
                self.values.as_mut_ptr().add(index * self.stride),
                self.size,
            )
        }
    }
}
