package io.oncewrite;

/** A bug in this library: report it. */
public final class InternalException extends OncewriteException {
  private static final long serialVersionUID = 1L;

  InternalException(String message) {
    super(message, null);
  }
}
