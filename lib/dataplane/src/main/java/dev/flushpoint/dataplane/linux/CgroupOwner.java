package dev.flushpoint.dataplane.linux;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Finds the pod or systemd unit that a process belongs to, from the process's cgroups. */
public final class CgroupOwner {
    private static final String HOST = "/proc/1/root";
    private static final Path LOGS = Path.of(HOST, "var/log/containers");
    private static final Pattern CONTAINER = Pattern.compile("\\p{XDigit}{64}");
    private static final Pattern UNIT = Pattern.compile("(?m)/([^/\n]+\\.(?:service|scope))$");

    private CgroupOwner() {}

    /** Finds the pod in kubelet's log file names, so that the agent needs no permission to read pods. */
    public static Optional<String> pod(String cgroups) {
        return pod(cgroups, logs());
    }

    /** @param logs each named {@code POD_NAMESPACE_CONTAINER-ID.log} */
    static Optional<String> pod(String cgroups, List<String> logs) {
        return logName(cgroups, logs).map(log -> log.replaceFirst("([^_]+)_([^_]+)_.*", "$2/$1"));
    }

    /** The id of the process's container. On a nested node, the node's own comes first. */
    public static Optional<String> container(String cgroups) {
        return CONTAINER.matcher(cgroups).results().map(MatchResult::group).reduce((_, inner) -> inner);
    }

    /** The file in which kubelet keeps a container's log. */
    public static Optional<Path> log(String cgroups) {
        // The link holds a path of the host.
        return logName(cgroups, logs())
                .map(name -> HostProcess.link(LOGS.resolve(name)))
                .filter(target -> !target.isEmpty())
                .map(target -> Path.of(HOST + target));
    }

    private static Optional<String> logName(String cgroups, List<String> logs) {
        return CONTAINER
                .matcher(cgroups)
                .results()
                .flatMap(id -> logs.stream().filter(log -> log.endsWith("-" + id.group() + ".log")))
                .findFirst();
    }

    private static List<String> logs() {
        return HostProcess.entries(LOGS).stream()
                .map(log -> log.getFileName().toString())
                .toList();
    }

    /** The systemd unit. Empty for a container, whose scope the runtime generates. */
    public static Optional<String> unit(String cgroups) {
        return CONTAINER.matcher(cgroups).find()
                ? Optional.empty()
                : UNIT.matcher(cgroups).results().map(match -> match.group(1)).findFirst();
    }
}
