package quarry.bridge;

import org.apache.spark.SparkConf;

/** Spark's properties as Quarry wants them. The user's own take precedence over the defaults. */
final class Settings {
  private Settings() {}

  static SparkConf of(long taskMemory) {
    SparkConf conf = new SparkConf();
    // Records are large arrays, which Java's serialiser copies as they are but keeps hold of until it is reset.
    conf.set("spark.serializer", "org.apache.spark.serializer.JavaSerializer");
    conf.set("spark.serializer.objectStreamReset", "1");
    // Two attempts at one task could both commit its files.
    conf.set("spark.speculation", "false");

    conf.setIfMissing("spark.log.level", "WARN");
    // Every stage broadcasts its few kilobytes of code in a buffer of this size.
    conf.setIfMissing("spark.broadcast.blockSize", "256k");
    // Large broadcasts fill this share, and take a third more than Spark counts. The pages of a result need the rest.
    conf.setIfMissing("spark.memory.fraction", "0.3");
    // A page of a result comes with its task's status, and not by a second request.
    conf.setIfMissing("spark.task.maxDirectResultSize", "17m");
    // A stage is one wave of tasks, which should not queue for the host that holds most of their input.
    conf.setIfMissing("spark.shuffle.reduceLocality.enabled", "false");
    // Only a garbage collection tells Spark that a shuffle's files are no longer needed.
    conf.setIfMissing("spark.cleaner.periodicGC.interval", "2min");

    // Tasks live outside the heap, where YARN and Kubernetes allow only this much.
    long jvmOverhead = Math.max(384, conf.getSizeAsMb("spark.executor.memory", "1g") / 10);
    long tasks = conf.getInt("spark.executor.cores", 1) * taskMemory >> 20;
    conf.setIfMissing("spark.executor.memoryOverhead", (jvmOverhead + tasks) + "m");
    return conf;
  }

  /** Returns how many bytes of results one job may bring to the driver. */
  static int resultBytes(SparkConf conf) {
    long most = Math.min(Runtime.getRuntime().maxMemory() / 16, 64 << 20);
    long allowed = conf.getSizeAsBytes("spark.driver.maxResultSize", "1g");
    return (int) (allowed > 0 ? Math.min(allowed / 2, most) : most);
  }
}
