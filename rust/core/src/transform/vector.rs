//! Choosing vector instructions at run time.

#[cfg(test)]
thread_local! {
    /// Makes this thread run the portable kernels.
    pub static IS_PORTABLE: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Whether the CPU has AVX2, unless `FASTREC_PORTABLE=1`.
#[cfg(target_arch = "x86_64")]
pub fn has_avx2() -> bool {
    static HAS_AVX2: once_cell::race::OnceBool = once_cell::race::OnceBool::new();
    #[cfg(test)]
    if IS_PORTABLE.get() {
        return false;
    }
    HAS_AVX2.get_or_init(|| {
        is_x86_feature_detected!("avx2")
            && std::env::var_os("FASTREC_PORTABLE").is_none_or(|value| value != "1")
    })
}

/// Returns the result of a call where `has_avx2`. The function has no other condition of safety.
macro_rules! return_with_avx2 {
    ($function:ident($($argument:ident),*)) => {
        #[cfg(target_arch = "x86_64")]
        if $crate::transform::vector::has_avx2() {
            // SAFETY: this branch runs only on CPUs with AVX2.
            return unsafe { $function($($argument),*) };
        }
    };
}
pub(super) use return_with_avx2;

/// Compiles a function for each instruction set, and calls the best that the CPU has. Only what is
/// inlined into the body benefits.
macro_rules! vectorized {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)?
        $body:block
    )*) => {$(
        $(#[$attribute])*
        $visibility fn $name($($argument: $type),*) $(-> $result)? {
            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2")]
            fn avx2($($argument: $type),*) $(-> $result)? $body

            $crate::transform::vector::return_with_avx2!(avx2($($argument),*));
            $body
        }
    )*};
}
pub(super) use vectorized;
