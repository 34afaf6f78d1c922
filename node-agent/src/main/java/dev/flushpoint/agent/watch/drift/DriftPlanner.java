package dev.flushpoint.agent.watch.drift;

import dev.flushpoint.agent.RepairCoordinator.Experiment;
import dev.flushpoint.api.node.Incident;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Decides when the rules are checked, and what follows from a check. It reads and changes nothing. */
final class DriftPlanner {
    private DriftPlanner() {}

    /** How much is known of the rules. In each phase but the last, RulesInSync is Unknown. */
    enum Phase {
        Starting("kube-proxy or the agent has yet to read the cluster's Services."),
        Unreadable("The rules could not be read"),
        /** The first check found differences. An incident from before a restart stays open meanwhile. */
        InFlight("Some rules differ from the API, but an update may still be in flight."),
        Unconfirmed(
                "Some rules differ from the agent's Service cache, and the API server has not confirmed that the cache is current."),
        Checked("");

        final String message;

        Phase(String message) {
            this.message = message;
        }
    }

    /**
     * What the monitor has read.
     *
     * @param signal the most urgent reason for a check that notifications have given since the last
     * @param requested whether a request to repair is waiting
     * @param repairDue whether the automatic repair would act on the known loss now
     * @param outdated whether a repair has written since the kernel was in the compared state
     */
    record Facts(
            Phase phase,
            Findings findings,
            Need signal,
            Optional<Experiment> experiment,
            boolean requested,
            boolean repairDue,
            boolean outdated) {

        /** The lost rules that no experiment explains. */
        Optional<ConfirmedDrift> realLoss() {
            return unexplained().filter(found -> found.cause() == Incident.Cause.RulesLost);
        }

        private Optional<ConfirmedDrift> unexplained() {
            return Optional.ofNullable(findings.drift())
                    .flatMap(all -> experiment.isEmpty() ? Optional.of(all) : all.beyond(experiment.get()));
        }
    }

    /**
     * What to do after a check.
     *
     * @param incident what an open incident should be about; null if none should be open
     * @param explainedBy the experiment that explains all of that
     * @param repair the loss to repair now
     * @param answers whether a waiting request gets its answer now
     */
    record Plan(
            Phase phase,
            @Nullable ConfirmedDrift incident,
            @Nullable String explainedBy,
            @Nullable ConfirmedDrift repair,
            boolean answers) {}

    static Need need(Facts facts) {
        Findings found = facts.findings;
        if ((facts.repairDue && (facts.experiment.isEmpty() || facts.realLoss().isPresent()))
                || (facts.outdated && !found.nothingLost())) {
            return Need.NOW;
        }
        if (facts.signal.urgent()) {
            return facts.signal;
        }
        if (facts.experiment
                .filter(running -> found.undecided().stream()
                        .allMatch(pending -> pending.cause() != Incident.Cause.RulesLost
                                || running.explains().test(pending.cause(), pending.difference())))
                .isPresent()) {
            // A check takes CPU time from the probes and from the restore.
            return Need.ROUTINE;
        }
        ConfirmedDrift drift = found.drift();
        boolean open = (drift != null && drift.cause() != Incident.Cause.LeftoverRules)
                || facts.phase != Phase.Checked
                || !found.undecided().isEmpty();
        return open ? Need.UNSETTLED : facts.signal;
    }

    /** @param facts with the phase from before the check */
    static Plan plan(Facts facts) {
        Findings found = facts.findings;
        ConfirmedDrift drift = found.drift();
        if (drift == null && found.overdue()) {
            return new Plan(Phase.Unconfirmed, null, null, null, false);
        }
        if (drift == null && !found.nothingLost() && facts.phase != Phase.Checked) {
            return new Plan(Phase.InFlight, null, null, null, false);
        }
        boolean explained = drift != null
                && facts.realLoss().isEmpty()
                && facts.unexplained().map(ConfirmedDrift::cause).orElse(null) != drift.cause();
        boolean repairs = !facts.outdated && (facts.requested || facts.repairDue);
        return new Plan(
                Phase.Checked,
                facts.realLoss().orElse(drift),
                explained ? facts.experiment.orElseThrow().name() : null,
                repairs ? found.loss().orElse(null) : null,
                facts.requested && !facts.outdated && (drift != null || found.nothingLost()));
    }
}
