package dev.flushpoint.dataplane.rules;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;

/**
 * The path of a new connection from outside the cluster through the rules.
 *
 * @param shares each backend's share of new clients, from 0 to 1
 */
public record RulePath(
        List<String> steps, Map<InetSocketAddress, Double> shares, boolean affinity, Masquerade masquerade) {
    /** Whose source address is replaced with the node's. The API's PacketPath has the same names. */
    public enum Masquerade {
        Nobody,
        ClientsOutsideThePodRange,
        Everyone
    }
}
