package quarry.bridge;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Iterator;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.TaskContext;

/**
 * Keeps large outputs of tasks on their executor, in files without a name, until the driver has fetched
 * them. Spark's own copy of a partition could only be read from its start.
 */
final class Spool {
  private record Key(long stage, int task) {}

  private static final Map<Key, FileChannel> files = new ConcurrentHashMap<>();

  private Spool() {}

  /** Returns the current task's file, or null if this executor has none. */
  static FileChannel find(long stage) {
    FileChannel file = files.get(new Key(stage, TaskContext.getPartitionId()));
    return file != null && file.isOpen() ? file : null; // Killing a task that reads it closes it.
  }

  /** Writes the current task's file, and returns its size. */
  static long write(long stage, byte[] first, Iterator<byte[]> rest) throws IOException {
    Path path = Files.createTempFile(Path.of(TaskProcess.scratchFolder()), "quarry-", null);
    FileChannel file = FileChannel.open(path, READ, WRITE, DELETE_ON_CLOSE), unwanted = file;
    try {
      Link.transfer(first, file::write);
      while (rest.hasNext()) {
        Link.transfer(rest.next(), file::write);
      }
      unwanted = files.put(new Key(stage, TaskContext.getPartitionId()), file);
      return file.size();
    } finally {
      if (unwanted != null) {
        unwanted.close();
      }
    }
  }

  /** Drops the files of stages that have been released. IDs rise, so those past all in use are newer than the list. */
  static void keepOnly(long[] inUse) throws IOException {
    for (Key key : files.keySet()) {
      boolean released = Arrays.stream(inUse).noneMatch(id -> id == key.stage()) && Arrays.stream(inUse).anyMatch(id -> id > key.stage());
      FileChannel file = released ? files.remove(key) : null;
      if (file != null) {
        file.close();
      }
    }
  }
}
