package dev.flushpoint.agent.cni;

import dev.flushpoint.dataplane.linux.HostProcess;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.Stream;

/** What is known about each CNI's agent. It is found by its process, since it need not be a pod. */
public enum CniAgent {
    /**
     * With NFTablesMode Auto, which is its default, Felix looks every 15 s for chains in the ip and ip6 tables named
     * kube-proxy, and restarts when the answer changes. Its environment overrides the FelixConfiguration, which the
     * agent may not read. It also restarts when kube-ipvs0 goes, but a flush removes only that interface's addresses.
     */
    FELIX("Calico's Felix") {
        @Override
        boolean runsAs(String program, List<String> arguments) {
            return switch (program) {
                case "calico-felix" -> true;
                case "calico-node" -> arguments.contains("-felix") || arguments.contains("--felix");
                case "calico" -> Collections.indexOfSubList(arguments, List.of("component", "felix")) == 0;
                default -> false;
            };
        }

        @Override
        boolean watchesProxyTables(Function<String, Optional<String>> environment) {
            return !environment.apply("FELIX_NFTABLESMODE").orElse("Auto").matches("(?i)Enabled|Disabled");
        }
    };

    private final String title;

    CniAgent(String title) {
        this.title = title;
    }

    abstract boolean runsAs(String program, List<String> arguments);

    abstract boolean watchesProxyTables(Function<String, Optional<String>> environment);

    /** @param watchesProxyTables whether it restarts when kube-proxy's nftables tables are all gone */
    public record Running(String title, boolean watchesProxyTables, BooleanSupplier alive) {}

    /** The agents on this node. A pod without privileges can take an agent's name, and is not counted. */
    public static List<Running> running() {
        return HostProcess.all().stream()
                .filter(HostProcess::administersHostNetwork)
                // A child has its parent's command until it starts its own program.
                .filter(process ->
                        !process.parent().map(HostProcess::arguments).equals(Optional.of(process.arguments())))
                .flatMap(process -> recognize(process.arguments(), process::environment, process::alive).stream())
                .toList();
    }

    static Optional<Running> recognize(
            List<String> arguments, Function<String, Optional<String>> environment, BooleanSupplier alive) {
        String program = arguments.getFirst().replaceFirst(".*/", "");
        return Stream.of(values())
                .filter(agent -> agent.runsAs(program, arguments.subList(1, arguments.size())))
                .findFirst()
                .map(agent -> new Running(agent.title, agent.watchesProxyTables(environment), alive));
    }
}
