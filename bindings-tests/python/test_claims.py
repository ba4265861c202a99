"""What Python adds to claims: its values, blocks, threads, forks and event loops. The core's suite has the rest."""

import asyncio
import datetime as dt
import fcntl
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import in_child, raises

import oncewrite as ow

MOMENT = dt.datetime(2027, 1, 2, 3, 4, 5, 678_000, dt.timezone.utc)


@pytest.fixture(params=["folder", "redis"])
def location(request, tmp_path):
    return str(tmp_path / "claims") if request.param == "folder" else request.getfixturevalue("server").url


@pytest.fixture
def claims(location):
    with ow.Claims(location, ttl="12h") as claims:
        yield claims


def is_free(claims, key):
    with claims.try_claim_many([key]) as batch:
        batch.abandon()
        return batch.fresh[0]


def test_a_block_commits_unless_it_raises(claims):
    with pytest.raises(KeyError), claims.claim("a") as fresh:
        assert fresh is True
        raise KeyError
    with claims.claim_many(["a", "b", "a", "c"]) as batch:
        assert batch.fresh == [True, True, False, True]
        assert batch.release([2]) == [0, 2]
    with claims.claim("b") as fresh:
        assert fresh is False
    assert claims.set_nx("a") is True
    assert claims.set_nx_many(iter(["a", "d"])) == [False, True]
    assert claims.forget(["a", "z"]) == 1
    assert claims.seen(["a", "b"]) == [False, True]
    assert claims.stats().claims == 3


def test_the_non_waiting_form_gives_verdicts(claims):
    with claims.claim("held"), claims.try_claim_many(["held", "a", "a"]) as batch:
        assert batch.verdicts == [ow.Verdict.BUSY, ow.Verdict.FRESH, ow.Verdict.DUPLICATE]
        assert list(map(bool, batch.verdicts)) == batch.fresh


@pytest.mark.parametrize(
    "spellings",
    [
        [42, "42", b"42", bytearray(b"42"), np.int32(42), (42,), pa.array([42], pa.uint8()), pl.Series(["42"])],
        [2**70, str(2**70)],
        [
            ("é", 1),
            pd.DataFrame({"a": ["é"], "b": [1]}, index=["x"]),
            ("é".encode(), "1"),
            pa.table({"a": ["é"], "b": [1]}),
            pl.DataFrame({"a": ["é"], "b": [1]}),
        ],
        [MOMENT, pd.Timestamp(MOMENT).tz_convert("Asia/Tokyo"), pa.array([MOMENT], pa.timestamp("ms", "UTC"))],
        [dt.date(2027, 1, 2), pd.Series([dt.date(2027, 1, 2)])],
        [
            uuid.UUID(int=1),
            pd.Series([uuid.UUID(int=1)]),
            str(uuid.UUID(int=1)),
            pa.chunked_array([[], [str(uuid.UUID(int=1))]], pa.large_string()),
        ],
    ],
)
def test_one_value_is_one_key_however_it_comes(spellings):
    claims = ow.Claims(":memory:", ttl="forever")
    is_column = [hasattr(key, "__arrow_c_stream__") or hasattr(key, "__arrow_c_array__") for key in spellings]
    verdicts = [claims.set_nx_many(key if column else [key]) for key, column in zip(spellings, is_column, strict=True)]
    assert verdicts == [[True]] + [[False]] * (len(spellings) - 1)
    assert claims.set_nx_many(["042", ("4", "2")]) == [True, True]


@pytest.mark.parametrize(
    "keys",
    [
        *(
            [key]
            for key in (None, "", 1.0, object(), (), ("a", ""), ("a", ("b",)), ["a"], "\ud800", pd.NaT, np.zeros(2))
        ),
        *("abc", b"abc", 7, pa.array(["a", None]), pa.array([1.0]), pl.Series([None], dtype=pl.Int8)),
    ],
)
def test_what_makes_no_key_is_refused(keys):
    with pytest.raises(ow.UsageError):
        ow.Claims(":memory:", ttl=60).claim_many(keys)


@pytest.mark.parametrize("ttl", [None, 0, -1, "12", "soon", float("nan"), True, object()])
def test_a_wrong_ttl_is_refused(ttl):
    with pytest.raises(ow.UsageError, match="option"):
        ow.Claims(":memory:", ttl=ttl)


def test_misuse_is_an_error_and_not_a_verdict():
    claims = ow.Claims(":memory:", ttl=dt.timedelta(hours=1))
    claim = claims.claim("a")
    with claim, claims.claim_many(["b"]) as batch, pytest.raises(ow.UsageError, match="mask"):
        batch.release([True])
    with pytest.raises(ow.UsageError, match="0 event times"):
        claims.set_nx_many(["c"], event_times=[])
    for misuse in (lambda: bool(claim), claim.__enter__, lambda: pickle.dumps(claims)):
        with pytest.raises(ow.UsageError) as raised:
            misuse()
    assert type(pickle.loads(pickle.dumps(raised.value))) is ow.UsageError
    assert in_child(lambda: raises(ow.UsageError, claims.set_nx, "b"))
    claims.close()
    with pytest.raises(ow.UsageError, match="closed"):
        claims.set_nx("b")


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_claim_rows_gives_the_fresh_rows_in_the_same_type(make):
    claims = ow.Claims(":memory:", ttl="1h")
    frame = make({"id": [1, 2, 1, 3], "part": ["a", "a", "a", "b"], "nested": [[1], [2], [3], [4]]})
    claims.set_nx((2, "a"))
    with claims.claim_rows(frame, key=["id", "part"]) as new:
        assert type(new) is type(frame)
        assert pa.table(new)["nested"].to_pylist() == [[1], [4]]
    with claims.claim_rows(frame, key=["id", "part"]) as new, claims.claim_rows(new, key="id") as none:
        assert len(new) == len(none) == 0


def test_event_times_are_numbers_in_a_unit_or_times_with_a_zone():
    claims, now = ow.Claims(":memory:", ttl="1h", time_unit="ms", on_too_old="skip"), dt.datetime.now(dt.timezone.utc)
    times = [now, now - dt.timedelta(hours=2)]
    for number, given in enumerate([times, pa.array(times), [int(at.timestamp() * 1000) for at in times]]):
        with claims.claim_many([(number, 1), (number, 2)], event_times=given) as batch:
            assert batch.verdicts == [ow.Verdict.FRESH, ow.Verdict.TOO_OLD]
    with claims.claim_rows(pd.DataFrame({"id": [1, 2], "at": times}), key="id", event_time="at") as new:
        assert list(new["id"]) == [1]
    with pytest.raises(ow.UsageError, match="zone"):
        claims.claim("a", event_time=dt.datetime.now())
    with pytest.raises(ow.InputError, match="ahead"):
        claims.set_nx("a", event_time=time.time_ns())


def test_once_runs_a_function_once_for_each_key(claims):
    @claims.once(key=lambda order, fail=False: order["id"])
    def write(order, fail=False):
        if fail:
            raise KeyError
        return order["id"]

    @claims.once(key="name")
    async def send(body, name="default"):
        return body

    with pytest.raises(KeyError):
        write({"id": 1}, fail=True)
    assert [write({"id": 1}), write({"id": 1})] == [1, None]
    assert [asyncio.run(call) for call in (send(1), send(2, name="default"), send(3, "other"))] == [1, None, 3]
    with pytest.raises(ow.UsageError, match="generator"):
        claims.once(key="key")(lambda key: (yield))
    with pytest.raises(ow.UsageError, match="coroutine"):
        claims.once(key="key")(lambda key: send(key, "late"))("not written")
    assert is_free(claims, "not written")


def test_many_tasks_wait_without_blocking_the_loop_or_its_threads(claims):
    async def write():
        async with claims.claim("a") as fresh:
            await asyncio.sleep(0.05 * fresh)
            return fresh

    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        return await asyncio.gather(*(write() for _ in range(50)))

    assert sum(asyncio.run(main())) == 1


@pytest.mark.parametrize("other", ["free", "held"])
def test_a_cancellation_at_any_moment_releases(claims, other):
    async def write():
        async with claims.claim_many(["a", other]):
            await asyncio.Event().wait()

    async def main():
        for turns in range(30):
            task = asyncio.create_task(write())
            for _ in range(turns):
                await asyncio.sleep(0.0001 * (turns > 20))
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert is_free(claims, "a")

    with claims.claim("held"):
        asyncio.run(main())


def test_a_waiting_thread_lets_others_run(claims):
    with ThreadPoolExecutor() as pool:
        with claims.claim("a"):
            waiter = pool.submit(claims.set_nx, "a")
            time.sleep(0.1)
        assert waiter.result() is False


def test_ctrl_c_ends_a_wait(location):
    claims = ow.Claims(location, ttl="1h", timeout="forever")
    with claims.claim("a"):
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            claims.set_nx_many(["a", "b"])
    assert is_free(claims, "b")


def test_ctrl_c_ends_the_wait_for_a_folder_that_another_process_keeps_locked(tmp_path):
    claims = ow.Claims(tmp_path, ttl="1h")
    with open(tmp_path / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            claims.set_nx("a")
    assert claims.set_nx("a")


def test_a_forked_child_claims_for_itself_and_leaves_inherited_batches_alone(claims):
    def child():
        claim.__exit__(None)
        assert raises(ow.UsageError, batch.commit)
        batch.abandon()
        return claims.set_nx("child") and not is_free(claims, "parent") and claims.seen(["parent"]) == [False]

    claim = claims.claim_many(["parent"])
    with claim as batch:
        assert in_child(child)
    assert claims.seen(["parent", "child"]) == [True, True]


def count_fresh(claims):
    fresh = 0
    for first in range(0, 20_000, 100):
        with claims.claim_many(range(first, first + 100)) as batch:
            fresh += sum(batch.fresh)
    return fresh


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_share_pickled_claims(claims, method):
    with multiprocessing.get_context(method).Pool(3) as pool:
        assert sum(pool.map(count_fresh, [claims] * 3, chunksize=1)) == 20_000


def start_owner(location, lease):
    """A process that holds the key "a" until it reads a line, and then says how its commit went."""
    program = """if True:
        import sys, oncewrite as ow
        try:
            with ow.Claims(sys.argv[1], ttl="1h", lease=sys.argv[2]).claim("a"):
                input("held\\n")
        except ow.Fenced:
            print("fenced")
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    owner = subprocess.Popen([sys.executable, "-uc", program, location, lease], text=True, **pipes)
    assert owner.stdout.readline() == "held\n"
    return owner


def test_a_killed_owner_is_taken_over(claims, location):
    # In a folder that happens at once, so the lease may be longer than the wait.
    owner = start_owner(location, "1s" if "://" in location else "1h")
    assert not is_free(claims, "a")
    owner.kill()
    owner.communicate()
    assert claims.set_nx("a")


def test_a_frozen_owner_is_taken_over_and_told_so_when_it_wakes(claims, location):
    owner = start_owner(location, "1s")
    owner.send_signal(signal.SIGSTOP)
    assert claims.set_nx("a")
    owner.send_signal(signal.SIGCONT)
    assert owner.communicate("\n")[0] == "fenced\n"
