package dev.flushpoint.agent.cni;

import dev.flushpoint.dataplane.network.Link;
import dev.flushpoint.dataplane.trace.FoundRule;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** What is known of one CNI. {@link Cnis} lists them. */
public class Cni {
    private final String name;
    private final String rules;
    private final String links;
    private final String agent;
    private final String podLabel;

    /**
     * @param rules a pattern for the names of its chains, and of its tables with their family
     * @param links a pattern for the names of the interfaces that it makes
     * @param agent its program on each node
     * @param podLabel the label of that program's pods
     */
    Cni(String name, String rules, String links, String agent, String podLabel) {
        this.name = name;
        this.rules = rules;
        this.links = links;
        this.agent = agent;
        this.podLabel = podLabel;
    }

    public final String name() {
        return name;
    }

    public final String rules() {
        return rules;
    }

    public final boolean made(Link link) {
        return link.name().matches(links);
    }

    final String agent() {
        return agent;
    }

    final String podLabel() {
        return podLabel;
    }

    /** Whether it gives a node a route to every other node's pods even where there is no tunnel. */
    public boolean routesEveryRange() {
        return false;
    }

    /** What the node lacks while its rules are gone, as a sentence. */
    public String withoutItsRules() {
        return "Network policies are not enforced on this node until the CNI's are back.";
    }

    /**
     * Why one of its rules dropped a packet.
     *
     * @param chains gives the rules of any chain in that rule's table
     */
    public Drop explain(FoundRule rule, InetAddress destination, Function<String, List<String>> chains) {
        return Drop.notAllowed(List.of());
    }

    /** Whether a process is its agent, which need not be a pod. */
    boolean runsAs(String program, List<String> arguments) {
        return false;
    }

    /** Whether its agent restarts when kube-proxy's nftables tables are all gone. */
    boolean watchesProxyTables(Function<String, Optional<String>> environment) {
        return false;
    }
}
