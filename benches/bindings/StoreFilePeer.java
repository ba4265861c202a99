import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.io.compress.Compression;
import org.apache.hadoop.hbase.io.hfile.*;
import org.apache.hadoop.hbase.regionserver.*;

/** The cells of parts/bindings.py as KeyValues, sorted on all cores and appended to HBase's writer, with no sync. */
public final class StoreFilePeer {
  private StoreFilePeer() {}

  public static void main(String[] args) throws Exception {
    org.apache.log4j.Logger.getRootLogger().setLevel(org.apache.log4j.Level.ERROR);
    Configuration conf = HBaseConfiguration.create();
    byte[] family = "cf".getBytes();
    byte[][] qualifiers = Arrays.stream(Rounds.QUALIFIERS).map(String::getBytes).toArray(byte[][]::new);
    Rounds.print(args, () -> {}, (rows, folder) -> {
      KeyValue[] cells = new KeyValue[rows.size() * qualifiers.length];
      long now = System.currentTimeMillis(), written = 0;
      Arrays.setAll(cells, i -> {
        byte[] row = rows.get(i / qualifiers.length);
        int c = i % qualifiers.length;
        return new KeyValue(row, 0, row.length, family, 0, family.length, qualifiers[c], 0, qualifiers[c].length, now,
            KeyValue.Type.Put, row, 9 + c, 8);
      });
      Arrays.parallelSort(cells, CellComparator.getInstance());
      HFileContext context = new HFileContextBuilder().withCompression(Compression.Algorithm.SNAPPY).build();
      StoreFileWriter writer = new StoreFileWriter.Builder(conf, CacheConfig.DISABLED, FileSystem.getLocal(conf).getRawFileSystem())
          .withOutputDir(new Path(folder.toString())).withBloomType(BloomType.ROW).withFileContext(context).build();
      for (int i = 0; i < cells.length; i++) {
        if (i > 0 && CellComparator.getInstance().compare(cells[i - 1], cells[i]) == 0) continue;
        writer.append(cells[i]);
        written++;
      }
      writer.close();
      return written;
    });
  }
}
