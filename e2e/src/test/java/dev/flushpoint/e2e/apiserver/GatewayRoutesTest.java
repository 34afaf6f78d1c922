package dev.flushpoint.e2e.apiserver;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.e2e.lab.Diagnosis;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.TestApp;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The operator finds Gateway API objects in whichever version is served, with the chart's rights. */
@Tag("api")
@ExtendWith({SimulatedCluster.class, TestApp.class})
class GatewayRoutesTest {
    private static final String GROUP = "gateway.networking.k8s.io";

    /** Only the names of the real CRDs matter here, so these have no schema. */
    private static void define(String kind, String plural, String version, String scope) {
        Lab.apply("""
            apiVersion: apiextensions.k8s.io/v1
            kind: CustomResourceDefinition
            metadata: {name: %2$s.%5$s, labels: {test: gateway}, annotations: {api-approved.kubernetes.io: unapproved}}
            spec:
              group: %5$s
              scope: %4$s
              names: {kind: %1$s, plural: %2$s}
              versions: [{name: %3$s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
            """.formatted(kind, plural, version, scope, GROUP)).ok();
    }

    @Test
    void aRoutesGatewayClassAndPortAreChecked() {
        define("GatewayClass", "gatewayclasses", "v1", "Cluster");
        define("Gateway", "gateways", "v1", "Namespaced");
        define("TCPRoute", "tcproutes", "v1alpha2", "Namespaced");
        try {
            Lab.kubectl("wait", "--for=condition=Established", "crd", "-l", "test=gateway")
                    .ok();
            TestApp.service("db", "ports: [{port: 5432}]");
            TestApp.apply("""
                {apiVersion: %1$s/v1, kind: Gateway, metadata: {name: edge}, spec: {gatewayClassName: envyo}}
                ---
                {apiVersion: %1$s/v1alpha2, kind: TCPRoute, metadata: {name: db},
                 spec: {parentRefs: [{name: edge}, {name: gone}], rules: [{backendRefs: [{name: db, port: 5433}]}]}}
                """.formatted(GROUP));

            assertThat(Diagnosis.of("db", "apiOnly: true").findings())
                    .filteredOn(found -> found.hop() == Hop.Ingress)
                    .extracting(DiagnosisStatus.Found::evidence)
                    .containsExactly(
                            "TCPRoute db attaches to shop/gone",
                            "TCPRoute db attaches to shop/edge, which has the class 'envyo'",
                            "TCPRoute db leads to port 5433");
        } finally {
            Lab.kubectl("delete", "crd", "-l", "test=gateway").ok();
        }
    }
}
