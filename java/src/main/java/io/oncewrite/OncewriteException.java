package io.oncewrite;

/** The base of this library's exceptions. Each subclass says what the caller does next. */
public abstract class OncewriteException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  OncewriteException(String message, Throwable cause) {
    super(message, cause);
  }

  /** The exception for one of the core's error kinds. */
  static OncewriteException of(int kind, String message) {
    switch (kind) {
      case 1: return new UsageException(message);
      case 2: return new InputException(message);
      case 3: return new BusyException(message);
      case 4: return new FencedException(message);
      case 5: return new ConflictException(message);
      case 6: return new StorageException(message);
      case 7: return new CorruptException(message);
      case 8: return new InterruptedCallException(message);
      default: return new InternalException(message);
    }
  }
}
