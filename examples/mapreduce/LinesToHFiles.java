import io.oncewrite.BuilderOptions;
import io.oncewrite.HFileBuilder;
import java.io.IOException;
import java.nio.file.Paths;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.output.LazyOutputFormat;
import org.apache.hadoop.mapreduce.lib.output.TextOutputFormat;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/**
 * Turns lines of {@code rowkey|value} into HFiles, keeping each split's first line for a key. OUT must be on a file
 * system that every task has mounted, as with the local runner.
 *
 * <p>usage: LinesToHFiles IN OUT
 */
public final class LinesToHFiles extends Configured implements Tool {
  public static final class Build extends Mapper<LongWritable, Text, NullWritable, NullWritable> {
    @Override
    public void run(Context task) throws IOException, InterruptedException {
      // Hadoop publishes this folder only if the attempt wins.
      Path work = new Path(FileOutputFormat.getWorkOutputPath(task), task.getTaskAttemptID().getTaskID().toString());
      BuilderOptions options = BuilderOptions.into(Paths.get(work.toUri())).onRepeat(BuilderOptions.OnRepeat.FIRST);
      try (HFileBuilder builder = HFileBuilder.open(options)) {
        while (task.nextKeyValue()) {
          Text line = task.getCurrentValue();
          int bar = line.find("|");
          if (bar < 0) {
            throw new IOException("the line at byte " + task.getCurrentKey() + " has no |");
          }
          // Hadoop uses one Text for all lines, so getBytes() may still end with the tail of a longer one.
          // Only the first getLength() bytes are this line.
          builder.put(line.getBytes(), 0, bar, "cf", "value", line.getBytes(), bar + 1, line.getLength() - bar - 1);
        }
        builder.finish();
      }
    }
  }

  @Override
  public int run(String[] args) throws Exception {
    Job job = Job.getInstance(getConf(), "lines to HFiles");
    job.setJarByClass(LinesToHFiles.class);
    job.setMapperClass(Build.class);
    job.setNumReduceTasks(0);
    LazyOutputFormat.setOutputFormatClass(job, TextOutputFormat.class);
    FileInputFormat.addInputPath(job, new Path(args[0]));
    FileOutputFormat.setOutputPath(job, new Path(args[1]));
    return job.waitForCompletion(false) ? 0 : 1;
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new LinesToHFiles(), args));
  }
}
