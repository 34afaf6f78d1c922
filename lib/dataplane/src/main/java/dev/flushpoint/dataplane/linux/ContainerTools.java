package dev.flushpoint.dataplane.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Ascii;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Runs another process's tools, from that process's PATH and file system. A different version of iptables or nft could
 * corrupt kube-proxy's rules.
 *
 * <p>The tools are another container's binaries, so they get no more than their owner has: at most CAP_NET_ADMIN and
 * CAP_NET_RAW, none of the agent's files or environment, and only the owner's view of other processes. The file system
 * is held open, so the tools keep working for a while after their owner has died.
 */
public final class ContainerTools implements Tools, AutoCloseable {
    private static final long CAP_NET_RAW = 1L << 13;
    private static final int CLONE_FS = 0x200;
    private static final int CLONE_NEWNS = 0x20000;
    private static final int CLONE_NEWIPC = 0x8000000;
    private static final int CLONE_NEWPID = 0x20000000;
    private static final int PR_CAPBSET_DROP = 24;
    private static final int PR_SET_NO_NEW_PRIVS = 38;
    private static final int CAPABILITY_VERSION_3 = 0x20080522;
    private static final int EINVAL = 22;
    private static final int P_PID = 1;
    private static final int WEXITED_WNOWAIT = 0x1000004;
    private static final int STRUCT_SPACE = 256;
    private static final Duration TOOL_TIMEOUT = Duration.ofMinutes(2);

    private final HostProcess owner;
    private final List<Integer> descriptors = new ArrayList<>();
    private final int mounts;
    private final int processes;
    private final int root;
    private final long capabilities;
    private final String path;

    private boolean closed;

    public ContainerTools(HostProcess owner) {
        capabilities = owner.capabilities() & (HostProcess.CAP_NET_ADMIN | CAP_NET_RAW);
        path = pathOf(owner);
        this.owner = owner;
        try {
            mounts = open("ns/mnt");
            processes = open("ns/pid");
            root = open("root");
            if (!owner.alive()) {
                throw new SystemException("process " + owner.pid() + " ended while it was being inspected");
            }
        } catch (SystemException e) {
            close();
            throw e;
        }
    }

    private int open(String file) {
        descriptors.add(Libc.openToRead(owner.file(file)));
        return descriptors.getLast();
    }

    /**
     * k3s overwrites the start of its environment with its process title, and under Docker that is its PATH. A child,
     * such as its containerd, has the PATH that k3s uses. Its image keeps iptables in /bin/aux.
     */
    private static String pathOf(HostProcess owner) {
        return owner.environment("PATH")
                .or(() -> HostProcess.all().stream()
                        .filter(process ->
                                process.parent().filter(owner::equals).isPresent())
                        .sorted(Comparator.comparingLong(HostProcess::startTime))
                        .flatMap(child -> child.environment("PATH").stream())
                        .findFirst())
                .orElse("/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/bin/aux");
    }

    @Override
    public String run(List<String> command, String input) {
        return run(command, input, null);
    }

    @Override
    public Tools in(NetworkNamespace network) {
        return (command, input) -> run(command, input, network);
    }

    private String run(List<String> command, String input, @Nullable NetworkNamespace network) {
        try (MemoryFile in = new MemoryFile();
                MemoryFile out = new MemoryFile();
                MemoryFile errors = new MemoryFile()) {
            Files.writeString(in.path(), input);
            int status = execute(command, network, List.of(in, out, errors));
            if (status != 0) {
                String how = (status & 0x7f) == 0
                        ? "exited with " + (status >> 8)
                        : "was ended by signal " + (status & 0x7f);
                String stderr = Ascii.truncate(errors.text().strip().replaceAll("\\s+", " "), 400, "...");
                throw new SystemException("%s %s: %s".formatted(command.getFirst(), how, stderr));
            }
            return out.text();
        } catch (IOException e) {
            throw new SystemException("run " + command.getFirst(), e);
        }
    }

    /** Namespaces and capabilities belong to a thread, so each tool is started by a thread that is then thrown away. */
    private int execute(List<String> command, @Nullable NetworkNamespace network, List<MemoryFile> streams) {
        CompletableFuture<Integer> started = new CompletableFuture<>();
        CompletableFuture<Boolean> ended = new CompletableFuture<>();
        int pid;
        synchronized (this) {
            if (closed) {
                throw new SystemException("kube-proxy's tools are no longer held");
            }
            Thread.ofPlatform().name("tool").daemon().start(() -> launch(command, network, streams, started, ended));
            pid = started.join();
        }
        if (pid < 0) {
            throw new SystemException("start " + command.getFirst(), -pid);
        }

        if (!ended.completeOnTimeout(false, TOOL_TIMEOUT.toSeconds(), TimeUnit.SECONDS)
                .join()) {
            Libc.KILL.call(pid, Libc.SIGKILL);
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment status = arena.allocate(JAVA_INT);
            Libc.WAITPID.call(pid, status.address(), 0);
            return status.get(JAVA_INT, 0);
        }
    }

    private void launch(
            List<String> command,
            @Nullable NetworkNamespace network,
            List<MemoryFile> streams,
            CompletableFuture<Integer> started,
            CompletableFuture<Boolean> ended) {
        try (Arena arena = Arena.ofConfined()) {
            int bound = Spawn.descriptorBound();
            confine(arena, network);
            int pid = Spawn.start(
                    locate(command.getFirst()), command, List.of("PATH=" + path, "LC_ALL=C"), streams, bound);
            started.complete(pid);
            // The tool is not reaped here, so that its pid cannot be reused while the caller might still kill it.
            Libc.WAITID.call(P_PID, pid, arena.allocate(STRUCT_SPACE).address(), WEXITED_WNOWAIT);
        } catch (SystemException e) {
            started.complete(-e.errno());
        } finally {
            started.complete(-EINVAL);
            ended.complete(true);
        }
    }

    private void confine(Arena arena, @Nullable NetworkNamespace network) {
        // The agent's classes cannot be loaded after the chroot, so the classes needed later are loaded now.
        requireNonNull(SystemException.class);
        requireNonNull(Spawn.class);
        if (network != null) {
            network.enter();
        }
        // Some versions of nft need /proc/self, which needs the owner's PID namespace, while that exists.
        if (owner.alive()) {
            Libc.SETNS.call(processes, CLONE_NEWPID);
        } else {
            Libc.UNSHARE.call(CLONE_NEWPID);
        }
        Libc.UNSHARE.call(CLONE_FS | CLONE_NEWIPC);
        Libc.SETNS.call(mounts, CLONE_NEWNS);
        Libc.FCHDIR.call(root);
        Libc.CHROOT.call(arena.allocateFrom(".").address());
        for (int capability = 0; capability < Long.SIZE; capability++) {
            if ((capabilities & (1L << capability)) == 0 && !drop(capability)) {
                break;
            }
        }
        int kept = (int) capabilities;
        Libc.CAPSET.call(
                arena.allocateFrom(JAVA_INT, CAPABILITY_VERSION_3, 0).address(),
                arena.allocateFrom(JAVA_INT, kept, kept, 0, 0, 0, 0).address());
        Libc.PRCTL.call(PR_SET_NO_NEW_PRIVS, 1);
    }

    /** Drops a capability from the bounding set. Returns false if this kernel has no such capability. */
    private static boolean drop(int capability) {
        try {
            Libc.PRCTL.call(PR_CAPBSET_DROP, capability);
            return true;
        } catch (SystemException e) {
            if (e.errno() != EINVAL) {
                throw e;
            }
            return false;
        }
    }

    private String locate(String tool) {
        for (String folder : path.split(":", -1)) {
            if (folder.startsWith("/") && Files.isExecutable(Path.of(folder, tool))) {
                return folder + "/" + tool;
            }
        }
        throw new SystemException(tool, SystemException.ENOENT);
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            descriptors.forEach(Libc.CLOSE::call);
        }
    }
}
