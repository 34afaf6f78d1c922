package dev.flushpoint.agent.fault.flush;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.fault.FaultContext;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.RuleVerifier;
import dev.flushpoint.api.Reason;
import dev.flushpoint.dataplane.rules.FlushScope;
import java.util.stream.Collectors;

/** Refuses a node on which a flush would be unsafe, or its result meaningless. */
record FlushPreflight(FaultContext context, FlushScope.Kind flush) {

    void check() {
        KubeProxy proxy = context.proxy();
        if (proxy.info().backend() != null
                && !proxy.modes()
                        .otherBackends(proxy.mode(), context.families())
                        .isEmpty()) {
            throw new Refusal(
                    Reason.UnsupportedDataPlane,
                    "Both iptables backends, nft and legacy, hold Service rules, so a flush of one would be hidden by the other. kube-proxy uses %s: remove the other's KUBE-SERVICES chain."
                            .formatted(proxy.info().backend()));
        }
        new RuleVerifier(proxy, context.cluster()).requireInSync(context.families());
        if (!proxy.usesCanaries()
                && context.api().frontendsOf(context.cluster().resyncService()).isEmpty()) {
            throw new Refusal(
                    Reason.ServiceNotFound,
                    "The Service %s is missing, and without it the agent could not make kube-proxy resync after the fault. Install the chart again."
                            .formatted(context.cluster().resyncService()));
        }
        if (proxy.mode().exposesSourceRanges(flush)
                && !context.api().firewalled().isEmpty()) {
            throw new Refusal(
                    Reason.WouldExposeService,
                    "In %s mode this flush would stop enforcing loadBalancerSourceRanges while traffic still flows, and so open %s to everyone. Choose another flush."
                            .formatted(
                                    proxy.info().mode(),
                                    context.api().firewalled().stream().limit(3).collect(Collectors.joining(", "))));
        }
    }
}
