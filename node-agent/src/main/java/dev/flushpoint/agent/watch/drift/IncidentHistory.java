package dev.flushpoint.agent.watch.drift;

import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.Writer;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The incidents of a node's rules, or those of its probes, newest first. At most one is open. */
public final class IncidentHistory {
    private static final Logger LOG = Logger.getLogger(IncidentHistory.class);
    private static final int REAL_KEPT = 10;
    private static final int EXPERIMENTS_KEPT = 5;
    private static final int REPEATED = 3;
    private static final Duration RECENT = Duration.ofMinutes(10);

    private final MeterRegistry metrics;
    private List<Incident> all;

    /** @param earlier what an earlier agent recorded, of which those with one of these causes are kept */
    public IncidentHistory(List<Incident> earlier, Set<Incident.Cause> causes, MeterRegistry metrics) {
        this.metrics = metrics;
        all = earlier.stream()
                .filter(incident -> causes.contains(incident.cause()))
                .toList();
        all.forEach(incident -> attribute(incident.startedAt(), Incident.EndedBy.Unknown));
        for (Incident.Cause cause : causes) {
            Stream.of(true, false).forEach(experiment -> counter(cause, experiment));
            lengths(cause);
        }
    }

    private Counter counter(Incident.Cause cause, boolean experiment) {
        return metrics.counter(
                "flushpoint.incidents", "cause", cause.name(), "experiment", Boolean.toString(experiment));
    }

    private Timer lengths(Incident.Cause cause) {
        return metrics.timer("flushpoint.incident.duration", "cause", cause.name());
    }

    public List<Incident> all() {
        return all;
    }

    public Optional<Incident> open() {
        return all.stream().findFirst().filter(incident -> incident.endedAt() == null);
    }

    public void begin(Incident incident) {
        counter(incident.cause(), incident.experiment() != null).increment();
        LOG.warnf("%s: %s", incident.cause(), incident.describe());
        List<Incident> longer = Stream.concat(Stream.of(incident), all.stream()).toList();
        Stream<Incident> real =
                longer.stream().filter(each -> each.experiment() == null).limit(REAL_KEPT);
        Stream<Incident> caused =
                longer.stream().filter(each -> each.experiment() != null).limit(EXPERIMENTS_KEPT);
        Set<Incident> kept = Stream.concat(real, caused).collect(Collectors.toSet());
        all = longer.stream().filter(kept::contains).toList();
    }

    /** Names what ended an incident, unless that is known or the incident is still open. */
    void attribute(String startedAt, Incident.EndedBy by) {
        all = all.stream()
                .map(incident -> incident.startedAt().equals(startedAt)
                                && incident.endedAt() != null
                                && incident.endedBy() == null
                        ? incident.ended(incident.endedAt(), by)
                        : incident)
                .toList();
    }

    /** @param by null while it is not known */
    public void end(Instant now, Incident.@Nullable EndedBy by, @Nullable Writer undoneBy) {
        open().ifPresent(incident -> {
            LOG.infof("%s has ended (by: %s)", incident.cause(), by == null ? "not known yet" : by);
            Incident ended = incident.ended(now.truncatedTo(ChronoUnit.MILLIS).toString(), by, undoneBy);
            ended.length().filter(_ -> ended.experiment() == null).ifPresent(lengths(ended.cause())::record);
            all = Stream.concat(Stream.of(ended), all.stream().skip(1)).toList();
        });
    }

    /** The RulesStable condition. It shows repeated losses, which the automatic repair ends too fast to be seen. */
    ConditionUpdate stability(Instant now) {
        List<Incident> losses = all.stream()
                .filter(incident -> incident.cause() == Incident.Cause.RulesLost
                        && incident.experiment() == null
                        && Instant.parse(incident.startedAt()).plus(RECENT).isAfter(now))
                .toList();
        if (losses.size() < REPEATED) {
            String message = "The rules were lost fewer than 3 times in the last 10 minutes.";
            return new ConditionUpdate(ConditionType.RulesStable, Status.True, Reason.Stable, message);
        }
        String message =
                "Something keeps removing the rules, at least 3 times in the last 10 minutes: find it and stop it. The latest: "
                        + losses.getFirst().describe();
        return new ConditionUpdate(ConditionType.RulesStable, Status.False, Reason.RepeatedLoss, message);
    }
}
