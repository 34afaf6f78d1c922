package dev.flushpoint.e2e.lab;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.flushpoint.api.ProxyInfo;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** kube-proxy on the lab's VM. */
public final class IpvsNode {
    private static List<String> running = List.of();

    private IpvsNode() {}

    /** The emulated machine has no room for an experiment while the agent is getting to know a new kube-proxy. */
    public static void runProxy(String version, String period, String... flags) {
        List<String> command = Stream.concat(
                        Stream.of("proxy", Lab.IPVS, "--proxy-version", version, "--sync-period", period),
                        Stream.of(flags).flatMap(flag -> Stream.of("--flag", flag)))
                .toList();
        if (!running.equals(command)) {
            Lab.lab(command.toArray(String[]::new)).ok();
            Watch watch = new Watch(Lab.IPVS);
            Lab.eventually(() -> assertThat(watch.status().proxy())
                    .isNotNull()
                    .extracting(ProxyInfo::version, ProxyInfo::syncPeriod)
                    .containsExactly(version, period));
            watch.awaitInSync();
            running = command;
        }
    }

    /** The lines of kube-proxy's metrics that say when each family last finished a sync. */
    public static List<String> syncTimes() {
        return Lab.on(Lab.IPVS, "curl", "--silent", "http://127.0.0.1:10249/metrics")
                .ok()
                .lines()
                .filter(line -> line.startsWith("kubeproxy_sync_proxy_rules_last_timestamp_seconds"))
                .toList();
    }

    /**
     * A flush that landed just before a sync would be healed before the probes saw it, so a test's flush follows one.
     */
    public static void awaitSync() {
        List<String> earlier = syncTimes();
        await().pollInterval(Duration.ofSeconds(2))
                .atMost(Duration.ofSeconds(90))
                .until(() -> Collections.disjoint(earlier, syncTimes()));
    }
}
