package dev.flushpoint.operator;

import dev.flushpoint.api.Phase;
import dev.flushpoint.api.run.Exposure;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.RestartCheck;
import dev.flushpoint.api.run.TimelineEvent;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;

/** Pods of the namespace shop, which have been ready for an hour unless a test says otherwise. */
public final class TestPods {
    public static final String ORDINARY = "periodSeconds: 10, timeoutSeconds: 1, failureThreshold: 3";
    public static final String STRICT =
            "livenessProbe: {httpGet: {}, periodSeconds: 2, timeoutSeconds: 1, failureThreshold: 3}";

    private TestPods() {}

    /** @param container fields of the one container, which is called app */
    public static Pod pod(String name, String container) {
        return new KubernetesSerialization().unmarshal("""
                metadata: {namespace: shop, name: %1$s, uid: uid-%1$s}
                spec: {restartPolicy: Always, terminationGracePeriodSeconds: 30, containers: [{name: app, %2$s}]}
                status:
                  phase: Running
                  startTime: "%3$s"
                  conditions: [{type: Ready, status: "True", lastTransitionTime: "%3$s"}]
                  containerStatuses:
                  - {name: app, containerID: "containerd://id-%1$s", started: true, state: {running: {startedAt: "%3$s"}}}
                """.formatted(name, container, at(-3_600)), Pod.class);
    }

    public static Pod restartedAt(Pod pod, long second) {
        return pod.edit()
                .editStatus()
                .editFirstContainerStatus()
                .withNewLastState()
                .withNewTerminated()
                .withExitCode(137)
                .withFinishedAt(at(second))
                .endTerminated()
                .endLastState()
                .endContainerStatus()
                .endStatus()
                .build();
    }

    public static Pod readyChangedAt(Pod pod, long second, boolean ready) {
        pod.getStatus().getConditions().getFirst().setStatus(ready ? "True" : "False");
        pod.getStatus().getConditions().getFirst().setLastTransitionTime(at(second));
        return pod;
    }

    /** Gives a run a fault that blocked every connection from second 0 to second 10. */
    public static NodeRun faultedForTenSeconds(NodeRun run) {
        Exposure exposure = new Exposure(Exposure.Blocks.Connections, 11_000, 1, 3_000, null);
        return Runs.with(
                run,
                status -> status.in(Phase.Completed)
                        .with(RestartCheck.of(exposure).afterTrial(Duration.ofSeconds(10)))
                        .with(new TimelineEvent(TimelineEvent.Kind.Injected, at(0), ""))
                        .with(new TimelineEvent(TimelineEvent.Kind.Recovered, at(10), "")));
    }

    public static String at(long second) {
        return Runs.NOW.plusSeconds(second).toString();
    }
}
