package dev.flushpoint.dataplane.rules;

import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.conntrack.ConntrackEntry;
import dev.flushpoint.dataplane.linux.Interfaces;
import dev.flushpoint.dataplane.linux.IpFamily;
import java.net.InetAddress;
import java.util.Set;
import java.util.function.Predicate;

/**
 * A flow that began while the rules were gone is tracked without DNAT, and stays broken for as long as it keeps
 * sending. kube-proxy does not delete such conntrack entries when it repairs the rules, so the agent does.
 */
public record StaleFlows(Set<Frontend> frontends, Predicate<InetAddress> local) implements Predicate<ConntrackEntry> {

    public static void delete(KernelRoutes table) {
        delete(table.family(), table.routes().keySet());
    }

    public static void delete(IpFamily family, Set<Frontend> frontends) {
        try (Conntrack conntrack = new Conntrack()) {
            conntrack.deleteIf(family, new StaleFlows(frontends, Interfaces.addresses()::contains));
        }
    }

    @Override
    public boolean test(ConntrackEntry flow) {
        if (flow.translated() || flow.answered()) {
            return false;
        }
        return Frontend.candidates(flow.original().protocol(), flow.original().destination(), local)
                .anyMatch(frontends::contains);
    }
}
