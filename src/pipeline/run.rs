//! One run: read a batch, claim its keys, commit it, and again.

use std::cell::Cell;
use std::collections::HashSet;
use std::time::Instant;

use super::batch::{Batch, Decoded};
use super::claimant::BatchClaimant;
use super::rejects::{self, RejectLimit};
use super::{Progress, Report, Stage};
use crate::claim::{Contest, Keys, LRU_ENTRY_BYTES, Setup};
use crate::clock;
use crate::interrupt::backoff;
use crate::options::{ClaimsOptions, PipelineOptions, Span};
use crate::record::{KeyMaker, Packer};
use crate::sink::{Commit, Committed, Counts, Definition, Receipt, Rows, Sink};
use crate::source::{Input, Needs, Positions, Source};
use crate::workers::Workers;
use crate::{Error, Host, Interrupt, Result};

const LEAST_MEMORY: u64 = 64 << 10;
/// Large enough that handing a piece to a thread costs nothing, and small enough to stay in its cache.
const LARGEST_PIECE: usize = 512 << 10;
/// The pieces under way take at most this share of the memory, in their several forms.
const PIECES_SHARE: usize = 16;
const LRU_SHARE: usize = 10;

/// The options, checked as far as they can be before anything is touched.
pub(super) struct Plan<'a> {
    options: &'a PipelineOptions,
    host: &'a Host,
    key: Option<KeyMaker>,
    ttl: Span,
    memory: usize,
    batch_age: Span,
}

impl<'a> Plan<'a> {
    pub(super) fn new(options: &'a PipelineOptions, input: &Input<'_>, host: &'a Host) -> Result<Self> {
        let ((memory, age), key) = (options.batch_limits(), KeyMaker::new(&options.key)?);
        if memory.0 < LEAST_MEMORY {
            return Err(Error::usage(
                "option `memory` must be at least 64 KiB, and is given in bytes unless it has a unit",
            ));
        }
        let may_never_end = matches!(input, Input::Rows(_));
        if may_never_end && key.is_some() && options.ttl.is_none() {
            return Err(Error::usage(
                "rows that are fed may never end, so they need the option `ttl`, such as \"12h\" or \"forever\"",
            ));
        }
        let (ttl, memory) = (options.ttl.unwrap_or(Span::FOREVER), usize::try_from(memory.0).unwrap_or(usize::MAX));
        Ok(Self { options, host, key, ttl, memory, batch_age: if may_never_end { age } else { Span::FOREVER } })
    }

    pub(super) fn run<S: Sink>(
        self,
        input: Input<'_>,
        sink: S,
        interrupt: Interrupt<'_>,
        watch: &dyn Fn(&Progress<'_>),
    ) -> Result<Report> {
        let workers = Workers::start()?;
        let source = input.open(Needs {
            interrupt,
            columns: self.key.iter().flat_map(KeyMaker::named_columns).chain(sink.packer().named_columns()).collect(),
            piece_size: (self.memory / PIECES_SHARE / workers.window()).clamp(256, LARGEST_PIECE),
            is_output: &|path| sink.owns(path),
        })?;
        let (definition, claims) = self.open_claims(&sink)?;
        let keys = self.key.clone().zip(claims.as_ref().map(Setup::keys));
        let (limit, mut report) = (RejectLimit::new(self.options.max_rejected), Report::default());
        report.warnings.extend(sink.definition().and_then(|stored| definition.lost_claims(stored)));
        report.warnings.iter().for_each(|warning| log::warn!("{warning}"));
        let context = Context { plan: self, definition, claims, keys, workers, interrupt, watch };
        Run {
            context: &context,
            source,
            sink,
            positions: Positions::new(),
            limit,
            completed_files: HashSet::new(),
            report,
        }
        .complete()
    }

    fn open_claims(&self, sink: &impl Sink) -> Result<(Definition, Option<Setup>)> {
        let target = sink.target().into_iter().map(|(option, value)| (option.into(), value)).collect();
        let mut definition = Definition { key: self.options.key.clone(), target, store: None };
        sink.definition().map_or(Ok(()), |stored| definition.check_options(stored))?;
        let folder = self.options.state.as_ref().map_or_else(|| sink.default_claims(), |state| state.join("claims"));
        let location = self.options.claims.clone().map_or_else(|| folder.display().to_string(), |given| given.0);
        let mut options = ClaimsOptions::new(location, self.ttl);
        options.namespace = sink.pipeline_id().to_string();
        (options.prefix, options.allow_eviction) = (self.options.prefix.clone(), self.options.allow_eviction);
        options.lru_size = options.lru_size.min(self.memory / LRU_SHARE / LRU_ENTRY_BYTES);
        let claims = self.key.is_some().then(|| Setup::open(self.host, options, sink.pipeline_id())).transpose()?;
        definition.store = claims.as_ref().map(Setup::identity).transpose()?;
        sink.definition().map_or(Ok(()), |stored| definition.check(stored))?;
        Ok((definition, claims))
    }
}

/// What stays the same throughout a run.
struct Context<'a> {
    plan: Plan<'a>,
    definition: Definition,
    claims: Option<Setup>,
    /// For each piece's keys to start from.
    keys: Option<(KeyMaker, Keys)>,
    workers: Workers,
    interrupt: Interrupt<'a>,
    watch: &'a dyn Fn(&Progress<'_>),
}

struct Run<'a, S> {
    context: &'a Context<'a>,
    source: Box<dyn Source + 'a>,
    sink: S,
    /// Where the batch being read started.
    positions: Positions,
    limit: RejectLimit,
    /// The files whose half-written record was found whole.
    completed_files: HashSet<String>,
    report: Report,
}

impl<S: Sink> Run<'_, S> {
    fn complete(mut self) -> Result<Report> {
        self.commit_all()?;
        Ok(Report { folders: self.sink.waiting_folders()?, ..self.report })
    }

    fn commit_all(&mut self) -> Result<()> {
        self.seek()?;
        loop {
            let (mut batch, is_last) = self.read()?;
            if batch.read() == 0
                && batch.positions.iter().all(|(partition, now)| self.positions.get(partition) == Some(now))
            {
                return Ok(());
            }
            let so_far = self.report.counts;
            if is_last && so_far.read == 0 && batch.positions.is_empty() {
                self.limit.check_rows(batch.records, &batch.rejects)?;
            }
            self.limit.check_run(
                so_far.rejected + batch.rejects.len() as u64,
                so_far.read + batch.read(),
                &batch.rejects,
            )?;
            match self.commit(&mut batch)? {
                Some(receipt) => self.note(receipt, batch),
                None => {
                    self.seek()?;
                    continue;
                }
            }
            if is_last {
                return Ok(());
            }
        }
    }

    fn seek(&mut self) -> Result<()> {
        self.positions = self.sink.recover()?;
        self.source.seek(&self.positions);
        self.completed_files.clear();
        Ok(())
    }

    /// Fills a batch until it is large or old enough, and says whether the source has ended.
    fn read(&mut self) -> Result<(Batch<S::Rows>, bool)> {
        let Context { plan, keys, workers, interrupt, watch, .. } = self.context;
        let mut batch = Batch::<S::Rows>::new(keys.as_ref().map(|(_, keys)| keys.empty_like()));
        let (is_full, mut is_last, packer) = (Cell::new(false), false, self.sink.packer());
        let mut opened = None;
        let pieces = std::iter::from_fn(|| {
            if is_full.get() || opened.is_some_and(|opened: Instant| opened.elapsed() >= plan.batch_age.0) {
                return None;
            }
            watch(&Progress { stage: Stage::Reading, bytes: self.source.progress(), committed: &self.report });
            let piece = interrupt.check().and_then(|()| self.source.read()).transpose();
            is_last = piece.is_none();
            opened.get_or_insert_with(Instant::now);
            piece
        });
        workers.map_in_order(
            pieces,
            |piece| Decoded::new(piece, packer, keys.as_ref()),
            |decoded| {
                batch.add(decoded, &mut self.limit, &mut self.completed_files)?;
                is_full.set(batch.footprint() >= plan.memory || batch.rows.is_nearly_full());
                Ok(())
            },
        )?;
        Ok((batch, is_last))
    }

    /// Claims the batch's keys and commits it, under new ids until it is not aborted. `None` if it is stale.
    fn commit(&mut self, batch: &mut Batch<S::Rows>) -> Result<Option<Receipt>> {
        let Context { plan, definition, claims, workers, interrupt, watch, .. } = self.context;
        let bytes = self.source.progress();
        let tell = |stage| watch(&Progress { stage, bytes, committed: &self.report });
        tell(Stage::Claiming);
        let mut claimant = BatchClaimant::new(&mut self.sink, &*plan.host.clock, batch.footprint());
        let mut contest = batch.keys.take().map(|keys| Contest::new(keys, Some(workers))).zip(claims.as_ref());
        let mut is_written = vec![true; batch.records];
        if let Some((contest, _)) = &contest {
            contest.repeats.iter().for_each(|repeat| is_written[repeat.row as usize] = false);
        }
        for attempt in 0.. {
            let (rows, forced) = (&mut batch.rows, &batch.forced);
            forced.iter().for_each(|&record| is_written[record] = true);
            let prepare = || {
                if attempt == 0 {
                    rows.retain(&is_written);
                    rows.prepare();
                }
            };
            workers.beside(prepare, || match &mut contest {
                Some((contest, claims)) => claim(contest, claims, &mut claimant, *interrupt, tell),
                None => claimant.sink.begin().map(drop),
            })?;
            if let Some((contest, _)) = &contest {
                is_written.fill(false);
                contest
                    .won
                    .iter()
                    .map(|pick| pick.row as usize)
                    .chain(forced.iter().copied())
                    .for_each(|record| is_written[record] = true);
                rows.retain(&is_written);
            }

            tell(Stage::Writing);
            let (written, rejected) = (is_written.iter().filter(|&&is| is).count() as u64, batch.rejects.len() as u64);
            let counts = Counts {
                read: batch.read(),
                written,
                duplicates: batch.records as u64 - written,
                rejected,
                ..Counts::default()
            };
            let claims_expire =
                if contest.is_some() { clock::after(plan.host.clock.now(), plan.ttl.0) } else { plan.host.clock.now() };
            let (from, to, rejects) = (&self.positions, &batch.positions_after(&is_written), &batch.rejects);
            let read_in_run = self.report.counts.read + counts.read;
            let commit = Commit {
                definition,
                from,
                to,
                rejects,
                counts,
                read_in_run,
                claims_expire,
                workers,
                interrupt: *interrupt,
            };
            match claimant.sink.commit(&batch.rows, &commit)? {
                Committed::Yes(receipt) => {
                    self.positions.extend(to.clone());
                    contest.iter_mut().for_each(|(contest, claims)| contest.finish(claims));
                    return Ok(Some(receipt));
                }
                Committed::Stale => break,
                Committed::Aborted => {
                    claimant.allow_longer();
                    contest.iter_mut().for_each(|(contest, _)| contest.reopen());
                }
            }
        }
        Ok(None)
    }

    fn note(&mut self, receipt: Receipt, batch: Batch<S::Rows>) {
        self.report.counts += receipt.counts;
        self.report.rejects.extend(receipt.rejects);
        self.report.first_reject =
            self.report.first_reject.take().or_else(|| batch.rejects.first().map(rejects::describe));
        batch.warnings.iter().for_each(|warning| log::warn!("{warning}"));
        self.report.warnings.extend(batch.warnings);
        (self.context.watch)(&Progress {
            stage: Stage::Committed,
            bytes: self.source.progress(),
            committed: &self.report,
        });
    }
}

/// Decides every key, and leaves a batch begun. The wait has no limit of its own, since every rival has a deadline.
fn claim<S: Sink>(
    contest: &mut Contest,
    claims: &Setup,
    claimant: &mut BatchClaimant<'_, S>,
    interrupt: Interrupt<'_>,
    tell: impl Fn(Stage),
) -> Result<()> {
    let started = Instant::now();
    while !contest.advance(claims, claimant, interrupt)? {
        tell(Stage::Waiting);
        interrupt.sleep(backoff(started.elapsed()))?;
    }
    if contest.won.is_empty() {
        claimant.sink.begin()?;
    }
    interrupt.check()
}
