"""The same work from Rust, C and Java, and Java's peers.

Each program reads the keys first, and then times its work. `claims` claims and commits them 10,000 at a time. `cells`
gives each key, as a row key, eight cells of eight bytes, and builds the files.
"""

import os
import subprocess

from harness import ROOT, ROUNDS, SERVERS, WORK, compare, java, row, scratch, servers

from .claims import stream

SOURCES, CLASSES = ROOT / "benches/bindings", WORK / "classes"
ROWS, REDIS_KEYS = 1_000_000, 500_000


def build() -> None:
    library = WORK / "c"
    flags = [f"-I{library}/include", f"-L{library}/lib", f"-Wl,-rpath,{library}/lib", "-loncewrite"]
    subprocess.run(["cc", "-O2", SOURCES / "bench.c", *flags, "-o", WORK / "bench-c"], check=True)
    os.environ["CLASSPATH"] = f"{ROOT}/java/target/classes:{CLASSES}"
    for profile, source in [("peers", "Bench.java"), ("hbase", "StoreFilePeer.java")]:
        options = ["-proc:none", "-nowarn", "-d", CLASSES, SOURCES / "Rounds.java", SOURCES / source]
        subprocess.run([SERVERS, "javac", profile, *options], check=True, capture_output=True)


class Work:
    def __init__(self, keys: list[bytes], cells_per_key: int = 1) -> None:
        self.file, self.size, self.written = (
            WORK / f"keys-{len(keys)}",
            len(keys) * cells_per_key,
            len(set(keys)) * cells_per_key,
        )
        self.file.write_bytes(b"\n".join(keys))

    def rate(self, printed: str) -> float:
        seconds, written, *cpu = printed.split()
        assert int(written) == self.written, printed
        self.cpu = sum(map(float, cpu)) / self.size
        return self.size / float(seconds)

    def native(self, program, name: str) -> float:
        return max(
            self.rate(subprocess.check_output([program, name, self.file, scratch()], text=True)) for _ in range(ROUNDS)
        )

    def java(self, name: str, profile: str = "peers", main: str = "Bench") -> float:
        return self.rate(java(profile, "-Xmx8g", main, name, self.file, scratch()))


def run() -> None:
    build()
    keys = stream()[0]
    claims, cells, from_java = Work(keys), Work(keys[:ROWS], 8), {}
    for name, work, label, unit in [
        ("claims", claims, "batch claims", "keys"),
        ("cells", cells, "8 M cells in batches", "cells"),
    ]:
        rust = work.native(ROOT / "target/release/oncewrite-bench", name)
        compare(f"{label}, from C", work.native(WORK / "bench-c", name), "from Rust", rust, unit, 0.8)
        from_java[name] = work.java(name)
        compare(f"{label}, from Java", from_java[name], "from Rust", rust, unit, 0.8)
    compare("batch claims, from Java", from_java["claims"], "RocksDB from Java", claims.java("rocksdb"), "keys", 5)
    peer = cells.java("", "hbase", "StoreFilePeer")
    compare("8 M cells one at a time, from Java", cells.java("puts"), "sorted into `StoreFileWriter`", peer, "cells", 2)

    with servers("redis"):
        work = Work(keys[:REDIS_KEYS])
        peer, peer_cpu = work.java("jedis"), work.cpu
        compare("`setNx` on Redis, from Java", work.java("redis"), "Jedis's pipeline", peer, "keys", 1)
        ours, theirs, ratio = f"{work.cpu * 1e6:.2f} µs a key", f"{peer_cpu * 1e6:.2f} µs", work.cpu / peer_cpu
        row("its client CPU", ours, f"Jedis: {theirs}", f"{ratio:.2f}x", "at most 0.5x", ratio <= 0.5)
