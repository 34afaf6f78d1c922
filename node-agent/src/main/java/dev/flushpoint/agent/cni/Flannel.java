package dev.flushpoint.agent.cni;

import dev.flushpoint.dataplane.trace.FoundRule;
import java.net.InetAddress;
import java.util.List;
import java.util.function.Function;

/** Flannel, which routes and masquerades, and enforces no policy. */
final class Flannel extends Cni {
    Flannel() {
        super("Flannel, the CNI", "FLANNEL-.*|ip6? flannel-ipv[46]", "flannel.*", "flanneld", "app=flannel");
    }

    @Override
    public String withoutItsRules() {
        return "Pods' connections to anything but other pods are not masqueraded until Flannel's are back.";
    }

    @Override
    public Drop explain(FoundRule rule, InetAddress destination, Function<String, List<String>> chains) {
        return Drop.bySetting(
                "Flannel writes no rule that drops",
                "Find out what added the rule to Flannel's chain, and remove it there.");
    }

    @Override
    boolean runsAs(String program, List<String> arguments) {
        return program.equals("flanneld");
    }
}
