package io.oncewrite;

/** An option or an argument is wrong: change the call. */
public final class UsageException extends OncewriteException {
  private static final long serialVersionUID = 1L;

  UsageException(String message) {
    super(message, null);
  }
}
