//! Choosing vector instructions at run time.

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Width {
    Portable,
    /// AVX2 or NEON.
    Usual,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

#[cfg(test)]
thread_local! {
    /// Keeps this thread from running wider kernels.
    static WIDEST: std::cell::Cell<Option<Width>> = const { std::cell::Cell::new(None) };
}

/// Calls `run` with the portable kernels.
#[cfg(test)]
pub fn portably<T>(run: impl FnOnce() -> T) -> T {
    up_to(Width::Portable, run)
}

#[cfg(test)]
pub fn without_avx512<T>(run: impl FnOnce() -> T) -> T {
    up_to(Width::Usual, run)
}

#[cfg(test)]
fn up_to<T>(widest: Width, run: impl FnOnce() -> T) -> T {
    WIDEST.set(Some(widest));
    let result = run();
    WIDEST.set(None);
    result
}

/// Whether the CPU has AVX2 and the bit instructions that come with it, unless `FASTREC_PORTABLE=1`.
#[cfg(target_arch = "x86_64")]
pub fn has_avx2() -> bool {
    width() >= Width::Usual
}

/// Whether it also has AVX-512 as Ice Lake and Zen 4 do. Earlier processors slow down to run it.
#[cfg(target_arch = "x86_64")]
pub fn has_avx512() -> bool {
    width() == Width::Avx512
}

/// True unless `FASTREC_PORTABLE=1`.
#[cfg(target_arch = "aarch64")]
pub fn has_neon() -> bool {
    width() == Width::Usual
}

fn width() -> Width {
    static WIDTH: once_cell::race::OnceBox<Width> = once_cell::race::OnceBox::new();
    let is_forced = || std::env::var_os("FASTREC_PORTABLE").is_some_and(|value| value == "1");
    let width =
        *WIDTH.get_or_init(|| Box::new(if is_forced() { Width::Portable } else { detect() }));
    #[cfg(test)]
    if let Some(widest) = WIDEST.get().filter(|&widest| widest < width) {
        return widest;
    }
    width
}

fn detect() -> Width {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
    {
        let has_avx512 = is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vbmi")
            && is_x86_feature_detected!("avx512vnni");
        return if has_avx512 { Width::Avx512 } else { Width::Usual };
    }
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("neon") {
        return Width::Usual;
    }
    Width::Portable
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

/// Returns the result of a call where `has_avx512`. The function has no other condition of safety.
macro_rules! return_with_avx512 {
    ($($function:ident)::+($($argument:ident),*)) => {
        #[cfg(target_arch = "x86_64")]
        if $crate::vector::has_avx512() {
            // SAFETY: this branch runs only on CPUs with AVX-512.
            return unsafe { $($function)::+($($argument),*) };
        }
    };
}
pub(crate) use return_with_avx512;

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
