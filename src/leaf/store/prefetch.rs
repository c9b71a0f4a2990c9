//! An ad is long out of the caches when its next version comes. Its parts arrive far sooner if all are asked for at once.

const CACHE_LINE_BYTES: usize = 64;

/// It does not wait for them.
#[inline(always)]
pub fn prefetch<T>(items: &[T]) {
    let step = (CACHE_LINE_BYTES / size_of::<T>()).max(1);
    let mut index = 0;
    while index < items.len() {
        prefetch_index::prefetch_index(items, index);
        index += step;
    }
}

#[inline(always)]
pub fn prefetch_one<T>(item: &T) {
    prefetch(std::slice::from_ref(item));
}
