package dev.flushpoint.dataplane.linux;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The node's memory and processors, whatever the agent's own limits. */
public final class HostResources {
    private HostResources() {}

    public static long availableBytes() {
        String line = lines("/proc/meminfo", "MemAvailable:.*").getFirst();
        return Long.parseLong(line.replaceAll("\\D", "")) * 1024;
    }

    public static int processors() {
        return lines("/proc/stat", "cpu\\d+ .*").size();
    }

    /** The threads that are running or waiting for a processor, not counting the caller. */
    public static int runnableThreads() {
        return Integer.parseInt(lines("/proc/loadavg", ".*").getFirst().replaceFirst(".* (\\d+)/.*", "$1")) - 1;
    }

    private static List<String> lines(String file, String pattern) {
        try (Stream<String> lines = Files.lines(Path.of(file))) {
            return lines.filter(line -> line.matches(pattern)).toList();
        } catch (IOException e) {
            throw new SystemException("read " + file, e);
        }
    }
}
