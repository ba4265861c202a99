import static java.nio.charset.StandardCharsets.UTF_8;

import io.oncewrite.Claims;
import io.oncewrite.ClaimsOptions;
import io.oncewrite.Key;
import java.io.BufferedReader;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;

/** Appends each position on standard input (device,time,...) to positions.log, once however often it comes. */
public final class Ingest {
  private Ingest() {}

  public static void main(String[] args) throws IOException {
    BufferedReader positions = new BufferedReader(new InputStreamReader(System.in, UTF_8.newDecoder()));
    try (Claims claims = Claims.open(ClaimsOptions.at("state/claims").ttl(Duration.ofHours(12)));
        FileOutputStream log = new FileOutputStream("positions.log", true)) {
      for (String line = positions.readLine(); line != null; line = positions.readLine()) {
        String[] fields = line.split(",", 3);
        byte[] record = (line + "\n").getBytes(UTF_8);
        claims.once(Key.of(fields[0], fields[1]), () -> {
          log.write(record);
          log.getFD().sync();
        });
      }
    }
  }
}
