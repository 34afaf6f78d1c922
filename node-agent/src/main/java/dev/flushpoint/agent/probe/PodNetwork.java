package dev.flushpoint.agent.probe;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import dev.flushpoint.dataplane.linux.SystemException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A pod's network namespace, held open.
 *
 * @param process one of the pod's processes; null on a node that has no kubelet, and for the node's own network
 * @param host whether this is the node's own network
 * @param enter the words that run a command in this namespace, for an administrator to type
 */
public record PodNetwork(
        NetworkNamespace namespace, @Nullable HostProcess process, boolean host, List<String> enter)
        implements AutoCloseable {

    private static final int LONGEST_FILE = 64 * 1024;
    private static final int READ_TIMEOUT_SECONDS = 2;

    /** Opens a pod's network by one of its containers. Empty if that container does not run on this node. */
    public interface Finder {
        Optional<PodNetwork> open(String containerId);
    }

    public static PodNetwork ofNode() {
        return new PodNetwork(NetworkNamespace.own(), null, true, List.of());
    }

    /** A namespace that no container runtime made. */
    public static PodNetwork at(Path file) {
        return new PodNetwork(new NetworkNamespace(file), null, false, List.of("nsenter", "--net=" + file));
    }

    public static Optional<PodNetwork> ofContainer(String containerId) {
        // The id is searched for in every process's cgroups, so a short one could match another pod.
        return Optional.of(containerId)
                .filter(id -> id.matches("\\p{XDigit}{32,}"))
                .flatMap(HostProcess::ofContainer)
                .flatMap(PodNetwork::of);
    }

    private static Optional<PodNetwork> of(HostProcess process) {
        boolean host = process.onHostNetwork();
        List<String> enter = host ? List.of() : List.of("nsenter", "-t", Integer.toString(process.pid()), "-n");
        try {
            PodNetwork network = new PodNetwork(new NetworkNamespace(process.file("ns/net")), process, host, enter);
            if (process.alive()) {
                return Optional.of(network);
            }
            network.close();
        } catch (SystemException ended) {
            // The container has just stopped.
        }
        return Optional.empty();
    }

    /** Does the work inside the pod, as the pod's user. See {@link NetworkNamespace#call}. */
    public <T> T call(Supplier<T> work) {
        return namespace.callAs(process == null ? 0 : process.user(), work);
    }

    /**
     * A file of the container's /etc. The pod controls it, so a link or a device is not read, and the size is limited.
     */
    public Optional<String> etcFile(String name) {
        if (process == null) {
            return Optional.empty();
        }
        // The file may be on a mount that hangs.
        return CompletableFuture.supplyAsync(
                        () -> read(process, name),
                        task -> Thread.ofPlatform().name("pod-file").daemon().start(task))
                .completeOnTimeout(Optional.empty(), READ_TIMEOUT_SECONDS, TimeUnit.SECONDS)
                .join();
    }

    private static Optional<String> read(HostProcess process, String name) {
        Path file = process.file("root/etc/" + name);
        if (Files.isSymbolicLink(process.file("root/etc")) || !Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS)) {
            return Optional.empty();
        }
        try (InputStream text = Files.newInputStream(file, LinkOption.NOFOLLOW_LINKS)) {
            return Optional.of(new String(text.readNBytes(LONGEST_FILE), UTF_8));
        } catch (IOException unreadable) {
            return Optional.empty();
        }
    }

    @Override
    public void close() {
        namespace.close();
    }
}
