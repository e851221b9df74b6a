package quarry.bridge;

import static java.util.stream.Collectors.joining;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.api.java.JavaSparkContext;

/** One run of a stage. It passes on the tasks' reports, and cancels them if it is closed early. */
final class Job implements AutoCloseable {
  /** Properties that reach every task: the stage whose reports are awaited, and the IDs in use. */
  static final String AWAITED = "quarry.awaited", IN_USE = "quarry.inUse";

  final JavaSparkContext spark;
  final Stage stage;
  private final String group;
  private volatile boolean taskFailed;
  private boolean succeeded;

  Job(JavaSparkContext spark, Stage stage, long[] inUse, Link link) {
    this.spark = spark;
    this.stage = stage;
    group = Long.toString(stage.id());
    spark.setJobGroup(group, stage.name(), true);
    spark.setCallSite(stage.name());
    spark.setLocalProperty(AWAITED, group);
    spark.setLocalProperty(IN_USE, Arrays.stream(inUse).mapToObj(Long::toString).collect(joining(" ")));
    stage.reports().listen(report -> {
      taskFailed |= Task.isFailure(report);
      try {
        link.send(report);
      } catch (Link.Broken e) {
        // The driver has heard enough.
      }
    });
  }

  /** Computes the stage and leaves its output on the executors. */
  void compute() {
    if (stage.onlyShuffles()) {
      // An extra, empty partition waits for the shuffle and reads none of it.
      int[] extra = {stage.batches().getNumPartitions()};
      stage.batches().union(spark.parallelize(List.of(), 1)).collectPartitions(extra);
    } else {
      stage.batches().foreachPartition(batches -> {});
    }
  }

  /** Stops listening for reports, and says whether all were good. From now on a task's error is Spark's to handle. */
  boolean endReports() {
    stage.reports().listen(null);
    spark.setLocalProperty(AWAITED, null);
    return !taskFailed;
  }

  Frame succeeded() {
    succeeded = true;
    return Frame.end();
  }

  void cancel() {
    spark.cancelJobGroup(group);
  }

  @Override
  public void close() {
    endReports();
    if (!succeeded) {
      cancel();
    }
  }
}
