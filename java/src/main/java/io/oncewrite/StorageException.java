package io.oncewrite;

/** A disk or a server failed: mend it and run again. */
public final class StorageException extends OncewriteException {
  private static final long serialVersionUID = 1L;

  StorageException(String message) {
    super(message, null);
  }
}
