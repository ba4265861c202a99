//! Sorts by fingerprint in linear time: as fingerprints are uniform, their first bits say where each belongs.

use rayon::prelude::*;

use crate::key::Fingerprint;
use crate::memory::large_vec;
use crate::workers::Workers;

/// About as many items as stay in the processor's cache.
const PART: usize = 1 << 13;
/// More than this in one place is no chance, but a key that repeats.
const CROWD: usize = 16;

/// The `items` in the order of their fingerprints. Equal ones stay in the order they came.
pub(super) fn sorted<T: Copy + Send>(
    items: impl ExactSizeIterator<Item = T> + Clone,
    fingerprint: impl Fn(&T) -> Fingerprint + Sync,
    workers: Option<&Workers>,
) -> Vec<T> {
    let mut sorted = large_vec(items.len());
    if items.len() <= CROWD {
        sorted.extend(items);
        sorted.sort_by_key(|item| fingerprint(item).bits());
        return sorted;
    }
    sorted.extend(items.clone().next().into_iter().flat_map(|filler| std::iter::repeat_n(filler, items.len())));
    if items.len() <= 2 * PART {
        sort_part(items, &mut sorted, 1, &fingerprint);
        return sorted;
    }
    let count = items.len() / PART;
    let ends = scatter(items, &mut sorted, count, |item| fingerprint(item).bucket(count));
    let (mut rest, mut start) = (&mut sorted[..], 0);
    let parts: Vec<_> = ends
        .into_iter()
        .filter_map(|end| rest.split_off_mut(..(end - std::mem::replace(&mut start, end)) as usize))
        .collect();
    let sort = |part: &mut [T]| sort_part(Vec::from(&*part).iter().copied(), part, count, &fingerprint);
    match workers {
        Some(workers) => workers.run(|| parts.into_par_iter().for_each(sort)),
        None => parts.into_iter().for_each(sort),
    }
    sorted
}

/// Sorts into `out` the `items` of one of `parts` equal ranges of fingerprints.
fn sort_part<T: Copy>(
    items: impl Iterator<Item = T> + Clone,
    out: &mut [T],
    parts: usize,
    fingerprint: impl Fn(&T) -> Fingerprint,
) {
    let places = 2 * out.len().min(2 * PART);
    let within_part = |item: &T| Fingerprint { high: fingerprint(item).high.wrapping_mul(parts as u64), low: 0 };
    let mut start = 0;
    for end in scatter(items, out, places, |item| within_part(item).bucket(places)) {
        if (end - start) as usize > CROWD {
            out[start as usize..end as usize].sort_by_key(|item| fingerprint(item).bits());
        }
        start = end;
    }
    // Every item is now at most a few steps from its place.
    for unsorted in 1..out.len() {
        let (item, mut place) = (out[unsorted], unsorted);
        while place > 0 && fingerprint(&out[place - 1]).bits() > fingerprint(&item).bits() {
            out[place] = out[place - 1];
            place -= 1;
        }
        out[place] = item;
    }
}

/// Fills `out` with the `items`, bucket by bucket, and returns where each bucket ends.
fn scatter<T>(
    items: impl Iterator<Item = T> + Clone,
    out: &mut [T],
    buckets: usize,
    bucket: impl Fn(&T) -> usize,
) -> Vec<u32> {
    let mut next = vec![0_u32; buckets];
    items.clone().for_each(|item| next[bucket(&item)] += 1);
    next.iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
    for item in items {
        let place = &mut next[bucket(&item)];
        out[*place as usize] = item;
        *place += 1;
    }
    next
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_stable_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for (length, distinct) in [(0, 1), (9, 4), (1000, 1000), (1000, 3), (100_000, 70_000), (100_000, 2)] {
            let keys: Vec<_> =
                (0..distinct).map(|_| Fingerprint { high: random.u64(..), low: random.u64(..) }).collect();
            let mut items: Vec<_> = (0..length).map(|row| (keys[random.usize(..distinct)], row)).collect();
            let found = sorted(items.iter().copied(), |item| item.0, None);
            items.sort_by_key(|item| item.0);
            assert_eq!(found, items);
        }
    }
}
