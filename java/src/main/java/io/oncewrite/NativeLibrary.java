package io.oncewrite;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Properties;

/** Finds and loads the native library. The system's paths are not searched, since a stale copy there would win. */
final class NativeLibrary {
  private NativeLibrary() {}

  static void load() {
    String given = System.getProperty("oncewrite.library");
    if (given != null) {
      System.load(Paths.get(given).toAbsolutePath().toString());
      return;
    }
    String name = System.mapLibraryName("oncewrite_jni");
    String resource = "native/" + System.getProperty("os.arch") + "/" + name;
    Path folder = Paths.get(System.getProperty("oncewrite.tmpdir", System.getProperty("java.io.tmpdir")));
    try (InputStream bundled = NativeLibrary.class.getResourceAsStream(resource)) {
      if (bundled == null) {
        throw new UnsatisfiedLinkError("the oncewrite jar has no " + resource + "; oncewrite.library can name one");
      }
      // A file can be loaded by only one class loader, so each gets its own copy,
      // in a folder that only its user can write.
      Path copy = Files.createTempDirectory(folder, "oncewrite").resolve(name).toAbsolutePath();
      try {
        Files.copy(bundled, copy);
        System.load(copy.toString());
      } finally {
        Files.deleteIfExists(copy);
        Files.delete(copy.getParent());
      }
    } catch (IOException e) {
      throw new UnsatisfiedLinkError("cannot unpack " + name + " in " + folder
          + "; oncewrite.tmpdir can name another folder: " + e);
    }
  }

  static void checkVersion(String loaded) {
    Properties build = new Properties();
    try (InputStream bundled = NativeLibrary.class.getResourceAsStream("build.properties")) {
      build.load(bundled);
    } catch (IOException e) {
      throw new UnsatisfiedLinkError("cannot read the oncewrite jar: " + e);
    }
    if (!loaded.equals(build.getProperty("version"))) {
      throw new UnsatisfiedLinkError("the oncewrite jar is " + build.getProperty("version")
          + ", and its native library " + loaded);
    }
  }
}
