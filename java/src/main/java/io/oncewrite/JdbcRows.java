package io.oncewrite;

import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Types;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;

/** A query's result as rows. */
final class JdbcRows extends Rows {
  private final ResultSet result;
  private final List<String> labels = new ArrayList<>();
  private final int[] types;

  JdbcRows(ResultSet result) throws SQLException {
    this.result = result;
    ResultSetMetaData columns = result.getMetaData();
    types = new int[columns.getColumnCount()];
    for (int i = 0; i < types.length; i++) {
      labels.add(columns.getColumnLabel(i + 1));
      types[i] = type(columns, i + 1);
    }
  }

  /** PostgreSQL's driver calls a time with a zone a TIMESTAMP, and MySQL's call a year a DATE. */
  private static int type(ResultSetMetaData columns, int column) throws SQLException {
    String name = columns.getColumnTypeName(column);
    if ("timestamptz".equals(name)) {
      return Types.TIMESTAMP_WITH_TIMEZONE;
    }
    return "YEAR".equals(name) ? Types.SMALLINT : columns.getColumnType(column);
  }

  @Override
  void next(WireWriter out) throws SQLException {
    if (result.next()) {
      names(labels, out);
      for (int i = 0; i < types.length; i++) {
        out.field(value(i + 1, types[i]));
      }
    }
  }

  /** Times are taken as {@code java.time} ones, since the older classes depend on the zone of the JVM. */
  private Object value(int column, int type) throws SQLException {
    switch (type) {
      case Types.SMALLINT:
        int number = result.getInt(column);
        return result.wasNull() ? null : number;
      case Types.TINYINT: case Types.INTEGER: case Types.BIGINT:
      case Types.REAL: case Types.FLOAT: case Types.DOUBLE: case Types.DECIMAL: case Types.NUMERIC:
        return result.getObject(column);
      case Types.BINARY: case Types.VARBINARY: case Types.LONGVARBINARY: case Types.BLOB:
        return result.getBytes(column);
      case Types.BIT: case Types.BOOLEAN:
        return truthOrNumber(column);
      case Types.DATE:
        return orText(result.getObject(column, LocalDate.class), column);
      case Types.TIMESTAMP:
        return orText(result.getObject(column, LocalDateTime.class), column);
      case Types.TIMESTAMP_WITH_TIMEZONE:
        return result.getObject(column, OffsetDateTime.class);
      default:
        return result.getString(column);
    }
  }

  /** MySQL's drivers call a TINYINT(1) a boolean, although it may hold a 5. */
  private Object truthOrNumber(int column) throws SQLException {
    String text = result.getString(column);
    return text != null && text.matches("-?[0-9]{1,3}") ? Long.valueOf(text) : result.getObject(column);
  }

  /** MySQL's zero date has no object, and is no null either. */
  private Object orText(Object time, int column) throws SQLException {
    return time != null ? time : result.getString(column);
  }
}
