//! Checks an allocation that grows faster than a method's input before the method makes it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::MethodError;
use crate::text;

static TOTAL_BUDGET: AtomicU64 = AtomicU64::new(u64::MAX);
static CONCURRENT_CELLS: AtomicU64 = AtomicU64::new(1);

/// The most bytes that must stay free after an allocation, for the small ones that accompany it.
const MAX_HEADROOM: u64 = 64 << 20;

/// Sets the budget, which is unlimited by default, to `bytes`.
pub fn set_total_budget(bytes: u64) {
    TOTAL_BUDGET.store(bytes, Relaxed);
}

/// Divides the budget equally among `cell_count` concurrent cells.
pub fn set_concurrent_cells(cell_count: usize) {
    CONCURRENT_CELLS.store(cell_count.max(1) as u64, Relaxed);
}

/// Returns the budget of one cell, in bytes.
pub fn get_cell_budget() -> u64 {
    TOTAL_BUDGET.load(Relaxed) / CONCURRENT_CELLS.load(Relaxed)
}

/// Fails unless `rows × columns` values of `T` fit in one cell's budget and the allocator can
/// provide them now. `description` names them in the error: "the kernel matrix".
///
/// For a shared stage, call this inside the stage, so that a cached value is not counted twice.
pub fn require<T>(rows: usize, columns: usize, description: &str) -> Result<(), MethodError> {
    let required_bytes = (rows as u64)
        .saturating_mul(columns as u64)
        .saturating_mul(size_of::<T>() as u64);
    let cause = if required_bytes > get_cell_budget() {
        let budget = text::format_bytes(get_cell_budget());
        match CONCURRENT_CELLS.load(Relaxed) {
            1 => format!("{budget} is available; use fewer rows or another method"),
            cell_count => format!(
                "each of the {cell_count} cells that run at once may use {budget}; lower --jobs or use fewer rows"
            ),
        }
    } else if !can_allocate(required_bytes.saturating_add(required_bytes.min(MAX_HEADROOM))) {
        "the system cannot allocate it; use fewer rows or another method".to_owned()
    } else {
        return Ok(());
    };
    Err(MethodError::Failed(format!(
        "{description} needs {} of memory, and {cause}",
        text::format_bytes(required_bytes)
    )))
}

/// Reserves and frees `bytes` of address space. No page is written, so this is cheap.
fn can_allocate(bytes: u64) -> bool {
    let mut buffer = Vec::<u8>::new();
    let result = buffer.try_reserve_exact(bytes.try_into().unwrap_or(usize::MAX));
    // The optimiser may otherwise remove the unused allocation and assume that it succeeded.
    std::hint::black_box(&buffer);
    result.is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn impossible_allocation_is_an_error_without_a_budget() {
        let error = require::<f32>(1 << 29, 1 << 29, "the matrix").unwrap_err();
        assert!(error.to_string().contains("cannot allocate"), "{error}");
        require::<f32>(1000, 1000, "the matrix").unwrap();
    }
}
