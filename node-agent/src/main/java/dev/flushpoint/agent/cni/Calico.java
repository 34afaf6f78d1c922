package dev.flushpoint.agent.cni;

import dev.flushpoint.dataplane.trace.FoundRule;
import java.net.InetAddress;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Calico, with Felix's iptables or nftables data plane. */
final class Calico extends Cni {
    /** Felix names a policy in a comment on the first rule of its chain, since a chain's name is often a hash. */
    private static final Pattern POLICY = Pattern.compile("(\\w*Policy) (\\S+) (?:in|e)gress");

    private static final Pattern JUMP = Pattern.compile("(?:-j|jump) (\\S*cali-[pg][io]-\\S+)");
    /** A group's chain jumps to those of several policies. */
    private static final String GROUP = "(\\w+-)?cali-g[io]-.*";

    private static final int MOST_POLICIES = 10;

    Calico() {
        super(
                "Calico, the CNI",
                "cali-.*|\\w+ calico.*",
                "cali.*|vxlan(-v6)?\\.calico",
                "Calico's Felix",
                "k8s-app=calico-node");
    }

    @Override
    public Drop explain(FoundRule rule, InetAddress destination, Function<String, List<String>> chains) {
        String text = String.valueOf(rule.text());
        if (rule.chain().matches("(\\w+-)?cali-p[io]-.*")) {
            return policyOf(chains.apply(rule.chain()))
                    .findFirst()
                    .map(Drop::denied)
                    .orElseGet(() -> super.explain(rule, destination, chains));
        }
        if (text.contains("no policies passed")) {
            List<String> tier =
                    chains.apply(rule.chain()).stream()
                            .takeWhile(each -> !each.equals(text))
                            .toList()
                            .reversed()
                            .stream()
                            .takeWhile(each -> !each.contains("Start of "))
                            .toList()
                            .reversed();
            return Drop.notAllowed(jumps(tier)
                    .flatMap(chain -> chain.matches(GROUP) ? jumps(chains.apply(chain)) : Stream.of(chain))
                    .limit(MOST_POLICIES)
                    .flatMap(chain -> policyOf(chains.apply(chain)))
                    .toList());
        }
        if (text.contains("no profiles matched") && rule.chain().matches("(\\w+-)?cali-[ft]h.*")) {
            return new Drop(
                    "A HostEndpoint covers that interface, and no policy selects it",
                    "Allow the connection with a GlobalNetworkPolicy that selects the HostEndpoint.",
                    List.of());
        }
        if (text.matches(".*(Unknown interface|Unknown endpoint|no profiles matched).*")) {
            return Drop.notProgrammed("Felix has not programmed this pod");
        }
        if (rule.has("rpfilter") || text.contains("fib saddr")) {
            return Drop.notProgrammed("the node has no route back to the source by that interface");
        }
        if (text.contains("from non-allowed hosts") || text.contains("from non-Calico hosts")) {
            return Drop.bySetting(
                    "Calico knows no node at the sender's address",
                    "Compare that address with the sending Node's annotation projectcalico.org/IPv4Address, and correct Calico's IP autodetection. If they agree, Felix is behind on the receiving node.");
        }
        if (text.matches(".*over \\w+ (packet rate|connection) limit.*")) {
            return Drop.bySetting(
                    "the pod has a limit on its packets or connections",
                    "This may be intended. If not, raise the pod's qos.projectcalico.org annotation.");
        }
        if (text.contains("DefaultEndpointToHostAction")) {
            return Drop.bySetting(
                    "Felix keeps pods from their own node",
                    "This may be intended. Felix's setting defaultEndpointToHostAction decides it, for every pod.");
        }
        return rule.has("INVALID|invalid") ? Drop.INVALID : super.explain(rule, destination, chains);
    }

    private static Stream<String> jumps(List<String> rules) {
        return rules.stream().map(JUMP::matcher).filter(Matcher::find).map(jump -> jump.group(1));
    }

    private static Stream<Drop.Policy> policyOf(List<String> rules) {
        return rules.stream()
                .limit(1)
                .map(POLICY::matcher)
                .filter(Matcher::find)
                .map(named -> policy(named.group(1), named.group(2)));
    }

    /** Older releases call every kind Policy, and mark Kubernetes' own in the name. */
    private static Drop.Policy policy(String kind, String name) {
        return name.contains("/knp.default.")
                ? new Drop.Policy(Drop.Policy.KUBERNETES, name.replace("/knp.default.", "/"))
                : new Drop.Policy(
                        kind.startsWith("Kubernetes") ? kind.substring("Kubernetes".length()) : "Calico " + kind, name);
    }

    @Override
    boolean runsAs(String program, List<String> arguments) {
        return switch (program) {
            case "calico-felix" -> true;
            case "calico-node" -> arguments.contains("-felix") || arguments.contains("--felix");
            case "calico" -> Collections.indexOfSubList(arguments, List.of("component", "felix")) == 0;
            default -> false;
        };
    }

    /**
     * With NFTablesMode Auto, which is its default, Felix looks every 15 s for chains in the ip and ip6 tables named
     * kube-proxy, and restarts when the answer changes. Its environment overrides the FelixConfiguration, which the
     * agent may not read. It also restarts when kube-ipvs0 goes, but a flush removes only that interface's addresses.
     */
    @Override
    boolean watchesProxyTables(Function<String, Optional<String>> environment) {
        return !environment.apply("FELIX_NFTABLESMODE").orElse("Auto").matches("(?i)Enabled|Disabled");
    }
}
