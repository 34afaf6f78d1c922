package dev.flushpoint.agent.watch.reach;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.agent.watch.drift.IncidentHistory;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.Writer;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps the incidents of the probes, and times every outage, whatever caused it. */
final class OutageRecorder {
    private final String node;
    private final IncidentHistory incidents;
    private final BiFunction<String, OptionalLong, Optional<Writer>> writers;
    private final MeterRegistry metrics;
    private final MonotonicClock clock;
    private @Nullable Cause cause;
    private long tracedAt;
    private @Nullable Outage outage;

    private record Outage(long since, boolean experiment) {}

    /** @param writers gives a rule's latest writer, if it wrote since a time */
    OutageRecorder(
            String node,
            List<Incident> earlier,
            BiFunction<String, OptionalLong, Optional<Writer>> writers,
            MeterRegistry metrics,
            MonotonicClock clock) {
        this.node = node;
        this.writers = writers;
        this.metrics = metrics;
        this.clock = clock;
        incidents = new IncidentHistory(earlier, Set.of(Incident.Cause.Unreachable), metrics);
        Stream.of(true, false).forEach(this::lengths);
    }

    private Timer lengths(boolean experiment) {
        return Timer.builder("flushpoint.outage")
                .tag("experiment", Boolean.toString(experiment))
                .serviceLevelObjectives(LongStream.of(10, 30, 120, 600, 3_600)
                        .mapToObj(Duration::ofSeconds)
                        .toArray(Duration[]::new))
                .register(metrics);
    }

    IncidentHistory incidents() {
        return incidents;
    }

    /** Starts timing, unless an outage is being timed. */
    void began(long since, boolean experiment) {
        outage = requireNonNullElse(outage, new Outage(since, experiment));
    }

    /** Opens an incident, unless the open one has the same code and was an earlier agent's or has the same cause. */
    Incident open(Explanation why, List<String> services, long since) {
        began(since, false);
        Cause found = why.cause();
        String code = found == null ? "UnreachableFromPod" : found.kind().name();
        Optional<Incident> open = incidents.open();
        boolean same = open.filter(incident -> code.equals(incident.code())).isPresent()
                && (cause == null || cause.equals(found));
        cause = found;
        tracedAt = clock.now();
        if (!same) {
            Instant start = Instant.now().minus(open.isPresent() ? Duration.ZERO : clock.since(since));
            incidents.end(start, Incident.EndedBy.Superseded, null);
            String remedy = found == null ? "Check the node's firewall, routes and sysctls." : found.remedyOn(node);
            incidents.begin(new Incident(
                    Incident.Cause.Unreachable,
                    start.truncatedTo(ChronoUnit.MILLIS).toString(),
                    why.message(),
                    services.size(),
                    services,
                    null,
                    writer(found),
                    null,
                    null,
                    null,
                    code,
                    remedy,
                    why.way(),
                    null,
                    List.of()));
        }
        return incidents.open().orElseThrow();
    }

    private Writer writer(@Nullable Cause found) {
        String rule = found == null ? null : found.rule();
        return rule == null
                ? Writer.unknown("the kernel tells who made a change only for nftables and iptables-nft")
                : writers.apply(rule, OptionalLong.empty())
                        .orElse(Writer.unknown("the rule was not added lately, or was added before the agent started"));
    }

    /** Who has changed or removed the rule of the open incident since it was traced. */
    Optional<Writer> undoer() {
        return Optional.ofNullable(cause)
                .map(Cause::rule)
                .flatMap(rule -> writers.apply(rule, OptionalLong.of(tracedAt)));
    }

    /** @param settingRestored whether a setting that had been read as wrong has now been read as right */
    void end(boolean settingRestored) {
        Writer undoer = undoer().orElse(null);
        incidents.end(
                Instant.now(),
                settingRestored || undoer != null ? Incident.EndedBy.Undone : Incident.EndedBy.Unknown,
                undoer);
        cause = null;
        if (outage != null) {
            lengths(outage.experiment()).record(clock.since(outage.since()));
            outage = null;
        }
    }
}
