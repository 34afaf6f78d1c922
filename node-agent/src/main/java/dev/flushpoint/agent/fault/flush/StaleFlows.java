package dev.flushpoint.agent.fault.flush;

import dev.flushpoint.agent.conntrack.Conntrack;
import dev.flushpoint.agent.conntrack.TrackedFlow;
import dev.flushpoint.agent.dataplane.Frontend;
import dev.flushpoint.agent.dataplane.ServiceTable;
import dev.flushpoint.agent.linux.SystemException;
import dev.flushpoint.api.Family;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * A flow begun while the rules were gone is tracked without its translation, and stays broken for as long as it keeps
 * sending. kube-proxy does not delete such entries when it repairs, so the agent does.
 */
final class StaleFlows implements Predicate<TrackedFlow> {
    private final Set<Frontend> frontends;
    private final Predicate<InetAddress> local;

    StaleFlows(Set<Frontend> frontends, Predicate<InetAddress> local) {
        this.frontends = frontends;
        this.local = local;
    }

    static void delete(ServiceTable table) {
        try (Conntrack conntrack = new Conntrack()) {
            Set<InetAddress> own = NetworkInterface.networkInterfaces()
                    .flatMap(NetworkInterface::inetAddresses)
                    .collect(Collectors.toSet());
            conntrack.deleteIf(table.family(), new StaleFlows(table.routes().keySet(), own::contains));
        } catch (SocketException e) {
            throw new SystemException("list the node's addresses", e);
        }
    }

    @Override
    public boolean test(TrackedFlow flow) {
        if (flow.translated() || flow.answered()) {
            return false;
        }
        Family family = flow.original().family();
        InetSocketAddress to = flow.original().destination();
        return Frontend.Protocol.of(Integer.toString(flow.original().protocol()))
                .filter(protocol -> frontends.contains(new Frontend(family, protocol, to.getAddress(), to.getPort()))
                        || (frontends.contains(new Frontend(family, protocol, null, to.getPort()))
                                && local.test(to.getAddress())))
                .isPresent();
    }
}
