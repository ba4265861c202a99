package io.oncewrite;

/** The commit was recorded, but another owner had taken a key over: that write may have happened twice. */
public final class FencedException extends OncewriteException {
  private static final long serialVersionUID = 1L;

  FencedException(String message) {
    super(message, null);
  }
}
