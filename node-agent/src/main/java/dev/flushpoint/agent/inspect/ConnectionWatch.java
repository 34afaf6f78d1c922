package dev.flushpoint.agent.inspect;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.KernelAccount;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.conntrack.ConntrackEntry;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.NftSocket;
import java.net.InetAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Follows the TCP connections between the clients and the Service in the node's conntrack table. It reads no packet.
 */
final class ConnectionWatch {
    private static final Duration INTERVAL = Duration.ofSeconds(2);
    /** Of each family, in each reading. */
    private static final int MOST_ENTRIES = 20_000;

    private static final String SYSCTL = "nf_conntrack_tcp_timeout_established";

    private final AddressGuard service;
    /** Empty for any. */
    private final Set<InetAddress> clients;

    private final Set<InetAddress> local;
    /** By its entry's tuple, the latest entry of each connection that has been in two readings. A probe's never is. */
    private final Map<Tuple, ConntrackEntry> lasting = new HashMap<>();
    /** For each connection that began during the watch, the longest time that its entry was given while established. */
    private final Map<Tuple, Long> timeouts = new HashMap<>();

    private boolean sampled;

    ConnectionWatch(AddressGuard service, PacketSpec packets) {
        this.service = service;
        clients = packets.watched().stream().map(InetAddress::ofLiteral).collect(Collectors.toSet());
        local = Optional.ofNullable(packets.client()).stream()
                .flatMap(client -> client.addresses().stream())
                .map(InetAddress::ofLiteral)
                .collect(Collectors.toSet());
    }

    /** Only the node where a connection starts counts it, since only there are the probes' own entries deleted. */
    private boolean startsHere(ConntrackEntry entry) {
        return clients.isEmpty()
                ? service.routes()
                        .clusterIps()
                        .contains(entry.original().destination().getAddress())
                : local.contains(entry.original().source().getAddress());
    }

    /**
     * Returns after that time.
     *
     * @param before the connections that were there before the inspection began to send
     */
    KernelAccount.Connections watch(Map<Tuple, ConntrackEntry> before, Duration time, MonotonicClock clock) {
        Map<Tuple, ConntrackEntry> last = before;
        for (long start = clock.now(); !clock.elapsed(time, start); ) {
            clock.sleep(INTERVAL);
            Map<Tuple, ConntrackEntry> now = read();
            for (ConntrackEntry entry : now.values()) {
                if (startsHere(entry) && last.containsKey(entry.original()) && lasting.size() < MOST_ENTRIES) {
                    lasting.put(entry.original(), entry);
                }
                if (entry.established() && !before.containsKey(entry.original()) && timeouts.size() < MOST_ENTRIES) {
                    timeouts.merge(entry.original(), entry.timeout(), Math::max);
                }
            }
            last = now;
        }
        lasting.values()
                .removeIf(entry -> before.containsKey(entry.original())
                        && !requireNonNull(before.get(entry.original())).established());
        // A connection with data in flight has a shorter timeout for that time, so the longest counts.
        Optional<Long> timeout = timeouts.values().stream().max(Long::compare).map(left -> left + INTERVAL.toSeconds());
        return new KernelAccount.Connections(
                lasting.size(),
                count(ConntrackEntry::wasReset),
                count(entry -> !entry.answered()),
                timeout.orElse(null),
                timeout.map(ConnectionWatch::setter).orElse(null),
                sampled);
    }

    private int count(Predicate<ConntrackEntry> which) {
        return (int) lasting.values().stream().filter(which).count();
    }

    Map<Tuple, ConntrackEntry> read() {
        Map<Tuple, ConntrackEntry> found = new HashMap<>();
        for (IpFamily family : IpFamily.values()) {
            List<ConntrackEntry> entries = Conntrack.sample(family, MOST_ENTRIES);
            sampled |= entries.size() >= MOST_ENTRIES;
            entries.stream()
                    .filter(entry -> entry.original().protocol() == Tuple.TCP
                            && service.isOwnPod(entry.reply().source())
                            && (clients.isEmpty()
                                    || clients.contains(
                                            entry.original().source().getAddress())))
                    .forEach(entry -> found.put(entry.original(), entry));
        }
        return found;
    }

    private static String setter(long seen) {
        long usual = Conntrack.setting(SYSCTL);
        if (usual - seen <= INTERVAL.toSeconds()) {
            return "net.netfilter.%s=%d".formatted(SYSCTL, usual);
        }
        try (NftSocket kernel = new NftSocket()) {
            List<String> policies = kernel.conntrackTimeouts();
            return policies.isEmpty()
                    ? "an iptables rule with `CT --timeout`, probably"
                    : Text.printable("the nftables `ct timeout` " + Text.some(policies));
        }
    }
}
