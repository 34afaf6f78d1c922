package dev.flushpoint.e2e.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.api.diagnosis.DiagnosisSpecBuilder;
import dev.flushpoint.api.diagnosis.PodRef;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.ClientPods;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Services;
import dev.flushpoint.e2e.lab.TestApp;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** One namespace floods the operator with diagnoses of a Service whose every diagnosis ends in a trace. */
@ExtendWith({ClientPods.class, CleanNodes.class})
class TenantsBench {
    private static final String NODE = Lab.NFTABLES;
    private static final int DIAGNOSES = 300;
    private static final int ROUNDS = 5;

    private static void flood(int count) {
        Figures.times(count, number -> {
            ServiceDiagnosis diagnosis = new ServiceDiagnosis();
            diagnosis.getMetadata().setGenerateName("flood-");
            diagnosis.setSpec(DiagnosisSpecBuilder.builder()
                    .service("far")
                    .from(new PodRef(ClientPods.client(NODE), null, null))
                    .build());
            Lab.API.resource(diagnosis).inNamespace(TestApp.NAMESPACE).create();
        });
    }

    private static void endFlood() {
        Lab.API.resources(ServiceDiagnosis.class).inNamespace(TestApp.NAMESPACE).delete();
    }

    private static long abort(int diagnoses) {
        Flush flush = Flush.start(NODE, FlushKind.Service, Flush.LONG).awaitInjected();
        String echo = Services.clusterIp(Lab.ECHO);
        flood(diagnoses);
        long millis = Figures.millis(() -> {
            flush.abort();
            Lab.shell(NODE, "until curl -sfo /dev/null --connect-timeout 0.05 http://%s; do :; done".formatted(echo))
                    .ok();
        });
        flush.awaitVerdict(Verdict.Aborted);
        endFlood();
        return millis;
    }

    private static long otherDiagnosis(int diagnoses) {
        ServiceDiagnosis other = new ServiceDiagnosis();
        other.getMetadata().setGenerateName("other-");
        other.setSpec(DiagnosisSpecBuilder.builder()
                .service(Lab.ECHO)
                .ttlAfterFinished("1m")
                .build());
        flood(diagnoses);
        long millis = Figures.millis(() -> assertThat(Lab.API
                        .resource(Lab.API
                                .resource(other)
                                .inNamespace(Lab.NAMESPACE)
                                .create())
                        .waitUntilCondition(each -> each.getStatus().complete(), 3, TimeUnit.MINUTES)
                        .getStatus()
                        .conditions())
                .extracting(Condition::reason)
                .containsOnly("NothingBroken"));
        endFlood();
        return millis;
    }

    @Test
    void aFloodOfDiagnoses() {
        String rule = "FORWARD -s %s -j DROP".formatted(ClientPods.ip(ClientPods.client(NODE)));
        Lab.shell(NODE, "iptables -I " + rule).ok();
        try {
            for (int diagnoses : List.of(0, DIAGNOSES)) {
                Figures.print(
                        "Beside %d diagnoses in one namespace: an abort ends an outage in %s (target: 2000); another namespace's diagnosis takes %s (target: 10000)",
                        diagnoses,
                        Figures.medianAndWorst(ROUNDS, () -> abort(diagnoses)),
                        Figures.medianAndWorst(ROUNDS, () -> otherDiagnosis(diagnoses)));
            }
        } finally {
            Lab.shell(NODE, "iptables -D " + rule).ok();
        }
    }
}
