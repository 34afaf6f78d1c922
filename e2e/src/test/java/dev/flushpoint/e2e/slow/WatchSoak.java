package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.e2e.lab.Churn;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Watch;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

/** Half an hour of everything that a healthy cluster does, on a machine whose every processor is busy. */
class WatchSoak {
    private static final Duration LENGTH = Duration.ofMinutes(30);

    @Test
    void nothingTurnsFalse() throws Exception {
        Watch.all().forEach(watch -> watch.awaitInSync().awaitReachable());
        Instant start = Instant.now();
        Set<String> seen = ConcurrentHashMap.newKeySet();
        List<Process> load = new ArrayList<>();
        try (ExecutorService threads = Executors.newCachedThreadPool();
                var _ = Lab.API.resources(NodeDataplane.class).inform(new ResourceEventHandler<>() {
                    @Override
                    public void onAdd(NodeDataplane node) {
                        node.getStatus().conditions().stream()
                                .filter(condition -> condition.status() != Condition.Status.True
                                        && Instant.parse(condition.lastTransitionTime())
                                                .isAfter(start))
                                .map(condition -> condition.status() + " "
                                        + node.getMetadata().getName() + " " + condition.type() + " "
                                        + condition.reason()
                                        + (condition.status() == Condition.Status.False
                                                ? ": " + condition.message()
                                                : ""))
                                .forEach(text -> {
                                    if (seen.add(text) && text.startsWith("False")) {
                                        threads.execute(() -> printLogs(text));
                                    }
                                });
                    }

                    @Override
                    public void onUpdate(NodeDataplane old, NodeDataplane node) {
                        onAdd(node);
                    }

                    @Override
                    public void onDelete(NodeDataplane node, boolean unknown) {}
                })) {
            for (int i = 0; i < Runtime.getRuntime().availableProcessors(); i++) {
                load.add(new ProcessBuilder(
                                "timeout", LENGTH.plusMinutes(10).toSeconds() + "s", "sha256sum", "/dev/zero")
                        .start());
            }
            Future<Integer> churn = threads.submit(() -> Churn.run(LENGTH));
            int cycles = 0;
            for (; Instant.now().isBefore(start.plus(LENGTH).minusSeconds(150)); cycles++) {
                cycle(cycles);
            }
            System.out.printf(
                    "%d changes and %d cycles. Conditions that were not true: %s%n",
                    churn.get(), cycles, new TreeSet<>(seen));
            assertThat(cycles).isGreaterThan(3);
        } finally {
            load.forEach(Process::destroy);
            Lab.lab("leave").ok();
        }
        assertThat(seen).noneMatch(condition -> condition.startsWith("False"));
        assertThat(Watch.all())
                .allSatisfy(
                        watch -> assertThat(watch.awaitReachable().since(start)).isEmpty());
    }

    /** By the end of the test, the agent has been replaced and the other logs have moved on. */
    private static void printLogs(String alarm) {
        System.out.printf("%s %s%n%s%n", Instant.now(), alarm, Lab.lab("logs").output());
    }

    private static void cycle(int number) {
        restart(Lab.NAMESPACE, "deployment/" + Lab.ECHO);
        restart("kube-system", "deployment/coredns");
        Watch restarted = Watch.all().get(number % Watch.all().size());
        String old = Lab.agent(restarted.node()).getMetadata().getName();
        Lab.deleteAgent(restarted.node());
        Lab.eventually(() -> assertThat(restarted.status().agentPod()).isNotEqualTo(old));
        restarted.awaitReachable();
        if (number % 4 == 1) {
            Lab.lab("join").ok();
            new Watch("worker-late").awaitReachable();
        } else if (number % 4 == 3) {
            Lab.lab("leave").ok();
        }
        Lab.sleep(Duration.ofSeconds(30));
    }

    private static void restart(String namespace, String workload) {
        Lab.kubectl("-n", namespace, "rollout", "restart", workload).ok();
        Lab.awaitRollout(namespace, workload);
    }
}
