package quarry.bridge;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/** A Unix socket that carries frames. Any thread may send, and one at a time may receive. */
final class Link implements Closeable {
  private static final int HEADER_BYTES = 9;
  /** The JVM copies each read or write through a native buffer as large as the request. */
  private static final int STEP_BYTES = 1 << 20;

  private final SocketChannel socket;

  /** The other side has gone, or the thread was interrupted. */
  static final class Broken extends UncheckedIOException {
    private static final long serialVersionUID = 1;

    Broken(IOException cause) {
      super(cause);
    }
  }

  Link(SocketChannel socket) {
    this.socket = socket;
  }

  synchronized void send(Frame frame) {
    ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES + Long.BYTES * frame.numbers().length);
    header.put((byte) frame.kind()).putInt(frame.numbers().length).putInt(frame.data().length);
    header.asLongBuffer().put(frame.numbers());
    pass(header.array(), socket::write);
    pass(frame.data(), socket::write);
  }

  Frame receive() {
    ByteBuffer header = read(HEADER_BYTES);
    int kind = header.get();
    long[] numbers = new long[header.getInt()];
    read(Long.BYTES * numbers.length).asLongBuffer().get(numbers);
    return new Frame(kind, read(header.getInt()).array(), numbers);
  }

  private ByteBuffer read(int length) {
    byte[] bytes = new byte[length];
    pass(bytes, socket::read);
    return ByteBuffer.wrap(bytes);
  }

  interface Step {
    int move(ByteBuffer buffer) throws IOException;
  }

  private static void pass(byte[] bytes, Step step) {
    try {
      transfer(bytes, step);
    } catch (IOException e) {
      throw new Broken(e);
    }
  }

  /** Reads or writes all the bytes. A step's buffer is positioned at its place in them. */
  static void transfer(byte[] bytes, Step step) throws IOException {
    for (int done = 0; done < bytes.length; ) {
      int moved = step.move(ByteBuffer.wrap(bytes, done, Math.min(bytes.length - done, STEP_BYTES)));
      if (moved < 0) {
        throw new EOFException();
      }
      done += moved;
    }
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
