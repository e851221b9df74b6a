package quarry.bridge;

import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;

/** A stage that has yet to run: what its tasks write, and the same as later stages will read it. */
record Stage(
    long id, String name, JavaPairRDD<Integer, byte[]> output, JavaRDD<byte[]> batches, boolean onlyShuffles, Reports reports) {}
