import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.fs.Path;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.table.FormatTable;
import org.apache.paimon.table.Table;
import org.apache.paimon.types.DataTypes;

/** Usage: Vended URL WRITER_TOKEN READER_TOKEN. Works on S3 with no keys of its own, and prints a line for each step. */
public class Vended {
  public static void main(String[] arguments) throws Exception {
    Catalog writer = connect(arguments[0], arguments[1]);
    Catalog reader = connect(arguments[0], arguments[2]);
    FormatTable orders = create(writer, "orders", true, "k");
    FormatTable neighbour = create(writer, "orders_v2", false);
    Table unmanaged = create(writer, "unmanaged", false, "k");
    step("empty", () -> List.of(read(orders), read(neighbour), read(unmanaged), read(load(reader, "made_elsewhere"))));
    step("write", () -> List.of(write(orders, false, "a", "b c"), write(neighbour, false, "n"), write(unmanaged, false, "u")));
    step("overwrite", () -> write(orders, true, "a"));
    step("read", () -> read(load(reader, "orders")));
    step("reader writes", () -> write(load(reader, "orders"), false, "r"));
    Path theirs = neighbour.fileIO().listStatus(new Path(neighbour.location()))[0].getPath();
    step("list neighbour", () -> orders.fileIO().listStatus(theirs.getParent()).length);
    step("read neighbour", () -> orders.fileIO().newInputStream(theirs).read());
    step("write neighbour", () -> {
      orders.fileIO().newOutputStream(new Path(theirs.getParent(), "new"), true).close();
      return "written";
    });
    System.exit(0);
  }

  static Catalog connect(String url, String token) {
    var options = Map.of(
        "metastore", "rest", "uri", url + "/paimon", "warehouse", "default.main", "token.provider", "bear", "token", token,
        // The token's endpoint replaces this one. Should it lack one, requests must still not go to AWS.
        "s3.endpoint", "http://127.0.0.1:1", "s3.attempts.maximum", "1", "s3.retry.limit", "1");
    return CatalogFactory.createCatalog(CatalogContext.create(Options.fromMap(options)));
  }

  static FormatTable load(Catalog catalog, String name) throws Exception {
    return (FormatTable) catalog.getTable(Identifier.create("default", name));
  }

  static FormatTable create(Catalog catalog, String name, boolean managed, String... keys) throws Exception {
    var schema = Schema.newBuilder().column("id", DataTypes.BIGINT()).column("k", DataTypes.STRING()).partitionKeys(keys)
        .option("type", "format-table").option("file.format", "parquet").option("metastore.partitioned-table", "" + managed);
    catalog.createTable(Identifier.create("default", name), schema.build(), false);
    return load(catalog, name);
  }

  static long nextId = 1;

  /** Writes a row for each value, and returns all the table's rows. */
  static List<String> write(Table table, boolean overwrite, String... values) throws Exception {
    var builder = overwrite ? table.newBatchWriteBuilder().withOverwrite() : table.newBatchWriteBuilder();
    try (var write = builder.newWrite(); var commit = builder.newCommit()) {
      for (String value : values) write.write(GenericRow.of(nextId++, BinaryString.fromString(value)));
      commit.commit(write.prepareCommit());
    }
    return read(table);
  }

  static List<String> read(Table table) throws Exception {
    var builder = table.newReadBuilder();
    List<String> rows = new ArrayList<>();
    builder.newRead().createReader(builder.newScan().plan()).forEachRemaining(row -> rows.add(row.getLong(0) + " " + row.getString(1)));
    rows.sort(null);
    return rows;
  }

  static void step(String name, Callable<Object> action) {
    String result = "";
    try {
      result = String.valueOf(action.call());
    } catch (Exception failure) {
      for (Throwable cause = failure; cause != null; cause = cause.getCause()) result += cause + " ";
    }
    System.out.println(name + "\t" + result.replaceAll("\\s+", " "));
  }
}
