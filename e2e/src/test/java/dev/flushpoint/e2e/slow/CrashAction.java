package dev.flushpoint.e2e.slow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.e2e.lab.Lab;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.function.Function;

/** Something that goes wrong during a run. */
enum CrashAction {
    AGENT_KILLED(scene -> {
        scene.signal(Lab.AGENT, "KILL");
        return CrashAction::nothing;
    }),
    AGENT_KILLED_WITH_THE_API_DOWN(scene -> {
        String server = Lab.pid("hub", "^kube-apiserver ");
        Lab.kill("hub", "STOP", server);
        try {
            scene.signal(Lab.AGENT, "KILL");
            scene.awaitClean();
        } finally {
            Lab.kill("hub", "CONT", server);
        }
        return CrashAction::nothing;
    }),
    AGENT_FROZEN(scene -> {
        scene.signal(Lab.AGENT, "STOP");
        return () -> scene.signal(Lab.AGENT, "CONT");
    }),
    AGENT_POD_DELETED(scene -> {
        Lab.deleteAgent(scene.node());
        return CrashAction::nothing;
    }),
    /** With its image's name gone, kubelet cannot start it. Its pod goes too, and with that its container's files. */
    AGENT_GONE_FOR_GOOD(scene -> {
        String image =
                Lab.agent(scene.node()).getSpec().getContainers().getFirst().getImage();
        Lab.shell(
                        scene.node(),
                        "ctr -n k8s.io images tag --force %1$s %1$s-away && ctr -n k8s.io images remove %1$s"
                                .formatted(image))
                .ok();
        scene.signal(Lab.AGENT, "KILL");
        Lab.deleteAgent(scene.node());
        return () -> {
            boolean stayedAway =
                    Lab.on(scene.node(), "pgrep", "--full", Lab.AGENT).output().isEmpty();
            Lab.shell(scene.node(), "ctr -n k8s.io images tag --force %1$s-away %1$s".formatted(image))
                    .ok();
            Lab.eventually(() -> Lab.deleteAgent(scene.node()));
            assertThat(stayedAway).as("the agent stayed away").isTrue();
        };
    }),
    JOURNAL_TORN(scene -> {
        scene.signal(Lab.AGENT, "STOP");
        Lab.on(scene.node(), "truncate", "--no-create", "--size=40", "/run/flushpoint/journal.json")
                .ok();
        scene.signal(Lab.AGENT, "KILL");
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
    /** Only where it is a pod, which kubelet starts again. */
    KUBE_PROXY_KILLED(scene -> {
        scene.signal(Lab.KUBE_PROXY, "KILL");
        return CrashAction::nothing;
    }),
    ABORTED(scene -> {
        scene.run().abort();
        return CrashAction::nothing;
    });

    private final Function<NodeBaseline, Runnable> strike;

    CrashAction(Function<NodeBaseline, Runnable> strike) {
        this.strike = strike;
    }

    /** Returns what ends the mishap, which is run once the node has been seen to be clean. */
    Runnable strike(NodeBaseline scene) {
        return strike.apply(scene);
    }

    private static void nothing() {}
}
