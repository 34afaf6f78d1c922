package dev.flushpoint.agent.experiment.fault.rollout;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Sets;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProbeSettings;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.rollout.PodRemoval;
import dev.flushpoint.api.rollout.RolloutAction;
import dev.flushpoint.api.rollout.RolloutReport;
import dev.flushpoint.api.rollout.UdpStay;
import dev.flushpoint.dataplane.rules.Frontend;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Follows each leaving pod on this node: its EndpointSlice change, its rule's removal, and its last answer. */
final class PodRemovalMonitor implements AutoCloseable {
    private final KubeProxy proxy;
    private final Frontend frontend;
    private final EndpointRemovalTracker pods;
    private final Prober direct;
    private final ProbeResult.Flow flow;
    private final Optional<PinnedUdpFlows> udp;
    private final Map<InetSocketAddress, Long> removedAt = new HashMap<>();

    PodRemovalMonitor(
            KubeProxy proxy,
            Frontend frontend,
            EndpointRemovalTracker pods,
            ProbeResult.Flow flow,
            Optional<PinnedUdpFlows> udp,
            ProbeSettings settings,
            Duration lifetime) {
        this.proxy = proxy;
        this.frontend = frontend;
        this.pods = pods;
        this.flow = flow;
        this.udp = udp;
        List<ProbePath> paths = pods.followed().keySet().stream()
                .map(pod -> ProbePath.direct(pod).withFlow(flow))
                .toList();
        direct = new Prober(paths, settings, null, lifetime);
    }

    /** Reads the kernel only while a rule's removal is pending. The time is taken after the read: an upper bound. */
    void poll() {
        Set<InetSocketAddress> due =
                Sets.difference(pods.leftAt().keySet(), removedAt.keySet()).immutableCopy();
        if (!due.isEmpty()) {
            Set<InetSocketAddress> routed = proxy.backendsOf(frontend);
            Sets.difference(due, routed)
                    .forEach(pod -> removedAt.put(pod, proxy.clock().now()));
        }
    }

    /** Does not require the pods' exit, which only the timeline needs: a pod with no rule fails no new connection. */
    boolean finished(RolloutAction action) {
        Set<InetSocketAddress> left = pods.leftAt().keySet();
        return !left.isEmpty()
                && (action == RolloutAction.EvictOne
                        || (pods.allLeft() && left.size() == pods.followed().size()))
                && removedAt.keySet().containsAll(left)
                && pods.replicasReady();
    }

    /** Whether each pod that left has stopped answering, if it ever answered, and has lost its UDP flows. */
    boolean allStopped() {
        return pods.leftAt().entrySet().stream()
                .allMatch(pod -> (flow == ProbeResult.Flow.OneWayUDP
                                || direct.downSince(pod.getKey()).isPresent())
                        && stay(pod.getKey(), pod.getValue())
                                .map(UdpStay::moved)
                                .orElse(true));
    }

    private Optional<UdpStay> stay(InetSocketAddress pod, long leftAt) {
        return udp.flatMap(flows -> flows.stay(pod, leftAt));
    }

    RolloutReport trial(RolloutAction action, OptionalLong firstFailure, ProbeSummary seen) {
        List<Map.Entry<InetSocketAddress, Long>> left = pods.leftAt().entrySet().stream()
                .sorted(Map.Entry.comparingByValue())
                .toList();
        long first = left.isEmpty() ? 0 : left.getFirst().getValue();
        List<PodRemoval> removals = left.stream()
                .map(pod -> removal(pod.getKey(), pod.getValue(), first))
                .toList();
        Long minSyncPeriod = proxy.minSyncPeriod().map(Duration::toMillis).orElse(null);
        Long failedAfter = left.isEmpty() ? null : millis(first, firstFailure);
        return new RolloutReport(minSyncPeriod, finished(action), removals, failedAfter, seen);
    }

    private PodRemoval removal(InetSocketAddress pod, long leftAt, long firstLeftAt) {
        Long removed = removedAt.get(pod);
        return new PodRemoval(
                requireNonNull(pods.followed().get(pod)),
                (leftAt - firstLeftAt) / 1_000_000,
                removed == null ? null : (removed - leftAt) / 1_000_000,
                millis(leftAt, direct.downSince(pod)),
                stay(pod, leftAt).orElse(null));
    }

    private static @Nullable Long millis(long from, OptionalLong to) {
        return to.isPresent() ? (to.getAsLong() - from) / 1_000_000 : null;
    }

    @Override
    public void close() {
        direct.close();
    }
}
