package dev.flushpoint.agent.watch.drift;

import com.google.common.collect.Lists;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.SyncStats;
import dev.flushpoint.agent.watch.drift.DriftClassifier.PendingDifference;
import dev.flushpoint.agent.watch.repair.Repairer;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.node.Writer;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.Difference;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Opens and closes incidents after each check. Attributes their start and end only from observed evidence. */
final class IncidentTracker {
    /** A CNI that has restored only a part of its rules cuts pods off, which the probes show within this time. */
    private static final Duration CNI_PROOF = Duration.ofSeconds(10);

    /** kube-proxy counts a sync a moment after its rules are in the kernel. */
    private static final Duration COUNTING_LAG = Duration.ofSeconds(1);

    /** In IPVS mode the virtual servers are back early in a sync, which can go on for seconds. */
    private static final Duration SYNC_REMAINDER = Duration.ofSeconds(15);

    private final IncidentHistory incidents;
    private final ProxyTracker tracker;
    private final RuleWriteLog writes;
    private final Repairer repairer;
    private final DriftMonitor.Parts parts;
    private final MonotonicClock clock;
    private @Nullable Opening opening;
    private @Nullable Unattributed unattributed;

    /**
     * Set while kube-proxy's rules are back and the incident is still open: when the CNI's were last seen missing or
     * failing.
     */
    private volatile OptionalLong cniDownAt = OptionalLong.empty();

    /** An incident that has ended, perhaps by a sync that kube-proxy has yet to count. */
    private record Unattributed(String startedAt, SyncStats atStart, long deadline, Incident.EndedBy ifSynced) {}

    /** The state when the open incident began. */
    private record Opening(long at, HostProcess proxy, SyncStats stats, Difference.Kind worst, OtherOwners others) {}

    IncidentTracker(
            List<Incident> earlier,
            ProxyTracker tracker,
            RuleWriteLog writes,
            Repairer repairer,
            DriftMonitor.Parts parts) {
        incidents = new IncidentHistory(
                earlier, EnumSet.complementOf(EnumSet.of(Incident.Cause.Unreachable)), parts.metrics());
        this.tracker = tracker;
        this.writes = writes;
        this.repairer = repairer;
        this.parts = parts;
        clock = parts.clock();
    }

    IncidentHistory history() {
        return incidents;
    }

    boolean awaitsTheCni() {
        return cniDownAt.isPresent();
    }

    /**
     * @param experiment the experiment that explains all of the drift, if one does
     * @param before kube-proxy's metrics from before the check
     */
    void record(@Nullable ConfirmedDrift found, @Nullable String experiment, KubeProxy proxy, SyncStats before) {
        Optional<SyncStats> stats = tracker.scrape();
        Incident open = incidents.open().orElse(null);
        if (open != null
                && found == null
                && opening != null
                && !opening.others.cnis().isEmpty()) {
            cniDownAt = OptionalLong.of(cniDownAt.orElse(clock.now()));
        } else if (open != null && (found == null || supersedes(found, experiment, open))) {
            end(found == null ? endedBy(open, proxy, stats) : Incident.EndedBy.Superseded);
        }
        if (found == null || (incidents.open().isPresent() && opening != null)) {
            return;
        }
        PendingDifference first = found.first();
        List<RuleWriteLog.Transaction> suspects =
                found.cause() == Incident.Cause.RulesLost ? writes.among(first.transactions()) : List.of();
        OtherOwners others = OtherOwners.of(
                suspects.stream().flatMap(each -> each.others().stream()).toList());
        opening = new Opening(
                first.seenAt(),
                proxy.process(),
                stats.orElse(before),
                first.difference().kind(),
                others);
        if (incidents.open().isEmpty()) {
            boolean proxyIdle = stats.filter(after -> after.attempts() == before.attempts() && after.idle())
                    .isPresent();
            Writer writer = found.cause() != Incident.Cause.RulesLost
                    ? null
                    : WriterAttribution.of(
                            proxy.mode(),
                            found.has(Difference.Kind.HOOK),
                            Lists.transform(suspects, RuleWriteLog.Transaction::write),
                            !proxyIdle);
            boolean ours = experiment != null && (writer == null || writer.parentPid() == null);
            incidents.begin(
                    found.incident(proxy.info(), ours ? null : writer, ours ? experiment : null, others, clock));
            parts.files().keep(incidents.open().orElseThrow(), found.lines());
        }
    }

    private void end(Incident.@Nullable EndedBy by) {
        incidents.end(Instant.now(), by, null);
        opening = null;
        cniDownAt = OptionalLong.empty();
    }

    /** Ends an incident that was open only for the CNI, once its rules and the pods' traffic are back. */
    void awaitOtherOwners(KubeProxy proxy) {
        if (cniDownAt.isEmpty() || opening == null) {
            return;
        }
        if (parts.probesFail().getAsBoolean()
                || !opening.others.stillMissing().cnis().isEmpty()) {
            cniDownAt = OptionalLong.of(clock.now());
        } else if (clock.elapsed(CNI_PROOF, cniDownAt.getAsLong())) {
            end(endedBy(incidents.open().orElseThrow(), proxy, tracker.scrape()));
        }
    }

    /** Records what ended the latest incident, once known. Called in every iteration, so that it need not block. */
    void attributeEnd(boolean proxyRuns) {
        Unattributed pending = unattributed;
        if (pending == null) {
            return;
        }
        boolean synced = proxyRuns
                && tracker.scrape()
                        .filter(now -> now.successesSince(pending.atStart) > 0)
                        .isPresent();
        if (synced || !proxyRuns || clock.now() - pending.deadline >= 0) {
            incidents.attribute(pending.startedAt, synced ? pending.ifSynced : Incident.EndedBy.Unknown);
            unattributed = null;
        }
    }

    /**
     * True for a new loss, another cause, a more severe loss, or drift that outlasts the experiment that explained it.
     */
    private boolean supersedes(ConfirmedDrift found, @Nullable String experiment, Incident open) {
        return awaitsTheCni()
                || open.cause() != found.cause()
                || (open.experiment() != null && experiment == null)
                || (open.experiment() == null
                        && opening != null
                        && found.first().kernelChanged().orElse(false)
                        && found.first().difference().kind().compareTo(opening.worst) < 0);
    }

    /** What ended the incident. Null while kube-proxy may still report a sync that ended it. */
    private Incident.@Nullable EndedBy endedBy(Incident open, KubeProxy proxy, Optional<SyncStats> stats) {
        Opening start = opening;
        if (start == null || open.cause() == Incident.Cause.LeftoverRules) {
            return Incident.EndedBy.Unknown;
        }
        boolean restarted = !start.proxy.equals(proxy.process());
        boolean whole = start.others.cnis().isEmpty()
                && start.others.stillMissing().names().isEmpty();
        Incident.EndedBy repair = whole ? Incident.EndedBy.Repair : Incident.EndedBy.PartlyRepaired;
        if (!restarted && parts.coordinator().repairedSince(start.at)) {
            return repair;
        }
        // A sync counts as the repair's while the repair is forcing one.
        Incident.EndedBy bySync = repairer.resyncing() ? repair : Incident.EndedBy.KubeProxy;
        if (open.experiment() != null) {
            return Incident.EndedBy.Experiment;
        }
        if (restarted) {
            return Incident.EndedBy.ProxyRestart;
        }
        if (stats.isEmpty()) {
            return Incident.EndedBy.Unknown;
        }
        if (stats.get().successesSince(start.stats) > 0) {
            return bySync;
        }
        attributeEnd(false);
        Duration lag = stats.get().idle() ? COUNTING_LAG : SYNC_REMAINDER;
        unattributed = new Unattributed(open.startedAt(), start.stats, clock.now() + lag.toNanos(), bySync);
        return null;
    }
}
