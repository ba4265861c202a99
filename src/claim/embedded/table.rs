//! The hash table of recent claims. It exists because no general table lets a batch load its slots ahead, and waiting
//! for one cache miss after another would be most of the cost of a claim.

use super::run::Entry;
use crate::claim::mark::Mark;
use crate::key::Fingerprint;
use crate::memory::{large_vec, prefetch};

/// How many keys ahead of the present one a batch should call [`Table::prefetch`] for.
pub(super) const LOOKAHEAD: usize = 16;

/// No entry has this mark, as it names a holder past the last.
const VACANT: Entry = Entry { fingerprint: Fingerprint { high: 0, low: 0 }, mark: Mark(u64::MAX) };

/// Open addressing with linear probing. Nothing is ever removed, and it is never full.
pub(super) struct Table {
    slots: Vec<Entry>,
    len: usize,
}

impl Default for Table {
    fn default() -> Self {
        Self { slots: vec![VACANT], len: 0 }
    }
}

impl Table {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.slots.iter().filter(|slot| slot.mark != VACANT.mark)
    }

    /// Keeps its memory for the next log, unless one huge call had made it far larger than this log needed.
    pub(super) fn clear(&mut self) {
        if self.slots.len() > 8 * self.len {
            *self = Self::default();
        }
        self.slots.fill(VACANT);
        self.len = 0;
    }

    #[inline]
    pub(super) fn prefetch(&self, fingerprint: Fingerprint) {
        let home = self.slots.as_ptr().wrapping_add(self.home(fingerprint)).cast::<u8>();
        [0, 64].into_iter().for_each(|offset| prefetch(home.wrapping_add(offset)));
    }

    #[inline]
    pub(super) fn get(&self, fingerprint: Fingerprint) -> Option<Mark> {
        Some(self.slots[self.place(fingerprint)].mark).filter(|&mark| mark != VACANT.mark)
    }

    /// Adds the `entries`, and passes the mark of each one that they replace to `replaced`.
    pub(super) fn extend(&mut self, entries: &[Entry], mut replaced: impl FnMut(Mark)) {
        self.reserve(entries.len());
        for (index, &entry) in entries.iter().enumerate() {
            if let Some(ahead) = entries.get(index + LOOKAHEAD) {
                self.prefetch(ahead.fingerprint);
            }
            let place = self.place(entry.fingerprint);
            match std::mem::replace(&mut self.slots[place], entry).mark {
                mark if mark == VACANT.mark => self.len += 1,
                mark => replaced(mark),
            }
        }
    }

    fn reserve(&mut self, additional: usize) {
        let needed = (self.len + additional) * 4 / 3 + 1;
        if needed > self.slots.len() {
            // Moving is costly, so a table that is still small takes large steps.
            let size = if needed < 1 << 20 {
                1 << needed.next_power_of_two().ilog2().next_multiple_of(2)
            } else {
                needed.next_power_of_two()
            };
            let mut slots = large_vec(size);
            slots.resize(size, VACANT);
            let former = std::mem::replace(&mut self.slots, slots);
            for entry in former.into_iter().filter(|slot| slot.mark != VACANT.mark) {
                let place = self.place(entry.fingerprint);
                self.slots[place] = entry;
            }
        }
    }

    /// By the low half: keys come sorted by the high one, and some of them would otherwise crowd one stretch.
    #[inline]
    fn home(&self, fingerprint: Fingerprint) -> usize {
        fingerprint.low as usize & (self.slots.len() - 1)
    }

    /// The slot that has `fingerprint`, or else the vacant one that it would take.
    #[inline]
    fn place(&self, fingerprint: Fingerprint) -> usize {
        let mut place = self.home(fingerprint);
        while self.slots[place].mark != VACANT.mark && self.slots[place].fingerprint != fingerprint {
            place = (place + 1) & (self.slots.len() - 1);
        }
        place
    }
}
