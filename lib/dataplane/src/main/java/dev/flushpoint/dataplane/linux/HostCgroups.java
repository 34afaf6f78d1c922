package dev.flushpoint.dataplane.linux;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Splitter;
import com.google.common.collect.Sets;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** Moves a process to the cgroups of the host's init, because a runtime kills all in a container's cgroups. */
final class HostCgroups {
    private static final int CLONE_NEWCGROUP = 0x2000000;
    private static final Path INIT = Path.of("/proc/1");

    private HostCgroups() {}

    /** @throws SystemException unless the process is then in all of init's cgroups */
    static void adopt(int pid) {
        // The kernel moves a process only within the writer's cgroup namespace, which belongs to a thread.
        CompletableFuture<Void> moved = CompletableFuture.runAsync(
                () -> move(pid), task -> Thread.ofPlatform().name("adopt").start(task));
        try {
            moved.join();
        } catch (CompletionException e) {
            throw new SystemException("could not move it to the host's cgroups: "
                    + requireNonNullElse(e.getCause(), e).getMessage());
        }
    }

    private static void move(int pid) {
        int namespace = Libc.openToRead(INIT.resolve("ns/cgroup"));
        try {
            Libc.SETNS.call(namespace, CLONE_NEWCGROUP);
            Path own = Path.of("/proc/" + pid, "cgroup");
            List<String> wanted = Files.readAllLines(INIT.resolve("cgroup"));
            List<String> mounts = Files.readAllLines(INIT.resolve("mountinfo"));
            for (String line : Sets.difference(Set.copyOf(wanted), Set.copyOf(Files.readAllLines(own)))) {
                String folder =
                        folder(line, mounts).orElseThrow(() -> new IOException("the host has no mount for " + line));
                Path members = Path.of(INIT + "/root" + folder, "cgroup.procs");
                Files.writeString(members, Integer.toString(pid), StandardOpenOption.WRITE);
            }
            if (!Files.readAllLines(own).equals(wanted)) {
                throw new IOException("it is still in the container's");
            }
        } catch (IOException e) {
            throw new SystemException("write cgroup.procs", e);
        } finally {
            Libc.CLOSE.call(namespace);
        }
    }

    /** Where the cgroup of one line of /proc/PID/cgroup is mounted, in either version of cgroups. */
    static Optional<String> folder(String line, List<String> mountinfo) {
        List<String> parts = Splitter.on(':').limit(3).splitToList(line);
        List<String> controllers = Splitter.on(',').omitEmptyStrings().splitToList(parts.get(1));
        Path cgroup = Path.of(parts.get(2));
        for (String mount : mountinfo) {
            List<String> fields = Splitter.on(' ').splitToList(mount);
            String type = fields.get(fields.indexOf("-") + 1);
            Path root = Path.of(fields.get(3));
            if (type.equals(controllers.isEmpty() ? "cgroup2" : "cgroup")
                    && Splitter.on(',').splitToList(fields.getLast()).containsAll(controllers)
                    && cgroup.startsWith(root)) {
                return Optional.of(
                        Path.of(fields.get(4)).resolve(root.relativize(cgroup)).toString());
            }
        }
        return Optional.empty();
    }
}
