package dev.flushpoint.operator.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.Verdict;
import io.micrometer.prometheus.PrometheusConfig;
import io.micrometer.prometheus.PrometheusMeterRegistry;
import java.util.List;
import org.junit.jupiter.api.Test;

class ScheduleMetricsTest extends SchedulePlannerFixture {
    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final ScheduleMetrics metrics = new ScheduleMetrics(registry);

    @Test
    void theSeriesFollowTheStatusAndGoWithTheSchedule() {
        run(Verdict.Error, "");
        metrics.update("nightly", status());
        assertThat(samples()).contains("last_verdict{schedule=nightly,verdict=Error} 1.0");

        reconcileAt("2026-01-02T12:00:00Z");
        run(Verdict.Passed, "outageMillis: 900, proxy: {mode: iptables, version: 1.34.3}");
        metrics.update("nightly", status());
        assertThat(samples())
                .containsExactlyInAnyOrder(
                        "condition{schedule=nightly,type=Ready} 1.0",
                        "condition{schedule=nightly,type=Regressed} -1.0",
                        "last_verdict{schedule=nightly,verdict=Passed} 1.0",
                        "last_verdict{schedule=nightly,verdict=Error} 0.0",
                        "last_verdict{schedule=nightly,verdict=Failed} 0.0",
                        "last_verdict{schedule=nightly,verdict=Aborted} 0.0",
                        "last_verdict{schedule=nightly,verdict=Refused} 0.0",
                        "last_verdict{schedule=nightly,verdict=Inconclusive} 0.0",
                        "last_verdict{schedule=nightly,verdict=Planned} 0.0",
                        "last_figure{figure=outageMillis,mode=iptables,schedule=nightly,version=1.34.3} 900.0",
                        "missed_runs{schedule=nightly} 1.0",
                        "last_miss_timestamp_seconds{schedule=nightly} 1.7673552E9",
                        "last_run_timestamp_seconds{schedule=nightly} 1.7674092E9",
                        "next_run_timestamp_seconds{schedule=nightly} 1.7674956E9");

        metrics.remove("nightly");
        assertThat(samples()).isEmpty();
    }

    @Test
    void theAlertsSeriesExistBeforeTheFirstRun() {
        reconcile();
        metrics.update("nightly", status());

        assertThat(samples())
                .contains(
                        "last_verdict{schedule=nightly,verdict=Error} 0.0",
                        "last_verdict{schedule=nightly,verdict=Refused} 0.0",
                        "last_miss_timestamp_seconds{schedule=nightly} 0.0");
    }

    private List<String> samples() {
        return registry.scrape()
                .lines()
                .filter(line -> line.startsWith("flushpoint_schedule_"))
                .map(line -> line.replaceAll("flushpoint_schedule_|\"|,(?=})", ""))
                .toList();
    }
}
