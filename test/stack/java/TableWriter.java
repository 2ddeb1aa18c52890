import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.io.*;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.stream.*;
import org.apache.iceberg.*;
import org.apache.iceberg.data.*;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetWriter;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.spark.Spark3Util;
import org.apache.iceberg.types.*;
import org.apache.iceberg.variants.*;
import org.apache.spark.sql.SparkSession;

/**
 * Writes Iceberg and Delta tables with Spark SQL, and with Iceberg's own API where Spark cannot. Each line of standard
 * input is a command in JSON, and gets one line in answer.
 */
public class TableWriter {
  static final ObjectMapper JSON = new ObjectMapper()
      .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
      .setNodeFactory(JsonNodeFactory.withExactBigDecimals(true));
  static SparkSession spark;

  public static void main(String[] args) throws Exception {
    var answers = new PrintStream(new FileOutputStream(FileDescriptor.out), true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    spark = SparkSession.builder().master("local[1]").getOrCreate();
    var commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = commands.readLine()) != null; ) {
      try {
        answers.println("{\"result\":" + run(JSON.readTree(line)) + "}");
      } catch (Throwable error) {
        error.printStackTrace();
        answers.println(JSON.writeValueAsString(Map.of("error", error.toString().lines().findFirst().orElse(""))));
      }
    }
    Runtime.getRuntime().halt(0);
  }

  static String run(JsonNode command) throws Exception {
    String name = command.get("command").asText();
    if (name.equals("sql")) return "[" + String.join(",", spark.sql(command.get("text").asText()).toJSON().collectAsList()) + "]";
    if (name.equals("read")) {
      String micros = "\"yyyy-MM-dd'T'HH:mm:ss.SSSSSS'Z'\"";
      var rows = spark.sql(command.get("text").asText())
          .selectExpr("to_json(struct(*), map('timestampFormat', " + micros + ", 'timestampNTZFormat', " + micros + "))");
      return rows.collectAsList().stream().map(row -> row.getString(0)).collect(Collectors.joining(",", "[", "]"))
          .replaceAll("(:\\d\\d)\\.000000Z\"", "$1Z\"").replaceAll("(:\\d\\d\\.\\d{3})000Z\"", "$1Z\"");
    }
    if (name.equals("checkpoint")) {
      org.apache.spark.sql.delta.DeltaLog.forTable(spark, command.get("path").asText()).checkpoint();
      return "null";
    }
    Table table = Spark3Util.loadIcebergTable(spark, command.get("table").asText());
    table.refresh();
    if (name.equals("addColumn")) addColumn(table, command);
    else commitRows(table, command);
    return "null";
  }

  static void addColumn(Table table, JsonNode command) {
    Type type = Types.fromTypeName(command.get("type").asText());
    Object value = command.has("initial") ? SingleValueParser.fromJson(type, command.get("initial").toString()) : null;
    var initial = value == null ? null
        : type.equals(Types.TimestampType.withZone()) || type.equals(Types.TimestampType.withoutZone()) ? Expressions.micros((Long) value)
        : Expressions.lit(value);
    table.updateSchema().addColumn(command.path("parent").textValue(), command.get("name").asText(), type, null, initial).commit();
  }

  /** One commit of inserts and deletes, as Flink makes for each of its checkpoints. */
  static void commitRows(Table table, JsonNode command) throws Exception {
    var format = FileFormat.fromString(command.path("format").asText(table.properties().getOrDefault("write.format.default", "parquet")));
    var files = OutputFileFactory.builderFor(table, 0, 0).format(format).build();
    var delta = table.newRowDelta();

    var spec = table.spec();
    var factory = new GenericAppenderFactory(table, table.schema(), spec, Map.of(), null, null, null);
    for (var group : byPartition(table, spec, command.path("inserts")).entrySet()) {
      var partition = spec.isUnpartitioned() ? null : group.getKey();
      var file = partition == null ? files.newOutputFile() : files.newOutputFile(spec, partition);
      if (command.path("shredded").asBoolean()) {
        delta.addRows(shredded(table, file.encryptingOutputFile(), group.getValue()));
        continue;
      }
      var writer = factory.newDataWriter(file, format, partition);
      try (writer) { group.getValue().forEach(writer::write); }
      delta.addRows(writer.toDataFile());
      if (!command.has("deletedPositions")) continue;
      var positions = factory.newPosDeleteWriter(files.newOutputFile(), format, partition);
      try (positions) {
        for (var row : command.get("deletedPositions")) positions.write(PositionDelete.<Record>create().set(writer.toDataFile().location(), row.asLong()));
      }
      delta.addDeletes(positions.toDeleteFile());
    }

    if (command.has("deletes")) {
      var names = StreamSupport.stream(command.get("equality").spliterator(), false).map(JsonNode::asText).toList();
      int[] ids = names.stream().mapToInt(column -> table.schema().findField(column).fieldId()).toArray();
      var scope = !command.path("global").asBoolean() ? spec
          : table.specs().values().stream().filter(PartitionSpec::isUnpartitioned).findFirst().orElseThrow();
      // Flink writes the whole row, unless it is set to upsert.
      var written = command.path("wholeRows").asBoolean() ? table.schema() : table.schema().select(names);
      var deletes = new GenericAppenderFactory(table, table.schema(), scope, Map.of(), ids, written, null);
      for (var group : byPartition(table, scope, command.get("deletes")).entrySet()) {
        var writer = deletes.newEqDeleteWriter(files.newOutputFile(), format, scope.isUnpartitioned() ? null : group.getKey());
        try (writer) { for (var row : group.getValue()) writer.write(narrowed(row, written.asStruct())); }
        delta.addDeletes(writer.toDeleteFile());
      }
    }
    delta.commit();
  }

  static Record narrowed(Record row, Types.StructType type) {
    if (row == null) return null;
    Record result = GenericRecord.create(type);
    for (var field : type.fields()) {
      Object value = row.getField(field.name());
      result.setField(field.name(), field.type().isStructType() ? narrowed((Record) value, field.type().asStructType()) : value);
    }
    return result;
  }

  /** Each variant column is shredded to the shape of its value in the first row. */
  static DataFile shredded(Table table, org.apache.iceberg.io.OutputFile file, List<Record> rows) throws Exception {
    var shapeOf = Class.forName("org.apache.iceberg.parquet.ParquetVariantUtil").getDeclaredMethod("toParquetSchema", VariantValue.class);
    shapeOf.setAccessible(true);
    var writer = Parquet.write(file).forTable(table).createWriterFunc(GenericParquetWriter::create).variantShreddingFunc((id, name) -> {
      try {
        return (org.apache.iceberg.shaded.org.apache.parquet.schema.Type) shapeOf.invoke(null, ((Variant) rows.get(0).getField(name)).value());
      } catch (ReflectiveOperationException error) {
        throw new IllegalStateException(error);
      }
    }).<Record>build();
    try (writer) { writer.addAll(rows); }
    return DataFiles.builder(table.spec()).withInputFile(file.toInputFile()).withFormat("parquet").withRecordCount(rows.size()).build();
  }

  static Map<PartitionKey, List<Record>> byPartition(Table table, PartitionSpec spec, JsonNode rows) {
    var groups = new LinkedHashMap<PartitionKey, List<Record>>();
    for (JsonNode json : rows) {
      var row = (Record) valueOf(table.schema().asStruct(), json);
      var key = new PartitionKey(spec, table.schema());
      if (spec.isPartitioned()) key.partition(new InternalRecordWrapper(table.schema().asStruct()).wrap(row));
      groups.computeIfAbsent(key, absent -> new ArrayList<>()).add(row);
    }
    return groups;
  }

  /** A primitive is in the JSON form that Iceberg's specification gives to single values. */
  static Object valueOf(Type type, JsonNode json) {
    if (json == null || json.isNull()) return null;
    if (type.isVariantType()) {
      var names = new TreeSet<String>();
      addNames(json, names);
      var metadata = Variants.metadata(names);
      // Iceberg 1.10 loses fields as it shreds an object that has not been serialized.
      var value = variantOf(metadata, json);
      var bytes = ByteBuffer.allocate(value.sizeInBytes()).order(java.nio.ByteOrder.LITTLE_ENDIAN);
      value.writeTo(bytes, 0);
      return Variant.of(metadata, Variants.value(metadata, bytes));
    }
    if (type.isListType()) return StreamSupport.stream(json.spliterator(), false).map(item -> valueOf(type.asListType().elementType(), item)).toList();
    if (type.isStructType()) {
      Record record = GenericRecord.create(type.asStructType());
      for (var field : type.asStructType().fields()) record.setField(field.name(), valueOf(field.type(), json.get(field.name())));
      return record;
    }
    Object value = SingleValueParser.fromJson(type, json.toString());
    if (value instanceof Long nanos && type instanceof Types.TimestampNanoType timestamp) {
      return timestamp.shouldAdjustToUTC() ? org.apache.iceberg.util.DateTimeUtil.timestamptzFromNanos(nanos) : org.apache.iceberg.util.DateTimeUtil.timestampFromNanos(nanos);
    }
    return GenericDataUtil.internalToGeneric(type, value);
  }

  static void addNames(JsonNode json, Set<String> names) {
    json.fieldNames().forEachRemaining(names::add);
    json.forEach(child -> addNames(child, names));
  }

  /** Text such as `date:2024-02-29` stands for a type that JSON lacks. */
  static VariantValue variantOf(VariantMetadata metadata, JsonNode json) {
    if (json.isObject()) {
      var object = Variants.object(metadata);
      json.fields().forEachRemaining(field -> object.put(field.getKey(), variantOf(metadata, field.getValue())));
      return object;
    }
    if (json.isArray()) {
      var array = Variants.array();
      json.forEach(item -> array.add(variantOf(metadata, item)));
      return array;
    }
    if (json.isNull()) return Variants.ofNull();
    if (json.isBoolean()) return Variants.of(json.asBoolean());
    if (json.isNumber()) return json.isInt() ? Variants.of(json.asInt()) : json.isLong() ? Variants.of(json.asLong()) : Variants.of(json.decimalValue());
    String[] parts = json.asText().split(":", 2);
    return switch (parts[0]) {
      case "byte" -> Variants.of(Byte.parseByte(parts[1]));
      case "short" -> Variants.of(Short.parseShort(parts[1]));
      case "float" -> Variants.of(Float.parseFloat(parts[1]));
      case "double" -> Variants.of(Double.parseDouble(parts[1]));
      case "date" -> Variants.ofIsoDate(parts[1]);
      case "time" -> Variants.ofIsoTime(parts[1]);
      case "timestamp" -> Variants.ofIsoTimestampntz(parts[1]);
      case "timestamptz" -> Variants.ofIsoTimestamptz(parts[1]);
      case "timestamp_ns" -> Variants.ofIsoTimestampntzNanos(parts[1]);
      case "timestamptz_ns" -> Variants.ofIsoTimestamptzNanos(parts[1]);
      case "uuid" -> Variants.ofUUID(parts[1]);
      case "binary" -> Variants.of(ByteBuffer.wrap(HexFormat.of().parseHex(parts[1])));
      default -> Variants.of(json.asText());
    };
  }
}
