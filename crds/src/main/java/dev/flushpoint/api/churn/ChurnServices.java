package dev.flushpoint.api.churn;

import dev.flushpoint.api.Names;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Optional;

/**
 * How the operator and the agents know one experiment's scratch Services. Each has one endpoint. A change raises that
 * endpoint's port by one, so the port in a node's rules tells which changes the node has applied.
 */
public record ChurnServices(String experimentUid) {
    /** On each scratch Service and its EndpointSlice: the experiment's UID. */
    public static final String LABEL = Names.GROUP + "/churn";

    public static final int SERVICE_PORT = 80;

    /** The endpoint's port before the first change. */
    public static final int FIRST_PORT = 1_024;

    /** The Services of the experiment that owns this run. */
    public static Optional<ChurnServices> of(HasMetadata run) {
        return run.getMetadata().getOwnerReferences().stream()
                .findFirst()
                .map(owner -> new ChurnServices(owner.getUid()));
    }

    /** The name of a Service and of its EndpointSlice. */
    public String name(int number) {
        return prefix() + number;
    }

    public String prefix() {
        return Names.withHash("flushpoint-churn", experimentUid) + "-";
    }
}
