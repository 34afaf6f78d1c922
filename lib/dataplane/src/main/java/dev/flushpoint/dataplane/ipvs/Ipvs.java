package dev.flushpoint.dataplane.ipvs;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.flushpoint.dataplane.iptables.Iptables;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Dataplane;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.JournalJson;
import dev.flushpoint.dataplane.rules.RuleChange;
import dev.flushpoint.dataplane.rules.RuleParseException;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.net.InetAddress;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** kube-proxy's state in IPVS mode, for one family. */
public record Ipvs(Iptables iptables) implements Dataplane {
    static final ObjectMapper JSON = JournalJson.mapper();

    /** A snapshot's content. The journal stores this record as JSON, so its components must not change. */
    record State(List<VirtualServer> servers, Set<InetAddress> addresses, IpSets sets, String iptables) {}

    @Override
    public IpFamily family() {
        return iptables.family();
    }

    @Override
    public Snapshot read() {
        return new IpvsSnapshot(this, readState());
    }

    @Override
    public String dump() {
        try {
            return JSON.writeValueAsString(readState());
        } catch (JsonProcessingException e) {
            throw new IllegalStateException(e);
        }
    }

    private State readState() {
        IpSets sets = sets();
        DummyInterface.Addresses addresses = dummy().read();
        // A foreign virtual server may use a NodePort's number, so also require one of the node's addresses.
        Predicate<VirtualServer> owned = server -> sets.frontendOf(server.key())
                .filter(frontend ->
                        frontend.address() != null || addresses.own().contains(server.address()))
                .isPresent();
        try (IpvsSocket socket = new IpvsSocket(family())) {
            List<VirtualServer> servers =
                    socket.list().stream().filter(owned).map(socket::withReals).toList();
            return new State(servers, addresses.bound(), sets, iptables.dump());
        }
    }

    @Override
    public Snapshot load(String text) {
        try {
            return new IpvsSnapshot(this, JSON.readValue(text, State.class));
        } catch (JsonProcessingException e) {
            throw new RuleParseException("an IPVS snapshot", String.valueOf(e.getOriginalMessage()));
        }
    }

    IpSets sets() {
        return IpSets.read(iptables.tools(), family());
    }

    DummyInterface dummy() {
        return new DummyInterface(family());
    }

    Set<Frontend> serverKeys() {
        try (IpvsSocket socket = new IpvsSocket(family())) {
            return socket.list().stream().map(VirtualServer::key).collect(Collectors.toSet());
        }
    }

    RuleChange editServers(List<VirtualServer> servers, BiConsumer<IpvsSocket, VirtualServer> change) {
        return servers.isEmpty()
                ? RuleChange.NONE
                : RuleChange.of(RuleChange.count(servers.size(), family() + " virtual server"), () -> {
                    try (IpvsSocket socket = new IpvsSocket(family())) {
                        servers.forEach(server -> change.accept(socket, server));
                    }
                });
    }

    RuleChange editAddresses(
            Collection<InetAddress> addresses, BiConsumer<DummyInterface, Collection<InetAddress>> change) {
        String summary = RuleChange.count(addresses.size(), family() + " address") + " on " + IpvsMode.INTERFACE;
        return addresses.isEmpty() ? RuleChange.NONE : RuleChange.of(summary, () -> change.accept(dummy(), addresses));
    }

    RuleChange editSets(IpSets sets, String script) {
        return RuleChange.of(
                "the entries of " + RuleChange.count(sets.byName().size(), family() + " ipset"),
                () -> iptables.tools().run(List.of("ipset", "restore", "-exist"), script));
    }
}
