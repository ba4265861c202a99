package io.oncewrite;

import java.nio.file.Path;
import java.util.Iterator;
import java.util.Map;
import java.util.NoSuchElementException;

/** The cells of one HFile, in order and once through. Every block's checksums are verified as it is read. */
public final class HFileReader implements Iterable<Cell>, AutoCloseable {
  private final Handle handle;
  private WireReader ahead = new WireReader(null);

  private HFileReader(Path file) {
    handle = new Handle(this, Native.call(Native::readerOpen, new WireWriter().bytes(file.toString())));
  }

  /** Opens a file. */
  public static HFileReader open(Path file) {
    return new HFileReader(file);
  }

  /** Checks every checksum of a file, and the order and the count of its cells. Returns the count. */
  public static long verify(Path file) {
    return (Long) Native.call(Native::verify, new WireWriter().bytes(file.toString())).value();
  }

  /** What the file says about itself, under the names of {@code oncewrite hfile info --json}. */
  public Map<String, Object> info() {
    return handle.call(Native::readerInfo, new WireWriter()).fields();
  }

  /** The cells that no iterator has given yet. */
  @Override
  public Iterator<Cell> iterator() {
    return new Iterator<Cell>() {
      @Override
      public boolean hasNext() {
        if (!ahead.hasMore()) {
          ahead = handle.call(Native::readerNext, new WireWriter());
        }
        return ahead.hasMore();
      }

      @Override
      public Cell next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        return new Cell(ahead);
      }
    };
  }

  @Override
  public void close() {
    handle.close();
  }
}
