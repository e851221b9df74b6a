package quarry.bridge;

import java.io.Closeable;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.UnsupportedFileSystemException;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.security.AccessControlException;

/** Serves listings and byte ranges from Hadoop's file systems, over one connection. */
final class FileServer implements Closeable {
  /** The driver's reads have no task for Spark to run again, and a task's are cheaper to repeat than the task. */
  private static final int ATTEMPTS = 3;

  private final Supplier<Configuration> hadoop;
  private Path openPath;
  private FSDataInputStream open;

  FileServer(Supplier<Configuration> hadoop) {
    this.hadoop = hadoop;
  }

  /** Sends the answer, or a failure that would be the same anywhere. Throws a fault of the environment that persists. */
  void answer(Frame request, Link link) throws IOException {
    Path path = new Path(request.text());
    for (int attempt = 1; ; attempt++) {
      try {
        frames(request, path).forEach(link::send);
        return;
      } catch (FileNotFoundException e) {
        link.send(Frame.of(Frame.FAILED, "no such file or directory"));
        return;
      } catch (AccessControlException | AccessDeniedException | UnsupportedFileSystemException e) {
        link.send(Frame.failed(e));
        return;
      } catch (IOException e) {
        close();
        if (attempt == ATTEMPTS || Thread.currentThread().isInterrupted()) {
          throw e;
        }
        System.err.println("Trying " + path + " again after " + e);
      }
    }
  }

  private List<Frame> frames(Frame request, Path path) throws IOException {
    FileSystem files = path.getFileSystem(hadoop.get());
    return switch (request.kind()) {
      case Frame.LIST_FILES -> list(files, path);
      case Frame.STAT_FILE -> List.of(stat(files, path));
      default -> List.of(read(files, path, request.numbers()[0], request.number(1)));
    };
  }

  private static List<Frame> list(FileSystem files, Path pattern) throws IOException {
    List<Frame> listing = new ArrayList<>();
    if (!pattern.toUri().getPath().matches(".*[*?\\[{].*") || files.exists(pattern)) {
      walk(files, files.getFileStatus(pattern), listing);
    } else {
      FileStatus[] matches = files.globStatus(pattern, path -> !hidden(path) || hidden(pattern));
      if (matches == null || matches.length == 0) {
        return List.of(Frame.of(Frame.FAILED, "no file matches"));
      }
      walkAll(files, matches, listing);
    }
    listing.add(Frame.end());
    return listing;
  }

  private static void walk(FileSystem files, FileStatus status, List<Frame> listing) throws IOException {
    if (status.isDirectory()) {
      walkAll(files, files.listStatus(status.getPath(), path -> !hidden(path)), listing);
    } else {
      listing.add(Frame.of(Frame.DATA, status.getPath().toString(), sizeAndTime(status)));
    }
  }

  private static void walkAll(FileSystem files, FileStatus[] statuses, List<Frame> listing) throws IOException {
    Arrays.sort(statuses, (a, b) -> Arrays.compare(sortKey(a), sortKey(b)));
    for (FileStatus status : statuses) {
      walk(files, status, listing);
    }
  }

  /** Gives the order in which Go lists local files: name by name, each by code point. */
  private static int[] sortKey(FileStatus status) {
    return status.getPath().toString().replace('/', '\0').codePoints().toArray();
  }

  private static boolean hidden(Path path) {
    return path.getName().startsWith("_") || path.getName().startsWith(".");
  }

  static long[] sizeAndTime(FileStatus status) {
    return new long[] {status.getLen(), status.getModificationTime() * 1_000_000};
  }

  /** Go asks as it opens and closes a file, so no stream outlasts the file that it was opened on. */
  private Frame stat(FileSystem files, Path path) throws IOException {
    close();
    return Frame.end(sizeAndTime(files.getFileStatus(path)));
  }

  private Frame read(FileSystem files, Path path, long offset, int length) throws IOException {
    if (!path.equals(openPath)) {
      close();
      open = files.open(path);
      openPath = path;
    }
    byte[] bytes = new byte[length];
    open.seek(offset); // Unlike a positioned read, this lets an object store go on with its last request.
    open.readFully(bytes);
    return new Frame(Frame.END, bytes);
  }

  @Override
  public void close() {
    IOUtils.closeStream(open); // What was read from it stands, however it ends.
    open = null;
    openPath = null;
  }
}
