package quarry.bridge;

import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.broadcast.Broadcast;

/** Some bytes that the driver wrote, for the partitions from first to last. Spark spills and serves them. */
record Chunk(Broadcast<byte[]> bytes, int first, int last) implements Serializable {
  /** Fetches the chunks one at a time. */
  static Iterator<byte[]> read(List<Chunk> chunks) {
    return chunks.stream().map(chunk -> chunk.bytes().value()).iterator();
  }
}
