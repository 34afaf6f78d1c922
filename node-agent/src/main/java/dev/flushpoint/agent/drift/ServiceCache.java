package dev.flushpoint.agent.drift;

import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.Route;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The agent's running copy of the cluster's Services. */
public interface ServiceCache {
    /** Empty until it has been read once. */
    Optional<DesiredRoutes> table();

    /** Changes whenever the table may have. */
    long version();

    /** False while its watches are down. */
    boolean following();

    boolean quietFor(String service, Duration time);

    /** The routes that the API has called for since a moment, for one Service. The current ones come last. */
    List<Map<Frontend, Route>> history(String service, long sinceNanos);

    /**
     * Asks the API server whether the copy of a Service is current. False if it cannot be asked. A copy that stays
     * contradicted is listed again.
     *
     * @param service null to ask about all Services, which costs a whole list
     */
    boolean confirms(@Nullable String service);
}
