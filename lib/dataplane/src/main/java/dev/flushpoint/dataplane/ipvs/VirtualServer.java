package dev.flushpoint.dataplane.ipvs;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.dataplane.rules.Frontend;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * One IPVS service, with every setting that is needed to recreate it.
 *
 * @param flags persistence and the scheduler's options, as the kernel has them
 * @param timeout the persistence timeout in seconds
 */
record VirtualServer(Frontend key, String scheduler, int flags, int timeout, int netmask, List<RealServer> reals) {

    /** @param weight 0 while kube-proxy drains the real server */
    record RealServer(InetAddress address, int port, int method, int weight, int upperThreshold, int lowerThreshold) {}

    InetAddress address() {
        return requireNonNull(key.address());
    }

    VirtualServer keepingOnly(Set<InetSocketAddress> backends) {
        List<RealServer> kept = reals.stream()
                .filter(real -> backends.contains(new InetSocketAddress(real.address, real.port)))
                .toList();
        return new VirtualServer(key, scheduler, flags, timeout, netmask, kept);
    }

    /** The weight of each real server that takes new connections. */
    Map<InetSocketAddress, Integer> weights() {
        Map<InetSocketAddress, Integer> weights = new LinkedHashMap<>();
        reals.forEach(real -> weights.put(new InetSocketAddress(real.address, real.port), real.weight));
        weights.values().removeIf(weight -> weight <= 0);
        return weights;
    }
}
