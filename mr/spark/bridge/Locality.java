package quarry.bridge;

import java.io.IOException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.BlockLocation;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import scala.Tuple2;
import scala.collection.immutable.$colon$colon;
import scala.collection.immutable.Nil$;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** Places tasks on the hosts that hold the blocks of their files. */
final class Locality {
  /** A host with less of a task's input than this is not worth waiting for. */
  private static final double LEAST_SHARE = 0.2;

  private final Map<String, BlockLocation[]> blocks = new ConcurrentHashMap<>();
  /** The schemes of file systems, such as object stores, that know no hosts and need not be asked again. */
  private final Set<String> withoutHosts = ConcurrentHashMap.newKeySet();

  /** Numbers: the start and end of each range. Data: their paths, with a NUL between. Gives the hosts to prefer. */
  List<String> hosts(Frame request, Configuration hadoop) {
    String[] paths = request.text().split("\0");
    Map<String, Long> held = new HashMap<>();
    long total = 0;
    for (int i = 0; i < paths.length; i++) {
      long start = request.numbers()[2 * i], end = request.numbers()[2 * i + 1];
      total += end - start;
      try {
        for (BlockLocation block : blocksOf(paths[i], hadoop)) {
          long shared = Math.min(end, block.getOffset() + block.getLength()) - Math.max(start, block.getOffset());
          for (String host : shared > 0 ? Set.copyOf(Arrays.asList(block.getHosts())) : Set.<String>of()) {
            held.merge(host, shared, Long::sum);
          }
        }
      } catch (IOException e) {
        // The task can run anywhere, and will report the fault if it lasts.
      }
    }
    double least = total * LEAST_SHARE;
    return held.keySet().stream().filter(host -> held.get(host) >= least).sorted().toList();
  }

  private BlockLocation[] blocksOf(String name, Configuration hadoop) throws IOException {
    Path path = new Path(name);
    String scheme = path.toUri().getScheme();
    if (!blocks.containsKey(name) && !withoutHosts.contains(scheme)) {
      BlockLocation[] found = path.getFileSystem(hadoop).getFileBlockLocations(path, 0, Long.MAX_VALUE / 2);
      // Hadoop's default is one made-up datanode of this name. Real ones are named by address.
      if (found.length == 1 && String.join(",", found[0].getNames()).startsWith("localhost:")) {
        withoutHosts.add(scheme);
      } else {
        blocks.put(name, found);
      }
    }
    return blocks.getOrDefault(name, new BlockLocation[0]);
  }

  /** Returns an RDD with one record in each partition, which prefers that task's hosts. */
  @SuppressWarnings("unchecked")
  static JavaRDD<Integer> tasks(JavaSparkContext spark, List<List<String>> hosts) {
    List<Object> tasks = new ArrayList<>();
    hosts.forEach(preferred -> tasks.add(new Tuple2<>(0, scalaList(preferred))));
    ClassTag<Integer> tag = ClassTag$.MODULE$.apply(Integer.class);
    // Scala 2.12 and 2.13 give the method's Seq different classes, and one jar serves both.
    Method makeRdd = Arrays.stream(SparkContext.class.getMethods())
        .filter(method -> method.getName().equals("makeRDD") && method.getParameterCount() == 2)
        .findFirst()
        .orElseThrow();
    try {
      return JavaRDD.fromRDD((RDD<Integer>) makeRdd.invoke(spark.sc(), scalaList(tasks), tag), tag);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  @SuppressWarnings("unchecked")
  private static Object scalaList(List<?> items) {
    scala.collection.immutable.List<Object> list = (scala.collection.immutable.List<Object>) (Object) Nil$.MODULE$;
    for (int i = items.size() - 1; i >= 0; i--) {
      list = new $colon$colon<>(items.get(i), list);
    }
    return list;
  }
}
