/**
 * Makes a write happen once. Start at {@link io.oncewrite.Claims}, {@link io.oncewrite.Pipeline},
 * {@link io.oncewrite.HFileBuilder} or {@link io.oncewrite.Checkpoints}.
 *
 * <p>Options are immutable and serializable, and handles are neither: in Spark or Flink, ship the options and open the
 * handle in the task. Every handle is {@link AutoCloseable}. It may be closed at any time from any thread; a call that
 * is waiting then ends, and a later one throws {@link IllegalStateException}.
 *
 * <p>Text becomes strict UTF-8. A {@link java.nio.ByteBuffer} gives its remaining bytes, and is not moved. All bytes
 * are copied before a call returns. Warnings go to the {@code java.util.logging} logger {@code io.oncewrite}.
 */
package io.oncewrite;
