package dev.flushpoint.operator.restart;

import static dev.flushpoint.operator.Runs.NOW;
import static dev.flushpoint.operator.TestPods.ORDINARY;
import static dev.flushpoint.operator.TestPods.STRICT;
import static dev.flushpoint.operator.TestPods.at;
import static dev.flushpoint.operator.TestPods.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.run.Exposure;
import dev.flushpoint.api.run.Exposure.Blocks;
import dev.flushpoint.api.run.RestartLimit;
import io.fabric8.kubernetes.api.model.EventBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NodePodsTest {
    private static Exposure fault(Blocks blocks) {
        return new Exposure(blocks, 20_000, 1, 3_000, "id-proxy");
    }

    private static NodePods node(Pod... pods) {
        return new NodePods(List.of(pods), LivenessFailures.NONE, "flushpoint");
    }

    private static List<String> atRisk(Blocks blocks, Pod... pods) {
        return node(pods).atRisk(fault(blocks), 20_000, NOW);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            Connections | web   | httpGet: {}                 | true
            Connections | web   | tcpSocket: {}               | true
            Connections | web   | grpc: {}                    | true
            Connections | web   | exec: {}                    | true
            Services    | web   | httpGet: {}                 | true
            Services    | web   | exec: {}                    | true
            Services    | web   | tcpSocket: {}               | false
            Services    | web   | tcpSocket: {host: 10.0.0.1} | true
            Proxy       | web   | httpGet: {}                 | false
            Proxy       | proxy | httpGet: {}                 | true
            XtablesLock | web   | exec: {}                    | false
            XtablesLock | proxy | httpGet: {}                 | true
            Nothing     | proxy | httpGet: {}                 | false
            """)
    void whichFaultFailsWhichProbe(Blocks blocks, String name, String handler, boolean fails) {
        Pod pod = pod(name, "livenessProbe: {%s, %s}".formatted(handler, ORDINARY));

        assertThat(atRisk(blocks, pod)).isEqualTo(fails ? List.of("shop/" + name) : List.of());
        assertThat(node(pod).limit(1, fault(blocks), NOW).secondsNow()).isEqualTo(fails ? 19 : RestartLimit.UNLIMITED);
    }

    @Test
    void aPodThatMountsTheLockWaitsForIt() {
        Pod cni = pod("cni", STRICT)
                .edit()
                .editSpec()
                .addNewVolume()
                .withNewHostPath("/run/xtables.lock", null)
                .endVolume()
                .endSpec()
                .build();

        assertThat(atRisk(Blocks.XtablesLock, cni)).containsExactly("shop/cni");
    }

    @Test
    void aNativeSidecarCounts() {
        Pod pod = pod("web", "");
        pod.getSpec()
                .setInitContainers(
                        pod("web", STRICT + ", restartPolicy: Always").getSpec().getContainers());
        pod.getSpec().getInitContainers().getFirst().setName("mesh");

        assertThat(atRisk(Blocks.Connections, pod)).containsExactly("shop/web");
    }

    @Test
    void aPodThatHasNotStartedCountsAndOneThatIsLeavingDoesNot() {
        Pod pending = pod("pending", STRICT);
        pending.getStatus().setContainerStatuses(List.of());
        Pod leaving = pod("leaving", STRICT);
        leaving.getMetadata().setDeletionTimestamp(at(0));
        Pod done = pod("done", STRICT);
        done.getStatus().setPhase("Succeeded");

        assertThat(atRisk(Blocks.Connections, pending, leaving, done)).containsExactly("shop/pending");
    }

    @ParameterizedTest
    @CsvSource({"flushpoint, flushpoint, 0", "shop, flushpoint, 1", "flushpoint, other, 1"})
    void onlyFlushpointsOwnPodsAreExempt(String namespace, String app, int count) {
        Pod pod = pod("web", STRICT)
                .edit()
                .editMetadata()
                .withNamespace(namespace)
                .addToLabels("app.kubernetes.io/name", app)
                .endMetadata()
                .build();

        assertThat(atRisk(Blocks.Connections, pod)).hasSize(count);
    }

    @ParameterizedTest
    @CsvSource({"true, 3, 1000000, 1000000", "false, 3, 19, 19", "false, 15, 19, 9", "false, 60, 19, 0"})
    void aStartupProbeHasOnlyWhatIsLeftOfItsTime(boolean started, long age, long seconds, long now) {
        Pod pod = pod("web", "startupProbe: {httpGet: {}, initialDelaySeconds: 5, %s}".formatted(ORDINARY));
        pod.getStatus().getContainerStatuses().getFirst().setStarted(started);
        pod.getStatus()
                .getContainerStatuses()
                .getFirst()
                .getState()
                .getRunning()
                .setStartedAt(at(-age));

        assertThat(node(pod).limit(1, fault(Blocks.Connections), NOW))
                .extracting(RestartLimit::seconds, RestartLimit::secondsNow)
                .containsExactly(seconds, now);
    }

    @ParameterizedTest
    @CsvSource({"Liveness, app, 5, 0", "Liveness, app, 13, 19", "Readiness, app, 5, 19", "Liveness, other, 5, 19"})
    void aRecentFailureLeavesNoTime(String probe, String container, long age, long now) {
        LivenessFailures failures = LivenessFailures.of(Stream.of(new EventBuilder()
                .withMessage(probe + " probe failed: timeout")
                .withLastTimestamp(at(-age))
                .withNewInvolvedObject()
                .withUid("uid-web")
                .withFieldPath("spec.containers{%s}".formatted(container))
                .endInvolvedObject()
                .build()));
        NodePods node = new NodePods(
                List.of(pod("web", "livenessProbe: {exec: {}, %s}".formatted(ORDINARY))), failures, "flushpoint");

        assertThat(node.limit(1, fault(Blocks.Connections), NOW).secondsNow()).isEqualTo(now);
    }

    @Test
    void trialsAtTheSuggestedDistanceEachGetTheWholeLimit() {
        NodePods node = node(
                pod("web", "livenessProbe: {exec: {}, %s}".formatted(ORDINARY)),
                pod(
                        "patient",
                        "livenessProbe: {exec: {}, periodSeconds: 60, timeoutSeconds: 1, failureThreshold: 10}"));

        RestartLimit close = node.limit(1, new Exposure(Blocks.Services, 5_000, 3, 3_000, null), NOW);
        assertThat(close).isEqualTo(new RestartLimit(1, 0, 0, 19, 11, List.of()));
        assertThat(node.limit(1, new Exposure(Blocks.Services, 5_000, 3, close.gapSeconds() * 1_000, null), NOW)
                        .seconds())
                .isEqualTo(19);
    }
}
