package dev.flushpoint.agent.drift;

import dev.flushpoint.agent.dataplane.ApiTable;
import java.time.Duration;
import java.util.Optional;

/** The agent's running copy of the cluster's Services. */
public interface ApiView {
    /** Empty until it has been read once. */
    Optional<ApiTable> table();

    /** Changes whenever the table may have. */
    long version();

    /** False while its watches are down. */
    boolean following();

    boolean quietFor(String service, Duration time);

    /** Asks the API server whether the copy of this Service is current. False if it cannot be asked. */
    boolean confirms(String service);
}
