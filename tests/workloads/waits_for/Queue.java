// java Queue.java LOCK: ten requests on virtual threads queue for one lock or monitor, so nine wait at any time.
// A monitor takes JDK 24 or later, before which those that wait for it hold their carriers.
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Arrays;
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

  // On its way there a thread may wait for the JDK's own locks, and on a busy machine for long.
  static void awaitCall(Thread thread, String method) throws InterruptedException {
    while (!Arrays.toString(thread.getStackTrace()).contains(method + "(")) Thread.sleep(5);
  }

  public static void main(String[] arguments) throws InterruptedException {
    for (int i = 0; i < 20; i++) awaitCall(start(Queue::idle), "Poller.poll");
    awaitCall(start(Queue::consume), "LockSupport.park");
    for (int i = 0; i < 10; i++) awaitCall(start(() -> takeLedger(arguments[0].equals("monitor"))), "Queue.takeLedger");
    System.out.println("ready");
    Thread.sleep(Long.MAX_VALUE);
  }
}
