package io.oncewrite;

/** Stored data is damaged, or comes from a newer release: restore it, or upgrade. */
public final class CorruptException extends OncewriteException {
  private static final long serialVersionUID = 1L;

  CorruptException(String message) {
    super(message, null);
  }
}
