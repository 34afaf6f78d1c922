package dev.flushpoint.operator;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.flush.FlushPlan;
import dev.flushpoint.api.flush.FlushReport;
import dev.flushpoint.api.flush.FlushRunSpec;
import dev.flushpoint.api.flush.FlushTrial;
import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.ProbeCoverage;
import dev.flushpoint.api.run.Termination;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.UnaryOperator;

/** NodeRuns as an agent would report them. */
public final class Runs {
    public static final Instant NOW = Instant.parse("2026-01-01T00:00:00Z");

    private Runs() {}

    public static NodeRun pending(String node) {
        NodeRun run = new NodeRun();
        run.setMetadata(new ObjectMetaBuilder()
                .withName("run-" + node)
                .withCreationTimestamp(NOW.toString())
                .build());
        run.setSpec(new NodeRunSpec(
                node,
                new ServiceRef("shop", "web", null),
                null,
                null,
                null,
                null,
                null,
                null,
                new FlushRunSpec(FlushKind.Rules, null, null, null, null, null),
                null,
                null,
                null,
                null,
                null));
        return run;
    }

    public static NodeRun with(NodeRun run, UnaryOperator<NodeRunStatus> change) {
        run.setStatus(change.apply(run.getStatus()));
        return run;
    }

    public static NodeRun restored(NodeRun run, Condition.Status status, Reason reason) {
        return with(
                run,
                old -> old.with(
                        new ConditionUpdate(ConditionType.Restored, status, reason, "Restored is " + status + "."),
                        NOW));
    }

    public static NodeRun faulted(String node) {
        NodeRun run = with(
                pending(node),
                status -> status.in(Phase.Running)
                        .planned(
                                Duration.ofMinutes(3),
                                new ProxyInfo(
                                        ProxyInfo.Mode.iptables,
                                        ProxyInfo.Backend.nft,
                                        "1.34.3",
                                        "30s",
                                        ProxyInfo.Source.configz))
                        .with(
                                new ConditionUpdate(
                                        ConditionType.Accepted,
                                        Condition.Status.True,
                                        Reason.PreflightPassed,
                                        "Passed."),
                                NOW)
                        .with(
                                new ConditionUpdate(
                                        ConditionType.Injected,
                                        Condition.Status.True,
                                        Reason.FaultInjected,
                                        "Removed."),
                                NOW));
        return restored(run, Condition.Status.False, Reason.FaultInjected);
    }

    public static NodeRun witnessed(String node, String witness) {
        NodeRun run = faulted(node);
        run.setSpec(new NodeRunSpec(
                node,
                run.getSpec().service(),
                null,
                null,
                null,
                null,
                witness,
                null,
                run.getSpec().flush(),
                null,
                null,
                null,
                null,
                null));
        return run;
    }

    public static NodeRun measured(String node, Prediction.Heals heals, FlushTrial... trials) {
        FlushReport report = new FlushReport(
                new Prediction(heals, heals == Prediction.Heals.WithinSyncPeriod ? "30s" : "2h", "Because.", false),
                new FlushPlan(List.of("9 rules"), 2, 2, 100, null),
                30_000,
                60_000,
                List.of(trials));
        NodeRun run = with(
                faulted(node),
                status -> status.in(Phase.Completed)
                        .with(report)
                        .with(new ProbeCoverage(0, 100, true, 1, null))
                        .with(Termination.of(Termination.Kind.Measured, Reason.Verified, "Every trial ran.")));
        return restored(run, Condition.Status.True, Reason.Verified);
    }

    public static FlushTrial trial(long outage, RecoveredBy by, RecoveryTrigger trigger) {
        return trial(outage, outage / 20, 0, 0, true, by, trigger);
    }

    public static FlushTrial trial(
            long outage,
            long failures,
            long uncertain,
            long controlDown,
            boolean returned,
            RecoveredBy by,
            RecoveryTrigger trigger) {
        ProbeResult probe = new ProbeResult(
                ProbeResult.From.Pod,
                ProbeResult.To.ClusterIP,
                ProbeResult.Flow.NewTCP,
                Family.IPv4,
                failures + 150,
                failures,
                0,
                0,
                0,
                0,
                outage,
                180L,
                950L);
        return new FlushTrial(
                outage,
                uncertain,
                controlDown,
                returned,
                outage,
                by == RecoveredBy.Agent ? 41L : null,
                by,
                trigger,
                List.of("shop/cart"),
                null,
                List.of(probe));
    }
}
