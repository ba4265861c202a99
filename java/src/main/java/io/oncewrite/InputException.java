package io.oncewrite;

/** The input cannot be used as it is: mend it, or say how to read it. */
public final class InputException extends OncewriteException {
  private static final long serialVersionUID = 1L;

  InputException(String message) {
    super(message, null);
  }
}
