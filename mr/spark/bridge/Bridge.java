package quarry.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/**
 * The Spark application. The Go driver starts it and names a socket on its standard input for
 * each connection. It ends when that input does, so a killed driver leaves nothing running.
 *
 * <p>Its arguments are the task binary, the bytes for each task, and the tasks' environment. The
 * binary lies in a private folder, which is removed at the end.
 */
public final class Bridge {
  private static final int PATIENCE_SECONDS = 15;

  private final CompletableFuture<Driver> driver = new CompletableFuture<>();
  private final ExecutorService connections = Executors.newCachedThreadPool();

  private Bridge() {}

  public static void main(String[] args) throws IOException, InterruptedException {
    File binary = new File(args[0]);
    Bridge bridge = new Bridge();
    List<String> environment = List.of(args).subList(2, args.length);
    new Thread(() -> bridge.start(binary, Long.parseLong(args[1]), environment)).start();

    BufferedReader paths = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String path; (path = paths.readLine()) != null; ) {
      UnixDomainSocketAddress address = UnixDomainSocketAddress.of(path);
      bridge.connections.execute(() -> bridge.serve(address));
    }

    bridge.connections.shutdown();
    if (bridge.driver.isDone() && !bridge.driver.isCompletedExceptionally()) {
      bridge.connections.awaitTermination(PATIENCE_SECONDS, TimeUnit.SECONDS);
      bridge.driver.join().stop();
    }
    File folder = binary.getParentFile();
    for (File file : folder.listFiles()) {
      file.delete();
    }
    folder.delete();
    System.exit(0);
  }

  private void start(File binary, long taskMemory, List<String> environment) {
    try {
      driver.complete(new Driver(binary, taskMemory, environment));
    } catch (Throwable e) {
      e.printStackTrace();
      driver.completeExceptionally(e); // The first request is answered with the cause.
    }
  }

  /** Requests run on a second thread, so that this one can interrupt them when the driver hangs up. */
  private void serve(UnixDomainSocketAddress address) {
    ExecutorService requests = Executors.newSingleThreadExecutor();
    try (Link link = new Link(SocketChannel.open(address));
        FileServer files = new FileServer(() -> driver.join().hadoop());
        Upload upload = new Upload()) {
      try {
        while (true) {
          Frame request = link.receive();
          requests.execute(() -> answer(request, link, files, upload));
        }
      } catch (Link.Broken e) {
        // An interrupt inside a send closes the socket, which would tell the driver too soon that an upload is dropped.
        synchronized (link) {
          requests.shutdownNow();
        }
        requests.awaitTermination(driver.isDone() ? PATIENCE_SECONDS : 0, TimeUnit.SECONDS);
      }
    } catch (IOException | InterruptedException e) {
      e.printStackTrace();
    }
  }

  private void answer(Frame request, Link link, FileServer files, Upload upload) {
    try {
      driver.join().answer(request, link, files, upload);
    } catch (CompletionException e) {
      link.send(e.getCause() instanceof Settings.Refused ? Frame.failed(e.getCause()) : Frame.failed(e.getCause(), 1));
    }
  }
}
