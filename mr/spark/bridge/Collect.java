package quarry.bridge;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import scala.Tuple2;

/**
 * Streams a stage's batches to the driver, in order. A small result comes back with the tasks. A large
 * one is shuffled into pages and fetched a page at a time, so that no limit on results applies to it.
 */
final class Collect {
  /** The size of a task's output, and the output itself if it is small. */
  private record Output(long size, byte[] bytes) implements Serializable {}

  /** Bytes, and their place in a page. */
  private record Slice(int offset, byte[] bytes) implements Serializable {}

  private Collect() {}

  static void run(Job job, Link link) {
    JavaRDD<byte[]> batches = job.stage.batches();
    int budget = Settings.resultBytes(job.spark.getConf());
    int share = budget / batches.getNumPartitions();
    List<Output> outputs = batches.mapPartitions(all -> List.of(measure(all, share)).iterator()).collect();
    boolean complete = job.endReports();
    link.send(Frame.end());
    if (!complete) {
      return;
    }
    if (outputs.stream().allMatch(output -> output.size() <= share)) {
      outputs.forEach(output -> link.send(new Frame(Frame.DATA, output.bytes())));
      return;
    }
    JavaRDD<byte[]> pages = paginate(batches, outputs, budget / 4);
    CompletableFuture<Void> sending = CompletableFuture.completedFuture(null);
    for (int number = 0; number < pages.getNumPartitions(); number++) {
      byte[] page = pages.collectPartitions(new int[] {number})[0].get(0);
      await(sending);
      sending = CompletableFuture.runAsync(() -> link.send(new Frame(Frame.DATA, page)));
    }
    await(sending);
  }

  private static void await(CompletableFuture<Void> sending) {
    if (sending.handle((none, failure) -> failure).join() != null) {
      throw new Link.Broken(new EOFException());
    }
  }

  private static Output measure(Iterator<byte[]> batches, int share) {
    ByteArrayOutputStream joined = new ByteArrayOutputStream();
    long size = 0;
    while (batches.hasNext()) {
      byte[] batch = batches.next();
      size += batch.length;
      if (size <= share) {
        joined.writeBytes(batch);
      }
    }
    return new Output(size, size <= share ? joined.toByteArray() : null);
  }

  private static JavaRDD<byte[]> paginate(JavaRDD<byte[]> batches, List<Output> outputs, int pageBytes) {
    long[] starts = new long[outputs.size() + 1];
    for (int task = 0; task < outputs.size(); task++) {
      starts[task + 1] = starts[task] + outputs.get(task).size();
    }
    long total = starts[outputs.size()];
    return batches
        .mapPartitions(all -> place(all, starts[TaskContext.getPartitionId()]))
        .flatMapToPair(placed -> cut(placed._1(), placed._2(), pageBytes))
        .partitionBy(new HashPartitioner(Math.toIntExact((total + pageBytes - 1) / pageBytes)))
        .values()
        .mapPartitionsWithIndex((number, slices) -> {
          byte[] page = new byte[(int) Math.min(pageBytes, total - (long) number * pageBytes)];
          slices.forEachRemaining(slice -> System.arraycopy(slice.bytes(), 0, page, slice.offset(), slice.bytes().length));
          return List.of(page).iterator();
        }, false);
  }

  /** Gives each batch its position in the whole result. */
  private static Iterator<Tuple2<Long, byte[]>> place(Iterator<byte[]> batches, long start) {
    AtomicLong position = new AtomicLong(start);
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return batches.hasNext();
      }

      @Override
      public Tuple2<Long, byte[]> next() {
        byte[] batch = batches.next();
        return new Tuple2<>(position.getAndAdd(batch.length), batch);
      }
    };
  }

  private static Iterator<Tuple2<Integer, Slice>> cut(long position, byte[] batch, int pageBytes) {
    List<Tuple2<Integer, Slice>> slices = new ArrayList<>();
    for (int done = 0; done < batch.length; ) {
      int page = (int) ((position + done) / pageBytes), offset = (int) ((position + done) % pageBytes);
      int length = Math.min(batch.length - done, pageBytes - offset);
      slices.add(new Tuple2<>(page, new Slice(offset, Arrays.copyOfRange(batch, done, done + length))));
      done += length;
    }
    return slices.iterator();
  }
}
