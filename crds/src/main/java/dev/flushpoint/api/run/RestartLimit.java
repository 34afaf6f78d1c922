package dev.flushpoint.api.run;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.Serialization;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Optional;

/**
 * The operator's answer to a {@link RestartCheck}: how long each trial may last before kubelet could restart a
 * container on the node. It is an annotation, because the agent owns the status.
 *
 * @param request the request that this answers
 * @param seconds the limit if every probe is passing when the fault begins
 * @param secondsNow less than that while a probe is failing already, or a container is still starting
 * @param secondsApart the limit if the trials were at least {@code gapSeconds} apart
 * @param unready the UIDs of the pods that are not ready, which the fault is not to be blamed for
 */
public record RestartLimit(
        int request, long seconds, long secondsNow, long secondsApart, long gapSeconds, List<String> unready) {
    /** Longer than any fault. */
    public static final long UNLIMITED = 1_000_000;

    private static final KubernetesSerialization JSON = Serialization.lenient();

    public RestartLimit {
        unready = List.copyOf(unready);
    }

    /** An annotation that cannot be read is no answer, so the agent waits and the operator answers again. */
    public static Optional<RestartLimit> of(NodeRun run) {
        try {
            return Optional.ofNullable(run.getMetadata().getAnnotations().get(Names.RESTART_LIMIT))
                    .map(json -> JSON.unmarshal(json, RestartLimit.class));
        } catch (RuntimeException unreadable) {
            return Optional.empty();
        }
    }

    public String toJson() {
        return JSON.asJson(this);
    }
}
