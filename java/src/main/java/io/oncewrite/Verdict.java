package io.oncewrite;

/** What a claim found. */
public enum Verdict {
  /** The key is committed, or came earlier in the same call: drop the record. */
  DUPLICATE,
  /** The key is now the caller's: write the record. */
  FRESH,
  /** A live owner holds the key: neither write nor drop the record. */
  BUSY,
  /** The event is older than the TTL, and the options say to skip it. */
  TOO_OLD
}
