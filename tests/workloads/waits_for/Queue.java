// java Queue.java LOCK: ten requests on virtual threads queue for one lock or monitor, so nine wait at any time.
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.ReentrantLock;

public class Queue {
  static final ReentrantLock LEDGER = new ReentrantLock(true);

  static void takeLedger(boolean isMonitor) throws InterruptedException {
    if (isMonitor) {
      synchronized (LEDGER) { writeLedger(); }
      return;
    }
    LEDGER.lock();
    writeLedger();
    LEDGER.unlock();
  }

  static void writeLedger() throws InterruptedException { Thread.sleep(100); }

  static void consume() throws InterruptedException { new LinkedBlockingQueue<>().take(); }

  static void idle() throws Exception { new ServerSocket(0, 1, InetAddress.getLoopbackAddress()).accept(); }

  interface Task { void run() throws Exception; }

  static Thread start(Task task) {
    return Thread.startVirtualThread(() -> {
      try {
        while (true) task.run();
      } catch (Exception error) {
        throw new IllegalStateException(error);
      }
    });
  }

  public static void main(String[] arguments) throws InterruptedException {
    for (int i = 0; i < 10; i++) start(() -> takeLedger(arguments[0].equals("monitor")));
    for (int i = 0; i < 20; i++) start(Queue::idle);
    start(Queue::consume);
    Thread.sleep(500);
    System.out.println("ready");
    Thread.sleep(Long.MAX_VALUE);
  }
}
