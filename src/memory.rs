//! Hints that make large buffers cheaper to fill and to read at random.

const HUGE_PAGE: usize = 2 << 20;
const LARGE_STEP: usize = 256 << 20;

/// An empty vector that, if large, asks for huge pages: they spare most page faults and TLB misses.
pub(crate) fn large_vec<T>(capacity: usize) -> Vec<T> {
    let mut items = Vec::<T>::with_capacity(capacity);
    advise_huge_pages(items.as_mut_ptr().cast(), capacity * size_of::<T>());
    items
}

/// Makes room for `additional` items as [`large_vec`] would.
pub(crate) fn reserve_large<T>(items: &mut Vec<T>, additional: usize) {
    if items.capacity() - items.len() < additional {
        // Room that is never written costs nothing, and each move touches new pages, so it grows in large steps.
        let growth = (7 * items.len()).min(LARGE_STEP / size_of::<T>()).max(items.len());
        let mut larger = large_vec((items.len() + additional).max(items.len() + growth));
        larger.append(items);
        *items = larger;
    }
}

#[cfg(target_os = "linux")]
fn advise_huge_pages(start: *mut u8, bytes: usize) {
    let skipped = start.align_offset(HUGE_PAGE);
    let whole_pages = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole_pages > 0 {
        // SAFETY: the range lies inside the caller's allocation, and this advice leaves its content as it is.
        unsafe { libc::madvise(start.add(skipped).cast(), whole_pages, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages(_start: *mut u8, _bytes: usize) {}

/// Like `extend_from_slice`, for the short fields of the hottest loops: two moves that overlap beat a call to `memcpy`.
#[inline(always)]
pub(crate) fn append(out: &mut Vec<u8>, bytes: &[u8]) {
    #[inline(always)]
    unsafe fn copy_ends<const N: usize>(bytes: &[u8], to: *mut u8) {
        // SAFETY: the caller gives at least N bytes, and room for all of them at `to`.
        unsafe {
            to.copy_from_nonoverlapping(bytes.as_ptr(), N);
            to.add(bytes.len() - N).copy_from_nonoverlapping(bytes.as_ptr().add(bytes.len() - N), N);
        }
    }

    out.reserve(bytes.len());
    let end = out.len() + bytes.len();
    let to = out.spare_capacity_mut().as_mut_ptr().cast::<u8>();
    // SAFETY: the room was just reserved, and cannot overlap `bytes` as `out` is borrowed mutably. In every arm the
    // copies cover all of `bytes`, so all up to `end` is initialised.
    unsafe {
        match bytes.len() {
            length @ 33.. => to.copy_from_nonoverlapping(bytes.as_ptr(), length),
            16.. => copy_ends::<16>(bytes, to),
            8.. => copy_ends::<8>(bytes, to),
            4.. => copy_ends::<4>(bytes, to),
            0 => {}
            length => {
                copy_ends::<1>(bytes, to);
                to.add(length / 2).write(bytes[length / 2]);
            }
        }
        out.set_len(end);
    }
}

/// Starts loading the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, whatever the address, and every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

#[test]
fn append_copies_every_length() {
    let (bytes, mut out): (Vec<u8>, _) = ((1..=40).collect(), Vec::new());
    (0..=40).for_each(|length| append(&mut out, &bytes[..length]));
    assert!(out.into_iter().eq((0..=40).flat_map(|length| 1..=length)));
}
