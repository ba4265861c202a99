package io.oncewrite;

import java.util.Arrays;
import java.util.List;

/** The verdicts of one claim, and the lease on its fresh keys. Closing it without a {@link #commit} releases them. */
public final class Batch implements AutoCloseable {
  private static final Verdict[] VERDICTS = Verdict.values();

  private final Handle handle;
  private final byte[] verdicts;

  Batch(WireReader reply) {
    handle = new Handle(this, reply);
    verdicts = reply.rest();
  }

  /** How many keys were given. */
  public int size() {
    return verdicts.length;
  }

  /** What the claim found for the key at this place. */
  public Verdict verdict(int row) {
    return VERDICTS[verdicts[row]];
  }

  /** Whether the caller is to write the record at this place. */
  public boolean isFresh(int row) {
    return verdict(row) == Verdict.FRESH;
  }

  /** Frees the keys of these rows, whose writes failed. Returns every row that carries one, repeats included. */
  public int[] release(int... rows) {
    WireWriter request = new WireWriter().int32(rows.length);
    Arrays.stream(rows).forEach(request::int32);
    List<?> released = (List<?>) handle.call(Native::batchRelease, request).value();
    return released.stream().mapToInt(row -> ((Long) row).intValue()).toArray();
  }

  /** Records, durably, that the fresh keys were written. After a {@link StorageException} it may be tried again. */
  public void commit() {
    handle.call(Native::batchCommit, new WireWriter());
  }

  @Override
  public void close() {
    handle.close();
  }
}
