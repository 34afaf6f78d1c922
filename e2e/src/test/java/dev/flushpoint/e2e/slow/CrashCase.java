package dev.flushpoint.e2e.slow;
import io.fabric8.kubernetes.api.model.Service;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunStatus;
import dev.flushpoint.api.run.TimelineEvent;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Outage;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.ReferenceProber;
import dev.flushpoint.e2e.lab.Rollout;
import dev.flushpoint.e2e.lab.Run;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.TestApp;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.random.RandomGenerator;

/** One case of the crash campaign: a fault, and a mishap some time after a moment of its run. */
record CrashCase(String node, Fault fault, Moment moment, int delayMillis, CrashAction mishap) {
    private static final Duration HOLD = Duration.ofSeconds(4);
    private static final Duration OBJECTIVE = Duration.ofSeconds(3);

    /** Shorter runs of failures are the test prober's own bad luck on a busy machine. */
    private static final long LEAST_OUTAGE_MILLIS = 400;

    enum Fault {
        Service,
        Rules,
        Everything,
        Hooks,
        Pressure,
        Pause,
        Evict;

        /** An eviction's workload is made here, and removed by {@link TestApp}. */
        Run<?, ?> on(String node) {
            if (this == Pause) {
                return new Outage(node, "action: Pause, duration: 4s");
            }
            if (this == Evict) {
                TestApp.app("web", 2);
                TestApp.optIn();
                return new Rollout(node, "web", "action: EvictOne, timeout: 20s");
            }
            return this == Pressure
                    ? dev.flushpoint.e2e.lab.Pressure.of(node, "fillPercent: 100, duration: 3s")
                    : Flush.of("nodes: {names: [%s]}, flush: %s, baseline: 1s, recoverWithin: %ds, maxOutage: %ds"
                            .formatted(node, this, OBJECTIVE.toSeconds(), HOLD.toSeconds()));
        }
    }

    enum Moment {
        Ordered(_ -> true),
        Baseline(status -> status.condition(ConditionType.Accepted).isPresent()),
        // An observer has no Injected condition: the operator acts on its baseline.
        Injected(status -> status.condition(ConditionType.Injected).isPresent()
                || (status.count(TimelineEvent.Kind.Accepted) == 0 && status.count(TimelineEvent.Kind.Baseline) > 0)),
        Restoring(status -> status.phase().compareTo(Phase.Restoring) >= 0);

        private final Predicate<NodeRunStatus> reached;

        Moment(Predicate<NodeRunStatus> reached) {
            this.reached = reached;
        }
    }

    static CrashCase random(RandomGenerator dice) {
        CrashAction mishap = CrashAction.values()[dice.nextInt(CrashAction.values().length)];
        // Half of the cases strike while the fault is in place.
        return new CrashCase(
                mishap == CrashAction.KUBE_PROXY_KILLED || dice.nextBoolean() ? Lab.IPTABLES : Lab.NFTABLES,
                Fault.values()[dice.nextInt(Fault.values().length)],
                dice.nextInt(3) == 0 ? Moment.Injected : Moment.values()[dice.nextInt(Moment.values().length)],
                dice.nextInt(1_200),
                mishap);
    }

    /** Runs the case and checks the invariants. {@link CleanNodes} then checks foreign state, and that all can be deleted. */
    ExperimentStatus<?> check() throws Exception {
        Lab.awaitProduct();
        Run<?, ?> run = fault.on(node);
        NodeBaseline scene = new NodeBaseline(node, run, HOLD);
        List<String> pods = TestApp.pods();
        try (ReferenceProber clock = ReferenceProber.start(node, Services.clusterIp(Lab.ECHO))) {
            run.apply();
            Lab.API
                    .resources(NodeRun.class)
                    .withLabel(Names.EXPERIMENT, run.name())
                    .informOnCondition(runs -> runs.stream()
                            .anyMatch(each -> moment.reached.test(each.getStatus())
                                    || each.getStatus().phase() == Phase.Completed))
                    .get(90, TimeUnit.SECONDS);
            Thread.sleep(delayMillis);
            scene.startClock();
            Runnable end = mishap.strike(scene);
            try {
                scene.awaitClean();
            } finally {
                end.run();
            }
            run.awaitComplete();
            Lab.eventually(
                    () -> assertThat(run.condition(ConditionType.Restored).status())
                            .as(run.status().summary())
                            .isEqualTo(Condition.Status.True));
            scene.startClock();
            scene.awaitClean();
            ExperimentStatus<?> status = run.status();
            List<Long> outages = clock.stop().stream()
                    .filter(millis -> millis >= LEAST_OUTAGE_MILLIS)
                    .toList();
            System.out.printf("case %s: outages %s; %s: %s%n", this, outages, status.verdict(), status.summary());
            assertHonest(run, status, outages);
            long evicted = pods.stream()
                    .filter(Predicate.not(TestApp.pods()::contains))
                    .count();
            assertThat(evicted)
                    .as("evicted pods")
                    .isLessThanOrEqualTo(
                            Condition.holds(status.conditions(), ConditionType.Injected)
                                            || !status.summary().contains("Nothing was touched")
                                    ? 1
                                    : 0);
            return status;
        } finally {
            if (mishap == CrashAction.KUBE_PROXY_KILLED) {
                renewKubeProxy();
            }
            Lab.awaitProduct();
        }
    }

    /** kubelet waits longer before each restart of a container, up to five minutes. A new pod starts that count again. */
    private void renewKubeProxy() {
        Lab.kubectl("-n", "kube-system", "delete", "pod", "--selector=k8s-app=kube-proxy,node=" + node)
                .ok();
        Lab.eventually(() -> {
            Lab.on(node, "curl", "--silent", "--fail", "http://127.0.0.1:10256/healthz")
                    .ok();
            Kernel.settled(node);
        });
    }

    private void assertHonest(Run<?, ?> run, ExperimentStatus<?> status, List<Long> outages) {
        long injections = run.runs().stream()
                .mapToLong(each -> each.getStatus().count(TimelineEvent.Kind.Injected))
                .sum();
        assertThat(injections).isLessThanOrEqualTo(1);
        assertThat(outages)
                .as("outages, as the test saw them")
                .hasSizeLessThanOrEqualTo(1)
                .allSatisfy(millis ->
                        assertThat(millis).isLessThan(HOLD.plusSeconds(10).toMillis()));
        if (fault == Fault.Pause || fault == Fault.Evict) {
            assertThat(outages)
                    .as("outages of a Service that the fault does not touch")
                    .isEmpty();
            assertThat(status.verdict() != Verdict.Passed
                            || Condition.holds(status.conditions(), ConditionType.Injected))
                    .isTrue();
            // This pause outlasts the fault.
            if (fault == Fault.Pause && mishap == CrashAction.AGENT_FROZEN && moment == Moment.Injected) {
                assertThat(status.verdict()).isNotEqualTo(Verdict.Passed);
            }
        } else if (status.verdict() == Verdict.Passed) {
            // Only a lost canary makes this kube-proxy heal by itself, and a full table always fails.
            assertThat(List.of(fault, node)).containsExactly(Fault.Everything, Lab.IPTABLES);
            assertThat(injections).isOne();
            assertThat(outages)
                    .allSatisfy(millis -> assertThat(millis)
                            .isLessThan(OBJECTIVE
                                    .plus(ReferenceProber.INTERVAL.multipliedBy(3))
                                    .toMillis()));
        }
    }
}
