package dev.flushpoint.dataplane.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A process on the node. The start time distinguishes it from a later process with the same pid. */
public record HostProcess(int pid, long startTime) {
    static final long CAP_NET_ADMIN = 1L << 12;

    private static final String INITIAL_PID_NAMESPACE = "pid:[4026531836]";
    private static final Path PROC = Path.of("/proc");
    private static final Splitter WORDS = Splitter.onPattern("\\s+").omitEmptyStrings();

    public static List<HostProcess> all() {
        return entries(PROC).stream()
                .map(path -> path.getFileName().toString())
                .filter(name -> Character.isDigit(name.charAt(0)))
                .flatMap(name -> of(Integer.parseInt(name)).stream())
                .toList();
    }

    public static Optional<HostProcess> of(int pid) {
        String stat = read(PROC.resolve(pid + "/stat"));
        // The command's name may hold spaces and brackets, so fields are counted from its end.
        List<String> fields = WORDS.splitToList(stat.substring(stat.lastIndexOf(')') + 1));
        return fields.size() < 20 || fields.getFirst().equals("Z")
                ? Optional.empty()
                : Optional.of(new HostProcess(pid, Long.parseLong(fields.get(19))));
    }

    public boolean alive() {
        return of(pid).filter(this::equals).isPresent();
    }

    /** The signals that the agent sends. */
    public enum Signal {
        KILL(9),
        CONT(18),
        STOP(19);

        private final int number;

        Signal(int number) {
            this.number = number;
        }
    }

    /** Returns false, and sends nothing, if the process has ended. */
    public boolean signal(Signal signal) {
        return alive() && Libc.KILL.call(pid, signal.number) == 0;
    }

    /** Whether a SIGSTOP has paused the process. */
    public boolean stopped() {
        return status("State:", 1).equals("T");
    }

    public Path file(String name) {
        return PROC.resolve(pid + "/" + name);
    }

    /** The command name. Any process can take any name, so the name does not identify a process. */
    public String name() {
        return read(file("comm")).strip();
    }

    public List<String> arguments() {
        return Splitter.on('\0').splitToList(read(file("cmdline")));
    }

    public Optional<HostProcess> parent() {
        String parent = status("PPid:", 1);
        return parent.isEmpty() ? Optional.empty() : of(Integer.parseInt(parent));
    }

    /** Whether the process has this pid in its own PID namespace. */
    public boolean knowsItselfAs(int id) {
        return read(file("status")).lines().anyMatch(line -> line.startsWith("NSpid:") && line.endsWith("\t" + id));
    }

    /** Whether the node is itself a container, as under kind, so that the kernel's process ids are not the node's. */
    public static boolean nodeIsNested() {
        return !link(PROC.resolve("self/ns/pid")).equals(INITIAL_PID_NAMESPACE);
    }

    public String cgroups() {
        return read(file("cgroup"));
    }

    public boolean inContainer(String containerId) {
        return inContainer(cgroups(), containerId);
    }

    /** CRI-O's monitor process has the container's id in its cgroup's name too, and runs in the node's namespaces. */
    static boolean inContainer(String cgroups, String containerId) {
        return cgroups.contains(containerId) && !cgroups.contains("conmon-" + containerId);
    }

    /** The user that the process runs as. Root if the process has ended. */
    public int user() {
        String user = status("Uid:", 2);
        return user.isEmpty() ? 0 : Integer.parseUnsignedInt(user);
    }

    /** The container's oldest process, which outlives those that it forks. Empty if it does not run on this node. */
    public static Optional<HostProcess> ofContainer(String containerId) {
        return all().stream()
                .filter(process -> process.inContainer(containerId))
                .min(Comparator.comparingLong(HostProcess::startTime));
    }

    public boolean onHostNetwork() {
        return shares("net");
    }

    /** Whether the process is root with CAP_NET_ADMIN on the host's network, and so can change the rules. */
    public boolean administersHostNetwork() {
        return onHostNetwork()
                && shares("user")
                && (capabilities() & CAP_NET_ADMIN) != 0
                && status("Uid:", 2).equals("0");
    }

    long capabilities() {
        String hex = status("CapEff:", 1);
        return hex.isEmpty() ? 0 : Long.parseUnsignedLong(hex, 16);
    }

    /** No descriptor of the process is as high as this. */
    int descriptorTableSize() {
        return Integer.parseInt(status("FDSize:", 1));
    }

    public Optional<String> environment(String name) {
        return Splitter.on('\0')
                .splitToStream(read(file("environ")))
                .filter(entry -> entry.startsWith(name + "="))
                .map(entry -> entry.substring(name.length() + 1))
                .findFirst();
    }

    /** The inodes of the process's open sockets. */
    public Set<Long> sockets() {
        return entries(file("fd")).stream()
                .map(HostProcess::link)
                .filter(target -> target.startsWith("socket:["))
                .map(target -> Long.parseLong(target.substring("socket:[".length(), target.length() - 1)))
                .collect(Collectors.toSet());
    }

    private boolean shares(String namespace) {
        return link(file("ns/" + namespace)).equals(link(PROC.resolve("self/ns/" + namespace)));
    }

    private String status(String key, int column) {
        return read(file("status"))
                .lines()
                .filter(line -> line.startsWith(key))
                .map(line -> WORDS.splitToList(line).get(column))
                .findFirst()
                .orElse("");
    }

    // A process can end at any moment. Its files then read as empty.

    private static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), UTF_8);
        } catch (IOException gone) {
            return "";
        }
    }

    static String link(Path file) {
        try {
            return Files.readSymbolicLink(file).toString();
        } catch (IOException gone) {
            return "";
        }
    }

    static List<Path> entries(Path folder) {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.toList();
        } catch (IOException | UncheckedIOException gone) {
            return List.of();
        }
    }
}
