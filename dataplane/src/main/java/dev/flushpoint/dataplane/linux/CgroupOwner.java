package dev.flushpoint.dataplane.linux;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the pod or systemd unit that a process belongs to, from the process's cgroups. */
public final class CgroupOwner {
    private static final Pattern CONTAINER = Pattern.compile("\\p{XDigit}{64}");
    private static final Pattern UNIT = Pattern.compile("(?m)/([^/\n]+\\.(?:service|scope))$");

    private CgroupOwner() {}

    /** Finds the pod in kubelet's log file names, so that the agent needs no permission to read pods. */
    public static Optional<String> pod(String cgroups) {
        try (Stream<Path> logs = Files.list(Path.of("/proc/1/root/var/log/containers"))) {
            return pod(cgroups, logs.map(log -> log.getFileName().toString()).toList());
        } catch (IOException | UncheckedIOException noKubelet) {
            return Optional.empty();
        }
    }

    /** @param logs each named {@code POD_NAMESPACE_CONTAINER-ID.log} */
    static Optional<String> pod(String cgroups, List<String> logs) {
        return CONTAINER
                .matcher(cgroups)
                .results()
                .flatMap(id -> logs.stream().filter(log -> log.endsWith("-" + id.group() + ".log")))
                .map(log -> log.replaceFirst("([^_]+)_([^_]+)_.*", "$2/$1"))
                .findFirst();
    }

    /** The systemd unit. Empty for a container, whose scope the runtime generates. */
    public static Optional<String> unit(String cgroups) {
        return CONTAINER.matcher(cgroups).find()
                ? Optional.empty()
                : UNIT.matcher(cgroups).results().map(match -> match.group(1)).findFirst();
    }
}
