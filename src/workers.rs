//! Threads for one operation. None outlives it, so forks and class loaders have nothing to trip over.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::JoinHandle;

use crate::error::catch_panic;
use crate::process::Owned;
use crate::{Error, Result};

/// A thread for each core.
pub(crate) struct Workers {
    /// Dropped first, which tells the threads to end.
    pool: rayon::ThreadPool,
    _threads: Owned<Joined>,
}

struct Joined(Vec<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        self.0.drain(..).for_each(|thread| drop(thread.join()));
    }
}

impl Workers {
    pub(crate) fn start() -> Result<Self> {
        let mut threads = Joined(Vec::new());
        let spawn = |worker: rayon::ThreadBuilder| {
            let thread = std::thread::Builder::new().name(format!("oncewrite-{}", worker.index()));
            thread.spawn(|| worker.run()).map(|thread| threads.0.push(thread))
        };
        let pool = rayon::ThreadPoolBuilder::new().spawn_handler(spawn).build();
        let pool = pool.map_err(|cause| Error::storage(format!("cannot start threads: {cause}")))?;
        Ok(Self { pool, _threads: Owned::new(threads) })
    }

    /// Runs `work`, whose parallel iterators use these threads.
    pub(crate) fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// Runs `there` on these threads while the calling thread runs `here`.
    pub(crate) fn beside<T>(&self, there: impl FnOnce() + Send, here: impl FnOnce() -> T) -> T {
        self.pool.in_place_scope(|scope| {
            scope.spawn(|_| there());
            here()
        })
    }

    /// How many items [`Self::map_in_order`] has under way at most.
    pub(crate) fn window(&self) -> usize {
        2 * self.pool.current_num_threads() + 2
    }

    /// Applies `work` to each item in parallel. The calling thread pulls the items and gets the results, in order.
    pub(crate) fn map_in_order<I: Send, O: Send>(
        &self,
        items: impl Iterator<Item = Result<I>>,
        work: impl Fn(I) -> Result<O> + Sync,
        mut done: impl FnMut(O) -> Result<()>,
    ) -> Result<()> {
        let mut finish = |result: Receiver<Result<O>>| done(result.recv().map_err(Error::internal)??);
        let work = &work;
        self.pool.in_place_scope_fifo(|scope| {
            let mut under_way = VecDeque::new();
            for item in items {
                let item = item?;
                let (sender, result) = sync_channel(1);
                // After a failure nobody listens any more.
                scope.spawn_fifo(move |_| drop(sender.send(catch_panic(|| work(item)))));
                under_way.push_back(result);
                if under_way.len() == self.window() {
                    under_way.pop_front().map_or(Ok(()), &mut finish)?;
                }
            }
            under_way.into_iter().try_for_each(finish)
        })
    }
}
