package dev.flushpoint.agent.experiment.fault.churn;

import dev.flushpoint.api.churn.ChurnServices;
import dev.flushpoint.api.churn.Propagation;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.ToIntFunction;

/** Times each change from when this node learnt of it until the kernel has it, or a later change of that Service. */
final class PropagationTimer {
    private final ToIntFunction<String> portInKernel;
    private final MonotonicClock clock;
    private final Queue<Change> waiting = new ConcurrentLinkedQueue<>();
    private final Map<String, Integer> latestPorts = new ConcurrentHashMap<>();
    private final List<Long> millis = new ArrayList<>();
    private volatile OptionalLong latestAt = OptionalLong.empty();

    private record Change(String service, int port, long seenAt) {}

    /** @param portInKernel gives the port of the endpoint that a Service's rules lead to now */
    PropagationTimer(ToIntFunction<String> portInKernel, MonotonicClock clock) {
        this.portInKernel = portInKernel;
        this.clock = clock;
    }

    /** Called on the watch's thread. A state that was seen before is no change. */
    void seen(String service, int port) {
        if (port > latestPorts.getOrDefault(service, ChurnServices.FIRST_PORT)) {
            long now = clock.now();
            latestPorts.put(service, port);
            waiting.add(new Change(service, port, now));
            latestAt = OptionalLong.of(now);
        }
    }

    /** kube-proxy applies changes in order, so only the oldest that waits needs a look. */
    void poll() {
        for (Change oldest = waiting.peek();
                oldest != null && portInKernel.applyAsInt(oldest.service()) >= oldest.port();
                oldest = waiting.peek()) {
            millis.add(clock.since(waiting.remove().seenAt()).toMillis());
        }
    }

    int changes() {
        return millis.size() + waiting.size();
    }

    /** How long no change has come. Empty before the first. */
    Optional<Duration> quietFor() {
        return latestAt.stream().mapToObj(clock::since).findFirst();
    }

    /** The age of the oldest change that the kernel lacks. */
    Optional<Duration> oldestWaiting() {
        return Optional.ofNullable(waiting.peek()).map(change -> clock.since(change.seenAt()));
    }

    Optional<Propagation> propagation() {
        return Propagation.of(millis);
    }
}
