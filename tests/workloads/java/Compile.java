// java Compile SOURCES OUTPUT: runs javac on the sources of one of the JDK's modules, again and again.
// It prints a line once it is warm.
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.stream.Stream;
import javax.tools.ToolProvider;

public class Compile {
  static final int WARMING_ROUNDS = 4;

  public static void main(String[] arguments) throws Exception {
    Path sources = Paths.get(arguments[0]);
    Stream<String> options = Stream.of("-nowarn", "-Xlint:none", "-XDsuppressNotes", "-proc:none", "-d", arguments[1],
                                       "--patch-module", sources.getFileName() + "=" + sources);
    Stream<String> files = Files.walk(sources).map(Path::toString)
        .filter(name -> name.endsWith(".java") && !name.endsWith("module-info.java"));
    String[] command = Stream.concat(options, files).toArray(String[]::new);
    for (int round = 1; ToolProvider.getSystemJavaCompiler().run(null, null, null, command) == 0; round++) {
      if (round == WARMING_ROUNDS) System.out.println("started");
    }
    System.exit(1);
  }
}
