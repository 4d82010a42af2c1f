//! Choosing vector instructions at run time.

#[cfg(test)]
thread_local! {
    /// Makes this thread run the portable kernels.
    static IS_PORTABLE: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Calls `run` with the portable kernels.
#[cfg(test)]
pub fn portably<T>(run: impl FnOnce() -> T) -> T {
    IS_PORTABLE.set(true);
    let result = run();
    IS_PORTABLE.set(false);
    result
}

/// Whether the CPU has AVX2 and the bit instructions that come with it, unless `FASTREC_PORTABLE=1`.
#[cfg(target_arch = "x86_64")]
pub fn has_avx2() -> bool {
    may_use(|| {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
    })
}

/// True unless `FASTREC_PORTABLE=1`.
#[cfg(target_arch = "aarch64")]
pub fn has_neon() -> bool {
    may_use(|| std::arch::is_aarch64_feature_detected!("neon"))
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn may_use(is_present: fn() -> bool) -> bool {
    static MAY_USE: once_cell::race::OnceBool = once_cell::race::OnceBool::new();
    #[cfg(test)]
    if IS_PORTABLE.get() {
        return false;
    }
    MAY_USE.get_or_init(|| {
        is_present() && std::env::var_os("FASTREC_PORTABLE").is_none_or(|value| value != "1")
    })
}

/// Returns the result of a call where `has_neon`. The function has no other condition of safety.
macro_rules! return_with_neon {
    ($($function:ident)::+($($argument:ident),*)) => {
        #[cfg(target_arch = "aarch64")]
        if $crate::vector::has_neon() {
            // SAFETY: this branch runs only on CPUs with NEON.
            return unsafe { $($function)::+($($argument),*) };
        }
    };
}
pub(crate) use return_with_neon;

/// Returns the result of a call where `has_avx2`. The function has no other condition of safety.
macro_rules! return_with_avx2 {
    ($($function:ident)::+($($argument:ident),*)) => {
        #[cfg(target_arch = "x86_64")]
        if $crate::vector::has_avx2() {
            // SAFETY: this branch runs only on CPUs with AVX2.
            return unsafe { $($function)::+($($argument),*) };
        }
    };
}
pub(crate) use return_with_avx2;

/// Compiles a function for each instruction set, and calls the best that the CPU has. Only what is
/// inlined into the body benefits. On AArch64 the plain function has NEON already.
macro_rules! vectorized {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)?
        $body:block
    )*) => {$(
        $(#[$attribute])*
        $visibility fn $name($($argument: $type),*) $(-> $result)? {
            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
            fn avx2($($argument: $type),*) $(-> $result)? $body

            $crate::vector::return_with_avx2!(avx2($($argument),*));
            $body
        }
    )*};
}
pub(crate) use vectorized;
