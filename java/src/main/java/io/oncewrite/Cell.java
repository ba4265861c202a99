package io.oncewrite;

/** One value of an HFile, and where it stands in the table. Its arrays are its own, and are not copied again. */
public final class Cell {
  private final byte[] row;
  private final byte[] family;
  private final byte[] qualifier;
  private final byte[] value;
  private final long timestamp;
  private final byte type;

  Cell(WireReader cells) {
    row = cells.bytes();
    family = cells.bytes();
    qualifier = cells.bytes();
    value = cells.bytes();
    timestamp = cells.int64();
    type = cells.int8();
  }

  /** The row key. */
  public byte[] row() {
    return row;
  }

  /** The column family. */
  public byte[] family() {
    return family;
  }

  /** The column within the family. */
  public byte[] qualifier() {
    return qualifier;
  }

  /** The value. */
  public byte[] value() {
    return value;
  }

  /** Milliseconds since the Unix epoch, by convention. */
  public long timestamp() {
    return timestamp;
  }

  /** HBase's code for the type, which is 4 for a Put. */
  public byte type() {
    return type;
  }
}
