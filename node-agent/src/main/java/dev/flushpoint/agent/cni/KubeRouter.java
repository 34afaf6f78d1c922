package dev.flushpoint.agent.cni;

import com.google.common.net.InetAddresses;
import dev.flushpoint.dataplane.trace.FoundRule;
import java.net.InetAddress;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** kube-router, as the router and the NetworkPolicy controller beside kube-proxy. */
final class KubeRouter extends Cni {
    /** The comment on a jump from a pod's chain to a policy's. */
    private static final Pattern POLICY = Pattern.compile("\"(\\S+/\\S+) policy\"");

    KubeRouter() {
        super(
                "kube-router, the CNI",
                "KUBE-(ROUTER|POD-FW|NWPLCY)-.*",
                "kube-bridge",
                "kube-router",
                "k8s-app=kube-router");
    }

    @Override
    public boolean routesEveryRange() {
        return true;
    }

    @Override
    public Drop explain(FoundRule rule, InetAddress destination, Function<String, List<String>> chains) {
        if (rule.has("INVALID")) {
            return Drop.INVALID;
        }
        if (rule.chain().equals("KUBE-NWPLCY-TAIL")) {
            return Drop.notProgrammed("kube-router has not programmed this pod");
        }
        // A pod's chain jumps to its ingress policies with -d, and to its egress policies with -s.
        String address = " " + InetAddresses.toAddrString(destination) + "/";
        return Drop.notAllowed(chains.apply(rule.chain()).stream()
                .filter(jump -> jump.startsWith("-d ") ? jump.contains(address) : !jump.contains(address))
                .map(POLICY::matcher)
                .filter(Matcher::find)
                .map(named -> new Drop.Policy(Drop.Policy.KUBERNETES, named.group(1)))
                .distinct()
                .toList());
    }

    @Override
    boolean runsAs(String program, List<String> arguments) {
        return program.equals("kube-router");
    }
}
