package dev.flushpoint.agent.trace;

import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.network.NetworkStack;
import java.util.List;

/** The cause for a node whose bridges do not pass their packets through conntrack. */
public final class BridgeCause {
    private BridgeCause() {}

    /** @param effect what follows from it, after "so" */
    public static Cause of(NetworkStack node, IpFamily family, String effect) {
        String name = family == IpFamily.IPv4 ? "bridge-nf-call-iptables" : "bridge-nf-call-ip6tables";
        boolean loaded = node.sysctl("net/bridge/" + name).isPresent();
        Change change =
                loaded ? new Change.RestoreSysctl("net.bridge." + name, "1") : new Change.LoadModule("br_netfilter");
        Remedies.Remedy remedy = Remedies.FOR_ALL_PODS.of(change, node, List.of(), Cause.PERSIST_SYSCTL);
        String what = "%s, so %s"
                .formatted(loaded ? "net.bridge." + name + "=0" : "the module br_netfilter is not loaded", effect);
        return remedy.cause(Cause.Kind.StoppedBySysctl, what, null);
    }
}
