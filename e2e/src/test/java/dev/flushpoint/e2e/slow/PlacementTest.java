package dev.flushpoint.e2e.slow;

import static dev.flushpoint.e2e.lab.Plugin.exits;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.TestApp;
import dev.flushpoint.e2e.lab.Watch;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Which nodes get the chart's pods, and what the plugin, the chart's test and the alert's metric say about that. */
@ExtendWith({CleanNodes.class, TestApp.class})
class PlacementTest {
    private static final String CILIUM = "node.cilium.io/agent-not-ready";

    @TempDir
    Path folder;

    private static void awaitUnwatched(int nodes) {
        Lab.eventually(() -> assertThat(Lab.get(Lab.pods("operator").getFirst(), "/metrics"))
                .contains("\nflushpoint_nodes_unwatched " + nodes + ".0"));
    }

    private static List<String> nodesOf(String component) {
        return Lab.pods(component).stream()
                .map(pod -> pod.getSpec().getNodeName())
                .toList();
    }

    private static void assertAllAgreeThatItIsReady(String... notCounted) {
        Lab.eventually(() -> assertThat(exits(0, "nodes")).contains(notCounted));
        assertThat(exits(0, "doctor")).contains(notCounted).contains("This cluster is ready");
        assertThat(Lab.helm("test", "flushpoint", "--logs").ok()).contains(notCounted);
        awaitUnwatched(0);
    }

    @Test
    void fargateAndVirtualNodesAreLeftOut() {
        String node =
                "---\n{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/os: linux, %s}}}\n";
        Lab.apply(node.formatted("fargate", "eks.amazonaws.com/compute-type: fargate")
                        + node.formatted("virtual", "type: virtual-kubelet"))
                .ok();
        try {
            assertAllAgreeThatItIsReady("compute-type=fargate", "type=virtual-kubelet");
            assertThat(nodesOf("agent")).hasSize(3);
            assertThat(nodesOf("watch-probe")).hasSize(3);
            exits(3, "nodes fargate");
        } finally {
            Lab.kubectl("delete", "nodes", "fargate", "virtual").ok();
        }
    }

    @Test
    void aNodeThatLosesItsAgentToATaintIsLeftOut() throws IOException {
        String values = Lab.saveValues(folder);
        try {
            Lab.upgrade("agent.tolerations[0].key=other", "agent.tolerations[0].operator=Exists");
            Lab.kubectl("taint", "node", Lab.NFTABLES, "reserved:NoExecute").ok();
            Lab.eventually(() -> assertThat(nodesOf("agent")).doesNotContain(Lab.NFTABLES));

            assertThat(Lab.API
                            .resources(NodeDataplane.class)
                            .withName(Lab.NFTABLES)
                            .get())
                    .isNotNull();
            assertAllAgreeThatItIsReady("Not counted: " + Lab.NFTABLES, "reserved:NoExecute");
        } finally {
            Lab.kubectl("taint", "node", Lab.NFTABLES, "reserved-");
            Lab.install(Lab.REPO, values);
        }
    }

    @Test
    void theProbePodWaitsForTheCniAndNotForOrdinaryTaints() {
        try {
            Lab.kubectl(
                            "taint",
                            "node",
                            Lab.NFTABLES,
                            "team=a:NoSchedule",
                            "CriticalAddonsOnly=true:NoExecute",
                            CILIUM + "=true:NoExecute")
                    .ok();
            Lab.eventually(() -> assertThat(nodesOf("watch-probe")).doesNotContain(Lab.NFTABLES));
            assertThat(nodesOf("agent")).contains(Lab.NFTABLES);
            assertThat(Lab.plugin("", "doctor").output()).contains(CILIUM + ":NoExecute");

            Lab.kubectl("taint", "node", Lab.NFTABLES, CILIUM + "-").ok();
            Lab.eventually(() -> assertThat(nodesOf("watch-probe")).contains(Lab.NFTABLES));
            new Watch(Lab.NFTABLES).awaitReachable();
        } finally {
            List.of("team-", "CriticalAddonsOnly-", CILIUM + "-")
                    .forEach(taint -> Lab.kubectl("taint", "node", Lab.NFTABLES, taint));
        }
    }

    @Test
    void anInstallOnAFullNodeEndsAndPreemptsTwoPods() throws IOException {
        String values = Lab.saveValues(folder);
        int limit = Lab.API
                .nodes()
                .withName(Lab.NFTABLES)
                .get()
                .getStatus()
                .getAllocatable()
                .get("pods")
                .getNumericalAmount()
                .intValue();
        var fillers = Lab.API.pods().inNamespace(TestApp.NAMESPACE);
        try {
            Lab.uninstall();
            // Each waits for its volume, and so takes a place on the node without running anything. Without a
            // grace period a victim can be gone before the scheduler's cache shows that, and one more is preempted.
            TestApp.apply(IntStream.range(0, limit)
                    .mapToObj(number -> """
                        {apiVersion: v1, kind: Pod, metadata: {name: filler-%d}, spec: {nodeName: %s, terminationGracePeriodSeconds: 1,
                         automountServiceAccountToken: false, containers: [{name: a, image: none, volumeMounts: [{name: a, mountPath: /a}]}],
                         volumes: [{name: a, hostPath: {path: /absent, type: Directory}}]}}
                        """.formatted(number, Lab.NFTABLES))
                    .collect(Collectors.joining("---\n")));
            // The scheduler orders its victims by start time.
            Lab.eventually(() -> assertThat(fillers.list().getItems())
                    .allMatch(pod -> pod.getStatus().getStartTime() != null));
        } finally {
            Lab.install(Lab.REPO, values);
        }

        assertThat(nodesOf("watch-probe")).contains(Lab.NFTABLES);
        assertThat(fillers.list().getItems())
                .hasSize(limit - 2)
                .allMatch(pod -> pod.getStatus().getPhase().equals("Pending"));
        fillers.withGracePeriod(0).delete();
    }

    @Test
    void theDoctorQuotesWhyAnAgentIsMissingOrNotReady() {
        Pod agent = Lab.agent(Lab.NFTABLES);
        String name = agent.getMetadata().getName();
        String enforce = "pod-security.kubernetes.io/enforce=";
        try {
            Lab.kubectl("-n", Lab.NAMESPACE, "set", "image", "pod/" + name, "agent=flushpoint.test/absent:1")
                    .ok();
            Lab.eventually(() -> assertThat(exits(1, "doctor"))
                    .contains(name + ": ErrImageNeverPull")
                    .doesNotContain("privileged"));
            awaitUnwatched(1);

            Lab.kubectl("label", "namespace", Lab.NAMESPACE, "--overwrite", enforce + "baseline")
                    .ok();
            Lab.kubectl("-n", Lab.NAMESPACE, "delete", "pod", name).ok();
            Lab.eventually(
                    () -> assertThat(exits(1, "doctor")).contains("could not be created", "violates PodSecurity"));
            awaitUnwatched(1);
        } finally {
            Lab.kubectl("label", "namespace", Lab.NAMESPACE, "--overwrite", enforce + "privileged")
                    .ok();
            Lab.kubectl("-n", Lab.NAMESPACE, "delete", "pod", name, "--ignore-not-found")
                    .ok();
            Lab.awaitRollout("daemonset/flushpoint-agent");
            Lab.awaitProduct();
        }
        awaitUnwatched(0);
    }
}
