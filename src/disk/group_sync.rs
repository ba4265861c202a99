//! Lets the threads that commit at about the same time share one sync.

use std::collections::HashSet;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::{Error, Result};

/// The longest that a sync is put off for more threads to join it.
const LONGEST_GATHERING: Duration = Duration::from_micros(500);
/// The threads that commit are counted over this many commits.
const CENSUS: usize = 64;

#[derive(Default)]
pub(super) struct GroupSync {
    state: Mutex<State>,
    gathered: Condvar,
    ended: Condvar,
}

#[derive(Default)]
struct State {
    /// The file is durable up to here.
    done: u64,
    /// The furthest that anyone waits for, and how many threads have come since the last sync began.
    wanted: u64,
    arrivals: usize,
    has_leader: bool,
    /// After a failed sync nobody knows what is on the disk, so nothing is built on it.
    failure: Option<Error>,
    /// The thread of each recent commit, and how many different ones the last full census found.
    census: Vec<ThreadId>,
    threads: usize,
}

impl State {
    /// With half of the threads in a sync, the others keep the processor busy meanwhile.
    fn is_gathered(&self) -> bool {
        self.arrivals >= self.threads / 2
    }

    fn arrive(&mut self, end: u64) {
        (self.wanted, self.arrivals) = (self.wanted.max(end), self.arrivals + 1);
        self.census.push(thread::current().id());
        if self.census.len() == CENSUS {
            self.threads = self.census.drain(..).collect::<HashSet<_>>().len();
        }
    }
}

impl GroupSync {
    /// Returns once the file is durable up to `end`. `sync` is told how far it will make it so, if it is called.
    pub(super) fn wait(&self, end: u64, sync: impl Fn(u64) -> Result<()>) -> Result<()> {
        let mut state = self.state.lock();
        state.arrive(end);
        if state.is_gathered() {
            self.gathered.notify_one();
        }
        while state.done < end {
            state.failure.clone().map_or(Ok(()), Err)?;
            if state.has_leader {
                self.ended.wait(&mut state);
                continue;
            }
            state.has_leader = true;
            if self
                .gathered
                .wait_while_until(&mut state, |state| !state.is_gathered(), Instant::now() + LONGEST_GATHERING)
                .timed_out()
            {
                state.threads = state.arrivals;
            }
            let covered = state.wanted;
            state.arrivals = 0;
            match MutexGuard::unlocked(&mut state, || sync(covered)) {
                Ok(()) => state.done = covered,
                Err(failure) => state.failure = Some(failure),
            }
            state.has_leader = false;
            self.ended.notify_all();
        }
        Ok(())
    }

    /// How far the file is durable, unless a sync has failed.
    pub(super) fn done(&self) -> Result<u64> {
        let state = self.state.lock();
        state.failure.clone().map_or(Ok(state.done), Err)
    }
}
