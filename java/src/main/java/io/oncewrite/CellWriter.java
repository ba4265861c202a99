package io.oncewrite;

import java.nio.ByteBuffer;

/** The ways to give a cell. One with no timestamp gets the builder's. */
public abstract class CellWriter {
  private static final long NO_TIMESTAMP = Long.MAX_VALUE;

  final WireWriter encoded = new WireWriter();

  CellWriter() {}

  /** Adds a cell of text. */
  public final void put(String row, String family, String qualifier, String value) {
    add(row, family, qualifier, value, NO_TIMESTAMP);
  }

  /** Adds a cell of text, with its timestamp in milliseconds. */
  public final void put(String row, String family, String qualifier, String value, long timestamp) {
    add(row, family, qualifier, value, timestamp);
  }

  /** Adds a cell under a column with a name in text. */
  public final void put(byte[] row, String family, String qualifier, byte[] value) {
    add(row, family, qualifier, value, NO_TIMESTAMP);
  }

  /** Adds a cell under a column with a name in text, with its timestamp in milliseconds. */
  public final void put(byte[] row, String family, String qualifier, byte[] value, long timestamp) {
    add(row, family, qualifier, value, timestamp);
  }

  /** Adds a cell of bytes. */
  public final void put(byte[] row, byte[] family, byte[] qualifier, byte[] value) {
    add(row, family, qualifier, value, NO_TIMESTAMP);
  }

  /** Adds a cell of bytes, with its timestamp in milliseconds. */
  public final void put(byte[] row, byte[] family, byte[] qualifier, byte[] value, long timestamp) {
    add(row, family, qualifier, value, timestamp);
  }

  /** Adds a cell of two buffers' remaining bytes. */
  public final void put(ByteBuffer row, String family, String qualifier, ByteBuffer value) {
    add(row, family, qualifier, value, NO_TIMESTAMP);
  }

  /** Adds a cell of two buffers' remaining bytes, with its timestamp in milliseconds. */
  public final void put(ByteBuffer row, String family, String qualifier, ByteBuffer value, long timestamp) {
    add(row, family, qualifier, value, timestamp);
  }

  /** Adds a cell from parts of arrays. For Hadoop's {@code Text}, a part is {@code getBytes(), 0, getLength()}. */
  public final void put(byte[] row, int rowOffset, int rowLength, String family, String qualifier,
      byte[] value, int valueOffset, int valueLength) {
    ByteBuffer rowPart = ByteBuffer.wrap(row, rowOffset, rowLength);
    put(rowPart, family, qualifier, ByteBuffer.wrap(value, valueOffset, valueLength));
  }

  void add(Object row, Object family, Object qualifier, Object value, long timestamp) {
    int before = encoded.size();
    try {
      encoded.bytes(row).bytes(family).bytes(qualifier).bytes(value).int64(timestamp);
    } catch (RuntimeException e) {
      encoded.truncate(before);
      throw e;
    }
  }
}
