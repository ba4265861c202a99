"""Ten times the main job."""

from harness import best, compare, limit, positions

from .load import ROWS, load, our_load


def run() -> None:
    file, peaks = positions(10 * ROWS), []

    def job(out):
        read, peak = load(file, out)
        peaks.append(peak)
        return read

    ours = 10 * ROWS / best(job, 10 * ROWS, rounds=2)
    compare("`load`, 50 M rows, snappy", ours, "5 M rows", our_load("snappy")[0], "rows", 0.7)
    limit("its peak memory, on a budget of 1,024", max(peaks) / 2**20, 1536, "MiB")
