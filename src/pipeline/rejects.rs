//! When rejects mean that an option is wrong, and not that some rows are bad.

use crate::options::MaxRejected;
use crate::record::Reject;
use crate::source::Advance;
use crate::{Error, Result};

/// By default a run stops only past both of these.
const FEW_RECORDS: u64 = 100;
const FEW_PERCENT: f64 = 10.0;

pub(super) struct RejectLimit {
    given: Option<MaxRejected>,
    /// While a file that is read from its start has had no good record: `Some`, with its first reject once it has one.
    all_rejected: Option<Option<String>>,
}

impl RejectLimit {
    pub(super) fn new(given: Option<MaxRejected>) -> Self {
        Self { given, all_rejected: None }
    }

    /// Follows a file piece by piece, and fails at its end if all its records were rejected.
    pub(super) fn check_file(&mut self, piece: &Advance, good: usize, rejects: &[Reject]) -> Result<()> {
        if piece.starts_file && self.given.is_none() {
            self.all_rejected = Some(None);
        }
        self.all_rejected.take_if(|_| good > 0);
        // A half-written record says nothing about the options.
        if let (Some(first @ None), false) = (&mut self.all_rejected, piece.is_cut) {
            *first = rejects.first().map(describe);
        }
        match self.all_rejected.take_if(|_| piece.ends_file).flatten() {
            Some(first) => Err(stop("every record of a file was rejected", &first)),
            None => Ok(()),
        }
    }

    /// Fails if this is all that a source with no files had, and none of it was good.
    pub(super) fn check_rows(&self, good: usize, rejects: &[Reject]) -> Result<()> {
        match rejects.first().filter(|_| good == 0 && self.given.is_none()) {
            Some(first) => Err(stop("every row was rejected", &describe(first))),
            None => Ok(()),
        }
    }

    /// Fails if a run that has rejected this many of the records it read must not commit `batch`.
    pub(super) fn check_run(&self, rejected: u64, read: u64, batch: &[Reject]) -> Result<()> {
        let is_over = |percent: f64| rejected as f64 * 100.0 > percent * read as f64;
        let is_too_many = match self.given {
            None => rejected > FEW_RECORDS && is_over(FEW_PERCENT),
            Some(MaxRejected::Records(most)) => rejected > most,
            Some(MaxRejected::Percent(most)) => is_over(most),
        };
        match batch.first().filter(|_| is_too_many) {
            Some(first) => Err(stop(&format!("{rejected} of {read} records were rejected"), &describe(first))),
            None => Ok(()),
        }
    }
}

pub(super) fn describe(reject: &Reject) -> String {
    format!("{}: {}", reject.place, reject.reason)
}

fn stop(problem: &str, first: &str) -> Error {
    Error::input(format!(
        "{problem}, so the run stopped before committing them. The first is {first}. If the options are right, raise `max_rejected`"
    ))
}
