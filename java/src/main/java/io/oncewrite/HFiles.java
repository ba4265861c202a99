package io.oncewrite;

import java.nio.file.Path;

/**
 * Folders of HFiles as a pipeline's sink: {@code out/batch-NUMBER-ID/FAMILY/FILE}, with the state in {@code
 * out/_oncewrite}.
 */
public final class HFiles extends FileOptions<HFiles> {
  private static final long serialVersionUID = 1L;

  private HFiles() {}

  /** The row key is a column, or a template such as <code>{device}_{time}</code>. */
  public static HFiles into(Path out, String rowKey) {
    return new HFiles().with("out", out).with("row_key", rowKey);
  }

  /** The column family. */
  public HFiles family(String family) {
    return with("family", family);
  }
}
