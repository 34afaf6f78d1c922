package dev.flushpoint.agent.experiment.run;

import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.cni.CniAgent;
import dev.flushpoint.agent.experiment.RunStatusReporter;
import dev.flushpoint.agent.experiment.fault.Impact;
import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.Exposure;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.RestartCheck;
import dev.flushpoint.api.run.RestartLimit;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Keeps a fault from getting a container or the CNI's agent restarted, unless the spec accepts that. */
public final class RestartGuard {
    /** Covers a change of the operator's leader. */
    private static final Duration ANSWER_TIMEOUT = Duration.ofSeconds(60);

    /** A run that accepts restarts uses the answer only to tell which pods were ready before. */
    private static final Duration OPTIONAL_ANSWER_TIMEOUT = Duration.ofSeconds(5);

    /** How long a failing probe gets to pass again. It may have failed in the run before this one. */
    private static final Duration RECOVERY_TIMEOUT = Duration.ofSeconds(30);

    private static final Duration RECOVERY_POLL = Duration.ofSeconds(2);

    /** The longest that {@link #check} waits, while the operator answers. */
    public static final Duration LONGEST_CHECK = RECOVERY_TIMEOUT.plus(RECOVERY_POLL);

    /** For the injection itself, and for kubelet and the agent to be a little late. */
    private static final Duration MARGIN = Duration.ofSeconds(1);

    /** Felix exits some seconds after it has decided to. */
    private static final Duration AGENT_EXIT = Duration.ofSeconds(5);

    private static final String ACCEPT = "set spec.acceptRestarts (--accept-restarts)";

    private final NodeRunSpec spec;
    private final Impact impact;
    private final Duration repair;
    private final Supplier<Optional<RestartLimit>> answers;
    private final List<CniAgent.Running> agents;
    private final RunStatusReporter report;
    private final MonotonicClock clock;
    private RestartCheck state;

    /** Null while nothing limits the fault. */
    private @Nullable Duration limit;

    /** @param answers reads the operator's latest answer, if there is one and it can be read */
    public RestartGuard(
            NodeRunSpec spec,
            Task task,
            Supplier<Optional<RestartLimit>> answers,
            List<CniAgent.Running> agents,
            RunStatusReporter report,
            MonotonicClock clock) {
        this.spec = spec;
        this.answers = answers;
        this.agents = agents;
        this.report = report;
        this.clock = clock;
        impact = task.impact();
        repair = task.repairTime();
        state = RestartCheck.of(new Exposure(
                impact.blocks(),
                impact.length().isZero()
                        ? 0
                        : impact.length().plus(repair).plus(MARGIN).toMillis(),
                task.trials(),
                spec.baselineOrDefault().toMillis(),
                impact.proxyContainer()));
    }

    /**
     * Runs in the preflight, and again before each injection, since pods come and go.
     *
     * @param meanwhile throws to cancel
     * @throws Refusal with the longest safe duration
     */
    public void check(Runnable meanwhile) {
        if (!spec.task().orElseThrow().changesNode()) {
            return;
        }
        update(UnaryOperator.identity());
        if (!spec.acceptsRestarts() && !agentsAtRisk().isEmpty()) {
            throw refusal(
                    Duration.ZERO,
                    "This flush would make %s on %s restart, because it deletes the nftables tables by which that agent tells kube-proxy's mode. No duration is safe: set spec.flush to Rules (--flush Rules), which leaves the tables, or %s."
                            .formatted(agentsAtRisk().getFirst().title(), spec.node(), ACCEPT));
        }
        if (impact.blocks() == Exposure.Blocks.Nothing) {
            return;
        }
        if (spec.acceptsRestarts()) {
            var _ = ask(OPTIONAL_ANSWER_TIMEOUT, meanwhile);
            return;
        }
        long start = clock.now();
        RestartLimit answer = requireAnswer(meanwhile);
        while (fits(answer.seconds())
                && !fits(answer.secondsNow())
                && spec.injects()
                && !clock.elapsed(RECOVERY_TIMEOUT, start)) {
            clock.until(RECOVERY_POLL, () -> {
                meanwhile.run();
                return false;
            });
            answer = requireAnswer(meanwhile);
        }
        if (!fits(answer.secondsNow())) {
            throw refusal(answer);
        }
        limit = Duration.ofSeconds(answer.secondsNow());
    }

    /**
     * Ends a fault that blocks for longer than was planned, as when real traffic fills the rest of a conntrack table.
     */
    Optional<Termination> overrun(long blockingSince) {
        if (limit == null || !clock.elapsed(limit.minus(repair).minus(MARGIN.dividedBy(2)), blockingSince)) {
            return Optional.empty();
        }
        return Optional.of(Termination.of(
                Termination.Kind.Aborted,
                Reason.WouldRestart,
                "Ended early, because the fault had blocked kubelet's probes on %s for %s, and any longer could get containers restarted. To let it go on, %s."
                        .formatted(
                                spec.node(),
                                Durations.about(clock.since(blockingSince).toMillis()),
                                ACCEPT)));
    }

    /** @param blocked how long the trial blocked the node's pods until its restore began */
    void trialEnded(Duration blocked) {
        update(check -> check.afterTrial(blocked.plus(repair)));
    }

    /** Reports the CNI's agents that have restarted since the preflight. */
    void runEnded(boolean aborted) {
        clock.until(
                aborted ? Duration.ZERO : AGENT_EXIT,
                () -> agentsAtRisk().stream().noneMatch(agent -> agent.alive().getAsBoolean()));
        update(check -> check.withRestarted(agents.stream()
                .filter(agent -> !agent.alive().getAsBoolean())
                .map(CniAgent.Running::title)
                .distinct()
                .toList()));
    }

    private List<CniAgent.Running> agentsAtRisk() {
        return agents.stream()
                .filter(agent -> impact.deletesProxyTables() && agent.watchesProxyTables())
                .toList();
    }

    private boolean fits(long seconds) {
        return state.exposure().millis() <= seconds * 1_000;
    }

    private RestartLimit requireAnswer(Runnable meanwhile) {
        return ask(ANSWER_TIMEOUT, meanwhile)
                .orElseThrow(() -> new Refusal(
                        Reason.NotChecked,
                        "The operator did not say within %s whether this fault could get containers on %s restarted. Check that it runs, and may list pods and Events, or %s."
                                .formatted(Durations.format(ANSWER_TIMEOUT), spec.node(), ACCEPT)));
    }

    /** Polls ever less often, because in a dry run a thousand agents may be waiting. */
    private Optional<RestartLimit> ask(Duration timeout, Runnable meanwhile) {
        update(RestartCheck::askingAgain);
        for (long start = clock.now(); !clock.elapsed(timeout, start); ) {
            clock.sleep(Duration.ofMillis(Math.clamp(clock.since(start).toMillis() / 2, 50, 1_000)));
            meanwhile.run();
            Optional<RestartLimit> answer = answers.get().filter(latest -> latest.request() == state.request());
            if (answer.isPresent()) {
                return answer;
            }
        }
        return Optional.empty();
    }

    private Refusal refusal(RestartLimit answer) {
        String risk = "This fault could get containers on %s restarted by their liveness or startup probes."
                .formatted(spec.node());
        if (fits(answer.seconds())) {
            return refusal(
                    Duration.ZERO,
                    "%s One of those probes is failing already, so no duration is safe now: run it again once that passes, or %s."
                            .formatted(risk, ACCEPT));
        }
        Duration safe = safeLength(answer.seconds());
        if (safe.isPositive()) {
            return refusal(
                    safe,
                    "%s The longest safe duration is %s: %s, or %s."
                            .formatted(
                                    risk,
                                    Durations.format(safe),
                                    impact.shorten().apply(safe),
                                    ACCEPT));
        }
        Duration apart = safeLength(answer.secondsApart());
        if (apart.isZero()) {
            return refusal(safe, "%s No duration is safe: choose another node, or %s.".formatted(risk, ACCEPT));
        }
        String spread = "set spec.baseline to %1$s (--baseline %1$s)"
                .formatted(Durations.format(Duration.ofSeconds(answer.gapSeconds())));
        return refusal(
                safe,
                "%s No duration is safe, because a probe's failures can add up over trials this close together: %s%s, or %s."
                        .formatted(
                                risk,
                                spread,
                                fits(answer.secondsApart())
                                        ? ""
                                        : " and " + impact.shorten().apply(apart),
                                ACCEPT));
    }

    /** In whole seconds, and 0 if none is safe. The repair counts twice, because the next run estimates it anew. */
    private Duration safeLength(long limitSeconds) {
        Duration length = Duration.ofSeconds(Duration.ofSeconds(limitSeconds)
                .minus(MARGIN)
                .minus(repair.multipliedBy(2))
                .toSeconds());
        return length.compareTo(impact.shortest()) < 0 ? Duration.ZERO : length;
    }

    private Refusal refusal(Duration safe, String message) {
        update(check -> check.refused(safe));
        report.set(ConditionType.Accepted, Condition.Status.False, Reason.WouldRestart, message);
        return new Refusal(Reason.WouldRestart, message);
    }

    private void update(UnaryOperator<RestartCheck> change) {
        state = change.apply(state);
        report.update(status -> status.with(state));
    }
}
