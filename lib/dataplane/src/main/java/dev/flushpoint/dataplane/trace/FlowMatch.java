package dev.flushpoint.dataplane.trace;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.net.InetAddresses;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.IpFamily;
import java.net.InetAddress;
import java.util.List;
import java.util.stream.Stream;

/**
 * One client's packets to one port of some servers, or their replies, as the conditions of a rule. It does not use
 * conntrack, so it holds in every table.
 */
public record FlowMatch(int protocol, InetAddress client, List<InetAddress> servers, int port, boolean reply) {
    private static final String COMMENT = "flushpoint-stop-gap";

    public FlowMatch replies() {
        return new FlowMatch(protocol, client, servers, port, true);
    }

    /**
     * The command that adds a rule for these packets just before another rule, or last in a chain with a policy.
     *
     * @param target an iptables target or chain. In nftables the rule always accepts.
     */
    public List<String> insertion(FoundRule before, String target) {
        String position = Long.toString(before.position());
        if (before.nft()) {
            String place = before.text() == null ? "add rule %s %s" : "insert rule %s %s position " + position;
            return List.of(
                    "nft",
                    "%s %s accept comment \"%s\""
                            .formatted(place.formatted(before.table(), before.chain()), nftables(), COMMENT));
        }
        return Stream.of(
                        List.of(before.store(), "-t", before.table()),
                        before.text() == null ? List.of("-A", before.chain()) : List.of("-I", before.chain(), position),
                        iptables(),
                        List.of("-m", "comment", "--comment", COMMENT, "-j", target))
                .flatMap(List::stream)
                .toList();
    }

    private List<String> iptables() {
        String conditions = reply ? "-s %2$s -d %1$s -p %3$s --sport %4$d" : "-s %1$s -d %2$s -p %3$s --dport %4$d";
        return Splitter.on(' ')
                .splitToList(
                        conditions.formatted(InetAddresses.toAddrString(client), servers(","), protocolName(), port)
                                + (opensNothing() ? " ! --syn" : ""));
    }

    private String nftables() {
        String conditions = reply
                ? "%1$s saddr %3$s %1$s daddr %2$s %4$s sport %5$d"
                : "%1$s saddr %2$s %1$s daddr %3$s %4$s dport %5$d";
        return conditions.formatted(
                        IpFamily.of(client) == IpFamily.IPv4 ? "ip" : "ip6",
                        InetAddresses.toAddrString(client),
                        servers.size() == 1 ? servers("") : "{ " + servers(", ") + " }",
                        protocolName(),
                        port)
                + (opensNothing() ? " tcp flags & (syn|ack) != syn" : "");
    }

    /** The rule for TCP replies must not let a server open a connection from its own port. */
    private boolean opensNothing() {
        return reply && protocol == Tuple.TCP;
    }

    private String servers(String separator) {
        return servers.stream().map(InetAddresses::toAddrString).collect(joining(separator));
    }

    private String protocolName() {
        return protocol == Tuple.TCP ? "tcp" : "udp";
    }
}
