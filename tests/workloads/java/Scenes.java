// java Scenes.java SCENE [ARGUMENT]: a program whose profile is known in advance. It prints a line once it is
// warm, and runs until it is killed. JDK 8 needs it compiled first.
import java.io.DataInputStream;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;

public class Scenes {
  static long state = 1;
  static volatile Object kept;

  public static void main(String[] arguments) throws Exception {
    switch (arguments[0]) {
      case "split":
        repeat(Scenes::descend1, 50_000);
        break;
      case "calls":
        repeat(Scenes::makeCalls, 5_000);
        break;
      case "native":
        System.load(arguments[1]);
        repeat(Scenes::callNative, 20_000);
        break;
      case "churn":
        System.out.println("started");
        repeat(Scenes::churn, 0);
        break;
      case "allocate":
        reportAllocatedBytes();
        repeat(Scenes::allocate, 1_000);
        break;
      case "waits":
        startWaiting();
        break;
      case "virtual":
        startVirtualThreads();
        break;
      default:
        throw new IllegalArgumentException("there is no scene " + arguments[0]);
    }
  }

  static void repeat(Runnable work, int warmingRounds) {
    int warm = Integer.getInteger("rounds", warmingRounds);
    for (long round = 1; ; round++) {
      work.run();
      if (round == warm) System.out.println("started");
    }
  }

  // split: 70/20/10 at the end of a chain of 30 calls.

  static void descend1() { descend2(); }
  static void descend2() { descend3(); }
  static void descend3() { descend4(); }
  static void descend4() { descend5(); }
  static void descend5() { descend6(); }
  static void descend6() { descend7(); }
  static void descend7() { descend8(); }
  static void descend8() { descend9(); }
  static void descend9() { descend10(); }
  static void descend10() { descend11(); }
  static void descend11() { descend12(); }
  static void descend12() { descend13(); }
  static void descend13() { descend14(); }
  static void descend14() { descend15(); }
  static void descend15() { descend16(); }
  static void descend16() { descend17(); }
  static void descend17() { descend18(); }
  static void descend18() { descend19(); }
  static void descend19() { descend20(); }
  static void descend20() { descend21(); }
  static void descend21() { descend22(); }
  static void descend22() { descend23(); }
  static void descend23() { descend24(); }
  static void descend24() { descend25(); }
  static void descend25() { descend26(); }
  static void descend26() { descend27(); }
  static void descend27() { descend28(); }
  static void descend28() { descend29(); }
  static void descend29() { descend30(); }

  // Rounds of one length could keep step with the sampling timer.
  static long share;

  static void descend30() {
    share = 500 + (state >>> 20) % 1000;
    hot();
    warm();
    cool();
  }

  static void hot() { spin(7 * share); }
  static void warm() { spin(2 * share); }
  static void cool() { spin(1 * share); }

  // The step depends on the data, so no compiler can shorten the loop.
  static void spin(long turns) {
    long x = state;
    for (long left = turns; left > 0; left -= 1 + (x >>> 63)) x = (x * x + 12345) >>> 1;
    state = x;
  }

  // calls: so many short calls that most samples land in prologues, epilogues, stubs and adapters.

  interface Shape { int sides(int scale); }
  static class Triangle implements Shape { public int sides(int scale) { return 3 * scale; } }
  static class Square implements Shape { public int sides(int scale) { return 4 * scale; } }
  static class Pentagon implements Shape { public int sides(int scale) { return 5 * scale; } }
  static class Hexagon implements Shape { public int sides(int scale) { return 6 * scale; } }

  static final Shape[] SHAPES = {new Triangle(), new Square(), new Pentagon(), new Hexagon()};
  static final byte[] BYTES = new byte[8192];

  static void makeCalls() {
    for (int i = 0; i < 50; i++) {
      dispatch();
      copy(4000 + i);
    }
  }

  static void dispatch() { for (Shape shape : SHAPES) state += shape.sides(2); }
  static void copy(int bytes) { System.arraycopy(BYTES, 0, BYTES, 4096, bytes); }

  // native: Java calls C, which works and calls Java.

  static native void enterC();
  static void callNative() { enterC(); }
  static void calledBack() { spin(5000); }

  // churn: classes that are loaded, compiled, thrown away and replaced by others at the same addresses.
  // Each byte on standard input brings the next, which is run by the method that its number calls for.

  public static class Plugin000000 implements Runnable {
    long x = 1;

    public void run() { for (int left = 300; left > 0; left -= 1 + (x >>> 63)) x = (x * x + 12345) >>> 1; }
  }

  static class PluginLoader extends ClassLoader {
    Runnable load(int number) throws Exception {
      byte[] bytes;
      try (DataInputStream file = new DataInputStream(Scenes.class.getResourceAsStream("Scenes$Plugin000000.class"))) {
        bytes = new byte[file.available()];
        file.readFully(bytes);
      }
      String name = "Plugin" + Integer.toString(1_000_000 + number).substring(1);
      bytes = new String(bytes, StandardCharsets.ISO_8859_1).replace("Plugin000000", name)
          .getBytes(StandardCharsets.ISO_8859_1);
      return (Runnable) defineClass("Scenes$" + name, bytes, 0, bytes.length).getConstructor().newInstance();
    }
  }

  static int plugins;

  static void churn() {
    try {
      System.gc();
      Runnable plugin = new PluginLoader().load(++plugins);
      while (System.in.available() == 0) {
        for (int i = 0; i < 1000; i++) {
          if (plugins % 2 == 0) runEven(plugin);
          else runOdd(plugin);
        }
      }
      System.in.read();
    } catch (Exception error) {
      throw new IllegalStateException(error);
    }
  }

  static void runEven(Runnable plugin) { plugin.run(); }
  static void runOdd(Runnable plugin) { plugin.run(); }

  // allocate: 70/20/10 of the bytes, in small, middling and large arrays.

  static void allocate() {
    // In a fixed order, the same call would fill the thread's buffer each time.
    for (int i = 0; i < 40; i++) {
      int draw = ThreadLocalRandom.current().nextInt(10);
      if (draw < 7) allocateSmall();
      else if (draw < 9) allocateMiddling();
      else allocateLarge();
    }
    spin(100_000);
  }

  static void allocateSmall() { for (int i = 0; i < 128; i++) kept = new byte[64 - 16]; }
  static void allocateMiddling() { for (int i = 0; i < 32; i++) kept = new byte[256 - 16]; }
  static void allocateLarge() { for (int i = 0; i < 8; i++) kept = new byte[1024 - 16]; }

  // Answers each byte on standard input with the JVM's own count.
  static void reportAllocatedBytes() {
    long id = Thread.currentThread().getId();
    com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    start("reporter", () -> {
      while (System.in.read() >= 0) System.out.println(threads.getThreadAllocatedBytes(id));
    });
  }

  // waits: threads that wait in known ways.

  interface Task { void run() throws Exception; }

  static Thread start(String name, Task task) {
    Thread thread = new Thread(() -> {
      try {
        task.run();
      } catch (Exception error) {
        throw new IllegalStateException(error);
      }
    }, name);
    thread.start();
    return thread;
  }

  static void startWaiting() throws Exception {
    Object lock = new Object();
    start("timers", () -> {
      while (true) {
        napLong();
        napShort();
      }
    });
    ExecutorService pool = Executors.newSingleThreadExecutor();
    pool.submit(() -> {}).get();
    synchronized (lock) {
      Thread[] still = {start("sleeper with a long name \u2615", Scenes::sleepForEver),
                        start("locker", () -> waitForLock(lock))};
      while (Arrays.stream(still).anyMatch(thread -> thread.getState() == Thread.State.RUNNABLE)) Thread.sleep(10);
      System.out.println("started");
      sleepForEver();
    }
  }

  static void napLong() throws InterruptedException { Thread.sleep(30); }
  static void napShort() { LockSupport.parkNanos(10_000_000); }
  static void sleepForEver() throws InterruptedException { Thread.sleep(Long.MAX_VALUE); }
  static void waitForLock(Object lock) { synchronized (lock) { state++; } }

  // virtual: one virtual thread that never leaves its carrier, and one that does so deep in its stack.

  static void startVirtualThreads() throws Exception {
    ExecutorService threads = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    threads.execute(() -> repeat(Scenes::descend1, 50_000));
    threads.execute(() -> yieldAtDepth(300));
    sleepForEver();
  }

  static void yieldAtDepth(int depth) {
    if (depth > 0) yieldAtDepth(depth - 1);
    while (true) {
      Thread.yield();
      afterYield();
    }
  }

  static void afterYield() { spin(50_000); }
}
