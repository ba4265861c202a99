package io.oncewrite;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** The keys of one call. Each is copied as it is added. It is not thread-safe, and can be cleared and used again. */
public final class Keys {
  final WireWriter encoded = new WireWriter();
  private int size;

  /** No keys yet. */
  public Keys() {}

  /** Each item is a {@link Key}, or anything that is one part of one. */
  public static Keys of(Iterable<?> items) {
    Keys keys = new Keys();
    items.forEach(keys::addAny);
    return keys;
  }

  /** Each item is a whole key, as in {@link #of(Iterable)}. */
  public static Keys of(Object... items) {
    return of(Arrays.asList(items));
  }

  /** One key, which is some bytes of an array. */
  public static Keys of(byte[] bytes, int offset, int length) {
    return new Keys().add(bytes, offset, length);
  }

  /** Adds a letter, and not its number. */
  public Keys add(char key) {
    return addAny(key);
  }

  /** Adds text. */
  public Keys add(String key) {
    return addAny(key);
  }

  /** Adds a whole array. */
  public Keys add(byte[] key) {
    return addAny(key);
  }

  /** Adds a buffer's remaining bytes. */
  public Keys add(ByteBuffer key) {
    return addAny(key);
  }

  /** Adds a number, which is its decimal text. */
  public Keys add(long key) {
    return addAny(key);
  }

  /** Adds a key that may have several parts, or an event time. */
  public Keys add(Key key) {
    return addAny(key);
  }

  /** Adds some bytes of an array. For Hadoop's {@code Text}, these are {@code getBytes(), 0, getLength()}. */
  public Keys add(byte[] bytes, int offset, int length) {
    return addAny(ByteBuffer.wrap(bytes, offset, length));
  }

  /** How many keys there are. */
  public int size() {
    return size;
  }

  /** Removes all keys. */
  public void clear() {
    encoded.truncate(0);
    size = 0;
  }

  private Keys addAny(Object key) {
    int before = encoded.size();
    try {
      if (key instanceof Key) {
        encoded.raw(((Key) key).encoded, 0, ((Key) key).encoded.length);
      } else {
        encoded.int8(1).field(key);
      }
    } catch (RuntimeException e) {
      encoded.truncate(before);
      throw e;
    }
    size++;
    return this;
  }
}
