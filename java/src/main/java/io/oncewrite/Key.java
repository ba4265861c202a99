package io.oncewrite;

import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Arrays;

/** One key, copied from where it was given. The number 42, the text "42" and its bytes are the same key. */
public final class Key {
  private static final int MOST_PARTS = 255;

  final byte[] encoded;

  private Key(WireWriter encoded) {
    this.encoded = encoded.toByteArray();
  }

  /** Some bytes of an array. For Hadoop's {@code Text}, these are {@code getBytes(), 0, getLength()}. */
  public static Key of(byte[] bytes, int offset, int length) {
    return of(ByteBuffer.wrap(bytes, offset, length));
  }

  /**
   * A key of one or more parts, each a String, a byte[], a ByteBuffer, a whole number, a BigDecimal, a UUID, or a date
   * or a time of {@code java.time}. No two lists of parts collide.
   */
  public static Key of(Object... parts) {
    if (parts.length == 0 || parts.length > MOST_PARTS) {
      throw new UsageException("a key has 1 to " + MOST_PARTS + " parts");
    }
    WireWriter encoded = new WireWriter().int8(parts.length);
    Arrays.stream(parts).forEach(encoded::field);
    return new Key(encoded);
  }

  /** The same key with its event's time, which lets a claim refuse an event older than the TTL. */
  public Key at(Instant eventTime) {
    return new Key(new WireWriter().raw(encoded, 0, encoded.length).int8(0).int64(eventTime.toEpochMilli()));
  }
}
