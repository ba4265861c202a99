package io.oncewrite;

/** Cells for one call of {@link HFileBuilder#putAll}. It is not thread-safe, and can be cleared and used again. */
public final class Cells extends CellWriter {
  /** No cells yet. */
  public Cells() {}

  /** Removes all cells. */
  public void clear() {
    encoded.truncate(0);
  }
}
