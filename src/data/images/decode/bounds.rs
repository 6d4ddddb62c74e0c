//! Image size limits, checked before any allocation.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::data::images::DecodeError;

/// The maximum number of pixels in an image.
pub const MAX_PIXELS: u64 = 120_000_000;
/// The maximum size of an image file.
pub const MAX_FILE_BYTES: u64 = 1_000_000_000;
/// Larger images are decoded one at a time, so that peak memory does not grow with the thread
/// count.
const MAX_PARALLEL_PIXELS: u64 = 32_000_000;

/// Rejects an image that is empty or too large to decode.
pub fn check_size(width: u32, height: u32) -> Result<(), DecodeError> {
    if u64::from(width) * u64::from(height) > MAX_PIXELS {
        Err(DecodeError::TooManyPixels(width, height))
    } else if width.min(height) == 0 {
        Err(DecodeError::TooSmall(width, height))
    } else {
        Ok(())
    }
}

/// Checks the size limits and available memory. For a large image, also acquires the lock that
/// serialises decoding.
pub fn acquire_budget(
    (width, height): (u32, u32),
    bytes_per_pixel: u64,
) -> Result<Option<MutexGuard<'static, ()>>, DecodeError> {
    static LARGE_IMAGE_LOCK: Mutex<()> = Mutex::new(());
    check_size(width, height)?;
    let pixel_count = u64::from(width) * u64::from(height);
    let guard = (pixel_count > MAX_PARALLEL_PIXELS).then(|| {
        LARGE_IMAGE_LOCK
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    });
    // A failed allocation inside a decoder aborts the process, so a trial allocation comes first.
    std::hint::black_box(try_allocate(pixel_count * bytes_per_pixel)?);
    Ok(guard)
}

/// Allocates an empty buffer with a capacity of `byte_count`.
pub fn try_allocate(byte_count: u64) -> Result<Vec<u8>, DecodeError> {
    let mut buffer = Vec::new();
    let reserved = buffer.try_reserve_exact(usize::try_from(byte_count).unwrap_or(usize::MAX));
    reserved.map_err(|_| DecodeError::OutOfMemory(byte_count))?;
    Ok(buffer)
}
