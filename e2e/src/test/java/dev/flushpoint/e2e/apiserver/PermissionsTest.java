package dev.flushpoint.e2e.apiserver;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.TestApp;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.function.Function;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the chart's roles and admission policies allow. */
@Tag("api")
@ExtendWith({SimulatedCluster.class, TestApp.class})
class PermissionsTest {

    @Test
    void anAgentsTokenWritesOnlyItsOwnNodesStatus() {
        String run = Flush.start(Lab.IPTABLES, FlushKind.Rules, "dryRun: true")
                .awaitResult(Verdict.Planned)
                .run();
        Lab.eventually(() -> assertThat(
                        Lab.API.resources(NodeRun.class).withName(run).get().getFinalizers())
                .isEmpty());
        String stored = Lab.kubectl("get", "noderun", run, "-o", "json").ok();

        for (Pod agent : Lab.pods("agent")) {
            String token = Lab.kubectl(
                            "-n",
                            Lab.NAMESPACE,
                            "create",
                            "token",
                            "flushpoint-agent",
                            "--bound-object-kind=Pod",
                            "--bound-object-name=" + agent.getMetadata().getName())
                    .ok()
                    .strip();
            Command write = Lab.kubectlWith(
                    stored,
                    "--token=" + token,
                    "replace",
                    "--subresource=status",
                    "--validate=false",
                    "--dry-run=server",
                    "-f",
                    "-");

            assertThat(write.output())
                    .contains(agent.getSpec().getNodeName().equals(Lab.IPTABLES) ? "replaced" : "only its own node's");
        }
    }

    @Test
    void noRoleReachesSecretsOrExecOrIsInheritedByEdit() {
        String roles = Lab.kubectl(
                        "get",
                        "clusterroles,roles",
                        "--all-namespaces",
                        "-l",
                        "app.kubernetes.io/name=flushpoint",
                        "-o",
                        "yaml")
                .ok();

        assertThat(roles)
                .contains("flushpoint-viewer", "flushpoint-experimenter", "flushpoint-agent")
                .doesNotContain("secrets", "pods/exec", "*");
        assertThat(Lab.kubectl("get", "clusterrole", "edit", "-o", "yaml").ok())
                .contains("servicediagnoses")
                .doesNotContain("experiments", "conntrackpressures", "noderuns", "nodeinspections");
    }

    @ParameterizedTest
    @CsvSource({"shop, created", "default, created", "kube-system, allowed to create ServiceDiagnoses there too"})
    void aPodOfAnotherNamespaceNeedsTheSameRightThere(String namespace, String answer) {
        String binding =
                "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: team, namespace: %s}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flushpoint-diagnoser}, subjects: [{kind: User, name: team}]}";
        TestApp.apply(binding.formatted("shop"));
        Lab.apply("---\n" + binding.formatted("default")).ok();
        String diagnosis =
                "---\n{apiVersion: flushpoint.dev/v1alpha1, kind: ServiceDiagnosis, metadata: {name: a, namespace: shop}, spec: {service: web, from: {namespace: %s, pod: a}}}";
        Lab.eventually(() -> assertThat(Lab.kubectlWith(
                                diagnosis.formatted(namespace), "--as=team", "create", "--dry-run=server", "-f", "-")
                        .output())
                .contains(answer));
    }

    @ParameterizedTest
    @CsvSource({
        "viewer, census, forbidden",
        "experimenter, repair, forbidden",
        "responder, census, annotated",
        "responder, repair, takes the verb repair",
        "repairer, repair, annotated"
    })
    void aRepairTakesItsOwnRight(String role, String annotation, String answer) {
        Lab.apply("""
            {apiVersion: flushpoint.dev/v1alpha1, kind: NodeDataplane, metadata: {name: spare}}
            ---
            {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %1$s}, subjects: [{kind: User, name: %1$s}],
             roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flushpoint-%1$s}}
            """.formatted(role).transform("---\n"::concat)).ok();
        try {
            Lab.eventually(() -> assertThat(Lab.kubectl(
                                    "--as=" + role,
                                    "annotate",
                                    "--dry-run=server",
                                    "nodedataplane/spare",
                                    "flushpoint.dev/" + annotation + "=1")
                            .output())
                    .contains(answer));
        } finally {
            Lab.kubectl("delete", "nodedataplane/spare").ok();
        }
    }

    /** This tier's API server limits the critical priority classes as GKE's does. */
    @Test
    void theChartsQuotaAdmitsTheAgentsPriorityClass() {
        Function<String, String> create = namespace -> Lab.kubectl(
                        "-n",
                        namespace,
                        "run",
                        "critical",
                        "--image=none",
                        "--dry-run=server",
                        "--overrides={\"spec\":{\"priorityClassName\":\"system-node-critical\"}}")
                .output();

        assertThat(create.apply("default")).contains("insufficient quota");
        Lab.eventually(() -> assertThat(create.apply(Lab.NAMESPACE)).contains("pod/critical created"));
    }

    @Test
    void theOperatorCanDoNothingElseToAWorkload() {
        TestApp.deploy("web", 0, "");
        Function<String, String> patch = change -> Lab.kubectl(
                        "--as=system:serviceaccount:flushpoint:flushpoint-operator",
                        "-n",
                        TestApp.NAMESPACE,
                        "patch",
                        "deployment/web",
                        "-p",
                        change)
                .output();
        assertThat(patch.apply("{\"metadata\":{\"annotations\":{\"a\":\"b\"}}}"))
                .contains("is not labelled");
        TestApp.optIn();
        Lab.eventually(() -> assertThat(patch.apply(
                        "{\"spec\":{\"template\":{\"spec\":{\"hostPID\":true,\"shareProcessNamespace\":false}}}}"))
                .contains("may only restart"));
    }
}
