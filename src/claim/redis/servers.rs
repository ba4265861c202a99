//! Gets a reply to every command of a pipeline, through broken connections, failovers and moving slots.
//!
//! The crate's cluster client is not used: it fails a whole pipeline for one lost reply, and serves nodes in turn.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::RwLock;
use redis::{Connection, RedisError, RedisResult, Value as Reply};

use super::address::{Address, Node};
use super::commands::Commands;
use super::connection::{Failure, Link, Pool};
use super::topology::{Topology, place_in};
use crate::interrupt::backoff;
use crate::options::ClaimsOptions;
use crate::{Error, Interrupt, Result};

const ASKING: &[u8] = b"*1\r\n$6\r\nASKING\r\n";
/// Enough for a dead connection, a moved slot and a moving key in a row.
const BRIEF_ROUNDS: usize = 4;
/// A wait for a reply cannot be interrupted. Any command can be sent again, so waits start this short, and grow.
const FIRST_WAIT: Duration = Duration::from_secs(1);

/// How long to keep trying.
#[derive(Clone, Copy)]
pub(super) enum Patience<'a> {
    /// For the whole `server_timeout`.
    Full(Interrupt<'a>),
    /// Only at once, for what a lease's end sets right anyway.
    Brief,
}

pub(super) struct Servers {
    pool: Pool,
    topology: RwLock<Arc<Topology>>,
    is_cluster: bool,
    timeout: Duration,
}

/// A command that has no reply yet.
struct Pending {
    index: usize,
    /// Where its key has moved to, while the rest of the slot has not.
    asked_at: Option<Node>,
}

/// What one round has made of the pending commands.
#[derive(Default)]
struct Round {
    again: Vec<Pending>,
    /// Set if the topology may be out of date.
    problem: Option<String>,
}

impl Servers {
    /// Fails at once if a master cannot be reached, or may evict.
    pub(super) fn connect(address: Address, options: &ClaimsOptions) -> Result<Self> {
        let timeout = options.server_timeout.0;
        let pool = Pool::new(address, options.allow_eviction);
        let topology = Arc::new(Topology::discover(&pool, None, timeout / 2)?);
        let servers = Self { pool, is_cluster: topology.is_cluster(), topology: RwLock::new(topology), timeout };
        servers.each_master(|_| Ok(())).map(|()| servers)
    }

    pub(super) fn is_cluster(&self) -> bool {
        self.is_cluster
    }

    pub(super) fn commands(&self) -> Commands {
        Commands::new(self.is_cluster)
    }

    pub(super) fn each_master(&self, mut work: impl FnMut(&mut Connection) -> RedisResult<()>) -> Result<()> {
        let topology = self.rediscover(self.timeout / 2)?;
        topology
            .masters
            .iter()
            .try_for_each(|node| Ok(self.pool.with(node, self.pool.take(node, self.timeout / 2)?, &mut work)?))
    }

    /// The reply to each command. The only error among them is that a key holds no string.
    pub(super) fn run(&self, commands: &Commands, patience: Patience<'_>) -> Result<Vec<Reply>> {
        let mut replies = vec![Reply::Nil; commands.len()];
        let mut round = Round {
            again: (0..commands.len()).map(|index| Pending { index, asked_at: None }).collect(),
            problem: None,
        };
        let started = Instant::now();
        for number in 0.. {
            if round.again.is_empty() {
                break;
            }
            let give_up = match patience {
                Patience::Full(_) => started.elapsed() >= self.timeout,
                Patience::Brief => number == BRIEF_ROUNDS || started.elapsed() >= FIRST_WAIT.min(self.timeout / 2),
            };
            if give_up {
                let problem = round.problem.unwrap_or_else(|| "Redis keeps redirecting".into());
                return Err(Error::storage(format!("{problem}; gave up after {:.1?}", started.elapsed())));
            }
            if let Patience::Full(interrupt) = patience {
                interrupt.sleep(if number < BRIEF_ROUNDS { Duration::ZERO } else { backoff(started.elapsed()) })?;
            }
            let wait = FIRST_WAIT.max(started.elapsed() / 2).min(self.timeout / 2);
            match self.topology(round.problem.is_some(), wait) {
                Ok(topology) => round = self.round(&topology, commands, round.again, &mut replies, wait)?,
                Err(Failure::Passing(problem)) => round.problem = Some(problem),
                Err(Failure::Lasting(error)) => return Err(error),
            }
        }
        Ok(replies)
    }

    fn topology(&self, is_in_doubt: bool, wait: Duration) -> Result<Arc<Topology>, Failure> {
        let known = self.topology.read().clone();
        match known.good_until {
            _ if is_in_doubt => self.rediscover(wait),
            // A master that works is of use while the sentinels are away.
            Some(until) if until < Instant::now() => {
                Ok(self.rediscover(wait).unwrap_or_else(|_| self.keep(known.extended())))
            }
            _ => Ok(known),
        }
    }

    fn rediscover(&self, wait: Duration) -> Result<Arc<Topology>, Failure> {
        let known = self.topology.read().clone();
        Topology::discover(&self.pool, Some(&known), wait).map(|found| self.keep(found))
    }

    fn keep(&self, topology: Topology) -> Arc<Topology> {
        let topology = Arc::new(topology);
        self.topology.write().clone_from(&topology);
        topology
    }

    /// Sends every server its share before reading from any, so that they all work at once.
    fn round(
        &self,
        topology: &Topology,
        commands: &Commands,
        pending: Vec<Pending>,
        replies: &mut [Reply],
        wait: Duration,
    ) -> Result<Round> {
        let (mut nodes, mut shares) = (topology.masters.clone(), Vec::<Vec<Pending>>::new());
        for command in pending {
            let place = command
                .asked_at
                .as_ref()
                .map_or_else(|| topology.master_of(commands.slot(command.index)), |node| place_in(&mut nodes, node));
            shares.resize_with(nodes.len(), Vec::new);
            shares[place].push(command);
        }
        let shares = nodes.iter().zip(shares).filter(|(_, share)| !share.is_empty());
        let _shield = self.pool.shield();
        let sent: Vec<_> = shares.map(|(node, share)| (node, self.send(node, commands, &share, wait), share)).collect();
        let mut round = Round::default();
        for (node, connection, share) in sent {
            let mut unanswered = share.as_slice();
            match connection.and_then(|connection| self.receive(node, connection, &mut unanswered, replies, &mut round))
            {
                Ok(()) => {}
                Err(Failure::Lasting(error)) => return Err(error),
                Err(Failure::Passing(problem)) => {
                    self.pool.discard(node);
                    round
                        .again
                        .extend(unanswered.iter().map(|command| Pending { index: command.index, asked_at: None }));
                    round.problem = Some(problem);
                }
            }
        }
        Ok(round)
    }

    fn send(&self, node: &Node, commands: &Commands, share: &[Pending], wait: Duration) -> Result<Link, Failure> {
        let packed: Cow<'_, [u8]> = if self.is_cluster || share.len() < commands.len() {
            let mut packed = Vec::with_capacity(share.iter().map(|command| commands.packed(command.index).len()).sum());
            for command in share {
                packed.extend_from_slice(if command.asked_at.is_some() { ASKING } else { &[] });
                packed.extend_from_slice(commands.packed(command.index));
            }
            packed.into()
        } else {
            commands.all_packed().into()
        };
        let mut link = self.pool.take(node, wait)?;
        link.connection.send_packed_command(&packed).map(|()| link).map_err(|cause| Failure::of(node, &cause))
    }

    /// Reads the replies, taking each command off `unanswered` as its own comes.
    fn receive(
        &self,
        node: &Node,
        mut link: Link,
        unanswered: &mut &[Pending],
        replies: &mut [Reply],
        round: &mut Round,
    ) -> Result<(), Failure> {
        while let [Pending { index, asked_at }, rest @ ..] = *unanswered {
            let mut next_reply = || link.connection.recv_response().map_err(|cause| Failure::of(node, &cause));
            asked_at.iter().try_for_each(|_| next_reply().map(drop))?;
            match next_reply()? {
                Reply::ServerError(refusal) if refusal.code() != "WRONGTYPE" => {
                    let refusal = RedisError::from(refusal);
                    let target = refusal
                        .redirect_node()
                        .and_then(|(target, _)| Node::parse(target, 0))
                        .map(|target| target.beside(node));
                    if target.is_some() && !self.is_cluster {
                        return Err(Failure::Lasting(Error::usage(format!(
                            "Redis at {node} is part of a cluster: its user needs CLUSTER SLOTS"
                        ))));
                    }
                    let asked_at = target.clone().filter(|_| refusal.code() == Some("ASK"));
                    match target {
                        None => return Err(Failure::of(node, &refusal)),
                        Some(target) if asked_at.is_none() => {
                            round.problem = Some(format!("Redis at {node} redirects to {target}"))
                        }
                        Some(_) => {}
                    }
                    round.again.push(Pending { index: *index, asked_at });
                }
                reply => replies[*index] = reply,
            }
            *unanswered = rest;
        }
        self.pool.give_back(node, link);
        Ok(())
    }
}
