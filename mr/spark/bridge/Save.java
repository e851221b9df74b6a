package quarry.bridge;

import java.io.IOException;
import java.io.OutputStream;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.Locale;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.JobStatus;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.TaskID;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.mapreduce.lib.output.FileOutputCommitter;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.output.PathOutputCommitter;
import org.apache.hadoop.mapreduce.lib.output.PathOutputCommitterFactory;
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl;
import org.apache.spark.TaskContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.mapred.SparkHadoopMapRedUtil;
import org.apache.spark.util.SerializableConfiguration;
import scala.Tuple2;

/**
 * Writes part files through the file system's committer. Spark's own save would commit after a task
 * that reported an error instead of throwing it, and could give each task only one file.
 */
record Save(String folder, String suffix, String run, String uuid, int stage, Broadcast<SerializableConfiguration> hadoop)
    implements Serializable {
  private static final int POLL_MILLIS = 200, POLLS = 50;

  /** The target is the folder and the files' suffix, with a NUL between. */
  static void run(Job job, String target, Broadcast<SerializableConfiguration> hadoop) throws IOException {
    String[] parts = target.split("\0", 2);
    new Save(parts[0], parts[1], Long.toString(System.currentTimeMillis()), UUID.randomUUID().toString(), (int) job.stage.id(), hadoop).drive(job);
  }

  private void drive(Job job) throws IOException {
    TaskAttemptContext context = context(0, 0);
    Path path = new Path(folder);
    FileSystem files = fileSystem(path, context);
    boolean existed = files.exists(path);
    if (existed && !files.getFileStatus(path).isDirectory()) {
      throw new IOException("not a directory");
    }
    if (existed && files.listStatus(path).length > 0) {
      throw new IOException("the folder is not empty");
    }
    PathOutputCommitter committer = PathOutputCommitterFactory.createCommitter(path, context);
    boolean committed = false;
    try {
      committer.setupJob(context);
      job.stage.output().foreachPartition(this::write);
      if (job.endReports()) {
        committer.commitJob(context);
        committed = true;
      }
    } finally {
      if (!committed) {
        // The driver hangs up on a failure, and that interrupt must not cut this short.
        CompletableFuture.runAsync(() -> undo(job, committer, context, existed)).join();
      }
    }
  }

  private void undo(Job job, PathOutputCommitter committer, TaskAttemptContext context, boolean existed) {
    try {
      awaitCancellation(job);
      committer.abortJob(context, JobStatus.State.FAILED);
      Path path = new Path(folder);
      FileSystem files = fileSystem(path, context);
      for (FileStatus part : committedParts(files, path)) {
        files.delete(part.getPath(), false);
      }
      if (!existed) {
        files.delete(path, false);
      }
    } catch (IOException | InterruptedException e) {
      e.printStackTrace(); // The first failure is the one to report.
    }
  }

  /** Returns what a commit that failed half way has left. */
  private static FileStatus[] committedParts(FileSystem files, Path path) throws IOException {
    return files.exists(path) ? files.listStatus(path, file -> file.getName().startsWith("part-")) : new FileStatus[0];
  }

  /** A task that is still running could make the folder again after it has been removed. */
  private static void awaitCancellation(Job job) throws InterruptedException {
    job.cancel();
    for (int poll = 0; poll < POLLS; poll++) {
      Thread.sleep(POLL_MILLIS);
      if (Arrays.stream(job.spark.sc().statusTracker().getExecutorInfos()).allMatch(executor -> executor.numRunningTasks() == 0)) {
        return;
      }
    }
  }

  private void write(Iterator<Tuple2<Integer, byte[]>> blocks) throws IOException {
    TaskAttemptContext context = context(TaskContext.getPartitionId(), (int) TaskContext.get().taskAttemptId());
    PathOutputCommitter committer = PathOutputCommitterFactory.createCommitter(new Path(folder), context);
    FileSystem files = fileSystem(committer.getWorkPath(), context);
    if (folder.startsWith("file:") && !files.exists(new Path(folder, FileOutputCommitter.PENDING_DIR_NAME))) {
      // The parts would stay on this machine, and the driver would commit an empty folder.
      throw new IOException(folder + " is not shared between the driver and the executors");
    }
    committer.setupTask(context);
    boolean committed = false;
    try {
      writeParts(blocks, files, committer.getWorkPath());
      if (!Task.hasFailed(TaskContext.get())) {
        // The driver lets one attempt at each task commit, so one that Spark has given up on cannot replace its successor's parts.
        SparkHadoopMapRedUtil.commitTask(committer, context, stage, TaskContext.getPartitionId());
        committed = true;
      }
    } finally {
      if (!committed) {
        abort(committer, context);
      }
    }
  }

  private static void abort(PathOutputCommitter committer, TaskAttemptContext context) {
    try {
      committer.abortTask(context);
    } catch (IOException e) {
      e.printStackTrace(); // The first failure is the one to report, and the job's end clears what is left.
    }
  }

  private void writeParts(Iterator<Tuple2<Integer, byte[]>> blocks, FileSystem files, Path work) throws IOException {
    Tuple2<Integer, byte[]> block = blocks.hasNext() ? blocks.next() : null;
    while (block != null) {
      int partition = block._1();
      Path part = new Path(work, String.format(Locale.ROOT, "part-%05d%s", partition, suffix));
      try (OutputStream file = files.create(part, false)) {
        for (; block != null && block._1() == partition; block = blocks.hasNext() ? blocks.next() : null) {
          file.write(block._2());
        }
      }
    }
  }

  private TaskAttemptContext context(int task, int attempt) {
    Configuration configuration = new Configuration(hadoop.value().value());
    configuration.set(FileOutputFormat.OUTDIR, folder);
    configuration.set("spark.sql.sources.writeJobUUID", uuid); // S3A's committers tell jobs apart by it.
    return new TaskAttemptContextImpl(configuration, new TaskAttemptID(new TaskID(new JobID(run, stage), TaskType.MAP, task), attempt));
  }

  /** Returns a path's file system, told not to leave a checksum file beside each local file. */
  private static FileSystem fileSystem(Path path, TaskAttemptContext context) throws IOException {
    FileSystem files = path.getFileSystem(context.getConfiguration());
    files.setWriteChecksum(false);
    return files;
  }
}
