package dev.flushpoint.e2e.apiserver;

import static dev.flushpoint.e2e.lab.Plugin.exits;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.e2e.lab.Command;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.TestApp;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** What the plugin says about bad input, and about a cluster that it cannot use. */
@Tag("api")
@ExtendWith(SimulatedCluster.class)
class PluginErrorTest {
    @TempDir
    Path folder;

    @Test
    void aMistypedFieldInAnyDocumentStopsThemAll() {
        String good = Flush.of("nodes: {names: [worker-iptables]}, flush: Rules, dryRun: true")
                .yaml();
        String mistyped = Flush.of("nodes: {names: [worker-iptables]}, flush: Rules, dryrun: true")
                .yaml();
        assertThat(exits(2, good + "\n" + mistyped, "run", "-f", "-"))
                .hasLineCount(1)
                .contains("unknown field \"spec.dryrun\"");
        assertThat(exits(2, good + "\n" + good, "run", "-f", "-"))
                .hasLineCount(1)
                .contains("two documents");
        assertThat(Lab.kubectl("get", "rfe", "-o", "name").ok()).isEmpty();
        exits(0, "\uFEFF# saved on Windows\r\n" + good.replace("\n", "\r\n"), "run", "-f", "-");
    }

    @Test
    void aManifestThatKubectlWouldNotSendIsAUsageError() {
        assertThat(exits(2, "a: " + "[".repeat(20_000), "run", "-f", "-"))
                .hasLineCount(1)
                .contains("nested more than 100 levels");
        String diagnosis = "{apiVersion: flushpoint.dev/v1alpha1, kind: ServiceDiagnosis, metadata: {namespace: a}}";
        assertThat(exits(2, diagnosis, "run", "-f", "-", "-n", "b")).contains("--namespace is 'b'");
    }

    @Test
    void anErrorOfTheJvmIsNotAFailedExperiment() {
        String withoutALibrary = "cp -r \"$0\" \"$1\" && rm \"$1\"/lib/okhttp-* && \"$1\"/bin/kubectl-flushpoint nodes";
        Command run =
                Command.run(List.of("sh", "-c", withoutALibrary, Lab.REPO + "/target/plugin", folder + "/plugin"), "");
        assertThat(run.output()).hasLineCount(1).contains("NoClassDefFoundError");
        assertThat(run.exitCode()).isEqualTo(3);
    }

    @Test
    void noRoomForTheClassArchiveIsNotAFailedExperiment() {
        String full = "ulimit -f 1000 && XDG_CACHE_HOME=\"$1\" \"$0\"/bin/kubectl-flushpoint --version";
        Command run = Command.run(List.of("sh", "-c", full, Lab.REPO + "/target/plugin", folder.toString()), "");
        assertThat(run.output()).hasLineCount(1).startsWith("kubectl flushpoint");
        assertThat(run.exitCode()).isZero();
    }

    @Test
    void aStandaloneDiagnosisSaysWhatItsUserMayNotRead() throws IOException {
        TestApp.apply("""
            {apiVersion: v1, kind: ServiceAccount, metadata: {name: team}}
            ---
            {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: few}, rules: [{apiGroups: ['', discovery.k8s.io], resources: [services, pods, endpointslices], verbs: [get, list]}]}
            ---
            {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: few}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: few}, subjects: [{kind: ServiceAccount, name: team}]}
            """);
        TestApp.service("web", "selector: {app: absent}, ports: [{port: 80}]");
        String token = Lab.kubectl("-n", TestApp.NAMESPACE, "create", "token", "team")
                .ok()
                .strip();
        Path team = Files.writeString(
                folder.resolve("team"),
                Lab.kubectl("config", "view", "--raw", "--minify")
                        .ok()
                        .replaceFirst("(?s)\n  user:\n.*", "\n  user: {token: " + token + "}\n"));
        try {
            assertThat(exits(1, "diagnose shop/web --standalone --kubeconfig " + team))
                    .contains("broken at the hop Selector")
                    .containsPattern("Ingress +not checked: you may not read the Ingresses");
        } finally {
            TestApp.clear();
        }
    }

    @Test
    void troubleWithTheClusterIsOneLine() throws IOException {
        String config = Lab.kubectl("config", "view", "--raw", "--minify").ok();
        Path away = Files.writeString(
                folder.resolve("away"), config.replaceFirst("server: .*", "server: https://127.0.0.1:1"));
        assertThat(exits(3, "nodes --kubeconfig " + away)).hasLineCount(1).contains("cannot be reached");
        String token = Lab.kubectl("create", "token", "default").ok().strip();
        Path weak = Files.writeString(
                folder.resolve("weak"), config.replaceFirst("(?s)\n  user:\n.*", "\n  user: {token: " + token + "}\n"));
        assertThat(exits(3, "flush worker-iptables --kubeconfig " + weak))
                .hasLineCount(1)
                .contains("forbidden", "flushpoint-experimenter");
        assertThat(exits(2, "nodes --context absent")).hasLineCount(1).contains("no context 'absent'");

        Lab.kubectl("delete", "crd", "conntrackpressures.flushpoint.dev").ok();
        try {
            assertThat(exits(3, "pressure worker-iptables --fill-percent 10 --duration 1s"))
                    .hasLineCount(1)
                    .contains("CRDs are not in this cluster");
            assertThat(exits(1, "doctor")).contains("ConntrackPressure", "not ready");
            // One missing CRD, as in an install that is older than the plugin, hides no other kind.
            assertThat(exits(0, "history")).contains("No run has ended yet");
        } finally {
            Lab.kubectl(
                            "apply",
                            "--server-side",
                            "--force-conflicts",
                            "-f",
                            Lab.REPO.resolve("helm/crds").toString())
                    .ok();
        }
        exits(0, "pressure worker-iptables --fill-percent 10 --duration 1s --dry-run");
    }
}
