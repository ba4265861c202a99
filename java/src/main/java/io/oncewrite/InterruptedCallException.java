package io.oncewrite;

/** The thread was interrupted, and still is. Nothing partial was published. */
public final class InterruptedCallException extends OncewriteException {
  private static final long serialVersionUID = 1L;

  InterruptedCallException(String message) {
    super(message, null);
  }
}
