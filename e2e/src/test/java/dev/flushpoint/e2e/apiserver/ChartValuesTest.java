package dev.flushpoint.e2e.apiserver;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Lab;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.NodeAffinity;
import io.fabric8.kubernetes.api.model.NodeSelectorRequirement;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.api.model.TopologySpreadConstraint;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the chart makes of its values. */
@Tag("api")
class ChartValuesTest {
    private static final Path CHART = Lab.REPO.resolve("helm");
    private static final String PUBLISHED = "sha256:" + "a".repeat(64);
    private static final String OWN = "sha256:" + "b".repeat(64);

    @TempDir
    Path folder;

    @Test
    void theUsualValuesReachEveryObjectAndTheApiServerTakesThem() throws IOException {
        String rendered = render(CHART, """
            image: {registry: example.com/sre}
            commonLabels: {team: "true"}
            commonAnnotations: {owner: "a: b # {{ c }}"}
            podLabels: {tier: all}
            logLevel: debug
            networkPolicy: {enabled: true, metricsFrom: [{namespaceSelector: {matchLabels: {name: monitoring}}}]}
            monitoring: {dashboard: true, labels: {team: "true"}}
            operator: {podDisruptionBudget: {enabled: true, minAvailable: 50%}, podAnnotations: {scrape: "yes"}}
            agent: {podLabels: {tier: node}, updateStrategy: {rollingUpdate: {maxUnavailable: 1}}, extraEnv: [{name: TZ, value: UTC}]}
            """).ok();

        Lab.kubectlWith(rendered, "apply", "--server-side", "--force-conflicts", "--dry-run=server", "-f", "-")
                .ok();
        List<HasMetadata> objects = objects(rendered);
        List<ObjectMeta> pods = objects.stream()
                .flatMap(ChartValuesTest::template)
                .map(PodTemplateSpec::getMetadata)
                .toList();
        assertThat(Stream.concat(objects.stream().map(HasMetadata::getMetadata), pods.stream()))
                .allSatisfy(metadata -> {
                    assertThat(metadata.getLabels()).containsEntry("team", "true");
                    assertThat(metadata.getAnnotations()).containsEntry("owner", "a: b # {{ c }}");
                });
        assertThat(pods)
                .extracting(pod -> pod.getLabels().get("tier"))
                .containsOnly("all", "node")
                .containsOnlyOnce("node");
        DaemonSet agent = named(objects, DaemonSet.class, "flushpoint-agent");
        assertThat(agent.getSpec()
                        .getUpdateStrategy()
                        .getRollingUpdate()
                        .getMaxUnavailable()
                        .getIntVal())
                .isOne();
        assertThat(agent.getSpec()
                        .getTemplate()
                        .getSpec()
                        .getContainers()
                        .getFirst()
                        .getEnv())
                .contains(new EnvVar("TZ", "UTC", null), new EnvVar("QUARKUS_LOG_LEVEL", "DEBUG", null));
        assertThat(named(objects, Deployment.class, "flushpoint-operator")
                        .getSpec()
                        .getTemplate()
                        .getMetadata()
                        .getAnnotations())
                .containsKeys("scrape", "checksum/probe-pod");
        var budget =
                named(objects, PodDisruptionBudget.class, "flushpoint-operator").getSpec();
        assertThat(budget.getMinAvailable().getStrVal()).isEqualTo("50%");
        assertThat(budget.getMaxUnavailable()).isNull();
    }

    @Test
    void aPublishedChartPinsItsImagesUnlessTheUserChoosesOthers() throws IOException {
        Path chart = folder.resolve("chart");
        Command.run(List.of("cp", "-r", CHART.toString(), chart.toString()), "").ok();
        Files.writeString(
                chart.resolve("published.yaml"),
                "{registry: example.com/sre, digests: {agent: '%1$s', operator: '%1$s'}}".formatted(PUBLISHED));
        for (var expected : Map.of(
                        "{}",
                        "example.com/sre/flushpoint-agent:[^@]+@" + PUBLISHED,
                        "{registry: mirror.test}",
                        "mirror.test/flushpoint-agent:[^@]+@" + PUBLISHED,
                        "{tag: mine}",
                        "example.com/sre/flushpoint-agent:mine",
                        "{tag: mine, digests: {agent: '%s'}}".formatted(OWN),
                        "example.com/sre/flushpoint-agent:mine@" + OWN)
                .entrySet()) {
            DaemonSet agent = named(
                    objects(render(chart, "image: " + expected.getKey()).ok()), DaemonSet.class, "flushpoint-agent");
            assertThat(agent.getSpec()
                            .getTemplate()
                            .getSpec()
                            .getContainers()
                            .getFirst()
                            .getImage())
                    .matches(expected.getValue());
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        commonLabels: {app.kubernetes.io/name: other}               | take it out of commonLabels
        agent: {podLabels: {app.kubernetes.io/component: other}}    | take it out of commonLabels and podLabels
        agent: {updateStrategy: {rollingUpdate: {maxSurge: 1}}}     | maxSurge
        agent: {extraEnv: [{name: FLUSHPOINT_REPAIR, value: a}]}    | has a value of its own
        logLevel: loud                                              | logLevel
        """)
    void aValueThatWouldBreakTheInstallIsRefused(String values, String cause) throws IOException {
        Command refused = render(CHART, "image: {registry: example.com}\n" + values);
        assertThat(refused.exitCode()).isNotZero();
        assertThat(refused.output()).contains(cause);
    }

    @Test
    void anUpgradeCanChangeTheUpdateStrategies() {
        for (String types : List.of(
                "operator.updateStrategy.type=Recreate,agent.updateStrategy.type=OnDelete",
                "operator.updateStrategy.type=RollingUpdate,agent.updateStrategy.type=RollingUpdate")) {
            Lab.helm("upgrade", "flushpoint", CHART.toString(), "--reuse-values", "--set", types)
                    .ok();
            assertThat(types)
                    .contains("operator.updateStrategy.type="
                            + Lab.API
                                    .resources(Deployment.class)
                                    .inNamespace(Lab.NAMESPACE)
                                    .withName("flushpoint-operator")
                                    .get()
                                    .getSpec()
                                    .getStrategy()
                                    .getType());
        }
    }

    @ParameterizedTest
    @CsvSource({"v1.29.15, false", "v1.29.15-eks-a737599, false", "v1.30.0-eks-a737599, true", "v1.30.2+k3s1, true"})
    void theOldestKubernetesIs130(String version, boolean accepted) {
        Command rendered =
                Lab.helm("template", CHART.toString(), "--set=image.registry=a", "--kube-version=" + version);

        assertThat(rendered.output()).contains(accepted ? "ValidatingAdmissionPolicy" : "requires kubeVersion");
    }

    @Test
    void eachTermOfAUsersAffinityLeavesOutVirtualNodes() throws IOException {
        List<HasMetadata> objects = objects(render(CHART, """
            image: {registry: example.com}
            agent:
              nodeSelector: {pool: a}
              affinity:
                nodeAffinity:
                  preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: a, operator: Exists}]}}]
                  requiredDuringSchedulingIgnoredDuringExecution:
                    nodeSelectorTerms:
                    - matchExpressions: [{key: zone, operator: Exists}]
                    - matchFields: [{key: metadata.name, operator: In, values: [a]}]
            """).ok());

        for (String name : List.of("flushpoint-agent", "flushpoint-watch-probe")) {
            PodSpec pod = named(objects, DaemonSet.class, name)
                    .getSpec()
                    .getTemplate()
                    .getSpec();
            NodeAffinity affinity = pod.getAffinity().getNodeAffinity();
            assertThat(pod.getNodeSelector()).containsEntry("pool", "a");
            assertThat(affinity.getPreferredDuringSchedulingIgnoredDuringExecution())
                    .hasSize(1);
            assertThat(affinity.getRequiredDuringSchedulingIgnoredDuringExecution()
                            .getNodeSelectorTerms())
                    .map(term -> Stream.concat(term.getMatchFields().stream(), term.getMatchExpressions().stream())
                            .map(NodeSelectorRequirement::getKey)
                            .toList())
                    .containsExactly(
                            List.of("zone", "eks.amazonaws.com/compute-type", "type"),
                            List.of("metadata.name", "eks.amazonaws.com/compute-type", "type"));
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        {}                                             | true
        {replicas: 1}                                  | true
        {podDisruptionBudget: {enabled: false}}        | false
        {nodeSelector: {kubernetes.io/hostname: one}}  | false
        """)
    void neitherTheOperatorNorTheEchoBackendsHoldOnToANode(String echo, boolean hasBudget) throws IOException {
        String rendered =
                render(CHART, "image: {registry: example.com}\necho: " + echo).ok();
        Lab.kubectlWith(rendered, "apply", "--server-side", "--force-conflicts", "--dry-run=server", "-f", "-")
                .ok();
        List<HasMetadata> objects = objects(rendered);

        assertThat(named(objects, Deployment.class, "flushpoint-operator")
                        .getSpec()
                        .getTemplate()
                        .getMetadata()
                        .getAnnotations())
                .containsEntry("cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes", "tmp");
        assertThat(named(objects, Deployment.class, Lab.ECHO)
                        .getSpec()
                        .getTemplate()
                        .getSpec()
                        .getTopologySpreadConstraints())
                .extracting(TopologySpreadConstraint::getWhenUnsatisfiable)
                .containsExactly("ScheduleAnyway");
        assertThat(objects)
                .filteredOn(PodDisruptionBudget.class::isInstance)
                .map(budget -> ((PodDisruptionBudget) budget).getSpec())
                .map(spec -> spec.getMaxUnavailable().getIntVal() + " " + spec.getUnhealthyPodEvictionPolicy())
                .isEqualTo(hasBudget ? List.of("1 AlwaysAllow") : List.of());
    }

    private Command render(Path chart, String values) throws IOException {
        Path file = Files.writeString(folder.resolve("values.yaml"), values);
        return Lab.helm("template", "flushpoint", chart.toString(), "--values", file.toString());
    }

    @ParameterizedTest
    @CsvSource({"5m, 300", "1h30m1s, 5401"})
    void noProbeOfFlushpointsOwnGivesUpWithinTheLongestFault(String limit, int seconds) throws IOException {
        assertThat(objects(render(
                                        CHART,
                                        "{image: {registry: example.com}, limits: {maxFaultDuration: %s}}"
                                                .formatted(limit))
                                .ok())
                        .stream()
                        .flatMap(ChartValuesTest::template)
                        .flatMap(pod -> pod.getSpec().getContainers().stream())
                        .flatMap(container -> Stream.of(container.getLivenessProbe(), container.getStartupProbe()))
                        .filter(Objects::nonNull))
                .isNotEmpty()
                .allSatisfy(probe -> assertThat((probe.getFailureThreshold() - 1) * probe.getPeriodSeconds())
                        .isGreaterThan(seconds + 10));
    }

    private static List<HasMetadata> objects(String rendered) {
        return Lab.API.resourceList(rendered).items();
    }

    private static <T extends HasMetadata> T named(List<HasMetadata> objects, Class<T> kind, String name) {
        return objects.stream()
                .filter(kind::isInstance)
                .map(kind::cast)
                .filter(object -> object.getMetadata().getName().equals(name))
                .findFirst()
                .orElseThrow();
    }

    private static Stream<PodTemplateSpec> template(HasMetadata object) {
        return switch (object) {
            case DaemonSet set -> Stream.of(set.getSpec().getTemplate());
            case Deployment deployment -> Stream.of(deployment.getSpec().getTemplate());
            case Job job -> Stream.of(job.getSpec().getTemplate());
            default -> Stream.empty();
        };
    }
}
