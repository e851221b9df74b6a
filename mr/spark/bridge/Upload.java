package quarry.bridge;

import java.io.Closeable;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.Arrays;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CommonPathCapabilities;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FSDataOutputStreamBuilder;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Options;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.io.IOUtils;

/** The file that the driver is writing over one connection. It appears whole, and is dropped if the driver hangs up first. */
final class Upload implements Closeable {
  private static final int LOCK_POLL_MILLIS = 200, LOCK_POLLS = 50;

  private FileSystem files;
  private Path target;
  /** Null on an object store, where the target itself appears only as its stream is closed. */
  private Path temporary;
  private FSDataOutputStream stream;
  /** The size and time of the file to be replaced, or null if there was none. */
  private long[] replaced;

  void create(Path path, Configuration hadoop) throws IOException {
    files = path.getFileSystem(hadoop);
    files.setWriteChecksum(false);
    target = path;
    FileStatus existing = status();
    if (existing != null && existing.isDirectory()) {
      throw new IOException("it is a folder");
    }
    replaced = version(existing);
    temporary = files.hasPathCapability(target, CommonPathCapabilities.ABORTABLE_STREAM) ? null : hiddenSibling();
    stream = files.create(temporary == null ? target : temporary, true);
    if (existing != null && temporary != null) {
      files.setPermission(temporary, existing.getPermission());
    }
  }

  void write(byte[] bytes) throws IOException {
    stream.write(bytes);
  }

  void commit(boolean ifUnchanged) throws IOException, InterruptedException {
    if (ifUnchanged) {
      commitIfUnchanged();
    } else {
      commit();
    }
  }

  private void commit() throws IOException {
    stream.close();
    if (temporary != null) {
      replace();
    }
    stream = null;
  }

  /** Commits unless another run has replaced the target since this one began. The lock is held for that moment only. */
  private void commitIfUnchanged() throws IOException, InterruptedException {
    Path lock = new Path(target.getParent(), "." + target.getName() + ".lock");
    acquire(lock);
    try {
      if (!Arrays.equals(replaced, version(status()))) {
        throw new IOException("another run has changed it meanwhile; run this one again");
      }
      commit();
    } finally {
      files.delete(lock, false);
    }
  }

  private void acquire(Path lock) throws IOException, InterruptedException {
    for (int poll = 1; ; poll++) {
      try {
        FSDataOutputStreamBuilder<?, ?> builder = files.createFile(lock).overwrite(false);
        builder.opt("fs.option.create.conditional.overwrite", "true"); // Without this, of Hadoop 3.4.2, S3A looks and then writes.
        builder.build().close();
        return;
      } catch (IOException e) {
        if (poll == LOCK_POLLS) {
          throw new IOException("cannot lock it; if no other run is saving it, remove " + lock, e);
        }
        Thread.sleep(LOCK_POLL_MILLIS);
      }
    }
  }

  private void replace() throws IOException {
    if (files instanceof DistributedFileSystem hdfs) {
      hdfs.rename(temporary, target, Options.Rename.OVERWRITE);
    } else if (!files.rename(temporary, target)) {
      // Most file systems will not rename over a file. The old one is kept until the new one is in place.
      Path old = hiddenSibling();
      if (!files.rename(target, old) || !files.rename(temporary, target)) {
        files.rename(old, target);
        throw new IOException("it cannot be replaced");
      }
      files.delete(old, false);
    }
  }

  private FileStatus status() throws IOException {
    try {
      return files.getFileStatus(target);
    } catch (FileNotFoundException e) {
      return null;
    }
  }

  private static long[] version(FileStatus status) {
    return status == null ? null : FileServer.sizeAndTime(status);
  }

  private Path hiddenSibling() {
    return new Path(target.getParent(), ".quarry-" + UUID.randomUUID());
  }

  @Override
  public void close() throws IOException {
    if (stream != null && temporary == null) {
      stream.abort();
    } else if (stream != null) {
      IOUtils.closeStream(stream);
      files.delete(temporary, false);
    }
  }
}
