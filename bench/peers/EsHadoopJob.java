import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.elasticsearch.hadoop.mr.EsInputFormat;
import org.elasticsearch.hadoop.mr.EsOutputFormat;

/** A map-only job between JSON lines and an index. Arguments: load or export, a path, then name=value settings. */
public class EsHadoopJob {
  public static class SourceOnly extends Mapper<Object, Text, NullWritable, Text> {
    @Override
    protected void map(Object id, Text source, Context context) throws IOException, InterruptedException {
      context.write(NullWritable.get(), source);
    }
  }

  public static void main(String[] args) throws Exception {
    Configuration settings = new Configuration();
    for (int i = 2; i < args.length; i++) {
      String[] pair = args[i].split("=", 2);
      settings.set(pair[0], pair[1]);
    }
    Job job = Job.getInstance(settings);
    job.setNumReduceTasks(0);
    if (args[0].equals("load")) {
      job.setOutputFormatClass(EsOutputFormat.class);
      FileInputFormat.addInputPath(job, new Path(args[1]));
    } else {
      job.setInputFormatClass(EsInputFormat.class);
      job.setMapperClass(SourceOnly.class);
      FileOutputFormat.setOutputPath(job, new Path(args[1]));
    }
    System.exit(job.waitForCompletion(false) ? 0 : 1);
  }
}
