import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import java.io.File;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.storage.Converter;
import org.apache.kafka.connect.transforms.Transformation;
import org.apache.kafka.connect.transforms.predicates.Predicate;

/**
 * Passes messages through Connect's own converters and transforms. It reads a JSON array of {settings, message}, and
 * prints for each the topic, key and value that a sink would get, or null if the message is dropped.
 */
public class ConnectChain {
  static final ObjectMapper JSON = new ObjectMapper();

  static Map<String, String> below(JsonNode settings, String prefix) {
    Map<String, String> own = new HashMap<>();
    settings.properties().forEach(entry -> {
      if (entry.getKey().startsWith(prefix)) own.put(entry.getKey().substring(prefix.length()), entry.getValue().asText());
    });
    return own;
  }

  @SuppressWarnings("unchecked")
  static <T> T create(String name) throws Exception {
    return (T) Class.forName(name).getConstructor().newInstance();
  }

  static SchemaAndValue decode(JsonNode settings, String part, JsonNode given) throws Exception {
    Converter converter = create(settings.get(part + ".converter").asText());
    converter.configure(below(settings, part + ".converter."), part.equals("key"));
    byte[] bytes = given.isNull() ? null : (given.isTextual() ? given.asText() : given.toString()).getBytes("UTF-8");
    return converter.toConnectData("", bytes);
  }

  static SinkRecord transform(JsonNode settings, String alias, SinkRecord record) throws Exception {
    Map<String, String> own = below(settings, "transforms." + alias + ".");
    if (own.containsKey("predicate")) {
      Map<String, String> declared = below(settings, "predicates." + own.get("predicate") + ".");
      Predicate<SinkRecord> predicate = create(declared.get("type"));
      predicate.configure(declared);
      if (predicate.test(record) == Boolean.parseBoolean(own.get("negate"))) return record;
    }
    Transformation<SinkRecord> transformation = create(own.get("type"));
    transformation.configure(own);
    return transformation.apply(record);
  }

  public static void main(String[] args) throws Exception {
    JsonConverter plain = new JsonConverter();
    plain.configure(Map.of("schemas.enable", "false", "decimal.format", "NUMERIC"), false);
    ArrayNode results = JSON.createArrayNode();
    for (JsonNode each : JSON.readTree(new File(args[0]))) {
      JsonNode settings = each.get("settings"), message = each.get("message");
      SchemaAndValue key = decode(settings, "key", message.get("key")), value = decode(settings, "value", message.get("payload"));
      SinkRecord record = new SinkRecord(message.get("topic").asText(), message.get("partition").asInt(), key.schema(), key.value(),
          value.schema(), value.value(), message.get("offset").asLong(), message.get("ts").asLong(), TimestampType.CREATE_TIME);
      for (String alias : settings.path("transforms").asText().split(",")) {
        if (record != null && !alias.isEmpty()) record = transform(settings, alias, record);
      }
      if (record == null) {
        results.addNull();
        continue;
      }
      byte[] written = plain.fromConnectData("", record.valueSchema(), record.value());
      results.addObject().put("topic", record.topic()).put("key", String.valueOf(record.key()))
          .set("value", written == null ? null : JSON.readTree(written));
    }
    System.out.println(results);
  }
}
