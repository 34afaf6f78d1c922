package dev.flushpoint.agent.fault.outage;

import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.Set;

/** What the API says of an outage's two scratch Services. Each method is empty until it has ready endpoints. */
public interface ScratchServiceSource {
    /** A Service's ClusterIP, and its backends. */
    record Target(InetSocketAddress address, Set<InetSocketAddress> backends) {}

    Optional<Target> created();

    Optional<Target> changed();
}
