package dev.flushpoint.e2e.apiserver;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.TimelineEvent;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Pressure;
import dev.flushpoint.e2e.lab.Run;
import io.fabric8.kubernetes.api.model.Event;
import java.io.IOException;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Gatherers;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The limit on faulted nodes, and the removal of finished experiments. */
@Tag("api")
@ExtendWith(SimulatedCluster.class)
class QueueTest {
    @Test
    void twentyExperimentsTakeTurnsAcrossAFailover() throws IOException {
        List<Run<?, ?>> runs = IntStream.range(0, 20)
                .<Run<?, ?>>mapToObj(i -> i % 5 == 4
                        ? Pressure.of(Lab.WORKERS.get(i % 2), "fillPercent: 10, duration: 1s")
                        : Flush.of("nodes: {names: [%s]}, flush: Service, recoverWithin: 100ms, maxOutage: 300ms"
                                .formatted(Lab.WORKERS.get(i % 2))))
                .toList();
        try (OperatorProcess leader = SimulatedCluster.operator()) {
            SimulatedCluster.startOperator();
            Lab.apply(runs.stream().map(Run::yaml).collect(Collectors.joining("\n")))
                    .ok();
            awaitFinished(runs, 3);
            // A frozen leader wakes up in the middle of whatever it was doing, after another has taken over.
            leader.signal("STOP");
            SimulatedCluster.operator().awaitLeadership();
            awaitFinished(runs, 6);
            leader.signal("CONT");

            runs.forEach(run -> run.awaitVerdict(run instanceof Pressure ? Verdict.Passed : Verdict.Failed));
            Lab.eventually(() -> assertThat(leader.process().isAlive())
                    .as("the old leader runs")
                    .isFalse());
        }
        List<TimelineEvent.Kind> steps = runs.stream()
                .flatMap(run -> run.runs().stream())
                .flatMap(run -> run.getStatus().timeline().stream())
                .filter(step ->
                        step.kind() == TimelineEvent.Kind.Injected || step.kind() == TimelineEvent.Kind.Restored)
                .sorted(Comparator.comparing(step -> Instant.parse(step.time())))
                .map(TimelineEvent::kind)
                .toList();
        assertThat(steps.stream().gather(Gatherers.windowFixed(2)))
                .hasSize(20)
                .containsOnly(List.of(TimelineEvent.Kind.Injected, TimelineEvent.Kind.Restored));
    }

    private static void awaitFinished(List<Run<?, ?>> runs, int count) {
        Lab.eventually(() -> assertThat(runs)
                .filteredOn(run -> run.status().verdict() != null)
                .hasSizeGreaterThanOrEqualTo(count));
    }

    @Test
    void aSecondExperimentQueuesAndSaysSo() {
        Flush first = Flush.start(Lab.IPTABLES, FlushKind.Service, Flush.LONG).awaitInjected();
        Flush second = Flush.start(Lab.NFTABLES, FlushKind.Service, "recoverWithin: 200ms, maxOutage: 1s");
        Flush third = Flush.start(Lab.NFTABLES, FlushKind.Service);

        Lab.eventually(() -> assertThat(second.status().summary())
                .contains("Queued", "at most 1", "worker-iptables is held by " + first.name()));
        assertThat(second.status().phase()).isEqualTo(Phase.Pending);
        assertThat(second.condition(ConditionType.Accepted).reason()).isEqualTo("Queued");
        assertThat(second.runs()).isEmpty();
        third.abort();
        assertThat(third.awaitVerdict(Verdict.Aborted).summary()).contains("Nothing was touched");

        first.abort();
        first.awaitVerdict(Verdict.Aborted);
        second.awaitVerdict(Verdict.Failed);
        Lab.eventually(() -> assertThat(events(second.name()))
                .contains(
                        "Queued",
                        "PreflightPassed",
                        "BaselineHealthy",
                        "FaultInjected",
                        "RepairedByAgent",
                        "ObjectiveMissed",
                        "Verified",
                        "Failed"));
    }

    @Test
    void aFinishedExperimentGoesAfterItsTtl() {
        Flush flush = Flush.start(Lab.IPTABLES, FlushKind.Rules, "dryRun: true, ttlAfterFinished: 4s");

        flush.awaitVerdict(Verdict.Planned);

        Lab.eventually(() -> assertThat(flush.get()).isNull());
        Lab.eventually(() -> assertThat(flush.runs()).isEmpty());
    }

    private static List<String> events(String name) {
        return Lab.API
                .v1()
                .events()
                .inNamespace("default")
                .withField("involvedObject.name", name)
                .list()
                .getItems()
                .stream()
                .map(Event::getReason)
                .toList();
    }
}
