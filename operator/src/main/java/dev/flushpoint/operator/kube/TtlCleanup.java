package dev.flushpoint.operator.kube;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Durations;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Deletes objects whose time to live has passed. */
public final class TtlCleanup {
    private static final Logger LOG = Logger.getLogger(TtlCleanup.class);

    private TtlCleanup() {}

    /** When a finished object expires, counted from when Complete turned true. Empty if it has no time to live. */
    public static Optional<Instant> expiry(@Nullable String ttl, List<Condition> conditions) {
        return Condition.find(conditions, ConditionType.Complete)
                .map(complete -> Instant.parse(complete.lastTransitionTime()))
                .flatMap(end -> Optional.ofNullable(ttl).map(Durations::parse).map(end::plus));
    }

    /** Deletes the object if it has expired, or else returns the time that is left. */
    public static Optional<Duration> at(KubernetesClient client, HasMetadata object, Instant end, Instant now) {
        if (now.isBefore(end)) {
            return Optional.of(Duration.between(now, end));
        }
        String name = object.getMetadata().getName();
        LOG.infof("%s: deleting it, because its time to live has passed", name);
        client.resource(object).delete();
        return Optional.empty();
    }
}
