import java.lang.management.ManagementFactory;
import java.nio.file.*;
import java.util.*;

/** Times some work in a warm JVM. Prints the seconds of the best round, the count that it gave, and its CPU seconds. */
final class Rounds {
  static final String[] QUALIFIERS = {"road", "lat", "status", "lon", "device", "speed", "heading", "gps_time"};

  interface Work {
    long run(List<byte[]> keys, Path folder) throws Exception;
  }

  private Rounds() {}

  /** The arguments are the name of the work, the file of keys and an empty folder. */
  static void print(String[] args, Runnable reset, Work work) throws Exception {
    List<byte[]> keys = Files.readAllLines(Path.of(args[1])).stream().map(String::getBytes).toList();
    var system = (com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    long best = Long.MAX_VALUE, leastCpu = Long.MAX_VALUE, count = 0;
    for (int round = 0; round < 3; round++) {
      reset.run();
      System.gc();
      long start = System.nanoTime(), cpu = system.getProcessCpuTime();
      count = work.run(keys, Path.of(args[2], "round" + round));
      best = Math.min(best, System.nanoTime() - start);
      leastCpu = Math.min(leastCpu, system.getProcessCpuTime() - cpu);
    }
    System.out.println(best / 1e9 + " " + count + " " + leastCpu / 1e9);
  }
}
