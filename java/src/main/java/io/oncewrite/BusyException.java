package io.oncewrite;

/** Someone else still holds a key or a lock: try again later. */
public final class BusyException extends OncewriteException {
  private static final long serialVersionUID = 1L;

  BusyException(String message) {
    super(message, null);
  }
}
