package dev.flushpoint.agent.experiment;

import static java.util.Objects.requireNonNull;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The command line for one of the agent's classes in a small JVM of its own. */
public final class JavaCommand {
    private JavaCommand() {}

    public static List<String> of(Class<?> main, String... arguments) {
        Path app = requireNonNull(
                Path.of(System.getProperty("java.class.path")).toAbsolutePath().getParent());
        Stream<String> java = Stream.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx" + Runtime.getRuntime().maxMemory(),
                "-Xms4m",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseCompactObjectHeaders",
                "-XX:-UsePerfData",
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                app + "/app/*:" + app + "/lib/main/*",
                main.getName());
        return Stream.concat(java, Stream.of(arguments)).toList();
    }
}
