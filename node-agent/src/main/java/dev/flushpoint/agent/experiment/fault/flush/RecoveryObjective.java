package dev.flushpoint.agent.experiment.fault.flush;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.flush.FlushSettings;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** The time within which a node should recover, and the time at which the agent repairs it. */
record RecoveryObjective(Duration recoverWithin, Duration maxOutage) {
    /** @throws Refusal if the settings give no objective, or the agent would restore before the objective */
    static RecoveryObjective of(
            FlushSettings spec, Optional<Duration> syncPeriod, Duration fullSyncTime, Duration longestFault) {
        Duration objective = Optional.ofNullable(spec.recoverWithin())
                .map(Durations::parse)
                .or(() -> syncPeriod.map(period -> period.plus(fullSyncTime).plusSeconds(1)))
                .orElseThrow(
                        () -> new Refusal(
                                Reason.SyncPeriodUnknown,
                                "kube-proxy does not report its sync period, so there is no default objective. Set spec.recoverWithin, or the chart's kubeProxy.syncPeriod."));
        Duration share = longestFault.dividedBy(spec.trialsOrDefault());
        Duration maxOutage =
                Durations.parseOr(spec.maxOutage(), Collections.min(List.of(objective.multipliedBy(2), share)));
        Refusal.ifOverLimit(spec.overLimit(maxOutage, longestFault));
        if (maxOutage.compareTo(objective) <= 0) {
            String advice = spec.maxOutage() != null
                    ? "Raise maxOutage or lower recoverWithin."
                    : "The chart's limits.maxFaultDuration leaves no more: raise it, or lower recoverWithin or trials.";
            throw new Refusal(
                    Reason.ObjectiveUnreachable,
                    "The agent would repair after %s, which is not above the objective of %s, so the result could only be an unearned Failed. %s"
                            .formatted(Durations.format(maxOutage), Durations.format(objective), advice));
        }
        return new RecoveryObjective(objective, maxOutage);
    }

    /** Shortens maxOutage if needed, because the limit on a fault's duration includes the time to restore. */
    RecoveryObjective allowingFor(Duration repair, Duration longestTrial) {
        Duration latest = longestTrial.minus(repair);
        if (latest.compareTo(recoverWithin) <= 0) {
            throw new Refusal(
                    Reason.ObjectiveUnreachable,
                    "A repair takes about %s on this node, which leaves no time past the objective of %s within the limit. Lower recoverWithin or trials, or raise the chart's limits.maxFaultDuration."
                            .formatted(Durations.about(repair.toMillis()), Durations.format(recoverWithin)));
        }
        return new RecoveryObjective(recoverWithin, Collections.min(List.of(maxOutage, latest)));
    }

    /** How to ask for this maxOutage. The objective must stay below it, and the default one varies from run to run. */
    String shortenTo(Duration safe) {
        return recoverWithin.plusSeconds(1).compareTo(safe) <= 0
                ? "set spec.maxOutage to %1$s (--max-outage %1$s)".formatted(Durations.format(safe))
                : "set spec.maxOutage to %1$s and spec.recoverWithin to %2$s (--max-outage %1$s --recover-within %2$s)"
                        .formatted(Durations.format(safe), Durations.format(safe.minusMillis(500)));
    }
}
