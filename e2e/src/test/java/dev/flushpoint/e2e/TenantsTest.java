package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.diagnosis.DiagnosisDetail;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.ClientPods;
import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Diagnosis;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.TestApp;
import dev.flushpoint.e2e.lab.Watch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** What a namespace's editor, and a viewer of the namespace default, can read after things have gone wrong. */
@ExtendWith({ClientPods.class, CleanNodes.class})
class TenantsTest {
    private static final String NODE = Lab.IPTABLES;
    private static final String RULE = "FORWARD -p tcp --dport 8080 -m comment --comment secret-comment -j DROP";

    @TempDir
    Path folder;

    /** Returns a kubeconfig for a ServiceAccount that has this role in one namespace. */
    private String user(String namespace, String role) throws IOException {
        Lab.apply("""
                {apiVersion: v1, kind: ServiceAccount, metadata: {name: tenant, namespace: %1$s}}
                ---
                apiVersion: rbac.authorization.k8s.io/v1
                kind: RoleBinding
                metadata: {name: tenant, namespace: %1$s}
                roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %2$s}
                subjects: [{kind: ServiceAccount, name: tenant, namespace: %1$s}]
                """.formatted(namespace, role).transform("---\n"::concat)).ok();
        String config = Lab.kubectl("config", "view", "--raw", "--flatten").ok();
        String token =
                Lab.kubectl("-n", namespace, "create", "token", "tenant").ok().strip();
        return Files.writeString(
                        folder.resolve(namespace),
                        config.replaceFirst("(?s)\n  user:\n.*", "\n  user: {token: %s}\n".formatted(token)))
                .toString();
    }

    private static Command as(String kubeconfig, String words) {
        return Command.run(List.of(("kubectl %s --kubeconfig %s".formatted(words, kubeconfig)).split(" ")), "");
    }

    @Test
    @Tag("gate")
    void onlyAnAdministratorReadsTheNodesRule() throws IOException {
        String editor = user(TestApp.NAMESPACE, "edit");
        String viewer = user("default", "view");
        String diagnose = "diagnose shop/far -o json --from " + ClientPods.client(NODE);
        Instant start = Instant.now();
        Lab.shell(NODE, "iptables -I " + RULE).ok();
        try {
            assertThat(Diagnosis.run("far", "from: {pod: %s}".formatted(ClientPods.client(NODE)))
                            .getStatus()
                            .summary())
                    .contains("A firewall rule", NODE);
            assertThat(as(editor, "flushpoint " + diagnose).output())
                    .contains("DroppedByRule")
                    .doesNotContain("secret", "FORWARD");
            assertThat(as(editor, "get servicediagnoses,events -n shop -o yaml").ok())
                    .doesNotContain("secret-comment", "FORWARD");
            assertThat(as(editor, "get diagnosisdetails").output()).contains("Forbidden");
            assertThat(Lab.plugin("", diagnose.split(" ")).output()).contains("secret-comment", "-j ACCEPT");
            assertThat(new Watch(NODE).incident(start).message()).contains("secret-comment");
        } finally {
            Lab.shell(NODE, "iptables -D " + RULE).ok();
        }
        new Watch(NODE).awaitReachable();
        Flush.start(NODE, FlushKind.Service, "service: {namespace: shop, name: far}", Flush.SHORT)
                .awaitVerdict(Verdict.Failed);

        // The endpoint controller, too, writes Events there that name a Service.
        assertThat(as(viewer, "get events -n default --field-selector source=flushpoint -o yaml")
                        .ok())
                .contains("reason: Unreachable", "reason: FaultInjected")
                .doesNotContain("secret-comment", "FORWARD", "shop/", "kube-system/", "flushpoint-echo");
        Lab.kubectl("-n", TestApp.NAMESPACE, "delete", "servicediagnoses", "--all")
                .ok();
        Lab.eventually(
                () -> assertThat(Lab.API.resources(DiagnosisDetail.class).list().getItems())
                        .isEmpty());
    }
}
