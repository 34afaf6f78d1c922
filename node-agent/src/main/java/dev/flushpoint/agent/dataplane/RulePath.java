package dev.flushpoint.agent.dataplane;

import dev.flushpoint.api.diagnosis.PacketPath;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Collects a new connection's way through the rules. */
public final class RulePath {
    private static final int BACKENDS_SHOWN = 20;

    private final List<String> steps = new ArrayList<>();
    private final Map<InetSocketAddress, Double> shares = new LinkedHashMap<>();
    private boolean affinity;
    private PacketPath.Masquerade masquerade = PacketPath.Masquerade.Nobody;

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
        masquerade = everyone || masquerade == PacketPath.Masquerade.Everyone
                ? PacketPath.Masquerade.Everyone
                : PacketPath.Masquerade.ClientsOutsideThePodRange;
    }

    public PacketPath path(String node, Frontend frontend) {
        return new PacketPath(
                node,
                frontend.toString(),
                steps,
                shares.entrySet().stream()
                        .limit(BACKENDS_SHOWN)
                        .map(share -> new PacketPath.Backend(
                                Frontend.format(share.getKey()),
                                String.format(Locale.ROOT, "%.1f%%", share.getValue() * 100)))
                        .toList(),
                affinity,
                masquerade);
    }
}
