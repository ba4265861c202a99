"""Durable claims in a folder, from Python."""

import functools
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
from baselines import claims as peers
from harness import best, compare

import oncewrite as ow

KEYS = 2_000_000
SINGLE_KEYS = 16_000


def claim_batches(claims: ow.Claims, keys) -> int:
    fresh = 0
    for some in peers.batches(keys):
        with claims.claim_many(some) as batch:
            fresh += sum(batch.fresh)
    return fresh


def claim_each(claims: ow.Claims, keys) -> int:
    count = 0
    for key in keys:
        with claims.claim(key) as fresh:
            count += fresh
    return count


@functools.cache
def stream() -> tuple[list[bytes], int]:
    """The keys, and how many of them are distinct."""
    keys = peers.stream(KEYS)
    return keys, len(set(keys))


def batch_rate(keys) -> float:
    def job(folder):
        with ow.Claims(folder, ttl=peers.TTL) as claims:
            return claim_batches(claims, keys)

    return KEYS / best(job, stream()[1], rounds=5)


def single_rate(keys: list[bytes], threads: int) -> float:
    def job(folder):
        with ow.Claims(folder, ttl=peers.TTL) as claims, ThreadPoolExecutor(threads) as pool:
            return sum(pool.map(lambda first: claim_each(claims, keys[first::threads]), range(threads)))

    return len(keys) / best(job, len(keys))


def run() -> None:
    keys, distinct = stream()
    from_lists = batch_rate(keys)
    for name, peer, target in [("RocksDB", peers.rocksdb, 12), ("LMDB", peers.lightning, None)]:
        seconds = best(functools.partial(peer, keys), distinct, rounds=2)
        compare("`claim_many`, 2 M keys in lists of 10,000", from_lists, name, KEYS / seconds, "keys", target)
    compare("the same from an Arrow column", batch_rate(pa.array(keys)), "from lists", from_lists, "keys", 1)

    # Distinct keys, so that each one needs its sync.
    few = list(dict.fromkeys(keys))[:SINGLE_KEYS]
    sqlite = len(few) / best(lambda folder: peers.sqlite(few, folder, size=1), len(few))
    compare("`claim` and its commit, one at a time", single_rate(few, 1), "SQLite", sqlite, "keys", 1)
    compare("the same from 16 threads", single_rate(few, 16), "SQLite", sqlite, "keys", 4)
