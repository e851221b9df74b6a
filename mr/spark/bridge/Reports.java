package quarry.bridge;

import java.util.function.Consumer;
import org.apache.spark.util.AccumulatorV2;

/** Carries a task's report to the driver. Spark merges it only if the attempt succeeds. */
final class Reports extends AccumulatorV2<Frame, Frame> {
  private static final long serialVersionUID = 1;

  private volatile Frame report;
  private transient volatile Consumer<Frame> listener;

  /** Sets the function that gets each report on the driver, or none. */
  void listen(Consumer<Frame> listener) {
    this.listener = listener;
  }

  @Override
  public void merge(AccumulatorV2<Frame, Frame> other) {
    Consumer<Frame> current = listener;
    if (current != null && !other.isZero()) {
      current.accept(other.value());
    }
  }

  @Override
  public void add(Frame frame) {
    report = frame;
  }

  @Override
  public Frame value() {
    return report;
  }

  @Override
  public boolean isZero() {
    return report == null;
  }

  @Override
  public void reset() {
    report = null;
  }

  @Override
  public Reports copy() {
    Reports copy = new Reports();
    copy.report = report;
    return copy;
  }
}
