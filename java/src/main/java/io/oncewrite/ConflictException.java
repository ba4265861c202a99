package io.oncewrite;

/** A checkpoint is no longer where the caller expected it: load it again. */
public final class ConflictException extends OncewriteException {
  private static final long serialVersionUID = 1L;

  ConflictException(String message) {
    super(message, null);
  }
}
