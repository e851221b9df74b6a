package quarry.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.TimeUnit;

/** An executor's one Go process, with a connection for each task that runs at once. It ends when the executor does. */
final class TaskProcess {
  private static final int LONGEST_TEMP_DIR = 70, SOCKET_BYTES = 1 << 20, KEPT_LINES = 40;

  private static TaskProcess current;

  private final Process process;
  private final Path scratch = LocalFolders.scratch();
  private final Thread copier = new Thread(this::copyOutput);
  private final Deque<Link> idle = new ConcurrentLinkedDeque<>();
  private final List<String> lastWords = new ArrayList<>();

  static synchronized TaskProcess get(List<String> environment) throws IOException {
    if (current == null || !current.process.isAlive()) {
      current = new TaskProcess(environment);
    }
    return current;
  }

  private TaskProcess(List<String> environment) throws IOException {
    ProcessBuilder builder = new ProcessBuilder(LocalFolders.binary().toString()).redirectErrorStream(true);
    builder.environment().put("QUARRY_TASK_SCRATCH", scratch.toString());
    for (String variable : environment) {
      String[] parts = variable.split("=", 2);
      builder.environment().put(parts[0], parts[1]);
    }
    process = builder.start();
    copier.setDaemon(true);
    copier.start();
  }

  /** Makes way for a process that spills to the next folder. Spark runs again any other task that this one has. */
  void endIfFolderIsDead() {
    if (!LocalFolders.works(scratch)) {
      process.destroyForcibly().onExit().join();
    }
  }

  /** Copies what the process prints to the executor's log, and keeps the end, or else the start of a crash. */
  private void copyOutput() {
    boolean crashed = false;
    for (String line : (Iterable<String>) process.inputReader(UTF_8).lines()::iterator) {
      System.err.println(line);
      synchronized (lastWords) {
        if (!crashed && (line.startsWith("panic: ") || line.startsWith("fatal error: "))) {
          crashed = true;
          lastWords.clear();
        }
        if (!crashed && lastWords.size() == KEPT_LINES) {
          lastWords.remove(0);
        }
        if (lastWords.size() < KEPT_LINES) {
          lastWords.add(line);
        }
      }
    }
  }

  Link take() throws IOException {
    Link link = idle.poll();
    return link != null ? link : connect();
  }

  void giveBack(Link link) {
    idle.push(link);
  }

  private synchronized Link connect() throws IOException {
    String temp = System.getProperty("java.io.tmpdir");
    Path folder = Files.createTempDirectory(Path.of(temp.length() > LONGEST_TEMP_DIR ? "/tmp" : temp), "quarry-");
    Path socket = folder.resolve("socket").toAbsolutePath();
    try (ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      listener.bind(UnixDomainSocketAddress.of(socket));
      process.onExit().thenRun(() -> closeQuietly(listener));
      try {
        process.getOutputStream().write((socket + "\n").getBytes(UTF_8));
        process.getOutputStream().flush();
        return new Link(listener.accept().setOption(StandardSocketOptions.SO_SNDBUF, SOCKET_BYTES));
      } catch (IOException e) {
        throw lost(e);
      }
    } finally {
      Files.deleteIfExists(socket);
      Files.delete(folder);
    }
  }

  private static void closeQuietly(ServerSocketChannel listener) {
    try {
      listener.close();
    } catch (IOException e) {
      e.printStackTrace();
    }
  }

  /** Explains a broken connection, with the exit status and last words of a process that has ended. */
  RuntimeException lost(Exception cause) {
    try {
      if (process.waitFor(1, TimeUnit.SECONDS)) {
        copier.join(1000);
        synchronized (lastWords) {
          return new IllegalStateException(
              "the task process ended with status " + process.exitValue() + ": " + String.join("\n", lastWords));
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt(); // Spark is cancelling the task.
    }
    return new IllegalStateException("the connection to the task process was lost", cause);
  }
}
