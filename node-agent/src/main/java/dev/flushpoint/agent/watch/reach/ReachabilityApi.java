package dev.flushpoint.agent.watch.reach;

import dev.flushpoint.api.Condition;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** What the probes need from the API server. Only a failure or a new pod causes a request. */
public interface ReachabilityApi {
    /** The cluster DNS and one more Service, from the agent's cache. Empty until that has been filled. */
    Optional<List<ProbedService>> services();

    /** Says which of the two does not exist or has no port to probe, if one does not. */
    Optional<String> unprobeable();

    /** The probes from this node's pod. Empty while that pod does not run. */
    Optional<Probes> probes();

    /** How many nodes probe. */
    int nodes();

    boolean changedWithin(Duration time, String service);

    /** Asks the API server whether the cached Service is current. */
    boolean confirms(String service);

    /** Says which NetworkPolicy denies the pod's connections to a backend, if one does. */
    Optional<Denial> denial(ProbedService service, InetSocketAddress backend);

    /** @param age the time since a policy of either namespace was last written */
    record Denial(String text, Duration age) {}

    /**
     * The ServicesReachable conditions of a few other nodes: some that host the Service's backends, and some at random.
     */
    List<Condition> peers(ProbedService service);
}
