package quarry.bridge;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkFiles;

/** An executor's own folders, one on each of its disks. Spark removes them when it ends. */
final class LocalFolders {
  static final String ADVICE = "set spark.local.dir, or on YARN yarn.nodemanager.local-dirs";

  private LocalFolders() {}

  private static List<Path> all() {
    return Arrays.stream(SparkEnv.get().blockManager().diskBlockManager().localDirs()).map(File::toPath).toList();
  }

  /** Returns the first that can be written to now. */
  static Path scratch() throws IOException {
    return all().stream().filter(LocalFolders::works).findFirst()
        .orElseThrow(() -> new IOException("an executor cannot write in any of its local folders " + all() + "; " + ADVICE));
  }

  static boolean works(Path folder) {
    try {
      Path trial = Files.createTempFile(folder, "quarry-", null);
      try {
        Files.write(trial, new byte[4096]);
      } finally {
        Files.delete(trial);
      }
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  /** Returns the task binary, or a copy in another folder if Spark has put it on a disk that is mounted noexec. */
  static Path binary() throws IOException {
    Path shipped = Path.of(SparkFiles.get("quarry-task"));
    if (Files.isExecutable(shipped)) {
      return shipped;
    }
    for (Path folder : all().stream().filter(LocalFolders::works).toList()) {
      Path copy = Files.copy(shipped, folder.resolve("quarry-task"), StandardCopyOption.REPLACE_EXISTING);
      if (copy.toFile().setExecutable(true) && Files.isExecutable(copy)) {
        return copy;
      }
      Files.delete(copy);
    }
    throw new IOException("an executor may not run programs from its local folders " + all() + "; to add one that is not mounted noexec, " + ADVICE);
  }
}
