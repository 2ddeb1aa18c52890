import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Writes many files with one content, far faster than WebHDFS can. Arguments: a folder, their number, the content. */
public class SmallFiles {
  public static void main(String[] args) throws IOException {
    FileSystem hdfs = FileSystem.get(new Configuration());
    IntStream.range(0, Integer.parseInt(args[1])).parallel().forEach(n -> {
      try (OutputStream file = hdfs.create(new Path(args[0] + "/" + n / 1000 + "/" + n + ".json"))) {
        file.write(args[2].getBytes());
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    });
  }
}
