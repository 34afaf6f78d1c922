package dev.flushpoint.dataplane.rules;

import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Collects the path that a new connection takes through the rules. */
public final class RulePath {
    /** Whose source address is replaced with the node's. The API's PacketPath has the same names. */
    public enum Masquerade {
        Nobody,
        ClientsOutsideThePodRange,
        Everyone
    }

    private final List<String> steps = new ArrayList<>();
    private final Map<InetSocketAddress, Double> shares = new LinkedHashMap<>();
    private boolean affinity;
    private Masquerade masquerade = Masquerade.Nobody;

    public void step(String step) {
        steps.add(step);
    }

    /** @param share of all new clients, from 0 to 1 */
    public void backend(InetSocketAddress address, double share) {
        shares.merge(address, share, Double::sum);
    }

    public void affinity() {
        affinity = true;
    }

    public void masquerade(boolean everyone) {
        masquerade = everyone || masquerade == Masquerade.Everyone
                ? Masquerade.Everyone
                : Masquerade.ClientsOutsideThePodRange;
    }

    public List<String> steps() {
        return steps;
    }

    public Map<InetSocketAddress, Double> shares() {
        return shares;
    }

    public boolean hasAffinity() {
        return affinity;
    }

    public Masquerade masqueraded() {
        return masquerade;
    }
}
