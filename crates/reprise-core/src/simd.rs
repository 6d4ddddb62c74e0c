//! Run-time choice of SIMD instructions, for loops that the compiler vectorises.

use pulp::Arch;

/// Runs `work`, a closure marked `#[inline(always)]`, with the instructions of `arch`.
///
/// The bound matters: a closure given straight to `dispatch` is often inferred to be `Fn`, and is
/// then called through a shim that is compiled without those instructions.
#[inline(always)]
pub fn run_vectorised<T>(arch: Arch, work: impl FnOnce() -> T) -> T {
    arch.dispatch(work)
}

/// The instruction sets that this processor has, the plainest first.
#[cfg(test)]
pub fn list_simd_levels() -> Vec<Arch> {
    let mut levels = vec![Arch::Scalar];
    #[cfg(target_arch = "x86_64")]
    levels.extend(pulp::x86::V3::try_new().map(Arch::V3));
    levels.push(Arch::new());
    levels
}
