package dev.flushpoint.agent.cni;

import dev.flushpoint.dataplane.linux.HostProcess;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/** Finds the CNIs' agents on this node, by their processes. */
public final class CniAgent {
    private CniAgent() {}

    /** @param watchesProxyTables whether it restarts when kube-proxy's nftables tables are all gone */
    public record Running(String title, boolean watchesProxyTables, BooleanSupplier alive) {}

    public static List<Running> running() {
        return administrators()
                .flatMap(process -> recognize(process.arguments())
                        .map(cni ->
                                new Running(cni.agent(), cni.watchesProxyTables(process::environment), process::alive))
                        .stream())
                .toList();
    }

    /** A pod without privileges can take an agent's name, and is not counted. */
    private static Stream<HostProcess> administrators() {
        return HostProcess.all().stream()
                .filter(HostProcess::administersHostNetwork)
                // A child has its parent's command until it starts its own program.
                .filter(process ->
                        !process.parent().map(HostProcess::arguments).equals(Optional.of(process.arguments())));
    }

    static Optional<Cni> recognize(List<String> arguments) {
        String program = arguments.getFirst().replaceFirst(".*/", "");
        return Cnis.ALL.stream()
                .filter(cni -> cni.runsAs(program, arguments.subList(1, arguments.size())))
                .findFirst();
    }

    /** The advice where a CNI's agent has left something undone on this node. */
    public static String restart(Cni cni) {
        String state = administrators()
                .filter(process -> recognize(process.arguments()).equals(Optional.of(cni)))
                .findFirst()
                .map(process -> (process.stopped() ? "Its process %d is stopped." : "It is process %d there.")
                        .formatted(process.pid()))
                .orElse("No process of that name is there: it has ended, or is part of another program, as in k3s.");
        return "Read the log of %s on that node, and restart it: its pod usually has the label `%s`. %s"
                .formatted(cni.agent(), cni.podLabel(), state);
    }
}
