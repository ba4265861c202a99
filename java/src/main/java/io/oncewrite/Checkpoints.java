package io.oncewrite;

import java.nio.file.Path;
import java.util.Map;

/** For each partition, the <b>next</b> offset to read. Threads, and the processes of one host, may share one folder. */
public final class Checkpoints implements AutoCloseable {
  private final Handle handle;

  private Checkpoints(Path folder) {
    handle = new Handle(this, Native.call(Native::checkpointsOpen, new WireWriter().bytes(folder.toString())));
  }

  /** Opens the checkpoints in a folder, making it if need be. */
  public static Checkpoints open(Path folder) {
    return new Checkpoints(folder);
  }

  /** The offsets of all partitions that were ever committed. */
  public Map<Partition, Long> load() {
    return handle.call(Native::checkpointsLoad, new WireWriter()).offsets();
  }

  /** Stores offsets durably, all or none. Other partitions stay as they are. */
  public void commit(Map<Partition, Long> offsets) {
    handle.call(Native::checkpointsCommit, new WireWriter().offsets(offsets));
  }

  /**
   * Like {@link #commit(Map)}, but throws {@link ConflictException} unless each of these partitions still has the
   * offset that {@code expected} gives it, or has none where that gives none.
   */
  public void commit(Map<Partition, Long> offsets, Map<Partition, Long> expected) {
    handle.call(Native::checkpointsCommit, new WireWriter().offsets(offsets).offsets(expected));
  }

  @Override
  public void close() {
    handle.close();
  }
}
