package io.oncewrite;

import java.util.Arrays;

/**
 * How HFiles are cut and stored.
 *
 * @param <T> the subclass
 */
public abstract class FileOptions<T extends FileOptions<T>> extends Options<T> {
  private static final long serialVersionUID = 1L;

  FileOptions() {}

  /** The codec of the blocks. */
  public T compression(Compression compression) {
    return with("compression", compression);
  }

  /** The first row key of each region but the first. No file spans two regions. */
  public T splitKeys(byte[]... keys) {
    return withAll("split_keys", Arrays.stream(keys).map(byte[]::clone).toArray());
  }

  /** The size of a block before compression. */
  public T blockSize(long bytes) {
    return with("block_size", bytes);
  }

  /** A new file starts, between two rows, before the data would pass this size. */
  public T maxFileSize(long bytes) {
    return with("max_file_size", bytes);
  }
}
