package dev.flushpoint.e2e.slow;

import static dev.flushpoint.e2e.lab.Plugin.exits;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Diagnosis;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.TestApp;
import dev.flushpoint.e2e.lab.Watch;
import io.fabric8.kubernetes.api.model.Service;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A cluster DNS that is not kube-system/kube-dns is found with the chart's and the plugin's defaults. */
@ExtendWith({CleanNodes.class, TestApp.class})
class ClusterDnsTest {
    @ParameterizedTest
    @CsvSource({"kube-system, rke2-coredns-rke2-coredns", "default, dns-default"})
    void theWatchAndBothKindsOfDiagnosisFindIt(String namespace, String name) {
        TestApp.app("web", 1);
        var system = Lab.API.services().inNamespace("kube-system");
        Service usual = system.withName("kube-dns").get();
        String backend = Lab.API
                .pods()
                .inNamespace("kube-system")
                .withLabel("k8s-app", "kube-dns")
                .list()
                .getItems()
                .getFirst()
                .getStatus()
                .getPodIP();
        String renamed = """
            ---
            {apiVersion: v1, kind: Service, metadata: {name: %2$s, namespace: %1$s}, spec: {clusterIP: %3$s, ports: [%5$s]}}
            ---
            {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [{addresses: [%4$s]}], ports: [%5$s],
             metadata: {name: %2$s, namespace: %1$s, labels: {kubernetes.io/service-name: %2$s}}}
            """.formatted(
                        namespace,
                        name,
                        usual.getSpec().getClusterIP(),
                        backend,
                        "{name: dns, port: 53, protocol: UDP}, {name: tcp, port: 53}");
        system.withName("kube-dns").delete();
        try {
            Lab.eventually(() -> Lab.apply(renamed).ok());

            Lab.eventually(() -> Watch.all()
                    .forEach(node -> assertThat(node.await(ConditionType.ServicesReachable, "Reachable")
                                    .message())
                            .contains(namespace + "/" + name)));
            assertThat(Diagnosis.green("web").notChecked())
                    .noneMatch(skipped -> skipped.check().equals("DNS"));
            String standalone = "diagnose shop/web --agent-namespace flushpoint --image "
                    + Lab.agent(Lab.NFTABLES)
                            .getSpec()
                            .getContainers()
                            .getFirst()
                            .getImage();
            assertThat(exits(0, standalone)).containsPattern("DNS +ok");
            assertThat(exits(0, standalone + " --dns-service kube-system/kube-dns"))
                    .contains("the cluster DNS or its domain was not found");
        } finally {
            Lab.kubectlWith(renamed, "delete", "--ignore-not-found", "-f", "-").ok();
            usual.getMetadata().setResourceVersion(null);
            Lab.eventually(() -> assertThat(system.resource(usual).create()).isNotNull());
            Watch.all().forEach(Watch::awaitReachable);
        }
    }
}
