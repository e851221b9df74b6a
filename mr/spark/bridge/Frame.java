package quarry.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Serializable;
import java.util.Arrays;

/** One message. The Go package mr/internal/wire says what each kind holds. */
record Frame(int kind, byte[] data, long... numbers) implements Serializable {
  static final int DATA = 0, END = 1, FAILED = 2;
  static final int LIST_FILES = 10, STAT_FILE = 11, READ_FILE = 12, CREATE_FILE = 13, WRITE_FILE = 14, COMMIT_FILE = 15;
  static final int START = 20, READ_INPUT = 21, READ_BROADCAST = 22, OUTPUT = 23, ALIVE = 24, REPORT = 25;
  static final int DESCRIBE = 30, ADD_CHUNK = 31, DEFINE_PUT = 32, DEFINE_STAGE = 33;
  static final int RUN_STAGE = 34, COLLECT_STAGE = 35, SAVE_STAGE = 36, RELEASE = 37, PLACE_TASK = 38;

  static Frame end(long... numbers) {
    return new Frame(END, new byte[0], numbers);
  }

  static Frame of(int kind, String text, long... numbers) {
    return new Frame(kind, text.getBytes(UTF_8), numbers);
  }

  /** Returns a failure, with the first line of the exception's reason. */
  static Frame failed(Throwable cause, long... numbers) {
    String reason = cause.getMessage() == null ? cause.toString() : cause.getMessage();
    return of(FAILED, reason.lines().findFirst().orElse(""), numbers);
  }

  String text() {
    return new String(data, UTF_8);
  }

  int number(int position) {
    return Math.toIntExact(numbers[position]);
  }

  long[] numbersFrom(int position) {
    return Arrays.copyOfRange(numbers, position, numbers.length);
  }
}
