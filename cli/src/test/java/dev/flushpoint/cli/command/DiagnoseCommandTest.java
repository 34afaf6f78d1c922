package dev.flushpoint.cli.command;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.diagnosis.PodRef;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DiagnoseCommandTest {
    @ParameterizedTest
    @CsvSource({
        "web-1, , web-1,",
        "pod/web-1, , web-1,",
        "shop/web-1, shop, web-1,",
        "deploy/web, , , deployment/web",
        "shop/deployment.apps/web, shop, , deployment/web",
        "jobs/sts/db, jobs, , statefulset/db"
    })
    void aClientIsAPodOrAWorkloadInKubectlsSpellings(String written, String namespace, String pod, String workload) {
        assertThat(DiagnoseCommand.client(written)).isEqualTo(new PodRef(pod, namespace, workload));
    }
}
