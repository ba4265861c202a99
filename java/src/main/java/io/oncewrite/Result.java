package io.oncewrite;

import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Something that the library reports. */
public abstract class Result {
  private final Map<String, Object> fields;

  Result(Map<String, Object> fields) {
    this.fields = fields;
  }

  /** All of it, under the names of the command's JSON. */
  public final Map<String, Object> asMap() {
    return fields;
  }

  @Override
  public final String toString() {
    return getClass().getSimpleName() + fields;
  }

  final long count(String name) {
    return (Long) fields.get(name);
  }

  final List<String> texts(String name) {
    return ((List<?>) fields.get(name)).stream().map(String.class::cast).collect(Collectors.toList());
  }

  final List<Path> paths(String name) {
    return texts(name).stream().map(Paths::get).collect(Collectors.toList());
  }
}
