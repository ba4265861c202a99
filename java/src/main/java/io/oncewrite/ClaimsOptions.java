package io.oncewrite;

import java.nio.file.Path;
import java.time.Duration;

/** Where {@link Claims} are kept, and for how long. A TTL is required. */
public final class ClaimsOptions extends Options<ClaimsOptions> {
  private static final long serialVersionUID = 1L;

  /** What to do with an event older than the TTL, whose claim may be gone although it was written. */
  public enum OnTooOld { REJECT, SKIP, WRITE }

  private ClaimsOptions() {}

  /** A folder, a {@code redis://} URL, or {@code ":memory:"}. */
  public static ClaimsOptions at(String location) {
    return new ClaimsOptions().with("location", location);
  }

  /** A folder. */
  public static ClaimsOptions at(Path folder) {
    return at(folder.toString());
  }

  /** How long a key stays claimed, from first sight. */
  public ClaimsOptions ttl(Duration ttl) {
    return with("ttl", ttl);
  }

  /** Keeps keys claimed for ever. */
  public ClaimsOptions ttlForever() {
    return with("ttl", "forever");
  }

  /** What every key starts with in Redis. With "", the keys of a SET NX service count as committed. */
  public ClaimsOptions prefix(String prefix) {
    return with("prefix", prefix);
  }

  /** Whether to use a Redis that may evict claims, and so let duplicates through. */
  public ClaimsOptions allowEviction(boolean allow) {
    return with("allow_eviction", allow);
  }

  /** Keeps these keys apart from those of other namespaces in the same store. */
  public ClaimsOptions namespace(String namespace) {
    return with("namespace", namespace);
  }

  /** How long the keys of an owner that has stopped renewing stay held. */
  public ClaimsOptions lease(Duration lease) {
    return with("lease", lease);
  }

  /** How long a lease is renewed at most. */
  public ClaimsOptions maxHold(Duration maxHold) {
    return with("max_hold", maxHold);
  }

  /** How long to wait for keys that someone else holds. */
  public ClaimsOptions timeout(Duration timeout) {
    return with("timeout", timeout);
  }

  /** What to do with an event older than the TTL. */
  public ClaimsOptions onTooOld(OnTooOld choice) {
    return with("on_too_old", choice);
  }

  /** How many committed keys to remember in front of Redis. */
  public ClaimsOptions lruSize(int keys) {
    return with("lru_size", keys);
  }

  /** How long to keep trying a Redis that does not answer. */
  public ClaimsOptions serverTimeout(Duration timeout) {
    return with("server_timeout", timeout);
  }
}
