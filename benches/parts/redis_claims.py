"""Claims in Redis, from Python. Each round starts with an empty server and an empty LRU."""

import subprocess
import time

import redis
from baselines import claims as peers
from harness import ROUNDS, compare, servers

import oncewrite as ow

from .claims import claim_batches, claim_each

PORT = 26379
KEYS, SINGLE_KEYS, CACHED_KEYS = 500_000, 20_000, 500_000


def rate(work, keys) -> float:
    """Keys a second in the quickest round. `work` gets a redis-py client and a Claims, and counts the fresh keys."""
    client, times, distinct = redis.Redis("127.0.0.1", PORT), [], len(set(keys))
    for _ in range(ROUNDS):
        client.flushall()
        with ow.Claims(f"redis://127.0.0.1:{PORT}", ttl=peers.TTL) as claims:
            start = time.perf_counter()
            assert work(client, claims, keys) == distinct
            times.append(time.perf_counter() - start)
    return len(keys) / min(times)


def set_nx_batches(_, claims, keys) -> int:
    return sum(sum(claims.set_nx_many(some)) for some in peers.batches(keys))


def redis_benchmark() -> float:
    redis.Redis("127.0.0.1", PORT).flushall()
    options = f"-h 127.0.0.1 -p {PORT} -c 1 -P 1000 -n {KEYS} -r 2000000000 --csv"
    command = f"redis-benchmark {options} set position-__rand_int__-1700000000000 1 nx ex {peers.TTL}"
    printed = subprocess.run(command.split(), capture_output=True, text=True, check=True).stdout
    return float(printed.splitlines()[-1].split(",")[1].strip('"'))


def cached_rate(keys) -> float:
    with ow.Claims(f"redis://127.0.0.1:{PORT}", ttl=peers.TTL) as claims:
        claims.set_nx_many(keys)
        repeats, times = keys * (CACHED_KEYS // len(keys)), []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            assert not any(map(claims.set_nx, repeats))
            times.append(time.perf_counter() - start)
    return len(repeats) / min(times)


def run() -> None:
    keys = peers.stream(KEYS)
    # With no repeats every key goes to the server, as in redis-benchmark.
    distinct = list(dict.fromkeys(peers.stream(KEYS * 13 // 10)))[:KEYS]
    few = distinct[:SINGLE_KEYS]
    with servers("redis"):
        pipeline = rate(lambda client, _, keys: peers.redis_pipeline(keys, client), keys)
        compare("`set_nx_many` on Redis", rate(set_nx_batches, keys), "redis-py's pipeline", pipeline, "keys", 4)
        fastest = max(redis_benchmark() for _ in range(ROUNDS))
        compare("the same with no repeats", rate(set_nx_batches, distinct), "redis-benchmark", fastest, "keys", 0.8)
        ours = rate(lambda _, claims, keys: claim_batches(claims, keys), keys)
        compare("`claim_many` and its commit on Redis", ours, "redis-py's pipeline", pipeline, "keys", 2)

        peer = rate(lambda client, _, keys: peers.redis_get_then_set(keys, client), few)
        ours = rate(lambda _, claims, keys: claim_each(claims, keys), few)
        compare("`claim` and its commit on Redis, one at a time", ours, "redis-py's GET and SET NX", peer, "keys", 1.5)
        round_trip = rate(lambda client, _, keys: peers.redis_one(keys, client), few)
        compare("`set_nx` of a duplicate in the LRU", cached_rate(few), "redis-py's SET NX", round_trip, "keys", 100)
