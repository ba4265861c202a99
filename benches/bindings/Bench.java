import io.oncewrite.*;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.*;
import org.rocksdb.*;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.params.SetParams;

/** The work of parts/bindings.py from Java, with oncewrite and with its peers. usage: Bench WORK KEYS_FILE FOLDER */
public final class Bench {
  static final int BATCH = 10_000;
  static final Duration TTL = Duration.ofHours(12);

  private Bench() {}

  public static void main(String[] args) throws Exception {
    Rounds.print(args, args[0].endsWith("edis") ? Bench::emptyRedis : () -> {}, switch (args[0]) {
      case "claims" -> Bench::claims;
      case "cells" -> (rows, folder) -> build(rows, folder, true);
      case "puts" -> (rows, folder) -> build(rows, folder, false);
      case "redis" -> (keys, folder) -> redis(keys);
      case "rocksdb" -> Bench::rocksdb;
      case "jedis" -> (keys, folder) -> jedis(keys);
      default -> throw new IllegalArgumentException(args[0]);
    });
  }

  static List<List<byte[]>> batches(List<byte[]> keys, int size) {
    List<List<byte[]>> batches = new ArrayList<>();
    for (int first = 0; first < keys.size(); first += size) {
      batches.add(keys.subList(first, Math.min(keys.size(), first + size)));
    }
    return batches;
  }

  static Keys refill(Keys keys, List<byte[]> with) {
    keys.clear();
    for (byte[] key : with) keys.add(key);
    return keys;
  }

  static long claims(List<byte[]> all, Path folder) {
    long fresh = 0;
    Keys keys = new Keys();
    try (Claims claims = Claims.open(ClaimsOptions.at(folder).ttl(TTL))) {
      for (List<byte[]> some : batches(all, BATCH)) {
        try (Batch batch = claims.claim(refill(keys, some))) {
          for (int row = 0; row < batch.size(); row++) fresh += batch.isFresh(row) ? 1 : 0;
          batch.commit();
        }
      }
    }
    return fresh;
  }

  static long build(List<byte[]> rows, Path folder, boolean inBatches) {
    byte[] family = "cf".getBytes(), value = new byte[8];
    byte[][] qualifiers = Arrays.stream(Rounds.QUALIFIERS).map(String::getBytes).toArray(byte[][]::new);
    Cells cells = new Cells();
    try (HFileBuilder builder = HFileBuilder.open(BuilderOptions.into(folder))) {
      CellWriter out = inBatches ? cells : builder;
      for (List<byte[]> some : batches(rows, 100)) {
        for (byte[] row : some) {
          for (int c = 0; c < qualifiers.length; c++) {
            System.arraycopy(row, 9 + c, value, 0, 8);
            out.put(row, family, qualifiers[c], value);
          }
        }
        builder.putAll(cells);
        cells.clear();
      }
      return builder.finish().cells();
    }
  }

  static long rocksdb(List<byte[]> all, Path folder) throws RocksDBException {
    long fresh = 0;
    RocksDB.loadLibrary();
    BlockBasedTableConfig table = new BlockBasedTableConfig().setFilterPolicy(new BloomFilter(10, false));
    try (org.rocksdb.Options options = new org.rocksdb.Options().setCreateIfMissing(true).setTableFormatConfig(table);
        RocksDB db = RocksDB.open(options, folder.toString());
        WriteOptions synced = new WriteOptions().setSync(true)) {
      for (List<byte[]> some : batches(all, BATCH)) {
        List<byte[]> keys = some.stream().map(ByteBuffer::wrap).distinct().map(ByteBuffer::array).toList();
        List<byte[]> found = db.multiGetAsList(keys);
        try (WriteBatch writes = new WriteBatch()) {
          for (int i = 0; i < keys.size(); i++) {
            if (found.get(i) == null) writes.put(keys.get(i), new byte[8]);
          }
          fresh += writes.count();
          db.write(synced, writes);
        }
      }
    }
    return fresh;
  }

  static void emptyRedis() {
    try (Jedis jedis = new Jedis("127.0.0.1", 26379)) {
      jedis.flushAll();
    }
  }

  static long redis(List<byte[]> all) {
    long fresh = 0;
    Keys keys = new Keys();
    try (Claims claims = Claims.open(ClaimsOptions.at("redis://127.0.0.1:26379").ttl(TTL))) {
      for (List<byte[]> some : batches(all, BATCH)) {
        for (boolean isFresh : claims.setNx(refill(keys, some))) fresh += isFresh ? 1 : 0;
      }
    }
    return fresh;
  }

  static long jedis(List<byte[]> all) {
    long fresh = 0;
    SetParams ifAbsent = SetParams.setParams().nx().ex(TTL.toSeconds());
    byte[] one = {'1'};
    try (Jedis jedis = new Jedis("127.0.0.1", 26379)) {
      for (List<byte[]> some : batches(all, BATCH)) {
        var pipeline = jedis.pipelined();
        var replies = some.stream().map(key -> pipeline.set(key, one, ifAbsent)).toList();
        pipeline.sync();
        fresh += replies.stream().filter(reply -> reply.get() != null).count();
      }
    }
    return fresh;
  }
}
