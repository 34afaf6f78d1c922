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

/** Deletes an object when its time is up. Each method returns how long is left, if anything. */
public final class TtlCleanup {
    private static final Logger LOG = Logger.getLogger(TtlCleanup.class);

    private TtlCleanup() {}

    /** @param ttl counted from when Complete turned true */
    public static Optional<Duration> apply(
            KubernetesClient client,
            HasMetadata object,
            @Nullable String ttl,
            List<Condition> conditions,
            Instant now) {
        return ttl == null
                ? Optional.empty()
                : at(
                        client,
                        object,
                        Instant.parse(Condition.find(conditions, ConditionType.Complete)
                                        .orElseThrow()
                                        .lastTransitionTime())
                                .plus(Durations.parse(ttl)),
                        now);
    }

    public static Optional<Duration> at(KubernetesClient client, HasMetadata object, Instant end, Instant now) {
        if (now.isBefore(end)) {
            return Optional.of(Duration.between(now, end));
        }
        LOG.infof(
                "%s: deleting it, because its time is up", object.getMetadata().getName());
        client.resource(object).delete();
        return Optional.empty();
    }
}
