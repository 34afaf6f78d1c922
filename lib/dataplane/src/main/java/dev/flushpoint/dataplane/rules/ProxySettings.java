package dev.flushpoint.dataplane.rules;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.dataplane.linux.IpFamily;
import java.net.InetAddress;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What decides the rules that kube-proxy writes on one node, besides the Services and EndpointSlices.
 *
 * @param minor its minor version, or 0 if that is not known
 * @param readsIpMode whether it writes no rules for a load balancer address with ipMode Proxy
 * @param detectsPods the families in which it tells pods from other clients; null if its configuration is not known
 * @param nodePortRanges its nodePortAddresses; null if it picks the addresses by itself, or if they are not known
 * @param addresses the node's own addresses
 */
public record ProxySettings(
        int minor,
        Mode mode,
        boolean readsIpMode,
        boolean masqueradeAll,
        @Nullable Set<IpFamily> detectsPods,
        @Nullable List<String> nodePortRanges,
        Set<InetAddress> addresses) {
    public ProxySettings {
        // Given no ranges, this version opens NodePorts on the primary addresses, and its /configz does not say so.
        if (mode == Mode.nftables && minor == 30 && List.of().equals(nodePortRanges)) {
            nodePortRanges = null;
        }
    }

    /** As kube-proxy names them. */
    public enum Mode {
        iptables,
        nftables,
        ipvs
    }

    /** IPVS mode gives every kind of client the same backends. */
    public boolean ipvs() {
        return mode == Mode.ipvs;
    }

    /**
     * Where NodePorts should be open: on at least one address of each group. More is not required, because kube-proxy
     * picks up an address that has moved here only at a full sync. The wildcard address stands for every address.
     */
    public List<List<InetAddress>> nodePortAddresses(IpFamily family) {
        AddressRanges everyone = AddressRanges.everyone(family);
        List<AddressRanges> ranges = nodePortRanges == null
                ? List.of(everyone)
                : nodePortRanges.stream()
                        .map(range -> AddressRanges.parse(family, List.of(range)))
                        .filter(range -> !range.isEmpty())
                        .toList();
        if (nodePortRanges != null && (ranges.isEmpty() || ranges.contains(everyone))) {
            return List.of(List.of(InetAddress.ofLiteral(family == IpFamily.IPv4 ? "0.0.0.0" : "::")));
        }
        return ranges.stream()
                .map(range -> addresses.stream()
                        .filter(address -> !address.isLoopbackAddress() && !address.isLinkLocalAddress())
                        .filter(range::contains)
                        .sorted(Comparator.comparing(InetAddress::getHostAddress))
                        .toList())
                .filter(group -> !group.isEmpty())
                .toList();
    }

    /** Whether its nodePortAddresses are known to leave out this address. */
    public boolean opensNoNodePortsAt(InetAddress address) {
        AddressRanges ranges = AddressRanges.parse(IpFamily.of(address), requireNonNullElse(nodePortRanges, List.of()));
        return !ranges.isEmpty() && !ranges.contains(address);
    }

    /** Why this node has no NodePorts in a family, if it has none. */
    public Optional<String> whyNoNodePorts(IpFamily family) {
        if (!nodePortAddresses(family).isEmpty()) {
            return Optional.empty();
        }
        return Optional.of(
                nodePortRanges == null
                        ? "it has no %s address".formatted(family)
                        : "none of its %s addresses is in kube-proxy's nodePortAddresses, %s"
                                .formatted(family, String.join(", ", nodePortRanges)));
    }
}
