package io.oncewrite;

import java.nio.file.Path;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;

/**
 * Moves records from a source to a sink, once for each key. Interrupting the thread ends a run.
 *
 * <pre>{@code
 * Report report = Pipeline.of(PipelineOptions.key("id"), HFiles.into(out, "id")).run(FileSource.of("positions.csv"));
 * }</pre>
 */
public final class Pipeline {
  /** Your own sink. It is called on the thread that runs the pipeline. */
  @FunctionalInterface
  public interface Sink {
    /** Writes a batch, which is then committed. After a crash in between, its records are sent again. */
    void write(Delivery batch) throws Exception;
  }

  private final PipelineOptions options;
  private final Sink function;

  private Pipeline(PipelineOptions options, Sink function) {
    this.options = options;
    this.function = function;
  }

  /** A pipeline into HFiles. */
  public static Pipeline of(PipelineOptions options, HFiles sink) {
    return new Pipeline(options.with("sink", Collections.singletonMap("hfiles", sink.values())), null);
  }

  /** A pipeline into your own function. It needs {@link PipelineOptions#state}. */
  public static Pipeline of(PipelineOptions options, Sink function) {
    return new Pipeline(options, Objects.requireNonNull(function));
  }

  /**
   * All that the runs into an output folder or a state folder have committed, as {@code oncewrite status --json} has
   * it.
   */
  public static Map<String, Object> status(Path folder) {
    return Native.call(Native::status, new WireWriter().bytes(folder.toString())).fields();
  }

  /** Reads files to their end. After a failure the committed batches stay, and another run does the rest. */
  public Report run(FileSource files) {
    return new Run(null).complete(files.values());
  }

  /** Reads rows to their end. It needs a TTL. */
  public Report run(Rows rows) {
    if (rows.isPartlyRead) {
      throw new UsageException("a failed run took rows that it did not commit: feed them again, as new Rows");
    }
    rows.lastNames = null;
    rows.isPartlyRead = true;
    Report report = new Run(rows).complete(null);
    rows.isPartlyRead = false;
    return report;
  }

  /** Answers the native library, and carries what a callback throws past it. */
  private final class Run implements Native.Caller {
    private final Rows rows;
    private final WireWriter answer = new WireWriter();
    private Throwable failure;

    Run(Rows rows) {
      this.rows = rows;
    }

    Report complete(Map<String, Object> files) {
      try {
        return new Report(new WireWriter().option(options.values()).option(files).send(Native::run, this, 0).fields());
      } catch (OncewriteException e) {
        if (failure instanceof Error) {
          throw (Error) failure;
        }
        if (failure instanceof InterruptedException) {
          Thread.currentThread().interrupt();
        }
        throw failure == null ? e : failure instanceof RuntimeException ? (RuntimeException) failure
            : new CallbackException(failure);
      }
    }

    /** An empty message asks for a row, and any other is a batch. */
    @Override
    public byte[] callBack(byte[] message) {
      try {
        answer.truncate(0);
        if (message.length == 0) {
          rows.next(answer);
        } else {
          function.write(new Delivery(new WireReader(message)));
        }
        return answer.toByteArray();
      } catch (Throwable e) {
        failure = e;
        return null;
      }
    }
  }
}
