package io.oncewrite;

/** A pipeline's source or sink threw the checked exception that is the cause. Its batch was not committed. */
public final class CallbackException extends OncewriteException {
  private static final long serialVersionUID = 1L;

  CallbackException(Throwable cause) {
    super(cause.toString(), cause);
  }
}
