package dev.flushpoint.agent.trace;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.dataplane.linux.HostProcess;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** This node's kube-proxy, as far as a trace needs it. */
record FoundProxy(HostProcess process, ProxyInfo info) {
    static Optional<FoundProxy> by(ProxyFinder finder) {
        try (KubeProxy found = finder.find()) {
            return Optional.of(new FoundProxy(found.process(), found.info()));
        } catch (Refusal none) {
            return Optional.empty();
        }
    }

    /** The processes whose file systems may hold the tools that list rules. */
    static List<HostProcess> toolOwners(Optional<FoundProxy> proxy) {
        return Stream.concat(proxy.map(FoundProxy::process).stream(), HostProcess.of(1).stream())
                .toList();
    }
}
