package dev.flushpoint.results.healing;

import static dev.flushpoint.api.FlushKind.Everything;
import static dev.flushpoint.api.FlushKind.Service;
import static dev.flushpoint.api.Prediction.Heals.AtFullSync;
import static dev.flushpoint.api.Prediction.Heals.AtNextChange;
import static dev.flushpoint.api.Prediction.Heals.Never;
import static dev.flushpoint.api.Prediction.Heals.WithinSyncPeriod;
import static dev.flushpoint.api.ProxyInfo.Mode.iptables;
import static dev.flushpoint.api.ProxyInfo.Mode.ipvs;
import static dev.flushpoint.api.ProxyInfo.Mode.nftables;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.ProxyInfo;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Predicts when kube-proxy repairs each kind of flush, based on its source. The first matching row applies. */
public final class HealingModel {
    private static final ProxyVersion OLDEST = new ProxyVersion(1, 25, 0);
    private static final ProxyVersion NEWEST = new ProxyVersion(1, 36, 9999);
    private static final Set<FlushKind> ANY = Set.of(FlushKind.values());
    private static final int LARGE = 1001;
    private static final String PERIOD = "the sync period";

    private static final String CANARY =
            "kube-proxy looks for its canary chain once a sync period, and does a full sync when it is gone.";
    private static final String DISPATCH =
            "Any sync would restore these rules, but an idle kube-proxy syncs only once an hour.";
    private static final String ALL_FULL = "Every sync is a full one, but an idle kube-proxy syncs only once an hour.";
    private static final String PERIODIC = "Every sync is a full one, and one runs each sync period.";
    private static final String PARTIAL =
            "Syncs write only what changed, and this version has no periodic full sync. It takes a restart, a Node label change or a failed sync.";
    private static final String HOURLY =
            "Syncs write only what changed. A full one comes with the first sync that starts over an hour after the last (kubernetes/kubernetes#129329).";
    private static final String TOO_LARGE =
            "Syncs write only what changed, and above 1000 endpoints the hourly full sync is off (kubernetes/kubernetes#138571).";
    private static final String FAILS =
            "The next Service change fails on the missing table, and a full sync follows at the change after it or a sync period later.";
    private static final String REGRESSION =
            "A regression in this version makes IPVS mode resync hourly instead of each sync period (kubernetes/kubernetes#135631, fixed in 1.34.4 and 1.35.1).";

    // spotless:off
    private static final List<Row> TABLE = List.of(
        //      mode      from      before    endpoints  flush               heals             within  why
        new Row(iptables, "1.25.0", "2.0.0",  0,         Set.of(Everything), WithinSyncPeriod, PERIOD, CANARY),
        new Row(iptables, "1.25.0", "2.0.0",  0,         Set.of(Service),    AtNextChange,     "1h",   DISPATCH),
        new Row(iptables, "1.25.0", "1.27.0", 0,         ANY,                AtNextChange,     "1h",   ALL_FULL),
        new Row(iptables, "1.27.0", "1.33.0", 0,         ANY,                Never,            null,   PARTIAL),
        new Row(iptables, "1.34.8", "1.35.0", LARGE,     ANY,                Never,            null,   TOO_LARGE),
        new Row(iptables, "1.35.5", "1.36.0", LARGE,     ANY,                Never,            null,   TOO_LARGE),
        new Row(iptables, "1.36.1", "2.0.0",  LARGE,     ANY,                Never,            null,   TOO_LARGE),
        new Row(iptables, "1.33.0", "2.0.0",  0,         ANY,                AtFullSync,       "2h",   HOURLY),

        new Row(nftables, "1.29.0", "1.31.0", 0,         ANY,                WithinSyncPeriod, PERIOD, PERIODIC),
        new Row(nftables, "1.31.0", "1.33.0", 0,         Set.of(Everything), AtNextChange,     null,   FAILS),
        new Row(nftables, "1.31.0", "1.33.0", 0,         ANY,                Never,            null,   PARTIAL),
        new Row(nftables, "1.33.0", "2.0.0",  0,         Set.of(Everything), AtNextChange,     "2h",   FAILS),
        new Row(nftables, "1.33.0", "2.0.0",  0,         ANY,                AtFullSync,       "2h",   HOURLY),

        new Row(ipvs,     "1.34.0", "1.34.4", 0,         ANY,                AtNextChange,     "1h",   REGRESSION),
        new Row(ipvs,     "1.35.0", "1.35.1", 0,         ANY,                AtNextChange,     "1h",   REGRESSION),
        new Row(ipvs,     "1.25.0", "2.0.0",  0,         ANY,                WithinSyncPeriod, PERIOD, PERIODIC));
    // spotless:on

    private HealingModel() {}

    private record Row(
            ProxyInfo.Mode mode,
            String from,
            String before,
            int leastEndpoints,
            Set<FlushKind> flushes,
            Prediction.Heals heals,
            @Nullable String within,
            String why) {
        boolean covers(ProxyVersion version) {
            return ProxyVersion.parse(from).orElseThrow().compareTo(version) <= 0
                    && version.compareTo(ProxyVersion.parse(before).orElseThrow()) < 0;
        }
    }

    /** Why this kube-proxy repairs flushed rules far later than other versions, if it does. */
    public static Optional<String> knownBug(ProxyInfo proxy, int endpoints) {
        return Optional.of(predict(proxy, endpoints, FlushKind.Rules).why())
                .filter(Set.of(PARTIAL, TOO_LARGE, REGRESSION)::contains);
    }

    public static Prediction predict(ProxyInfo proxy, int endpoints, FlushKind flush) {
        ProxyVersion version =
                ProxyVersion.parse(requireNonNullElse(proxy.version(), "")).orElse(null);
        if (version == null) {
            return unknown("kube-proxy does not report its version, and healing depends on it.");
        }
        return TABLE.stream()
                .filter(row -> row.mode == proxy.mode()
                        && row.covers(version)
                        && endpoints >= row.leastEndpoints
                        && row.flushes.contains(flush))
                .findFirst()
                .map(row -> new Prediction(
                        row.heals,
                        PERIOD.equals(row.within) ? proxy.syncPeriod() : row.within,
                        row.why,
                        version.compareTo(NEWEST) > 0))
                .orElse(unknown(
                        "The model covers kube-proxy from %d.%d on.".formatted(OLDEST.major(), OLDEST.minor())));
    }

    private static Prediction unknown(String why) {
        return new Prediction(Prediction.Heals.Unknown, null, why, false);
    }
}
