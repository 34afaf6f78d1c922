package dev.flushpoint.agent.watch.reach;

import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A Service that the pod has failed to reach in every round for some time.
 *
 * @param target the address that failed: its ClusterIP, or a backend on another node
 * @param since the first failure, on the monotonic clock
 */
record ProbeFailure(ProbedService service, ProbeTarget target, PodProbe probe, long since, int rounds) {
    private static final int TRIES = 2;

    /**
     * Probes the ClusterIP. Unless a backend on another node answered there, one of those is then probed directly.
     *
     * @param onProbe told of each result
     * @return empty if the Service was reached
     */
    static Optional<ProbeFailure> probe(
            ProbedService service, Probes probes, MonotonicClock clock, Consumer<PodProbe> onProbe) {
        ProbeTarget target = service.clusterIp();
        long start = clock.now();
        for (int failures = 0; ; ) {
            PodProbe probe = probes.fromPod(target);
            onProbe.accept(probe);
            boolean direct = target.to() == PodProbe.Destination.Backend;
            if (probe.result().failed()) {
                if (++failures == TRIES) {
                    return Optional.of(new ProbeFailure(service, target, probe, start, 1));
                }
            } else if (service.remote().isEmpty()
                    || service.backendOf(probe)
                            .filter(service.remote()::contains)
                            .isPresent()
                    || direct) {
                return Optional.empty();
            } else {
                direct = true;
                failures = 0;
            }
            target = direct ? service.backend(service.sample(1).getFirst()) : target;
        }
    }

    ProbeFailure after(@Nullable ProbeFailure earlier) {
        return earlier == null ? this : new ProbeFailure(service, target, probe, earlier.since, earlier.rounds + 1);
    }
}
