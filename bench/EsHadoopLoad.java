import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.elasticsearch.hadoop.mr.EsOutputFormat;

/** A map-only job that passes each line to ES-Hadoop. Arguments: the input, then name=value settings. */
public class EsHadoopLoad {
  public static void main(String[] args) throws Exception {
    Configuration settings = new Configuration();
    for (int i = 1; i < args.length; i++) {
      String[] pair = args[i].split("=", 2);
      settings.set(pair[0], pair[1]);
    }
    Job job = Job.getInstance(settings);
    job.setNumReduceTasks(0);
    job.setOutputFormatClass(EsOutputFormat.class);
    FileInputFormat.addInputPath(job, new Path(args[0]));
    System.exit(job.waitForCompletion(false) ? 0 : 1);
  }
}
