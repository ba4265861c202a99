package io.oncewrite;

import java.util.Map;

/** The size of a store, and what one {@link Claims} has seen. */
public final class Stats extends Result {
  Stats(Map<String, Object> fields) {
    super(fields);
  }

  /** Live claims in all namespaces: counted in a small store, estimated in a large one. */
  public long claims() {
    return count("claims");
  }

  /** The space that the store takes. */
  public long bytes() {
    return count("bytes");
  }

  /** Rows found fresh. */
  public long fresh() {
    return count("fresh");
  }

  /** Rows found to be duplicates. */
  public long duplicates() {
    return count("duplicates");
  }

  /** Rows found busy, or given up on after waiting. */
  public long busy() {
    return count("busy");
  }

  /** Rows skipped for being older than the TTL. */
  public long tooOld() {
    return count("too_old");
  }

  /** Keys that another owner had taken over before their commit. */
  public long fenced() {
    return count("fenced");
  }

  /** Keys that the LRU knew to be committed. */
  public long lruHits() {
    return count("lru_hits");
  }

  /** Keys in the LRU. */
  public long lruEntries() {
    return count("lru_entries");
  }
}
