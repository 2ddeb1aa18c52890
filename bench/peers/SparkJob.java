import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Loads Parquet files into an index, on two cores. Arguments: a path, an index, then name=value settings. */
public class SparkJob {
  public static void main(String[] args) {
    SparkSession spark = SparkSession.builder().master("local[2]").getOrCreate();
    DataFrameWriter<Row> writer = spark.read().parquet(args[0]).write().format("es").mode("append");
    for (int i = 2; i < args.length; i++) {
      String[] pair = args[i].split("=", 2);
      writer.option(pair[0], pair[1]);
    }
    writer.save(args[1]);
    Runtime.getRuntime().halt(0);
  }
}
