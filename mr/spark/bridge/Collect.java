package quarry.bridge;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.storage.StorageLevel;

/**
 * Streams a stage's batches to the driver, in order. A small result comes back with the tasks. A large
 * one waits on the executors and is fetched a page at a time, so that no limit on results applies to it.
 */
final class Collect {
  /** A task's output. It has no bytes if they are in a {@link Spool}. */
  private record Output(long size, long checksum, byte[] bytes) implements Serializable {
    Output(Spool spool) {
      this(spool.size(), spool.checksum(), null);
    }
  }

  /** A stretch of the whole result, in which each task's output has the given start and checksum. */
  private record Page(long stage, long[] starts, long[] checksums, long from, long to) implements Serializable {
    int[] tasks() {
      return IntStream.range(0, starts.length - 1).filter(task -> starts[task] < to && starts[task + 1] > from).toArray();
    }

    /** Returns the current task's part of the page, or null if its output is on another executor. */
    byte[] cut(Output output) throws IOException {
      Spool spool = output.bytes() == null ? Spool.find(stage) : null;
      if (output.bytes() == null && spool == null) {
        return null;
      }
      int task = TaskContext.getPartitionId();
      if ((spool == null ? output.checksum() : spool.checksum()) != checksums[task]) {
        throw new IllegalStateException("a task gave other output when it was run again, so its job is not deterministic");
      }
      long first = Math.max(from - starts[task], 0), end = Math.min(to, starts[task + 1]) - starts[task];
      return spool == null ? Arrays.copyOfRange(output.bytes(), (int) first, (int) end) : spool.read(first, end);
    }
  }

  private final JavaRDD<byte[]> batches;
  private final long stage;
  private final int budget, share;

  private Collect(Job job) {
    batches = job.stage.batches();
    stage = job.stage.id();
    budget = Settings.resultBytes(job.spark.getConf());
    share = budget / batches.getNumPartitions();
  }

  static void run(Job job, Link link) {
    Collect collect = new Collect(job);
    // Persisting the outputs makes Spark run the pages' tasks where the files are.
    JavaRDD<Output> kept = collect.outputs().persist(StorageLevel.MEMORY_AND_DISK());
    try {
      List<Output> outputs = kept.collect();
      boolean complete = job.endReports();
      link.send(Frame.end());
      if (complete && outputs.stream().allMatch(output -> output.bytes() != null)) {
        outputs.forEach(output -> link.send(new Frame(Frame.DATA, output.bytes())));
      } else if (complete) {
        collect.sendPages(kept, outputs, link);
      }
    } finally {
      kept.unpersist(false);
    }
  }

  private JavaRDD<Output> outputs() {
    long stage = this.stage;
    int share = this.share;
    return batches.mapPartitions(all -> List.of(gather(stage, all, share)).iterator());
  }

  private static Output gather(long stage, Iterator<byte[]> batches, int share) throws IOException {
    Spool earlier = Spool.find(stage);
    if (earlier != null && TaskContext.get().getLocalProperty(Job.AWAITED) == null) { // An awaited task must run, to report.
      return new Output(earlier);
    }
    ByteArrayOutputStream joined = new ByteArrayOutputStream();
    while (batches.hasNext()) {
      joined.writeBytes(batches.next());
      if (joined.size() > share) {
        return new Output(Spool.write(stage, joined.toByteArray(), batches));
      }
    }
    byte[] bytes = joined.toByteArray();
    CRC32C checksum = new CRC32C();
    checksum.update(bytes);
    return new Output(bytes.length, checksum.getValue(), bytes);
  }

  private void sendPages(JavaRDD<Output> kept, List<Output> outputs, Link link) {
    long[] starts = new long[outputs.size() + 1], checksums = outputs.stream().mapToLong(Output::checksum).toArray();
    for (int task = 0; task < outputs.size(); task++) {
      starts[task + 1] = starts[task] + outputs.get(task).size();
    }
    CompletableFuture<Void> sending = CompletableFuture.completedFuture(null);
    for (long from = 0; from < starts[outputs.size()]; from += budget / 4) {
      List<byte[]> parts = fetch(kept, new Page(stage, starts, checksums, from, from + budget / 4));
      await(sending);
      sending = CompletableFuture.runAsync(() -> parts.forEach(part -> link.send(new Frame(Frame.DATA, part))));
    }
    await(sending);
  }

  private List<byte[]> fetch(JavaRDD<Output> kept, Page page) {
    List<byte[]> parts = partsOf(kept, page);
    // A task that Spark placed away from its file has to compute its output again.
    return parts.contains(null) ? partsOf(outputs(), page) : parts;
  }

  private static List<byte[]> partsOf(JavaRDD<Output> outputs, Page page) {
    return Arrays.asList(Arrays.stream(outputs.map(page::cut).collectPartitions(page.tasks())).map(one -> one.get(0)).toArray(byte[][]::new));
  }

  private static void await(CompletableFuture<Void> sending) {
    if (sending.handle((none, failure) -> failure).join() != null) {
      throw new Link.Broken(new EOFException());
    }
  }
}
