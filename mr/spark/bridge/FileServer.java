package quarry.bridge;

import java.io.Closeable;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.Arrays;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Serves listings and byte ranges from Hadoop's file systems, over one connection. */
final class FileServer implements Closeable {
  private final Supplier<Configuration> hadoop;
  private Path openPath;
  private FSDataInputStream open;

  FileServer(Supplier<Configuration> hadoop) {
    this.hadoop = hadoop;
  }

  void answer(Frame request, Link link) {
    try {
      Path path = new Path(request.text());
      FileSystem files = path.getFileSystem(hadoop.get());
      switch (request.kind()) {
        case Frame.LIST_FILES -> list(files, path, link);
        case Frame.STAT_FILE -> stat(files, path, link);
        default -> read(files, path, request.numbers()[0], request.number(1), link);
      }
    } catch (Link.Broken e) {
      throw e;
    } catch (FileNotFoundException e) {
      link.send(Frame.of(Frame.FAILED, "no such file or directory"));
    } catch (IOException | RuntimeException e) {
      link.send(Frame.failed(e));
    }
  }

  private static void list(FileSystem files, Path pattern, Link link) throws IOException {
    if (!pattern.toUri().getPath().matches(".*[*?\\[{].*") || files.exists(pattern)) {
      walk(files, files.getFileStatus(pattern), link);
    } else {
      FileStatus[] matches = files.globStatus(pattern, path -> !hidden(path) || hidden(pattern));
      if (matches == null || matches.length == 0) {
        throw new IOException("no file matches");
      }
      walkAll(files, matches, link);
    }
    link.send(Frame.end());
  }

  private static void walk(FileSystem files, FileStatus status, Link link) throws IOException {
    if (status.isDirectory()) {
      walkAll(files, files.listStatus(status.getPath(), path -> !hidden(path)), link);
    } else {
      link.send(Frame.of(Frame.DATA, status.getPath().toString(), sizeAndTime(status)));
    }
  }

  private static void walkAll(FileSystem files, FileStatus[] statuses, Link link) throws IOException {
    Arrays.sort(statuses, (a, b) -> Arrays.compare(sortKey(a), sortKey(b)));
    for (FileStatus status : statuses) {
      walk(files, status, link);
    }
  }

  /** Gives the order in which Go lists local files: name by name, each by code point. */
  private static int[] sortKey(FileStatus status) {
    return status.getPath().toString().replace('/', '\0').codePoints().toArray();
  }

  private static boolean hidden(Path path) {
    return path.getName().startsWith("_") || path.getName().startsWith(".");
  }

  private static long[] sizeAndTime(FileStatus status) {
    return new long[] {status.getLen(), status.getModificationTime() * 1_000_000};
  }

  /** Go asks as it opens and closes a file, so no stream outlasts the file that it was opened on. */
  private void stat(FileSystem files, Path path, Link link) throws IOException {
    close();
    link.send(Frame.end(sizeAndTime(files.getFileStatus(path))));
  }

  private void read(FileSystem files, Path path, long offset, int length, Link link) throws IOException {
    if (!path.equals(openPath)) {
      close();
      open = files.open(path);
      openPath = path;
    }
    byte[] bytes = new byte[length];
    open.seek(offset); // Unlike a positioned read, this lets an object store go on with its last request.
    open.readFully(bytes);
    link.send(new Frame(Frame.END, bytes));
  }

  @Override
  public void close() throws IOException {
    if (openPath != null) {
      openPath = null;
      open.close();
    }
  }
}
