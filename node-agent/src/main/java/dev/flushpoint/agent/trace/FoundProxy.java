package dev.flushpoint.agent.trace;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.rules.ProxySettings;
import java.util.Optional;

/** This node's kube-proxy, as far as a trace needs it. */
record FoundProxy(HostProcess process, ProxyInfo info, ProxySettings settings) {
    static Optional<FoundProxy> by(ProxyFinder finder) {
        try (KubeProxy found = finder.find()) {
            return Optional.of(new FoundProxy(found.process(), found.info(), found.settings()));
        } catch (Refusal none) {
            return Optional.empty();
        }
    }
}
