package dev.flushpoint.e2e.slow;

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
import dev.flushpoint.e2e.lab.ServiceChurn;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.TestApp;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;

/** One crash test: a fault, and an action that disturbs its run some time after the run reaches a given moment. */
record CrashCase(String node, Fault fault, Moment moment, int delayMillis, CrashAction action) {
    private static final Duration HOLD = Duration.ofSeconds(4);
    private static final Duration OBJECTIVE = Duration.ofSeconds(3);

    enum Fault {
        Service,
        Rules,
        Everything,
        Hooks,
        Pressure,
        Pause,
        HoldLock,
        Evict,
        Churn;

        /** Whether the fault is meant to leave the echo Service working. */
        boolean sparesTraffic() {
            return compareTo(Pause) >= 0;
        }

        /** An eviction's workload is made here, and removed by {@link TestApp}. */
        Run<?, ?> on(String node) {
            if (this == Pause) {
                return new Outage(node, "action: Pause, duration: 4s");
            }
            if (this == HoldLock) {
                Lab.runProxy("--mode", "iptables", "--backend", "legacy");
                return new Outage(node, "action: HoldLock, duration: 4s");
            }
            if (this == Churn) {
                return new ServiceChurn(node, "services: 5, duration: 4s, baseline: 1s");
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
        Created(_ -> true),
        Baseline(run -> Condition.holds(run.getStatus().conditions(), ConditionType.Accepted)),
        Injected(Moment::faultHasBegun),
        Restoring(run -> faultHasBegun(run) && run.getStatus().phase().compareTo(Phase.Restoring) >= 0);

        private final Predicate<NodeRun> reached;

        Moment(Predicate<NodeRun> reached) {
            this.reached = reached;
        }

        /**
         * An observer injects nothing. The operator acts as soon as the observer reports its baseline.
         */
        private static boolean faultHasBegun(NodeRun run) {
            NodeRunStatus status = run.getStatus();
            return run.getSpec().injects()
                    ? Condition.holds(status.conditions(), ConditionType.Injected)
                    : status.count(TimelineEvent.Kind.Baseline) > 0;
        }
    }

    static CrashCase random(RandomGenerator random) {
        CrashAction action = CrashAction.values()[random.nextInt(CrashAction.values().length)];
        // Only worker-iptables' kube-proxy comes back when it is killed, and only the other's can change its backend.
        List<Fault> faults = Stream.of(Fault.values())
                .filter(fault -> fault != Fault.HoldLock || action != CrashAction.KUBE_PROXY_KILLED)
                .toList();
        Fault fault = faults.get(random.nextInt(faults.size()));
        boolean onIptables =
                action == CrashAction.KUBE_PROXY_KILLED || (fault != Fault.HoldLock && random.nextBoolean());
        // Half of the cases act while the fault is in place.
        return new CrashCase(
                onIptables ? Lab.IPTABLES : Lab.NFTABLES,
                fault,
                random.nextInt(3) == 0 ? Moment.Injected : Moment.values()[random.nextInt(Moment.values().length)],
                random.nextInt(1_200),
                action);
    }

    /**
     * Runs the case and checks the invariants. {@link CleanNodes} then checks foreign state, and that all can be
     * deleted.
     */
    ExperimentStatus<?> check() throws Exception {
        Lab.awaitProduct();
        Run<?, ?> run = fault.on(node);
        NodeBaseline baseline = new NodeBaseline(node, run, HOLD);
        List<String> pods = TestApp.pods();
        try (ReferenceProber prober = ReferenceProber.start(node, Services.clusterIp(Lab.ECHO))) {
            run.apply();
            awaitMoment(run);
            Thread.sleep(delayMillis);
            baseline.startClock();
            Runnable end = action.apply(baseline);
            try {
                baseline.awaitClean();
            } finally {
                end.run();
            }
            run.awaitComplete();
            Lab.eventually(
                    () -> assertThat(run.condition(ConditionType.Restored).status())
                            .as(run.status().summary())
                            .isEqualTo(Condition.Status.True));
            baseline.startClock();
            baseline.awaitClean();
            ExperimentStatus<?> status = run.status();
            List<Long> outages = prober.stop();
            System.out.printf("case %s: outages %s; %s: %s%n", this, outages, status.verdict(), status.summary());
            assertHonest(run, status, outages);
            assertThat(ServiceChurn.scratchObjects()).isEmpty();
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
            if (action == CrashAction.KUBE_PROXY_KILLED) {
                renewKubeProxy();
            }
            Lab.awaitProduct();
        }
    }

    /** Fails if the run ends without reaching the moment, since the case would then test nothing. */
    private void awaitMoment(Run<?, ?> run) throws Exception {
        List<NodeRun> runs = Lab.API
                .resources(NodeRun.class)
                .withLabel(Names.EXPERIMENT, run.name())
                .informOnCondition(all -> all.stream()
                        .anyMatch(moment.reached.or(each -> each.getStatus().phase() == Phase.Completed)))
                .get(90, TimeUnit.SECONDS);
        assertThat(runs).as("a run that reached the moment %s", moment).anyMatch(moment.reached);
    }

    /**
     * An undisturbed agent restores at its deadline. Otherwise a new process must start, or conntrack entries must time
     * out.
     */
    private Duration longestOutage() {
        return HOLD.plusSeconds(action.sparesTheAgent() ? 3 : 10);
    }

    /**
     * kubelet waits longer before each restart of a container, up to five minutes. A new pod starts that count again.
     */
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
                .allSatisfy(
                        millis -> assertThat(millis).isLessThan(longestOutage().toMillis()));
        if (fault.sparesTraffic()) {
            assertThat(outages)
                    .as("outages of a Service that the fault does not touch")
                    .isEmpty();
            assertThat(status.verdict() != Verdict.Passed
                            || Condition.holds(status.conditions(), ConditionType.Injected))
                    .isTrue();
            // The freeze outlasts the fault, so the probes did not cover it.
            if (fault == Fault.Pause && action == CrashAction.AGENT_FROZEN && moment == Moment.Injected) {
                assertThat(status.verdict()).isEqualTo(Verdict.Inconclusive);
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
