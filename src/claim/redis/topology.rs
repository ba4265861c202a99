//! Which server is the master of each key: the one given, the one that Sentinel names, or a cluster's.

use std::time::{Duration, Instant};

use redis::{RedisConnectionInfo, Value as Reply};

use super::address::Node;
use super::commands::SLOTS;
use super::connection::{Failure, Pool};
use crate::Error;

/// A master that was replaced while it was up goes on taking writes for a while, and loses them. So Sentinel is asked
/// again this often, and not only when something fails.
const SENTINEL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(super) struct Topology {
    pub(super) masters: Vec<Node>,
    /// For each slot of a cluster, a place in `masters`. Otherwise empty.
    slots: Vec<u16>,
    /// Every node that can be asked again, with the last one that answered first.
    known: Vec<Node>,
    pub(super) good_until: Option<Instant>,
}

impl Topology {
    /// Asks the nodes that are known, one after another, until one answers.
    pub(super) fn discover(pool: &Pool, before: Option<&Self>, timeout: Duration) -> Result<Self, Failure> {
        let mut nodes = before.map(|before| before.known.clone()).unwrap_or_default();
        nodes.extend(
            pool.address.seeds.iter().filter(|seed| before.is_none_or(|before| !before.known.contains(seed))).cloned(),
        );
        let mut failure = Failure::Passing("no Redis server is known".into());
        for node in &nodes {
            let found = match &pool.address.sentinel {
                Some((service, login)) => Self::ask_sentinel(pool, node, service, login, timeout),
                None => Self::ask_server(pool, node, timeout),
            };
            match found {
                Err(passing @ Failure::Passing(_)) => failure = passing,
                settled => return settled,
            }
        }
        Err(failure)
    }

    pub(super) fn is_cluster(&self) -> bool {
        !self.slots.is_empty()
    }

    /// The same, trusted for another interval.
    pub(super) fn extended(&self) -> Self {
        Self { good_until: Some(Instant::now() + SENTINEL_INTERVAL), ..self.clone() }
    }

    /// The place in `masters` of the one that has `slot`.
    pub(super) fn master_of(&self, slot: u16) -> usize {
        self.slots.get(usize::from(slot)).map_or(0, |&master| master.into())
    }

    fn ask_sentinel(
        pool: &Pool,
        sentinel: &Node,
        service: &str,
        login: &RedisConnectionInfo,
        timeout: Duration,
    ) -> Result<Self, Failure> {
        let ask = redis::cmd("SENTINEL").arg("get-master-addr-by-name").arg(service).take();
        let master: Option<(String, u16)> =
            pool.with(sentinel, pool.take_sentinel(sentinel, login, timeout)?, |server| ask.query(server))?;
        let (host, port) = master.ok_or_else(|| {
            Failure::Lasting(Error::usage(format!("the sentinel at {sentinel} knows no such service")))
        })?;
        let good_until = Some(Instant::now() + SENTINEL_INTERVAL);
        Ok(Self { masters: vec![Node { host, port }], slots: Vec::new(), known: vec![sentinel.clone()], good_until })
    }

    fn ask_server(pool: &Pool, node: &Node, timeout: Duration) -> Result<Self, Failure> {
        let ranges: Option<Vec<Vec<Reply>>> =
            pool.with(node, pool.take(node, timeout)?, |server| {
                match redis::cmd("CLUSTER").arg("SLOTS").query(server) {
                    Err(refusal) if matches!(refusal.code(), Some("ERR" | "NOPERM")) => Ok(None),
                    other => other.map(Some),
                }
            })?;
        let mut found =
            Self { masters: vec![node.clone()], slots: Vec::new(), known: vec![node.clone()], good_until: None };
        let Some(ranges) = ranges else {
            if pool.address.seeds.len() > 1 {
                return Err(Failure::Lasting(Error::usage(format!(
                    "Redis at {node} is no cluster, so its URL can name only one host"
                ))));
            }
            return Ok(found);
        };
        (found.masters, found.slots) = (Vec::new(), vec![0; SLOTS]);
        for range in &ranges {
            let [Reply::Int(first), Reply::Int(last), servers @ ..] = range.as_slice() else { continue };
            let servers: Vec<Node> =
                servers.iter().filter_map(described_node).map(|server| server.beside(node)).collect();
            let (Some(master), Some(slots)) = (servers.first(), found.slots.get_mut(*first as usize..=*last as usize))
            else {
                continue;
            };
            slots.fill(place_in(&mut found.masters, master) as u16);
            servers.iter().for_each(|server| _ = place_in(&mut found.known, server));
        }
        if found.masters.is_empty() {
            Err(Failure::Passing(format!("the cluster at {node} serves no slots")))
        } else {
            Ok(found)
        }
    }
}

fn described_node(description: &Reply) -> Option<Node> {
    let [host, Reply::Int(port), ..] = description.as_sequence()? else { return None };
    Some(Node { host: redis::from_redis_value_ref(host).unwrap_or_default(), port: u16::try_from(*port).ok()? })
}

/// The place of `node` in `nodes`, where it is added if need be.
pub(super) fn place_in(nodes: &mut Vec<Node>, node: &Node) -> usize {
    nodes.iter().position(|known| known == node).unwrap_or_else(|| {
        nodes.push(node.clone());
        nodes.len() - 1
    })
}
