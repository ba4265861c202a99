package io.oncewrite;

import java.nio.ByteBuffer;

/**
 * Atomic claims with a TTL. Any number of threads, and of processes, may share one store.
 *
 * <pre>{@code
 * try (Claims claims = Claims.open(ClaimsOptions.at("state/claims").ttl(Duration.ofHours(12)))) {
 *   claims.once("order-1", () -> write(row));
 * }
 * }</pre>
 */
public final class Claims implements AutoCloseable {
  /**
   * A write.
   *
   * @param <E> what it may throw
   */
  @FunctionalInterface
  public interface Write<E extends Exception> {
    /** Writes the record. */
    void run() throws E;
  }

  private final Handle handle;

  private Claims(ClaimsOptions options) {
    handle = new Handle(this, Native.call(Native::claimsOpen, new WireWriter().option(options.values())));
  }

  /** Opens a store, making it if need be. */
  public static Claims open(ClaimsOptions options) {
    return new Claims(options);
  }

  /** Runs the write if the key is fresh, and then commits; if the write throws, releases. Returns whether it ran. */
  public <E extends Exception> boolean once(Key key, Write<E> write) throws E {
    try (Batch batch = claim(new Keys().add(key))) {
      if (batch.isFresh(0)) {
        write.run();
        batch.commit();
      }
      return batch.isFresh(0);
    }
  }

  /** Like {@link #once(Key, Write)}. */
  public <E extends Exception> boolean once(String key, Write<E> write) throws E {
    return once(Key.of(key), write);
  }

  /** Like {@link #once(Key, Write)}. */
  public <E extends Exception> boolean once(byte[] key, Write<E> write) throws E {
    return once(Key.of((Object) key), write);
  }

  /** Like {@link #once(Key, Write)}. */
  public <E extends Exception> boolean once(byte[] bytes, int offset, int length, Write<E> write) throws E {
    return once(Key.of(bytes, offset, length), write);
  }

  /** Like {@link #once(Key, Write)}. */
  public <E extends Exception> boolean once(ByteBuffer key, Write<E> write) throws E {
    return once(Key.of(key), write);
  }

  /** Claims keys, waiting up to the timeout for those that others hold. Write the fresh ones, and then commit. */
  public Batch claim(Keys keys) {
    return new Batch(handle.call(Native::claim, keys.encoded));
  }

  /** Like {@link #claim}, but it never waits: the keys that others hold are {@link Verdict#BUSY}. */
  public Batch tryClaim(Keys keys) {
    return new Batch(handle.call(Native::tryClaim, keys.encoded));
  }

  /** Claims and commits keys in one step, and says for each whether it was fresh. A write that then fails is lost. */
  public boolean[] setNx(Keys keys) {
    return handle.call(Native::setNx, keys.encoded).flags();
  }

  /** Like {@link #setNx(Keys)}, for one key. */
  public boolean setNx(Key key) {
    return setNx(new Keys().add(key))[0];
  }

  /** Like {@link #setNx(Keys)}, for one key. */
  public boolean setNx(String key) {
    return setNx(new Keys().add(key))[0];
  }

  /** Says for each key whether it is committed, and claims nothing. */
  public boolean[] seen(Keys keys) {
    return handle.call(Native::seen, keys.encoded).flags();
  }

  /** Makes committed keys fresh again, as after a bad load. Returns how many were committed. */
  public long forget(Keys keys) {
    return (Long) handle.call(Native::forget, keys.encoded).value();
  }

  /** The size of the store, and what this object has seen. */
  public Stats stats() {
    return new Stats(handle.call(Native::stats, new WireWriter()).fields());
  }

  /** Lets go of the store. Batches that are open can still be committed. */
  @Override
  public void close() {
    handle.close();
  }
}
