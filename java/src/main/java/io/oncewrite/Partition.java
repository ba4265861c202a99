package io.oncewrite;

import java.io.Serializable;
import java.util.Objects;

/** A topic, and a partition of it. */
public final class Partition implements Serializable {
  private static final long serialVersionUID = 1L;

  private final String topic;
  private final int number;

  /** The partition of this number. */
  public Partition(String topic, int number) {
    this.topic = Objects.requireNonNull(topic);
    this.number = number;
  }

  /** The topic. */
  public String topic() {
    return topic;
  }

  /** The number within the topic. */
  public int number() {
    return number;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Partition && topic.equals(((Partition) other).topic) && number == ((Partition) other)
        .number;
  }

  @Override
  public int hashCode() {
    return Objects.hash(topic, number);
  }

  @Override
  public String toString() {
    return topic + "-" + number;
  }
}
