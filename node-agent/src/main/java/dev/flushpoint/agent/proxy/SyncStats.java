package dev.flushpoint.agent.proxy;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.results.healing.ProxyVersion;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What kube-proxy's metrics say about its syncs. Counts are summed over both families and include failed attempts.
 *
 * @param ipModeGate whether the feature gate LoadBalancerIPMode is on; only 1.29 to 1.34 have it
 * @param lastQueued by family, when a change last asked for a sync, in seconds since the epoch
 * @param lastSynced by family, when a sync last succeeded
 * @param syncTime the time spent in all syncs together
 * @param fullSyncTime the mean length of a full sync, in the slower family
 */
public record SyncStats(
        Optional<ProxyVersion> version,
        Optional<Boolean> ipModeGate,
        long attempts,
        long fullAttempts,
        long failures,
        Duration syncTime,
        Duration fullSyncTime,
        Map<String, Double> lastQueued,
        Map<String, Double> lastSynced) {
    private static final Pattern SAMPLE =
            Pattern.compile("kubeproxy_sync_(\\w+)(\\{[^}]*})? (\\d[\\d.]*(?:e[-+]\\d+)?)");
    private static final Pattern VERSION = Pattern.compile("kubernetes_build_info\\{.*git_version=\"([^\"]+)\".*");
    private static final String IP_MODE_GATE = "kubernetes_feature_enabled{name=\"LoadBalancerIPMode\",";

    /** @throws IllegalArgumentException if these are not kube-proxy's metrics */
    public static SyncStats parse(Stream<String> lines) {
        Map<String, Map<String, Double>> series = new HashMap<>();
        List<ProxyVersion> versions = new ArrayList<>();
        List<Boolean> gates = new ArrayList<>();
        lines.filter(line -> line.startsWith("kube") && !line.contains("_bucket{"))
                .forEach(line -> {
                    Matcher sample = SAMPLE.matcher(line);
                    Matcher build = VERSION.matcher(line);
                    if (sample.matches()) {
                        series.computeIfAbsent(sample.group(1), _ -> new HashMap<>())
                                .put(requireNonNullElse(sample.group(2), ""), Double.parseDouble(sample.group(3)));
                    } else if (build.matches()) {
                        ProxyVersion.parse(build.group(1)).ifPresent(versions::add);
                    } else if (line.startsWith(IP_MODE_GATE)) {
                        gates.add(line.endsWith(" 1"));
                    }
                });
        if (series.isEmpty()) {
            throw new IllegalArgumentException("the metrics hold no kubeproxy_sync series");
        }
        Function<String, Map<String, Double>> named = name -> series.getOrDefault(name, Map.of());
        // The first sync is always full. If no full sync is counted, the mode does only full syncs.
        String full = sum(named.apply("full_proxy_rules_duration_seconds_count")) > 0
                ? "full_proxy_rules_duration_seconds"
                : "proxy_rules_duration_seconds";
        double seconds = named.apply(full + "_count").entrySet().stream()
                .filter(count -> count.getValue() > 0)
                .mapToDouble(count -> named.apply(full + "_sum").getOrDefault(count.getKey(), 0.0) / count.getValue())
                .max()
                .orElse(0);
        return new SyncStats(
                versions.stream().findFirst(),
                gates.stream().findFirst(),
                sum(named.apply("proxy_rules_duration_seconds_count")),
                sum(named.apply(full + "_count")),
                sum(named.apply("proxy_rules_iptables_restore_failures_total"))
                        + sum(named.apply("proxy_rules_nftables_sync_failures_total")),
                Duration.ofMillis(Math.round(1000 * total(named.apply("proxy_rules_duration_seconds_sum")))),
                Duration.ofMillis((long) Math.ceil(seconds * 1000)),
                named.apply("proxy_rules_last_queued_timestamp_seconds"),
                named.apply("proxy_rules_last_timestamp_seconds"));
    }

    private static long sum(Map<String, Double> series) {
        return Math.round(total(series));
    }

    private static double total(Map<String, Double> series) {
        return series.values().stream().mapToDouble(Double::doubleValue).sum();
    }

    /** Whether every change that was waiting at the earlier moment has since been written to the kernel. */
    public boolean caughtUpWith(SyncStats earlier) {
        return hasSynced()
                && earlier.lastQueued.entrySet().stream()
                        .allMatch(queued -> lastSynced.getOrDefault(queued.getKey(), 0.0) >= queued.getValue());
    }

    /** Whether no change is waiting to be written. */
    public boolean idle() {
        return caughtUpWith(this);
    }

    /** Whether a change was waiting at the earlier moment or has asked for a sync since. */
    public boolean promptedSince(SyncStats earlier) {
        return !earlier.idle() || !lastQueued.equals(earlier.lastQueued);
    }

    /** Whether a change has asked for a sync after that time. One that came during a sync may still be waiting. */
    public boolean promptedAfter(Instant time) {
        return lastQueued.values().stream().anyMatch(seconds -> seconds * 1000 > time.toEpochMilli());
    }

    /** Whether kube-proxy may be serving this family. Before 1.33 its metrics have no family label. */
    public boolean covers(IpFamily family) {
        return lastSynced.keySet().stream().anyMatch(labels -> labels.isEmpty() || labels.contains(family.name()));
    }

    /** The families that have Services, and that kube-proxy may be serving. */
    public Set<IpFamily> serving(DesiredRoutes api) {
        return Stream.of(IpFamily.values())
                .filter(family -> api.uses(family) && covers(family))
                .collect(Collectors.toSet());
    }

    /** Whether kube-proxy has been asked to sync this family, and has never succeeded. */
    public boolean awaits(IpFamily family) {
        return !covers(family) && lastQueued.keySet().stream().anyMatch(labels -> labels.contains(family.name()));
    }

    public boolean hasSynced() {
        return newestSync() > 0;
    }

    public long successesSince(SyncStats earlier) {
        return (attempts - earlier.attempts) - (failures - earlier.failures);
    }

    /** How long ago the last sync succeeded. The agent and kube-proxy read the same clock. */
    public Duration idleFor(Instant now) {
        return Duration.ofMillis(now.toEpochMilli() - (long) (newestSync() * 1000));
    }

    private double newestSync() {
        return lastSynced.values().stream().max(Double::compare).orElse(0.0);
    }
}
