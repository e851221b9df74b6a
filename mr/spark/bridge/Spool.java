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
import java.util.zip.CRC32C;
import org.apache.spark.TaskContext;

/**
 * A task's large output, which its executor keeps in a file without a name until the driver has fetched
 * it. Spark's own copy of a partition could only be read from its start.
 */
record Spool(FileChannel file, long size, long checksum) {
  private record Key(long stage, int task) {}

  private static final Map<Key, Spool> all = new ConcurrentHashMap<>();

  /** Returns the current task's spool, or null if this executor has none. */
  static Spool find(long stage) {
    Spool spool = all.get(new Key(stage, TaskContext.getPartitionId()));
    return spool != null && spool.file.isOpen() ? spool : null; // Killing a task that reads it closes it.
  }

  /** Writes the current task's spool. */
  static Spool write(long stage, byte[] first, Iterator<byte[]> rest) throws IOException {
    Path path = Files.createTempFile(LocalFolders.scratch(), "quarry-", null);
    FileChannel file = FileChannel.open(path, READ, WRITE, DELETE_ON_CLOSE), unwanted = file;
    try {
      CRC32C checksum = new CRC32C();
      for (byte[] bytes = first; bytes != null; bytes = rest.hasNext() ? rest.next() : null) {
        checksum.update(bytes);
        Link.transfer(bytes, file::write);
      }
      Spool spool = new Spool(file, file.size(), checksum.getValue());
      Spool earlier = all.put(new Key(stage, TaskContext.getPartitionId()), spool);
      unwanted = earlier == null ? null : earlier.file;
      return spool;
    } finally {
      if (unwanted != null) {
        unwanted.close();
      }
    }
  }

  byte[] read(long from, long to) throws IOException {
    byte[] bytes = new byte[(int) (to - from)];
    Link.transfer(bytes, buffer -> file.read(buffer, from + buffer.position()));
    return bytes;
  }

  /** Drops the files of stages that have been released. IDs rise, so those past all in use are newer than the list. */
  static void keepOnly(long[] inUse) throws IOException {
    for (Key key : all.keySet()) {
      boolean released = Arrays.stream(inUse).noneMatch(id -> id == key.stage()) && Arrays.stream(inUse).anyMatch(id -> id > key.stage());
      Spool spool = released ? all.remove(key) : null;
      if (spool != null) {
        spool.file.close();
      }
    }
  }
}
