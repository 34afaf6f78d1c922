package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.e2e.lab.Lab;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.function.Function;

/** Something that goes wrong during a run. */
enum CrashAction {
    AGENT_KILLED(baseline -> {
        baseline.signal(Lab.AGENT, "KILL");
        return CrashAction::nothing;
    }),
    AGENT_KILLED_WITH_THE_API_DOWN(baseline -> {
        Lab.whileApiIsStalled(() -> {
            baseline.signal(Lab.AGENT, "KILL");
            baseline.awaitClean();
            return baseline;
        });
        return CrashAction::nothing;
    }),
    AGENT_FROZEN(baseline -> {
        baseline.signal(Lab.AGENT, "STOP");
        return () -> baseline.signal(Lab.AGENT, "CONT");
    }),
    AGENT_POD_DELETED(baseline -> {
        Lab.deleteAgent(baseline.node());
        return CrashAction::nothing;
    }),
    /**
     * The image is untagged, so kubelet cannot start the agent. The pod is deleted too, which removes its container's
     * files.
     */
    AGENT_GONE_FOR_GOOD(baseline -> {
        String image =
                Lab.agent(baseline.node()).getSpec().getContainers().getFirst().getImage();
        Lab.shell(
                        baseline.node(),
                        "ctr -n k8s.io images tag --force %1$s %1$s-away && ctr -n k8s.io images remove %1$s"
                                .formatted(image))
                .ok();
        baseline.signal(Lab.AGENT, "KILL");
        Lab.deleteAgent(baseline.node());
        return () -> {
            boolean stayedAway = Lab.on(baseline.node(), "pgrep", "--full", Lab.AGENT)
                    .output()
                    .isEmpty();
            Lab.shell(baseline.node(), "ctr -n k8s.io images tag --force %1$s-away %1$s".formatted(image))
                    .ok();
            Lab.eventually(() -> Lab.deleteAgent(baseline.node()));
            assertThat(stayedAway).as("the agent stayed away").isTrue();
        };
    }),
    JOURNAL_TORN(baseline -> {
        baseline.signal(Lab.AGENT, "STOP");
        Lab.on(baseline.node(), "truncate", "--no-create", "--size=40", "/run/flushpoint/journal.json")
                .ok();
        baseline.signal(Lab.AGENT, "KILL");
        return CrashAction::nothing;
    }),
    OPERATOR_KILLED(_ -> {
        Lab.signalOperator("control", "KILL");
        return CrashAction::nothing;
    }),
    OPERATOR_LOSES_ITS_LEASE(_ -> {
        String leader = Lab.pid("control", Lab.OPERATOR);
        Lab.eventually(() -> {
            Lab.kubectl(
                            "-n",
                            Lab.NAMESPACE,
                            "patch",
                            "lease/flushpoint-operator",
                            "--type=merge",
                            "-p",
                            "{\"spec\":{\"holderIdentity\":\"another\",\"leaseDurationSeconds\":3,\"renewTime\":\"%s.000000Z\"}}"
                                    .formatted(Instant.now()
                                            .truncatedTo(ChronoUnit.SECONDS)
                                            .toString()
                                            .replace("Z", "")))
                    .ok();
            assertThat(Lab.on("control", "test", "-e", "/proc/" + leader).exitCode())
                    .as("the old leader has stepped down")
                    .isOne();
        });
        return CrashAction::nothing;
    }),
    /** Only for a node where kube-proxy is a pod, which kubelet starts again. */
    KUBE_PROXY_KILLED(baseline -> {
        baseline.signal(Lab.KUBE_PROXY, "KILL");
        return CrashAction::nothing;
    }),
    ABORTED(baseline -> {
        baseline.run().abort();
        return CrashAction::nothing;
    });

    private final Function<NodeBaseline, Runnable> action;

    CrashAction(Function<NodeBaseline, Runnable> action) {
        this.action = action;
    }

    /** Whether the agent runs on undisturbed, and so ends the fault itself. */
    boolean sparesTheAgent() {
        return this == OPERATOR_KILLED || this == OPERATOR_LOSES_ITS_LEASE || this == ABORTED;
    }

    /** Returns the step that undoes the action. The caller runs it once the node has been seen to be clean. */
    Runnable apply(NodeBaseline baseline) {
        return action.apply(baseline);
    }

    private static void nothing() {}
}
