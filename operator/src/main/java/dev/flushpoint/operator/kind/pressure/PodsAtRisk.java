package dev.flushpoint.operator.kind.pressure;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Probe;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** Finds pods that a full conntrack table could get restarted, since it blocks kubelet's probes even on loopback. */
final class PodsAtRisk {
    private PodsAtRisk() {}

    /** The running pods that kubelet could restart within this time, as {@code namespace/name}. */
    static List<String> within(Duration duration, List<Pod> pods) {
        return pods.stream()
                .filter(pod -> "Running".equals(pod.getStatus().getPhase()))
                .filter(pod -> Stream.of(
                                pod.getSpec().getInitContainers(), pod.getSpec().getContainers())
                        .flatMap(List::stream)
                        .map(Container::getLivenessProbe)
                        .anyMatch(probe -> probe != null
                                && probe.getExec() == null
                                && soonestKill(probe).compareTo(duration) <= 0))
                .map(Cache::metaNamespaceKeyFunc)
                .sorted()
                .toList();
    }

    /** The shortest time in which the probe can reach its failure threshold, if every attempt times out. */
    private static Duration soonestKill(Probe probe) {
        long gap = Math.max(probe.getPeriodSeconds(), probe.getTimeoutSeconds());
        return Duration.ofSeconds((probe.getFailureThreshold() - 1L) * gap + probe.getTimeoutSeconds());
    }
}
