package io.oncewrite;

import java.nio.file.Path;
import java.time.Duration;

/** Everything about a {@link Pipeline} but its source and its sink. */
public final class PipelineOptions extends Options<PipelineOptions> {
  private static final long serialVersionUID = 1L;

  private PipelineOptions() {}

  /** What makes two records the same event: columns, a template, or {@code "*"} for the whole record. */
  public static PipelineOptions key(String... columns) {
    return new PipelineOptions().withAll("key", columns);
  }

  /** Writes every record. */
  public static PipelineOptions noDedup() {
    return new PipelineOptions().with("key", null);
  }

  /** How long a key stays claimed, from first sight. */
  public PipelineOptions ttl(Duration ttl) {
    return with("ttl", ttl);
  }

  /** Keeps keys claimed for ever. */
  public PipelineOptions ttlForever() {
    return with("ttl", "forever");
  }

  /** What every key starts with in Redis. With "", the keys of a SET NX service count as committed. */
  public PipelineOptions prefix(String prefix) {
    return with("prefix", prefix);
  }

  /** Whether to use a Redis that may evict claims, and so let duplicates through. */
  public PipelineOptions allowEviction(boolean allow) {
    return with("allow_eviction", allow);
  }

  /** A folder or a {@code redis://} URL. By default, a folder beside the sink's state. */
  public PipelineOptions claims(String location) {
    return with("claims", location);
  }

  /** A folder for what the sink cannot hold. A function needs one. */
  public PipelineOptions state(Path folder) {
    return with("state", folder);
  }

  /** How much memory a batch may take, outside the Java heap. */
  public PipelineOptions memory(long bytes) {
    return with("memory", bytes);
  }

  /** How long a batch of {@link Rows} stays open. */
  public PipelineOptions batchAge(Duration age) {
    return with("batch_age", age);
  }

  /** Stops the run past this many rejected records. */
  public PipelineOptions maxRejected(long records) {
    return with("max_rejected", records);
  }

  /** Stops the run past this many rejected records in a hundred. */
  public PipelineOptions maxRejectedPercent(double percent) {
    return with("max_rejected", percent + "%");
  }
}
