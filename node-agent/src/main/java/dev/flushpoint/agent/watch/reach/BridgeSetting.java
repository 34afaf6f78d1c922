package dev.flushpoint.agent.watch.reach;

import com.google.common.base.Suppliers;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.proxy.EbpfDataPlanes;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.trace.BridgeCause;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.network.NetworkStack;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/**
 * Checks that the pods' bridge passes its packets through conntrack. If it does not, a reply from a backend on the same
 * node is not translated back. Probes would show that only with a backend on every node.
 *
 * @param bridge the bridge that the pod is connected to, if any
 * @param needed whether kube-proxy translates on this node without masquerading every client
 */
record BridgeSetting(Optional<String> bridge, Supplier<Boolean> needed) {
    static BridgeSetting of(NetworkStack pod, ProxyFinder proxies) {
        try (NetworkNamespace own = NetworkNamespace.own();
                NetworkStack node = new NetworkStack(own)) {
            Optional<String> bridge = pod.links().stream()
                    .filter(link -> link.kind().equals("veth"))
                    .flatMap(link -> node.link(link.peer()).stream())
                    .filter(end -> end.port() != null)
                    .map(end -> node.linkName(end.master()))
                    .findFirst();
            // Finding kube-proxy reads every process. While it restarts, its last answer stands.
            AtomicBoolean needed = new AtomicBoolean();
            return new BridgeSetting(
                    bridge, Suppliers.memoizeWithExpiration(() -> update(needed, proxies), Duration.ofMinutes(1)));
        }
    }

    private static boolean update(AtomicBoolean needed, ProxyFinder proxies) {
        try (KubeProxy proxy = proxies.find()) {
            needed.set(!proxy.masqueradesAll() && EbpfDataPlanes.find().isEmpty());
            return needed.get();
        } catch (Refusal none) {
            return needed.get();
        }
    }

    Optional<Cause> fault(IpFamily family) {
        if (bridge.isEmpty()) {
            return Optional.empty();
        }
        String tables = family == IpFamily.IPv4 ? "iptables" : "ip6tables";
        Optional<String> value = firstLine(Path.of("/proc/sys/net/bridge/bridge-nf-call-" + tables));
        if (value.equals(Optional.of("1"))
                || (value.isPresent()
                        && firstLine(Path.of("/sys/class/net", bridge.get(), "bridge/nf_call_" + tables))
                                .equals(Optional.of("1")))
                || !needed.get()) {
            return Optional.empty();
        }
        try (NetworkNamespace own = NetworkNamespace.own();
                NetworkStack node = new NetworkStack(own)) {
            return Optional.of(BridgeCause.of(
                    node, family, "a reply crosses the bridge %s without conntrack".formatted(bridge.get())));
        }
    }

    private static Optional<String> firstLine(Path file) {
        try {
            return Files.readAllLines(file).stream().findFirst();
        } catch (NoSuchFileException absent) {
            return Optional.empty();
        } catch (IOException e) {
            throw new SystemException("read " + file, e);
        }
    }
}
