package dev.flushpoint.api.rollout;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProbeSummary;
import dev.flushpoint.api.TaskReport;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one node saw of a rollout. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record RolloutReport(
        @JsonPropertyDescription("The minSyncPeriod of this node's kube-proxy.") @Nullable
        Long minSyncPeriodMillis,

        @JsonPropertyDescription("Whether the pods had left and were replaced before the timeout.")
        boolean finished,

        @JsonPropertyDescription("The pods that left, in order.")
        List<PodRemoval> departures,

        @JsonPropertyDescription("From the first pod's EndpointSlice change to the first failed new connection.")
        @Nullable
        Long firstFailureMillis,

        @JsonPropertyDescription("What the probes through the Service saw.")
        ProbeSummary seen)
        implements TaskReport {
    @Override
    public List<ProbeResult> probesOf(int trial) {
        return seen.probes();
    }

    /** The longest that UDP flows stayed on any pod. Empty for a TCP port. */
    public Optional<UdpStay> udp() {
        return departures.stream()
                .flatMap(departure -> Stream.ofNullable(departure.udp()))
                .reduce(UdpStay::and);
    }

    /** The longest that a rule outlasted its endpoint. */
    public Optional<Long> propagation() {
        return departures.stream()
                .flatMap(departure -> Stream.ofNullable(departure.ruleRemovedMillis()))
                .max(Long::compare);
    }

    /** Empty if no request was sent on a kept-alive connection. */
    public Optional<Long> failedKeptAlive() {
        return seen.probes().stream()
                .filter(probe -> probe.flow() == ProbeResult.Flow.KeepAlive)
                .map(ProbeResult::failures)
                .reduce(Long::sum);
    }
}
