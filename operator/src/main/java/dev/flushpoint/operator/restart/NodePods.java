package dev.flushpoint.operator.restart;

import dev.flushpoint.api.run.Exposure;
import dev.flushpoint.api.run.RestartLimit;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * One node's pods, and how long they can bear a fault.
 *
 * @param ownNamespace where Flushpoint is installed
 */
public record NodePods(List<Pod> pods, LivenessFailures failures, String ownNamespace) {
    /** The longest baseline that a spec can ask for. */
    private static final long LONGEST_GAP = 300;

    /** kubelet no longer probes a pod that is being deleted, or that has done its work. */
    public NodePods {
        pods = pods.stream()
                .filter(pod -> !pod.isMarkedForDeletion()
                        && !"Succeeded".equals(pod.getStatus().getPhase()))
                .toList();
    }

    public RestartLimit limit(int request, Exposure fault, Instant now) {
        Exposure apart = new Exposure(
                fault.blocks(), fault.millis(), fault.trials(), LONGEST_GAP * 1_000, fault.proxyContainer());
        long secondsApart = least(probed().mapToLong(container -> container.limit(apart)));
        long gap = probed().flatMap(container -> container.killers(fault))
                .map(ProbeBudget::of)
                .filter(budget -> budget.perTrial(fault.trials(), 0) < secondsApart)
                .mapToLong(ProbeBudget::resettingGap)
                .max()
                .orElse(0);
        return new RestartLimit(
                request,
                least(probed().mapToLong(container -> container.limit(fault))),
                least(probed().mapToLong(container -> container.limitNow(fault, failures, now))),
                secondsApart,
                gap,
                pods.stream()
                        .filter(pod -> !Readiness.isPodReady(pod))
                        .map(pod -> pod.getMetadata().getUid())
                        .toList());
    }

    /** The pods that trials of this length could get restarted, as {@code namespace/name}, the most fragile first. */
    public List<String> atRisk(Exposure fault, long millis, Instant now) {
        return probed().filter(container -> container.limitNow(fault, failures, now) * 1_000 < millis)
                .sorted(Comparator.comparingLong(
                                (ProbedContainer container) -> container.limitNow(fault, failures, now))
                        .thenComparing(container -> name(container.pod())))
                .map(container -> name(container.pod()))
                .distinct()
                .toList();
    }

    /** Flushpoint's own pods are left out: the chart gives them probes that outlast the longest fault. */
    Stream<ProbedContainer> probed() {
        return pods.stream()
                .filter(pod -> !own(pod) && !"Failed".equals(pod.getStatus().getPhase()))
                .flatMap(ProbedContainer::of);
    }

    boolean own(Pod pod) {
        return pod.getMetadata().getNamespace().equals(ownNamespace)
                && "flushpoint".equals(pod.getMetadata().getLabels().get("app.kubernetes.io/name"));
    }

    static String name(Pod pod) {
        return Cache.metaNamespaceKeyFunc(pod);
    }

    private static long least(LongStream seconds) {
        return seconds.min().orElse(RestartLimit.UNLIMITED);
    }
}
