package io.oncewrite;

import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Types;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Calendar;
import java.util.GregorianCalendar;
import java.util.List;
import java.util.TimeZone;

/** A query's result as rows. */
final class JdbcRows extends Rows {
  /** Before it, a Calendar counts days in another way than java.time. */
  private static final int FIRST_GREGORIAN_YEAR = 1583;

  private final ResultSet result;
  private final List<String> labels = new ArrayList<>();
  private final int[] types;
  private final Calendar utc = new GregorianCalendar(TimeZone.getTimeZone("UTC"));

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
      case Types.TIMESTAMP:
        return timeOrText(column, type);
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
  private Object timeOrText(int column, int type) throws SQLException {
    try {
      Object time = type == Types.DATE ? result.getObject(column, LocalDate.class) : localTime(column);
      return time != null ? time : result.getString(column);
    } catch (DateTimeException e) {
      throw new InputException("column " + labels.get(column - 1) + " holds no real date: " + e.getMessage());
    }
  }

  /** Unless it is given a calendar, MariaDB's driver moves a time that the JVM's zone skips when summer time starts. */
  private LocalDateTime localTime(int column) throws SQLException {
    LocalDateTime time = result.getObject(column, LocalDateTime.class);
    return time == null || time.getYear() < FIRST_GREGORIAN_YEAR ? time
        : LocalDateTime.ofInstant(result.getTimestamp(column, utc).toInstant(), ZoneOffset.UTC);
  }
}
