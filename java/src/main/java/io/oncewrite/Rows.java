package io.oncewrite;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;

/**
 * Rows that you feed to a pipeline. They are read on the thread that runs it, one at a time, and have no checkpoint.
 *
 * <p>A value is null, a Boolean, a Float, a Double, or anything that is a part of a {@link Key}.
 */
public abstract class Rows {
  /** The names that the present run has been sent. */
  List<String> lastNames;
  /** A run has started on them, and has not ended well. */
  boolean isPartlyRead;

  Rows() {}

  /** Each map is a row, from the names of its columns to their values. */
  public static Rows of(Iterator<? extends Map<String, ?>> rows) {
    return new Rows() {
      @Override
      void next(WireWriter out) {
        if (rows.hasNext()) {
          Map<String, ?> row = rows.next();
          names(new ArrayList<>(row.keySet()), out);
          row.values().forEach(out::field);
        }
      }
    };
  }

  /** Each list is a row, with one value for each of the columns. */
  public static Rows of(List<String> columns, Iterator<? extends List<?>> rows) {
    List<String> copied = new ArrayList<>(columns);
    return new Rows() {
      @Override
      void next(WireWriter out) {
        if (rows.hasNext()) {
          names(copied, out);
          rows.next().forEach(out::field);
        }
      }
    };
  }

  /**
   * The rest of a query's result, under the labels of its columns. It is left open. Most drivers stream a result only
   * if its statement has a fetch size, and PostgreSQL's only in a transaction.
   */
  public static Rows of(ResultSet result) throws SQLException {
    return new JdbcRows(result);
  }

  /** Writes the next row, or nothing at the end. */
  abstract void next(WireWriter out) throws Exception;

  /** Starts a row. Its names are sent only if they have changed. */
  final void names(List<String> names, WireWriter out) {
    boolean haveChanged = !names.equals(lastNames);
    out.int8(haveChanged ? 1 : 0);
    if (haveChanged) {
      out.int32(names.size());
      names.forEach(out::bytes);
      lastNames = names;
    }
  }
}
