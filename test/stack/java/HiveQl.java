import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.ql.Driver;
import org.apache.hadoop.hive.ql.processors.CommandProcessorResponse;
import org.apache.hadoop.hive.ql.session.SessionState;

/**
 * Runs each line of standard input with Hive's own driver. It prints the rows, or ERROR and the cause, and then a NUL.
 * Its arguments are settings, as NAME=VALUE.
 */
public class HiveQl {
  public static void main(String[] args) throws Exception {
    HiveConf conf = new HiveConf(SessionState.class);
    for (String setting : args) conf.set(setting.split("=", 2)[0], setting.split("=", 2)[1]);
    var out = System.out;
    System.setOut(System.err);
    SessionState.start(conf);
    var input = new java.io.BufferedReader(new java.io.InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String statement; (statement = input.readLine()) != null; ) {
      List<String> rows = new ArrayList<>();
      Driver driver = new Driver(conf);
      try {
        CommandProcessorResponse response = driver.run(statement);
        if (response.getResponseCode() != 0) throw new Exception(response.getErrorMessage());
        for (List<String> some = new ArrayList<>(); driver.getResults(some); some.clear()) rows.addAll(some);
      } catch (Exception error) {
        rows = List.of("ERROR " + error);
      }
      driver.close();
      out.write((String.join("\n", rows) + "\0").getBytes(StandardCharsets.UTF_8));
      out.flush();
    }
    Runtime.getRuntime().halt(0);
  }
}
